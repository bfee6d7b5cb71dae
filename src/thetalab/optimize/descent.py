"""Mini-batch descent, with the update rules of momentum and of Adam.

An iteration is one pass over the examples.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Number
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.random import Generator

from thetalab.base.arrays import Array
from thetalab.base.errors import DivergenceError, InputError
from thetalab.optimize import Optimizer, StopReason

BLOW_UP = 100  # a cost this many times the first one is not coming back
NEGLIGIBLE = 1e-15  # unused weights decay to subnormal numbers, which many processors crawl through
# A cosine schedule's rate rises over this first fraction of the steps, because Adam's early
# estimates rest on too few gradients for long steps.
WARM_UP = 0.05
# Step k has a weight of at least RECENT / (RECENT + k) in the running average. So early in training
# the average covers about the last fifth of the steps, and soon forgets the random start.
RECENT = 4
PIECE = 1 << 15  # parameters that are stepped at a time, so that they stay in the processor's cache


class MeanCost(Protocol):
    """A cost that is a mean over m examples, so that a batch of them estimates its gradient.

    The steps move a `position`, which may be a reparametrisation of the cost's own argument x.
    """

    m: int
    batch_size: int
    decaying: list[slice]
    """The parts of a position that weight decay shrinks."""

    def on_batch(self, position: Array, rows: Array, rng: Generator) -> tuple[float, Array]:
        """Estimate the cost, and its gradient with respect to the position, from some examples."""

    def plain(self, position: Array) -> Array:
        """Return the x that a position stands for."""

    def cost(self, x: Array) -> float:
        """Compute the cost, or estimate it in the same way each time."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options that shape the steps. Each is explained as a `train.` key of the same name."""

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


class Rule(Protocol):
    """An update rule. Whatever it remembers between steps is in its attributes."""

    def step(self, gradient: Array, rate: float) -> Array:
        """Return what to subtract from the weights. It may overwrite the gradient."""


RuleClass: TypeAlias = Callable[[Array, Settings], Rule]
"""Makes a rule, given the initial weights."""


class Momentum:
    """Gradient descent with momentum."""

    def __init__(self, weights: Array, settings: Settings) -> None:
        self.settings = settings
        self.velocity = np.zeros_like(weights)

    def step(self, gradient: Array, rate: float) -> Array:
        gradient *= rate
        self.velocity *= self.settings.momentum
        self.velocity += gradient
        if self.settings.nesterov:
            return gradient + self.settings.momentum * self.velocity
        return self.velocity


class Adam(Momentum):
    """Adam, by Kingma and Ba (2015). The momentum is their β₁."""

    EPSILON = 1e-8

    def __init__(self, weights: Array, settings: Settings) -> None:
        super().__init__(weights, settings)
        self.squares = np.zeros_like(weights)
        self.steps = 0

    def step(self, gradient: Array, rate: float) -> Array:
        self.steps += 1
        beta1 = self.settings.momentum
        beta2 = self.settings.beta2
        # It keeps decaying sums, and not means. These two factors turn the one into the other.
        to_mean = (1 - beta1) / (1 - beta1**self.steps)
        to_root_mean = math.sqrt((1 - beta2) / (1 - beta2**self.steps))
        for start in range(0, gradient.size, PIECE):
            piece = slice(start, start + PIECE)
            velocity = self.velocity[piece]
            squares = self.squares[piece]
            work = gradient[piece]  # it begins as the gradient, and ends as the step
            velocity *= beta1
            velocity += work
            squares *= beta2
            squares += np.square(work, out=work)
            np.sqrt(squares, out=work)
            work += self.EPSILON / to_root_mean
            np.divide(velocity, work, out=work)
            work *= rate * to_mean / to_root_mean
        return gradient


