"""L-BFGS with a preconditioner, and its head starts: on a sample, and in a subspace."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from thetalab.base.arrays import Array
from thetalab.optimize import Function, Optimizer
from thetalab.optimize.line_search import LineSearchOptimizer, Point

MEMORY = 10  # pairs of a move and the change that it made to the gradient
REFRESH_EVERY = 6  # iterations that a preconditioner is kept for, at most
BOOST = 1.15  # multiplies the textbook scaling of the initial matrix, whose steps tend to be short
FIRST = 1.5  # the first step aims to gain this many times the cost, to first order
ITERATIONS = 12  # that `SamplesFirst` makes on each sample
LEVEL = 0.002  # `SubspaceFirst` leaves the subspace once iterations gain less of the cost than this
SMOOTHING = 0.5  # the weight of the latest iteration in the running mean of those gains

Preconditioner: TypeAlias = Callable[[Array, Array, int], Callable[[Array], Array]]
"""(x, its gradient, the iteration) → a positive definite guess at v ↦ Hessian⁻¹ v near x."""


class LBFGS(LineSearchOptimizer):
    """Limited-memory BFGS, whose initial inverse Hessian is a multiple of a preconditioner."""

    C1 = 1e-4
    C2 = 0.9

    def __init__(self, f: Function, x: Array, preconditioner: Preconditioner) -> None:
        super().__init__(f, x)
        self._preconditioner = preconditioner
        self.iteration = 0
        # A ring of the latest moves s, the changes y that they made to the gradient, and sᵀy.
        self.s = np.zeros((MEMORY, x.size), x.dtype)
        self.y = np.zeros_like(self.s)
        self.sy = np.zeros(MEMORY)
        self.pairs = 0
        # Where the preconditioner was last made: a resumed run makes the same one again.
        self.at_x = self.x
        self.at_gradient = self.gradient
        self.at_iteration = 0
        self._solve: Callable[[Array], Array] | None = None

    def take_over(self, other: "LBFGS", lift: Callable[[Array], Array]) -> None:
        """Carry on from a run in a subspace, keeping what it has learnt of the curvature."""
        self.x = lift(other.x)
        self.turn_to(self._f)
        self.iteration = other.iteration
        self.pairs = other.pairs
        self.sy = other.sy.copy()
        for i in range(MEMORY):
            self.s[i] = lift(other.s[i])
            self.y[i] = lift(other.y[i])

    def _propose(self) -> tuple[Array, float]:
        # The curvature changes fastest at first, so the preconditioner is renewed more often.
        if self.iteration - self.at_iteration > min(REFRESH_EVERY, self.iteration // 2):
            self.at_x = self.x
            self.at_gradient = self.gradient
            self.at_iteration = self.iteration
            self._solve = None
        if self._solve is None:
            self._solve = self._preconditioner(self.at_x, self.at_gradient, self.at_iteration)
        self.iteration += 1
        q = -self.gradient
        if not self.pairs:  # no sense of scale yet
            q = self._solve(q)
            return q, min(1.0, float(-FIRST * abs(self.cost) / (self.gradient @ q)))

        # The two-loop recursion (Nocedal and Wright, algorithm 7.4).
        newest_first = [i % MEMORY for i in reversed(range(self.pairs)[-MEMORY:])]
        alpha = {}
        for i in newest_first:
            alpha[i] = float(self.s[i] @ q / self.sy[i])
            q -= alpha[i] * self.y[i]
        last = newest_first[0]
        scale = BOOST * self.sy[last] / (self.y[last] @ self._solve(self.y[last]))
        q = self._solve(q) * float(scale)
        for i in reversed(newest_first):
            q += (alpha[i] - float(self.y[i] @ q / self.sy[i])) * self.s[i]
        return q, 1.0

    def _learn(self, start: Point, end: Point, move: Array) -> None:
        i = self.pairs % MEMORY
        self.s[i] = move
        self.y[i] = end.gradient - start.gradient
        self.sy[i] = end.step * (end.slope - start.slope)  # positive, by the Wolfe conditions
        self.pairs += 1

    def _restart(self) -> None:
        self.pairs = 0


class SamplesFirst(LBFGS):
    """L-BFGS whose first iteration begins on `samples`: estimates of f, with the roughest first.

    Far from a minimum, a sample's gradient is as useful as the whole one. Only the evaluations of
    f itself are counted.
    """

    def __init__(
        self, f: Function, x: Array, preconditioner: Preconditioner, samples: Sequence[Function]
    ) -> None:
        super().__init__(f, x, preconditioner)
        self._samples = samples

    def advance(self) -> None:
        if self._samples and not self.iteration:
            rough = LBFGS(self._samples[0], self.x, self._preconditioner)
            for i, sample in enumerate(self._samples):
                if i:
                    rough.turn_to(sample)
                for _ in range(ITERATIONS):
                    rough.advance()
            rough.turn_to(self._evaluate)
            if rough.cost < self.cost:  # which it seldom is, if x was trained already
                self.restore(rough.state() | {"evaluations": self.evaluations})
        self._samples = ()
        super().advance()


class SubspaceFirst(Optimizer):
    """L-BFGS in two phases: `inner` runs in a subspace until it levels off, and then `outer`.

    `lift` is the orthonormal linear map from the subspace's coordinates to the whole space.
    """

    def __init__(self, inner: LBFGS, outer: LBFGS, lift: Callable[[Array], Array]) -> None:
        self._inner = inner
        self._outer = outer
        self._lift = lift
        self.x = outer.x
        self.cost = outer.cost
        self.evaluations = outer.evaluations
        self.stop_reason = ""
        self.inside = True
        self.gain = 1.0

    def advance(self) -> None:
        inner = self._inner
        outer = self._outer
        if self.inside and (self.gain < LEVEL or inner.stop_reason):
            self.inside = False
            outer.take_over(inner, self._lift)
        if self.inside:
            before = inner.cost
            inner.advance()
            self.gain += SMOOTHING * ((before - inner.cost) / max(abs(before), 1e-300) - self.gain)
            self.x = self._lift(inner.x)
            self.cost = inner.cost
        else:
            outer.advance()
            self.x = outer.x
            self.cost = outer.cost
            self.stop_reason = outer.stop_reason
        self.evaluations = inner.evaluations + outer.evaluations

    def _parts(self) -> Mapping[str, Optimizer]:
        return {"inner": self._inner, "outer": self._outer}
