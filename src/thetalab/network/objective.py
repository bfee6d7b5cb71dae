"""A network's architecture, and its cost J and gradient as a function of the unrolled weights.

This adds up `backprop.cost_and_gradient` over blocks of rows, so that memory does not grow with m,
and gives the blocks to threads.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from thetalab.base.arrays import Array, Matrix, is_sparse
from thetalab.base.errors import InputError
from thetalab.base.threads import in_threads
from thetalab.network.activations import Units
from thetalab.network.backprop import cost_and_gradient, forward, output_error, penalty
from thetalab.network.examples import Examples, as_matrix, as_targets, as_weights
from thetalab.network.parameters import count, describe, roll, shapes, unroll

T = TypeVar("T")

BLOCK_ROWS = 1280  # more would save a little time in Python, and take more memory
# Blocks get a thread each once their rows × parameters reach this. Below it, threads gain nothing.
THREADED_FROM = 8_000_000
# An X of up to this many bytes is converted to the dtype once. A larger one goes block by block.
CONVERT_UP_TO = 64 << 20
COURSE_EPSILON = 0.12


class Objective:
    """The course's nnCostFunction on fixed examples: `cost, gradient = objective(params)`.

    Args:
        X: The inputs, m × s₁, with one example in each row. It may be a SciPy sparse matrix.
        Y: The targets, m × K. They are 0 and 1, unless `output` is "linear".
        layers: The number of units in each layer, such as (400, 25, 10).
        l2: The course's λ.
        dtype: "float32" or "float64", the precision that it computes in.
        activation: The hidden units' function: "sigmoid", "tanh", "relu", or one of your own.
        output: The output units' function: "sigmoid", "softmax" or "linear".
        sample_weight: A weight for each example. A weight of 2 equals a repeated row.

    Example:
        >>> objective = tl.Objective([[0, 1], [1, 0]], [0, 1], layers=(2, 3, 1), l2=0)
        >>> cost, gradient = objective(np.zeros(objective.size))
        >>> round(cost, 4), gradient.shape
        (0.6931, (13,))
    """

    def __init__(
        self,
        X: ArrayLike,
        Y: ArrayLike,
        layers: Sequence[int],
        l2: float = 1.0,
        dtype: DTypeLike = "float32",
        *,
        activation: str = "sigmoid",
        output: str = "sigmoid",
        sample_weight: ArrayLike | None = None,
    ) -> None:
        if not (isinstance(l2, int | float | np.number) and 0 <= float(l2) < math.inf):
            raise InputError(f"l2 (the course's λ) must be a number, 0 or more, not {l2!r}")
        if dtype not in ("float32", "float64", np.float32, np.float64, float):
            raise InputError(f"dtype must be float32 or float64, not {dtype!r}")
        self.units = Units.named(activation, output)
        self.activation = activation
        self.output = output
        self.layers = tuple(layers)
        self.size = count(layers)  # the number of parameters
        self.l2 = float(l2)
        self.dtype = np.dtype(dtype)

        self.X = as_matrix(X, "X")
        self.Y = as_targets(Y, output)
        self.m: int = self.X.shape[0]
        if (self.X.shape[1], *self.Y.shape) != (layers[0], self.m, layers[-1]):
            raise InputError(
                f"a {describe(layers)} network needs X of m × {layers[0]} and Y of "
                f"m × {layers[-1]}, but X is {self.X.shape} and Y is {self.Y.shape}"
            )
        if is_sparse(self.X) or self.X.size * self.dtype.itemsize <= CONVERT_UP_TO:
            order: dict[str, Any] = {} if is_sparse(self.X) else {"order": "C"}
            with np.errstate(over="ignore"):
                self.X = self.X.astype(self.dtype, copy=False, **order)

        self.weights: Array | None = None
        self.total_weight = float(self.m)  # what J divides by
        if sample_weight is not None:
            self.weights = as_weights(sample_weight, self.m).astype(self.dtype)
            self.total_weight = float(self.weights.sum(dtype=float))

    @np.errstate(all="ignore")  # wild parameters give a cost that is not finite, and no warning
    def __call__(self, flat: ArrayLike) -> tuple[float, Array]:
        """Compute J and its unrolled gradient, at the unrolled parameters `flat`."""
        thetas = roll(np.asarray(flat, self.dtype), self.layers)

        def part(rows: slice) -> tuple[float, Array]:
            l2 = 0 if rows.start else self.l2  # the penalty counts once
            return cost_and_gradient(thetas, self.take(rows), l2, self.total_weight, self.units)

        cost = 0.0
        gradient = np.zeros(self.size)  # float64, so that many blocks add up accurately
        for block_cost, block_gradient in self._in_blocks(part):
            cost += block_cost
            gradient += block_gradient
        return cost, gradient.astype(self.dtype, copy=False)

    @np.errstate(all="ignore")
    def cost(self, flat: ArrayLike) -> float:
        """Compute J without its gradient, for about half the work."""
        thetas = roll(np.asarray(flat, self.dtype), self.layers)

        def part(rows: slice) -> float:
            block = self.take(rows)
            z, _ = forward(thetas, block.X, self.units.g)
            return output_error(z[-1], block, self.total_weight, self.units)[0]

        return sum(self._in_blocks(part)) + penalty(thetas, self.l2, self.total_weight)

    def take(self, rows: slice | Array) -> Examples:
        """Select some of the examples, in the precision and layout that backpropagation wants."""
        X = self.X[rows].astype(self.dtype, copy=False)
        weights = None if self.weights is None else self.weights[rows]
        return Examples(X, np.asfortranarray(self.Y[rows], self.dtype), weights)

    def on(self, examples: Examples, l2: float) -> "Objective":
        """Make an objective with the same hidden layers, whose other layers fit `examples`."""
        layers = (examples.X.shape[1], *self.layers[1:-1], examples.Y.shape[1])
        return Network(layers, self.activation, self.output).objective(examples, l2, self.dtype)

    def sample(self, rows: Array) -> "Objective":
        """Make an estimate of J from some of the examples. λ shrinks in proportion to them."""
        weight = len(rows) if self.weights is None else float(self.weights[rows].sum())
        return self.on(self.take(rows), self.l2 * weight / self.total_weight)

    def counted_rows(self) -> Array:
        """List the examples that have any weight. Those that are held out have none."""
        return np.arange(self.m) if self.weights is None else np.flatnonzero(self.weights)

    def _in_blocks(self, function: Callable[[slice], T]) -> Iterator[T]:
        size = block_rows(self.X)
        blocks = [slice(start, start + size) for start in range(0, self.m, size)]
        is_large = size * self.size >= THREADED_FROM
        return in_threads(np.errstate(all="ignore")(function), blocks, is_large)


def block_rows(X: Matrix) -> int:
    """Choose the number of rows in a block, so that the blocks of X are about equal."""
    m = int(X.shape[0])
    # Each block makes a whole gradient, which a few sparse rows would not be worth.
    most = max(BLOCK_ROWS, X.shape[1]) if is_sparse(X) else BLOCK_ROWS
    return math.ceil(m / math.ceil(m / most))


@dataclass(frozen=True)
class Network:
    """A network's architecture: the sizes of its layers, and the names of its units' functions."""

    layers: tuple[int, ...]
    activation: str
    output: str

    def __post_init__(self) -> None:
        """Refuse invalid sizes and unknown names, by making the two calls that check them."""
        shapes(self.layers)
        Units.named(self.activation, self.output)

    @property
    def units(self) -> Units:
        """The functions that the names stand for."""
        return Units.named(self.activation, self.output)

    def objective(self, examples: Examples, l2: float, dtype: DTypeLike) -> Objective:
        """Make this network's cost function on these examples."""
        return Objective(
            examples.X,
            examples.Y,
            self.layers,
            l2,
            dtype,
            activation=self.activation,
            output=self.output,
            sample_weight=examples.weights,
        )

    @np.errstate(all="ignore")
    def values(self, thetas: Sequence[Array], X: Matrix, layer: int = -1) -> Array:
        """Compute the output logits for each row of X, or else a hidden layer's activations."""
        g = self.units.g
        values = np.empty((X.shape[0], self.layers[layer]), thetas[0].dtype)
        for start in range(0, len(values), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            z, a = forward(thetas, X[rows].astype(values.dtype, copy=False), g)
            values[rows] = [*a, z[-1]][layer]
        if not np.isfinite(values).all():
            raise InputError(
                f"the features are too large for a {values.dtype} network: its outputs overflow. "
                "Scale them as the training data was scaled"
            )
        return values

    def costs(self, z: Array, Y: Array) -> Array:
        """Compute each example's cost from its output logits."""
        return self.units.output(z, Y.astype(z.dtype))[1]

    def initial_parameters(self, epsilon: float | str | None, seed: int) -> Array:
        """Draw each Θ uniformly from [-ε, ε]. Zeros would leave a layer's units identical."""
        if len(self.layers) == 2:  # no hidden units to tell apart
            return np.zeros(count(self.layers))
        if epsilon is None and self.activation == "sigmoid":
            epsilon = COURSE_EPSILON
        rng = np.random.default_rng(seed)
        thetas = []
        for inputs, units in pairwise(self.layers):
            limit = epsilon if isinstance(epsilon, float) else self.units.g.epsilon(inputs, units)
            thetas.append(rng.uniform(-limit, limit, (units, inputs + 1)))
        return unroll(thetas)
