"""What a model knows of its raw features."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from thetalab.base.arrays import ImageLayout, Matrix
from thetalab.data.columns import Column
from thetalab.data.dataset import Dataset, restored
from thetalab.data.images.pixels import look_like_mnist, white_level


@dataclass(frozen=True)
class Schema:
    width: int
    feature_names: tuple[str, ...] | None
    label_column: str | int | None
    image: ImageLayout | None
    white: float = 1.0
    """The raw value of a white pixel."""
    like_mnist: bool = False
    columns: tuple[Column, ...] = ()
    """Every column of the training table. Images and array files have none."""
    encoding: str | None = None
    """The training file's, if it had to be given. It is tried for files that are not UTF-8."""
    first_index: int | None = None

    @classmethod
    def of(cls, dataset: Dataset, X: Matrix) -> "Schema":
        """X holds the training rows."""
        image, names = dataset.image, dataset.feature_names
        like_mnist = image is not None and look_like_mnist(image.to_images(X))
        white = white_level(X) if X.dtype.kind != "f" or not np.isnan(X.max()) else 1.0
        columns, label = () if image else dataset.columns, dataset.label_column
        reading = dataset.encoding, dataset.first_index
        return cls(X.shape[1], names, label, image, white, like_mnist, columns, *reading)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Schema":
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        return cls(**restored(plain))
