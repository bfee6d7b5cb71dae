"""Mistakes that students make in the forward pass, the predictions and the cost.

A table gives, for each step of `reference.STEPS`, what to say and the wrong ways to do that step.
To teach the checker another, add a row. Where two give the same numbers, the earlier is named.
"""

from typing import Any

import numpy as np
from scipy.special import softmax

from thetalab.base.arrays import Array
from thetalab.checker.reference import Mistake, g, with_ones

Ways = dict[str, list[Any]]
"""For each thing to say, the wrong versions of a step that call for it."""

EVERY_PAIR = (
    "A matrix product, or broadcasting, pairs every label with every output. "
    "Each output should meet only its own label, element by element."
)
BIAS = "The bias column is regularised. Leave the first column out"
CORNER = "Only the first element is left out. The whole bias column is not regularised."
# These three tables serve both the cost and the gradient.
DIVISORS: Ways = {
    "The 1/m is missing: it is a sum over the examples, and should be a mean.": [lambda: 1],
    "It is divided by 2m. Here there is no ½: divide by m alone.": [lambda m: 2 * m],
    "It is divided by m twice.": [lambda m: m**2],
    "It is multiplied by m, in place of 1/m.": [lambda m: 1 / m],
    "It is averaged over the classes too. Sum those; divide by m only.": [lambda m, K: m * K],
    "It is divided by the number of classes, in place of m.": [lambda K: K],
    "It is divided by the number of features. m counts the examples.": [lambda n: n],
    "It is divided by the number of columns. m counts the examples.": [lambda n: n + 1],
    "m is fixed at 5000. Take it from the size of X.": [lambda: 5000],
    "It is divided by m − 1, in place of m.": [lambda m: m - 1],
    "It has the wrong sign.": [lambda m: -m],
}
COUNTS: Ways = {
    "Only one example counts: the loop overwrites the sum, where it should add to it.": [
        lambda examples: examples == 0,
        lambda examples, m: examples == m - 1,
        lambda examples, m: m * (examples == 0),
        lambda examples, m: m * (examples == m - 1),
    ],
    "The loop misses the first or the last example.": [
        lambda examples: examples > 0,
        lambda examples, m: examples < m - 1,
    ],
    "The 1/m is inside the loop, so early examples are divided again and again.": [
        lambda examples, m: (1 / m) ** examples[::-1],
    ],
}
PARTS: Ways = {
    f"{BIAS}.": [lambda: np.s_[:]],
    "Only the bias column is regularised.": [lambda: np.s_[:, :1]],
    "The first row is left out. It is the first column, the bias, that is not regularised.": [
        lambda: np.s_[1:],
        lambda: np.s_[1:, 1:],
    ],
    "The last column is left out. The bias column is the first.": [lambda: np.s_[:, :-1]],
    "Two columns are left out. Only the first is the bias column: mind where counting starts.": [
        lambda: np.s_[:, 2:],
    ],
    "The last column is missed: with the bias, there is one more than there are inputs.": [
        lambda: np.s_[:, 1:-1],
    ],
}


def table(**steps: Ways) -> list[Mistake]:
    """Return a Mistake for each wrong way to do each step."""
    return [
        Mistake(step, says, how)
        for step in steps
        for says, ways in steps[step].items()
        for how in ways
    ]


def other_order(theta: Array, given: Any, taken: Any) -> Array:
    """Return theta unrolled in one order, and rolled up again in another."""
    return theta.ravel(given).reshape(theta.shape, order=taken)


def without_corner(theta: Array) -> Array:
    """Return theta with its first element set to 0."""
    return theta * (np.arange(theta.size) > 0).reshape(theta.shape)


def _rolled_early(given: list[Array], order: Any, early: int) -> list[Array]:
    """Return the weights as they come out if Theta2 is read from too early in the vector."""
    first, second = given
    flat = np.concatenate([first.ravel(order), second.ravel(order)])
    return [first, flat[first.size - early :][: second.size].reshape(second.shape, order=order)]


