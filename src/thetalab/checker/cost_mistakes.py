"""Mistakes that students make in the forward pass, the predictions and the cost.

A table gives, for each step of `reference.STEPS`, what to say and the wrong ways to do that step.
To teach the checker another, add a row. Where two give the same numbers, the earlier is named.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from thetalab.base.arrays import Array
from thetalab.checker.reference import Mistake, Step, g, with_ones

OFF_BY_ONE = "The labels are off by one: each example's 1 lies at a neighbouring output unit."
EVERY_PAIR = (
    "A matrix product, or broadcasting, pairs every label with every output. "
    "Each output should meet only its own label, element by element."
)
BIAS = "The bias column is regularised. Leave the first column out"
ROW = "The first row is left out. It is the first column, the bias column, that is not regularised."
LAST = "The last column is left out. The bias column is the first."
CORNER = "Only the first element is left out. The whole bias column is not regularised."
TWO = "Two columns are left out. Only the first is the bias column: mind where counting starts."
DIVISORS: dict[str, Step] = {
    "The 1/m is missing: it is a sum over the examples, and should be a mean.": lambda w: 1,
    "It is divided by 2m. Here there is no ½: divide by m alone.": lambda w: 2 * w.m,
    "It is divided by m twice.": lambda w: w.m**2,
    "It is multiplied by m, in place of 1/m.": lambda w: 1 / w.m,
    "It is averaged over the classes too. Sum those; divide by m only.": lambda w: w.m * w.K,
    "It is divided by the number of classes, in place of m.": lambda w: w.K,
    "It is divided by the number of features. m counts the examples.": lambda w: w.n,
    "It is divided by the number of columns. m counts the examples.": lambda w: w.n + 1,
    "m is fixed at 5000. Take it from the size of X.": lambda w: 5000,
    "It is divided by m − 1, in place of m.": lambda w: w.m - 1,
    "It has the wrong sign.": lambda w: -w.m,
}


def table(**steps: dict[str, list[Step]]) -> list[Mistake]:
    """Return a Mistake for each wrong way to do each step."""
    return [
        Mistake(step, says, how)
        for step in steps
        for says, ways in steps[step].items()
        for how in ways
    ]


def averaging(step: str, total: Step) -> list[Mistake]:
    """Return the wrong ways to turn a sum over the examples into a mean."""
    return [Mistake(step, says, partial(_over, total, by)) for says, by in DIVISORS.items()]


def _over(total: Step, divisor: Step, w: Any) -> Any:
    return total(w) / divisor(w)


def other_order(theta: Array, given: Any, taken: Any) -> Array:
    """Return theta unrolled in one order, and rolled up again in another."""
    return theta.ravel(given).reshape(theta.shape, order=taken)


def without_corner(theta: Array) -> Array:
    """Return theta with its first element set to 0."""
    return theta * (np.arange(theta.size) > 0).reshape(theta.shape)


def _rolled_early(w: Any, order: Any, early: int) -> list[Array]:
    """Return the weights as they come out if Theta2 is read from too early in the vector."""
    first, second = w.given
    flat = np.concatenate([first.ravel(order), second.ravel(order)])
    return [first, flat[first.size - early :][: second.size].reshape(second.shape, order=order)]


FORWARD = table(
    a1={
        "The inputs' bias unit is last. Each Theta expects the ones in its first column.": [
            lambda w: np.roll(with_ones(w.X), -1, axis=1),
        ],
        "The inputs' bias plays no part: its unit is not 1, or its weights were zeroed.": [
            lambda w: np.column_stack([np.zeros(w.m), w.X]),
        ],
    },
    units={
        "The hidden layer lacks its sigmoid.": [lambda w: w.z2],
        "The hidden layer's sigmoid is applied twice.": [lambda w: g(g(w.z2))],
    },
    a2={
        "The hidden layer's bias unit is last. It belongs in front.": [
            lambda w: np.roll(with_ones(w.units), -1, axis=1),
        ],
        "The hidden layer's bias plays no part: its unit is not 1, or its weights were zeroed.": [
            lambda w: np.column_stack([np.zeros(w.m), w.units]),
        ],
        "The hidden layer's bias unit went through the sigmoid. Add it afterwards: it stays 1.": [
            lambda w: g(with_ones(w.z2)),
        ],
    },
    g={
        "The sigmoid has the wrong sign in its exponent: it should rise with z.": [
            lambda w: lambda z: g(-z),
        ],
    },
    h={
        "The output's sigmoid is applied twice.": [lambda w: g(g(w.z3))],
        "The outputs are a softmax. Here each is a sigmoid.": [lambda w: softmax(w.z3, axis=1)],
    },
    thetas={
        "The unrolling: one matrix is rolled up by rows, and the other by columns.": [
            lambda w: [w.given[0], other_order(w.given[1], "F", "C")],
            lambda w: [w.given[0], other_order(w.given[1], "C", "F")],
        ],
        "The unrolling: Theta2 is read from the wrong place. It starts right after Theta1.": [
            lambda w: _rolled_early(w, "F", 1),
            lambda w: _rolled_early(w, "C", 1),
            lambda w: _rolled_early(w, "F", w.given[0].size),
            lambda w: _rolled_early(w, "C", w.given[0].size),
        ],
    },
)
LABELS = table(
    Y={
        OFF_BY_ONE: [
            lambda w: np.roll(w.hot, 1, axis=1),
            lambda w: np.roll(w.hot, -1, axis=1),
            lambda w: w.hot @ np.eye(w.K, k=1),
            lambda w: w.hot @ np.eye(w.K, k=-1),
        ],
        "The labels are used as numbers. Recode each as a vector of 0s with a single 1.": [
            lambda w: w.y[:, None] + 0 * w.h,
            lambda w: w.y[:, None] + 1 + 0 * w.h,
        ],
        "The recoded labels are all 0: no 1 is ever set.": [lambda w: 0 * w.h],
        "The recoded labels keep the 1s of earlier examples. Start each from zeros.": [
            lambda w: np.maximum.accumulate(w.hot),
        ],
        "One class never gets its 1: the loop over the labels is off by one.": [
            lambda w: w.hot * (np.arange(w.K) < w.K - 1),
            lambda w: w.hot * (np.arange(w.K) > 0),
        ],
    }
)
PREDICTION = FORWARD + table(
    prediction={
        "It picks the smallest output.": [lambda w: w.h.argmin(axis=1)],
        "The labels are off by one: each is its neighbour's.": [
            lambda w: (w.h.argmax(axis=1) + 1) % w.K,
            lambda w: (w.h.argmax(axis=1) - 1) % w.K,
            lambda w: w.h.argmax(axis=1) + 2,
            lambda w: w.h.argmax(axis=1) - 1,
        ],
        "It returns the largest output itself. The label is that output's position.": [
            lambda w: w.h.max(axis=1),
            lambda w: w.z3.max(axis=1),
        ],
        "It takes the maximum along the wrong dimension: one for each class, not each example.": [
            lambda w: w.h.argmax(axis=0),
        ],
        "It takes the first output above 0.5. Take the largest, even if none is that high.": [
            lambda w: (w.h >= 0.5).argmax(axis=1),
        ],
    }
)

# In J at λ = 0.
COST = LABELS + averaging("cost", lambda w: w.losses.sum())
COST += table(
    losses={
        "The (1 − y) term is missing. Outputs that should be 0 have a cost too.": [
            lambda w: -w.Y * np.log(w.h),
        ],
        "Only the (1 − y) term is there. Outputs that should be 1 have a cost too.": [
            lambda w: -(1 - w.Y) * np.log(1 - w.h),
        ],
        "One of the two log terms has the wrong sign. Each should add to the cost.": [
            lambda w: -w.Y * np.log(w.h) + (1 - w.Y) * np.log(1 - w.h),
            lambda w: w.Y * np.log(w.h) - (1 - w.Y) * np.log(1 - w.h),
        ],
        "y and 1 − y have changed places, or h has become 1 − h.": [
            lambda w: -(1 - w.Y) * np.log(w.h) - w.Y * np.log(1 - w.h),
        ],
        "A bracket is misplaced: the second log should be of 1 − h as a whole.": [
            lambda w: -w.Y * np.log(w.h) - (1 - w.Y) * (1 - np.log(w.h)),
            lambda w: -w.Y * np.log(w.h) - (1 - w.Y) * np.log(w.h),
            lambda w: -w.Y * np.log(w.h) - (1 - w.Y) * np.log(g(1 - w.z3)),
        ],
        "The logarithm is not the natural one.": [
            lambda w: -w.Y * np.log10(w.h) - (1 - w.Y) * np.log10(1 - w.h),
            lambda w: -w.Y * np.log2(w.h) - (1 - w.Y) * np.log2(1 - w.h),
        ],
        "It is the squared error. This exercise uses the logistic cost, with logarithms.": [
            lambda w: 2 * w.squared,
            lambda w: w.squared,
        ],
        EVERY_PAIR: [
            lambda w: -w.Y.T @ np.log(w.h) - (1 - w.Y).T @ np.log(1 - w.h),
            lambda w: -w.Y @ np.log(w.h).T - (1 - w.Y) @ np.log(1 - w.h).T,
        ],
    },
    cost={
        "Only one example counts: the loop overwrites the sum, where it should add to it.": [
            lambda w: w.losses[-1].sum() / w.m,
            lambda w: w.losses[0].sum() / w.m,
        ],
        "Only one class counts: the loop overwrites the sum, where it should add to it.": [
            lambda w: w.losses[:, -1].sum() / w.m,
        ],
        "The loop misses the first or the last example.": [
            lambda w: w.losses[1:].sum() / w.m,
            lambda w: w.losses[:-1].sum() / w.m,
        ],
        "The loop misses the first or the last class.": [
            lambda w: w.losses[:, 1:].sum() / w.m,
            lambda w: w.losses[:, :-1].sum() / w.m,
        ],
        "The 1/m is inside the loop, so early examples are divided again and again.": [
            lambda w: w.losses.sum(axis=1) @ float(w.m) ** np.arange(-w.m, 0),
        ],
        "A bracket is missing: the 1/m reaches only one of the two log terms.": [
            lambda w: -np.sum(w.Y * np.log(w.h) / w.m + (1 - w.Y) * np.log(1 - w.h)),
            lambda w: -np.sum(w.Y * np.log(w.h) + (1 - w.Y) * np.log(1 - w.h) / w.m),
            lambda w: np.sum(-w.Y * np.log(w.h) / w.m + (1 - w.Y) * np.log(1 - w.h)),
        ],
    },
    J={
        "The penalty ignores λ: it is there even when λ is 0.": [
            lambda w: w.cost + w.squares / (2 * w.m),
        ],
    },
    penalty={
        "The penalty lacks a bracket: Theta2's sum is not multiplied by λ/(2m), even at λ = 0.": [
            lambda w: w.l2 / (2 * w.m) * np.sum(w.penalised[0] ** 2) + np.sum(w.penalised[1] ** 2),
        ],
    },
)
COST += FORWARD

# The same, for linear regression.
LINEAR_COST = table(
    cost={
        "It divides by m, where the course divides by 2m.": [lambda w: 2 * w.losses.mean()],
        "It is not divided by the number of examples.": [lambda w: w.losses.sum()],
        "It multiplies by m: 1/2*m is not 1/(2*m).": [lambda w: w.losses.sum() * w.m],
    },
    losses={
        "It squares the sum of the errors, and not each one.": [lambda w: w.delta3.sum() ** 2 / 2],
        "The errors are not squared.": [lambda w: w.delta3 / 2],
    },
    h={"It applies a sigmoid, and linear regression has none.": [lambda w: g(w.z3)]},
)

# In what λ adds to J.
PENALTY = table(
    penalised={
        f"{BIAS}.": [lambda w: w.thetas],
        f"{BIAS} of Theta1.": [lambda w: [w.thetas[0], w.thetas[1][:, 1:]]],
        f"{BIAS} of Theta2.": [lambda w: [w.thetas[0][:, 1:], w.thetas[1]]],
        "Theta2 is missing from it.": [lambda w: [w.thetas[0][:, 1:]]],
        "Theta1 is missing from it.": [lambda w: [w.thetas[1][:, 1:]]],
        "Theta1 stands in for Theta2.": [lambda w: [w.thetas[0][:, 1:]] * 2],
        "Theta2 stands in for Theta1.": [lambda w: [w.thetas[1][:, 1:]] * 2],
        ROW: [
            lambda w: [theta[1:] for theta in w.thetas],
            lambda w: [theta[1:, 1:] for theta in w.thetas],
        ],
        LAST: [lambda w: [theta[:, :-1] for theta in w.thetas]],
        TWO: [lambda w: [theta[:, 2:] for theta in w.thetas]],
        "The last column is missed: with the bias, there is one more than there are inputs.": [
            lambda w: [theta[:, 1:-1] for theta in w.thetas],
        ],
        CORNER: [
            lambda w: list(map(without_corner, w.thetas)),
            lambda w: [without_corner(w.thetas[0]), w.thetas[1]],
        ],
    },
    squares={
        "The weights are not squared.": [
            lambda w: sum(theta.sum() for theta in w.penalised),
            lambda w: sum(np.abs(theta).sum() for theta in w.penalised),
            lambda w: sum(2 * theta.sum() for theta in w.penalised),
        ],
        "The sum is squared. Square each weight, and then add them up.": [
            lambda w: sum(theta.sum() ** 2 for theta in w.penalised),
            lambda w: sum(theta.sum() for theta in w.penalised) ** 2,
        ],
        "A matrix product mixes different weights. Square each one by itself.": [
            lambda w: sum((theta.T @ theta).sum() for theta in w.penalised),
            lambda w: sum((theta @ theta.T).sum() for theta in w.penalised),
        ],
        "It uses the norm, which is the root of the sum of squares.": [
            lambda w: sum(np.linalg.norm(theta) for theta in w.penalised),
        ],
    },
    penalty={
        "The ½ is missing: it is twice too large.": [lambda w: w.l2 / w.m * w.squares],
        "It is multiplied by m, not divided: 2m needs brackets, or it is added once an example.": [
            lambda w: w.l2 / 2 * w.m * w.squares,
        ],
        "The 1/m is missing, or the penalty is added once for every example.": [
            lambda w: w.l2 / 2 * w.squares,
        ],
        "The 1/(2m) is missing.": [lambda w: w.l2 * w.squares],
        "It is divided by m twice.": [lambda w: w.l2 / (2 * w.m**2) * w.squares],
        "λ's value is not used: it is fixed at 1, or rounded down.": [
            lambda w: bool(w.l2) / (2 * w.m) * w.squares,
            lambda w: int(w.l2) / (2 * w.m) * w.squares,
        ],
        "λ is squared.": [lambda w: w.l2**2 / (2 * w.m) * w.squares],
        "m is fixed at 5000.": [lambda w: w.l2 / 10_000 * w.squares],
    },
    J={"It has the wrong sign: it should raise the cost.": [lambda w: w.cost - w.penalty]},
)
