"""Charts of how well a model does."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from thetalab.base.arrays import Array
from thetalab.figures.canvas import COLOURS, chart, short, use_log_scale
from thetalab.tasks.metrics import Answers, auc

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LABELLED_UP_TO = 30  # classes


def draw_costs(
    path: Path | None, costs: Sequence[float], validation_costs: Sequence[float]
) -> "Figure":
    with chart(path, 6.5, 4) as figure:
        axis = figure.subplots()
        axis.set(xlabel="iteration", ylabel="cost J", title="Cost")
        if not costs:
            axis.text(0.5, 0.5, "No iterations were made", ha="center", size=12)
            return figure
        for split, curve, label in (
            ("train", costs, "training, with the penalty"),
            ("validation", validation_costs, "validation, without it"),
        ):
            if curve:
                marker = "o" if len(curve) < 10 else ""
                axis.plot(
                    range(1, len(curve) + 1), curve, c=COLOURS[split], label=label, marker=marker
                )
        if 0 < 3 * min(costs) < max(costs):
            use_log_scale(axis)
        axis.grid(alpha=0.25)
        axis.legend()
    return figure


def draw_confusion(
    path: Path | None, confusion: Array, names: Sequence[str], split: str
) -> "Figure":
    side = float(np.clip(2.5 + 0.35 * len(names), 4.5, 11))
    shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    with chart(path, side, side) as figure:
        axis = figure.subplots()
        axis.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)  # the root shows rare errors
        axis.set(xlabel="predicted", ylabel="true", title=f"Confusion on the {split} split")
        if len(names) > LABELLED_UP_TO:
            return figure
        labels = [short(name, 16) for name in names]
        axis.set_xticks(range(len(names)), labels, rotation=90 if max(map(len, labels)) > 3 else 0)
        axis.set_yticks(range(len(names)), labels)
        for row, column in np.argwhere(confusion):
            colour = "white" if shares[row, column] > 0.3 else "black"
            axis.text(column, row, str(confusion[row, column]), ha="center", va="center", c=colour)
    return figure


BINS, PER_BIN = 10, 15  # of the calibration curve: at most so many, of at least so many examples
SIZE, COLOUR = (5, 4.8), COLOURS["train"]
GUIDE: Any = {"c": "0.6", "ls": "--", "lw": 1}


def counts_by_threshold(answers: Answers) -> tuple[Array, Array]:
    """The true and the false positives, as the threshold falls past each probability."""
    p = answers.probabilities[:, answers.positive]
    order = np.argsort(-p, kind="stable")
    ends = np.flatnonzero(np.diff(p[order], append=-1))
    true = np.cumsum(answers.actual[order] == answers.positive)[ends]
    return true, ends + 1 - true


def draw_roc(path: Path, answers: Answers, about: str) -> None:
    true, false = (np.r_[0, counts] for counts in counts_by_threshold(answers))
    _, recall, _ = answers.per_class()
    with chart(path, *SIZE) as figure:
        axis = _axis(figure, f"ROC for {about}", "false positive rate", "true positive rate")
        axis.plot(false / false[-1], true / true[-1], c=COLOUR, label=f"AUC {auc(answers):.3f}")
        axis.plot([0, 1], [0, 1], label="chance", **GUIDE)
        _mark(axis, 1 - recall[1 - answers.positive], recall[answers.positive], "lower right")


def draw_precision_recall(path: Path, answers: Answers, about: str) -> None:
    true, false = counts_by_threshold(answers)
    precision, recall = true / (true + false), np.r_[0, true / true[-1]]
    label = f"average precision {np.diff(recall) @ precision:.3f}"
    said = [values[answers.positive] for values in answers.per_class()]
    with chart(path, *SIZE) as figure:
        axis = _axis(figure, f"Precision and recall for {about}", "recall", "precision")
        axis.step(recall, np.r_[precision[0], precision], where="pre", c=COLOUR, label=label)
        axis.axhline(precision[-1], label="chance", **GUIDE)
        _mark(axis, said[1], said[0], "best")


def draw_calibration(path: Path, answers: Answers, about: str) -> None:
    p, is_positive = answers.probabilities[:, answers.positive], answers.actual == answers.positive
    # Equal probabilities share a bin: apart, they would follow the order of the file.
    edges = np.quantile(p, np.linspace(0, 1, min(BINS, max(2, len(p) // PER_BIN)) + 1)[1:-1])
    bins = [np.searchsorted(edges, p) == k for k in np.unique(np.searchsorted(edges, p))]
    said, seen = ([values[rows].mean() for rows in bins] for values in (p, is_positive))
    with chart(path, *SIZE) as figure:
        axis = _axis(figure, f"Calibration for {about}", "predicted probability", "actual share")
        axis.plot(
            said, seen, "o-", c=COLOUR, label=f"about {len(p) // len(bins):,} examples a point"
        )
        axis.plot([0, 1], [0, 1], label="perfect", **GUIDE)
        axis.legend(loc="upper left")


def _axis(figure: Any, title: str, x: str, y: str) -> Any:
    axis = figure.subplots()
    axis.set(title=title, xlabel=x, ylabel=y, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axis.title.set_size(10)
    axis.grid(alpha=0.25)
    return axis


def _mark(axis: Any, x: float, y: float, legend: str) -> None:
    axis.plot(x, y, "o", c=COLOURS["validation"], label="the model's threshold")
    axis.legend(loc=legend)


MAX_POINTS = 5000


def draw_predicted(path: Path, answers: Answers, split: str) -> None:
    with chart(path, 5.2, 5) as figure:
        axis = _scatter(figure, answers.actual, answers.predicted)
        ends = np.percentile([*axis.get_xlim(), *axis.get_ylim()], [0, 100])
        axis.plot(ends, ends, c="0.5", ls="--", lw=1)
        axis.set(xlabel="actual", ylabel="predicted", xlim=ends, ylim=ends)
        axis.set_title(f"Predicted against actual, on the {split} split")


def draw_residuals(path: Path, answers: Answers, split: str) -> None:
    with chart(path, 6.5, 4) as figure:
        axis = _scatter(figure, answers.predicted, answers.actual - answers.predicted)
        axis.axhline(0, c="0.5", ls="--", lw=1)
        axis.set(xlabel="predicted", ylabel="actual − predicted")
        axis.set_title(f"Residuals on the {split} split")


def _scatter(figure: Any, x: Array, y: Array) -> Any:
    shown = np.random.default_rng(0).permutation(len(x))[:MAX_POINTS]
    axis, few = figure.subplots(), len(shown) < 300
    axis.scatter(
        x[shown], y[shown], 20 if few else 7, COLOURS["train"], alpha=0.8 if few else 0.35, lw=0
    )
    axis.grid(alpha=0.25)
    return axis


SHOWN = 25


def draw_importance(path: Path, rises: Sequence[tuple[str, Array]], loss: str, split: str) -> None:
    """Each column's name, with the rise of the loss each time that it was shuffled."""
    top = sorted(rises, key=lambda pair: pair[1].mean())[-SHOWN:]
    means, spreads = [rise.mean() for _, rise in top], [rise.std() for _, rise in top]
    with chart(path, 6.5, 1.3 + 0.24 * len(top)) as figure:
        axis = figure.subplots()
        axis.barh(range(len(top)), means, xerr=spreads, color=COLOURS["train"], ecolor="0.3")
        axis.set_yticks(range(len(top)), [short(name, 30) for name, _ in top])
        axis.axvline(0, c="0.5", lw=0.8)
        axis.set_xlabel(f"rise in {loss} when the column is shuffled")
        which = f": the first {SHOWN}" if len(rises) > SHOWN else ""
        figure.suptitle(f"Permutation importance on the {split} split{which}")
