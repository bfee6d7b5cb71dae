"""Exercise 5: regularised linear regression, and the curves that show bias and variance."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from thetalab.base.arrays import Array
from thetalab.checker.judges import NO_MATCH, RIGHT, Attempt, Fault, Finding, numbers, ratio
from thetalab.checker.reference import with_ones
from thetalab.checker.supplied import trainLinearReg

M, HELD_OUT, L2, DEGREE = 7, 11, 2.5, 4
_RNG = np.random.default_rng(5)
X, X_VAL = with_ones(_RNG.normal(size=(M, 2))), with_ones(_RNG.normal(size=(HELD_OUT, 2)))
THETA = np.array([1.5, -2.0, 0.8])
Y, Y_VAL = (A @ [2, 1, -3] + _RNG.normal(size=len(A)) for A in (X, X_VAL))
ERRORS, WEIGHTS = X @ THETA - Y, THETA * [0, 1, 1]
EXACT, TRAINED = 1e-5, 5e-3  # tolerances: a student's optimiser stops early

BIAS = "It penalises the bias term, theta's first element, too."
HALF = "It divides by m, where the course divides by 2m."
NO_M = "It is not divided by the number of examples."
STEPS: dict[str, tuple[Any, dict[str, Any]]] = {
    "cost": (
        ERRORS @ ERRORS / (2 * M),
        {
            HALF: ERRORS @ ERRORS / M,
            NO_M: ERRORS @ ERRORS / 2,
            "It multiplies by m: 1/2*m is not 1/(2*m).": ERRORS @ ERRORS / 2 * M,
            "It squares the sum of the errors, and not each one.": ERRORS.sum() ** 2 / (2 * M),
            "The errors are not squared.": ERRORS.sum() / (2 * M),
            "It applies a sigmoid, and linear regression has none.": np.sum(
                (1 / (1 + np.exp(-X @ THETA)) - Y) ** 2 / (2 * M)
            ),
        },
    ),
    "penalty": (
        L2 * WEIGHTS @ WEIGHTS / (2 * M),
        {
            BIAS: L2 * THETA @ THETA / (2 * M),
            HALF: L2 * WEIGHTS @ WEIGHTS / M,
            NO_M: L2 * WEIGHTS @ WEIGHTS / 2,
            "It multiplies by m: lambda/2*m is not lambda/(2*m).": L2 * WEIGHTS @ WEIGHTS / 2 * M,
            "The weights are not squared.": L2 * WEIGHTS.sum() / (2 * M),
        },
    ),
    "gradient": (
        ERRORS @ X / M,
        {
            NO_M: ERRORS @ X,
            "It keeps the cost's 1/2, which the square cancels.": ERRORS @ X / (2 * M),
            "It has the wrong sign: the error is h - y.": -ERRORS @ X / M,
        },
    ),
    "regularised gradient": (
        L2 * WEIGHTS / M,
        {
            BIAS: L2 * THETA / M,
            NO_M: L2 * WEIGHTS,
            "It keeps the penalty's 1/2, which the square cancels.": L2 * WEIGHTS / (2 * M),
        },
    ),
}
CURVE_MISTAKES = {
    "penalised": "The errors include the penalty. Train with λ, but measure with λ = 0.",
    "subset": "It uses only the first i validation examples. Use all of them, at every i.",
    "all_rows": "It measures on all the training examples, and not on the first i.",
    "no_lambda": "It trains without λ. Only the errors are measured without it.",
    "fit_all": "It trains on all the examples, and not on the first i.",
    "fit_val": "It trains on the validation examples, which are only for measuring.",
    "whole": HALF,
    "swapped": "The training error and the validation error have changed places.",
}


def _judge(seen: Array, right: Any, known: dict[str, Any], tolerance: float = EXACT) -> Finding:
    def is_like(value: Any) -> bool:
        return bool(np.abs(seen - value).max() <= tolerance * np.abs(value).max())

    if is_like(right):
        return RIGHT
    if not seen.any():
        raise Fault("It is 0, or λ makes no difference to it.", verdict="not written yet")
    if said := [mistake for mistake, value in known.items() if is_like(value)]:
        return Finding("wrong", (said[0],), doubt=1)
    raise Fault(NO_MATCH, ratio([seen], [np.asarray(right)]).strip())


def _column(values: Array, is_column: bool) -> Array:
    return values[:, None] if is_column else values


def cost_step(step: str, attempt: Attempt) -> Finding:
    """At λ = 0 or, for the penalty's two steps, what λ adds."""
    y, theta = _column(Y, attempt.using.column_y), _column(THETA, attempt.using.column_theta)

    def at(l2: float) -> Array:
        J, slopes, *_ = *attempt.call(X, y, theta, l2), None
        return numbers(slopes, "gradient", (3,)) if "gradient" in step else numbers(J, "cost", (1,))

    is_added = step in ("penalty", "regularised gradient")
    return _judge(at(L2) - at(0.0) if is_added else at(0.0), *STEPS[step])


def powers(attempt: Attempt) -> Finding:
    x, p = X[:, 1:2], np.arange(1, DEGREE + 1)
    given = attempt.call(_column(X[:, 1], attempt.using.column_y), DEGREE)[0]
    seen = numbers(given, "X_poly", (M, DEGREE), "It needs a column for each power, from 1 to p.")
    known = {
        "Its powers run from 0 to p - 1. They should run from 1 to p.": x ** (p - 1),
        "Every column has the power p.": x**DEGREE + 0 * p,
        "It multiplies by the power, where it should raise to it.": x * p,
        "Its powers are in falling order.": x ** p[::-1],
    }
    return _judge(seen, x**p, known)


def _errors(rows: int, l2: float, mistake: str = "") -> list[float]:
    """The training and validation errors of a model of the first rows."""
    taught = {"fit_all": (X, Y), "fit_val": (X_VAL, Y_VAL)}.get(mistake, (X[:rows], Y[:rows]))
    theta = trainLinearReg(*taught, 0 if mistake == "no_lambda" else l2)
    penalty = l2 * theta[1:] @ theta[1:] * (mistake == "penalised")
    train, held_out = M if mistake == "all_rows" else rows, rows if mistake == "subset" else None
    each = (X[:train] @ theta - Y[:train], X_VAL[:held_out] @ theta - Y_VAL[:held_out])
    errors = [(e @ e + penalty) / (len(e) * (1 if mistake == "whole" else 2)) for e in each]
    return errors[::-1] if mistake == "swapped" else errors


def _curve(seen: Sequence[Any], which: int, errors: Callable[[str], list[list[float]]]) -> Finding:
    curves = {name: np.array(errors(name))[:, which] for name in ("", *CURVE_MISTAKES)}
    name = ("error_train", "error_val")[which]
    theirs = numbers([*seen, None, None][which], name, curves[""].shape)
    known = {said: curves[mistake] for mistake, said in CURVE_MISTAKES.items()}
    return _judge(theirs, curves[""], known, TRAINED)


def _data(attempt: Attempt) -> tuple[Array, ...]:
    return X, _column(Y, attempt.using.column_y), X_VAL, _column(Y_VAL, attempt.using.column_y)


def learning_curve(which: int, attempt: Attempt) -> Finding:
    seen = attempt.call(*_data(attempt), L2)
    return _curve(seen, which, lambda made: [_errors(i + 1, L2, made) for i in range(M)])


def validation_curve(which: int, attempt: Attempt) -> Finding:
    given, *seen = attempt.call(*_data(attempt))
    lambdas = np.ravel(numbers(given, "lambda_vec"))
    return _curve(seen, which, lambda made: [_errors(M, abs(l2), made) for l2 in lambdas])