class Descent(Optimizer):
    """Passes over shuffled batches, in which a rule turns each batch's gradient into a step.

    The steps move `position`. `x` stands for that position, or for its running `average`.
    """

    def __init__(self, f: MeanCost, position: Array, rule: RuleClass, settings: Settings) -> None:
        self._f = f
        self._settings = settings
        self._rule = rule(position.copy(), settings)
        self.position = self.average = position
        self.x = f.plain(position)
        self.cost = self.first_cost = self.lowest_cost = f.cost(self.x)
        self.evaluations = self.passes = self.steps = self.setbacks = 0
        self.stop_reason = ""

    @np.errstate(all="ignore")  # divergence is reported below, in words
    def advance(self) -> None:
        position, average = self._one_pass()
        x = self._f.plain(average)
        cost = self._f.cost(x)
        if not cost <= BLOW_UP * max(self.first_cost, 1.0):
            raise DivergenceError(
                f"training diverged: the cost went from {self.first_cost:.3g} to {cost:.3g} by "
                f"iteration {self.passes + 1}. Lower learning_rate (now "
                f"{self._settings.learning_rate:g}), scale the features, or use optimizer=lbfgs"
            )
        self.x = x
        self.position = position
        self.average = average
        self.cost = cost
        self.passes += 1
        self.evaluations += 1
        self.setbacks += cost >= self.lowest_cost
        self.lowest_cost = min(self.lowest_cost, cost)
        if self._settings.schedule == "cosine" and self.passes == self._settings.schedule_length:
            self.stop_reason = StopReason.SCHEDULE_ENDED

    def _one_pass(self) -> tuple[Array, Array]:
        """Make a step for each batch, and return the new position and its running average."""
        f = self._f
        settings = self._settings
        rng = np.random.default_rng([settings.seed, self.passes])
        order = rng.permutation(f.m)
        position = self.position.copy()
        average = self.average.copy() if settings.averaging else position
        for start in range(0, f.m, f.batch_size):
            self.steps += 1
            _, gradient = f.on_batch(position, order[start : start + f.batch_size], rng)
            rate = self._rate()
            if settings.weight_decay:
                for part in f.decaying:
                    position[part] *= max(0.0, 1 - rate * settings.weight_decay)
            position -= self._rule.step(gradient, rate)
            if settings.averaging:
                newest = max(1 - settings.averaging, RECENT / (RECENT + self.steps))
                average += (position - average) * newest
        _flush(position)
        _flush(average)
        if isinstance(self._rule, Momentum):
            _flush(self._rule.velocity)
        return position, average

    def _rate(self) -> float:
        """Find this step's learning rate from the schedule."""
        settings = self._settings
        if settings.schedule == "cosine":
            batches = math.ceil(self._f.m / self._f.batch_size)
            done = (self.steps - 0.5) / (batches * settings.schedule_length)
            return settings.learning_rate * min(done / WARM_UP, (1 + math.cos(math.pi * done)) / 2)
        factors = {
            "constant": 1.0,
            "inverse": 1 / math.sqrt(1 + self.passes),
            "exponential": settings.decay**self.passes,
            "adaptive": 0.5**self.setbacks,
        }
        return settings.learning_rate * factors[settings.schedule]

    def state(self, prefix: str = "") -> dict[str, Any]:
        """Add the rule's attributes, and refuse any that a checkpoint would lose."""
        state = super().state(prefix)
        for name, value in vars(self._rule).items():
            if isinstance(value, np.ndarray | Number | str):
                state[f"{prefix}rule.{name}"] = value
            elif not isinstance(value, Settings | None):
                raise InputError(
                    f"{type(self._rule).__name__}.{name} is a {type(value).__name__}, which a "
                    "checkpoint cannot hold. Keep an optimizer's state in numbers and NumPy "
                    "arrays, and put other constants on its class"
                )
        return state

    def restore(self, state: Mapping[str, Any], prefix: str = "") -> None:
        """Restore the rule's attributes too, among them any that it makes only as it steps."""
        super().restore(state, prefix)
        for key in state:
            if key.startswith(f"{prefix}rule."):
                value = np.array(state[key])
                setattr(self._rule, key.rpartition(".")[2], value if value.ndim else value.item())


def _flush(values: Array) -> None:
    """Set negligible values to 0, in place."""
    values[np.abs(values) < NEGLIGIBLE] = 0
