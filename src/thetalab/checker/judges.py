"""Calling one of a student's functions, and judging what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from thetalab.base.arrays import Array
from thetalab.checker import cost_mistakes, gradient_mistakes
from thetalab.checker.cost_mistakes import OFF_BY_ONE, PREDICTION
from thetalab.checker.reference import (
    Case,
    Made,
    Quantity,
    agree,
    explain,
    g,
    made_up,
    slope,
    with_ones,
    worked,
)
from thetalab.checker.student import Crash

Verdict = Literal["right", "wrong", "not written yet", "waiting", "cannot be run"]
UNEXPLAINED = 3  # weighs more than any two known mistakes
NO_MATCH = "The numbers match no mistake that the checker knows."
NEAR = 0.06  # of the weights' size: optimisers stop early, but the known mistakes lie further off
MAX_SPREAD = 0.35  # ε = 0.12 spreads the weights by 0.07, and ε = 1 by 0.58
Z = np.array([[-6, -1.5, 0], [0.25, 2, 5]])
SIGMOIDS = {"It has the wrong sign in its exponent: it should rise with z.": g(-Z)}
SLOPES = {
    "It is the sigmoid g itself, not its gradient g′.": g(Z),
    "It treats z as if it were already the activation g(z). Apply the sigmoid first.": Z * (1 - Z),
    "The sigmoid is applied twice.": slope(g(Z)),
    "It has the wrong sign: the sigmoid rises everywhere.": -slope(Z),
    "Its first factor is missing.": 1 - g(Z),
    "Its second factor has the wrong sign inside.": g(Z) * (1 + g(Z)),
    "Its second factor uses z in place of g(z).": g(Z) * (1 - Z),
    "A bracket is misplaced: the sigmoid is taken of 1 − z.": g(Z) * g(1 - Z),
    "It is the form for tanh's gradient.": 1 - g(Z) ** 2,
    "It divides its factors, where it should multiply.": g(Z) / (1 - g(Z)),
}


class Finding(NamedTuple):
    """`doubt` counts the mistakes that it takes to explain the numbers: the fewest is believed."""

    verdict: Verdict
    mistakes: tuple[str, ...] = ()
    details: str = ""
    doubt: int = 0


RIGHT = Finding("right")
FOLLOWS = Finding("waiting", details="It has only the fault above.")


class Fault(Exception):
    """Ends the judging of a step."""

    def __init__(self, mistake: str, details: str = "", verdict: Verdict = "wrong") -> None:
        self.finding = Finding(verdict, (mistake,), details, UNEXPLAINED)


class Conventions(NamedTuple):
    """How a function is called. The last two are not the course's, and only explain a fault."""

    cases: tuple[Case, ...]
    column_theta: bool = True
    column_y: bool = True
    first_label: int = 1
    order: Literal["F", "C"] = "F"
    ones_in_X: bool = False
    recoded_y: bool = False

    def X(self, X: Array) -> Array:
        return with_ones(X) if self.ones_in_X else X

    def y(self, y: Array) -> Array:
        if self.recoded_y:
            return np.eye(y.max() + 1)[y]
        return (y[:, None] if self.column_y else y) + self.first_label


@dataclass
class Attempt:
    """One function under one set of conventions, and what has been found so far in each step."""

    call: Callable[..., list[Any]]
    using: Conventions
    findings: dict[str, Finding] = field(default_factory=dict)
    crash: Crash | None = None
    answers: dict[Case, list[Any]] = field(default_factory=dict)
    made: dict[int | None, Made] = field(default_factory=dict)
    """The mistakes in the cost (None), and in each Θ's gradient."""


