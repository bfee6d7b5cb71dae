"""The judges of exercise 5's polynomial features, and of its curves of bias and variance."""

from functools import partial
from typing import Any

import numpy as np

from thetalab.base.arrays import Array
from thetalab.checker.judgement import Attempt, Judgement, compare, numbers
from thetalab.checker.reference import Case, agree, made_up, with_ones
from thetalab.checker.supplied import linearRegCostFunction, trainLinearReg

M = 7  # training examples, which come first in X and Y
HELD_OUT = 11  # validation examples
TRAINING = slice(M)
VALIDATION = slice(M, None)
L2 = 2.5
DEGREE = 4
TOLERANCE = 5e-3  # for the curves. It is loose, since a student's optimiser stops early

_, _FEATURES, Y = made_up(Case(M + HELD_OUT, 2, 0, 1, L2, linear=True))
X = with_ones(_FEATURES)

# `_errors` makes each of these mistakes, given its name.
CURVE_MISTAKES = {
    "penalised": "The errors include the penalty. Train with λ, but measure with λ = 0.",
    "subset": "It uses only the first i validation examples. Use all of them, at every i.",
    "all_rows": "It measures on all the training examples, and not on the first i.",
    "no_lambda": "It trains without λ. Only the errors are measured without it.",
    "fit_all": "It trains on all the examples, and not on the first i.",
    "fit_val": "It trains on the validation examples, which are only for measuring.",
}


def powers(attempt: Attempt) -> Judgement:
    """Judge polyFeatures."""
    x = X[:M, 1:2]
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
    """Return X, y, Xval and yval as the function expects them."""
    y = attempt.conventions.y(Y)
    return X[TRAINING], y[TRAINING], X[VALIDATION], y[VALIDATION]


def _curve(answers: list[Any], which: int, points: list[tuple[int, float]]) -> Judgement:
    """Judge one of the two curves in `answers`. A point is a number of training rows and a λ."""

    def curves(mistake: str = "") -> Array:
        return np.squeeze([_errors(*point, mistake) for point in points]).T

    name = ("error_train", "error_val")[which]
    seen = numbers([*answers, None, None][which], name, (len(points),))
    right = curves()
    known = {says: curves(mistake)[which] for mistake, says in CURVE_MISTAKES.items()}
    known["It divides by m, where the course divides by 2m."] = 2 * right[which]
    known["The training error and the validation error have changed places."] = right[1 - which]
    return compare(seen, right[which], known, are_alike=partial(agree, tolerance=TOLERANCE))


def _errors(i: int, l2: float, mistake: str) -> list[float]:
    """Return the training and validation errors of a model that is trained on the first i rows."""
    fitted = {"fit_all": TRAINING, "fit_val": VALIDATION}.get(mistake, slice(i))
    theta = trainLinearReg(X[fitted], Y[fitted], 0 if mistake == "no_lambda" else l2)
    training = TRAINING if mistake == "all_rows" else slice(i)
    validation = slice(M, M + i) if mistake == "subset" else VALIDATION
    penalty = l2 if mistake == "penalised" else 0
    return [linearRegCostFunction(X[r], Y[r], theta, penalty)[0] for r in (training, validation)]
