"""Sheets of small images, and the hidden-layer picture: what each first unit looks for."""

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

SIDE = 640  # pixels, roughly
MAX_TILES, MAX_ROWS, MAX_COLUMNS = 400, 50, 40


def mosaic(images: Array, columns: int | None = None, top: int = 0) -> Array:
    """Images of 0 to 1, grey or in colour, on a white sheet, with `top` more pixels above each."""
    columns = columns or math.ceil(math.sqrt(len(images)))
    colours = [(0, 0)] * (images.ndim - 3)
    cells = np.pad(1 - images, [(0, -len(images) % columns), (top, 1), (0, 1), *colours])
    sheet = np.vstack([np.hstack(list(row)) for row in np.split(cells, len(cells) // columns)])
    return np.asarray(1 - np.pad(sheet, [(1, 0), (1, 0), *colours]))


def save_grid(path: Path, images: Array) -> None:
    """Without matplotlib, which a sweep's trial and `predict` need not wait for."""
    sheet = (255 * mosaic(images)).round().astype(np.uint8)
    zoom = max(1, round(SIDE / sheet.shape[1]))
    with replacing(path) as temporary:
        image = Image.fromarray(sheet.repeat(zoom, axis=0).repeat(zoom, axis=1))
        image.save(temporary, compress_level=2)


def draw_images(
    path: Path | None, images: Array, title: str, columns: int, captions: Sequence[str] = ()
) -> Any:
    top = math.ceil(images.shape[1] / 4) if captions else 0
    sheet = mosaic(images, columns, top)
    with chart(path, 8, 0.4 + min(12, 8 * len(sheet) / sheet.shape[1]), title=title) as axis:
        _show(axis, sheet)
        for i, caption in enumerate(captions):
            x = (i % columns + 0.5) * (images.shape[2] + 1)
            y = i // columns * (top + images.shape[1] + 1) + top
            axis.text(x, y, caption, ha="center", va="bottom", size=8, in_layout=False)
    return axis


def tiles(theta: Array, image: ImageLayout) -> Array:
    """Each unit's weights as an upright image: 0 is mid-grey, and the largest white or black."""
    weights = theta[:MAX_TILES, 1:].astype(float)
    largest = np.abs(weights).max(axis=1, keepdims=True)
    return image.to_images(0.5 + 0.5 * weights / np.where(largest > 0, largest, 1))


def draw_weights(path: Path, theta: Array, model: Model) -> None:
    """`theta` is the model's Θ⁽¹⁾, now or earlier. With no hidden layer, its rows are classes."""
    classes = _classes(model)[:100]
    title = "Weights of each class" if classes else "First-layer weights"
    if model.image and classes:
        columns = min(len(classes), 5 if len(classes) <= 20 else 10)
        draw_images(path, tiles(theta[:100], model.image), title, columns, classes)
    elif model.image:
        save_grid(path, tiles(theta, model.image))
    else:
        rows = min(len(theta), MAX_ROWS if classes else 20)  # units need no room for names
        columns = min(len(model.features), MAX_COLUMNS)
        with chart(path, 4.5 + 0.2 * columns, 2.6 + 0.17 * rows, title=title) as axis:
            show_weights(axis, theta, model)


def show_weights(axis: Any, theta: Array, model: Model) -> None:
    """As images, or as units against features: of many, those with the largest weights."""
    if model.image:
        _show(axis, mosaic(tiles(theta, model.image)))
        return
    weights, classes = theta[:MAX_ROWS, 1:], _classes(model)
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
    return [short(name) for name in model.task.names] if len(model.thetas) == 1 else []
