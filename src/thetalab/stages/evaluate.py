"""evaluate: score the model on each split, and draw it."""

import numpy as np

from thetalab.base.files import csv_text, digest, remove, write_text
from thetalab.config.sections import Config
from thetalab.features.steps import features_after
from thetalab.figures.canvas import short
from thetalab.figures.examples import draw_distortions, draw_largest_errors, draw_mistakes
from thetalab.figures.scores import (
    draw_calibration,
    draw_confusion,
    draw_costs,
    draw_importance,
    draw_precision_recall,
    draw_predicted,
    draw_residuals,
    draw_roc,
)
from thetalab.figures.run import draw_run
from thetalab.runs.preparing import load_data
from thetalab.model.model import Model, load_model
from thetalab.model.scoring import permutation_importance
from thetalab.network.examples import Examples
from thetalab.runs.about import about
from thetalab.runs.advice import advise
from thetalab.runs.diagnostics import DIAGNOSTICS, STAMP
from thetalab.runs.prepared import Prepared, Split
from thetalab.runs.problem import examples_for, used_splits
from thetalab.runs.results import Results
from thetalab.runs.scoring import write_scores
from thetalab.tasks.metrics import Answers, Scores


def evaluate(config: Config, results: Results) -> Scores:
    model, data = load_model(results.model), Prepared.load(results.data)
    splits = used_splits(config.train, data)
    examples = examples_for(config.train, splits, model)
    scores, answers = write_scores(results, model, examples, config.train.l2)
    rows = [("split", "class", "precision", "recall", "examples")]
    for name, said in answers.items() if model.task.names else ():
        rows += [(name, *row) for row in zip(model.task.names, *said.per_class(), strict=True)]
    write_text(results.per_class, csv_text(rows))

    rows_of = {name: split.rows for name, split in splits.items()}
    snapshots = dict(np.load(results.snapshots)) if results.snapshots.exists() else {}
    remove(results.learning)
    remove(results.figures / DIAGNOSTICS)
    dataset = load_data(config.data)
    draw_run(results.figures, model, dataset, rows_of, results.curves(), snapshots, config.train)
    write_text(results.figures / DIAGNOSTICS / STAMP, digest(results.model))
    shown = next(name for name in ("validation", "test", "train") if name in scores)
    advise(config, model, shown, answers[shown])
    return scores