FORWARD = table(
    a1={
        "The inputs' bias unit is last. Each Theta expects the ones in its first column.": [
            lambda X: np.roll(with_ones(X), -1, axis=1),
        ],
        "The inputs' bias plays no part: its unit is not 1, or its weights were zeroed.": [
            lambda X: np.insert(X, 0, 0, axis=1),
        ],
    },
    units={
        "The hidden layer lacks its sigmoid.": [lambda z2: z2],
        "The hidden layer's sigmoid is applied twice.": [lambda z2: g(g(z2))],
    },
    a2={
        "The hidden layer's bias unit is last. It belongs in front.": [
            lambda units: np.roll(with_ones(units), -1, axis=1),
        ],
        "The hidden layer's bias plays no part: its unit is not 1, or its weights were zeroed.": [
            lambda units: np.insert(units, 0, 0, axis=1),
        ],
        "The hidden layer's bias unit went through the sigmoid. Add it afterwards: it stays 1.": [
            lambda z2: g(with_ones(z2)),
        ],
    },
    sigmoid={
        "The sigmoid has the wrong sign in its exponent: it should rise with z.": [
            lambda: lambda z: g(-z),
        ],
    },
    h={
        "The output's sigmoid is applied twice.": [lambda z3: g(g(z3))],
        "The outputs are a softmax. Here each is a sigmoid.": [lambda z3: softmax(z3, axis=1)],
    },
    thetas={
        "The unrolling: one matrix is rolled up by rows, and the other by columns.": [
            lambda given: [given[0], other_order(given[1], "F", "C")],
            lambda given: [given[0], other_order(given[1], "C", "F")],
        ],
        "The unrolling: Theta2 is read from the wrong place. It starts right after Theta1.": [
            lambda given: _rolled_early(given, "F", 1),
            lambda given: _rolled_early(given, "C", 1),
            lambda given: _rolled_early(given, "F", given[0].size),
            lambda given: _rolled_early(given, "C", given[0].size),
        ],
    },
)
LABELS = table(
    Y={
        "The labels are off by one: each example's 1 lies at a neighbouring output unit.": [
            lambda hot: np.roll(hot, 1, axis=1),
            lambda hot: np.roll(hot, -1, axis=1),
            lambda hot, K: hot @ np.eye(K, k=1),
            lambda hot, K: hot @ np.eye(K, k=-1),
        ],
        "The labels are used as numbers. Recode each as a vector of 0s with a single 1.": [
            lambda y, h: y[:, None] + 0 * h,
            lambda y, h: y[:, None] + 1 + 0 * h,
        ],
        "The recoded labels are all 0: no 1 is ever set.": [lambda h: 0 * h],
        "The recoded labels keep the 1s of earlier examples. Start each from zeros.": [
            lambda hot: np.maximum.accumulate(hot),
        ],
        "One class never gets its 1: the loop over the labels is off by one.": [
            lambda hot, K: hot * (np.arange(K) < K - 1),
            lambda hot, K: hot * (np.arange(K) > 0),
        ],
    }
)
PREDICTION = FORWARD + table(
    prediction={
        "It picks the smallest output.": [lambda h: h.argmin(axis=1)],
        "The labels are off by one: each is its neighbour's.": [
            lambda largest, K: (largest + 1) % K,
            lambda largest, K: (largest - 1) % K,
            lambda largest: largest + 2,
            lambda largest: largest - 1,
        ],
        "It returns the largest output itself. The label is that output's position.": [
            lambda h: h.max(axis=1),
            lambda z3: z3.max(axis=1),
        ],
        "It takes the maximum along the wrong dimension: one for each class, not each example.": [
            lambda h: h.argmax(axis=0),
        ],
        "It takes the first output above 0.5. Take the largest, even if none is that high.": [
            lambda h: (h >= 0.5).argmax(axis=1),
        ],
    }
)

# In J at λ = 0.
COST = LABELS + table(
    cost_divisor=DIVISORS,
    cost_counts=COUNTS,
    losses={
        "The (1 − y) term is missing. Outputs that should be 0 have a cost too.": [
            lambda loss_1: loss_1,
        ],
        "Only the (1 − y) term is there. Outputs that should be 1 have a cost too.": [
            lambda loss_0: loss_0,
        ],
        "One of the two log terms has the wrong sign. Each should add to the cost.": [
            lambda loss_1, loss_0: loss_1 - loss_0,
            lambda loss_0, loss_1: loss_0 - loss_1,
        ],
        "y and 1 − y have changed places, or h has become 1 − h.": [
            lambda Y, h: -(1 - Y) * np.log(h) - Y * np.log(1 - h),
        ],
        "A bracket is misplaced: the second log should be of 1 − h as a whole.": [
            lambda loss_1, Y, h: loss_1 - (1 - Y) * (1 - np.log(h)),
            lambda loss_1, Y, h: loss_1 - (1 - Y) * np.log(h),
            lambda loss_1, Y, z3: loss_1 - (1 - Y) * np.log(g(1 - z3)),
        ],
        "The logarithm is not the natural one.": [
            lambda loss_1, loss_0: (loss_1 + loss_0) / np.log(10),
            lambda loss_1, loss_0: (loss_1 + loss_0) / np.log(2),
        ],
        "It is the squared error. This exercise uses the logistic cost, with logarithms.": [
            lambda squared: 2 * squared,
            lambda squared: squared,
        ],
        EVERY_PAIR: [
            lambda Y, h: -Y.T @ np.log(h) - (1 - Y).T @ np.log(1 - h),
            lambda Y, h: -Y @ np.log(h).T - (1 - Y) @ np.log(1 - h).T,
        ],
    },
    summed={
        "Only one class counts: the loop overwrites the sum, where it should add to it.": [
            lambda losses: losses[:, -1],
        ],
        "The loop misses the first or the last class.": [
            lambda losses: losses[:, 1:],
            lambda losses: losses[:, :-1],
        ],
    },
    cost={
        "A bracket is missing: the 1/m reaches only one of the two log terms.": [
            lambda loss_1, m, loss_0: np.sum(loss_1 / m + loss_0),
            lambda loss_1, loss_0, m: np.sum(loss_1 + loss_0 / m),
            lambda loss_1, m, loss_0: np.sum(loss_1 / m - loss_0),
        ],
    },
    J={
        "The penalty ignores λ: it is there even when λ is 0.": [
            lambda cost, squares, m: cost + squares / (2 * m),
        ],
    },
    penalty={
        "The penalty lacks a bracket: Theta2's sum is not multiplied by λ/(2m), even at λ = 0.": [
            lambda factor, penalised: (
                factor * np.sum(penalised[0] ** 2) + np.sum(penalised[1] ** 2)
            ),
        ],
    },
)
COST += FORWARD

