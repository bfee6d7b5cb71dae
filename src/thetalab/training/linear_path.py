"""A linear path for regression: ridge regression first, and the network for what that leaves.

A network learns a straight line slowly, and bends it where the examples thin out. Since
u = relu(u) - relu(-u), two units of each hidden layer can carry the line's value u to the
output unchanged. So the result is still a plain network.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from thetalab.base.arrays import Array, Matrix, dense, row_chunks
from thetalab.base.errors import InputError
from thetalab.network.objective import Objective
from thetalab.training.options import InputLayout

PENALTIES = np.logspace(-1, 4, 11)  # for inputs with a spread near 1, and weights with mean 1
TAILS_EARN = 0.8  # tails must cut the squared error to this share, since they risk a wild answer
SMALLEST = 1e-6  # spread of the residuals, so that an exact fit is not divided by 0


@dataclass(frozen=True)
class LinearPath:
    theta: Array
    """The linear model, K × (s₁ + 1)."""
    spread: float
    """Of the residuals. The network learns them divided by this."""

    @classmethod
    def of(cls, f: Objective, about: InputLayout) -> Self:
        carriers = 2 * f.layers[-1]
        if f.activation != "relu" or min(f.layers[1:-1]) <= carriers:
            raise InputError(
                f"linear_path needs the activation relu, and more than {carriers} units in each "
                f"hidden layer, since {carriers} of them carry it. Or set linear_path=false"
            )
        weights = np.ones(f.m) if f.weights is None else f.weights.astype(float)
        X = dense(f.X, "linear_path")
        line, error = ridge(X[:, : f.layers[0] - about.ramps], f.Y, weights)
        if about.tails:
            bounded, bounded_error = ridge(X[:, : about.tails.start], f.Y, weights)
            line = line if error < TAILS_EARN * bounded_error else bounded
        theta = np.pad(line, ((0, 0), (0, f.layers[0] + 1 - line.shape[1]))).astype(f.dtype)
        squares = np.square(cls(theta, 1).residuals(f.X, f.Y)).mean(axis=1)
        return cls(theta, max(float(np.average(squares, weights=weights)) ** 0.5, SMALLEST))

    def residuals(self, X: Matrix, Y: Array) -> Array:
        line = np.vstack([X[rows] @ self.theta[:, 1:].T for rows in row_chunks(X)])
        return np.asarray((Y - line - self.theta[:, 0]) / self.spread)

    def narrowed(self, layers: Sequence[int]) -> tuple[int, ...]:
        """The layers that are left to train."""
        return (layers[0], *(units - 2 * len(self.theta) for units in layers[1:-1]), layers[-1])

    def fold(self, thetas: Sequence[Array]) -> list[Array]:
        """The whole network, from the narrowed one. The path is each layer's last units."""
        first, *middle, last = thetas
        same = np.eye(len(self.theta), dtype=first.dtype)
        carry = np.eye(2 * len(same), dtype=first.dtype)
        whole = [np.vstack([first, self.theta, -self.theta])]
        for theta in middle:
            whole.append(np.pad(theta, (0, len(carry))))
            whole[-1][-len(carry) :, -len(carry) :] = carry
        return [*whole, np.hstack([self.spread * last, same, -same])]


def prior_logits(f: Objective) -> Array:
    """For classes the path is only a constant: the output biases that give the classes' shares.

    Starting from them, a network does not bend its weights to learn that a class is rare.
    """
    shares = (f.m * np.average(f.Y, axis=0, weights=f.weights) + 0.5) / (f.m + 1)
    logits = np.log(shares / (1 - shares) if f.output == "sigmoid" else shares / shares.max())
    return np.asarray(logits)


def ridge(X: Array, Y: Array, weights: Array) -> tuple[Array, float]:
    """Θ of ridge regression with the penalty of least leave-one-out error, and that error."""
    weights = weights / weights[weights > 0].mean()
    chunks, total = row_chunks(X), weights.sum()
    x_mean, y_mean = (sum(weights[r] @ A[r] for r in chunks) / total for A in (X, Y))

    def centred(rows: slice) -> tuple[Array, Array]:
        roots = np.sqrt(weights[rows, None])
        return (X[rows] - x_mean) * roots, (Y[rows] - y_mean) * roots

    moments = sum(x.T @ y for x, y in map(centred, chunks))
    if len(X) < X.shape[1]:
        axes, spreads, _ = np.linalg.svd(centred(slice(None))[0].T, full_matrices=False)
        variances = spreads**2
    else:
        variances, axes = np.linalg.eigh(sum(x.T @ x for x, _ in map(centred, chunks)))
    inverses = 1 / (variances.clip(0) + PENALTIES[:, None])
    slopes = inverses[:, :, None] * (axes.T @ moments)  # for each penalty, along the axes

    errors = np.zeros(len(PENALTIES))
    for rows in chunks:
        x, y = centred(rows)
        x = x @ axes
        leverages = inverses @ np.square(x).T + weights[rows] / total
        left_out = (y - x @ slopes) / np.maximum(1 - leverages, 1e-12)[:, :, None]
        errors += np.square(left_out).sum(axis=(1, 2))
    slope = axes @ slopes[errors.argmin()]
    return np.vstack([y_mean - x_mean @ slope, slope]).T, float(errors.min())
