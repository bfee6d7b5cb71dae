"""All that a model must know of its data: the columns, the preprocessing and the classes."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from thetalab.data.images import ImageLayout, deskew
from thetalab.network.parameters import Array

CHUNK = 1 << 21  # cells preprocessed at a time


@dataclass(frozen=True)
class Preprocessing:
    """Raw features x become (x - offset) / scale, after deskewing if there is any."""

    scaling: str
    offset: tuple[float, ...]
    scale: tuple[float, ...]
    deskew: bool

    def to_raw(self, theta: Array) -> Array:
        """The first layer's Θ with the scaling folded in, so that it takes raw features."""
        weights = theta[:, 1:] / np.array(self.scale)
        return np.column_stack([theta[:, 0] - weights @ self.offset, weights])

    def from_raw(self, theta: Array) -> Array:
        """The inverse of `to_raw`."""
        weights = theta[:, 1:]
        return np.column_stack([theta[:, 0] + weights @ self.offset, weights * self.scale])

    def describe(self) -> str:
        scaling = {
            "none": "features used as they are",
            "pixels": f"pixels divided by {self.scale[0]:g}",
            "standard": "features standardised by the training split's means and deviations",
        }[self.scaling]
        return f"images deskewed, {scaling}" if self.deskew else scaling


@dataclass(frozen=True)
class Schema:
    """`labels` are the classes as given, in the order of the outputs; people see `names`."""

    labels: tuple[int | str, ...]
    names: tuple[str, ...]
    feature_names: tuple[str, ...] | None
    label_column: str | int | None
    image: ImageLayout | None
    white: float
    """The raw value of a white pixel."""
    like_mnist: bool
    preprocessing: Preprocessing

    @property
    def width(self) -> int:
        return len(self.preprocessing.scale)

    def inputs(self, X: Array, dtype: DTypeLike) -> Array:
        """The network's inputs for raw features X."""
        offset, scale = np.array(self.preprocessing.offset), np.array(self.preprocessing.scale)
        inputs = np.empty(X.shape, dtype)
        for rows in row_chunks(X):
            chunk = X[rows].astype(float)
            if self.preprocessing.deskew and self.image:
                chunk = self.image.to_rows(deskew(self.image.to_images(chunk)))
            with np.errstate(over="ignore"):  # training and prediction both report it
                inputs[rows] = (chunk - offset) / scale
        return inputs

    def to_plain(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Schema":
        parts: dict[str, Any] = {
            "image": plain["image"] and ImageLayout(**plain["image"]),
            "preprocessing": Preprocessing(**_with_tuples(plain["preprocessing"])),
        }
        return cls(**_with_tuples(plain) | parts)


def row_chunks(X: Array) -> list[slice]:
    rows = max(1, CHUNK // X.shape[1])
    return [slice(start, start + rows) for start in range(0, len(X), rows)]


def _with_tuples(plain: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in plain.items()}
