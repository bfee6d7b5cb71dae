"""Load a data set: a built-in one by its name, or files by what they hold."""

import math
from collections.abc import Sequence
from dataclasses import fields, replace
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from thetalab.base.arrays import ImageLayout, dense, is_sparse
from thetalab.base.errors import InputError, listed, naming
from thetalab.base.options import checked, unknown_key
from thetalab.base.paths import locate
from thetalab.data import builtin
from thetalab.data.columns import PIXEL_NAME, Role, features
from thetalab.data.dataset import Dataset
from thetalab.data.formats.readers import find_pieces, format_of, read_variables
from thetalab.data.formats.variables import from_variables
from thetalab.data.images import UNIT_RANGE
from thetalab.data.joining import with_part, with_pictures
from thetalab.data.labels import as_labels, for_task
from thetalab.data.leaks import find_leaks
from thetalab.data.options import DataOptions, ReadOptions
from thetalab.data.schema import Schema
from thetalab.network.examples import as_matrix, as_weights

if TYPE_CHECKING:
    from thetalab.data.tables.table import Table

File = str | PathLike[str]


def load_dataset(
    source: File | Sequence[File],
    labels: File | None = None,
    label_column: str | int | None = None,
    *,
    need_label: bool = True,
    **options: Any,
) -> Dataset:
    """Read a data set as it is stored, with no preprocessing.

    Args:
        source: "digits", "mnist" or "fashion"; a file; a list or a folder of tables; or a folder
            with one subfolder of pictures for each class.
        labels: A separate file that holds the labels.
        label_column: The name or position of the column, or the name of the array, that holds them.
        need_label: If false, a table whose label is in doubt is read with none, and a warning.
        **options: The other `data.` keys of params.yaml that concern reading, such as `sheet`.
            The rows of `validation` and `test` files come after those of the source.

    Returns:
        The examples, their labels, and what was found while reading them.

    Example:
        >>> np.savetxt("points.csv", [[0.5, 1.5, 0], [2.5, 0.25, 1]], delimiter=",")
        >>> data = tl.load_dataset("points.csv", label_column=-1)
        >>> data.X.tolist(), data.y.tolist()
        ([[0.5, 1.5], [2.5, 0.25]], [0, 1])
    """
    source = list(map(fspath, source)) if isinstance(source, list | tuple) else source
    options |= {"source": source, "labels": labels, "label_column": label_column}
    known = [option.name for option in fields(DataOptions)]
    given = {}
    for key, value in options.items():
        if key not in known:
            raise TypeError(unknown_key(key, known))
        if value is not None:
            given[key] = fspath(value) if isinstance(value, PathLike) else value
    return read_source(checked(DataOptions, given, known), need_label)


def read_source(data: DataOptions, need_label: bool = True) -> Dataset:
    """Read all that the keys name: the source, validation and test files, and extra pictures."""
    options = ReadOptions.of(data, need_label)
    if data.path and data.source not in builtin.ADDRESSES:
        raise InputError("data.path is for mnist and fashion. For a file, use data.source=PATH")
    if data.source in builtin.NAMES:
        dataset = _with_task(builtin.load(str(data.source), data.path), options)
    else:
        dataset = read_dataset(list(map(locate, data.sources)), options)
    if dataset.columns:
        import pyarrow

        pyarrow.default_memory_pool().release_unused()  # Arrow would keep what the cells took
    for name, file in (("validation", data.validation), ("test", data.test)):
        if isinstance(file, str):
            dataset = _with_file(dataset, name, locate(file), options)
    dataset = _with_image_keys(dataset, options)
    if data.extra:
        with naming(folder := locate(data.extra)):
            dataset = with_pictures(dataset, folder)
    return dataset.with_findings(*find_leaks(dataset))


def read_dataset(source: Path | Sequence[Path], options: ReadOptions) -> Dataset:
    """Read one file or folder, or several tables as one, with any separate file of labels."""
    paths = [source] if isinstance(source, Path) else source
    held_out = [
        locate(name) for name in (options.validation, options.test) if isinstance(name, str)
    ]
    table = None
    if pieces := find_pieces(paths, held_out):
        from thetalab.data.formats.pieces import read_pieces

        table = read_pieces(pieces, options)
    with naming(Path(listed(paths, 3))):
        dataset = _read(paths[0], options) if table is None else _from_table(table, options)
        if dataset.weights is not None:
            dataset = replace(dataset, weights=as_weights(dataset.weights, dataset.X.shape[0]))
    if options.labels:
        with naming(path := locate(options.labels)):
            dataset = _with_labels(dataset, path, options)
    return replace(dataset, image=dataset.image or _guess_image(dataset))