def numbers(value: Any, name: str, shape: tuple[int, ...] = (), hint: str = "") -> Array:
    """What was returned, if it is finite numbers, and of `shape` apart from sides of 1."""
    if value is None:
        raise Fault(f"It returns no {name}.", verdict="not written yet")
    if isinstance(value, str):
        raise Fault(f"It returns a {value} where the numbers of {name} should be.")
    if not np.isfinite(value).all():
        causes = "Look for a division by 0, or the log of 0 or less, as when a sigmoid is missing."
        raise Fault(f"There is NaN or Inf in {name}, or a complex number.", causes)
    seen: Array = np.squeeze(value).astype(float)
    if shape and seen.shape != tuple(side for side in shape if side != 1):
        theirs, ours = (" × ".join(map(str, sides or [1])) for sides in (seen.shape, shape))
        raise Fault(f"The {name} has the wrong shape. {hint}", f"It is {theirs}, not {ours}.")
    return seen


def ratio(seen: list[Array], expected: list[Array]) -> str:
    """A sentence, if what was seen is the same multiple of what was expected throughout."""
    ours, theirs = (np.concatenate(list(map(np.ravel, parts))) for parts in (expected, seen))
    factor = theirs @ ours / (ours @ ours)
    exact = len(ours) > 1 and np.allclose(theirs, factor * ours, 1e-6, 1e-12)
    return f" It is exactly {factor:.6g} times what it should be." if exact else ""


def elementwise(expected: Array, known: dict[str, Array], attempt: Attempt) -> Finding:
    try:
        seen = numbers(attempt.call(Z)[0], "result", Z.shape, "Work element by element.")
    except Crash as crash:
        if crash.kind == "other" and agree(numbers(attempt.call(2.0)[0], "result"), expected[1, 1]):
            said = "It is right for one number, but must work on a matrix, element by element."
            raise Fault(said, str(crash)) from None
        raise
    if agree(seen, expected):
        return RIGHT
    if not seen.any():
        raise Fault("It is 0 everywhere.", verdict="not written yet")
    named = next((said for said, values in known.items() if agree(seen, values)), NO_MATCH)
    figures = f"At z = 2 it gives {seen[1, 1]:.6f}, and should give {expected[1, 1]:.6f}."
    raise Fault(named, figures + ratio([seen], [expected]))


def initial_weights(attempt: Attempt) -> Finding:
    hint = "Each unit needs a row: its bias, then its inputs."
    for L_in, L_out in ((3, 5), (400, 25)):
        W = numbers(attempt.call(L_in, L_out)[0], "matrix", (L_out, L_in + 1), hint)
    spread = f"They run from {W.min():.3g} to {W.max():.3g}."
    if not W.any():
        said = "They are all zeros, so symmetry is never broken: the hidden units stay identical."
        raise Fault(said, verdict="not written yet")
    if (W[0] == W).all() or (W[:, 1:] == W[:, 1:2]).all():
        raise Fault("They repeat, so symmetry is not broken. Draw each weight afresh.")
    if abs(W.mean()) > 0.1 * W.std():  # ten times what chance gives for 10,025 weights
        raise Fault("They are not centred on zero, as −ε to ε would be.", spread)
    if W.std() > MAX_SPREAD:
        raise Fault("They are too large: the course's ε is 0.12.", spread)
    return RIGHT


def predictions(attempt: Attempt) -> Finding:
    quantity, using, seen = Quantity("prediction"), attempt.using, {}
    for case in using.cases:
        thetas, X, _ = made_up(*case[:4])
        answer = attempt.call(*thetas, using.X(X))[0]
        seen[case] = numbers(answer, "prediction") - using.first_label
    made = explain(quantity, seen, PREDICTION)
    if made is not None:
        return Finding("wrong", (made[0].says,), doubt=1) if made else RIGHT
    if not numbers(answer, "prediction", (case.m,), "Give one label for each example.").any():
        raise Fault("They are all zeros.", verdict="not written yet")
    right = worked(quantity, case)
    raise Fault(NO_MATCH, f"{np.sum(seen[case] != right)} of {case.m} are wrong.")


