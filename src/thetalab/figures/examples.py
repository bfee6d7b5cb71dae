"""Pictures of examples: a sample of the data, and a model's worst mistakes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from thetalab.data.prepared import Split
from thetalab.data.schema import Schema
from thetalab.figures.canvas import chart, short
from thetalab.figures.grids import save_captioned, save_grid
from thetalab.figures.weights import MAX_COLUMNS, name_features
from thetalab.network.parameters import Array

SAMPLE, MISTAKES = 60, 24


def draw_sample(path: Path, split: Split, schema: Schema) -> None:
    rows = np.random.default_rng(0).permutation(len(split.X))[: SAMPLE if schema.image else 30]
    rows = rows[np.argsort(split.classes[rows], kind="stable")]
    captions = [short(schema.names[k], 11 if schema.image else 22) for k in split.classes[rows]]
    _draw(path, split.X[rows], captions, schema, "A sample of the training split", 10)


def draw_mistakes(
    path: Path, wrong: Split, predicted: Array, confidence: Array, schema: Schema, split: str
) -> None:
    """`wrong` holds the mistaken examples, the most confident first."""
    if not len(wrong.X):
        with chart(path, 5, 1) as figure:
            figure.text(0.5, 0.5, f"No mistakes on the {split} split", ha="center", size=12)
        return
    names = [short(name, 7 if schema.image else 16) for name in schema.names]
    captions = [
        f"{'' if schema.image else f'example {row + 1}: '}{names[k]} → {names[said]} ({p:.0%})"
        for row, k, said, p in zip(wrong.rows, wrong.classes, predicted, confidence, strict=True)
    ]
    title = f"The most confident mistakes on the {split} split: true → predicted"
    _draw(path, wrong.X, captions, schema, title, 6)


def draw_seen(path: Path, raw: Array, schema: Schema) -> None:
    """Rows of raw pixels as the network gets them: deskewed, if it deskews."""
    save_grid(path, _images(schema.inputs(raw, float), schema))


def _images(X: Array, schema: Schema) -> Array:
    assert schema.image
    raw = X * np.array(schema.preprocessing.scale) + schema.preprocessing.offset
    return schema.image.to_images((raw / schema.white).clip(0, 1))


def _draw(
    path: Path, X: Array, captions: Sequence[str], schema: Schema, title: str, columns: int
) -> None:
    if schema.image:
        save_captioned(path, _images(X, schema), captions, title, columns)
        return
    shown = np.arange(min(schema.width, MAX_COLUMNS))
    limit = float(np.abs(X[:, shown]).max()) or 1
    with chart(path, 6 + 0.18 * len(shown), 2.4 + 0.18 * len(X)) as figure:
        axis = figure.subplots()
        cells = axis.imshow(X[:, shown], cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
        axis.set_yticks(range(len(X)), captions)
        name_features(axis, schema, shown)
        figure.colorbar(cells, label="feature, as the network sees it")
        figure.suptitle(title)
