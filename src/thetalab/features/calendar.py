"""Dates: each stays a number of days, for trends, and gains its place in the calendar's cycles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.features.graph import Graph
from thetalab.features.step import Feature, Rows, Step, positions

CYCLES = {365.2425: "year", 7.0: "week", 1.0: "day"}


@dataclass(frozen=True, eq=False)
class Calendar(Step):
    """A sine and a cosine of the date in each of `columns`, with the period beside it, in days."""

    kind = "calendar"
    columns: Array
    periods: Array

    @classmethod
    def fit(cls, rows: Rows, options: object) -> Self | None:
        dates = positions(rows.features, "date")
        if not len(dates):
            return None
        X = rows.matrix()
        # Midnight alone, or Mondays alone, would only add constants.
        cycles = [(j, days) for j in dates for days in CYCLES if np.ptp(X[:, j] % days) > 1e-6]
        return cls(np.array([j for j, _ in cycles], int), np.array([days for _, days in cycles]))

    def apply(self, X: Array) -> Array:
        angles = X[:, self.columns] * (2 * np.pi / self.periods)
        return np.hstack([X, np.sin(angles), np.cos(angles)])

    def outputs(self, features: Sequence[Feature]) -> list[Feature]:
        waves = [
            features[j].derived(f"{wave} of {CYCLES[days]}")
            for wave in ("sine", "cosine")
            for j, days in zip(self.columns, self.periods, strict=True)
        ]
        return [replace(f, kind="number") if f.kind == "date" else f for f in features] + waves

    def describe(self) -> str:
        return "dates as days, with their time of year and week"

    def to_onnx(self, g: Graph, X: str) -> str:
        raise InputError(
            "ONNX cannot read dates. Serve the MLflow model, or train without the dates' columns "
            "by naming them in data.ignore_columns"
        )
