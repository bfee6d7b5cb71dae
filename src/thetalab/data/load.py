"""`load_dataset`: a built-in set by its name, or a file by what it holds."""

import math
from dataclasses import dataclass, fields, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import ImageLayout, Matrix, dense, is_sparse
from thetalab.base.errors import InputError, naming
from thetalab.base.options import checked, unknown_key
from thetalab.base.paths import locate
from thetalab.data import builtin
from thetalab.data.columns import PIXEL_NAME, Role, features
from thetalab.data.dataset import Dataset
from thetalab.data.formats.arrays import read_arrays, read_idx, read_npy
from thetalab.data.formats.detection import FileKind, file_kind
from thetalab.data.formats.libsvm import read_libsvm
from thetalab.data.formats.octave_text import read_octave_text
from thetalab.data.formats.variables import flatten, from_variables
from thetalab.data.images.files import UNIT_RANGE
from thetalab.data.joining import with_part, with_pictures
from thetalab.data.labels import Labels, as_labels, from_array
from thetalab.data.leaks import leak_warnings
from thetalab.data.options import ColumnOptions, FormatOptions, ReadOptions, SourceOptions
from thetalab.data.schema import Schema
from thetalab.data.splits import SplitOptions
from thetalab.network.examples import as_matrix, as_weights

File = str | PathLike[str]


@dataclass(frozen=True, kw_only=True)
class DataOptions(SplitOptions, FormatOptions, ColumnOptions, SourceOptions):
    pass


def load_dataset(
    source: File,
    labels: File | None = None,
    label_column: str | int | None = None,
    *,
    need_label: bool = True,
    **options: Any,
) -> Dataset:
    """Read "digits", "mnist", "fashion", a file or a folder of pictures. X and y are as stored.

    The keywords are the `data.` keys of docs/parameters.md that concern reading. `validation` and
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


def read_source(data: DataOptions, need_label: bool = True) -> Dataset:
    """The data that the keys name, with the rows of any validation and test files at its end."""
    options = ReadOptions.of(data, need_label)
    source, shape = data.source, options.shape
    if data.path and source not in builtin.ADDRESSES:
        raise InputError("data.path is for mnist and fashion. For a file, use data.source=PATH")
    if source == "digits":
        dataset = _with_task(builtin.course_digits(), options)
    elif source in builtin.ADDRESSES:
        folder = locate(data.path) if data.path else None
        dataset = _with_task(builtin.mnist_like(source, folder), options)
    else:
        dataset = read_dataset(locate(source), options, shape)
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
    warnings = dataset.warnings + leak_warnings(dataset)
    return replace(dataset, warnings=warnings)


def read_dataset(path: Path, options: ReadOptions, shape: tuple[int, int] | None = None) -> Dataset:
    labels = None
    if options.labels:
        with naming(file := locate(options.labels)):
            labels = _read_labels(file, options)
    with naming(path):
        dataset = _read(path, options, shape)
        dataset = _with_labels(dataset, labels) if labels else dataset
        m = dataset.X.shape[0]
        if dataset.y is not None and len(dataset.y) != m:
            raise InputError(f"there are {m} examples but {len(dataset.y)} labels")
        weights = None if dataset.weights is None else as_weights(dataset.weights, m)
    return replace(dataset, weights=weights, image=dataset.image or _guess_image(dataset))


def read_variables(path: Path, kind: FileKind | None = None) -> dict[str, Matrix] | None:
    """The named arrays of a MATLAB, Octave or NumPy file; None for any other kind."""
    if (kind := kind or file_kind(path)) == "matlab":
        from thetalab.data.formats.matlab import read_matlab

        return read_matlab(path)
    reader = {"npz": read_arrays, "npy": read_npy, "octave": read_octave_text}.get(kind)
    return reader(path) if reader else None


def _read(path: Path, options: ReadOptions, shape: tuple[int, int] | None) -> Dataset:
    if path.is_dir():
        from thetalab.data.formats.folder import read_folder

        dataset = read_folder(path, shape, options.expected.image if options.expected else None)
    elif (kind := file_kind(path)) == "idx":
        X, image = flatten(read_idx(path), "C")
        dataset = Dataset(X, image=image)
    elif kind == "libsvm":
        dataset = read_libsvm(path, options.expected)
    elif (variables := read_variables(path, kind)) is not None:
        is_mat = kind in ("matlab", "octave")
        dataset = from_variables(variables, options, "F" if is_mat else "C")
        image = dataset.image or (_guess_image(dataset) if all(dataset.X.shape) else None)
        # MATLAB flattens column by column, but the copies of MNIST in it kept MNIST's order.
        if image and not dataset.image and is_mat and image.height != 28:
            image = image.transposed()
        dataset = replace(dataset, image=image)
    else:
        from thetalab.data.formats.table import read_table

        return read_table(path, kind, options)
    return _with_task(replace(dataset, X=as_matrix(dataset.X, "X")), options)


def _with_task(dataset: Dataset, options: ReadOptions) -> Dataset:
    if dataset.y is None or options.labels:
        return dataset
    return _with_labels(dataset, from_array(dataset.y, options.known_task, bool(dataset.image)))


def _with_labels(dataset: Dataset, labels: Labels) -> Dataset:
    notes, warnings = dataset.notes + labels.notes, dataset.warnings + labels.warnings
    return replace(dataset, y=labels.y, task=labels.task, notes=notes, warnings=warnings)


def _with_file(dataset: Dataset, name: str, path: Path, options: ReadOptions) -> Dataset:
    """The file is read as the training file was."""
    image, columns = dataset.image, dataset.columns
    known = dataset.X.shape[1], dataset.feature_names, dataset.label_column, image
    expected = Schema(*known, 1.0, False, columns, dataset.encoding, dataset.first_index)
    like = replace(options, expected=expected, task=dataset.task, labels=None, encoding=None)
    if dataset.columns:
        weight = next((c.name for c in columns if c.role is Role.weight), None)
        like = replace(like, label_column=None, weight_column=weight, roles={})
    part = read_dataset(path, like, (image.height, image.width) if image else None)
    if image and part.image and path.is_dir():
        part = replace(part, X=image.to_rows(part.image.to_images(part.X)))
    with naming(path):
        return with_part(dataset, part, name)


def _read_labels(path: Path, options: ReadOptions) -> Labels:
    if (kind := file_kind(path)) == "idx":
        return from_array(as_labels(read_idx(path)), options.known_task, images=True)
    if (variables := read_variables(path, kind)) is not None:
        if len(variables) != 1:
            raise InputError(f"a file of labels must hold one array, not {len(variables)}")
        (labels,) = variables.values()
        return from_array(as_labels(dense(labels, "a file of labels")), options.known_task)
    from thetalab.data.formats.table import read_label_list

    return read_label_list(path, options)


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
