"""Charts of a model's costs and scores."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import Array
from thetalab.figures.canvas import CENTRED, COLOURS, GUIDE, NARROW, chart, short, use_log_scale
from thetalab.tasks.metrics import METRICS, Answers
from thetalab.tasks.task import Regression, Task

LABELLED_UP_TO = 30  # a confusion matrix with more classes has no room for names and counts
BINS = 10  # the most points of a calibration curve
PER_BIN = 15  # the fewest examples behind each of them
MAX_POINTS = 5000  # of a scatter plot
MAX_BARS = 25
BLUE = COLOURS["train"]
NAMED_CURVES = 8  # the others are grey


def draw_costs(path: Path | None, costs: Sequence[float], validation: Sequence[float]) -> Any:
    """Draw one training's costs after each iteration. Return the axes."""
    curves = {"training, with the penalty": costs, "validation, without it": validation}
    return draw_curves(path, curves, "Cost" if costs else "No iterations were made")


def draw_curves(path: Path | None, curves: Mapping[str, Any], title: str = "Training cost") -> Any:
    """Draw curves of the cost after each iteration, and name the first few. Return the axes."""
    height = 3.8 + 0.15 * min(len(curves), NAMED_CURVES)
    with chart(path, NARROW, height, title=title, xlabel="iteration", ylabel="cost J") as axis:
        for rank, (name, costs) in enumerate(curves.items()):
            look = {"label": short(name, 55)} if rank < NAMED_CURVES else {"c": "0.8", "zorder": 1}
            if len(costs):
                axis.plot(range(1, len(costs) + 1), costs, "o-" if len(costs) < 10 else "-", **look)
        if axis.lines:
            axis.figure.legend(loc="outside lower center")
        if 0 < 3 * axis.dataLim.y0 < axis.dataLim.y1:
            use_log_scale(axis)
        axis.grid()
    return axis


def in_label_unit(costs: list[float], task: Task) -> Array:
    """Make costs comparable: each regression trains on a label standardised by its own rows."""
    return np.multiply(costs, task.scale**2 if isinstance(task, Regression) else 1)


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
            axis.text(column, row, str(confusion[row, column]), **CENTRED, c=colour)
    return axis


def draw_thresholds(folder: Path, answers: Answers, about: str) -> None:
    """Draw the ROC and precision–recall curves of the positive class.

    scikit-learn has these curves too, but it takes longer to import than they take to draw.
    """
    actual, p = answers.of_positive()
    # Lower the threshold from above all the probabilities, past one distinct value at a time.
    steps = 1 + np.unique(-p, return_inverse=True)[1]
    flagged = np.bincount(steps).cumsum()
    hits = np.bincount(steps, actual).cumsum()
    recall = hits / actual.sum()
    false = (flagged - hits) / np.sum(~actual)
    precision = hits / flagged.clip(1)
    own = flagged == np.sum(answers.predicted == answers.positive)
    mark = {"c": COLOURS["validation"], "label": "the model's threshold", "clip_on": False}

    title = f"ROC {about}"
    with _square(folder / "roc.png", title, "false positive rate", "true positive rate") as axis:
        axis.plot(false, recall, c=BLUE, label=f"AUC {METRICS['auc'].of(answers):.3f}")
        axis.plot([0, 1], label="chance", **GUIDE)
        axis.plot(false[own], recall[own], "o", **mark)
        axis.legend()

    title = f"Precision and recall {about}"
    label = f"average precision {METRICS['average_precision'].of(answers):.3f}"
    with _square(folder / "precision_recall.png", title, "recall", "precision") as axis:
        axis.step(recall, precision, c=BLUE, label=label)
        axis.axhline(actual.mean(), label="chance", **GUIDE)
        axis.plot(recall[own], precision[own], "o", **mark)
        axis.legend()


def draw_calibration(path: Path, answers: Answers, about: str) -> None:
    """Draw how often the positive class occurs, against the probability that it was given."""
    actual, p = answers.of_positive()
    count = np.clip(len(p) // PER_BIN, 2, BINS)
    bins = np.sort(p).searchsorted(p) * count // len(p)  # equal probabilities share a bin
    points = [(p[bins == k].mean(), actual[bins == k].mean()) for k in np.unique(bins)]
    label = f"about {len(p) // len(points):,} examples a point"
    title = f"Calibration {about}"
    with _square(path, title, "predicted probability", "observed fraction") as axis:
        axis.plot(*np.transpose(points), "o-", c=BLUE, label=label)
        axis.plot([0, 1], label="perfect", **GUIDE)
        axis.legend()


def _square(path: Path, title: str, x: str, y: str) -> Any:
    """Start a chart whose two axes run from 0 to 1."""
    return chart(path, 5.4, 5, title=title, xlabel=x, ylabel=y, xlim=(-0.02, 1.02), ylim=(0, 1.02))


def draw_scatter(path: Path, title: str, x: Array, y: Array, slope: int, **labels: Any) -> None:
    """Draw a point for each example, and a line of this slope on which a perfect model's lie."""
    shown = np.random.default_rng(0).permutation(len(x))[:MAX_POINTS]
    size, opacity = (20, 0.8) if len(shown) < 300 else (7, 0.35)
    with chart(path, 5.4, 5, title=title, **labels) as axis:
        axis.scatter(x[shown], y[shown], size, BLUE, alpha=opacity, lw=0)
        axis.axline((x.mean(), slope * x.mean()), slope=slope, **GUIDE)
        axis.grid()


def draw_histogram(path: Path, values: Array, title: str, label: str) -> None:
    """Draw how many examples have each range of values."""
    with chart(path, 6.5, 3.5, title=title, xlabel=label, ylabel="examples") as axis:
        axis.hist(values, 30, color=BLUE)


def draw_bars(path: Path, values: Mapping[str, Any], title: str, label: str) -> None:
    """Draw a bar for each name's mean, with its standard deviation. Of many, draw the largest."""
    top = sorted(values, key=lambda name: np.mean(values[name]))[-MAX_BARS:]
    means = [np.mean(values[name]) for name in top]
    spreads = [np.std(values[name]) for name in top]
    title += f": the largest {MAX_BARS}" if len(values) > MAX_BARS else ""
    with chart(path, 6.5, 1.3 + 0.24 * len(top), xlabel=label) as axis:
        axis.barh(range(len(top)), means, xerr=spreads, color=BLUE, ecolor="0.3")
        axis.set_yticks(range(len(top)), [short(name, 30) for name in top])
        axis.figure.suptitle(title)
