"""The hidden-layer picture: what each unit of the first layer looks for."""

from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import Array, ImageLayout
from thetalab.figures.canvas import chart, short
from thetalab.figures.grids import save_captioned, save_grid
from thetalab.model.encoder import Encoder
from thetalab.model.model import Model

MAX_TILES, MAX_ROWS, MAX_COLUMNS = 400, 50, 40


def draw_weights(path: Path, theta: Array, model: Model) -> None:
    """`theta` is the model's Θ⁽¹⁾, now or earlier. With no hidden layer, its rows are classes."""
    image, are_classes = model.image, _are_classes(model)
    names = [short(name) for name in model.task.names]
    if image is None:
        rows = min(len(theta), MAX_ROWS)
        with chart(
            path, 4.5 + 0.2 * min(len(model.features), MAX_COLUMNS), 2.6 + 0.17 * rows
        ) as figure:
            axis = figure.subplots()
            figure.colorbar(heat_map(axis, theta, model), label="weight")
            axis.set_title("Weights of each class" if are_classes else "First-layer weights")
    elif are_classes:
        images = tiles(theta[:100], image)
        columns = min(len(images), 5 if len(images) <= 20 else 10)
        save_captioned(path, images, names[:100], "Weights of each class", columns)
    else:
        save_grid(path, tiles(theta, image))


def tiles(theta: Array, image: ImageLayout) -> Array:
    """Each unit's weights as an upright image. Zero is mid-grey, and its largest weight white
    or black.
    """
    weights = theta[:MAX_TILES, 1:].astype(float)
    largest = np.abs(weights).max(axis=1, keepdims=True)
    return image.to_images(0.5 + 0.5 * weights / np.where(largest > 0, largest, 1))


def heat_map(axis: Any, theta: Array, model: Model) -> Any:
    """Units against features. Of many features, those with the largest weights."""
    weights, are_classes = theta[:MAX_ROWS, 1:], _are_classes(model)
    shown = np.sort(np.argsort(-np.abs(weights).sum(axis=0), kind="stable")[:MAX_COLUMNS])
    limit = float(np.abs(weights).max()) or 1
    rows = model.task.names if are_classes else [str(i + 1) for i in range(len(weights))]
    axis.set_yticks(range(len(weights)), [short(row) for row in rows[: len(weights)]])
    axis.set_ylabel(
        "class" if are_classes else "hidden unit" if len(model.thetas) > 1 else "output"
    )
    name_features(axis, model, shown)
    return axis.imshow(weights[:, shown], cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")


def name_features(axis: Any, plan: Encoder, shown: Array) -> None:
    labels = [short(plan.features[i].name, 28) for i in shown]
    axis.set_xticks(range(len(shown)), labels, rotation=60, ha="right", rotation_mode="anchor")
    if len(shown) < len(plan.features):
        axis.set_xlabel(f"{len(shown)} of {len(plan.features):,} inputs")


def _are_classes(model: Model) -> bool:
    return len(model.thetas) == 1 and bool(model.task.names)
