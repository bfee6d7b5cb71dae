"""Quantile bins: each number also as a row of ramps (Gorishniy, Rubachev and Babenko 2022).

A network is slow to learn a sharp turn in one input, which a tree finds at once. With a ramp from
0 to 1 across each bin, any broken line with its corners at the quantiles is a weighted sum.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from annotated_types import Ge

from thetalab.base.arrays import Array
from thetalab.features.graph import Graph
from thetalab.features.step import Feature, Rows, Step

HEIGHT = 0.4  # of a ramp. Higher ones learn sharp turns sooner, and noise too
MOST = 2000  # in all, since each costs as much to train as a feature
NARROWEST = 1e-4  # of a feature's range: float32 could not find its place in a narrower bin


@dataclass(frozen=True, kw_only=True)
class BinOptions:
    bins: Annotated[int, Ge(0)] = 0


@dataclass(frozen=True, eq=False)
class Bins(Step):
    """The features stay, and the ramps follow them. Each array has an element for each ramp."""

    kind = "bins"
    features: Array
    starts: Array
    widths: Array
    means: Array

    @classmethod
    def fit(cls, rows: Rows, options: BinOptions) -> Self | None:
        if not options.bins:
            return None
        X, ramps = rows.matrix(), []
        numbers = _numbers(X)
        for j in numbers:
            x = X[:, j].astype(float)
            edges = _edges(x, min(options.bins, MOST // len(numbers)))
            for start, width in zip(edges, np.diff(edges) if len(edges) > 2 else (), strict=False):
                ramps.append((j, start, width, np.clip((x - start) / width, 0, 1).mean()))
        return cls(*map(np.array, zip(*ramps, strict=True))) if ramps else None

    def apply(self, X: Array) -> Array:
        ramps = np.clip((X[:, self.features] - self.starts) / self.widths, 0, 1)
        return np.hstack([X, HEIGHT * (ramps - self.means)])

    def outputs(self, features: Sequence[Feature]) -> list[Feature]:
        ramps = np.arange(len(self.features)) - self.features.searchsorted(self.features)
        pairs = zip(self.features, ramps, strict=True)
        return [*features, *(features[j].derived(f"bin {k + 1}", "bin") for j, k in pairs)]

    def describe(self) -> str:
        return f"numbers spread over {len(self.features):,} quantile bins"

    def to_onnx(self, g: Graph, X: str) -> str:
        x = g.op("Gather", X, g.constant(self.features, np.int64), axis=1)
        ramps = g.op("Clip", g.op("Div", g.op("Sub", x, self.starts), self.widths), 0.0, 1.0)
        return g.op("Concat", X, g.op("Mul", g.op("Sub", ramps, self.means), HEIGHT), axis=1)


def _numbers(X: Array) -> list[int]:
    """The features with over two values, less those that put the rows in another's order."""
    orders: dict[int, int] = {}
    for j, x in enumerate(X.T):
        if ((x > x.min()) & (x < x.max())).any():
            orders.setdefault(hash(np.unique(x, return_inverse=True)[1].tobytes()), j)
    return list(orders.values())


def _edges(x: Array, bins: int) -> Array:
    """Quantiles, in which a value that fills many bins, such as 0, counts as filling one."""
    values, counts = np.unique(x, return_counts=True)
    ranks = np.cumsum(np.minimum(counts, max(1, len(x) // max(bins, 1))))
    edges = values[np.searchsorted(ranks, np.linspace(0, ranks[-1], bins + 1))]
    return np.asarray(edges[np.diff(edges, prepend=-np.inf) > NARROWEST * np.ptp(values)])
