"""`train.linear_path`: a linear model first, and the network for what that leaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from thetalab.base.arrays import Array, Matrix, dense, row_chunks
from thetalab.base.errors import InputError
from thetalab.network.examples import Examples
from thetalab.network.objective import Objective
from thetalab.training.options import InputLayout

PENALTIES = np.logspace(-1, 4, 11)  # for inputs with a deviation near 1, and weights with mean 1
TAILS_EARN = 0.8  # unclipped inputs risk a wild answer, so they must cut the squared error to this
SMALLEST = 1e-6  # deviation of the residuals, so that an exact fit is not divided by 0
RIDGE_ROWS = 20_000  # more would take memory, to find what the network learns anyway


@dataclass(frozen=True)
class LinearPath:
    """A ridge regression, and the way to build it into a ReLU network.

    A network learns a straight line slowly, and bends it where the examples thin out. Since
    u = relu(u) - relu(-u), two units of each hidden layer can carry the linear model's value u to
    the output unchanged.
    """

    theta: Array
    """The linear model, K × (s₁ + 1)."""
    deviation: float
    """The root mean square of its residuals. The network learns them divided by this."""

    @classmethod
    def of(cls, f: Objective, layout: InputLayout) -> Self:
        """Fit the linear model to the objective's examples."""
        carriers = 2 * f.layers[-1]
        if f.activation != "relu" or min(f.layers[1:-1]) <= carriers:
            raise InputError(
                f"linear_path needs the activation relu, and more than {carriers} units in each "
                f"hidden layer, since {carriers} of them carry it. Or set linear_path=false"
            )
        sample = f.take(np.random.default_rng(0).permutation(f.counted_rows())[:RIDGE_ROWS])
        theta, error = _ridge(sample, f.layers[0] - layout.ramps)
        if layout.tails:
            clipped_theta, clipped_error = _ridge(sample, layout.tails.start)
            if not error < TAILS_EARN * clipped_error:
                theta = clipped_theta
        theta = np.pad(theta, ((0, 0), (0, f.layers[0] + 1 - theta.shape[1]))).astype(f.dtype)
        squares = np.square(cls(theta, 1).residuals(f.X, f.Y)).mean(axis=1)
        return cls(theta, max(float(np.average(squares, weights=f.weights)) ** 0.5, SMALLEST))

    def residuals(self, X: Matrix, Y: Array) -> Array:
        """Compute the targets that are left for the network."""
        linear = np.vstack([X[rows] @ self.theta[:, 1:].T for rows in row_chunks(X)])
        return np.asarray((Y - linear - self.theta[:, 0]) / self.deviation)

    def narrowed(self, layers: Sequence[int]) -> tuple[int, ...]:
        """Return the layers that are left to train, without the units that carry the path."""
        return (layers[0], *(units - 2 * len(self.theta) for units in layers[1:-1]), layers[-1])

    def fold(self, thetas: list[Array]) -> list[Array]:
        """Make the whole network from the narrowed one. The path is each layer's last units."""
        first, *middle, last = thetas
        same = np.eye(len(self.theta), dtype=first.dtype)
        carry = np.eye(2 * len(same), dtype=first.dtype)
        whole = [np.vstack([first, self.theta, -self.theta])]
        for theta in middle:
            whole.append(np.pad(theta, (0, len(carry))))
            whole[-1][-len(carry) :, -len(carry) :] = carry
        return [*whole, np.hstack([self.deviation * last, same, -same])]


def prior_logits(f: Objective) -> Array:
    """Compute the output biases that predict the classes' frequencies.

    For classification they take the linear model's place. A network that starts from them does not
    bend its weights to learn that a class is rare.
    """
    p = (f.m * np.average(f.Y, axis=0, weights=f.weights) + 0.5) / (f.m + 1)
    return np.asarray(np.log(p / (1 - p) if f.output == "sigmoid" else p / p.max()))


def _ridge(examples: Examples, inputs: int) -> tuple[Array, float]:
    """Fit Θ on the first few inputs. Return it with its leave-one-out error, the least possible."""
    from sklearn.linear_model import RidgeCV

    X = dense(examples.X[:, :inputs], "linear_path").astype(float)
    weights = None if examples.weights is None else examples.weights / examples.weights.mean()
    ridge = RidgeCV(PENALTIES).fit(X, examples.Y.astype(float), weights)
    return np.column_stack([ridge.intercept_, np.atleast_2d(ridge.coef_)]), -ridge.best_score_
