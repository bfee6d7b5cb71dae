"""The one decision on how to scale features, made from the training split."""

import numpy as np

from thetalab.data.schema import Preprocessing, row_chunks
from thetalab.network.parameters import Array

UNIT_RANGE = (-0.5, 1.5)  # pixels of 0 to 1, with room for the overshoot of resizing


def white_level(X: Array) -> float:
    """The raw value of a white pixel."""
    brightest = float(X.max())
    if brightest <= UNIT_RANGE[1]:
        return 1.0
    return 255.0 if 64 < brightest <= 255 else brightest


def choose_preprocessing(X: Array, is_image: bool, scaling: str, deskew: bool) -> Preprocessing:
    white = white_level(X)
    if scaling == "auto":
        pixels = is_image and X.min() >= UNIT_RANGE[0] * white
        scaling = "standard" if not pixels else "none" if white == 1 else "pixels"
    offset, scale = np.zeros(X.shape[1]), np.ones(X.shape[1])
    if scaling == "pixels":
        scale *= white
    elif scaling == "standard":
        offset = X.mean(axis=0, dtype=float)
        squares = np.sum([((X[rows] - offset) ** 2).sum(axis=0) for rows in row_chunks(X)], axis=0)
        varies = (X.max(axis=0) > X.min(axis=0)) & (squares > 0)  # a constant just becomes 0
        scale[varies] = np.sqrt(squares[varies] / len(X))
    return Preprocessing(scaling, tuple(offset.tolist()), tuple(scale.tolist()), deskew)
