"""The inputs' principal components, which `train.directions` trains on in their place."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from thetalab.base.arrays import Array, Matrix, is_sparse

# A component with the standard deviation s is divided by s^WHITENING. At 1, all components would
# be equally strong, and the network would learn the weak ones' noise too.
WHITENING = 0.5
WEAKEST = 1e-3  # a deviation under this fraction of the largest is rounding error
SPARE = 16  # extra components to find, which makes the last of the wanted ones more accurate
POWER_ITERATIONS = 3


@dataclass(frozen=True)
class Components:
    """A projection on the leading principal components, partly whitened.

    With few components the first layer is cheap. With their deviations evened out, descent moves
    along the weak ones too. `basis` has a scaled component in each column. Unlike L-BFGS, which
    only begins in a subspace, mini-batch training stays on these components to the end.
    """

    mean: Array
    basis: Array

    @classmethod
    def of(cls, X: Matrix, count: int) -> Self:
        """Find them by randomised power iteration (Halko, Martinsson and Tropp, 2011)."""
        mean = X.mean(axis=0, dtype=float).astype(X.dtype)
        width = min(count + SPARE, *X.shape)
        scores = np.random.default_rng(0).standard_normal((X.shape[0], width)).astype(X.dtype)
        X, offset = _centred(X, mean)
        for _ in range(POWER_ITERATIONS):
            scores /= np.abs(scores).max() or 1
            axes = np.linalg.qr(X.T @ scores - np.outer(offset, scores.sum(axis=0))).Q
            scores = X @ axes - offset @ axes
        scores = scores.astype(float)
        _, variances, rotation = np.linalg.svd(scores.T @ scores / len(scores), hermitian=True)
        axes = axes @ rotation[:count].T
        # Make each axis's largest element positive. Otherwise rounding would decide its sign.
        axes *= np.copysign(1, axes.max(axis=0) + axes.min(axis=0))
        deviations = np.sqrt(variances[:count]).clip(WEAKEST * variances[0] ** 0.5 or 1)
        scales = deviations**-WHITENING
        scales /= np.sqrt(np.mean((deviations * scales) ** 2))
        return cls(mean, (axes * scales).astype(X.dtype))

    def apply(self, X: Matrix) -> Array:
        """Project each row of X."""
        X, offset = _centred(X, self.mean)
        return np.asarray(X @ self.basis - offset @ self.basis)

    def fold(self, thetas: list[Array]) -> list[Array]:
        """Turn a network on the components into the same network on the inputs themselves."""
        first, *rest = thetas
        weights = first[:, 1:] @ self.basis.T
        return [np.column_stack([first[:, 0] - weights @ self.mean, weights]), *rest]


def _centred(X: Matrix, mean: Array) -> tuple[Matrix, Array]:
    """Express X - mean as a matrix, and a row still to be subtracted. A sparse X stays sparse."""
    return (X, mean) if is_sparse(X) else (X - mean, np.zeros_like(mean))
