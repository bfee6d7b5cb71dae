"""Polak-Ribière conjugate gradient: the method of the course's fmincg."""

from collections.abc import Mapping, Sequence

import numpy as np

from thetalab.base.arrays import Array
from thetalab.optimize import Function, Optimizer, StopReason
from thetalab.optimize.line_search import LineSearchOptimizer, Point

MAX_STEP_RATIO = 100.0  # of a search's first step to the last search's step, as in fmincg


class ConjugateGradient(LineSearchOptimizer):
    """Each direction is the steepest descent plus a multiple β of the last direction."""

    C1 = 0.01
    C2 = 0.5
    direction: Array
    step: float

    def __init__(self, f: Function, x: Array) -> None:
        super().__init__(f, x)
        self._restart()

    def _propose(self) -> tuple[Array, float]:
        return self.direction, self.step

    def _learn(self, start: Point, end: Point, move: Array) -> None:
        new = end.gradient
        old = start.gradient
        beta = float(new @ (new - old) / (old @ old))
        self.direction = beta * self.direction - new
        if not new @ self.direction < 0:  # not downhill
            self.direction = -new
        # Expect the next search to gain as much, to first order, as this one did.
        self.step = end.step * min(MAX_STEP_RATIO, float(start.slope / (new @ self.direction)))

    def _restart(self) -> None:
        self.direction = -self.gradient
        self.step = 1 / (1 + float(np.square(self.gradient, dtype=np.float64).sum()))


class Separate(Optimizer):
    """Independent problems side by side. The cost is their sum, and `x` interleaves theirs."""

    def __init__(self, parts: Sequence[Optimizer]) -> None:
        self._each = parts
        self.stop_reason = ""
        self._gather()

    def advance(self) -> None:
        for part in self._each:
            if not part.stop_reason:
                part.advance()
        self._gather()

    def _gather(self) -> None:
        self.x = np.column_stack([part.x for part in self._each]).ravel()
        self.cost = sum(part.cost for part in self._each)
        self.evaluations = sum(part.evaluations for part in self._each)
        reasons = {part.stop_reason for part in self._each}
        if all(reasons):
            self.stop_reason = reasons.pop() if len(reasons) == 1 else StopReason.LINE_SEARCH_FAILED

    def _parts(self) -> Mapping[str, Optimizer]:
        return {str(i): part for i, part in enumerate(self._each)}
