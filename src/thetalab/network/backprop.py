"""Forward propagation and backpropagation, for a block of m examples.

An example is a row. With layers of s₁ … s_L units, counted from 0 in the code:

    X         m × s₁                the inputs, a⁽¹⁾
    Y         m × s_L               the targets, 0 or 1
    theta     s_{l+1} × (s_l + 1)   one layer's Θ; theta[:, 0] is the bias
    a         m × s_l               a layer's activations
    delta     m × s_{l+1}           the errors of the layer that theta feeds

Results go into the buffers of a `Workspace`, so that training allocates nothing.
"""

from collections.abc import Sequence

import numpy as np

from thetalab.network.activations import ACTIVATIONS, OUTPUTS
from thetalab.network.parameters import Array


class Workspace:
    """Buffers for m examples: an m × s array of each kind for every layer after the input."""

    def __init__(self, m: int, layers: Sequence[int], dtype: np.dtype) -> None:
        self.a = [np.empty((m, units), dtype) for units in layers[1:]]
        self.delta = [np.empty_like(a) for a in self.a]
        self.scratch = [np.empty_like(a) for a in self.a]
        self.ones = np.ones(m, dtype)


def forward(thetas: Sequence[Array], X: Array, activation: str, work: Workspace) -> list[Array]:
    """Every layer's values: X, the hidden layers' activations, and last the output logits z."""
    g = ACTIVATIONS[activation].apply
    a = [X]
    for layer, theta in enumerate(thetas):
        z = np.matmul(a[layer], theta[:, 1:].T, out=work.a[layer])  # z = Θ [1; a]
        z += theta[:, 0]
        a.append(z if layer == len(thetas) - 1 else g(z))
    return a


def output_error(
    z: Array, Y: Array, weights: Array | None, output: str, work: Workspace
) -> tuple[float, Array]:
    """The examples' summed cost, and the output error δ⁽ᴸ⁾ = h - Y, which replaces z."""
    loss = work.delta[-1]
    delta = OUTPUTS[output](z, Y, loss, work.scratch[-1])
    delta -= Y
    if weights is not None:
        loss *= weights[:, None]
        delta *= weights[:, None]
    return float(loss.sum(dtype=np.float64)), delta


def backward(
    thetas: Sequence[Array], a: Sequence[Array], delta: Array, activation: str, work: Workspace
) -> list[Array]:
    """Every layer's errors, carried back from the output error `delta`."""
    slope = ACTIVATIONS[activation].slope
    deltas = [delta]
    for layer in reversed(range(1, len(thetas))):
        # δ⁽ˡ⁾ = (Θ⁽ˡ⁾ without its bias)ᵀ δ⁽ˡ⁺¹⁾ ⊙ g'(z⁽ˡ⁾)
        delta = np.matmul(delta, thetas[layer][:, 1:], out=work.delta[layer - 1])
        delta *= slope(a[layer], work.scratch[layer - 1])
        deltas.insert(0, delta)
    return deltas


def accumulate(a: Array, delta: Array, Delta: Array, work: Workspace) -> None:
    """Fill one layer's Δ with Σᵢ δ⁽ˡ⁺¹⁾ [1; a⁽ˡ⁾]ᵀ: the gradient of the summed cost."""
    np.matmul(delta.T, work.ones, out=Delta[:, 0])
    np.matmul(delta.T, a, out=Delta[:, 1:])
