"""The table of optimisers: how each starts on a network, and which options only it reads."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError, warn_once
from thetalab.base.plugins import Registry
from thetalab.network.examples import Examples
from thetalab.network.objective import Network, Objective
from thetalab.network.parameters import roll, tied
from thetalab.optimize import Function, Optimizer
from thetalab.optimize.conjugate_gradient import ConjugateGradient, Separate
from thetalab.optimize.descent import Adam, Descent, Momentum, RuleClass, Settings
from thetalab.optimize.lbfgs import LBFGS, SamplesFirst, SubspaceFirst
from thetalab.training.batches import RANDOM, REPARAMETRISING, batches_for
from thetalab.training.curvature import MAX_CELLS, Curvature
from thetalab.training.options import InputLayout, TrainOptions

SAMPLE_PARTS = (8, 3)  # L-BFGS starts on an eighth of the examples, and then on a third
MAX_PROJECTION_LOSS = 1.02  # L-BFGS skips the subspace if entering it raises the cost by more
SIGMOID_FACTOR = 3  # multiplies the default learning rate, since a sigmoid's slope is at most ¼
BATCH_KEYS = ("learning_rate", "schedule", "schedule_length", "decay", "batch_size", "cost_rows")


class Method(NamedTuple):
    """An entry in the table of optimisers."""

    start: Callable[[Objective, Array | None, TrainOptions, InputLayout], Optimizer]
    """Makes the optimiser, from the given weights or else from random ones."""
    vectors: int
    """How many arrays of the parameters' size a training holds at once."""
    keys: tuple[str, ...] = ()
    """Which of the optimiser-specific options it uses. Changing the others gets a warning."""


OPTIMIZERS = Registry[Method]("optimizer")


def register_optimizer(
    name: str,
    cls: RuleClass,
    *,
    learning_rate: float = 0.003,
    reads: Sequence[str] = ("momentum", "nesterov", "beta2"),
    vectors: int = 2,
) -> None:
    """Add an update rule, which `train.optimizer` and `optimizer=` can name.

    Call it in the project's pipeline/plugins.py, where every command finds it. The rule steps on
    mini-batches, or on all the examples with `batch_size="full"`. Schedules, dropout, weight decay,
    averaging and checkpoints work with it as they do with Adam.

    Args:
        name: What to call it. A built-in name cannot be taken.
        cls: A class. `cls(weights, settings)` is given the initial weights as one vector, and
            settings with the attributes `momentum`, `nesterov` and `beta2`. Its method
            `step(gradient, rate)` returns the vector to subtract from the weights. Its attributes
            must be numbers and NumPy arrays, which checkpoints hold.
        learning_rate: The rate to use unless `train.learning_rate` is set. It is tripled for the
            sigmoid activation.
        reads: Which of the three settings it uses. Changing another one gets a warning.
        vectors: How many arrays of the weights' size it keeps, for the estimate of memory.

    Example:
        >>> class SignDescent:
        ...     def __init__(self, weights, settings):
        ...         pass
        ...
        ...     def step(self, gradient, rate):
        ...         return rate * np.sign(gradient)
        >>> tl.register_optimizer("sign", SignDescent)
        >>> result = tl.train([[-1], [1]], [0, 1], (1, 1), optimizer="sign")
        >>> bool(result.cost < result.costs[0])
        True
    """
    if not hasattr(cls, "step"):
        raise InputError(f"the optimizer {name!r} must be a class with step(self, gradient, rate)")
    start = partial(_descent, cls, learning_rate)
    # The weights, their average, the best weights and the gradient, with copies, take seven more.
    OPTIMIZERS.add(name, Method(start, 7 + vectors, (*BATCH_KEYS, *reads)))


def _cg(
    objective: Objective, x: Array | None, options: TrainOptions, layout: InputLayout
) -> Optimizer:
    """Start conjugate gradient, on the whole network or else on each class's regression."""
    x, symmetric = _start(objective, x, options)
    theta, *deeper = roll(x, objective.layers)
    if deeper or objective.output == "softmax":
        return ConjugateGradient(symmetric or objective, x)
    # The course's one-vs-all: K logistic regressions whose costs sum to J, each with its searches.
    regressions = (
        objective.on(Examples(objective.X, y[:, None], objective.weights), objective.l2)
        for y in objective.Y.T
    )
    return Separate(list(map(ConjugateGradient, regressions, theta.copy())))


def _lbfgs(
    objective: Objective, x: Array | None, options: TrainOptions, layout: InputLayout
) -> Optimizer:
    """Start L-BFGS, with whichever of its head starts suit the problem: samples and a subspace."""
    x, symmetric = _start(objective, x, options)
    if symmetric:  # with no preconditioner, whose random signs would make the units differ
        return LBFGS(symmetric, x, lambda *_: np.copy)
    curvature = Curvature(objective)
    subspace = curvature.subspace(objective)
    if not subspace:
        return SamplesFirst(objective, x, curvature, _samples(objective, options))
    narrow = subspace.objective
    inner = SamplesFirst(narrow, subspace.project(x), Curvature(narrow), _samples(narrow, options))
    outer = LBFGS(objective, x, curvature)
    # Projection takes only noise from a random start, but would set trained weights back.
    is_harmless = inner.cost < MAX_PROJECTION_LOSS * outer.cost
    return SubspaceFirst(inner, outer, subspace.lift) if is_harmless else outer


