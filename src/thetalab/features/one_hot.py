"""Categories: a flag for each common value, one for all the rare ones, and one for gaps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from thetalab.base.arrays import Array
from thetalab.features.graph import Graph
from thetalab.features.step import Feature, Rows, Step, positions

ALL_UP_TO = 12  # a category of so few values has a flag for each, however rare
MAX_LEVELS = 100  # training's time and memory grow with the width
MIN_ROWS, MIN_SHARE = 3, 0.001  # a rarer value's flag would only learn its rows by heart
OTHER, MISSING = -1, -2
NAMES = {OTHER: "other", MISSING: "missing"}


@dataclass(frozen=True, eq=False)
class OneHot(Step):
    """The `kept` columns, then a flag for each of `columns` holding the code beside it.

    A value that training never met counts as a rare one. If none was rare, it sets no flag.
    """

    kind = "one_hot"
    kept: Array
    columns: Array
    codes: Array

    @classmethod
    def fit(cls, rows: Rows, options: object) -> Self | None:
        categories = positions(rows.features, "category")
        if not len(categories):
            return None
        X, flags = rows.matrix(), []
        for j in categories:
            gaps = np.isnan(values := X[:, j])
            counts = np.bincount(values[~gaps].astype(int))
            few = np.count_nonzero(counts) <= ALL_UP_TO
            least = 1 if few else max(MIN_ROWS, MIN_SHARE * len(X))
            commonest = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
            codes = sorted(commonest[counts[commonest] >= least])
            codes += [OTHER] if counts[codes].sum() < counts.sum() else []
            flags += [(j, code) for code in [*codes, *([MISSING] if gaps.any() else [])]]
        return cls(np.setdiff1d(np.arange(X.shape[1]), categories), *np.array(flags).T.copy())

    def apply(self, X: Array) -> Array:
        inputs = np.zeros((len(X), len(self.kept) + len(self.codes)))
        inputs[:, : len(self.kept)] = X[:, self.kept]
        for j, places, codes in self._each():
            values = np.nan_to_num(X[:, j], nan=MISSING).astype(int)
            place = np.full(
                max(values.max(), codes.max(), 0) + 3, -1
            )  # the last two: MISSING, OTHER
            place[:-2] = places[codes == OTHER].max(initial=-1)
            place[codes] = places
            flagged = np.flatnonzero(place[values] >= 0)
            inputs[flagged, place[values[flagged]]] = 1
        return inputs

    def outputs(self, features: Sequence[Feature]) -> list[Feature]:
        flags = [
            features[j].derived(features[j].levels[code] if code >= 0 else NAMES[code])
            for j, code in zip(self.columns, self.codes, strict=True)
        ]
        return [features[j] for j in self.kept] + flags

    def describe(self) -> str:
        pooled = ", with the rare values pooled" if OTHER in self.codes else ""
        return f"categories as {len(self.codes):,} flags{pooled}"

    def to_onnx(self, g: Graph, X: str) -> str:
        parts = [g.columns(X, self.kept)] if len(self.kept) else []
        for j, _, codes in self._each():
            values = g.columns(X, [j])
            values = g.op("Where", g.op("IsNaN", values), MISSING, values)
            known = g.numbers(g.op("Equal", values, np.union1d(codes[codes >= 0], MISSING)))
            known = g.op("Greater", g.op("ReduceSum", known, g.constant([1], np.int64)), 0)
            parts.append(g.numbers(g.op("Equal", g.op("Where", known, values, OTHER), codes)))
        return g.op("Concat", *parts, axis=1)

    def _each(self) -> Iterator[tuple[int, Array, Array]]:
        """Each category's column, its flags' places among the outputs, and their codes."""
        for j in np.unique(self.columns):
            own = np.flatnonzero(self.columns == j)
            yield j, len(self.kept) + own, self.codes[own]
