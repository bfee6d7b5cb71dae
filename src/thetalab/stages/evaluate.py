"""evaluate: score the model on each split, and draw it."""

import numpy as np

from thetalab.base.files import csv_text, digest, replacing, write_text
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
from thetalab.figures.weights import draw_weights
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

    curves = results.curves()
    draw_costs(results.figures / "cost.png", curves["cost"], curves.get("validation_cost", []))
    # Looking at mistakes shapes the next choice of settings, so the test split comes last.
    shown = next(name for name in ("validation", "test", "train") if name in scores)
    _draw_errors(results, model, shown, splits[shown], answers[shown])
    _draw_diagnostics(results, model, shown, examples[shown], answers[shown])
    _draw_learning(results, model)
    train = splits["train"]
    draw_distortions(
        results.figures / DIAGNOSTICS / "distortions.png",
        train.X,
        about(model, train).image,
        config.train,
    )
    advise(config, model, shown, answers[shown])
    return scores


def _draw_errors(results: Results, model: Model, name: str, split: Split, said: Answers) -> None:
    """Released projects list these two pictures, so every task has them."""
    confusion, mistakes = results.figures / "confusion.png", results.figures / "mistakes.png"
    if model.task.names:
        draw_confusion(confusion, said.confusion(), model.task.names, name)
        draw_mistakes(mistakes, split.X, split.place, said, model, name)
    else:
        draw_residuals(confusion, said, name)
        draw_largest_errors(mistakes, split.X, split.place, said, model, name)


def _draw_diagnostics(
    results: Results, model: Model, name: str, examples: Examples, said: Answers
) -> None:
    """The pictures that only some runs have. They share a folder, which dvc.yaml can list."""
    task = model.task
    with replacing(results.figures / DIAGNOSTICS) as folder:
        write_text(folder / STAMP, digest(results.model))
        if not task.names:
            draw_predicted(folder / "predicted_vs_actual.png", said, name)
        elif task.units == 2 and np.ptp(said.actual):
            about = f"'{short(task.names[said.positive])}', on the {name} split"
            draw_roc(folder / "roc.png", said, about)
            draw_precision_recall(folder / "precision_recall.png", said, about)
            draw_calibration(folder / "calibration.png", said, about)
        if not model.schema.image:
            raw, rises = features_after((), model.schema), permutation_importance(model, examples)
            named = [(raw[j].name, rise) for j, rise in rises.items()]
            draw_importance(folder / "importance.png", named, task.loss, name)


def _draw_learning(results: Results, model: Model) -> None:
    with replacing(results.learning) as folder:
        folder.mkdir()
        if results.snapshots.exists():
            with np.load(results.snapshots) as snapshots:
                for name, theta in snapshots.items():
                    draw_weights(folder / f"{name}.png", theta, model)
