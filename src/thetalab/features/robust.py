"""Robust scaling: a view of each number that outliers cannot upset, and one that keeps its tail."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from thetalab.base.arrays import Array
from thetalab.features.graph import Graph
from thetalab.features.scale import ScaleOptions
from thetalab.features.step import Feature, Rows, Step

BOUND = 3.0  # quartile ranges. Beyond about this, all values are merely large
REACH = 2.0  # training ranges past either end. Beyond this a value is more likely a typing error


@dataclass(frozen=True, eq=False)
class Robust(Step):
    """A feature becomes z = (x - median) / quartile range, squashed smoothly to within ±3.

    That would hide a target which is linear in a long tail. So each of the `numbers`, the
    features with more than two values, also adds (x - median) / standard deviation at the end.
    """

    kind = "robust"
    median: Array
    spread: Array
    numbers: Array
    deviation: Array
    lowest: Array
    highest: Array

    @classmethod
    def fit(cls, rows: Rows, options: ScaleOptions) -> Self | None:
        if options.scaling != "robust":
            return None
        figures = np.array([_figures(column.astype(float)) for column in rows.matrix().T])
        median, spread, *rest = figures.T.copy()
        numbers = np.flatnonzero(rest[0])
        return cls(median, spread, numbers, *(figure[numbers] for figure in rest))

    def apply(self, X: Array) -> Array:
        centred = X - self.median
        z = centred / self.spread
        tails = np.clip(centred[:, self.numbers], self.lowest, self.highest) / self.deviation
        return np.hstack([z / np.hypot(1, z / BOUND), tails])

    def outputs(self, features: Sequence[Feature]) -> list[Feature]:
        return [*features, *(features[j].derived("with its tail") for j in self.numbers)]

    def describe(self) -> str:
        return "features scaled by the training split's medians and quartiles"

    def to_onnx(self, g: Graph, X: str) -> str:
        centred = g.op("Sub", X, self.median)
        z = g.op("Clip", g.op("Div", centred, self.spread), -1e9, 1e9)  # z² must fit in float32
        squares = g.op("Div", g.op("Mul", z, z), BOUND**2)
        squashed = g.op("Div", z, g.op("Sqrt", g.op("Add", squares, 1.0)))
        if not self.numbers.size:
            return squashed
        numbers = g.op("Gather", centred, g.constant(self.numbers, np.int64), axis=1)
        within = g.op("Min", g.op("Max", numbers, self.lowest), self.highest)
        return g.op("Concat", squashed, g.op("Div", within, self.deviation), axis=1)


def _figures(x: Array) -> tuple[float, ...]:
    """The fields of `Robust` for one feature. The deviation is 0 unless it is a number."""
    least, lower, median, upper, most = np.quantile(x, [0, 0.25, 0.5, 0.75, 1])
    width = most - least
    if not ((x > least) & (x < most)).any():  # a yes or no, or a constant
        return median, width or 1, 0, 0, 0
    spread = upper - lower or np.median(np.abs(x[x != median] - median))
    deviation = width * np.std(x / width)  # so that the squares cannot overflow
    return median, spread, deviation, least - median - REACH * width, most - median + REACH * width
