"""Mistakes that students make in backpropagation, in tables like those of cost_mistakes.py."""

from typing import Literal

import numpy as np

from thetalab.base.arrays import Array
from thetalab.checker import cost_mistakes as cost
from thetalab.checker.cost_mistakes import other_order, table, without_corner
from thetalab.checker.reference import Case, Made, g, slope, with_ones, work_out

WRONG_END = "δ2 drops the wrong end. The bias unit, which gets no error, is the first."
OTHER_ORDER = (
    "The unrolling: the numbers are right, but in another order than the parameters came in. "
    "Use rows both times, or columns both times."
)


def _swapped(case: Case, made: Made, layer: int, order: Literal["F", "C"]) -> Array:
    """Return a layer's gradient as it is read from a vector that has Theta2's in front."""
    first, last = (work_out("regularised", made, each, case) for each in (0, -1))
    parts = np.split(np.append(last.ravel(order), first.ravel(order)), [first.size])
    return parts[layer].reshape((first, last)[layer].shape, order=order)


UNROLLING = table(
    returned={
        OTHER_ORDER: [
            lambda regularised: other_order(regularised, "F", "C"),
            lambda regularised: other_order(regularised, "C", "F"),
        ],
        "The unrolling: Theta2's gradient comes first. Keep the order of the parameters.": [
            lambda case, made, layer: _swapped(case, made, layer, "F"),
            lambda case, made, layer: _swapped(case, made, layer, "C"),
        ],
    }
)

# In the gradient at λ = 0.
GRADIENT = UNROLLING + table(gradient_divisor=cost.DIVISORS) + cost.LABELS
GRADIENT += table(
    gradient_counts=cost.COUNTS,
    slopes={
        "g′ is applied to a in place of z. sigmoidGradient takes z, from before the sigmoid.": [
            lambda units: slope(units),
        ],
        "δ2 lacks its factor g′(z), the sigmoid's gradient.": [lambda: 1],
        "δ2 uses the sigmoid g in place of its gradient g′.": [lambda units: units],
        "g′ is worked out as z(1 − z). That form holds for the activation a, not for z.": [
            lambda z2: z2 * (1 - z2),
        ],
        "g′ is not the sigmoid's gradient: check its two factors.": [
            lambda units: 1 - units,
            lambda units: units * (1 + units),
            lambda units: 1 - units**2,
            lambda units, z2: units * g(1 - z2),
        ],
        "g′ is one unit out: the bias unit belongs at the front, on both sides of the product.": [
            lambda z2: slope(with_ones(z2))[:, :-1],
            lambda z2: slope(np.roll(with_ones(z2), -1, axis=1))[:, 1:],
        ],
        "g′ is of one example alone. Each example has its own z.": [
            lambda z2: slope(z2[0]),
            lambda z2: slope(z2[-1]),
        ],
    },
    back={WRONG_END: [lambda delta3, Theta2: delta3 @ Theta2[:, :-1]]},
    delta2={
        WRONG_END: [
            lambda delta3, Theta2, z2: (delta3 @ Theta2 * slope(with_ones(z2)))[:, :-1],
            lambda delta3, Theta2, a2: (delta3 @ Theta2 * a2 * (1 - a2))[:, :-1],
        ],
    },
    delta3={
        "The output error δ3 has a factor g′. With this cost it cancels: none is needed.": [
            lambda h, Y, z3: (h - Y) * slope(z3),
            lambda h, Y: (h - Y) * slope(h),
        ],
        "The output error uses z in place of the activation: the sigmoid is missing.": [
            lambda z3, Y: z3 - Y,
        ],
        "The output error uses the predicted class. It should use the outputs h themselves.": [
            lambda h, Y: (h >= 0.5) - 1.0 * Y,
            lambda K, prediction, Y: np.eye(K)[prediction] - Y,
        ],
        "The output error has lost its sign.": [lambda h, Y: np.abs(h - Y)],
    },
    inputs={
        "Δ is built from z, in place of the activation a.": [
            lambda z2, layer, a1: with_ones(z2) if layer else a1,
        ],
    },
    Delta={
        "The bias column is left at zero. It has a gradient too; it only has no penalty.": [
            lambda products, outside_bias: products * outside_bias,
        ],
        "Δ starts from ones, or from the weights. It should start from zeros.": [
            lambda products: products + 1,
            lambda products, theta: products + theta,
        ],
    },
    gradient_divisor={
        "The 1/m reaches only some of the columns. The bias column needs it as the others do.": [
            lambda outside_bias, m: np.where(outside_bias, m, 1),
            lambda outside_bias, m: np.where(outside_bias, 1, m),
        ],
    },
    regularised={
        "The term in λ replaces the gradient. It should be added to it.": [
            lambda gradient, outside_bias, rate, pulled: gradient * ~outside_bias + rate * pulled,
        ],
        "The regularisation ignores λ: it is there even when λ is 0.": [
            lambda gradient, pulled, m: gradient + pulled / m,
        ],
    },
)

# In what λ adds to the gradient.
REGULARISED = table(
    gradient_part=cost.PARTS,
    pulled={
        cost.CORNER: [lambda theta: without_corner(theta)],
        "The bias column gets λ/m added: it was filled with ones, where zeros belong.": [
            lambda theta: with_ones(theta[:, 1:]),
        ],
        "The term is one column out: its zeros are last, and belong in the bias column.": [
            lambda theta, outside_bias: np.roll(theta * outside_bias, -1, axis=1),
        ],
        "The weights are squared. The derivative of a square is not a square.": [
            lambda theta, outside_bias: theta**2 * outside_bias,
        ],
        "The weights are summed. Each weight's gradient gets a term from that weight alone.": [
            lambda theta, outside_bias: theta[:, 1:].sum() * outside_bias + 0 * theta,
        ],
        "The term is made from the gradient. It should be made from the weights.": [
            lambda gradient, outside_bias: gradient * outside_bias,
            lambda Delta, outside_bias: Delta * outside_bias,
        ],
    },
    rate={
        "It has a ½. The penalty's ½ cancels when the square is differentiated.": [
            lambda l2, m: l2 / (2 * m),
        ],
        "The 1/m is missing from the term in λ.": [lambda l2: l2],
        "The term in λ is divided by m twice.": [lambda l2, m: l2 / m**2],
        "The term in λ is multiplied by m.": [lambda l2, m: l2 * m],
        "The term in λ is twice too large.": [lambda l2, m: 2 * l2 / m],
        "The term in λ has the wrong sign.": [lambda l2, m: -l2 / m],
        "m is fixed at 5000.": [lambda l2: l2 / 5000],
    },
)
REGULARISED += UNROLLING
