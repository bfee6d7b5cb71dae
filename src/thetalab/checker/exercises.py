"""The functions that the course's exercises ask for, and the steps in which each is judged."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from thetalab.checker import curves, judges
from thetalab.checker.judgement import Attempt, Judgement
from thetalab.checker.judges import Z
from thetalab.checker.reference import Case, g, slope

Judge = Callable[[Attempt], Judgement]

EXERCISES = {
    "ex3": ("lrCostFunction", "oneVsAll", "predictOneVsAll", "predict"),
    "ex4": ("sigmoidGradient", "randInitializeWeights", "nnCostFunction"),
    "ex5": ("linearRegCostFunction", "polyFeatures", "learningCurve", "validationCurve"),
}


class Function(NamedTuple):
    """One of the course's functions: how it is called, and how it is judged."""

    arguments: str
    """Its arguments' names, for messages."""
    steps: dict[str, Judge]
    """The judge of each step, under the title that the report gives the step."""
    cases: tuple[Case, ...] = ()
    free: tuple[str, ...] = ()
    """The fields of `Conventions` that the student is free to choose."""
    outputs: int = 1
    helpers: tuple[str, ...] = ("sigmoid",)
    """The functions that it usually calls, whose faults would show as its own."""


def _curves(arguments: str, judge: Callable[[int, Attempt], Judgement], outputs: int) -> Function:
    steps: dict[str, Judge] = {
        "training error": partial(judge, 0),
        "validation error": partial(judge, 1),
    }
    return Function(arguments, steps, (), ("column_y",), outputs, ("linearRegCostFunction",))


COST_STEPS: dict[str, Judge] = {
    "cost": judges.cost,
    "penalty": partial(judges.cost, added=True),
    "gradient": judges.gradient,
    "regularised gradient": partial(judges.gradient, added=True),
}
SIGMOID = Function("z", {"values": partial(judges.elementwise, g(Z), judges.SIGMOIDS)})
# No two sizes of a case are equal, so a transposed matrix or a wrong divisor cannot pass.
FUNCTIONS = {
    "lrCostFunction": Function(
        "theta, X, y, lambda",
        COST_STEPS,
        (Case(7, 4, 0, 1, 2.5), Case(11, 6, 0, 1, 0.7)),
        ("column_theta", "column_y"),
        outputs=2,
    ),
    "oneVsAll": Function(
        "X, y, num_labels, lambda",
        {"training": judges.one_vs_all},
        (Case(40, 2, 0, 4, 4.0),),
        ("column_y", "first_label"),
        helpers=("sigmoid", "lrCostFunction"),
    ),
    "predictOneVsAll": Function(
        "all_theta, X",
        {"predictions": judges.predictions},
        (Case(200, 3, 0, 5, 0), Case(150, 5, 0, 4, 0)),
        ("first_label",),
    ),
    "predict": Function(
        "Theta1, Theta2, X",
        {"predictions": judges.predictions},
        (Case(200, 3, 7, 5, 0), Case(150, 6, 9, 4, 0)),
        ("first_label",),
    ),
    "sigmoidGradient": Function(
        "z", {"values": partial(judges.elementwise, slope(Z), judges.SLOPES)}
    ),
    "randInitializeWeights": Function("L_in, L_out", {"weights": judges.initial_weights}),
    "nnCostFunction": Function(
        "nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, lambda",
        COST_STEPS,
        (Case(11, 4, 6, 3, 2.5), Case(9, 7, 2, 5, 0.7)),
        ("column_theta", "column_y", "first_label", "order"),
        outputs=2,
        helpers=("sigmoid", "sigmoidGradient"),
    ),
    "linearRegCostFunction": Function(
        "X, y, theta, lambda",
        COST_STEPS,
        (Case(7, 2, 0, 1, 2.5, linear=True), Case(11, 4, 0, 1, 0.7, linear=True)),
        ("column_theta", "column_y"),
        outputs=2,
        helpers=(),
    ),
    "polyFeatures": Function("X, p", {"powers": curves.powers}, (), ("column_y",), helpers=()),
    "learningCurve": _curves("X, y, Xval, yval, lambda", curves.learning_curve, 2),
    "validationCurve": _curves("X, y, Xval, yval", curves.validation_curve, 3),
}
_COURSE_NAMES = {name.lower(): name for name in FUNCTIONS}


def course_name(name: str) -> str:
    """Return nnCostFunction for a name such as nn_cost_function, and any other name as it is."""
    return _COURSE_NAMES.get(name.replace("_", "").lower(), name)
