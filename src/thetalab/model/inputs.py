"""Turning whatever a model is asked about into the raw features that it was trained on.

Python, the MLflow model and its server come through `raw_features`, and files through
`read_query`. Both end in `_check`, so every route gives the same warnings and refusals.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import Array, ImageLayout, Matrix, dense, is_sparse, row_chunks
from thetalab.base.errors import InputError, listed, naming
from thetalab.base.findings import Finding, log_findings
from thetalab.data.columns import Role, features
from thetalab.data.dataset import Dataset
from thetalab.data.drift import OUT_OF_RANGE, find_drift
from thetalab.data.formats.folder import pictures_in, read_each
from thetalab.data.formats.readers import find_pieces
from thetalab.data.images import SUFFIXES, white_level
from thetalab.data.load import read_dataset
from thetalab.data.options import ReadOptions
from thetalab.data.schema import Schema, image_rows, picture_row
from thetalab.model.encoder import Encoder
from thetalab.model.pictures import as_pictures
from thetalab.network.examples import as_matrix

SURE = 0.7  # a higher probability would flag more wrong answers, and with them more right ones


def raw_features(X: Any, schema: Schema, force: bool = False) -> Matrix:
    """Parse and check rows or pictures that were given in Python."""
    if pictures := as_pictures(X, schema):
        return np.vstack([picture_row(picture, schema) for picture in pictures])
    matrix = _parsed(X, schema)
    log_findings(_check(matrix, schema, force))
    return matrix


def _check(X: Matrix, schema: Schema, force: bool) -> list[Finding]:
    """Compare rows with the training rows. Refuse them if they are far outside, unless forced."""
    findings = list(find_drift(X, schema))
    refusals = [found.message for found in findings if found.kind == OUT_OF_RANGE]
    if refusals and not force:
        how = "To get answers all the same, add --force, or in Python force=True"
        raise InputError(". ".join([*refusals[:3], how]))
    return findings


def _parsed(X: Any, schema: Schema) -> Matrix:
    if schema.columns and not _is_plain_matrix(X, schema):
        if is_sparse(X):
            raise InputError("the model takes a table with categories or dates, and X is sparse")
        from thetalab.data.tables.frames import frame_features  # pandas is slow to load

        matrix, findings = frame_features(_as_rows(X), schema.columns)
        log_findings(findings)
        return matrix
    if hasattr(X, "columns"):
        X = _by_name(X, schema)
    if schema.image and np.shape(X)[1:3] == (schema.image.height, schema.image.width):
        X = schema.image.to_rows(np.asarray(X))
    matrix = as_matrix(np.reshape(X, (1, -1)) if np.ndim(X) == 1 else X, "X")
    if matrix.shape[1] != schema.width:
        raise InputError(f"the model takes {schema.width} features, not {matrix.shape[1]}")
    return matrix


def _is_plain_matrix(X: Any, schema: Schema) -> bool:
    """Say whether X is just finite numbers, and the training table had nothing else."""
    if hasattr(X, "columns") or any(c.role is not Role.number for c in features(schema.columns)):
        return False
    if is_sparse(X):
        return True
    matrix = np.asarray(X)
    if matrix.dtype.kind not in "biuf" or np.isnan(matrix).any():
        return False
    # A matrix as wide as the whole training file still has its label or its ids.
    return matrix.shape[-1:] == (schema.width,) or matrix.shape[-1:] != (len(schema.columns),)


def _as_rows(X: Any) -> Any:
    """Make a table of a single row, given as a list, a dictionary or a Series."""
    if hasattr(X, "columns"):
        return X
    cells = X.values() if isinstance(X, dict) else X
    return [X] if all(np.ndim(c) == 0 and not isinstance(c, dict) for c in cells) else X


def _by_name(frame: Any, schema: Schema) -> Any:
    """Put a frame's columns in the model's order. Pixels and numbered columns go by position."""
    columns = {str(column).strip(): column for column in frame.columns}
    names = schema.feature_names or ()
    missing = [name for name in names if name not in columns]
    if names and not missing:
        return frame[[columns[name] for name in names]]
    if missing and not schema.image and not all(map(str.isdecimal, columns)):
        raise InputError(f"X has no column named {listed(missing)}")
    return frame


@dataclass(frozen=True)
class Query:
    """The rows of a file or folder, parsed for one model."""

    sources: Sequence[str]
    """Where each row came from."""
    X: Matrix
    y: Array | None = None
    """The labels of the rows that are `labelled`, as the task encodes them."""
    labelled: Array | slice = field(default_factory=lambda: slice(None))
    cells: dict[str, Array] = field(default_factory=dict)
    """The text of a table's id columns, and of those that the user asked to keep."""
    are_pictures: bool = False
    failures: Sequence[str] = ()
    """For each picture of a folder that could not be used, a message that names it."""


