"""What a model knows of its raw features, and how a picture becomes a row of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from thetalab.base.arrays import Array, ImageLayout, Matrix
from thetalab.base.errors import InputError
from thetalab.data.columns import Column
from thetalab.data.dataset import Dataset, restored
from thetalab.data.formats.picture import Picture, name_of, read_image, to_pixels
from thetalab.data.images import look_like_mnist, resize, white_level

BLACK = 0.05  # a picture that is mostly darker than this has a black background


@dataclass(frozen=True)
class Schema:
    """What the training data was like, so that later files and pictures can be read in its way.

    Models store these fields by name.
    """

    width: int
    """How many raw features a row has."""
    feature_names: tuple[str, ...] | None
    label_column: str | int | None
    image: ImageLayout | None
    white: float = 1.0
    """The raw value of a white pixel."""
    like_mnist: bool = False
    """Whether the images are centred, light ink on black, as MNIST's digits are."""
    columns: tuple[Column, ...] = ()
    """Every column of the training table. Images and array files have none."""
    encoding: str | None = None
    """The training file's encoding. A later file is in this one, or in Unicode."""
    first_index: int | None = None
    """Whether a LIBSVM training file counted its columns from 0 or from 1."""
    from_pictures: bool = False
    """Whether the training rows were read from a folder of pictures."""

    @classmethod
    def of(cls, dataset: Dataset, X: Matrix) -> "Schema":
        """Describe a data set, whose training rows are X."""
        image = dataset.image
        from_pictures = any(finding.kind == "picture_layout" for finding in dataset.findings)
        white = white_level(X) if X.dtype.kind != "f" or not np.isnan(X.max()) else 1.0
        return cls(
            width=X.shape[1],
            feature_names=dataset.feature_names,
            label_column=dataset.label_column,
            image=image,
            white=255.0 if from_pictures else white,
            like_mnist=bool(image and image.channels == 1 and look_like_mnist(image.to_images(X))),
            columns=() if image else dataset.columns,
            encoding=dataset.encoding,
            first_index=dataset.first_index,
            from_pictures=from_pictures,
        )

    def describe(self) -> str:
        """Say how many features there are, or how large the images are."""
        image = self.image
        kind = "colour images" if image and image.channels > 1 else "images"
        return f"{image.height} × {image.width} {kind}" if image else f"{self.width:,} features"

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Schema":
        """Rebuild a schema from what `dataclasses.asdict` gave, after a trip through JSON."""
        return restored(cls, plain)


def picture_row(source: Picture, schema: Schema) -> Array:
    """Read a picture as one row of raw features, 1 × n."""
    image = prepared_image(
        read_image(source, on_white=schema.from_pictures), schema, name_of(source)
    )
    return image_rows(image[None], schema).astype(np.float32)


def prepared_image(picture: Array, schema: Schema, name: object) -> Array:
    """Resize a picture as training did, from 0 to 1.

    A model of digits like MNIST's instead gets the picture's ink, centred in 28 × 28, unless
    the picture is already like those that it was trained on.
    """
    if schema.image is None:
        raise InputError(f"{name} is a picture, but the model was not trained on images")
    image = to_pixels(picture, schema.image) / 255
    if not schema.like_mnist or (schema.from_pictures and np.median(image) < BLACK):
        return image
    if picture.shape[:2] == image.shape and look_like_mnist(image[None]):
        return image
    from thetalab.data.handwriting import normalise_digit  # SciPy is slow to load

    digit = normalise_digit(picture)
    if digit is None:
        raise InputError(f"{name} is blank: there is nothing in it to classify")
    return digit


def image_rows(images: Array, schema: Schema) -> Array:
    """Turn images of 0 to 1 into rows of raw features, resized as the course's digits were."""
    layout = schema.image
    assert layout
    sized = images if layout.channels > 1 else resize(images, layout.height, layout.width)
    return layout.to_rows(sized) * schema.white
