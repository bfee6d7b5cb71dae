"""Conjugate gradient that carries the first layer's logits along, to spare most products with X.

Along a line Θ + t·D they are z + t·dz, where dz = D [1; x]. So a point on the line needs no
product with X, and nor does its slope, Σ δ⁽²⁾ · dz. Only the point that is chosen needs Δ⁽¹⁾.
"""

from functools import partial

import numpy as np

from thetalab.base.arrays import Array, is_sparse
from thetalab.network.backprop import accumulate, backward, forward, output_error, penalty
from thetalab.network.objective import Objective
from thetalab.network.parameters import roll, weight_slices
from thetalab.optimize.conjugate_gradient import ConjugateGradient
from thetalab.optimize.line_search import Line, Point

FEWEST_FEATURES = 100  # with fewer, those products are too small a part of the work
MAX_LOGITS = 1_000_000  # training's memory must not grow with m


def conjugate_gradient(f: Objective, x: Array) -> ConjugateGradient:
    fits = f.m * f.layers[1] <= MAX_LOGITS and f.X.dtype == f.dtype and not is_sparse(f.X)
    return (CarryingLogits if fits and f.layers[0] >= FEWEST_FEATURES else ConjugateGradient)(f, x)


class CarryingLogits(ConjugateGradient):
    _f: Objective

    def __init__(self, f: Objective, x: Array) -> None:
        self._examples = f.take(slice(None))
        super().__init__(f, x)

    def _restart(self) -> None:
        super()._restart()
        self.z = self._logits(self.x)

    def _learn(self, start: Point, end: Point, move: Array) -> None:
        super()._learn(start, end, move)
        self.z = end.step * self._dz + self.z

    def _line(self, direction: Array) -> Line:
        self._dz = self._logits(direction)
        return partial(self._point, direction)

    def _logits(self, flat: Array) -> Array:
        f, theta = self._f, roll(flat, self._f.layers)[0]
        z = np.empty((f.m, len(theta)), f.dtype)
        list(f.in_blocks(lambda rows: np.matmul(f.X[rows], theta[:, 1:].T, out=z[rows])))
        z += theta[:, 0]
        return z

    def _point(self, direction: Array, step: float) -> Point:
        f, x, m = self._f, self.x + step * direction, self._f.total_weight
        thetas, g, z = roll(x, f.layers), f.units.g, step * self._dz
        z += self.z
        *a, z = forward(thetas[1:], g.apply(z), g) if thetas[1:] else [z]
        J, delta = output_error(z, self._examples, m, f.units)
        errors, *deltas = backward(thetas, [f.X, *a], delta, g)

        gradient = np.zeros_like(x)  # all of it but Δ⁽¹⁾
        for each in zip(roll(gradient, f.layers)[1:], deltas, a, strict=True):
            accumulate(*each)
        for weights in weight_slices(f.layers):
            gradient[weights] += f.l2 / m * x[weights]
        slope = float(gradient @ direction + np.vdot(errors, self._dz))
        self.evaluations += 1
        cost = J + penalty(thetas, f.l2, m)
        return Point(step, cost, slope, partial(self._completed, gradient, errors))

    def _completed(self, gradient: Array, errors: Array) -> Array:
        f, Delta = self._f, roll(gradient, self._f.layers)[0]
        Delta[:, 0] = np.ones(f.m, f.dtype) @ errors
        Delta[:, 1:] += sum(f.in_blocks(lambda rows: errors[rows].T @ f.X[rows]))
        return gradient
