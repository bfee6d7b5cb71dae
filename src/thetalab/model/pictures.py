"""A picture as a row of a model's raw features, and whether to doubt the answer for it."""

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.images.files import grey, shrink
from thetalab.data.images.pixels import resize
from thetalab.data.schema import Schema
from thetalab.model.encoder import Encoder

SURE = 0.7  # higher would flag more wrong answers, and with them more right ones


def picture_row(picture: Array, schema: Schema, name: object) -> Array:
    """1 × n. `name` is for messages."""
    return image_rows(prepared_image(picture, schema, name)[None], schema)


def prepared_image(picture: Array, schema: Schema, name: object) -> Array:
    """Grey, from 0 to 1. For a model of digits, it is 28 × 28 and looks like MNIST's."""
    if schema.image is None:
        raise InputError(f"{name} is a picture, but the model was not trained on images")
    if schema.like_mnist:
        from thetalab.data.images.digits import normalise_digit  # SciPy is slow to load

        image = normalise_digit(picture)
    else:
        image = shrink(grey(picture), schema.image.height, schema.image.width).round() / 255
    if image is None or np.ptp(image) == 0:
        raise InputError(f"{name} is blank: there is nothing in it to classify")
    return image


def image_rows(images: Array, schema: Schema) -> Array:
    """Images of 0 to 1 at the model's size, resized as the course's digits were."""
    layout = schema.image
    assert layout
    return layout.to_rows(resize(images, layout.height, layout.width)) * schema.white


def doubt(model: Encoder, row: Array, probabilities: Array) -> str | None:
    """Why the answer for one picture is unsure, if it is."""
    first, second = np.argsort(-probabilities)[:2]
    names, schema = model.task.names, model.schema
    if schema.image and schema.like_mnist:
        from thetalab.data.images.digits import lies_on_its_side

        if lies_on_its_side(schema.image.to_images(row)[0]):
            return "it is much wider than tall: is it on its side, or more than one digit?"
    if probabilities[first] < SURE:
        return " or ".join(f"{names[k]} ({probabilities[k]:.0%})" for k in (first, second))
    return None
