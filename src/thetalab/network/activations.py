"""What units compute: each hidden activation beside its slope, each output beside its cost."""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError


def sigmoid(z: ArrayLike) -> Array:
    """g(z) = 1 / (1 + e⁻ᶻ), element by element."""
    z = np.asarray(z)
    return _sigmoid(z.astype(z.dtype if z.dtype.kind == "f" else float))[()]


def sigmoid_gradient(z: ArrayLike) -> Array:
    """g'(z) = g(z) (1 - g(z)), element by element."""
    return _sigmoid_slope(sigmoid(-np.abs(z)))  # g' is even, and on this side no digit is lost


@np.errstate(over="ignore", under="ignore")  # 1 / ∞ = 0 is the right answer
def _sigmoid(z: Array) -> Array:
    np.exp(np.negative(z, out=z), out=z)
    z += 1
    return np.divide(1, z, out=z)


def _sigmoid_slope(a: Array) -> Array:
    slope = 1 - a
    slope *= a
    return slope


def _relu(z: Array) -> Array:
    return z.clip(0, np.inf, out=z)  # max(z, 0), in half of np.maximum's time


def _glorot(inputs: int, units: int) -> float:
    return math.sqrt(6 / (inputs + units))


class Activation(NamedTuple):
    apply: Callable[[Array], Array]
    """Turns z into a = g(z), in place."""
    slope: Callable[[Array], Array]
    """Given a, g'(z)."""
    epsilon: Callable[[int, int], float]
    """Given a layer's inputs and units, the range of initial weights that keeps signals alive."""
    onnx: str
    """The operator that computes it."""


ACTIVATIONS = {
    "sigmoid": Activation(_sigmoid, _sigmoid_slope, _glorot, "Sigmoid"),
    "tanh": Activation(lambda z: np.tanh(z, out=z), lambda a: 1 - a * a, _glorot, "Tanh"),
    "relu": Activation(_relu, lambda a: a > 0, lambda inputs, _: math.sqrt(6 / inputs), "Relu"),
}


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
        if activation not in ACTIVATIONS:
            names = ", ".join(ACTIVATIONS)
            raise InputError(f"activation must be one of {names}, not {activation!r}")
        if output not in OUTPUTS:
            raise InputError(f"output must be one of {', '.join(OUTPUTS)}, not {output!r}")
        return cls(ACTIVATIONS[activation], OUTPUTS[output])
