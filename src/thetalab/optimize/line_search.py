"""How far to go along a direction: a search for a step that meets the strong Wolfe conditions.

After Nocedal and Wright, Numerical Optimization, section 3.5: lengthen the step until
a minimum is bracketed, then shrink the bracket, guessing with cubics throughout.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Array
from thetalab.optimize import Function, Optimizer, StopReason

MAX_EVALUATIONS = 20
MAX_GROWTH = 3.0  # the largest factor by which a step grows from one trial to the next
MAX_LEVEL = 10  # after this many iterations in a row with no lower cost, the run has converged
MARGIN = 0.1  # a guess stays this fraction of the bracket away from its ends


class Point(NamedTuple):
    """A place on the line, with the cost and its slope along the line there."""

    step: float
    cost: float
    slope: float
    gradient: Array


Line = Callable[[float], Point]


def line_search(
    line: Line, start: Point, step: float, c1: float, c2: float, rounding: float
) -> tuple[Point, bool]:
    """Search along a line from `start`, trying `step` first.

    It returns a point that meets the conditions and True, or else the best finite point and False.
    `rounding` is the error of the cost itself.
    """
    best = low = start  # low: the lowest point that has decreased the cost enough
    high: Point | None = None  # the other end of the bracket, once there is one
    for _ in range(MAX_EVALUATIONS):
        trial = line(step)
        cost = trial.cost
        finite = math.isfinite(trial.cost) and math.isfinite(trial.slope)
        if finite and cost < best.cost:
            best = trial

        flat_enough = abs(trial.slope) <= -c2 * start.slope
        if flat_enough and abs(cost - start.cost) <= rounding:
            # The gain is too small for the cost to show, but the slope shows it (Hager and Zhang).
            return trial._replace(cost=min(cost, start.cost)), True

        behind = low
        if not finite or cost > start.cost + c1 * step * start.slope or cost >= low.cost:
            high = trial
        elif flat_enough:
            return trial, True
        else:
            if trial.slope * (trial.step - low.step) > 0:  # uphill again: the minimum is behind
                high = low
            low = trial

        if high is None:
            step = _extrapolate(behind, low)
        elif abs((high.step - low.step) * start.slope) < rounding / 100:
            break  # whatever the bracket still holds is too small for the cost to show
        else:
            step = _interpolate(low, high)
    return best, False


def _cubic_minimum(a: Point, b: Point) -> float:
    """Find the minimum of the cubic with both points' costs and slopes, or NaN if it has none."""
    d1 = a.slope + b.slope - 3 * (np.float64(a.cost) - b.cost) / (a.step - b.step)
    d2 = np.sign(b.step - a.step) * np.sqrt(d1 * d1 - a.slope * b.slope)
    return float(b.step - (b.step - a.step) * (b.slope + d2 - d1) / (b.slope - a.slope + 2 * d2))


def _extrapolate(behind: Point, ahead: Point) -> float:
    """Choose a longer step, while no minimum is bracketed yet."""
    guess = _cubic_minimum(behind, ahead)
    furthest = MAX_GROWTH * ahead.step
    if not ahead.step < guess < furthest:
        return furthest
    return max(guess, ahead.step + MARGIN * (ahead.step - behind.step))


def _interpolate(low: Point, high: Point) -> float:
    """Choose a step inside the bracket."""
    width = high.step - low.step
    fraction = (_cubic_minimum(low, high) - low.step) / width
    fraction = min(max(fraction, MARGIN), 1 - MARGIN) if math.isfinite(fraction) else MARGIN
    return low.step + fraction * width


class LineSearchOptimizer(Optimizer):
    """One line search an iteration. Subclasses choose the direction.

    A failed search keeps the best point that it saw, and the method starts afresh from
    there. Two failures in a row end the run.
    """

    C1: float
    """The Wolfe condition of sufficient decrease."""
    C2: float
    """The Wolfe condition of curvature."""
    gradient: Array

    def __init__(self, f: Function, x: Array) -> None:
        self.x = x
        self.turn_to(f)

    @abstractmethod
    def _propose(self) -> tuple[Array, float]:
        """Return the direction to search along, and the first step to try."""

    @abstractmethod
    def _learn(self, start: Point, end: Point, move: Array) -> None:
        """Take note of a successful search. `x` and `gradient` are already those of its end."""

    @abstractmethod
    def _restart(self) -> None:
        """Forget the earlier searches."""

    def turn_to(self, f: Function) -> None:
        """Carry on from here with a function that is much like the last."""
        self._f = f
        self.cost, self.gradient = self._evaluate(self.x)
        self.failures = self.level_for = 0
        self.stop_reason = ""

    def _evaluate(self, x: Array) -> tuple[float, Array]:
        self.evaluations += 1
        return self._f(x)

    def _line(self, direction: Array) -> Line:
        """Make the function from a step along this direction to the point there."""

        def at(step: float) -> Point:
            cost, gradient = self._evaluate(self.x + step * direction)
            return Point(step, cost, float(gradient @ direction), gradient)

        return at

    @np.errstate(all="ignore")  # a trial may overflow; the search then steps back
    def advance(self) -> None:
        direction, step = self._propose()
        eps = float(np.finfo(self.x.dtype).eps)
        before = self.x
        start = end = Point(0.0, self.cost, float(self.gradient @ direction), self.gradient)
        found = False
        if start.slope < 0:
            rounding = eps * abs(self.cost)
            end, found = line_search(self._line(direction), start, step, self.C1, self.C2, rounding)
        if end.step:
            self.x = before + end.step * direction
            self.cost = end.cost
            self.gradient = end.gradient
        self.failures = 0 if found else self.failures + 1
        self.level_for = 0 if end.cost < start.cost else self.level_for + 1
        if found:
            self._learn(start, end, self.x - before)
        else:
            self._restart()

        steepness = float(np.abs(self.gradient).max())
        if steepness <= eps or self.level_for == MAX_LEVEL:
            self.stop_reason = StopReason.CONVERGED
        elif self.failures == 2:
            # Beside a minimum, the cost stops showing progress once the gradient is near √eps.
            level = steepness <= 10 * math.sqrt(eps) * max(1.0, abs(self.cost))
            self.stop_reason = StopReason.CONVERGED if level else StopReason.LINE_SEARCH_FAILED
