"""The judges of exercises 3 and 4. Each calls a student's function, and judges one step of it.

A judge returns a `Judgement`, or raises a `Fault` that holds one.
"""

import numpy as np

from thetalab.base.arrays import Array
from thetalab.checker import cost_mistakes, gradient_mistakes
from thetalab.checker.cost_mistakes import PREDICTION
from thetalab.checker.judgement import (
    NO_MATCH,
    RIGHT,
    UNEXPLAINED,
    Attempt,
    Fault,
    Judgement,
    compare,
    numbers,
    require_written,
)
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

Results = dict[Case, Array]
"""What the function gave for one quantity, in each case."""

FOLLOWS = Judgement("waiting", details="It has only the fault above.")
# How far oneVsAll's weights may lie from the minimum, as a fraction of their length. A student's
# optimiser stops early, but the known mistakes lie further off than this.
WEIGHT_TOLERANCE = 0.06
MAX_SPREAD = 0.35  # initial weights' standard deviation, which is 0.07 for ε = 0.12 and 0.58 for 1
# The inputs for sigmoid and sigmoidGradient, and what each known mistake returns for them.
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


def elementwise(expected: Array, known: dict[str, Array], attempt: Attempt) -> Judgement:
    """Judge sigmoid or sigmoidGradient by its values at Z."""
    right_at_2 = expected[1, 1]
    try:
        seen = numbers(attempt.call(Z)[0], "result", Z.shape, "Work element by element.")
    except Crash as crash:
        if crash.kind == "other" and agree(numbers(attempt.call(2.0)[0], "result"), right_at_2):
            mistake = "It is right for one number, but must work on a matrix, element by element."
            raise Fault(mistake, str(crash)) from None
        raise
    details = f"At z = 2 it gives {seen[1, 1]:.6f}, and should give {right_at_2:.6f}."
    return compare(seen, expected, known, details)


def initial_weights(attempt: Attempt) -> Judgement:
    """Judge randInitializeWeights: its shape at two sizes, and its spread at the larger."""
    hint = "Each unit needs a row: its bias, then its inputs."
    for L_in, L_out in ((3, 5), (400, 25)):
        W = numbers(attempt.call(L_in, L_out)[0], "matrix", (L_out, L_in + 1), hint)
    require_written(
        W, "They are all zeros, so symmetry is never broken: the hidden units stay identical."
    )
    if (W[0] == W).all() or (W[:, 1:] == W[:, 1:2]).all():
        raise Fault("They repeat, so symmetry is not broken. Draw each weight afresh.")
    spread = f"They run from {W.min():.3g} to {W.max():.3g}."
    if abs(W.mean()) > 0.1 * W.std():  # ten times what chance gives for 10,025 weights
        raise Fault("They are not centred on zero, as −ε to ε would be.", spread)
    if W.std() > MAX_SPREAD:
        raise Fault("They are too large: the course's ε is 0.12.", spread)
    return RIGHT


def predictions(attempt: Attempt) -> Judgement:
    """Judge predict or predictOneVsAll by every label that it gives."""
    quantity = Quantity("prediction")
    conventions = attempt.conventions
    seen = {}
    for case in conventions.cases:
        thetas, X, _ = made_up(case)
        answer = attempt.call(*thetas, conventions.X(X))[0]
        seen[case] = numbers(answer, "prediction") - conventions.first_label
    made = explain(quantity, seen, PREDICTION)
    if made == ():
        return RIGHT
    if made:
        raise Fault(made[0].says, complexity=1)
    labels = numbers(answer, "prediction", (case.m,), "Give one label for each example.")
    require_written(labels, "They are all zeros.")
    raise Fault(NO_MATCH, f"{np.sum(seen[case] != worked(quantity, case))} of {case.m} are wrong.")


