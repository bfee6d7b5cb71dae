"""Charts that compare the settings of a sweep, or several runs.

Their panels are stacked, and none is wider than WIDTH, so that they can be read on a phone.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from thetalab.figures.canvas import COLOURS, chart, short, use_log_scale
from thetalab.figures.weights import show_weights
from thetalab.model.model import Model
from thetalab.tasks.metrics import Metric
from thetalab.tasks.task import Regression, Task

WIDTH = 5.2  # inches
TICKS_UP_TO = 9  # values of an axis; more than this lie on a numeric scale
NAMED_CURVES = 8
MAX_EFFECTS = 60


class EffectRow(NamedTuple):
    """One value's effect, with the ends of its 95% interval. The fields are effects.csv's."""

    key: str
    value: str
    effect: float
    low: float
    high: float


@dataclass(frozen=True)
class Along:
    """A score along one axis. Each split has a mean and a standard deviation for each value."""

    label: str
    values: list[str]
    scores: dict[str, list[tuple[float, float]]]


@dataclass(frozen=True)
class Curve:
    """A training's cost at each iteration, and the task that gives that cost its unit."""

    name: str
    costs: list[float]
    task: Task


def draw_effects(path: Path, effects: Sequence[EffectRow], metric: Metric) -> None:
    """Draw a row for each key and value, with its effect and the two ends of its interval."""
    shown = effects[:MAX_EFFECTS]
    label = f"validation {metric.name}, less that of the best value"
    with chart(path, WIDTH, 1.2 + 0.26 * len(shown), xlabel=label) as axis:
        keys = [each.key for each in shown]
        for row, (key, _, effect, low, high) in enumerate(shown):
            colour = "0.5" if low <= 0 <= high else COLOURS["validation"]
            axis.plot([low, effect, high], [row] * 3, "o-", markevery=[1], c=colour)
            if keys.index(key) == row > 0:
                axis.axhline(row - 0.5, c="0.85", lw=1)
        axis.set_yticks(
            range(len(shown)), [short(f"{each.key}={each.value}", 30) for each in shown]
        )
        axis.invert_yaxis()
        axis.axvline(0, c="0.6", ls="--", lw=1)
        axis.xaxis.set_major_formatter(_ticks(metric))
        axis.locator_params("x", nbins=5)
        axis.figure.suptitle("The effect of each value; orange is clearly worse")


def draw_heat_map(
    path: Path, keys: Sequence[str], best: Mapping[tuple[str, str], float], metric: Metric
) -> None:
    """Draw the `best` validation score for each pair of the two keys' values."""
    rows = in_order([row for row, _ in best])
    columns = in_order([column for _, column in best])
    title = f"Best validation {metric.name}"
    with chart(path, WIDTH, 3.8, title=title, ylabel=keys[0], xlabel=keys[1]) as axis:
        ys = dict(zip(rows, _positions(axis.yaxis, rows), strict=True))
        xs = dict(zip(columns, _positions(axis.xaxis, columns), strict=True))
        if max(len(rows), len(columns)) > TICKS_UP_TO:  # a search, which fills no grid
            x = [xs[column] for _, column in best]
            y = [ys[row] for row, _ in best]
            dots = axis.scatter(x, y, 90, list(best.values()))
            axis.figure.colorbar(dots, format=_ticks(metric))
            return
        grid = np.array([[best.get((row, column), np.nan) for column in columns] for row in rows])
        cells = axis.imshow(grid, aspect="auto", origin="lower")
        size = min(9, 50 / len(columns))
        for r, c in np.argwhere(np.isfinite(grid)):
            colour = "black" if 2 * grid[r, c] > sum(cells.get_clim()) else "white"
            axis.text(c, r, metric.show(grid[r, c]), ha="center", va="center", c=colour, size=size)


def draw_scores(path: Path, alongs: Sequence[Along], metric: Metric) -> None:
    """Draw a panel for each axis, with the training and the validation score along it."""
    with chart(path, WIDTH, 1.7 + 1.6 * len(alongs), panels=(len(alongs), 1)) as panels:
        axes = np.ravel(panels)
        for axis, along in zip(axes, alongs, strict=True):
            x = _positions(axis.xaxis, along.values)
            style = "o-" if len(x) <= TICKS_UP_TO else "o"
            for split, points in along.scores.items():
                mean, spread = np.array(points).T
                axis.errorbar(x, mean, spread, fmt=style, ms=4, c=COLOURS[split], label=split)
            axis.set(xlabel=along.label, ylabel=metric.name)
            axis.yaxis.set_major_formatter(_ticks(metric))
            axis.grid()
        axes[0].legend()
        axes[0].figure.suptitle(f"The {metric.name} of the best setting with each value")


def draw_cost_curves(path: Path, curves: Sequence[Curve]) -> None:
    """Draw several trainings' costs, and name the first few.

    A regression trains on a label that is standardised by its own rows. So that the curves can be
    compared, its costs are drawn in the label's own unit.
    """
    title = "Training cost; the best are named"
    with chart(path, WIDTH, 5, title=title, xlabel="iteration", ylabel="cost J") as axis:
        for rank, curve in enumerate(curves):
            unit = curve.task.scale**2 if isinstance(curve.task, Regression) else 1
            look = {} if rank < NAMED_CURVES else {"c": "0.8", "lw": 0.8, "zorder": 1}
            axis.plot(range(1, len(curve.costs) + 1), np.multiply(curve.costs, unit), **look)
        if any(cost > 0 for curve in curves for cost in curve.costs):
            use_log_scale(axis)
        names = [short(curve.name, 55) for curve in curves[:NAMED_CURVES]]
        axis.figure.legend(names, loc="outside lower center")


def draw_side_by_side(path: Path, panels: Sequence[tuple[str, Model]]) -> None:
    """Draw the first units of several models' hidden layers, each under its title."""
    columns = 2 if panels[0][1].image else 1
    rows = math.ceil(len(panels) / columns)
    with chart(path, WIDTH, 0.4 + 3.2 * rows, panels=(rows, columns)) as grid:
        axes = np.ravel(grid)
        for axis, (title, model) in zip(axes, panels, strict=False):
            show_weights(axis, model.thetas[0][: 25 if model.image else 16], model)
            axis.set_title(title)
        axis.figure.suptitle("The first units of each hidden layer")
        for unused in axes[len(panels) :]:
            unused.remove()


def in_order(values: Sequence[str]) -> list[str]:
    """Return the distinct values, sorted as numbers if they all are numbers."""
    return sorted(set(values), key=float if _numbers(values) else None)


def _ticks(metric: Metric) -> str:
    return f"{{x:{metric.spec}}}"


def _numbers(values: Sequence[str]) -> list[float] | None:
    try:
        return [float(value) for value in values]
    except ValueError:
        return None


def _positions(axis: Any, values: list[str]) -> list[float]:
    """Give an axis its scale and ticks, and return where the values lie. A few lie evenly."""
    numbers = _numbers(values)
    if numbers is None or len(values) <= TICKS_UP_TO:
        axis.set_ticks(range(len(values)), [short(value, 14) for value in values])
        return list(range(len(values)))
    if 0 < 10 * min(numbers) < max(numbers):
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})
        axis.set_major_formatter("{x:g}")
    return numbers
