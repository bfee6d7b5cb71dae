"""The course's cost J and its gradient, as a function of the unrolled parameters.

    J = (1/m) Σᵢ costᵢ + λ/(2m) Σ (every weight outside a bias column)²

The sum over examples is taken a block of rows at a time, so memory does not grow with m.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from thetalab.errors import InputError
from thetalab.network.activations import check_units
from thetalab.network.backprop import Workspace, accumulate, backward, forward, output_error
from thetalab.network.curvature import SAMPLE_ROWS, Curvature
from thetalab.network.examples import as_matrix, as_targets, as_weights
from thetalab.network.parameters import Array, count, describe, roll
from thetalab.network.threads import borrow_blas_threads, in_order

BLOCK_ROWS = 1280
THREADED_FROM = 8_000_000  # rows × parameters of a block; for less, threads cost what they save
CONVERT_UP_TO = 64 << 20  # bytes; a larger X of another type is converted block by block


class Objective:
    """``cost, gradient = objective(flat)`` for examples X (m × s₁) and targets Y (m × K).

    `l2` is the course's λ. With `sample_weight`, m is the sum of the weights, so a weight
    of 2 equals a repeated row. An objective reuses its buffers: call it from one thread.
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
        _check_options(l2, dtype)
        check_units(activation, output)
        self.layers, self.l2, self.dtype = tuple(layers), float(l2), np.dtype(dtype)
        self.activation, self.output = activation, output
        self._size = count(layers)
        X, Y = as_matrix(X, "X"), as_targets(Y, output)
        self.m = len(X)
        if (X.shape[1], *Y.shape) != (layers[0], self.m, layers[-1]):
            raise InputError(
                f"a {describe(layers)} network needs X of m × {layers[0]} and Y of "
                f"m × {layers[-1]}, but X is {X.shape} and Y is {Y.shape}"
            )
        self._X, self._Y = self._compact(X), self._compact(Y)
        self._weights, self._total_weight = None, float(self.m)
        if sample_weight is not None:
            self._weights = as_weights(sample_weight, self.m).astype(self.dtype)
            self._total_weight = float(self._weights.sum(dtype=np.float64))
        self._block_rows = math.ceil(self.m / math.ceil(self.m / BLOCK_ROWS))
        self._buffers: dict[tuple[int, int], _Buffers] = {}
        self._sum = np.zeros(self._size)

    def __call__(self, flat: ArrayLike) -> tuple[float, Array]:
        thetas = self._thetas(flat)
        cost = 0.0
        self._sum[:] = 0  # float64, so that any number of blocks adds up accurately
        for block_cost, Delta in self._blocks(partial(self._propagate, thetas, True)):
            cost += block_cost
            self._sum += Delta
        gradient = self._finish_gradient(self._sum.astype(self.dtype), thetas)
        return (cost + self._penalty(thetas)) / self._total_weight, gradient

    def cost(self, flat: ArrayLike) -> float:
        """J alone, for about half the work."""
        thetas = self._thetas(flat)
        cost = sum(cost for cost, _ in self._blocks(partial(self._propagate, thetas, False)))
        return (cost + self._penalty(thetas)) / self._total_weight

    def batch_gradient(self, flat: ArrayLike, rows: Array) -> Array:
        """The gradient as some of the examples estimate it. Over all batches it averages to J's."""
        thetas = self._thetas(flat)
        if len(rows) == self.m:
            return self(flat)[1]
        _, Delta = self._propagate(thetas, True, rows, self._buffers_for(0, len(rows)))
        return self._finish_gradient(Delta * (self.m / len(rows)), thetas)

    def one_class_each(self) -> list["Objective"]:
        """The K logistic regressions whose costs sum to J, when there is no hidden layer."""
        layers, weights = (self.layers[0], 1), self._weights
        return [
            Objective(self._X, y, layers, self.l2, self.dtype, sample_weight=weights)
            for y in self._Y.T
        ]

    def projected(self, basis: Array) -> "Objective":
        """This objective with X @ basis for X."""
        return Objective(
            self._X @ basis,
            self._Y,
            (basis.shape[1], *self.layers[1:]),
            self.l2,
            self.dtype,
            activation=self.activation,
            output=self.output,
            sample_weight=self._weights,
        )

    def preconditioner(self) -> Curvature:
        """What L-BFGS needs to know of the network, found from a sample of the examples."""
        rows = np.random.default_rng(0).choice(self.m, min(self.m, SAMPLE_ROWS), replace=False)
        X = self._X[rows].astype(self.dtype, copy=False)
        weights = np.ones(len(rows), self.dtype) if self._weights is None else self._weights[rows]
        # With next to no penalty, nothing else would hold long steps back from saturating units.
        ridge = max(self.l2, 0.1 if len(self.layers) > 2 else 0) / self._total_weight
        return Curvature(X, weights, self.layers, ridge, self.activation, self.output)

    @np.errstate(all="ignore")  # wild parameters give a cost that is not finite, and no warning
    def _propagate(
        self, thetas: list[Array], with_gradient: bool, rows: slice | Array, into: "_Buffers"
    ) -> tuple[float, Array]:
        """Some examples' summed cost and, if asked for, their summed gradient Δ."""
        X, Y = into.take("X", self._X, rows), into.take("Y", self._Y, rows)
        weights = None if self._weights is None else self._weights[rows]
        *a, z = forward(thetas, X, self.activation, into.work)
        cost, delta = output_error(z, Y, weights, self.output, into.work)
        if with_gradient:
            deltas = backward(thetas, a, delta, self.activation, into.work)
            for layer, Delta in enumerate(into.Deltas):
                accumulate(a[layer], deltas[layer], Delta, into.work)
        return cost, into.Delta

    def _penalty(self, thetas: list[Array]) -> float:
        squares = (np.einsum("ij,ij", t[:, 1:], t[:, 1:], dtype=np.float64) for t in thetas)
        return self.l2 / 2 * float(sum(squares)) if self.l2 else 0.0

    @np.errstate(all="ignore")
    def _finish_gradient(self, Delta: Array, thetas: list[Array]) -> Array:
        """∂J/∂Θ = (Δ + λΘ) / m, with no penalty on the bias column. Works in place."""
        for gradient, theta in zip(roll(Delta, self.layers), thetas, strict=True):
            gradient[:, 1:] += self.l2 * theta[:, 1:]
        Delta *= 1 / self._total_weight
        return Delta

    def _blocks(
        self, work: Callable[[slice, "_Buffers"], tuple[float, Array]]
    ) -> Iterator[tuple[float, Array]]:
        starts = range(0, self.m, self._block_rows)
        with borrow_blas_threads() as threads:
            if len(starts) == 1 or self._block_rows * self._size < THREADED_FROM:
                threads = 1
            window = 2 * threads if threads > 1 else 1
            blocks = (slice(start, min(start + self._block_rows, self.m)) for start in starts)
            tasks = (
                partial(work, rows, self._buffers_for(i % window, rows.stop - rows.start))
                for i, rows in enumerate(blocks)
            )
            yield from in_order(tasks, threads, window)

    def _buffers_for(self, slot: int, m: int) -> "_Buffers":
        if (slot, m) not in self._buffers:
            self._buffers[slot, m] = _Buffers(m, self.layers, self.dtype)
        return self._buffers[slot, m]

    def _thetas(self, flat: ArrayLike) -> list[Array]:
        return roll(np.asarray(flat, self.dtype), self.layers)

    def _compact(self, matrix: Array) -> Array:
        small = matrix.size * self.dtype.itemsize <= CONVERT_UP_TO
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(matrix, self.dtype) if small else matrix


class _Buffers:
    """All the memory that one block of m examples needs."""

    def __init__(self, m: int, layers: Sequence[int], dtype: np.dtype) -> None:
        self.work = Workspace(m, layers, dtype)
        self.Delta = np.empty(count(layers), dtype)
        self.Deltas = roll(self.Delta, layers)
        self._converted: dict[str, Array] = {}

    def take(self, name: str, matrix: Array, rows: slice | Array) -> Array:
        """Rows of a matrix in the working precision: a view, unless they need converting."""
        block: Array = matrix[rows]
        if block.dtype == self.Delta.dtype:
            return block
        if name not in self._converted:
            self._converted[name] = np.empty(block.shape, self.Delta.dtype)
        self._converted[name][...] = block
        return self._converted[name]


def _check_options(l2: object, dtype: DTypeLike) -> None:
    if not (isinstance(l2, Real) and 0 <= float(l2) < math.inf):
        raise InputError(f"l2 (the course's λ) must be a number, 0 or more, not {l2!r}")
    if dtype not in ("float32", "float64", np.float32, np.float64, float):
        raise InputError(f"dtype must be float32 or float64, not {dtype!r}")
