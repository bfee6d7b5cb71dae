"""A run's pictures. They go to MLflow and into reports, so none shows a table's rows."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from thetalab.base.arrays import Array
from thetalab.data.dataset import Dataset
from thetalab.figures import scores
from thetalab.figures.canvas import short
from thetalab.figures.weights import draw_images, draw_weights
from thetalab.model.encoder import Encoder
from thetalab.model.model import Model
from thetalab.tasks.metrics import Answers
from thetalab.training.distortions import KEYS, Distortions
from thetalab.training.options import TrainOptions

SAMPLE = 60  # images in sample.png
MISTAKES = 24  # images in mistakes.png
DISTORTED = 8  # images in distortions.png
DISTORTIONS = 11  # of each of those


def draw_training(
    folder: Path,
    model: Model,
    costs: list[float],
    validation_costs: list[float],
    snapshots: Mapping[str, Array],
) -> None:
    """Draw the cost curve and the hidden layer, and for images also how that layer was learnt.

    `snapshots` holds Θ⁽¹⁾ of the model that was scored, at a few iterations. For a table they
    would be heat maps, which are slow to draw and say little.
    """
    scores.draw_costs(folder / "cost.png", costs, validation_costs)
    draw_weights(folder / "hidden_layer.png", model.thetas[0], model)
    for name, theta in snapshots.items() if model.image else ():
        draw_weights(folder / f"learning/{name}.png", theta, model.scored or model)


def draw_answers(
    folder: Path, model: Model, dataset: Dataset, rows: Array, answers: Answers, split: str
) -> None:
    """Draw the mistakes on one split, and the charts that suit the task."""
    task = model.task
    about = f"on the {split} split"
    inner = folder / "diagnostics"
    _draw_mistakes(folder / "mistakes.png", model, dataset, rows, answers, about)
    if task.names:
        scores.draw_confusion(folder / "confusion.png", answers.confusion(), task.names, about)
    else:
        actual = answers.actual
        predicted = answers.predicted
        scores.draw_scatter(
            folder / "confusion.png",
            f"Residuals {about}",
            predicted,
            actual - predicted,
            slope=0,
            xlabel="predicted",
            ylabel="actual − predicted",
        )
        scores.draw_scatter(
            inner / "predicted_vs_actual.png",
            f"Predicted against actual {about}",
            actual,
            predicted,
            slope=1,
            xlabel="actual",
            ylabel="predicted",
        )
    if len(task.names) == 2 and np.ptp(answers.actual):
        about = f"for '{short(task.names[answers.positive])}',\n{about}"
        scores.draw_thresholds(inner, answers, about)
        scores.draw_calibration(inner / "calibration.png", answers, about)


def draw_sample(path: Path, encoder: Encoder, dataset: Dataset, rows: Array) -> None:
    """Draw some of the training images or, for other data, the distribution of the labels."""
    y = encoder.task.encode(np.asarray(dataset.y)[rows])
    names = encoder.task.names
    if encoder.image:
        shown = np.random.default_rng(0).permutation(len(y))[:SAMPLE]
        shown = shown[np.argsort(y[shown], kind="stable")]
        captions = [short(names[k], 11) if names else f"{k:,.6g}" for k in y[shown]]
        images = encoder.images(dataset.X[rows[shown]])
        draw_images(path, images, "A sample of the training split", 10, captions)
    elif names:
        counts = dict(zip(names, np.bincount(y, minlength=len(names)), strict=True))
        scores.draw_bars(path, counts, "The classes of the training split", "examples")
    else:
        scores.draw_histogram(path, y, "The labels of the training split", "label")


def _draw_mistakes(
    path: Path, model: Model, dataset: Dataset, rows: Array, answers: Answers, about: str
) -> None:
    """Draw the worst mistakes among images or, for other data, how far off the answers are."""
    worst = answers.worst()[:MISTAKES]
    names = [short(name, 12) for name in model.task.names]
    if model.image and len(worst):
        each = zip(worst, answers.actual[worst], answers.predicted[worst], strict=True)
        captions = [
            f"{names[actual]}\n→ {names[said]} ({answers.probabilities[i, said]:.0%})"
            if names
            else f"{actual:,.6g} → {said:,.6g}"
            for i, actual, said in each
        ]
        title = f"The worst mistakes {about}: true → predicted"
        draw_images(path, model.images(dataset.X[rows[worst]]), title, 6, captions)
    elif names:
        title = f"The probability given to the true class, {about}"
        scores.draw_histogram(path, answers.of_truth(), title, "probability")
    else:
        errors = answers.actual - answers.predicted
        scores.draw_histogram(path, errors, f"Errors {about}", "actual − predicted")


def draw_distortions(
    path: Path, model: Model, dataset: Dataset, rows: Array, options: TrainOptions
) -> None:
    """Draw a few training images beside their augmentations, if there are any."""
    if not (model.image and any(getattr(options, key) for key in KEYS)):
        return
    rng = np.random.default_rng(0)
    distort = Distortions(model.image, options)
    X = model.inputs(dataset.X, float, rng.permutation(rows)[:DISTORTED])
    each = np.stack([X, *(distort(X, rng) for _ in range(DISTORTIONS))], axis=1)
    images = model.image.to_images(each.reshape(-1, X.shape[1]) / (X.max() or 1)).clip(0, 1)
    title = "Training images (left), and some of the augmentations that training sees"
    draw_images(path, images, title, 1 + DISTORTIONS)
