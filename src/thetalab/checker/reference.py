"""The reference solution, as a table of named steps, any of which can be replaced by a mistake.

For example, `STEPS["penalty"]` is λ/(2m) times the sum of squares. A `Mistake` for that step
computes λ/m times it, and `explain` reports that mistake if it reproduces a student's numbers.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from thetalab.base.arrays import Array

TOLERANCE = 1e-5  # room for float32, or for a tiny constant inside a logarithm
PAIRS_UP_TO = 1000  # cells of X. On larger cases only single mistakes are tried, for speed


class Case(NamedTuple):
    """A test case: m examples of n features, the hidden units, K outputs, and λ.

    With `hidden=0`, it is a case for logistic or linear regression.
    """

    m: int
    n: int
    hidden: int
    K: int
    l2: float
    linear: bool = False
    """Whether that regression is linear, and not logistic."""


@lru_cache
def made_up(case: Case) -> tuple[list[Array], Array, Array]:
    """Return random weights, X, and y, whose classes count from 0. They do not depend on λ."""
    m, n, hidden, K, _, linear = case
    rng = np.random.default_rng(m)
    shapes = [(hidden, n + 1), (K, hidden + 1)] if hidden else [(K, n + 1)]
    # No weight is near zero, where a mistake with it would not show.
    thetas = [rng.uniform(1, 3, s) * rng.choice([-1, 1], s) / np.sqrt(s[1]) for s in shapes]
    X = rng.normal(size=(m, n))
    return thetas, X, rng.normal(size=m) if linear else rng.permutation(m) % max(K, 2)


def g(z: Array) -> Array:
    """Return the sigmoid of z."""
    return np.asarray(1 / (1 + np.exp(-z)))


def slope(z: Array) -> Array:
    """Return the sigmoid's gradient at z."""
    return np.asarray(g(z) * (1 - g(z)))


def with_ones(A: Array) -> Array:
    """Return A with a column of ones in front."""
    return np.insert(A, 0, 1, axis=1)


Step = Callable[[Any], Any]
# Each step is worked out from a `Working`, w, which holds the sizes, the data and the other steps.
# `layer` is the Θ whose gradient is wanted: 0 for Theta1, and -1 for the last.
STEPS: dict[str, Step] = {
    "g": lambda w: g,
    "thetas": lambda w: w.given,
    "a1": lambda w: with_ones(w.X),
    "z2": lambda w: w.a1 @ w.thetas[0].T,
    "units": lambda w: w.g(w.z2),
    "a2": lambda w: with_ones(w.units) if w.hidden else w.a1,
    "z3": lambda w: w.a2 @ w.thetas[-1].T,
    "h": lambda w: w.z3 if w.linear else w.g(w.z3),
    "prediction": lambda w: w.h.argmax(axis=1),
    # A mistake in Y can build on "hot", the right one-hot labels.
    "hot": lambda w: np.eye(w.K)[w.y] if w.K > 1 else w.y[:, None],
    "Y": lambda w: w.hot,
    "squared": lambda w: (w.h - w.Y) ** 2 / 2,
    "losses": lambda w: w.squared if w.linear else -w.Y * np.log(w.h) - (1 - w.Y) * np.log(1 - w.h),
    "cost": lambda w: w.losses.sum() / w.m,
    "penalised": lambda w: [theta[:, 1:] for theta in w.thetas],
    "squares": lambda w: sum(np.sum(theta**2) for theta in w.penalised),
    "penalty": lambda w: w.l2 / (2 * w.m) * w.squares,
    "J": lambda w: w.cost + w.penalty,
    "delta3": lambda w: w.h - w.Y,
    "back": lambda w: w.delta3 @ w.thetas[1][:, 1:],
    "slopes": lambda w: slope(w.z2),
    "delta2": lambda w: w.back * w.slopes,
    "delta": lambda w: w.delta3 if w.layer else w.delta2,
    "inputs": lambda w: w.a2 if w.layer else w.a1,
    "Delta": lambda w: w.delta.T @ w.inputs,
    "gradient": lambda w: w.Delta / w.m,
    "theta": lambda w: w.thetas[w.layer],
    # The penalty "pulls" each weight outside the bias column towards 0, by λ/m times that weight.
    "outside_bias": lambda w: np.arange(w.theta.shape[1]) > 0,
    "pulled": lambda w: w.theta * w.outside_bias,
    "pull": lambda w: w.l2 / w.m * w.pulled,
    "regularised": lambda w: w.gradient + w.pull,
    # The gradient as the checker reads it from the returned vector, after any mistake in unrolling.
    "returned": lambda w: w.regularised,
}


class Mistake(NamedTuple):
    """One step done another way. `says` names it and hints, without the solution's code."""

    step: str
    says: str
    how: Step


Made = tuple[Mistake, ...]
"""The mistakes that a student has made."""


class Working:
    """The exercise, worked with some mistakes. Each of STEPS is an attribute, computed once."""

    def __init__(self, case: Case, made: Made, layer: int) -> None:
        vars(self).update(case._asdict(), case=case, made=made, layer=layer)
        self.given, self.X, self.y = made_up(case)
        self._steps = STEPS | {mistake.step: mistake.how for mistake in made}

    def __getattr__(self, step: str) -> Any:
        vars(self)[step] = value = self._steps[step](self)
        return value


class Quantity(NamedTuple):
    """What to compare: a step's value at λ = 0 or, if `added`, the value at λ minus that at 0.

    The two are judged apart, so that a wrong penalty does not hide a right cost, or the reverse.
    """

    step: str
    added: bool = False
    layer: int = -1


@lru_cache(maxsize=50_000)
def worked(quantity: Quantity, case: Case, made: Made = ()) -> Array:
    """Return the quantity as those mistakes would make it, or NaN if they would crash."""

    def at(l2: float) -> Array:
        working = Working(case._replace(l2=l2), made, quantity.layer)
        return np.asarray(getattr(working, quantity.step), float)

    try:
        with np.errstate(all="ignore"):
            return np.asarray(at(case.l2) - at(0)) if quantity.added else at(0)
    except (ValueError, IndexError):
        return np.array(np.nan)


def agree(seen: Array, expected: Array, tolerance: float = TOLERANCE) -> bool:
    """Return whether they are equal, to within a fraction of the largest expected number."""
    if seen.shape != expected.shape:
        return False
    return bool(abs(seen - expected).max() <= tolerance * abs(expected).max() + 1e-12 < np.inf)


def explain(
    quantity: Quantity, seen: dict[Case, Array], known: Sequence[Mistake], earlier: Made = ()
) -> Made | None:
    """Return the fewest mistakes that, with the `earlier` ones, give what was seen in every case.

    The result is empty if no more mistakes are needed, and None if the known ones do not suffice.
    """
    for made in _candidates(quantity, next(iter(seen)), known, earlier):
        if all(agree(seen[case], worked(quantity, case, earlier + made)) for case in seen):
            return made
    return None


def _candidates(
    quantity: Quantity, case: Case, known: Sequence[Mistake], earlier: Made
) -> Iterator[Made]:
    """Yield no mistake, then each one that would show in this case, and then each pair of those."""
    yield ()
    usual = worked(quantity, case, earlier)
    values = ((mistake, worked(quantity, case, (*earlier, mistake))) for mistake in known)
    telling = [m for m, value in values if np.isfinite(value).all() and not agree(value, usual)]
    yield from combinations(telling, 1)
    # A prediction is a few bits, which some pair of mistakes could match by chance.
    if case.m * case.n <= PAIRS_UP_TO and quantity.step != "prediction":
        yield from ((a, b) for a, b in combinations(telling, 2) if a.step != b.step)
