"""The course's nnCostFunction: forward propagation, the cost, backpropagation and the penalty.

An example is a row. With layers of s₁ … s_L units, counted from 0 in the code:

    X         m × s₁                the inputs, a⁽¹⁾; they may be sparse
    Y         m × s_L               the targets
    theta     s_{l+1} × (s_l + 1)   one layer's Θ; theta[:, 0] is the bias
    z         m × s_l               a layer's weighted inputs, Θ [1; a] of the layer before it
    a         m × s_l               a layer's activations, g(z)
    delta     m × s_{l+1}           the errors of the layer that theta feeds, divided by m
    Delta     as theta              Σᵢ δ⁽ˡ⁺¹⁾ [1; a⁽ˡ⁾]ᵀ, summed over the examples
    masks[l]  m × s_l               for dropout: 0 for a dropped unit, 1/(1 - p) for the others
"""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from thetalab.base.arrays import Array, Matrix, is_sparse
from thetalab.network.activations import Activation, Units
from thetalab.network.examples import Examples
from thetalab.network.parameters import roll

Thetas: TypeAlias = Sequence[Array]
Masks: TypeAlias = Mapping[int, Matrix] | None


def cost_and_gradient(
    thetas: Thetas, examples: Examples, l2: float, m: float, units: Units, masks: Masks = None
) -> tuple[float, Array]:
    """Compute J = (1/m) Σᵢ costᵢ + λ/(2m) Σ (weights outside the bias columns)², and ∂J/∂Θ.

    The gradient is unrolled. Given only some of the m examples, it finds their part of both.
    """
    z, a = forward(thetas, examples.X, units.g, masks)
    J, delta = output_error(z[-1], examples, m, units)
    deltas = backward(thetas, z, delta, units.g, masks)

    layers = [examples.X.shape[1], *map(len, thetas)]
    gradient = np.empty(sum(theta.size for theta in thetas), delta.dtype)
    for layer, Delta in enumerate(roll(gradient, layers)):
        accumulate(Delta, deltas[layer], a[layer])
        if l2:
            Delta[:, 1:] += l2 / m * thetas[layer][:, 1:]
    return J + penalty(thetas, l2, m), gradient


def forward(
    thetas: Thetas, X: Matrix, g: Activation, masks: Masks = None
) -> tuple[list[Array], list[Array]]:
    """Compute each layer's z, and each layer's a but the output's. z[-1] holds the logits.

    z[0] is only a placeholder. A built-in g overwrites a hidden layer's z with g(z), from which
    its slope is found with less work.
    """
    *hidden, last = thetas
    z = [X]
    a = [_kept(X, 0, masks)]
    for layer, theta in enumerate(hidden, start=1):
        z.append(a[-1] @ theta[:, 1:].T)  # z = Θ [1; a]
        z[-1] += theta[:, 0]
        a.append(_kept(g.apply(z[-1]), layer, masks))
    # The logits are stored by column, since their rows are short and slow to go along.
    z.append(np.asfortranarray(a[-1] @ last[:, 1:].T))
    z[-1] += last[:, 0]
    return z, a


def output_error(logits: Array, examples: Examples, m: float, units: Units) -> tuple[float, Array]:
    """Compute J without its penalty, and the output error δ⁽ᴸ⁾ = h - Y."""
    h, costs = units.output(logits, examples.Y)
    delta = h - examples.Y
    if examples.weights is not None:
        costs *= examples.weights
        delta *= examples.weights[:, None]
    delta /= m
    return float(costs.sum(dtype=float)) / m, delta


def backward(
    thetas: Thetas, z: Sequence[Array], delta: Array, g: Activation, masks: Masks = None
) -> list[Array]:
    """Compute every layer's errors: δ⁽ˡ⁾ = (Θ⁽ˡ⁾ without its bias)ᵀ δ⁽ˡ⁺¹⁾ ⊙ g'(z⁽ˡ⁾)."""
    deltas = [delta]
    for layer in reversed(range(1, len(thetas))):
        delta = deltas[0] @ thetas[layer][:, 1:]
        delta *= g.slope(z[layer])
        deltas.insert(0, _kept(delta, layer, masks))
    return deltas


def accumulate(Delta: Array, delta: Array, a: Matrix) -> None:
    """Fill in one layer's Δ = Σᵢ δ⁽ˡ⁺¹⁾ [1; a⁽ˡ⁾]ᵀ."""
    Delta[:, 0] = np.ones(len(delta), delta.dtype) @ delta
    if is_sparse(a):
        Delta[:, 1:] = delta.T @ a
    else:
        np.matmul(delta.T, a, out=Delta[:, 1:])


def penalty(thetas: Thetas, l2: float, m: float) -> float:
    """Compute the regularisation term, which spares the bias columns."""
    weights = (theta[:, 1:].ravel("F") for theta in thetas)
    return l2 / (2 * m) * sum(float(w @ w) for w in weights) if l2 else 0.0


def _kept(values: Array, layer: int, masks: Masks) -> Array:
    """Apply dropout. A dropped unit passes no activation forward, and so no error back."""
    return values * masks[layer] if masks and layer in masks else values
