"""What units compute: each hidden activation beside its slope, each output beside its cost."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.base.plugins import Registry

Elementwise: TypeAlias = Callable[[Array], Array]


def sigmoid(z: ArrayLike) -> Array:
    """Compute g(z) = 1 / (1 + e⁻ᶻ), element by element.

    Args:
        z: A number, or an array of any shape.

    Example:
        >>> tl.sigmoid([-1000, 0, 1000])
        array([0. , 0.5, 1. ])
    """
    z = np.asarray(z)
    return _sigmoid(z.astype(z.dtype if z.dtype.kind == "f" else float))[()]


def sigmoid_gradient(z: ArrayLike) -> Array:
    """Compute the sigmoid's slope g'(z) = g(z) (1 - g(z)), element by element.

    Args:
        z: A number, or an array of any shape.

    Example:
        >>> print(tl.sigmoid_gradient(0))
        0.25
    """
    return _sigmoid_slope(sigmoid(-np.abs(z)))  # g' is even, and on this side no digit is lost


class Activation(NamedTuple):
    """A hidden unit's function, as `register_activation` was told of it."""

    apply: Elementwise
    """Given z, returns a = g(z)."""
    slope: Elementwise
    """Returns g'(z), given the array that was passed to `apply`, which may now hold g(z)."""
    epsilon: Callable[[int, int], float]
    """Given a layer's numbers of inputs and units, returns the range of its initial weights."""
    onnx: str | None


ACTIVATIONS = Registry[Activation]("activation")


def _glorot(inputs: int, units: int) -> float:
    return math.sqrt(6 / (inputs + units))


def _he(inputs: int, units: int) -> float:
    return math.sqrt(6 / inputs)


def register_activation(
    name: str,
    g: Elementwise,
    slope: Elementwise,
    *,
    epsilon: Callable[[int, int], float] = _glorot,
    onnx: str | None = None,
    in_place: bool = False,
) -> None:
    """Add an activation for hidden units, which `model.activation` and `activation=` can name.

    Call it in the project's pipeline/plugins.py, where every command finds it.

    Args:
        name: What to call it. A built-in name cannot be taken.
        g: Returns g(z) for an array z, element by element.
        slope: Returns g'(z) for an array z, element by element.
        epsilon: Given a layer's numbers of inputs and units, returns the range of its initial
            weights, unless `train.epsilon` sets that. The default is √(6/(inputs + units)).
        onnx: The ONNX operator that computes g, if there is one. Export needs it.
        in_place: True if `g` overwrites z with g(z), to save time. `slope` is then given g(z).

    Example:
        >>> tl.register_activation("softplus", lambda z: np.logaddexp(0, z), tl.sigmoid)
        >>> f = tl.Objective([[1], [2]], [0, 1], (1, 2, 1), 1, "float64", activation="softplus")
        >>> tl.check_gradient(f, np.ones(7)).passed
        True
    """
    if not in_place:
        g = partial(_on_a_copy, g)
        slope = partial(_on_a_copy, slope)
    ACTIVATIONS.add(name, Activation(g, slope, epsilon, onnx))


def _on_a_copy(function: Elementwise, z: Array) -> Array:
    """Call a user's function so that it can neither change z nor the precision of training."""
    return np.asarray(function(z.copy()), z.dtype)


@np.errstate(over="ignore", under="ignore")  # 1 / ∞ = 0 is the right answer
def _sigmoid(z: Array) -> Array:
    np.exp(np.negative(z, out=z), out=z)
    z += 1
    return np.divide(1, z, out=z)


def _sigmoid_slope(a: Array) -> Array:
    slope = 1 - a
    slope *= a
    return slope


def _tanh(z: Array) -> Array:
    return np.tanh(z, out=z)


def _tanh_slope(a: Array) -> Array:
    return np.asarray(1 - a * a)


def _relu(z: Array) -> Array:
    return z.clip(0, np.inf, out=z)  # max(z, 0), in half of np.maximum's time


def _relu_slope(a: Array) -> Array:
    return a > 0


register_activation("sigmoid", _sigmoid, _sigmoid_slope, onnx="Sigmoid", in_place=True)
register_activation("tanh", _tanh, _tanh_slope, onnx="Tanh", in_place=True)
register_activation("relu", _relu, _relu_slope, epsilon=_he, onnx="Relu", in_place=True)
ACTIVATIONS.open_to_users()


def _sigmoid_output(z: Array, Y: Array) -> tuple[Array, Array]:
    # -y log h - (1 - y) log(1 - h)  =  max(z, 0) - y z + log(1 + exp(-|z|)), for any size of z
    terms = z.clip(0, np.inf) - Y * z + np.log1p(np.exp(-np.abs(z)))
    return sigmoid(z), terms.sum(axis=1)


def _softmax_output(z: Array, Y: Array) -> tuple[Array, Array]:
    # -y log h  =  y (log Σ exp(z) - z), which no shift of a row of z changes
    z = z - z.max(axis=1, keepdims=True)
    powers = np.exp(z)
    total = powers.sum(axis=1, keepdims=True)
    return powers / total, (Y * (np.log(total) - z)).sum(axis=1)


def _linear_output(z: Array, Y: Array) -> tuple[Array, Array]:
    return z, np.square(z - Y).sum(axis=1) / 2


OUTPUTS = {"sigmoid": _sigmoid_output, "softmax": _softmax_output, "linear": _linear_output}
"""Each turns the logits z and targets Y into the outputs h, and each example's cost.

The cost is matched to the output, so that the output error is h - Y for all of them.
"""


class Units(NamedTuple):
    """What a network's hidden units and its outputs compute."""

    g: Activation
    output: Callable[[Array, Array], tuple[Array, Array]]

    @classmethod
    def named(cls, activation: str, output: str) -> Self:
        """Look both up, and refuse a name that is unknown."""
        if output not in OUTPUTS:
            raise InputError(f"output must be one of {', '.join(OUTPUTS)}, not {output!r}")
        return cls(ACTIVATIONS.named(activation, "activation"), OUTPUTS[output])
