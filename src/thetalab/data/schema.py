"""What a model knows of its raw features, and a picture as a row of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from thetalab.base.arrays import Array, ImageLayout, Matrix
from thetalab.base.errors import InputError
from thetalab.data.columns import Column
from thetalab.data.dataset import Dataset, restored
from thetalab.data.images import look_like_mnist, resize, to_pixels, white_level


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
    """The training file's. A later file is in this one, or in Unicode."""
    first_index: int | None = None

    @classmethod
    def of(cls, dataset: Dataset, X: Matrix) -> "Schema":
        """X holds the training rows."""
        image, names = dataset.image, dataset.feature_names
        like_mnist = (
            image is not None and image.channels == 1 and look_like_mnist(image.to_images(X))
        )
        white = white_level(X) if X.dtype.kind != "f" or not np.isnan(X.max()) else 1.0
        columns, label = () if image else dataset.columns, dataset.label_column
        reading = dataset.encoding, dataset.first_index
        return cls(X.shape[1], names, label, image, white, like_mnist, columns, *reading)

    def describe(self) -> str:
        image = self.image
        kind = "colour images" if image and image.channels > 1 else "images"
        return f"{image.height} × {image.width} {kind}" if image else f"{self.width:,} features"

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Schema":
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        return cls(**restored(plain))


def picture_row(picture: Array, schema: Schema, name: object) -> Array:
    """1 × n. `name` is for messages."""
    return image_rows(prepared_image(picture, schema, name)[None], schema)


def prepared_image(picture: Array, schema: Schema, name: object) -> Array:
    """From 0 to 1. For a model of digits, it is 28 × 28 and looks like MNIST's."""
    if schema.image is None:
        raise InputError(f"{name} is a picture, but the model was not trained on images")
    if schema.like_mnist:
        from thetalab.data.handwriting import normalise_digit  # SciPy is slow to load

        image = normalise_digit(picture)
    else:
        layout = schema.image
        image = to_pixels(picture, layout.height, layout.width, layout.channels) / 255
    if image is None or (image.ndim == 2 and np.ptp(image) == 0):
        raise InputError(f"{name} is blank: there is nothing in it to classify")
    return image


def image_rows(images: Array, schema: Schema) -> Array:
    """Images of 0 to 1 at the model's size, resized as the course's digits were."""
    layout = schema.image
    assert layout
    sized = images if layout.channels > 1 else resize(images, layout.height, layout.width)
    return layout.to_rows(sized) * schema.white
