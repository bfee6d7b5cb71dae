"""Mistakes that students make in backpropagation, in tables like those of cost_mistakes.py."""

from typing import Literal

import numpy as np

from thetalab.base.arrays import Array
from thetalab.checker import cost_mistakes as cost
from thetalab.checker.cost_mistakes import other_order, table, without_corner
from thetalab.checker.reference import Working, g, slope, with_ones

WRONG_END = "δ2 drops the wrong end. The bias unit, which gets no error, is the first."
OTHER_ORDER = (
    "The unrolling: the numbers are right, but in another order than the parameters came in. "
    "Use rows both times, or columns both times."
)


def _swapped(w: Working, order: Literal["F", "C"]) -> Array:
    """Return this layer's gradient as it is read from a vector that has Theta2's in front."""
    last, first = (Working(w.case, w.made, layer).regularised.ravel(order) for layer in (-1, 0))
    parts = np.split(np.concatenate([last, first]), [first.size])
    return np.asarray(parts[w.layer].reshape(w.theta.shape, order=order))


UNROLLING = table(
    returned={
        OTHER_ORDER: [
            lambda w: other_order(w.regularised, "F", "C"),
            lambda w: other_order(w.regularised, "C", "F"),
        ],
        "The unrolling: Theta2's gradient comes first. Keep the order of the parameters.": [
            lambda w: _swapped(w, "F"),
            lambda w: _swapped(w, "C"),
        ],
    }
)

# In the gradient at λ = 0.
GRADIENT = UNROLLING + cost.averaging("gradient", lambda w: w.Delta) + cost.LABELS
GRADIENT += table(
    slopes={
        "g′ is applied to a in place of z. sigmoidGradient takes z, from before the sigmoid.": [
            lambda w: slope(w.units),
        ],
        "δ2 lacks its factor g′(z), the sigmoid's gradient.": [lambda w: 1],
        "δ2 uses the sigmoid g in place of its gradient g′.": [lambda w: w.units],
        "g′ is worked out as z(1 − z). That form holds for the activation a, not for z.": [
            lambda w: w.z2 * (1 - w.z2),
        ],
        "g′ is not the sigmoid's gradient: check its two factors.": [
            lambda w: 1 - w.units,
            lambda w: w.units * (1 + w.units),
            lambda w: 1 - w.units**2,
            lambda w: w.units * g(1 - w.z2),
        ],
        "g′ is one unit out: the bias unit belongs at the front, on both sides of the product.": [
            lambda w: slope(with_ones(w.z2))[:, :-1],
            lambda w: slope(np.roll(with_ones(w.z2), -1, axis=1))[:, 1:],
        ],
        "g′ is of one example alone. Each example has its own z.": [
            lambda w: slope(w.z2[0]),
            lambda w: slope(w.z2[-1]),
        ],
    },
    back={WRONG_END: [lambda w: w.delta3 @ w.thetas[1][:, :-1]]},
    delta2={
        WRONG_END: [
            lambda w: (w.delta3 @ w.thetas[1] * slope(with_ones(w.z2)))[:, :-1],
            lambda w: (w.delta3 @ w.thetas[1] * w.a2 * (1 - w.a2))[:, :-1],
        ],
    },
    delta3={
        "The output error δ3 has a factor g′. With this cost it cancels: none is needed.": [
            lambda w: (w.h - w.Y) * slope(w.z3),
            lambda w: (w.h - w.Y) * slope(w.h),
        ],
        "The output error uses z in place of the activation: the sigmoid is missing.": [
            lambda w: w.z3 - w.Y,
        ],
        "The output error uses the predicted class. It should use the outputs h themselves.": [
            lambda w: (w.h >= 0.5) - 1.0 * w.Y,
            lambda w: np.eye(w.K)[w.prediction] - w.Y,
        ],
        "The output error has lost its sign.": [lambda w: np.abs(w.h - w.Y)],
    },
    inputs={
        "Δ is built from z, in place of the activation a.": [
            lambda w: with_ones(w.z2) if w.layer else w.a1,
        ],
    },
    Delta={
        "The bias column is left at zero. It has a gradient too; it only has no penalty.": [
            lambda w: w.delta.T @ w.inputs * w.outside_bias,
        ],
        "Only one example counts: the loop overwrites Δ, where it should accumulate.": [
            lambda w: np.outer(w.delta[-1], w.inputs[-1]),
            lambda w: np.outer(w.delta[0], w.inputs[0]),
            lambda w: w.m * np.outer(w.delta[0], w.inputs[0]),
            lambda w: w.m * np.outer(w.delta[-1], w.inputs[-1]),
        ],
        "The loop misses the first or the last example.": [
            lambda w: w.delta[1:].T @ w.inputs[1:],
            lambda w: w.delta[:-1].T @ w.inputs[:-1],
        ],
        "Δ starts from ones, or from the weights. It should start from zeros.": [
            lambda w: w.delta.T @ w.inputs + 1,
            lambda w: w.delta.T @ w.inputs + w.theta,
        ],
    },
    gradient={
        "The 1/m is inside the loop, so early examples are divided again and again.": [
            lambda w: w.delta.T * float(w.m) ** np.arange(-w.m, 0) @ w.inputs,
        ],
        "The 1/m reaches only some of the columns. The bias column needs it as the others do.": [
            lambda w: w.Delta / np.where(w.outside_bias, w.m, 1),
            lambda w: w.Delta / np.where(w.outside_bias, 1, w.m),
        ],
    },
    regularised={
        "The term in λ replaces the gradient. It should be added to it.": [
            lambda w: w.gradient * ~w.outside_bias + w.pull,
        ],
        "The regularisation ignores λ: it is there even when λ is 0.": [
            lambda w: w.gradient + w.pulled / w.m,
        ],
    },
)

