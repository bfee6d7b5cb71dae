"""prepare: read the data, split it, and turn raw features into network inputs."""

import logging
from pathlib import Path

import numpy as np

from thetalab.config import Config, DataConfig
from thetalab.data import builtin
from thetalab.data.dataset import Dataset
from thetalab.data.images import COURSE_LAYOUT, look_like_mnist
from thetalab.data.loading import load_dataset
from thetalab.data.prepared import Prepared, Split
from thetalab.data.scaling import choose_preprocessing, white_level
from thetalab.data.schema import Schema
from thetalab.data.splits import split
from thetalab.errors import InputError
from thetalab.figures.examples import draw_sample
from thetalab.network.parameters import Array
from thetalab.project import locate
from thetalab.stages.results import Results

MAX_CLASSES = 2000

log = logging.getLogger(__name__)


def prepare(config: Config, results: Results) -> None:
    prepare_data(config, results.data)
    announce(Prepared.load(results.data))
    draw_data(results)


def prepare_data(config: Config, folder: Path) -> None:
    dataset = _load(config.data)
    try:
        _prepared(dataset, config.data, config.train.dtype).save(folder)
    except InputError as error:
        raise InputError(f"{config.data.source}: {error}") from None


def announce(data: Prepared) -> None:
    schema = data.schema
    image = schema.image and f"{schema.image.height} × {schema.image.width} images"
    sizes = ", ".join(f"{len(part.X):,} {name}" for name, part in data.splits.items())
    features = image or f"{schema.width:,} features"
    scaling = schema.preprocessing.describe()
    log.info("Data: %s; %s; %d classes; %s", sizes, features, len(schema.labels), scaling)
    for note in data.notes:
        log.info("Note: %s", note)


def draw_data(results: Results) -> None:
    data = Prepared.load(results.data)
    draw_sample(results.figures / "sample.png", data.splits["train"], data.schema)


def _load(data: DataConfig) -> Dataset:
    named = data.source in ("digits", *builtin.ADDRESSES)
    if data.path and data.source not in builtin.ADDRESSES:
        raise InputError("data.path is for mnist and fashion. For a file, use data.source=PATH")
    return load_dataset(
        data.source if named else locate(data.source),
        data.labels and locate(data.labels),
        data.label_column,
        path=data.path and locate(data.path),
        weight_column=data.weight_column,
        ignore_columns=data.ignore_columns,
        decimal=data.decimal,
        image_shape=data.image_shape,
        transpose=data.transpose,
    )


def _prepared(dataset: Dataset, data: DataConfig, dtype: str) -> Prepared:
    if data.deskew and not dataset.image:
        raise InputError("data.deskew needs images. Give their size as data.image_shape")
    labels, names, classes = _classes(dataset, data.zero_last)
    pool = len(classes) - dataset.test_rows
    test_share = 0 if dataset.test_rows else data.test
    train, validation, test = split(classes[:pool], names, data.validation, test_share, data.seed)
    if dataset.test_rows and data.test:
        test = np.arange(pool, len(classes))

    X, image = dataset.X[train], dataset.image
    schema = Schema(
        labels,
        names,
        dataset.feature_names,
        dataset.label_column,
        image,
        white=white_level(X),
        like_mnist=image is not None and look_like_mnist(image.to_images(X)),
        preprocessing=choose_preprocessing(X, image is not None, data.scaling, data.deskew),
    )
    splits = {}
    for name, rows in (("train", train), ("validation", validation), ("test", test)):
        if len(rows):
            weights = None if dataset.weights is None else dataset.weights[rows]
            splits[name] = Split(
                schema.inputs(dataset.X[rows], dtype), classes[rows], rows, weights
            )
    return Prepared(schema, splits, dataset.notes)


def _classes(
    dataset: Dataset, zero_last: bool
) -> tuple[tuple[int | str, ...], tuple[str, ...], Array]:
    """The labels and their names in the order of the outputs, and each row's place in it."""
    if dataset.y is None:
        raise InputError("it has no labels. Name them with data.labels or data.label_column")
    distinct, classes = np.unique(dataset.y, return_inverse=True)
    labels = distinct.tolist()
    if not 2 <= len(labels) <= MAX_CLASSES:
        raise InputError(
            f"training needs 2 to {MAX_CLASSES:,} classes, and its labels name {len(labels):,}"
        )
    if zero_last and labels[0] == 0:
        labels, classes = [*labels[1:], 0], (classes - 1) % len(labels)
    ten_is_zero = dataset.image == COURSE_LAYOUT and labels == list(range(1, 11))
    names = tuple(str(label % 10 if ten_is_zero else label) for label in labels)
    return tuple(labels), names, classes
