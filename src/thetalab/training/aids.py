"""Aids to training that fold away, and leave the plain network that was asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from thetalab.base.arrays import Array, Matrix, dense, is_sparse, row_chunks
from thetalab.base.errors import InputError
from thetalab.network.examples import Examples
from thetalab.network.objective import Objective
from thetalab.training.options import InputLayout

EVENING = 0.5  # a spread s becomes s^(1 - this). At 1 the noise in weak directions is learnt too
WEAKEST = 1e-3  # of the largest spread: a direction with less is rounding, not to be magnified
SPARE, TURNS = 16, 3  # directions beyond those asked for, and passes, that sharpen the weakest

PENALTIES = np.logspace(-1, 4, 11)  # for inputs with a spread near 1, and weights with mean 1
TAILS_EARN = 0.8  # tails must cut the squared error to this share, since they risk a wild answer
SMALLEST = 1e-6  # spread of the residuals, so that an exact fit is not divided by 0
RIDGE_ROWS = 20_000  # more would take memory, to find what the network learns anyway


@dataclass(frozen=True)
class Directions:
    """The inputs' principal directions, to train on in their place.

    With few directions the first layer is cheap, and with their spreads evened out, descent moves
    along the weak ones too. Unlike L-BFGS's subspace, these are never left, and not orthonormal.
    """

    mean: Array
    basis: Array

    @classmethod
    def of(cls, X: Matrix, count: int) -> Self:
        mean = X.mean(axis=0, dtype=float).astype(X.dtype)
        # Turn random directions towards the leading ones (Halko, Martinsson and Tropp, 2011).
        width = min(count + SPARE, *X.shape)
        along = np.random.default_rng(0).standard_normal((X.shape[0], width)).astype(X.dtype)
        X, offset = _centred(X, mean)
        for _ in range(TURNS):
            along /= np.abs(along).max() or 1
            axes = np.linalg.qr(X.T @ along - np.outer(offset, along.sum(axis=0))).Q
            along = X @ axes - offset @ axes
        along = along.astype(float)
        _, variances, rotation = np.linalg.svd(along.T @ along / len(along), hermitian=True)
        axes = axes @ rotation[:count].T
        axes *= np.copysign(1, axes.max(axis=0) + axes.min(axis=0))  # or rounding would choose
        spreads = np.sqrt(variances[:count]).clip(WEAKEST * variances[0] ** 0.5 or 1)
        scales = spreads**-EVENING
        scales /= np.sqrt(np.mean((spreads * scales) ** 2))
        return cls(mean, (axes * scales).astype(X.dtype))

    def apply(self, X: Matrix) -> Array:
        X, offset = _centred(X, self.mean)
        return np.asarray(X @ self.basis - offset @ self.basis)

    def fold(self, theta: Array) -> Array:
        """The first layer's Θ for the inputs themselves, from that for the directions."""
        weights = theta[:, 1:] @ self.basis.T
        return np.column_stack([theta[:, 0] - weights @ self.mean, weights])


def _centred(X: Matrix, mean: Array) -> tuple[Matrix, Array]:
    """X - mean, as a matrix and a row that is still to be taken from it. Sparse stays sparse."""
    return (X, mean) if is_sparse(X) else (X - mean, np.zeros_like(mean))


@dataclass(frozen=True)
class LinearPath:
    """For regression: ridge regression first, and the network for what that leaves.

    A network learns a straight line slowly, and bends it where the examples thin out. Since
    u = relu(u) - relu(-u), two units of each hidden layer can carry the line's value u to the
    output unchanged.
    """

    theta: Array
    """The linear model, K × (s₁ + 1)."""
    spread: float
    """Of the residuals. The network learns them divided by this."""

    @classmethod
    def of(cls, f: Objective, layout: InputLayout) -> Self:
        carriers = 2 * f.layers[-1]
        if f.activation != "relu" or min(f.layers[1:-1]) <= carriers:
            raise InputError(
                f"linear_path needs the activation relu, and more than {carriers} units in each "
                f"hidden layer, since {carriers} of them carry it. Or set linear_path=false"
            )
        sample = f.take(np.random.default_rng(0).permutation(f.counted_rows())[:RIDGE_ROWS])
        line, error = _ridge(sample, f.layers[0] - layout.ramps)
        if layout.tails:
            bounded, bounded_error = _ridge(sample, layout.tails.start)
            line = line if error < TAILS_EARN * bounded_error else bounded
        theta = np.pad(line, ((0, 0), (0, f.layers[0] + 1 - line.shape[1]))).astype(f.dtype)
        squares = np.square(cls(theta, 1).residuals(f.X, f.Y)).mean(axis=1)
        return cls(theta, max(float(np.average(squares, weights=f.weights)) ** 0.5, SMALLEST))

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


def _ridge(examples: Examples, inputs: int) -> tuple[Array, float]:
    """Θ on the first few inputs, with the penalty of least leave-one-out error; and that error."""
    from sklearn.linear_model import RidgeCV

    X, weights = dense(examples.X[:, :inputs], "linear_path").astype(float), examples.weights
    shares = None if weights is None else weights / weights.mean()
    line = RidgeCV(PENALTIES).fit(X, examples.Y.astype(float), shares)
    return np.column_stack([line.intercept_, np.atleast_2d(line.coef_)]), -line.best_score_
