"""A network without its weights, and its cost J and gradient as a function of them, unrolled.

This adds up `backprop.cost_and_gradient` over blocks of rows, so that memory does not grow with m,
and gives the blocks to threads.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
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

BLOCK_ROWS = 1280
THREADED_FROM = 8_000_000  # rows × parameters of a block; for less, threads cost what they save
CONVERT_UP_TO = 64 << 20  # bytes; a larger X of another type is converted block by block
COURSE_EPSILON = 0.12


class Objective:
    """``cost, gradient = objective(flat)`` for examples X (m × s₁) and targets Y (m × K).

    `l2` is the course's λ. With `sample_weight`, m is the sum of the weights, so a weight
    of 2 equals a repeated row.
    """

    X: Matrix
    Y: Array
    weights: Array | None
    layers: tuple[int, ...]
    size: int
    l2: float
    total_weight: float
    dtype: np.dtype[Any]
    activation: str
    output: str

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
        if not (isinstance(l2, Real) and 0 <= float(l2) < math.inf):
            raise InputError(f"l2 (the course's λ) must be a number, 0 or more, not {l2!r}")
        if dtype not in ("float32", "float64", np.float32, np.float64, float):
            raise InputError(f"dtype must be float32 or float64, not {dtype!r}")
        Units.named(activation, output)
        self.layers, self.l2, self.dtype = tuple(layers), float(l2), np.dtype(dtype)
        self.activation, self.output, self.size = activation, output, count(layers)
        self.X, self.Y = as_matrix(X, "X"), as_targets(Y, output)
        self.m: int = self.X.shape[0]
        if (self.X.shape[1], *self.Y.shape) != (layers[0], self.m, layers[-1]):
            raise InputError(
                f"a {describe(layers)} network needs X of m × {layers[0]} and Y of "
                f"m × {layers[-1]}, but X is {self.X.shape} and Y is {self.Y.shape}"
            )
        if is_sparse(self.X) or self.X.size * self.dtype.itemsize <= CONVERT_UP_TO:
            order = {} if is_sparse(self.X) else {"order": "C"}
            with np.errstate(over="ignore"):
                self.X = self.X.astype(self.dtype, copy=False, **order)
        self.weights, self.total_weight = None, float(self.m)
        if sample_weight is not None:
            self.weights = as_weights(sample_weight, self.m).astype(self.dtype)
            self.total_weight = float(self.weights.sum(dtype=float))

    @property
    def units(self) -> Units:
        return Units.named(self.activation, self.output)

    @np.errstate(all="ignore")  # wild parameters give a cost that is not finite, and no warning
    def __call__(self, flat: ArrayLike) -> tuple[float, Array]:
        thetas = roll(np.asarray(flat, self.dtype), self.layers)

        def part(rows: slice) -> tuple[float, Array]:
            l2 = 0 if rows.start else self.l2  # the penalty counts once
            return cost_and_gradient(thetas, self.take(rows), l2, self.total_weight, self.units)

        cost, gradient = 0.0, np.zeros(self.size)  # float64, so that many blocks add up accurately
        for block_cost, block_gradient in self.in_blocks(part):
            cost += block_cost
            gradient += block_gradient
        return cost, gradient.astype(self.dtype, copy=False)

    @np.errstate(all="ignore")
    def cost(self, flat: ArrayLike) -> float:
        """J alone, for about half the work."""
        thetas = roll(np.asarray(flat, self.dtype), self.layers)

        def part(rows: slice) -> float:
            block = self.take(rows)
            z = forward(thetas, block.X, self.units.g)[-1]
            return output_error(z, block, self.total_weight, self.units)[0]

        return sum(self.in_blocks(part)) + penalty(thetas, self.l2, self.total_weight)

    def in_blocks(self, function: Callable[[slice], T]) -> Iterator[T]:
        size = block_rows(self.X)
        blocks = [slice(start, start + size) for start in range(0, self.m, size)]
        is_large = size * self.size >= THREADED_FROM
        return in_threads(np.errstate(all="ignore")(function), blocks, is_large)

    def take(self, rows: slice | Array) -> Examples:
        """Some of the examples, as backpropagation computes with them."""
        X = self.X[rows].astype(self.dtype, copy=False)
        weights = None if self.weights is None else self.weights[rows]
        return Examples(X, np.asfortranarray(self.Y[rows], self.dtype), weights)

    def on(self, examples: Examples, l2: float) -> "Objective":
        """The same hidden layers and units on other examples, which may have other columns."""
        X, Y, weights = examples.X, examples.Y, examples.weights
        layers = (X.shape[1], *self.layers[1:-1], Y.shape[1])
        units = {"activation": self.activation, "output": self.output}
        return Objective(X, Y, layers, l2, self.dtype, sample_weight=weights, **units)

    def sample(self, rows: Array) -> "Objective":
        """J as some of the examples estimate it: λ shrinks with their share of the weight."""
        weight = len(rows) if self.weights is None else float(self.weights[rows].sum())
        return self.on(self.take(rows), self.l2 * weight / self.total_weight)

    def counted_rows(self) -> Array:
        """The examples that have any weight. Those that are held out have none."""
        return np.arange(self.m) if self.weights is None else np.flatnonzero(self.weights)


def block_rows(X: Matrix) -> int:
    # Each block makes a whole gradient, which a few sparse rows would not be worth.
    m, most = int(X.shape[0]), max(BLOCK_ROWS, X.shape[1]) if is_sparse(X) else BLOCK_ROWS
    return math.ceil(m / math.ceil(m / most))


@dataclass(frozen=True)
class Network:
    layers: tuple[int, ...]
    activation: str
    output: str

    def __post_init__(self) -> None:
        shapes(self.layers)
        Units.named(self.activation, self.output)

    @property
    def units(self) -> Units:
        return Units.named(self.activation, self.output)

    def objective(self, examples: Examples, l2: float, dtype: str) -> Objective:
        X, Y, weights = examples.X, examples.Y, examples.weights
        units = {"activation": self.activation, "output": self.output}
        return Objective(X, Y, self.layers, l2, dtype, sample_weight=weights, **units)

    @np.errstate(all="ignore")
    def values(self, thetas: Sequence[Array], X: Matrix, layer: int = -1) -> Array:
        """One layer's values for each row of X: by default the output logits."""
        values = np.empty((X.shape[0], self.layers[layer]), thetas[0].dtype)
        for start in range(0, len(values), BLOCK_ROWS):
            block = X[start : start + BLOCK_ROWS].astype(values.dtype, copy=False)
            values[start : start + BLOCK_ROWS] = forward(thetas, block, self.units.g)[layer]
        if not np.isfinite(values).all():
            raise InputError(f"the features are too large for a {values.dtype} network")
        return values

    def costs(self, z: Array, Y: Array) -> Array:
        """Each example's cost, from its output logits."""
        return self.units.output(z, Y.astype(z.dtype))[1]

    def initial_parameters(self, epsilon: float | str | None, seed: int) -> Array:
        """Each Θ uniform in [-ε, ε]. Zeros would leave a layer's units identical for ever."""
        if len(self.layers) == 2:  # no hidden units to tell apart
            return np.zeros(count(self.layers))
        if epsilon is None and self.activation == "sigmoid":
            epsilon = COURSE_EPSILON
        rng, thetas = np.random.default_rng(seed), []
        for inputs, units in pairwise(self.layers):
            e = epsilon if isinstance(epsilon, float) else self.units.g.epsilon(inputs, units)
            thetas.append(rng.uniform(-e, e, (units, inputs + 1)))
        return unroll(thetas)
