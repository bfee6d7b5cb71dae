"""Sheets of small images, and the hidden-layer picture: what each unit looks for."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from thetalab.base.arrays import Array, ImageLayout
from thetalab.base.files import replacing
from thetalab.figures.canvas import chart, short
from thetalab.model.model import Model

SIDE = 640  # roughly the width of a sheet, in pixels
MAX_TILES = {1: 400, 3: 100}  # units that are drawn as images, by their channels
MAX_CLASSES = 100  # classes that are drawn as images, each with its name
MAX_ROWS = 50  # units of a heat map
MAX_COLUMNS = 40  # inputs of a heat map


def mosaic(images: Array, columns: int | None = None, top: int = 0) -> Array:
    """Lay grey or colour images of 0 to 1 out on a white sheet, with `top` pixels above each."""
    columns = columns or math.ceil(math.sqrt(len(images)))
    colours = [(0, 0)] * (images.ndim - 3)
    cells = np.pad(1 - images, [(0, -len(images) % columns), (top, 1), (0, 1), *colours])
    sheet = np.vstack([np.hstack(list(row)) for row in np.split(cells, len(cells) // columns)])
    return np.asarray(1 - np.pad(sheet, [(1, 0), (1, 0), *colours]))


def save_grid(path: Path, images: Array) -> None:
    """Save a sheet of images. It needs no matplotlib, which `predict` would have to wait for."""
    sheet = (255 * mosaic(images)).round().astype(np.uint8)
    zoom = max(1, round(SIDE / sheet.shape[1]))
    with replacing(path) as temporary:
        image = Image.fromarray(sheet.repeat(zoom, axis=0).repeat(zoom, axis=1))
        image.save(temporary, compress_level=2)


def draw_images(
    path: Path | None, images: Array, title: str, columns: int, captions: Sequence[str] = ()
) -> Any:
    """Draw a sheet of images with a title, and with a caption above each. Return the axes."""
    height, width = images.shape[1:3]
    top = math.ceil(height / 3) if captions else 0
    sheet = mosaic(images, columns, top)
    with chart(path, 8, 0.4 + min(12, 8 * len(sheet) / sheet.shape[1]), title=title) as axis:
        _show(axis, sheet)
        for i, caption in enumerate(captions):
            x = (i % columns + 0.5) * (width + 1)
            y = i // columns * (top + height + 1) + top
            axis.text(x, y, caption, ha="center", va="bottom", size=8, in_layout=False)
    return axis


def tiles(theta: Array, image: ImageLayout) -> Array:
    """Turn each unit's weights into an upright image, grey or in colour as the data is.

    A weight of 0 is mid-grey, and the unit's largest weight is white or black.
    """
    weights = theta[: MAX_TILES[image.channels], 1:].astype(float)
    largest = np.abs(weights).max(axis=1, keepdims=True)
    return image.to_images(0.5 + 0.5 * weights / np.where(largest > 0, largest, 1))


def draw_weights(path: Path, theta: Array, model: Model) -> None:
    """Draw the hidden-layer picture of `theta`: the model's Θ⁽¹⁾, now or at an earlier iteration.

    In a model with no hidden layer, each row of `theta` belongs to a class.
    """
    classes = _classes(model)[:MAX_CLASSES]
    title = "Weights of each class" if classes else "First-layer weights"
    if model.image and classes:
        columns = min(len(classes), 5 if len(classes) <= 20 else 10)
        draw_images(path, tiles(theta[:MAX_CLASSES], model.image), title, columns, classes)
    elif model.image:
        save_grid(path, tiles(theta, model.image))
    else:
        rows = min(len(theta), MAX_ROWS if classes else 20)  # units need no room for names
        columns = min(len(model.features), MAX_COLUMNS)
        with chart(path, 4.5 + 0.2 * columns, 2.6 + 0.17 * rows, title=title) as axis:
            show_weights(axis, theta, model)


def show_weights(axis: Any, theta: Array, model: Model) -> None:
    """Draw weights on given axes: as images, or else as a heat map of units against inputs.

    Of many inputs, the heat map shows those with the largest weights.
    """
    if model.image:
        _show(axis, mosaic(tiles(theta, model.image)))
        return
    weights = theta[:MAX_ROWS, 1:]
    classes = _classes(model)
    shown = np.sort(np.argsort(-np.abs(weights).sum(axis=0), kind="stable")[:MAX_COLUMNS])
    named = range(0, len(weights), 1 if classes else 1 + len(weights) // 10)  # each tick is slow
    axis.set_yticks(named, classes[: len(weights)] or [str(unit + 1) for unit in named])
    axis.set_ylabel("hidden unit" if len(model.thetas) > 1 else "class" if classes else "output")
    names = [short(model.features[j].name, 28) for j in shown]
    axis.set_xticks(range(len(shown)), names, rotation=60, ha="right", rotation_mode="anchor")
    if len(shown) < len(model.features):
        axis.set_xlabel(f"{len(shown)} of {len(model.features):,} inputs")
    limit = float(np.abs(weights).max()) or 1
    cells = axis.imshow(weights[:, shown], cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    axis.figure.colorbar(cells, label="weight")


def _show(axis: Any, sheet: Array) -> None:
    axis.imshow(sheet, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
    axis.set_axis_off()


def _classes(model: Model) -> list[str]:
    """Return the names of the first layer's units: the classes, if it is the only layer."""
    return [short(name) for name in model.task.names] if len(model.thetas) == 1 else []
