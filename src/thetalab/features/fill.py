"""Gaps in numbers and dates: each gets its column's median, and a flag that says so."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from thetalab.base.arrays import Array
from thetalab.features.graph import Graph
from thetalab.features.step import Feature, Rows, Step, positions

SAMPLE = 100_000  # rows that a median is taken from, at most


@dataclass(frozen=True, eq=False)
class Fill(Step):
    """Every column of a table has a median, since a gap may first appear at prediction. Only
    those that had gaps in training are `flagged`. A category's median is NaN: it keeps its gaps.
    """

    kind = "fill"
    medians: Array
    flagged: Array

    @classmethod
    def fit(cls, rows: Rows, options: object) -> Self | None:
        columns = positions(rows.features, "number", "date")
        if not (rows.schema.columns and len(columns)):
            return None
        X, medians, flagged = rows.matrix(), np.full(len(rows.features), np.nan), []
        has_gaps = np.isnan(X.max(axis=0))
        for j in columns:
            known = X[~np.isnan(X[:, j]), j] if has_gaps[j] else X[:, j]
            medians[j] = np.median(known[:: 1 + len(known) // SAMPLE]) if len(known) else 0
            flagged += [j] if has_gaps[j] else []
        return cls(medians, np.array(flagged, int))

    def apply(self, X: Array) -> Array:
        gaps = np.isnan(X)
        return np.hstack([np.where(gaps, self.medians, X), gaps[:, self.flagged]])

    def outputs(self, features: Sequence[Feature]) -> list[Feature]:
        return [*features, *(features[j].derived("missing") for j in self.flagged)]

    def describe(self) -> str:
        return "gaps filled with medians, and flagged" if len(self.flagged) else ""

    def to_onnx(self, g: Graph, X: str) -> str:
        gaps = g.op("IsNaN", X)
        flags = [g.columns(g.numbers(gaps), self.flagged)] if len(self.flagged) else []
        return g.op("Concat", g.op("Where", gaps, self.medians, X), *flags, axis=1)

    def affine(self) -> tuple[Array, Array]:
        if len(self.flagged):
            return super().affine()
        return np.zeros_like(self.medians), np.ones_like(self.medians)