def one_vs_all(attempt: Attempt) -> Judgement:
    """Judge oneVsAll. Any optimiser will do, so the weights need only be near the minimum."""
    from sklearn.linear_model import LogisticRegression

    conventions = attempt.conventions
    (case,) = conventions.cases
    (centres,), noise, y = made_up(case)
    X = noise + centres[y, 1:]  # the classes overlap, so a minimum exists even without the penalty
    answer = attempt.call(conventions.X(X), conventions.labels(y), case.K, case.l2)[0]
    seen = numbers(answer, "all_theta", centres.shape, "Give each class a row, with its bias.")

    def minimum(l2: float, solver: str = "lbfgs") -> Array:
        """Return the weights at the cost's minimum. The solver "liblinear" penalises the bias."""
        regression = LogisticRegression(C=1 / l2, solver=solver)
        fits = (regression.fit(X, y == k) for k in range(case.K))
        return np.array([np.append(fit.intercept_, fit.coef_) for fit in fits])

    def rows_far_from(weights: Array) -> Array:
        distance = np.linalg.norm(seen - weights, axis=1)
        return np.asarray(distance > WEIGHT_TOLERANCE * np.linalg.norm(weights, axis=1))

    best = minimum(case.l2)
    wrong = rows_far_from(best)
    known = {
        "λ does not reach the cost function.": minimum(1e-9),
        "λ is fixed at 1. Pass on the one that is given.": minimum(1),
        "The bias term is regularised.": minimum(case.l2, "liblinear"),
        "The classes' 0s and 1s have changed places.": -best,
        "The bias is last in each row. It belongs first.": np.roll(best, -1, axis=1),
        "The labels are off by one: each class's weights are a row too low.": np.roll(best, 1, 0),
        "The labels are off by one: each class's weights are a row too high.": np.roll(best, -1, 0),
        "Every row holds the first class's weights.": best[:1],
        "Every row holds the last class's weights.": best[-1:],
        "Some rows stay at zero: the loop misses a class.": best * ~wrong[:, None],
    }
    details = (
        f"{wrong.sum()} of the {case.K} rows of all_theta are not at their cost's minimum. "
        "An optimiser that gets too few iterations can cause that too."
    )
    return compare(seen, best, known, details, lambda _, weights: not rows_far_from(weights).any())


def cost(attempt: Attempt, added: bool = False) -> Judgement:
    """Judge J at λ = 0 or, if `added`, what λ adds to it."""
    quantity = Quantity("J", added)
    seen = _observe(attempt, quantity)
    if _is_right(quantity, seen):
        return RIGHT
    case = attempt.conventions.cases[0]
    require_written(
        seen[case], "λ makes no difference to J: the penalty is missing." if added else "J is 0."
    )

    details = f"It is {seen[case]:.6f} on a small test, and should be {worked(quantity, case):.6f}."
    known = cost_mistakes.LINEAR_COST if case.linear else cost_mistakes.COST
    made = explain(quantity, seen, cost_mistakes.PENALTY if added else known, attempt.cost_mistakes)
    if made is None:
        raise Fault(NO_MATCH, details)
    attempt.cost_mistakes += made
    return Judgement("wrong", _sentences(made, case), details, len(made)) if made else FOLLOWS


def gradient(attempt: Attempt, added: bool = False) -> Judgement:
    """Judge the gradient at λ = 0 or, if `added`, what λ adds to it, one layer at a time."""
    unrolled = _observe(attempt, Quantity("returned", added))
    case = attempt.conventions.cases[0]
    no_penalty = "λ makes no difference to the gradient."
    require_written(unrolled[case], no_penalty if added else "It is all zeros.")

    places: dict[str, list[str]] = {}  # where each mistake shows
    complexities = []
    for layer in (0, -1) if case.hidden else (-1,):
        seen = {each: _rolled(attempt, flat, each, layer) for each, flat in unrolled.items()}
        quantity = Quantity("returned", added, layer)
        if not _is_right(quantity, seen):
            complexity, mistakes = _diagnose(attempt, quantity, seen, case)
            complexities.append(complexity)
            for mistake in mistakes:
                places.setdefault(mistake, []).append(_place(quantity, case, seen[case]))
    if not places:
        return FOLLOWS if complexities else RIGHT
    # If neither the cost nor the gradient is explained, the cause is probably one that they share.
    if min(max(complexities), attempt.judgements["cost"].complexity) >= UNEXPLAINED:
        raise Fault("Put the cost right first.", verdict="waiting")
    lines = tuple(f"In {' and '.join(where)}: {mistake}" for mistake, where in places.items())
    # Two unexplained layers count as worse than one, which favours conventions that suit one.
    complexity = max(complexities) + (complexities.count(UNEXPLAINED) > 1)
    return Judgement("wrong", lines, complexity=complexity)