# The same, for linear regression.
LINEAR_COST = table(
    cost_divisor={
        "It divides by m, where the course divides by 2m.": [lambda m: m / 2],
        "It is not divided by the number of examples.": [lambda: 1],
        "It multiplies by m: 1/2*m is not 1/(2*m).": [lambda m: 1 / m],
    },
    losses={
        "It squares the sum of the errors, and not each one.": [
            lambda delta3: delta3.sum() ** 2 / 2
        ],
        "The errors are not squared.": [lambda delta3: delta3 / 2],
    },
    h={"It applies a sigmoid, and linear regression has none.": [lambda z3: g(z3)]},
)

# In what λ adds to J.
PENALTY = table(
    cost_part=PARTS,
    penalised={
        f"{BIAS} of Theta1.": [lambda Theta1, Theta2: [Theta1, Theta2[:, 1:]]],
        f"{BIAS} of Theta2.": [lambda Theta1, Theta2: [Theta1[:, 1:], Theta2]],
        "Theta2 is missing from it.": [lambda Theta1: [Theta1[:, 1:]]],
        "Theta1 is missing from it.": [lambda Theta2: [Theta2[:, 1:]]],
        "Theta1 stands in for Theta2.": [lambda Theta1: [Theta1[:, 1:]] * 2],
        "Theta2 stands in for Theta1.": [lambda Theta2: [Theta2[:, 1:]] * 2],
        CORNER: [
            lambda thetas: list(map(without_corner, thetas)),
            lambda Theta1, Theta2: [without_corner(Theta1), Theta2],
        ],
    },
    squares={
        "The weights are not squared.": [
            lambda weights: weights.sum(),
            lambda weights: abs(weights).sum(),
            lambda weights: 2 * weights.sum(),
        ],
        "The sum is squared. Square each weight, and then add them up.": [
            lambda penalised: sum(theta.sum() ** 2 for theta in penalised),
            lambda weights: weights.sum() ** 2,
        ],
        "A matrix product mixes different weights. Square each one by itself.": [
            lambda penalised: sum((theta.T @ theta).sum() for theta in penalised),
            lambda penalised: sum((theta @ theta.T).sum() for theta in penalised),
        ],
        "It uses the norm, which is the root of the sum of squares.": [
            lambda penalised: sum(map(np.linalg.norm, penalised)),
        ],
    },
    factor={
        "The ½ is missing: it is twice too large.": [lambda l2, m: l2 / m],
        "It is multiplied by m, not divided: 2m needs brackets, or it is added once an example.": [
            lambda l2, m: l2 / 2 * m,
        ],
        "The 1/m is missing, or the penalty is added once for every example.": [
            lambda l2: l2 / 2,
        ],
        "The 1/(2m) is missing.": [lambda l2: l2],
        "It is divided by m twice.": [lambda l2, m: l2 / (2 * m**2)],
        "λ's value is not used: it is fixed at 1, or rounded down.": [
            lambda l2, m: bool(l2) / (2 * m),
            lambda l2, m: int(l2) / (2 * m),
        ],
        "λ is squared.": [lambda l2, m: l2**2 / (2 * m)],
        "m is fixed at 5000.": [lambda l2: l2 / 10_000],
    },
    J={"It has the wrong sign: it should raise the cost.": [lambda cost, penalty: cost - penalty]},
)
