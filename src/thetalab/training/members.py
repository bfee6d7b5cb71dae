"""The members of an ensemble, each with its optimiser and its reasons to stop.

A single network is an ensemble with one member.
"""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from thetalab.base.arrays import Array, dense
from thetalab.base.errors import InputError
from thetalab.base.threads import in_threads
from thetalab.network.examples import Examples
from thetalab.network.objective import Objective
from thetalab.optimize import Optimizer, Resumable, StopReason
from thetalab.training.batches import smoothed
from thetalab.training.optimizers import OPTIMIZERS
from thetalab.training.options import InputLayout, TrainOptions
from thetalab.training.synthetic_digits import drawn_digits


class Member(Resumable):
    """One network's optimiser, and its best weights so far."""

    def __init__(
        self,
        optimizer: Optimizer,
        objective: Objective,
        held_out: Objective | None,
        options: TrainOptions,
    ) -> None:
        if not math.isfinite(optimizer.cost):
            raise InputError(
                "the cost is not finite at the start: the initial weights or the features are "
                f"too large for {options.dtype}, or hold NaN. Scale the features."
            )
        self._optimizer = optimizer
        self._objective = objective
        self._held_out = held_out
        self._options = options
        self.costs: list[float] = []
        self.best_params = optimizer.x
        self.best_cost = optimizer.cost
        self.best_iteration = 0
        self.validation_cost = self.best_validation_cost = math.inf

    @property
    def optimizer(self) -> Optimizer:
        """The optimiser. It is a property, because `Resumable` saves every public attribute."""
        return self._optimizer

    def advance(self) -> None:
        """Make one iteration, and keep its weights unless early stopping prefers earlier ones."""
        optimizer = self._optimizer
        optimizer.advance()
        self.costs.append(optimizer.cost)
        if self._held_out:
            self.validation_cost = self._held_out.cost(optimizer.x)
        if self.validation_cost < self.best_validation_cost or not self._options.early_stopping:
            self.best_validation_cost = self.validation_cost
            self.best_params = optimizer.x
            self.best_cost = optimizer.cost
            self.best_iteration = len(self.costs)

    def reason_to_stop(self) -> str:
        """Say why it should make no more iterations, or return "" if it should go on."""
        patience = self._options.patience
        tol = self._options.tol
        # Without early stopping, the best iteration is always the latest, so this never holds.
        if len(self.costs) - self.best_iteration >= patience:
            return StopReason.EARLY_STOPPING
        recent = self.costs[-patience - 1 :]
        if tol and len(recent) > patience and recent[0] - min(recent) < tol:
            return StopReason.CONVERGED
        return self._optimizer.stop_reason

    def final_cost(self) -> float:
        """Return J of the best weights: on all the examples, unless `cost_rows` asks for fewer."""
        if self._options.descends and not self._options.cost_rows:
            return self._objective.cost(self.best_params)  # since `best_cost` came from a sample
        return self.best_cost

    def _parts(self) -> Mapping[str, Optimizer]:
        return {"optimizer": self._optimizer}


def start_members(
    objective: Objective,
    validation: Examples | None,
    options: TrainOptions,
    initial: ArrayLike | None,
    layout: InputLayout,
) -> list[Member]:
    """Give each member its seed, its initial weights and the examples that it stops on."""
    if options.early_stopping and validation is None and not options.holdout:
        raise InputError("early_stopping needs validation data, or a holdout above 0")
    examples = Examples(objective.X, objective.Y, objective.weights)
    uses_holdouts = options.holdout and options.early_stopping
    holdouts = (layout.held_out or held_out_rows(examples, options)) if uses_holdouts else []
    # Members train on the augmented and smoothed examples, but stop on the real ones.
    changed = smoothed(_with_handwriting(examples, options, layout), options, objective.output)
    if changed is not examples:
        objective = objective.on(changed, objective.l2)
    starts = _starts(initial, options)
    method = OPTIMIZERS[options.optimizer]

    def member(i: int) -> Member:
        own = _without(objective, holdouts[i]) if holdouts else objective
        held_out = examples.take(holdouts[i]) if holdouts else validation
        # The first member has the single network's seed. The others' seeds are drawn from it, so
        # that the ensembles of neighbouring seeds share no member.
        seed = int(np.random.default_rng([options.seed, i, 3]).integers(2**63))
        optimizer = method.start(own, starts[i], options.but(seed=seed) if i else options, layout)
        return Member(optimizer, own, objective.on(held_out, 0.0) if held_out else None, options)

    return list(in_threads(member, range(options.members)))


def held_out_rows(examples: Examples, options: TrainOptions) -> list[Array]:
    """Choose the rows that each member stops on, stratified by target."""
    rows = np.arange(len(examples.Y)) if examples.weights is None else examples.weights.nonzero()[0]
    if len(rows) < 2:
        raise InputError("holdout needs two or more examples")
    # Sort the rows by target, breaking ties at random, and deal them into parts like cards.
    ties = np.random.default_rng([options.seed, 0, 2]).random(len(rows))
    by_target = rows[np.lexsort([ties, examples.labels()[rows]])]
    parts = min(len(rows), round(1 / options.holdout))
    return [np.sort(by_target[member % parts :: parts]) for member in range(options.members)]


def _without(objective: Objective, rows: Array) -> Objective:
    """Leave rows out by giving them no weight, so that all the members share one X."""
    weights = np.ones(objective.m) if objective.weights is None else objective.weights.copy()
    weights[rows] = 0
    return objective.on(Examples(objective.X, objective.Y, weights), objective.l2)


def _starts(initial: ArrayLike | None, options: TrainOptions) -> list[Array | None]:
    """List each member's given weights, or None where they are to be random."""
    if initial is None:
        return [None] * options.members
    starts = np.array(initial, options.dtype)
    if options.members == 1:
        return [starts]
    if starts.ndim != 2 or len(starts) != options.members:
        raise InputError(
            f"an ensemble of {options.members} members needs initial weights for each of them, "
            "since from the same weights they would learn the same. Or set members=1"
        )
    return list(starts)


def _with_handwriting(examples: Examples, options: TrainOptions, layout: InputLayout) -> Examples:
    """Add the synthetic digits that `handwriting` asks for."""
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