def one_vs_all(attempt: Attempt) -> Finding:
    """Any optimiser will do, so the weights need only be near the one true minimum."""
    using, (case,) = attempt.using, attempt.using.cases
    (centres,), X, y = made_up(*case[:4])
    X = X + centres[y, 1:]  # the classes overlap, so a minimum exists even without the penalty
    answer = attempt.call(using.X(X), using.y(y), case.K, case.l2)[0]
    seen = numbers(answer, "all_theta", centres.shape, "Give each class a row, with its bias.")
    if not seen.any():
        raise Fault("all_theta is all zeros.", verdict="not written yet")

    def minimum(l2: float, bias: bool = False) -> Array:
        """By Newton's method."""
        A, thetas = with_ones(X), np.zeros_like(seen)
        penalty = np.diag([l2 * bias] + [l2] * case.n) + 1e-9 * np.eye(case.n + 1)
        for k, theta in [*enumerate(thetas)] * 8:
            h = g((A @ theta).clip(-30, 30))
            gradient = A.T @ (h - (y == k)) + penalty @ theta
            theta -= np.linalg.solve(A.T * h * (1 - h) @ A + penalty, gradient)
        return thetas

    def far(weights: Array) -> Array:
        distance = np.linalg.norm(seen - weights, axis=1)
        return np.asarray(distance > NEAR * np.linalg.norm(weights, axis=1))

    if not (wrong := far(best := minimum(case.l2))).any():
        return RIGHT
    for said, weights in [
        ("λ does not reach the cost function.", minimum(0)),
        ("λ is fixed at 1. Pass on the one that is given.", minimum(1)),
        ("The bias term is regularised.", minimum(case.l2, bias=True)),
        ("The classes' 0s and 1s have changed places.", -best),
        ("The bias is last in each row. It belongs first.", np.roll(best, -1, axis=1)),
        *((OFF_BY_ONE.replace("output unit", "row"), np.roll(best, by, 0)) for by in (1, -1)),
        *(("Every row holds the same class's weights.", best[[k] * case.K]) for k in (0, -1)),
        ("Some rows stay at zero: the loop misses a class.", best * ~wrong[:, None]),
    ]:
        if not far(weights).any():
            return Finding("wrong", (said,), doubt=1)
    said = f"{wrong.sum()} of the {case.K} rows of all_theta are not at their cost's minimum."
    raise Fault(NO_MATCH, f"{said} Does the optimiser get enough iterations?")


def cost(attempt: Attempt, added: bool = False) -> Finding:
    seen = _observe(attempt, 0, added)
    quantity, earlier, case = Quantity("J", added), attempt.made.get(None, ()), next(iter(seen))
    if explain(quantity, seen, ()) == ():
        return RIGHT
    if not any(seen.values()):
        said = "λ makes no difference to J: the penalty is missing." if added else "J is 0."
        raise Fault(said, verdict="not written yet")
    expected = [worked(quantity, case) for case in seen]
    figures = f"It is {seen[case]:.6f} on a small test, and should be {expected[0]:.6f}."
    made = explain(quantity, seen, cost_mistakes.PENALTY if added else cost_mistakes.COST, earlier)
    if made is None:
        raise Fault(NO_MATCH, figures + ratio(list(seen.values()), expected))
    attempt.made[None] = earlier + made
    return Finding("wrong", _said(made, case), figures, len(made)) if made else FOLLOWS


