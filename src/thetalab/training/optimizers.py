"""The table of optimisers: how each starts on a network, and which options only it reads."""

from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError, warn_once
from thetalab.network.examples import Examples
from thetalab.network.objective import Network, Objective
from thetalab.network.parameters import roll, tied
from thetalab.optimize import Function, Optimizer
from thetalab.optimize.conjugate_gradient import ConjugateGradient, Separate
from thetalab.optimize.descent import Adam, Descent, GradientDescent, Pace
from thetalab.optimize.lbfgs import LBFGS, SamplesFirst, SubspaceFirst
from thetalab.training.batches import FOLDED, RANDOM, Batches
from thetalab.training.curvature import MAX_CELLS, Curvature
from thetalab.training.options import InputLayout, TrainOptions

SAMPLE_PARTS = (8, 3)  # L-BFGS starts on an eighth of the examples, and then on a third
RATES = {GradientDescent: 0.1, Adam: 0.003}
SIGMOID_PACE = 3  # a sigmoid's slope is at most a quarter of the other activations'


def _cg(f: Objective, x: Array | None, options: TrainOptions, layout: InputLayout) -> Optimizer:
    x, symmetric = _start(f, x, options)
    theta, *deeper = roll(x, f.layers)
    if deeper or f.output == "softmax":
        return ConjugateGradient(symmetric or f, x)
    # The course's one-vs-all: K logistic regressions whose costs sum to J, each with its searches.
    each = (f.on(Examples(f.X, y[:, None], f.weights), f.l2) for y in f.Y.T)
    return Separate(list(map(ConjugateGradient, each, theta.copy())))


def _lbfgs(f: Objective, x: Array | None, options: TrainOptions, layout: InputLayout) -> Optimizer:
    x, symmetric = _start(f, x, options)
    if symmetric:  # the curvature's sketches would tell the units apart
        return LBFGS(symmetric, x, lambda *at: np.copy)
    curvature = Curvature(f)
    if subspace := curvature.subspace(f):
        g, outer = subspace.objective, LBFGS(f, x, curvature)
        inner = SamplesFirst(g, subspace.project(x), Curvature(g), _samples(g, options))
        # Projection takes only noise from a random start, but would set trained weights back.
        harmless = inner.cost < 1.02 * outer.cost
        return SubspaceFirst(inner, outer, subspace.lift) if harmless else outer
    return SamplesFirst(f, x, curvature, _samples(f, options))


def _start(f: Objective, x: Array | None, options: TrainOptions) -> tuple[Array, Function | None]:
    """The first weights and, if those are to be all 0, an f that keeps the hidden units alike."""

    def symmetric(x: Array) -> tuple[float, Array]:
        cost, gradient = f(x)
        return cost, tied(gradient, f.layers)

    if x is not None:
        return x.astype(f.dtype, copy=False), None
    x = Network(f.layers, f.activation, f.output).initial_parameters(options.epsilon, options.seed)
    return x.astype(f.dtype), symmetric if options.epsilon == 0 and len(f.layers) > 2 else None


def _samples(f: Objective, options: TrainOptions) -> list[Objective]:
    """None if they would be learnt by heart, or could leap past early stopping's best point."""
    rows = np.random.default_rng(0).permutation(f.counted_rows())
    sizes = [min(len(rows) // part, MAX_CELLS // f.layers[0]) for part in SAMPLE_PARTS]
    if len(f.layers) == 2 or options.early_stopping or sizes[0] < max(200, 2 * f.layers[0]):
        return []
    return [f.sample(rows[:size]) for size in sizes]


def _descent(
    kind: type[Descent], f: Objective, x: Array | None, options: TrainOptions, layout: InputLayout
) -> Optimizer:
    pace = {field.name: getattr(options, field.name) for field in fields(Pace)}
    usual_rate = RATES[kind] * (SIGMOID_PACE if f.activation == "sigmoid" else 1)
    pace["learning_rate"] = options.learning_rate or usual_rate
    batches = Batches(f, options, layout)
    return kind(batches, batches.start(x), Pace(**pace))


class Method(NamedTuple):
    start: Callable[[Objective, Array | None, TrainOptions, InputLayout], Optimizer]
    vectors: int
    """Of the parameters' size, that training holds at once."""
    keys: tuple[str, ...] = ()


_RATE = ("learning_rate", "schedule", "schedule_length", "decay")
_DESCENT = (*_RATE, "batch_size", "cost_rows", "momentum")
OPTIMIZERS = {
    "cg": Method(_cg, 13),
    "lbfgs": Method(_lbfgs, 36),
    "sgd": Method(partial(_descent, GradientDescent), 7, (*_DESCENT, "nesterov")),
    "adam": Method(partial(_descent, Adam), 9, (*_DESCENT, "beta2")),
}
_NO_LINE_SEARCH = {
    RANDOM: "it changes the cost at random, and a line search must compare values of one cost",
    ("weight_decay",): "it is part of no cost, so a line search would undo it (lambda is)",
    ("averaging",): "it smooths the noise of batches, and a line search has none",
    FOLDED: "it changes the parameters that are trained, and a line search minimises J itself",
}


def check_together(options: TrainOptions, prefix: str = "") -> None:
    """Refuse options that cannot work with each other."""
    for keys, reason in _NO_LINE_SEARCH.items():
        if not options.descends and (used := [key for key in keys if getattr(options, key)]):
            raise InputError(
                f"{prefix}{used[0]} cannot work with {prefix}optimizer={options.optimizer}: "
                f"{reason}. Use adam or sgd"
            )
    if options.descends and options.schedule == "cosine" and not options.schedule_length:
        raise InputError(
            f"{prefix}schedule=cosine needs {prefix}schedule_length, the passes that it lasts. "
            f"It is not {prefix}max_iter, so that a short run is the beginning of a longer one"
        )


def warn_of_idle_keys(options: TrainOptions, prefix: str = "") -> None:
    check_together(options, prefix)
    for key, value in vars(options).items():
        readers = [name for name, method in OPTIMIZERS.items() if key in method.keys]
        if readers and options.optimizer not in readers and value != getattr(TrainOptions, key):
            chosen, others = f"{prefix}optimizer={options.optimizer}", " and ".join(readers)
            warn_once(f"{prefix}{key} has no effect with {chosen}: it is for {others}")
    if options.holdout and not options.early_stopping:
        warn_once(f"{prefix}holdout has no effect without {prefix}early_stopping")
    if (length := options.schedule_length) and options.schedule != "cosine":
        warn_once(f"{prefix}schedule_length has no effect without {prefix}schedule=cosine")
    elif length and length != options.max_iter:
        warn_once(
            f"{prefix}schedule_length is {length} and {prefix}max_iter is {options.max_iter}: "
            "training stops at the smaller, and is at its best when the schedule has ended"
        )
