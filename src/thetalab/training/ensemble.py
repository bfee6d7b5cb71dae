"""The members of an ensemble, or the one network: each one's seed, examples and stopping rules."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from thetalab.base.arrays import Array, dense
from thetalab.base.errors import InputError
from thetalab.base.threads import in_threads
from thetalab.network.architecture import Network
from thetalab.network.examples import Examples
from thetalab.network.objective import Objective
from thetalab.optimize.base import Optimizer, Resumable, StopReason
from thetalab.training.distortions import drawn_digits
from thetalab.training.optimizers import OPTIMIZERS
from thetalab.training.options import InputLayout, TrainOptions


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


def smoothed(examples: Examples, options: TrainOptions, output: str) -> Examples:
    """With a share of each target spread evenly over the classes."""
    if not (share := options.label_smoothing):
        return examples
    if output == "linear":
        raise InputError("label_smoothing is for classes, and this target is a number")
    Y = examples.Y.astype(options.dtype) * (1 - share) + share / max(2, examples.Y.shape[1])
    return replace(examples, Y=Y)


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
