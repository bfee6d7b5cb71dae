"""Gradient descent with momentum, and Adam. An iteration is one pass over the examples."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator

from thetalab.base.arrays import Array
from thetalab.base.errors import DivergenceError
from thetalab.optimize import Optimizer, StopReason

BLOW_UP = 100  # a cost this many times the first one is not coming back
NEGLIGIBLE = 1e-15  # unused weights decay to subnormal numbers, which many processors crawl through
WARM_UP = 0.05  # of a cosine schedule: Adam's first steps rest on too few gradients to be long
RECENT = 4  # a young average looks back over about a fifth of the steps, and not to the start
PIECE = 1 << 15  # parameters that are stepped at a time, so that they stay in the processor's cache


class Mean(Protocol):
    """A cost that is a mean over m examples, so that a batch of them estimates its gradient."""

    m: int
    batch_size: int
    decaying: list[slice]
    """The parts of a position that weight decay shrinks."""

    def on_batch(self, position: Array, rows: Array, rng: Generator) -> tuple[float, Array]: ...

    def plain(self, position: Array) -> Array:
        """The x that a position stands for."""

    def cost(self, x: Array) -> float: ...


@dataclass(frozen=True, kw_only=True)
class Pace:
    """The size of the steps. docs/reference/parameters.md explains each of these."""

    learning_rate: float
    schedule: str
    schedule_length: int
    decay: float
    momentum: float
    nesterov: bool
    beta2: float
    weight_decay: float
    averaging: float
    seed: int


class Descent(Optimizer):
    """Passes over shuffled batches. Subclasses turn a batch's gradient into a step.

    The steps move `position`, and `x` stands for that or for its running `average`.
    """

    def __init__(self, f: Mean, position: Array, pace: Pace) -> None:
        self._f, self._pace = f, pace
        self.position = self.average = position
        self.x = f.plain(position)
        self.cost = self.first_cost = self.lowest_cost = f.cost(self.x)
        self.evaluations = self.passes = self.steps = self.setbacks = 0
        self.velocity = np.zeros_like(position)
        self.stop_reason = ""

    @abstractmethod
    def _step(self, gradient: Array, rate: float, piece: slice) -> Array:
        """What to take away from a piece of x, given its gradient, which it may overwrite."""

    def _rate(self) -> float:
        if self._pace.schedule == "cosine":
            batches = math.ceil(self._f.m / self._f.batch_size)
            done = (self.steps - 0.5) / (batches * self._pace.schedule_length)
            rising, falling = done / WARM_UP, (1 + math.cos(math.pi * done)) / 2
            return self._pace.learning_rate * min(rising, falling)
        share = {
            "constant": 1.0,
            "inverse": 1 / math.sqrt(1 + self.passes),
            "exponential": self._pace.decay**self.passes,
            "adaptive": 0.5**self.setbacks,
        }
        return self._pace.learning_rate * share[self._pace.schedule]

    @np.errstate(all="ignore")  # divergence is reported below, in words
    def advance(self) -> None:
        f, pace = self._f, self._pace
        rng = np.random.default_rng([pace.seed, self.passes])
        order, position = rng.permutation(f.m), self.position.copy()
        average = self.average.copy() if pace.averaging else position
        for start in range(0, f.m, f.batch_size):
            self.steps += 1
            self._move(position, f.on_batch(position, order[start : start + f.batch_size], rng)[1])
            if pace.averaging:
                share = max(1 - pace.averaging, RECENT / (RECENT + self.steps))
                average += (position - average) * share
        for values in (average, position, self.velocity):
            values[np.abs(values) < NEGLIGIBLE] = 0
        cost = f.cost(x := f.plain(average))
        if not cost <= BLOW_UP * max(self.first_cost, 1.0):
            raise DivergenceError(
                f"training diverged: the cost went from {self.first_cost:.3g} to {cost:.3g} by "
                f"iteration {self.passes + 1}. Lower learning_rate (now "
                f"{pace.learning_rate:g}), scale the features, or use the optimizer lbfgs."
            )
        self.x, self.position, self.average, self.cost = x, position, average, cost
        self.passes += 1
        self.evaluations += 1
        self.setbacks += cost >= self.lowest_cost
        self.lowest_cost = min(self.lowest_cost, cost)
        if pace.schedule == "cosine" and self.passes == pace.schedule_length:
            self.stop_reason = StopReason.SCHEDULE_ENDED

    def _move(self, position: Array, gradient: Array) -> None:
        rate = self._rate()
        if self._pace.weight_decay:
            for part in self._f.decaying:
                position[part] *= max(0.0, 1 - rate * self._pace.weight_decay)
        for start in range(0, position.size, PIECE):
            piece = slice(start, start + PIECE)
            position[piece] -= self._step(gradient[piece], rate, piece)


class GradientDescent(Descent):
    def _step(self, gradient: Array, rate: float, piece: slice) -> Array:
        velocity = self.velocity[piece]
        gradient *= rate
        velocity *= self._pace.momentum
        velocity += gradient
        return gradient + self._pace.momentum * velocity if self._pace.nesterov else velocity


class Adam(Descent):
    """Kingma and Ba, 2015. The momentum is their β₁."""

    EPSILON = 1e-8

    def __init__(self, f: Mean, position: Array, pace: Pace) -> None:
        super().__init__(f, position, pace)
        self.squares = np.zeros_like(position)

    def _step(self, gradient: Array, rate: float, piece: slice) -> Array:
        beta1, beta2 = self._pace.momentum, self._pace.beta2
        velocity, squares = self.velocity[piece], self.squares[piece]
        # Decaying sums, not means: the factors that differ are folded into two numbers below.
        velocity *= beta1
        velocity += gradient
        squares *= beta2
        squares += np.square(gradient, out=gradient)
        to_mean = (1 - beta1) / (1 - beta1**self.steps)
        to_root_mean = math.sqrt((1 - beta2) / (1 - beta2**self.steps))

        step: Array = np.sqrt(squares, out=gradient)
        step += self.EPSILON / to_root_mean
        np.divide(velocity, step, out=step)
        step *= rate * to_mean / to_root_mean
        return step