def _read(path: Path, options: ReadOptions) -> Dataset:
    """Read one file, or one folder of pictures."""
    file_format = format_of(path)
    if file_format.is_table:
        return _from_table(file_format.read(path, options), options)
    if file_format.order:
        dataset = from_variables(file_format.read(path), options, file_format.order)
    else:
        dataset = file_format.read(path, options)
    dataset = replace(dataset, X=as_matrix(dataset.X, "X"))
    if not dataset.image and (image := _guess_image(dataset)):
        # MATLAB flattens an image column by column. The .mat copies of MNIST, which are 28 × 28,
        # are the exception: they go row by row.
        is_by_columns = file_format.order == "F" and image.height != 28
        dataset = replace(dataset, image=image.transposed() if is_by_columns else image)
    return _with_task(dataset, options)


def _from_table(table: "Table", options: ReadOptions) -> Dataset:
    """Turn cells into numbers. pandas and Arrow are imported only now, as they load slowly."""
    from thetalab.data.tables.pipeline import to_dataset

    return to_dataset(table, options)


def _with_task(dataset: Dataset, options: ReadOptions) -> Dataset:
    """Make the labels of a file of arrays into classes or into a quantity."""
    if dataset.y is None or options.labels:
        return dataset
    y, findings = for_task(dataset.y, options.task, images=bool(dataset.image))
    return replace(dataset, y=y).with_findings(*findings)


def _with_file(dataset: Dataset, name: str, path: Path, options: ReadOptions) -> Dataset:
    """Add a validation or test file, read as the training file was."""
    # A model of images keeps no columns, but this file must have the training file's.
    trained = replace(Schema.of(dataset, dataset.X[:2000]), columns=dataset.columns)
    options = replace(options, expected=trained, task=dataset.task, labels=None, encoding=None)
    if dataset.columns:
        weight = next((c.name for c in dataset.columns if c.role is Role.weight), None)
        options = replace(options, label_column=None, weight_column=weight, roles={})
    part = read_dataset(path, options)
    if dataset.files is not None and part.files is None:
        part = replace(part, files=np.full(part.X.shape[0], path.name.encode()))
    with naming(path):
        return with_part(dataset, part, name)


def _with_image_keys(dataset: Dataset, options: ReadOptions) -> Dataset:
    """Apply `data.image_shape` and `data.transpose`.

    Colour pictures are left at their size, because their folder's reader has already resized them.
    """
    image = None if options.image_shape == "none" else dataset.image
    shape = options.shape
    if shape and not (image and image.channels > 1):
        if math.prod(shape) != dataset.X.shape[1]:
            raise InputError(f"image_shape is {shape}, but there are {dataset.X.shape[1]} features")
        if not _is_all_numbers(dataset):
            raise InputError(f"image_shape is {shape}, but not every cell of the table is a number")
        image = ImageLayout(*shape, image.order if image else "C")
        dataset = replace(dataset, X=dense(dataset.X, "image_shape"))
    return replace(dataset, image=image.transposed() if image and options.transpose else image)


def _with_labels(dataset: Dataset, path: Path, options: ReadOptions) -> Dataset:
    """Add the labels from a file that holds nothing else, as one array or as text."""
    variables = read_variables(path)
    if len(variables) > 1:
        raise InputError(f"a file of labels must hold one array, not {len(variables)}")
    if variables:
        labels = dense(variables.popitem()[1], "a file of labels")
        y, findings = for_task(as_labels(labels), options.task, images=labels.dtype == np.uint8)
    else:
        from thetalab.data.formats.delimited import read_label_list

        y, findings = read_label_list(path, options)
    if len(y) != dataset.X.shape[0]:
        raise InputError(f"there are {dataset.X.shape[0]} examples but {len(y)} labels")
    return replace(dataset, y=y).with_findings(*findings)


def _guess_image(dataset: Dataset) -> ImageLayout | None:
    """Take rows for square images if their columns are named like pixels, or hold such values."""
    X = dataset.X
    side = math.isqrt(X.shape[1])
    if side * side != X.shape[1] or side < 2 or is_sparse(X) or not _is_all_numbers(dataset):
        return None
    names = dataset.feature_names
    if names and not all(map(str.isdecimal, names)):
        is_image = all(map(PIXEL_NAME.fullmatch, names))
    else:
        low = X.min()
        high = X.max()
        is_in_unit_range = low >= UNIT_RANGE[0] and high <= UNIT_RANGE[1]
        is_bytes = low >= 0 and high <= 255 and not (X[:100] % 1).any()
        is_image = side >= 8 and bool(is_in_unit_range or is_bytes)
    return ImageLayout(side, side) if is_image else None


def _is_all_numbers(dataset: Dataset) -> bool:
    """Say whether every feature is a number in every row."""
    return all(c.role is Role.number and not c.missing for c in features(dataset.columns))
