"""Judging a cost function: J, the gradient, and what λ adds to each."""

import numpy as np

from thetalab.base.arrays import Array
from thetalab.checker import cost_mistakes, gradient_mistakes, judges
from thetalab.checker.judges import NO_MATCH, RIGHT, UNEXPLAINED, Attempt, Fault, Finding, numbers
from thetalab.checker.reference import Case, Made, Quantity, explain, made_up, with_ones, worked

FOLLOWS = Finding("waiting", details="It has only the fault above.")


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
        raise Fault(NO_MATCH, figures + judges.ratio(list(seen.values()), expected))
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
    return UNEXPLAINED, (NO_MATCH + judges.ratio(list(seen.values()), expected),)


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
