"""Training a network or an ensemble: the loop over iterations, its curves and its callback."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from thetalab.base.arrays import Array, ImageLayout
from thetalab.base.threads import borrow_blas_threads, in_threads
from thetalab.network.examples import Examples, class_factors
from thetalab.network.objective import Network, Objective
from thetalab.optimize import Resumable, StopReason
from thetalab.training.members import Member, start_members
from thetalab.training.memory import check_memory
from thetalab.training.optimizers import check_together, warn_of_idle_keys
from thetalab.training.options import InputLayout, TrainOptions, train_options

# Members with this many parameters get a thread each. Smaller ones spend their time in Python,
# where threads only take turns.
THREADED_FROM = 100_000
PLAIN = InputLayout()


@dataclass(frozen=True)
class Iteration:
    """What a callback sees after each iteration. Iterations count from 1."""

    iteration: int
    cost: float
    params: Array
    validation_cost: float | None


Callback: TypeAlias = Callable[[Iteration], bool | None]


@dataclass(frozen=True)
class TrainResult:
    """The result of a training. For an ensemble, each cost is the mean of the members' costs."""

    params: Array
    """The unrolled weights of `best_iteration`. An ensemble has a row for each member."""
    cost: float
    """J of those weights."""
    costs: Array
    """J after each iteration."""
    validation_costs: Array
    """The unpenalised cost of the validation examples after each iteration, if there are any."""
    evaluations: int
    best_iteration: int
    """The last iteration, unless early stopping was on."""
    stop_reason: str
    best_iterations: tuple[int, ...] = ()
    """Each member's own best iteration."""

    @property
    def members(self) -> tuple[Array, ...]:
        """Each network's unrolled parameters, however many networks there are."""
        return tuple(np.atleast_2d(self.params))


def train(
    X: ArrayLike,
    Y: ArrayLike,
    layers: Sequence[int],
    l2: float = TrainOptions.l2,
    *,
    activation: str = "sigmoid",
    output: str = "sigmoid",
    sample_weight: ArrayLike | None = None,
    class_weight: ArrayLike | str | None = None,
    validation: Sequence[ArrayLike] | None = None,
    initial: ArrayLike | None = None,
    callback: Callback | None = None,
    image_shape: tuple[int, int] | None = None,
    **options: Any,
) -> TrainResult:
    """Train a network on arrays, by minimising the course's cost J.

    Args:
        X: The inputs, m × s₁, with one example in each row. It may be a SciPy sparse matrix.
        Y: The targets, m × K. They are 0 and 1, unless `output` is "linear".
        layers: The number of units in each layer, such as (400, 25, 10). With no hidden layer,
            as in (400, 10), the network is the course's one-vs-all classifier.
        l2: The course's λ.
        activation: The hidden units' function: "sigmoid", "tanh", "relu", or one of your own.
        output: The output units' function: "sigmoid", "softmax" or "linear".
        sample_weight: A weight for each example. A weight of 2 equals a repeated row.
        class_weight: "balanced", or a weight for each class.
        validation: (X, Y) or (X, Y, sample_weight), for the validation curve and early stopping.
        initial: Unrolled weights to start from, in place of random ones.
        callback: Is called after each iteration with an object that has `iteration`, `cost`,
            `params` and `validation_cost`. If it returns True, training stops.
        image_shape: The (height, width) of images that are flattened row by row. Image
            augmentation needs it.
        **options: `optimizer`, `max_iter`, `dtype`, `seed` and the other `train.` keys of
            params.yaml.

    Returns:
        A result with the unrolled weights in `params` (for an ensemble, a row for each member),
        their `cost`, the curves `costs` and `validation_costs`, and `evaluations`,
        `best_iteration` and `stop_reason`.

    Example:
        >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
        >>> result = tl.train(X, [0, 1, 1, 0], layers=(2, 8, 1), l2=0, max_iter=100, epsilon=1)
        >>> result.cost < 0.01
        True
    """
    settings = train_options(l2=l2, **options)
    warn_of_idle_keys(settings)
    examples = Examples.of(X, Y, sample_weight, output=output)
    factors = class_factors(examples, class_weight)
    held_out = None
    if validation is not None:
        held_out = Examples.of(*validation, output=output).reweighted(factors)
    network = Network(tuple(layers), activation, output)
    objective = network.objective(examples.reweighted(factors), settings.l2, settings.dtype)
    layout = InputLayout(ImageLayout(*image_shape) if image_shape else None)
    return Training(objective, held_out, settings, initial, layout).run(settings.max_iter, callback)


class Training(Resumable):
    """The minimisation of an objective.

    Between any two iterations it can be taken further, or saved and restored.
    """

    def __init__(
        self,
        objective: Objective,
        validation: Examples | None,
        options: TrainOptions,
        initial: ArrayLike | None = None,
        layout: InputLayout = PLAIN,
    ) -> None:
        check_together(options)
        check_memory(objective.layers, options, objective.X)
        with borrow_blas_threads():
            self._members = start_members(objective, validation, options, initial, layout)
        self._validates = bool(validation or (options.holdout and options.early_stopping))
        self.costs: list[float] = []
        self.validation_costs: list[float] = []

    def run(self, max_iter: int, callback: Callback | None = None) -> TrainResult:
        """Carry on until `max_iter` iterations have been made in all."""
        members = self._members
        are_large = members[0].best_params.size >= THREADED_FROM
        with borrow_blas_threads():
            while not (reason := self._reason_to_stop()) and len(self.costs) < max_iter:
                going = [member for member in members if not member.reason_to_stop()]
                list(in_threads(Member.advance, going, are_large))
                step = self._record()
                if callback and callback(step):
                    reason = StopReason.CALLBACK
                    break
        return TrainResult(
            params=_stacked([member.best_params for member in members]),
            cost=fmean(member.final_cost() for member in members),
            costs=np.array(self.costs),
            validation_costs=np.array(self.validation_costs),
            evaluations=sum(member.optimizer.evaluations for member in members),
            best_iteration=max(member.best_iteration for member in members),
            stop_reason=str(reason or StopReason.MAX_ITER),
            best_iterations=tuple(member.best_iteration for member in members),
        )

    def _record(self) -> Iteration:
        """Add the latest iteration to the curves, and describe it for the callback."""
        members = self._members
        self.costs.append(fmean(member.optimizer.cost for member in members))
        validation_cost = None
        if self._validates:
            validation_cost = fmean(member.validation_cost for member in members)
            self.validation_costs.append(validation_cost)
        params = _stacked([member.optimizer.x for member in members])
        return Iteration(len(self.costs), self.costs[-1], params, validation_cost)

    def _reason_to_stop(self) -> str:
        """Once all members have stopped, return the reason of the one that went on longest."""
        if not all(member.reason_to_stop() for member in self._members):
            return ""
        return max(self._members, key=lambda member: len(member.costs)).reason_to_stop()

    def _parts(self) -> Mapping[str, Member]:
        return {f"member_{i}": member for i, member in enumerate(self._members)}


def _stacked(vectors: list[Array]) -> Array:
    """Return a single network's vector as it is, and an ensemble's vectors as rows."""
    return np.array(vectors if len(vectors) > 1 else vectors[0])
