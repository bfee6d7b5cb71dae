"""`load_dataset`: a built-in set by its name, or a file by what it holds."""

import math
from dataclasses import fields, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import Array, ImageLayout, dense, is_sparse
from thetalab.base.errors import InputError, naming
from thetalab.base.files import locate
from thetalab.base.options import checked, unknown_key
from thetalab.data import builtin
from thetalab.data.columns import PIXEL_NAME, Role, features
from thetalab.data.dataset import Dataset, remarked
from thetalab.data.formats.readers import format_of, read_variables
from thetalab.data.formats.variables import from_variables
from thetalab.data.images import UNIT_RANGE
from thetalab.data.joining import with_part, with_pictures
from thetalab.data.labels import as_labels, for_task
from thetalab.data.leaks import warn_of_leaks
from thetalab.data.options import DataOptions, ReadOptions
from thetalab.data.schema import Schema
from thetalab.network.examples import as_matrix, as_weights

File = str | PathLike[str]


def load_dataset(
    source: File,
    labels: File | None = None,
    label_column: str | int | None = None,
    *,
    need_label: bool = True,
    **options: Any,
) -> Dataset:
    """Read "digits", "mnist", "fashion", a file or a folder of pictures. X and y are as stored.

    The keywords are the `data.` keys of params.yaml that concern reading. `validation` and
    `test` are files, whose rows come after those of the source. Without `need_label`, a table
    whose label is in doubt is read with none, and a warning.
    """
    options |= {"source": source, "labels": labels, "label_column": label_column}
    known = [option.name for option in fields(DataOptions)]
    if unknown := [key for key in options if key not in known]:
        raise TypeError(unknown_key(unknown[0], known))
    given = {k: fspath(v) if isinstance(v, PathLike) else v for k, v in options.items()}
    given = {key: value for key, value in given.items() if value is not None}
    return read_source(checked(DataOptions, given, known), need_label)


@remarked
def read_source(data: DataOptions, need_label: bool = True) -> Dataset:
    """The data that the keys name, with the rows of any validation and test files at its end."""
    options = ReadOptions.of(data, need_label)
    source, shape = data.source, options.shape
    if data.path and source not in builtin.ADDRESSES:
        raise InputError("data.path is for mnist and fashion. For a file, use data.source=PATH")
    if source in builtin.NAMES:
        dataset = _with_task(builtin.load(source, data.path), options)
    else:
        dataset = read_dataset(locate(source), options)
    for name, file in (("validation", data.validation), ("test", data.test)):
        if isinstance(file, str):
            dataset = _with_file(dataset, name, locate(file), options)

    image = None if data.image_shape == "none" else dataset.image
    if shape and not (image and image.channels > 1):
        if math.prod(shape) != dataset.X.shape[1]:
            raise InputError(f"image_shape is {shape}, but there are {dataset.X.shape[1]} features")
        if odd := [c for c in features(dataset.columns) if c.missing or c.role is not Role.number]:
            raise InputError(f"image_shape is {shape}, but {odd[0].heading} is not all numbers")
        image = ImageLayout(*shape, image.order if image else "C")
        dataset = replace(dataset, X=dense(dataset.X, "image_shape"))
    dataset = replace(dataset, image=image.transposed() if image and data.transpose else image)
    if data.extra:
        with naming(folder := locate(data.extra)):
            dataset = with_pictures(dataset, folder)
    warn_of_leaks(dataset)
    return dataset


@remarked
def read_dataset(path: Path, options: ReadOptions) -> Dataset:
    labels = _read_labels(locate(options.labels), options) if options.labels else None
    with naming(path):
        dataset = _read(path, options)
        y, m = dataset.y if labels is None else labels, dataset.X.shape[0]
        if y is not None and len(y) != m:
            raise InputError(f"there are {m} examples but {len(y)} labels")
        weights = None if dataset.weights is None else as_weights(dataset.weights, m)
    return replace(dataset, y=y, weights=weights, image=dataset.image or _guess_image(dataset))


def _read(path: Path, options: ReadOptions) -> Dataset:
    if order := (kind := format_of(path)).order:
        dataset = from_variables(kind.read(path), options, order)
        if not dataset.image and all(dataset.X.shape) and (image := _guess_image(dataset)):
            # MATLAB flattens column by column, but the copies of MNIST in it kept MNIST's order.
            is_by_columns = order == "F" and image.height != 28
            dataset = replace(dataset, image=image.transposed() if is_by_columns else image)
    elif not isinstance(dataset := kind.read(path, options), Dataset):
        from thetalab.data.tables.apply_schema import apply_schema
        from thetalab.data.tables.dates import as_strptime
        from thetalab.data.tables.infer_schema import infer_schema

        options = replace(options, date_format=as_strptime(options.date_format))
        if options.expected:
            return apply_schema(dataset, options, options.expected)
        return infer_schema(dataset, options)
    return _with_task(replace(dataset, X=as_matrix(dataset.X, "X")), options)


def _with_task(dataset: Dataset, options: ReadOptions) -> Dataset:
    if dataset.y is None or options.labels:
        return dataset
    return replace(dataset, y=for_task(dataset.y, options.task, images=bool(dataset.image)))


def _with_file(dataset: Dataset, name: str, path: Path, options: ReadOptions) -> Dataset:
    """The file is read as the training file was."""
    image, columns = dataset.image, dataset.columns
    known = dataset.X.shape[1], dataset.feature_names, dataset.label_column, image
    expected = Schema(*known, 1.0, False, columns, dataset.encoding, dataset.first_index)
    if path.is_dir():  # its pictures are prepared as a model would prepare them
        expected = Schema.of(dataset, dataset.X[:2000])
    like = replace(options, expected=expected, task=dataset.task, labels=None, encoding=None)
    if columns:
        weight = next((c.name for c in columns if c.role is Role.weight), None)
        like = replace(like, label_column=None, weight_column=weight, roles={})
    part = read_dataset(path, like)
    with naming(path):
        return with_part(dataset, part, name)


def _read_labels(path: Path, options: ReadOptions) -> Array:
    with naming(path):
        if not (variables := read_variables(path)):
            from thetalab.data.formats.delimited import read_label_list

            return read_label_list(path, options)
        if len(variables) != 1:
            raise InputError(f"a file of labels must hold one array, not {len(variables)}")
        labels = dense(variables.popitem()[1], "a file of labels")
        return for_task(as_labels(labels), options.task, images=labels.dtype == np.uint8)


def _guess_image(dataset: Dataset) -> ImageLayout | None:
    """Square images, if the columns are named like pixels, or are nameless and look like them."""
    X, names = dataset.X, dataset.feature_names
    side = math.isqrt(X.shape[1])
    if side * side != X.shape[1] or side < 2 or is_sparse(X) or X.dtype.kind not in "biuf":
        return None
    if any(c.role is not Role.number or c.missing for c in features(dataset.columns)):
        return None
    if names and not all(name.isdecimal() for name in names):
        is_image = all(map(PIXEL_NAME.fullmatch, names))
    else:
        low, high, some = X.min(), X.max(), X[:100]
        in_unit_range = low >= UNIT_RANGE[0] and high <= UNIT_RANGE[1]
        is_bytes = low >= 0 and high <= 255 and np.array_equal(some, np.floor(some))
        is_image = side >= 8 and bool(in_unit_range or is_bytes)
    return ImageLayout(side, side) if is_image else None
