"""Scaling: each feature x becomes (x - offset) / scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from thetalab.base.arrays import Array, Matrix, dense, is_sparse, row_chunks
from thetalab.data.images.pixels import UNIT_RANGE
from thetalab.features.graph import Graph
from thetalab.features.step import Feature, Rows, Step, positions


@dataclass(frozen=True, kw_only=True)
class ScaleOptions:
    scaling: Literal["auto", "none", "pixels", "standard", "maxabs", "robust"] = "auto"


@dataclass(frozen=True, eq=False)
class Scale(Step):
    kind = "scale"
    method: str
    offset: Array
    scale: Array

    @classmethod
    def fit(cls, rows: Rows, options: ScaleOptions) -> Self | None:
        method, schema = options.scaling, rows.schema
        if (
            method == "auto"
            and schema.image
            and rows.matrix().min() >= UNIT_RANGE[0] * schema.white
        ):
            method = "none" if schema.white == 1 else "pixels"
        elif method == "auto":
            method = "maxabs" if is_sparse(rows.matrix()) else "standard"
        if method == "pixels":
            numbers = _numbers(rows.features)
            return cls(method, np.zeros(len(numbers)), np.where(numbers, schema.white, 1))
        return cls.measured(method, rows.matrix(), rows.features) if method in MEASURED else None

    @classmethod
    def measured(cls, method: str, X: Matrix, features: Sequence[Feature]) -> Self | None:
        """By one of the methods that measure each column of X. Only numbers are scaled."""
        if not (numbers := _numbers(features)).any():
            return None
        offset, scale = MEASURED[method](X)
        return cls(method, np.where(numbers, offset, 0), np.where(numbers & (scale > 0), scale, 1))

    @property
    def keeps_zeros(self) -> bool:
        return not self.offset.any()

    def apply(self, X: Any) -> Matrix:
        if is_sparse(X):
            return type(X)((X.data / self.scale[X.indices], X.indices, X.indptr), X.shape)
        return (X - self.offset) / self.scale

    def describe(self) -> str:
        if self.method == "pixels":
            return f"pixels divided by {self.scale.max():g}"
        if self.method == "maxabs":
            return "features divided by their largest sizes in the training split"
        return "features standardised by the training split's means and deviations"

    def to_onnx(self, g: Graph, X: str) -> str:
        return g.op("Div", g.op("Sub", X, self.offset), self.scale)

    def affine(self) -> tuple[Array, Array]:
        return self.offset, self.scale


def _numbers(features: Sequence[Feature]) -> Array:
    return np.isin(np.arange(len(features)), positions(features, "number"))


def _standard(X: Array) -> tuple[Array, Array]:
    mean = X.mean(axis=0, dtype=float)
    squares = np.sum([((X[rows] - mean) ** 2).sum(axis=0) for rows in row_chunks(X)], axis=0)
    varies = X.max(axis=0) > X.min(axis=0)  # a constant just becomes 0
    return mean, np.where(varies, np.sqrt(squares / len(X)), 0)


def _maxabs(X: Matrix) -> tuple[Array, Array]:
    ends = (dense(end, "maxabs").astype(float) for end in (X.min(axis=0), X.max(axis=0)))
    return np.zeros(X.shape[1]), np.maximum(*map(np.abs, ends))


MEASURED = {"standard": _standard, "maxabs": _maxabs}
"""Each gives the columns' offsets and scales."""