# In what λ adds to the gradient.
REGULARISED = table(
    pulled={
        f"{cost.BIAS}.": [lambda w: w.theta],
        "Only the bias column is regularised.": [lambda w: w.theta * ~w.outside_bias],
        cost.ROW: [
            lambda w: w.theta * (np.arange(len(w.theta)) > 0)[:, None],
            lambda w: w.theta * w.outside_bias * (np.arange(len(w.theta)) > 0)[:, None],
        ],
        cost.LAST: [lambda w: w.theta * w.outside_bias[::-1]],
        cost.TWO: [lambda w: w.theta * (np.arange(w.theta.shape[1]) > 1)],
        cost.CORNER: [lambda w: without_corner(w.theta)],
        "The bias column gets λ/m added: it was filled with ones, where zeros belong.": [
            lambda w: with_ones(w.theta[:, 1:]),
        ],
        "The term is one column out: its zeros are last, and belong in the bias column.": [
            lambda w: np.roll(w.theta * w.outside_bias, -1, axis=1),
        ],
        "The weights are squared. The derivative of a square is not a square.": [
            lambda w: w.theta**2 * w.outside_bias,
        ],
        "The weights are summed. Each weight's gradient gets a term from that weight alone.": [
            lambda w: w.theta[:, 1:].sum() * w.outside_bias + 0 * w.theta,
        ],
        "The term is made from the gradient. It should be made from the weights.": [
            lambda w: w.gradient * w.outside_bias,
            lambda w: w.Delta * w.outside_bias,
        ],
    },
    pull={
        "It has a ½. The penalty's ½ cancels when the square is differentiated.": [
            lambda w: w.l2 / (2 * w.m) * w.pulled,
        ],
        "The 1/m is missing from the term in λ.": [lambda w: w.l2 * w.pulled],
        "The term in λ is divided by m twice.": [lambda w: w.l2 / w.m**2 * w.pulled],
        "The term in λ is multiplied by m.": [lambda w: w.l2 * w.m * w.pulled],
        "The term in λ is twice too large.": [lambda w: 2 * w.l2 / w.m * w.pulled],
        "The term in λ has the wrong sign.": [lambda w: -w.l2 / w.m * w.pulled],
        "m is fixed at 5000.": [lambda w: w.l2 / 5000 * w.pulled],
    },
)
REGULARISED += UNROLLING
