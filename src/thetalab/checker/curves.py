"""The judges of exercise 5's polynomial features, and of its curves of bias and variance."""

from typing import Any

import numpy as np

from thetalab.base.arrays import Array
from thetalab.checker.judgement import Attempt, Judgement, compare, numbers
from thetalab.checker.reference import with_ones
from thetalab.checker.supplied import trainLinearReg

M = 7  # training examples
HELD_OUT = 11  # validation examples
L2 = 2.5
DEGREE = 4
TOLERANCE = 5e-3  # for the curves. It is loose, since a student's optimiser stops early

_RNG = np.random.default_rng(5)
X = with_ones(_RNG.normal(size=(M, 2)))
X_VAL = with_ones(_RNG.normal(size=(HELD_OUT, 2)))
_TRUTH = [2, 1, -3]
Y = X @ _TRUTH + _RNG.normal(size=M)
Y_VAL = X_VAL @ _TRUTH + _RNG.normal(size=HELD_OUT)

# `_errors` makes each of these mistakes, given its name.
CURVE_MISTAKES = {
    "penalised": "The errors include the penalty. Train with λ, but measure with λ = 0.",
    "subset": "It uses only the first i validation examples. Use all of them, at every i.",
    "all_rows": "It measures on all the training examples, and not on the first i.",
    "no_lambda": "It trains without λ. Only the errors are measured without it.",
    "fit_all": "It trains on all the examples, and not on the first i.",
    "fit_val": "It trains on the validation examples, which are only for measuring.",
    "whole": "It divides by m, where the course divides by 2m.",
    "swapped": "The training error and the validation error have changed places.",
}


def powers(attempt: Attempt) -> Judgement:
    """Judge polyFeatures."""
    x = X[:, 1:2]
    p = np.arange(1, DEGREE + 1)
    answer = attempt.call(attempt.conventions.y(x.ravel()), DEGREE)[0]
    seen = numbers(answer, "X_poly", (M, DEGREE), "It needs a column for each power, from 1 to p.")
    known = {
        "Its powers run from 0 to p - 1. They should run from 1 to p.": x ** (p - 1),
        "Every column has the power p.": x**DEGREE + 0 * p,
        "It multiplies by the power, where it should raise to it.": x * p,
        "Its powers are in falling order.": x ** p[::-1],
    }
    return compare(seen, x**p, known)


def learning_curve(which: int, attempt: Attempt) -> Judgement:
    """Judge learningCurve's training errors (0) or its validation errors (1)."""
    answers = attempt.call(*_data(attempt), L2)
    return _curve(answers, which, [(i + 1, L2) for i in range(M)])


def validation_curve(which: int, attempt: Attempt) -> Judgement:
    """Judge validationCurve's training errors (0) or validation errors (1), at its own λs."""
    lambdas, *answers = attempt.call(*_data(attempt))
    return _curve(answers, which, [(M, abs(l2)) for l2 in numbers(lambdas, "lambda_vec").flat])


def _data(attempt: Attempt) -> tuple[Array, ...]:
    return X, attempt.conventions.y(Y), X_VAL, attempt.conventions.y(Y_VAL)


def _curve(answers: list[Any], which: int, points: list[tuple[int, float]]) -> Judgement:
    """Judge one of the two curves in `answers`. A point is a number of training rows and a λ."""

    def curve(mistake: str = "") -> Array:
        return np.squeeze([_errors(*point, mistake)[which] for point in points])

    name = ("error_train", "error_val")[which]
    seen = numbers([*answers, None, None][which], name, (len(points),))
    known = {says: curve(mistake) for mistake, says in CURVE_MISTAKES.items()}
    return compare(seen, curve(), known, tolerance=TOLERANCE)


def _errors(rows: int, l2: float, mistake: str) -> list[float]:
    """Return the training and validation errors of a model that is trained on the first rows."""
    fitted_on = {"fit_all": (X, Y), "fit_val": (X_VAL, Y_VAL)}.get(mistake, (X[:rows], Y[:rows]))
    theta = trainLinearReg(*fitted_on, 0 if mistake == "no_lambda" else l2)
    training = (X @ theta - Y)[: M if mistake == "all_rows" else rows]
    validation = (X_VAL @ theta - Y_VAL)[: rows if mistake == "subset" else HELD_OUT]
    penalty = l2 * theta[1:] @ theta[1:] if mistake == "penalised" else 0
    divisor = 1 if mistake == "whole" else 2
    errors = [(e @ e + penalty) / (divisor * len(e)) for e in (training, validation)]
    return errors[::-1] if mistake == "swapped" else errors
