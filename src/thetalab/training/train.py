"""Training: an objective joined to an optimiser, with its curves, stopping rules and callback."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from thetalab.base.arrays import Array, ImageLayout
from thetalab.base.threads import borrow_blas_threads, in_threads
from thetalab.network.architecture import Network
from thetalab.network.examples import Examples, class_factors
from thetalab.optimize.base import Resumable, StopReason
from thetalab.training.ensemble import Member, start_members
from thetalab.training.memory import check_memory
from thetalab.training.optimizers import check_together, warn_of_idle_keys
from thetalab.training.options import InputLayout, TrainOptions, train_options

# Parameters. Smaller members spend their time in Python, where threads only take turns.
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
    """The unrolled `params` and their `cost`, with J after each iteration in `costs`.

    `params` are those of `best_iteration`, which is the last one unless early stopping was on.
    For an ensemble, `params` has a row for each member, and the costs are the members' means.
    """

    params: Array
    cost: float
    costs: Array
    validation_costs: Array
    evaluations: int
    best_iteration: int
    stop_reason: str
    best_iterations: tuple[int, ...] = ()
    """Each member's own."""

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
    """Minimise J for examples X (m × s₁) and targets Y (m × K; 0 and 1 unless `output` is linear).

    Layers (n, K), with no hidden layer, give one-vs-all. `class_weight` is "balanced" or one
    weight for each class. `validation` is (X, Y) or (X, Y, sample_weight). `callback` may
    return True to stop. Distortions need the (height, width) of images that are flattened row
    by row, as `image_shape`. The `options` are `optimizer`, `max_iter`, `dtype`, `seed` and the
    other `train.` keys of docs/parameters.md.
    """
    settings = train_options(l2=l2, **options)
    warn_of_idle_keys(settings)
    examples = Examples.of(X, Y, sample_weight, output=output)
    held_out = None if validation is None else Examples.of(*validation, output=output)
    factors = class_factors(examples, class_weight)
    examples, held_out = examples.reweighted(factors), held_out and held_out.reweighted(factors)
    network = Network(tuple(layers), activation, output)
    layout = InputLayout(ImageLayout(*image_shape) if image_shape else None)
    training = Training(network, examples, held_out, settings, initial, layout)
    return training.run(settings.max_iter, callback)


class Training(Resumable):
    """A run that can be taken further, or saved and restored, between any two iterations."""

    def __init__(
        self,
        network: Network,
        examples: Examples,
        validation: Examples | None,
        options: TrainOptions,
        initial: ArrayLike | None = None,
        layout: InputLayout = PLAIN,
    ) -> None:
        check_together(options)
        check_memory(network.layers, options, examples.X)
        with borrow_blas_threads():
            self._members = start_members(network, examples, validation, options, initial, layout)
        self._watched = bool(validation or (options.holdout and options.early_stopping))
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
        members = self._members
        self.costs.append(fmean(member.optimizer.cost for member in members))
        if self._watched:
            self.validation_costs.append(fmean(member.validation_cost for member in members))
        params = _stacked([member.optimizer.x for member in members])
        validation_cost = self.validation_costs[-1] if self._watched else None
        return Iteration(len(self.costs), self.costs[-1], params, validation_cost)

    def _reason_to_stop(self) -> str:
        """That of the member that went on longest, once all have one."""
        if not all(member.reason_to_stop() for member in self._members):
            return ""
        return max(self._members, key=lambda member: len(member.costs)).reason_to_stop()

    def _parts(self) -> Mapping[str, Member]:
        return {f"member_{i}": member for i, member in enumerate(self._members)}


def _stacked(vectors: list[Array]) -> Array:
    return np.array(vectors if len(vectors) > 1 else vectors[0])