def _diagnose(
    attempt: Attempt, quantity: Quantity, seen: Results, case: Case
) -> tuple[int, tuple[str, ...]]:
    """Return the complexity and the mistakes that explain one layer's wrong gradient."""
    if not seen[case].any():
        return 1, ("It is not regularised." if quantity.added else "It is all zeros.",)
    known = gradient_mistakes.GRADIENT
    earlier = attempt.cost_mistakes
    if quantity.added:
        known = gradient_mistakes.REGULARISED
        earlier = attempt.gradient_mistakes.get(quantity.layer, ())
    # The gradient may share the cost's mistakes, or have a forward pass of its own.
    for table, shared in ((known, earlier), (known, ()), (cost_mistakes.FORWARD, ())):
        made = explain(quantity, seen, table, shared)
        if made is not None:
            attempt.gradient_mistakes[quantity.layer] = shared + made
            return len(made), _sentences(made, case)
    return UNEXPLAINED, (NO_MATCH,)


def _observe(attempt: Attempt, quantity: Quantity) -> Results:
    """Return the student's J or unrolled gradient in each case: at λ = 0, or what λ adds to it."""
    conventions = attempt.conventions

    def at(case: Case) -> Array:
        thetas, X, y = made_up(case)
        flat = np.concatenate([theta.ravel(conventions.order) for theta in thetas])
        theta = flat[:, None] if conventions.column_theta else flat
        if case.hidden:
            arguments = [
                theta,
                case.n,
                case.hidden,
                case.K,
                conventions.X(X),
                conventions.labels(y),
            ]
        elif case.linear:
            arguments = [with_ones(X), conventions.y(y), theta]
        else:
            arguments = [theta, with_ones(X), conventions.y(y)]
        if case not in attempt.answers:
            attempt.answers[case] = attempt.call(*arguments, case.l2)
        J, slopes, *_ = *attempt.answers[case], None  # an unfinished function returns only J
        if np.size(J) == flat.size and np.size(slopes) == 1:
            raise Fault("It returns the gradient first. The cost J comes first, then the gradient.")
        if quantity.step == "J":
            return numbers(J, "cost J", (1,), "It should be summed to one number.")
        hint = "Unroll it to one vector, with a number for every parameter, biases too."
        return numbers(slopes, "gradient", flat.shape, hint)

    return {case: quantity.measured(at, case) for case in conventions.cases}


def _is_right(quantity: Quantity, seen: Results) -> bool:
    return explain(quantity, seen, known=()) is not None


def _rolled(attempt: Attempt, flat: Array, case: Case, layer: int) -> Array:
    """Return one layer's matrix from an unrolled gradient."""
    theta = made_up(case)[0][layer]
    part = flat[-theta.size :] if layer else flat[: theta.size]
    return part.reshape(theta.shape, order=attempt.conventions.order)


def _place(quantity: Quantity, case: Case, seen: Array) -> str:
    """Name the matrix whose gradient is wrong, or its bias if the rest is right."""
    name = "theta" if not case.hidden else "Theta2" if quantity.layer else "Theta1"
    if np.allclose(seen[:, 1:], worked(quantity, case)[:, 1:], 1e-5, 1e-9):
        return f"the bias {'column' if case.hidden else 'term'} of {name}"
    return name


def _sentences(made: Made, case: Case) -> tuple[str, ...]:
    """Return what to say of the mistakes. In a regression, theta has no columns."""
    said = tuple(dict.fromkeys(mistake.says for mistake in made))
    if case.hidden:
        return said
    return tuple(s.replace("bias column", "bias term").replace("column", "element") for s in said)