def gradient(attempt: Attempt, added: bool = False) -> Finding:
    observed, case = _observe(attempt, 1, added), attempt.using.cases[0]
    if not any(flat.any() for flat in observed.values()):
        said = "λ makes no difference to the gradient." if added else "It is all zeros."
        raise Fault(said, verdict="not written yet")
    places: dict[str, list[str]] = {}
    doubts = []
    for layer in (0, -1) if case.hidden else (-1,):
        seen = {c: _rolled(attempt, flat, c, layer) for c, flat in observed.items()}
        quantity = Quantity("returned", added, layer)
        if explain(quantity, seen, ()) != ():
            doubt, sentences = _diagnose(attempt, quantity, seen)
            doubts.append(doubt)
            for said in sentences:
                places.setdefault(said, []).append(_place(quantity, case, seen[case]))
    if not places:
        return FOLLOWS if doubts else RIGHT
    if min(max(doubts), attempt.findings["cost"].doubt) >= UNEXPLAINED:
        raise Fault("Put the cost right first.", verdict="waiting")
    lines = tuple(f"In {' and '.join(where)}: {said}" for said, where in places.items())
    return Finding("wrong", lines, doubt=max(doubts) + (doubts.count(UNEXPLAINED) > 1))


def _diagnose(
    attempt: Attempt, quantity: Quantity, seen: dict[Case, Array]
) -> tuple[int, tuple[str, ...]]:
    """The doubt, and what to say, of one Θ's wrong gradient."""
    if not any(value.any() for value in seen.values()):
        return 1, ("It is not regularised." if quantity.added else "It is all zeros.",)
    known = gradient_mistakes.REGULARISED if quantity.added else gradient_mistakes.GRADIENT
    earlier = attempt.made.get(quantity.layer if quantity.added else None, ())
    # The gradient may share the cost's mistakes, or have a forward pass of its own.
    for table, shared in ((known, earlier), (known, ()), (cost_mistakes.FORWARD, ())):
        if (made := explain(quantity, seen, table, shared)) is not None:
            attempt.made[quantity.layer] = shared + made
            return len(made), _said(made, next(iter(seen)))
    expected = [worked(quantity, case) for case in seen]
    return UNEXPLAINED, (NO_MATCH + ratio(list(seen.values()), expected),)


def _observe(attempt: Attempt, output: int, added: bool) -> dict[Case, Array]:
    """J (output 0) or the gradient (1) in each case: at λ = 0, or what λ adds."""

    def at(case: Case) -> Array:
        thetas, X, y = made_up(*case[:4])
        using = attempt.using
        flat = np.concatenate([theta.ravel(using.order) for theta in thetas])
        given = flat[:, None] if using.column_theta else flat
        if case not in attempt.answers:
            arguments: tuple[object, ...]
            if case.hidden:
                arguments = (given, case.n, case.hidden, case.K, using.X(X), using.y(y))
            else:
                arguments = (given, with_ones(X), y[:, None] if using.column_y else y)
            attempt.answers[case] = attempt.call(*arguments, case.l2)
        J, slopes, *_ = *attempt.answers[case], None
        if (np.size(J), np.size(slopes)) == (flat.size, 1):
            raise Fault("It returns the gradient first. The cost J comes first, then the gradient.")
        if not output:
            return numbers(J, "cost J", (1,), "It should be summed to one number.")
        hint = "Unroll it to one vector, with a number for every parameter, biases too."
        return numbers(slopes, "gradient", flat.shape, hint)

    plain = {case: at(case._replace(l2=0.0)) for case in attempt.using.cases}
    return {case: at(case) - value for case, value in plain.items()} if added else plain


def _rolled(attempt: Attempt, flat: Array, case: Case, layer: int) -> Array:
    theta = made_up(*case[:4])[0][layer]
    part = flat[-theta.size :] if layer else flat[: theta.size]
    return part.reshape(theta.shape, order=attempt.using.order)


def _place(quantity: Quantity, case: Case, seen: Array) -> str:
    name = "theta" if not case.hidden else "Theta2" if quantity.layer else "Theta1"
    if np.allclose(seen[:, 1:], worked(quantity, case)[:, 1:], 1e-5, 1e-9):
        return f"the bias {'column' if case.hidden else 'term'} of {name}"
    return name


def _said(made: Made, case: Case) -> tuple[str, ...]:
    said = tuple(dict.fromkeys(mistake.says for mistake in made))
    if case.hidden:
        return said
    return tuple(s.replace("bias column", "bias term").replace("column", "element") for s in said)
