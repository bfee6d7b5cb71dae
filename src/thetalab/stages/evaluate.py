"""evaluate: score the model on each split, and draw it."""

import numpy as np

from thetalab.config import Config
from thetalab.data.prepared import Prepared, Split
from thetalab.evaluation import Score
from thetalab.figures.examples import MISTAKES, draw_mistakes
from thetalab.figures.scores import draw_confusion, draw_costs
from thetalab.figures.weights import draw_weights
from thetalab.files import csv_text, replacing, write_json, write_text
from thetalab.model import Model, load_model
from thetalab.network.examples import Examples
from thetalab.stages.problem import examples_for, used_splits
from thetalab.stages.results import Results

Metrics = dict[str, dict[str, float]]


def evaluate(config: Config, results: Results) -> Metrics:
    model, data = load_model(results.model), Prepared.load(results.data)
    splits = used_splits(config.train, data)
    scores = score(model, examples_for(config.train, splits, data.schema), config.train.l2)
    metrics = write_metrics(results, model, scores)
    rows = [
        (split, *row)
        for split, s in scores.items()
        for row in zip(data.schema.names, s.precision, s.recall, s.confusion.sum(1), strict=True)
    ]
    header = ("split", "class", "precision", "recall", "examples")
    write_text(results.per_class, csv_text([header, *rows]))

    curves = results.curves()
    draw_costs(results.figures / "cost.png", curves["cost"], curves.get("validation_cost", []))
    # Looking at mistakes shapes the next choice of settings, so the test split comes last.
    shown = next(name for name in ("validation", "test", "train") if name in scores)
    _draw_errors(results, model, shown, splits[shown], scores[shown])
    _draw_learning(results, model)
    return metrics


def score(model: Model, examples: dict[str, Examples], l2: float) -> dict[str, Score]:
    return {
        split: Score.of(model.network, model.thetas, part, l2 if split == "train" else 0.0)
        for split, part in examples.items()
    }


def write_metrics(results: Results, model: Model, scores: dict[str, Score]) -> Metrics:
    """metrics.json and the hidden-layer picture: all that a sweep's trial needs."""
    metrics = {split: {"cost": s.cost, "accuracy": s.accuracy} for split, s in scores.items()}
    metrics["train"]["unpenalised_cost"] = scores["train"].unpenalised_cost
    write_json(results.metrics, metrics)
    draw_weights(results.hidden_layer, model.thetas[0], model.schema, len(model.thetas) == 1)
    return metrics


def _draw_errors(results: Results, model: Model, name: str, split: Split, score: Score) -> None:
    draw_confusion(results.figures / "confusion.png", score.confusion, model.schema.names, name)
    worst = score.most_confident_mistakes()[:MISTAKES]
    said = score.predicted[worst], score.confidence[worst]
    draw_mistakes(results.figures / "mistakes.png", split.take(worst), *said, model.schema, name)


def _draw_learning(results: Results, model: Model) -> None:
    with replacing(results.learning) as folder:
        folder.mkdir()
        if results.snapshots.exists():
            with np.load(results.snapshots) as snapshots:
                for name, theta in snapshots.items():
                    draw_weights(
                        folder / f"{name}.png", theta, model.schema, len(model.thetas) == 1
                    )
