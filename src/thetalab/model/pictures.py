"""Pictures at prediction: telling them from rows of features, and doubting an answer."""

import math
from os import PathLike
from typing import Any

import numpy as np
from PIL import Image

from thetalab.base.arrays import Array
from thetalab.data.formats.picture import Picture
from thetalab.data.schema import Schema
from thetalab.model.encoder import Encoder

LONGEST = 4  # a matrix is no picture if one side is over this many times the other
SHORTEST = 4  # nor if a side is shorter than this
SURE = 0.7  # a higher probability would flag more wrong answers, and with them more right ones
FILE_OR_IMAGE = str, PathLike, bytes, Image.Image


def as_pictures(X: Any, schema: Schema) -> list[Picture] | None:
    """Return the pictures that X holds, or None if X holds rows of raw features."""
    if schema.image is None:
        return None
    if isinstance(X, FILE_OR_IMAGE):
        return [X]
    if (isinstance(X, list | tuple) or np.ndim(X) == 1) and any(map(_is_one_picture, X[:1])):
        return list(X)
    shape = np.shape(X)
    if len(shape) < 2 or hasattr(X, "columns"):
        return None
    if len(shape) == 2:
        return None if _holds_rows(shape, schema) else [np.asarray(X)]
    # A stack that is shaped as the training arrays were holds raw pixels, on their scale.
    if shape[1:3] == (schema.image.height, schema.image.width) and not schema.from_pictures:
        return None
    is_one = len(shape) == 3 and (shape[2] <= 4 or schema.image.channels > 1)
    return [np.asarray(X)] if is_one else list(np.asarray(X))


def _is_one_picture(item: Any) -> bool:
    return isinstance(item, FILE_OR_IMAGE) or (isinstance(item, np.ndarray) and item.ndim > 1)


def _holds_rows(shape: tuple[int, ...], schema: Schema) -> bool:
    """Say whether a matrix of this shape holds rows of pixels, and is not one grey picture.

    Rows of the wrong width count as rows too, so that they are refused and not read as a picture.
    """
    m, n = shape
    is_flattened_square = m != n and n - math.isqrt(n) ** 2 <= 1  # perhaps with a column of ones
    is_narrow = min(shape) < max(SHORTEST, max(shape) / LONGEST)
    return n == schema.width or is_narrow or (is_flattened_square and not schema.from_pictures)


def doubt(model: Encoder, row: Array, probabilities: Array) -> str | None:
    """Say why the answer for one picture is unsure, if it is."""
    first, second = np.argsort(-probabilities)[:2]
    names = model.task.names
    schema = model.schema
    if schema.image and schema.like_mnist:
        from thetalab.data.handwriting import lies_on_its_side

        if lies_on_its_side(schema.image.to_images(row)[0]):
            return "it is much wider than tall: is it on its side, or more than one digit?"
    if probabilities[first] < SURE:
        return " or ".join(f"{names[k]} ({probabilities[k]:.0%})" for k in (first, second))
    return None
