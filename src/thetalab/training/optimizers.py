"""The table of optimisers: how each starts on a network, and which settings only it reads."""

import logging
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.network.architecture import Network
from thetalab.network.objective import Objective
from thetalab.network.parameters import roll, weight_slices
from thetalab.optimize.base import Optimizer
from thetalab.optimize.conjugate_gradient import ConjugateGradient
from thetalab.optimize.descent import Adam, GradientDescent, Mean, Pace
from thetalab.optimize.lbfgs import LBFGS
from thetalab.optimize.rehearsal import Rehearsed
from thetalab.optimize.separate import Separate
from thetalab.optimize.subspace_first import SubspaceFirst
from thetalab.training.batches import FOLDED, RANDOM, Batches, Folded, batch_rows
from thetalab.training.curvature import Curvature
from thetalab.training.options import InputLayout, TrainOptions
from thetalab.training.subspace import MAX_CELLS, Subspace

SAMPLE_PARTS = (8, 3)  # L-BFGS rehearses on an eighth of the examples, and then on a third
SIGMOID_PACE = 3  # a sigmoid's slope is at most a quarter of the other activations'

_warn_once = cache(logging.getLogger(__name__).warning)


def _cg(f: Objective, x: Array | None, settings: TrainOptions, about: InputLayout) -> Optimizer:
    x = _start(f, x, settings)
    theta, *deeper = roll(x, f.layers)
    if deeper or f.output == "softmax":
        return ConjugateGradient(f, x)
    # The course's one-vs-all: K logistic regressions whose costs sum to J, each with its searches.
    each = (f.like(f.X, y, (f.layers[0], 1)) for y in f.Y.T)
    return Separate([ConjugateGradient(g, row.copy()) for g, row in zip(each, theta, strict=True)])


def _lbfgs(f: Objective, x: Array | None, settings: TrainOptions, about: InputLayout) -> Optimizer:
    x = _start(f, x, settings)
    curvature = Curvature(f)
    if subspace := Subspace.of(f, curvature):
        g, outer = subspace.objective, LBFGS(f, x, curvature)
        inner = Rehearsed(g, subspace.project(x), Curvature(g), _samples(g, settings))
        # Projection takes only noise from a random start, but would set trained weights back.
        harmless = inner.cost < 1.02 * outer.cost
        return SubspaceFirst(inner, outer, subspace.lift) if harmless else outer
    return Rehearsed(f, x, curvature, _samples(f, settings))


def _samples(f: Objective, settings: TrainOptions) -> list[Objective]:
    """None if they would be learnt by heart, or could leap past early stopping's best point."""
    rows = np.random.default_rng(0).permutation(f.counted_rows())
    sizes = [min(len(rows) // part, MAX_CELLS // f.layers[0]) for part in SAMPLE_PARTS]
    if len(f.layers) == 2 or settings.early_stopping or sizes[0] < max(200, 2 * f.layers[0]):
        return []
    return [f.sample(rows[:size]) for size in sizes]


def _descent(
    make: Callable[[Mean, Array, Pace, TrainOptions], Optimizer],
    usual_rate: float,
    f: Objective,
    x: Array | None,
    s: TrainOptions,
    about: InputLayout,
) -> Optimizer:
    aids = (*RANDOM, *FOLDED, "cost_rows")
    aided = (s.holdout and s.early_stopping) or any(getattr(s, key) for key in aids)
    batches = Batches(f, s, about) if aided else None
    mean, x = (batches, batches.start(x)) if batches else (f, _start(f, x, s))
    usual_rate *= SIGMOID_PACE if f.activation == "sigmoid" else 1
    pace = Pace(
        learning_rate=s.learning_rate or usual_rate,
        schedule=s.schedule,
        decay=s.decay,
        momentum=s.momentum,
        batch_size=batch_rows(s, mean.m),
        seed=s.seed,
        schedule_length=s.schedule_length or 0,
        weight_decay=s.weight_decay,
        decaying=weight_slices(mean.layers),
        averaging=s.averaging,
    )
    descent = make(mean, x, pace, s)
    return Folded(descent, batches) if batches else descent


def _sgd(f: Mean, x: Array, pace: Pace, s: TrainOptions) -> Optimizer:
    return GradientDescent(f, x, pace, s.nesterov)


def _adam(f: Mean, x: Array, pace: Pace, s: TrainOptions) -> Optimizer:
    return Adam(f, x, pace, s.beta2)


def _start(f: Objective, x: Array | None, s: TrainOptions) -> Array:
    if x is None:
        x = Network(f.layers, f.activation, f.output).initial_parameters(s.epsilon, s.seed)
    return x.astype(f.dtype, copy=False)


class Method(NamedTuple):
    start: Callable[[Objective, Array | None, TrainOptions, InputLayout], Optimizer]
    vectors: int
    """Of the parameters' size, that training holds at once."""
    keys: tuple[str, ...] = ()


_RATE = ("learning_rate", "schedule", "schedule_length", "decay")
_DESCENT = (*_RATE, "batch_size", "cost_rows", "momentum")
OPTIMIZERS = {
    "cg": Method(_cg, 16),
    "lbfgs": Method(_lbfgs, 36),
    "sgd": Method(partial(_descent, _sgd, 0.1), 14, (*_DESCENT, "nesterov")),
    "adam": Method(partial(_descent, _adam, 0.003), 15, (*_DESCENT, "beta2")),
}
_NO_LINE_SEARCH = {
    RANDOM: "it changes the cost at random, and a line search must compare values of one cost",
    ("weight_decay",): "it is part of no cost, so a line search would undo it (lambda is)",
    ("averaging",): "it smooths the noise of batches, and a line search has none",
    FOLDED: "it changes the parameters that are trained, and a line search minimises J itself",
}


def check_together(settings: TrainOptions, prefix: str = "") -> None:
    """Refuse settings that cannot work with each other."""
    descends = "batch_size" in OPTIMIZERS[settings.optimizer].keys
    for keys, reason in _NO_LINE_SEARCH.items():
        if not descends and (used := [key for key in keys if getattr(settings, key)]):
            raise InputError(
                f"{prefix}{used[0]} cannot work with {prefix}optimizer={settings.optimizer}: "
                f"{reason}. Use adam or sgd"
            )
    if descends and settings.schedule == "cosine" and not settings.schedule_length:
        raise InputError(
            f"{prefix}schedule=cosine needs {prefix}schedule_length, the passes that it lasts. "
            f"It is not {prefix}max_iter, so that a short run is the beginning of a longer one"
        )


def warn_of_idle_keys(settings: TrainOptions, prefix: str = "") -> None:
    check_together(settings, prefix)
    for key, value in vars(settings).items():
        readers = [name for name, method in OPTIMIZERS.items() if key in method.keys]
        if readers and settings.optimizer not in readers and value != getattr(TrainOptions, key):
            _warn_once(
                f"{prefix}{key} has no effect with {prefix}optimizer={settings.optimizer}: "
                f"it is for {' and '.join(readers)}"
            )
    if settings.holdout and not settings.early_stopping:
        _warn_once(f"{prefix}holdout has no effect without {prefix}early_stopping")
    if (length := settings.schedule_length) and settings.schedule != "cosine":
        _warn_once(f"{prefix}schedule_length has no effect without {prefix}schedule=cosine")
    elif length and length != settings.max_iter:
        _warn_once(
            f"{prefix}schedule_length is {length} and {prefix}max_iter is {settings.max_iter}: "
            "training stops at the smaller, and is at its best when the schedule has ended"
        )
