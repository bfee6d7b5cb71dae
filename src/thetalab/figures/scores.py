"""Charts of a model's costs and scores."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import Array
from thetalab.figures.canvas import COLOURS, chart, short, use_log_scale
from thetalab.tasks.metrics import Answers

LABELLED_UP_TO = 30  # a confusion matrix with more classes has no room for names and counts
BINS = 10  # the most points of a calibration curve
PER_BIN = 15  # the fewest examples behind each of them
MAX_POINTS = 5000  # of a scatter plot
MAX_BARS = 25
BLUE = COLOURS["train"]
GUIDE = {"c": "0.6", "ls": "--", "lw": 1}  # the style of a line that is there for comparison


def draw_costs(path: Path | None, costs: Sequence[float], validation: Sequence[float]) -> Any:
    """Draw the training and validation costs after each iteration. Return the axes."""
    title = "Cost" if len(costs) else "No iterations were made"
    with chart(path, 6.5, 4, title=title, xlabel="iteration", ylabel="cost J") as axis:
        for split, curve, label in (
            ("train", costs, "training, with the penalty"),
            ("validation", validation, "validation, without it"),
        ):
            if len(curve):
                style = "o-" if len(curve) < 10 else "-"
                axis.plot(range(1, len(curve) + 1), curve, style, c=COLOURS[split], label=label)
                axis.legend()
        if len(costs) and 0 < 3 * min(costs) < max(costs):
            use_log_scale(axis)
        axis.grid()
    return axis


def draw_confusion(path: Path | None, confusion: Array, names: Sequence[str], about: str) -> Any:
    """Draw a confusion matrix, shaded by the fraction of each true class. Return the axes."""
    side = float(np.clip(2.5 + 0.35 * len(names), 4.5, 11))
    fractions = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    title = f"Confusion {about}".strip()
    with chart(path, side, side, title=title, xlabel="predicted", ylabel="true") as axis:
        axis.imshow(np.sqrt(fractions), cmap="Blues", vmin=0, vmax=1)  # the root shows rare errors
        if len(names) > LABELLED_UP_TO:
            return axis
        labels = [short(name, 16) for name in names]
        axis.set_xticks(range(len(names)), labels, rotation=90 if max(map(len, labels)) > 3 else 0)
        axis.set_yticks(range(len(names)), labels)
        for row, column in np.argwhere(confusion):
            colour = "white" if fractions[row, column] > 0.3 else "black"
            axis.text(column, row, str(confusion[row, column]), ha="center", va="center", c=colour)
    return axis


def draw_roc(path: Path, answers: Answers, about: str) -> None:
    """Draw the ROC curve of the positive class."""
    from sklearn.metrics import auc, roc_curve

    actual, p = answers.of_positive()
    predicted = answers.predicted == answers.positive
    false, true, _ = roc_curve(actual, p)
    with _square(path, f"ROC {about}", "false positive rate", "true positive rate") as axis:
        axis.plot(false, true, c=BLUE, label=f"AUC {auc(false, true):.3f}")
        axis.plot([0, 1], [0, 1], label="chance", **GUIDE)
        _mark_threshold(axis, predicted[~actual].mean(), predicted[actual].mean())


def draw_precision_recall(path: Path, answers: Answers, about: str) -> None:
    """Draw the precision–recall curve of the positive class."""
    from sklearn.metrics import average_precision_score, precision_recall_curve

    actual, p = answers.of_positive()
    precision, recall, _ = precision_recall_curve(actual, p)
    label = f"average precision {average_precision_score(actual, p):.3f}"
    precisions, recalls, _ = answers.per_class()
    with _square(path, f"Precision and recall {about}", "recall", "precision") as axis:
        axis.step(recall, precision, where="post", c=BLUE, label=label)
        axis.axhline(actual.mean(), label="chance", **GUIDE)
        _mark_threshold(axis, recalls[answers.positive], precisions[answers.positive])


def draw_calibration(path: Path, answers: Answers, about: str) -> None:
    """Draw how often the positive class occurs, against the probability that it was given."""
    from sklearn.calibration import calibration_curve

    actual, p = answers.of_positive()
    bins = min(BINS, max(2, len(p) // PER_BIN))
    observed, predicted = calibration_curve(actual, p, n_bins=bins, strategy="quantile")
    label = f"about {len(p) // len(predicted):,} examples a point"
    with _square(
        path, f"Calibration {about}", "predicted probability", "observed fraction"
    ) as axis:
        axis.plot(predicted, observed, "o-", c=BLUE, label=label)
        axis.plot([0, 1], [0, 1], label="perfect", **GUIDE)
        axis.legend()


def _square(path: Path, title: str, x: str, y: str) -> Any:
    """Start a chart whose two axes run from 0 to 1."""
    return chart(path, 5.4, 5, title=title, xlabel=x, ylabel=y, xlim=(-0.02, 1.02), ylim=(0, 1.02))


def _mark_threshold(axis: Any, x: float, y: float) -> None:
    axis.plot(x, y, "o", c=COLOURS["validation"], label="the model's threshold", clip_on=False)
    axis.legend()


def draw_predicted(path: Path, answers: Answers, about: str) -> None:
    """Draw a regression's predictions against the actual values."""
    title = f"Predicted against actual {about}"
    with chart(path, 5.2, 5, title=title, xlabel="actual", ylabel="predicted") as axis:
        _scatter(axis, answers.actual, answers.predicted)
        axis.axline((answers.actual.mean(),) * 2, slope=1, **GUIDE)


def draw_residuals(path: Path, answers: Answers, about: str) -> None:
    """Draw a regression's errors against its predictions."""
    title = f"Residuals {about}"
    with chart(path, 6.5, 4, title=title, xlabel="predicted", ylabel="actual − predicted") as axis:
        _scatter(axis, answers.predicted, answers.actual - answers.predicted)
        axis.axhline(0, **GUIDE)


def _scatter(axis: Any, x: Array, y: Array) -> None:
    shown = np.random.default_rng(0).permutation(len(x))[:MAX_POINTS]
    few = len(shown) < 300
    axis.scatter(x[shown], y[shown], 20 if few else 7, BLUE, alpha=0.8 if few else 0.35, lw=0)
    axis.grid()


def draw_histogram(path: Path, values: Array, title: str, label: str) -> None:
    with chart(path, 6.5, 3.5, title=title, xlabel=label, ylabel="examples") as axis:
        axis.hist(values, 30, color=BLUE)


def draw_bars(path: Path, values: Mapping[str, Array], title: str, label: str) -> None:
    """Draw a bar for each name's mean, with its standard deviation. Of many, draw the largest."""
    top = sorted(values, key=lambda name: values[name].mean())[-MAX_BARS:]
    means = [values[name].mean() for name in top]
    spreads = [values[name].std() for name in top]
    title += f": the largest {MAX_BARS}" if len(values) > MAX_BARS else ""
    with chart(path, 6.5, 1.3 + 0.24 * len(top), xlabel=label) as axis:
        axis.barh(range(len(top)), means, xerr=spreads, color=BLUE, ecolor="0.3")
        axis.set_yticks(range(len(top)), [short(name, 30) for name in top])
        axis.figure.suptitle(title)
