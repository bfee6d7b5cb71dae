"""Training a network or an ensemble: its optimisers, curves, stopping rules and callback."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from thetalab.base.arrays import Array, ImageLayout, dense
from thetalab.base.errors import InputError
from thetalab.base.threads import borrow_blas_threads, in_threads
from thetalab.network.examples import Examples, class_factors
from thetalab.network.objective import Network, Objective
from thetalab.optimize import Optimizer, Resumable, StopReason
from thetalab.training.batches import smoothed
from thetalab.training.memory import check_memory
from thetalab.training.optimizers import OPTIMIZERS, check_together, warn_of_idle_keys
from thetalab.training.options import InputLayout, TrainOptions, train_options
from thetalab.training.synthetic_digits import drawn_digits

# Parameters. Smaller members spend their time in Python, where threads only take turns.
THREADED_FROM = 100_000
PLAIN = InputLayout()


class Member(Resumable):
    """One network's optimiser, and its best weights so far."""

    def __init__(
        self, optimizer: Optimizer, f: Objective, held_out: Objective | None, options: TrainOptions
    ) -> None:
        self._f, self._validation, self._options = f, held_out, options
        self._optimizer = optimizer
        if not math.isfinite(self._optimizer.cost):
            raise InputError(
                "the cost is not finite at the start: the initial weights or the features are "
                f"too large for {options.dtype}, or hold NaN. Scale the features."
            )
        self.costs: list[float] = []
        self.best_params, self.best_cost = self._optimizer.x, self._optimizer.cost
        self.best_iteration = 0
        self.validation_cost = self.best_validation_cost = math.inf

    @property
    def optimizer(self) -> Optimizer:
        return self._optimizer

    def advance(self) -> None:
        self._optimizer.advance()
        params, cost = self._optimizer.x, self._optimizer.cost
        self.costs.append(cost)
        improved = True
        if self._validation:
            self.validation_cost = self._validation.cost(params)
            improved = self.validation_cost < self.best_validation_cost
            self.best_validation_cost = min(self.best_validation_cost, self.validation_cost)
        if improved or not self._options.early_stopping:
            self.best_params, self.best_cost, self.best_iteration = params, cost, len(self.costs)

    def reason_to_stop(self) -> str:
        patience, tol = self._options.patience, self._options.tol
        if len(self.costs) - self.best_iteration >= patience:
            return StopReason.EARLY_STOPPING
        recent = self.costs[-patience - 1 :]
        if tol and len(recent) > patience and recent[0] - min(recent) < tol:
            return StopReason.CONVERGED
        return self._optimizer.stop_reason

    def final_cost(self) -> float:
        """J of the best weights: on all the examples, unless `cost_rows` asks for fewer."""
        is_estimate = self._options.descends and not self._options.cost_rows
        return self._f.cost(self.best_params) if is_estimate else self.best_cost

    def _parts(self) -> Mapping[str, Optimizer]:
        return {"optimizer": self._optimizer}


def start_members(
    network: Network,
    examples: Examples,
    validation: Examples | None,
    options: TrainOptions,
    initial: ArrayLike | None,
    layout: InputLayout,
) -> list[Member]:
    if options.early_stopping and validation is None and not options.holdout:
        raise InputError("early_stopping needs validation data")
    holding = options.holdout and options.early_stopping
    shares = (layout.held_out or held_out_rows(examples, options)) if holding else []
    taught = smoothed(_with_handwriting(examples, options, layout), options, network.output)
    f = network.objective(taught, options.l2, options.dtype)
    start, starts = OPTIMIZERS[options.optimizer].start, _starts(initial, options)

    def member(i: int) -> Member:
        own, held_out = f, validation
        if shares:
            weights = np.ones(f.m) if f.weights is None else f.weights.copy()
            weights[shares[i]] = 0  # so that the members share one X
            own, held_out = f.on(Examples(f.X, f.Y, weights), f.l2), examples.take(shares[i])
        # The first seed is the single network's. The others are not the next seed's ensemble's.
        seed = int(np.random.default_rng([options.seed, i, 3]).integers(2**63))
        optimizer = start(own, starts[i], options.but(seed=seed) if i else options, layout)
        return Member(optimizer, own, f.on(held_out, 0.0) if held_out else None, options)

    return list(in_threads(member, range(options.members)))


def held_out_rows(examples: Examples, options: TrainOptions) -> list[Array]:
    """For each member, the rows that it stops on. In their targets' order, they are dealt round."""
    rows = np.arange(len(examples.Y)) if examples.weights is None else examples.weights.nonzero()[0]
    if len(rows) < 2:
        raise InputError("holdout needs two or more examples")
    Y, rng = examples.Y[rows], np.random.default_rng([options.seed, 0, 2])
    order = np.lexsort([rng.random(len(Y)), Y.argmax(axis=1) if Y.shape[1] > 1 else Y[:, 0]])
    hands = min(len(Y), round(1 / options.holdout))
    return [np.sort(rows[order[member % hands :: hands]]) for member in range(options.members)]


def _starts(initial: ArrayLike | None, options: TrainOptions) -> list[Array | None]:
    if initial is None:
        return [None] * options.members
    starts = np.array(initial, options.dtype)
    if options.members == 1:
        return [starts]
    if starts.ndim != 2 or len(starts) != options.members:
        raise InputError(
            f"an ensemble of {options.members} members needs initial weights for each of them: "
            "from the same ones they would learn the same. Or set members=1"
        )
    return list(starts)


def _with_handwriting(examples: Examples, options: TrainOptions, layout: InputLayout) -> Examples:
    if not options.handwriting:
        return examples
    if not (layout.digits and layout.image):
        raise InputError(
            "handwriting adds drawn digits, so it needs square images like MNIST's, with the "
            "classes 0 to 9. Set handwriting=0"
        )
    rng = np.random.default_rng([options.seed, 0, 4])
    X, Y = layout.digits(*drawn_digits(options.handwriting, layout.image.height, rng))
    weights = examples.weights
    if weights is not None:
        weights = np.append(weights, np.full(len(Y), weights.mean()))
    X = np.vstack([dense(examples.X, "handwriting"), X])
    return Examples(X, np.vstack([examples.Y, Y]), weights)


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
    other `train.` keys of docs/reference/parameters.md.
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
