"""The matrices Θ of a network, and the flat vector that an optimiser sees.

Θ⁽ˡ⁾ has one row for each unit of layer l + 1. Its first column is the bias.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError


def unroll(thetas: Sequence[ArrayLike]) -> Array:
    """Join matrices into one vector, column by column: Octave's `[Theta1(:); Theta2(:)]`.

    Args:
        thetas: Each layer's matrix Θ.

    Example:
        >>> tl.unroll([[[1, 2], [3, 4]], [[5, 6, 7]]])
        array([1, 3, 2, 4, 5, 6, 7])
    """
    return np.concatenate([np.ravel(theta, order="F") for theta in thetas])


def roll(flat: ArrayLike, layers: Sequence[int]) -> list[Array]:
    """Cut a vector into each layer's matrix Θ. This undoes `unroll`.

    Args:
        flat: The unrolled parameters.
        layers: The number of units in each layer, from the inputs to the outputs.

    Returns:
        Views of `flat`: writing to them changes it.

    Example:
        >>> [theta.shape for theta in tl.roll(np.zeros(10285), (400, 25, 10))]
        [(25, 401), (10, 26)]
    """
    flat = np.asarray(flat)
    if flat.shape != (count(layers),):
        raise InputError(
            f"a {describe(layers)} network takes a vector of {count(layers)} parameters, "
            f"not an array of shape {flat.shape}"
        )
    return [flat[place].reshape(shape, order="F") for place, shape in _places(*layers)]


def shapes(layers: Sequence[int]) -> list[tuple[int, int]]:
    """List the shape of each Θ: layers (400, 25, 10) give (25, 401) and (10, 26)."""
    return [shape for _, shape in _places(*layers)]


def count(layers: Sequence[int]) -> int:
    """Count the parameters, biases included."""
    last_place, _ = _places(*layers)[-1]
    return int(last_place.stop)


def weight_slices(layers: Sequence[int]) -> list[slice]:
    """List where each Θ's weights lie in the flat vector. Its biases come just before them."""
    return [slice(place.start + units, place.stop) for place, (units, _) in _places(*layers)]


@lru_cache(typed=True)  # asked for several times in each evaluation
def _places(*layers: int) -> list[tuple[slice, tuple[int, int]]]:
    """List each Θ's place in the flat vector, and its shape."""
    if len(layers) < 2 or not all(isinstance(size, Integral) and size > 0 for size in layers):
        raise InputError(f"layers must be two or more whole numbers above 0, not {layers}")
    places = []
    start = 0
    for inputs, units in pairwise(map(int, layers)):
        stop = start + units * (inputs + 1)
        places.append((slice(start, stop), (units, inputs + 1)))
        start = stop
    return places


def tied(gradient: Array, layers: Sequence[int]) -> Array:
    """Give each hidden unit the gradient of its layer's first unit, in place.

    From initial weights of 0 the units' gradients are equal anyway, but for rounding. Training
    would magnify that rounding, and so hide the course's lesson on symmetry breaking.
    """
    for into, out_of in pairwise(roll(gradient, layers)):
        into[:] = into[:1]
        out_of[:, 1:] = out_of[:, 1:2]
    return gradient


def describe(layers: Sequence[int]) -> str:
    """Write the layers' sizes as in "400-25-10"."""
    return "-".join(map(str, layers))