def _start(
    objective: Objective, x: Array | None, options: TrainOptions
) -> tuple[Array, Function | None]:
    """Return the first weights, and None or a function to minimise in the objective's place.

    That function is for `epsilon=0`. It keeps the hidden units identical, as `tied` explains.
    """

    def symmetric(x: Array) -> tuple[float, Array]:
        cost, gradient = objective(x)
        return cost, tied(gradient, objective.layers)

    if x is not None:
        return x.astype(objective.dtype, copy=False), None
    network = Network(objective.layers, objective.activation, objective.output)
    x = network.initial_parameters(options.epsilon, options.seed).astype(objective.dtype)
    is_symmetric = options.epsilon == 0 and len(objective.layers) > 2
    return x, symmetric if is_symmetric else None


def _samples(objective: Objective, options: TrainOptions) -> list[Objective]:
    """Return the objectives on small samples of the examples, which L-BFGS minimises first.

    There are none without a hidden layer, or if the samples are so small that the network would
    memorise them. Early stopping rules them out too, as their steps could pass its best point.
    """
    inputs, *hidden, _ = objective.layers
    rows = np.random.default_rng(0).permutation(objective.counted_rows())
    sizes = [min(len(rows) // part, MAX_CELLS // inputs) for part in SAMPLE_PARTS]
    if not hidden or options.early_stopping or sizes[0] < max(200, 2 * inputs):
        return []
    return [objective.sample(rows[:size]) for size in sizes]


def _descent(
    rule: RuleClass,
    usual_rate: float,
    objective: Objective,
    x: Array | None,
    options: TrainOptions,
    layout: InputLayout,
) -> Optimizer:
    """Start mini-batch descent with this update rule."""
    if objective.activation == "sigmoid":
        usual_rate *= SIGMOID_FACTOR
    settings = {field.name: getattr(options, field.name) for field in fields(Settings)}
    settings["learning_rate"] = options.learning_rate or usual_rate
    batches = batches_for(objective, options, layout)
    return Descent(batches, batches.start(x), rule, Settings(**settings))


OPTIMIZERS.add("cg", Method(_cg, vectors=13))
OPTIMIZERS.add("lbfgs", Method(_lbfgs, vectors=36))
register_optimizer("sgd", Momentum, learning_rate=0.1, reads=("momentum", "nesterov"), vectors=1)
register_optimizer("adam", Adam, reads=("momentum", "beta2"))
OPTIMIZERS.open_to_users()

_NO_LINE_SEARCH = {
    RANDOM: "it changes the cost at random, and a line search must compare values of one cost",
    ("weight_decay",): "unlike lambda it is not part of the cost, so a line search would undo it",
    ("averaging",): "it smooths the noise of batches, and a line search has no such noise",
    REPARAMETRISING: "it changes which parameters are trained, and a line search uses J's own",
}


def check_together(options: TrainOptions, prefix: str = "") -> None:
    """Refuse an unknown optimiser, and options that cannot work with each other.

    The messages put `prefix` before each key, so that it reads as the user wrote it.
    """
    OPTIMIZERS.named(options.optimizer, f"{prefix}optimizer")
    for keys, reason in _NO_LINE_SEARCH.items():
        used = [key for key in keys if getattr(options, key)]
        if used and not options.descends:
            raise InputError(
                f"{prefix}{used[0]} cannot work with {prefix}optimizer={options.optimizer}: "
                f"{reason}. Use adam or sgd"
            )
    if options.descends and options.schedule == "cosine" and not options.schedule_length:
        raise InputError(
            f"{prefix}schedule=cosine needs {prefix}schedule_length, the number of passes that it "
            f"lasts. Usually, set it to the same value as {prefix}max_iter"
        )


def warn_of_idle_keys(options: TrainOptions, prefix: str = "") -> None:
    """Check the options together, and warn of each changed one that will have no effect."""
    check_together(options, prefix)
    read = OPTIMIZERS[options.optimizer].keys
    for key in (*BATCH_KEYS, "momentum", "nesterov", "beta2"):
        if key not in read and getattr(options, key) != getattr(TrainOptions, key):
            readers = [name for name, method in OPTIMIZERS.items() if key in method.keys]
            warn_once(
                f"{prefix}{key} has no effect with {prefix}optimizer={options.optimizer}: "
                f"it is for {' and '.join(readers)}"
            )
    if options.holdout and not options.early_stopping:
        warn_once(f"{prefix}holdout has no effect without {prefix}early_stopping")
    length = options.schedule_length
    if length and options.schedule != "cosine":
        warn_once(f"{prefix}schedule_length has no effect without {prefix}schedule=cosine")
    elif length and length != options.max_iter:
        warn_once(
            f"{prefix}schedule_length is {length} and {prefix}max_iter is {options.max_iter}. "
            "Training stops at the smaller of the two, and usually does best when they are equal"
        )
