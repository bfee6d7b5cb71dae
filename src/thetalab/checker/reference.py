"""The reference solution, as a table of named steps, any of which can be replaced by a mistake.

Each step is a function whose arguments name the steps that it is made from. For example,
`lambda l2, m: l2 / (2 * m)` is the penalty's factor. A `Mistake` for that step computes λ/m
instead, and `explain` reports that mistake if it reproduces a student's numbers.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from inspect import signature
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


def only(A: Array, part: Any) -> Array:
    """Return A with zeros everywhere but in a part of it, which is given as an index."""
    kept = np.zeros_like(A)
    kept[part] = A[part]
    return kept


Step = Callable[..., Any]
# A step may also ask for the fields of the `Case`, for `given`, `X` and `y` from `made_up`, and for
# `layer`, the Θ whose gradient is wanted: 0 for Theta1, and -1 for the last.
STEPS: dict[str, Step] = {
    # The forward pass.
    "sigmoid": lambda: g,
    "thetas": lambda given: given,
    "a1": lambda X: with_ones(X),
    "z2": lambda a1, thetas: a1 @ thetas[0].T,
    "units": lambda sigmoid, z2: sigmoid(z2),
    "a2": lambda units, hidden, a1: with_ones(units) if hidden else a1,
    "z3": lambda a2, thetas: a2 @ thetas[-1].T,
    "h": lambda z3, linear, sigmoid: z3 if linear else sigmoid(z3),
    "largest": lambda h: h.argmax(axis=1),
    "prediction": lambda largest: largest,
    # The cost. A mistake in Y can build on `hot`, the right one-hot labels.
    "hot": lambda K, y: np.eye(K)[y] if K > 1 else y[:, None],
    "Y": lambda hot: hot,
    "loss_1": lambda Y, h: -Y * np.log(h),  # of the outputs that should be 1
    "loss_0": lambda Y, h: -(1 - Y) * np.log(1 - h),
    "squared": lambda h, Y: (h - Y) ** 2 / 2,
    "losses": lambda squared, linear, loss_1, loss_0: squared if linear else loss_1 + loss_0,
    "examples": lambda m: np.arange(m),
    "cost_counts": lambda: 1,  # how many times each example is counted
    "summed": lambda losses, cost_counts: losses.T * cost_counts,
    "cost_divisor": lambda m: m,
    "cost": lambda summed, cost_divisor: summed.sum() / cost_divisor,
    # The penalty.
    "Theta1": lambda thetas: thetas[0],
    "Theta2": lambda thetas: thetas[1],
    "cost_part": lambda: np.s_[:, 1:],  # the part of each Θ that is regularised
    "penalised": lambda thetas, cost_part: [theta[cost_part] for theta in thetas],
    "weights": lambda penalised: np.concatenate(penalised, axis=None),
    "squares": lambda weights: weights @ weights,
    "factor": lambda l2, m: l2 / (2 * m),
    "penalty": lambda factor, squares: factor * squares,
    "J": lambda cost, penalty: cost + penalty,
    # Backpropagation.
    "delta3": lambda h, Y: h - Y,
    "back": lambda delta3, thetas: delta3 @ thetas[-1][:, 1:],
    "slopes": lambda z2: slope(z2),
    "delta2": lambda back, slopes: back * slopes,
    "delta": lambda delta3, layer, delta2: delta3 if layer else delta2,
    "inputs": lambda a2, layer, a1: a2 if layer else a1,
    "gradient_counts": lambda: 1,
    "products": lambda delta, gradient_counts, inputs: delta.T * gradient_counts @ inputs,
    "Delta": lambda products: products,
    "gradient_divisor": lambda m: m,
    "gradient": lambda Delta, gradient_divisor: Delta / gradient_divisor,
    # The penalty pulls each weight outside the bias column towards 0, by λ/m times that weight.
    "theta": lambda thetas, layer: thetas[layer],
    "outside_bias": lambda theta: np.arange(theta.shape[1]) > 0,
    "gradient_part": lambda: np.s_[:, 1:],
    "pulled": lambda theta, gradient_part: only(theta, gradient_part),
    "rate": lambda l2, m: l2 / m,
    "regularised": lambda gradient, rate, pulled: gradient + rate * pulled,
    # The gradient as the checker reads it from the returned vector, after any mistake in unrolling.
    "returned": lambda regularised: regularised,
}


class Mistake(NamedTuple):
    """One step done another way. `says` names it and hints, without the solution's code."""

    step: str
    says: str
    how: Step


Made = tuple[Mistake, ...]
"""The mistakes that a student has made."""


_signature = cache(signature)


def work_out(wanted: str, made: Made, layer: int, case: Case) -> Any:
    """Return one step's value, as it comes out with these mistakes."""
    steps = STEPS | {mistake.step: mistake.how for mistake in made}
    given, X, y = made_up(case)
    values = dict(case._asdict(), given=given, X=X, y=y, case=case, made=made, layer=layer)

    def value(name: str) -> Any:
        if name not in values:
            values[name] = steps[name](*map(value, _signature(steps[name]).parameters))
        return values[name]

    return value(wanted)


class Quantity(NamedTuple):
    """What to compare: a step's value at λ = 0 or, if `added`, the value at λ minus that at 0.

    The two are judged apart, so that a wrong penalty does not hide a right cost, or the reverse.
    """

    step: str
    added: bool = False
    layer: int = -1

    def measured(self, value: Callable[[Case], Array], case: Case) -> Array:
        """Return the quantity, given a function that finds the step's value in any case."""
        plain = value(case._replace(l2=0.0))
        return np.asarray(value(case) - plain if self.added else plain)


@lru_cache(maxsize=50_000)
def worked(quantity: Quantity, case: Case, made: Made = ()) -> Array:
    """Return the quantity as those mistakes would make it, or NaN if they would crash."""
    try:
        with np.errstate(all="ignore"):
            return quantity.measured(partial(work_out, quantity.step, made, quantity.layer), case)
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
