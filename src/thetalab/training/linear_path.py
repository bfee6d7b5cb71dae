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

PENALTIES = np.logspace(-1, 4, 11)  # to try. They suit inputs with a standard deviation near 1
# Unclipped inputs risk a wild answer, so they must cut the squared error to this fraction of it.
UNCLIPPED_GAIN = 0.8
MIN_DEVIATION = 1e-6  # of the residuals, so that an exact fit is not divided by 0
RIDGE_ROWS = 20_000  # more rows would take memory, to find what the network learns anyway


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
    def of(cls, objective: Objective, layout: InputLayout) -> Self:
        """Fit the linear model to the objective's examples."""
        carriers = 2 * objective.layers[-1]
        if objective.activation != "relu" or min(objective.layers[1:-1]) <= carriers:
            raise InputError(
                f"linear_path needs the activation relu, and more than {carriers} units in each "
                f"hidden layer, since {carriers} of them carry it. Or set linear_path=false"
            )
        # The inputs are in the order: ordinary, unclipped, bins. So each choice is a prefix.
        rows = np.random.default_rng(0).permutation(objective.counted_rows())
        sample = objective.take(rows[:RIDGE_ROWS])
        theta, error = _ridge(sample, objective.layers[0] - layout.bins)
        if layout.unclipped:
            clipped_theta, clipped_error = _ridge(sample, layout.unclipped.start)
            if not error < UNCLIPPED_GAIN * clipped_error:
                theta = clipped_theta
        unused = objective.layers[0] + 1 - theta.shape[1]
        theta = np.pad(theta, ((0, 0), (0, unused))).astype(objective.dtype)
        squares = np.square(cls(theta, 1).residuals(objective.X, objective.Y)).mean(axis=1)
        deviation = float(np.average(squares, weights=objective.weights)) ** 0.5
        return cls(theta, max(deviation, MIN_DEVIATION))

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
        # The first layer makes relu(u) and relu(-u), the middle layers copy them, and the last
        # layer subtracts one from the other.
        whole = [np.vstack([first, self.theta, -self.theta])]
        for theta in middle:
            whole.append(np.pad(theta, (0, len(carry))))
            whole[-1][-len(carry) :, -len(carry) :] = carry
        return [*whole, np.hstack([self.deviation * last, same, -same])]


def prior_logits(objective: Objective) -> Array:
    """Compute the output biases that predict the classes' frequencies.

    For classification they take the linear model's place. A network that starts from them does not
    bend its weights to learn that a class is rare.
    """
    counts = objective.m * np.average(objective.Y, axis=0, weights=objective.weights)
    p = (counts + 0.5) / (objective.m + 1)  # half a row more, so that no class is impossible
    return np.asarray(np.log(p / (1 - p) if objective.output == "sigmoid" else p / p.max()))


def _ridge(examples: Examples, inputs: int) -> tuple[Array, float]:
    """Fit ridge regression to the first `inputs` columns. Return Θ and its leave-one-out error."""
    from sklearn.linear_model import RidgeCV

    X = dense(examples.X[:, :inputs], "linear_path").astype(float)
    weights = None if examples.weights is None else examples.weights / examples.weights.mean()
    ridge = RidgeCV(PENALTIES).fit(X, examples.Y.astype(float), weights)
    return np.column_stack([ridge.intercept_, np.atleast_2d(ridge.coef_)]), -ridge.best_score_