def read_query(
    path: Path, model: Encoder, options: ReadOptions, transpose: bool, force: bool = False
) -> Query:
    """Read and check a data file, a picture, or a folder of tables or of pictures."""
    schema = model.schema
    if path.is_dir() and not find_pieces([path]):
        return _folder(path, model)
    if path.suffix.lower() in SUFFIXES:
        return Query([str(path)], picture_row(path, schema), are_pictures=True)
    task: Any = model.task.kind
    dataset = read_dataset(path, replace(options, expected=schema, task=task))
    with naming(path):
        X = _in_layout(dataset, schema, transpose)
        findings = *dataset.findings, *_check(X, schema, force)
    log_findings(replace(found, message=f"{path}: {found.message}") for found in findings)
    sources = [f"{path}:{row}" for row in range(1, X.shape[0] + 1)]
    labelled = slice(None) if dataset.labelled is None else dataset.labelled
    y = None if dataset.y is None else model.task.recognise(dataset.y[labelled])
    return Query(sources, X, y, labelled, dataset.cells or {})


def _in_layout(dataset: Dataset, schema: Schema, transpose: bool) -> Matrix:
    """Give a file's features the width, and its images the size and order, that the model takes."""
    ours = schema.image
    theirs = dataset.image
    X = dense(dataset.X, "--transpose") if transpose and ours else dataset.X
    if X.shape[1] == schema.width:
        if transpose and ours:
            return ours.to_rows(replace(ours, order="F").to_images(X))
        return X
    if not (theirs and ours and _is_mnist_for_the_course(theirs, ours)):
        raise InputError(f"it has {X.shape[1]} features; the model takes {schema.width}")
    white = 1 if white_level(X) == 1 else max(255, X.max())  # a faint image stays faint
    layout = theirs.transposed() if transpose else theirs
    return np.vstack([image_rows(layout.to_images(X[r]) / white, schema) for r in row_chunks(X)])


def _is_mnist_for_the_course(theirs: ImageLayout, ours: ImageLayout) -> bool:
    """Recognise the one change of size that is no guess: the course's digits were made so."""
    return (theirs.height, theirs.width, ours.height, ours.width) == (28, 28, 20, 20)


def _folder(folder: Path, model: Encoder) -> Query:
    """Read a folder's pictures. A subfolder that is named after a class labels those in it."""
    rows, failures = read_each(pictures_in(folder), lambda path: picture_row(path, model.schema))
    if not rows:
        raise InputError(failures[0] if failures else f"{folder} holds no pictures")
    classes = np.array([_class_of(path, folder, model) for path in rows])
    return Query(
        sources=list(map(str, rows)),
        X=np.vstack(list(rows.values())),
        y=classes if classes.max() >= 0 else None,
        are_pictures=True,
        failures=failures,
    )


def _class_of(picture: Path, folder: Path, model: Encoder) -> int:
    """Return the class that the outermost of a picture's subfolders names, or -1 if none does."""
    names = picture.parent.relative_to(folder).parts or [folder.name]
    classes = model.task.recognise(np.array(names)) if model.task.labels else [-1]
    return next((int(found) for found in classes if found >= 0), -1)


def doubt(model: Encoder, row: Array, probabilities: Array) -> str | None:
    """Say why the answer for one picture is unsure, if it is."""
    first, second = np.argsort(-probabilities)[:2]
    names = model.task.names
    schema = model.schema
    if schema.image and schema.like_mnist:
        from thetalab.data.handwriting import lies_on_its_side

        if lies_on_its_side(schema.image.to_images(row)[0]):
            return "it is much wider than tall: is it on its side, or more than one digit?"
    if probabilities[first] < SURE:
        return " or ".join(f"{names[k]} ({probabilities[k]:.0%})" for k in (first, second))
    return None
