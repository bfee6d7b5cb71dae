"""Labelled examples and their weights, checked without copying any large array."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thetalab.base.arrays import Array, Matrix, dense, first_where, is_sparse
from thetalab.base.errors import InputError


@dataclass(frozen=True)
class Examples:
    """Inputs X and targets Y with one example in each row, and any weights of the examples."""

    X: Matrix
    Y: Array
    weights: Array | None = None

    @classmethod
    def of(
        cls, X: ArrayLike, Y: ArrayLike, weights: ArrayLike | None = None, *, output: str
    ) -> "Examples":
        """Make examples from what a user gave. An array X is checked later, by `Objective`."""
        Y = as_targets(Y, output)
        X = X if isinstance(X, np.ndarray) else as_matrix(X, "X")
        return cls(X, Y, None if weights is None else as_weights(weights, len(Y)))

    def take(self, rows: Array) -> "Examples":
        """Select some of the examples."""
        weights = None if self.weights is None else self.weights[rows]
        return Examples(self.X[rows], self.Y[rows], weights)

    def labels(self) -> Array:
        """Return one number for each example: its class's column in Y, or else Y's only column."""
        return self.Y.argmax(axis=1) if self.Y.shape[1] > 1 else self.Y[:, 0]

    def reweighted(self, factors: Array | None) -> "Examples":
        """Multiply each example's weight by its class's factor."""
        if factors is None:
            return self
        weights = factors[_classes(self)]
        return Examples(self.X, self.Y, weights if self.weights is None else weights * self.weights)


def class_factors(examples: Examples, class_weight: ArrayLike | str | None) -> Array | None:
    """Find a factor for each class. "balanced" gives every class the same total weight."""
    if class_weight is None:
        return None
    K = max(2, examples.Y.shape[1])
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(_classes(examples), examples.weights, minlength=K)
        mean_total = totals.sum() / np.count_nonzero(totals)
        factors: Array = mean_total / np.where(totals > 0, totals, mean_total)
        return factors
    if np.shape(class_weight) != (K,):
        raise InputError(f'class_weight must be "balanced" or {K} numbers, not {class_weight!r}')
    return np.asarray(class_weight, dtype=float)


def _classes(examples: Examples) -> Array:
    """Return each example's class, counted from 0."""
    if examples.Y.shape[1] > 1 and (examples.Y.sum(axis=1) != 1).any():
        raise InputError("class_weight needs exactly one class for each example")
    return examples.labels().astype(int)


def as_matrix(values: ArrayLike, name: str) -> Matrix:
    """Check that `values` is a matrix of finite numbers, and not empty. Sparse stays sparse."""
    try:
        matrix = _as_rows(values) if is_sparse(values) else np.asarray(values)
        if matrix.dtype.kind not in "biufc":
            matrix = matrix.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a matrix of numbers: {error}") from None
    if matrix.ndim != 2 or 0 in matrix.shape or matrix.dtype.kind == "c":
        raise InputError(
            f"{name} must be a matrix of real numbers with one example a row, "
            f"not an array of {matrix.dtype} with shape {matrix.shape}"
        )
    place = matrix.dtype.kind == "f" and first_where(matrix, lambda v: ~np.isfinite(v))
    if place:
        what = "NaN (a missing value)" if np.isnan(matrix[place]) else "infinity"
        raise InputError(f"{name} has {what} in row {place[0] + 1}, column {place[1] + 1}")
    return matrix


def _as_rows(sparse: Any) -> Matrix:
    """Convert to SciPy's CSR format, with each cell stored once. The original is not changed."""
    from scipy.sparse import csr_array

    matrix = csr_array(sparse)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def as_targets(values: ArrayLike, output: str) -> Array:
    """Check that `values` suits this output, and return it as the m × K matrix Y."""
    Y = np.asarray(dense(values, "Y"))
    Y = as_matrix(Y[:, None] if Y.ndim == 1 else Y, "Y")
    if output != "linear" and (Y.min() < 0 or Y.max() > 1):
        raise InputError("Y must be a matrix of 0 and 1, with one column for each class")
    if output == "softmax" and (Y.shape[1] == 1 or not np.allclose(Y.sum(axis=1), 1)):
        raise InputError(
            "a softmax output needs two or more columns in Y, and exactly one class for each "
            "example; use the sigmoid output for one column or for several labels at once"
        )
    return Y


def as_weights(values: ArrayLike, m: int) -> Array:
    """Check that `values` holds one weight for each of m examples."""
    weights = np.asarray(values, dtype=float)
    if weights.shape != (m,):
        raise InputError(f"sample_weight must hold {m} numbers, not have shape {weights.shape}")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        raise InputError("sample weights must be finite and not negative, and not all zero")
    return weights
