"""The matrices Θ of a network, and the flat vector that an optimiser sees.

Θ⁽ˡ⁾ has one row for each unit of layer l + 1. Its first column is the bias.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError


def shapes(layers: Sequence[int]) -> list[tuple[int, int]]:
    """The shape of each Θ: layers (400, 25, 10) give (25, 401) and (10, 26)."""
    return _shapes(*layers)


@lru_cache(typed=True)  # asked for several times in each evaluation
def _shapes(*layers: int) -> list[tuple[int, int]]:
    if len(layers) < 2 or not all(isinstance(size, Integral) and size > 0 for size in layers):
        raise InputError(f"layers must be two or more whole numbers above 0, not {layers}")
    return [(int(units), int(inputs) + 1) for inputs, units in pairwise(layers)]


def count(layers: Sequence[int]) -> int:
    """The number of parameters, biases included."""
    return sum(rows * columns for rows, columns in shapes(layers))


def tied(gradient: Array, layers: Sequence[int]) -> Array:
    """With each hidden unit given its layer's first one's slopes.

    From weights of 0 they are equal anyway, but for rounding, which training would magnify.
    """
    for into, out_of in pairwise(roll(gradient, layers)):
        into[:], out_of[:, 1:] = into[:1], out_of[:, 1:2]
    return gradient


def describe(layers: Sequence[int]) -> str:
    return "-".join(map(str, layers))


def unroll(thetas: Sequence[ArrayLike]) -> Array:
    """Each Θ column by column, layer after layer: Octave's ``[Theta1(:); Theta2(:)]``."""
    return np.concatenate([np.ravel(theta, order="F") for theta in thetas])


def roll(flat: ArrayLike, layers: Sequence[int]) -> list[Array]:
    """The inverse of `unroll`. The matrices are views: writing to them changes `flat`."""
    flat = np.asarray(flat)
    if flat.shape != (count(layers),):
        raise InputError(
            f"a {describe(layers)} network takes a vector of {count(layers)} parameters, "
            f"not an array of shape {flat.shape}"
        )
    thetas, start = [], 0
    for rows, columns in shapes(layers):
        thetas.append(flat[start : start + rows * columns].reshape((rows, columns), order="F"))
        start += rows * columns
    return thetas


def weight_slices(layers: Sequence[int]) -> list[slice]:
    """Where each Θ's weights lie in the flat vector. Its biases come just before them."""
    ends = accumulate(rows * columns for rows, columns in shapes(layers))
    return [slice(end - a * b, end) for end, (a, b) in zip(ends, pairwise(layers), strict=True)]
