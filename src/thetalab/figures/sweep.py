"""Charts that compare the settings of a sweep."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.figures.canvas import COLOURS, chart, short, use_log_scale
from thetalab.figures.weights import show_weights
from thetalab.model.model import Model
from thetalab.tasks.metrics import Metric

TICKS_UP_TO = 12
NAMED_CURVES = 8


@dataclass(frozen=True)
class Along:
    """A score along one axis. Each split has a mean and a spread for each value."""

    label: str
    values: list[str]
    scores: dict[str, list[tuple[float, float]]]


def draw_heat_map(
    path: Path, keys: Sequence[str], best: dict[tuple[str, str], float], metric: Metric
) -> None:
    """`best` has the best validation score for each pair of the two keys' values."""
    rows, columns = (in_order([pair[i] for pair in best]) for i in (0, 1))
    title, ticks = f"Best validation {metric.name}", f"{{x:{metric.spec}}}"
    with chart(path, 7, 4.5, title=title, ylabel=keys[0], xlabel=keys[1]) as axis:
        if max(len(rows), len(columns)) > TICKS_UP_TO:  # a search: no grid to fill
            ys, xs = _positions(axis.yaxis, rows), _positions(axis.xaxis, columns)
            x, y = [xs[columns.index(c)] for _, c in best], [ys[rows.index(r)] for r, _ in best]
            axis.figure.colorbar(axis.scatter(x, y, 90, list(best.values())), format=ticks)
            return
        grid = np.array([[best.get((r, c), np.nan) for c in columns] for r in rows])
        cells = axis.imshow(grid, aspect="auto", origin="lower")
        axis.set_yticks(range(len(rows)), list(map(short, rows)))
        axis.set_xticks(range(len(columns)), list(map(short, columns)))
        axis.figure.colorbar(cells, format=ticks)
        for r, c in np.argwhere(np.isfinite(grid)):
            colour = "black" if 2 * grid[r, c] > sum(cells.get_clim()) else "white"
            axis.text(c, r, metric.show(grid[r, c]), ha="center", va="center", c=colour)


def draw_scores(path: Path, alongs: Sequence[Along], metric: Metric) -> None:
    columns = min(3, len(alongs))
    rows = math.ceil(len(alongs) / columns)
    with chart(path, 2 + 3.3 * columns, 0.4 + 3.4 * rows, panels=(rows, columns)) as panels:
        axes = np.ravel(panels)
        for axis, along in zip(axes, alongs, strict=False):
            x = _positions(axis.xaxis, along.values)
            style = "o-" if len(x) <= TICKS_UP_TO else "o"
            for split, points in along.scores.items():
                mean, spread = np.array(points).T
                axis.errorbar(x, mean, spread, fmt=style, ms=4, c=COLOURS[split], label=split)
            axis.set(xlabel=along.label, ylabel=metric.name)
            axis.yaxis.set_major_formatter(f"{{x:{metric.spec}}}")
            axis.grid()
        for axis in axes[len(alongs) :]:
            axis.remove()
        axes[0].legend()
        axes[0].figure.suptitle(f"The {metric.name} of the best setting with each value")


def draw_cost_curves(path: Path, curves: Sequence[tuple[str, list[float]]]) -> None:
    title = "Training cost; the best are named"
    with chart(path, 8, 4.8, title=title, xlabel="iteration", ylabel="cost J") as axis:
        for rank, (_, costs) in enumerate(curves):
            look = {} if rank < NAMED_CURVES else {"c": "0.8", "lw": 0.8, "zorder": 1}
            axis.plot(range(1, len(costs) + 1), costs, **look)
        if any(cost > 0 for _, costs in curves for cost in costs):
            use_log_scale(axis)
        axis.legend([short(name, 70) for name, _ in curves[:NAMED_CURVES]])


def draw_side_by_side(path: Path, panels: Sequence[tuple[str, Model]]) -> None:
    with chart(path, 0.5 + 3.2 * len(panels), 4.3, panels=(1, len(panels))) as axes:
        for axis, (title, model) in zip(np.ravel(axes), panels, strict=True):
            show_weights(axis, model.thetas[0][: 25 if model.image else 16], model)
            axis.set_title(title)
        axis.figure.suptitle("The first units of each hidden layer")


def in_order(values: Sequence[str]) -> list[str]:
    """The distinct values: rising if they are numbers."""
    distinct = list(dict.fromkeys(values))
    return sorted(distinct, key=float) if _numbers(distinct) else sorted(distinct)


def _numbers(values: Sequence[str]) -> list[float] | None:
    try:
        return [float(value) for value in values]
    except ValueError:
        return None


def _positions(axis: Any, values: list[str]) -> list[float]:
    """Where values lie on an axis, which is given its scale and ticks. A few are evenly spaced."""
    numbers = _numbers(values)
    if numbers is None or len(values) <= TICKS_UP_TO:
        axis.set_ticks(range(len(values)), [short(value, 14) for value in values])
        return list(range(len(values)))
    if 0 < 10 * min(numbers) < max(numbers):
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})
        axis.set_major_formatter("{x:g}")
    return numbers
