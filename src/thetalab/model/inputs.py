"""Whatever a model is asked about, as rows of the raw features that it was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import Array, ImageLayout, Matrix, dense, is_sparse, row_chunks
from thetalab.base.errors import InputError, log
from thetalab.data.columns import Role, features
from thetalab.data.images import SUFFIXES, read_image, white_level
from thetalab.data.load import read_dataset
from thetalab.data.options import ReadOptions
from thetalab.data.schema import Schema, image_rows, picture_row
from thetalab.model.encoder import Encoder
from thetalab.network.examples import as_matrix

SURE = 0.7  # higher would flag more wrong answers, and with them more right ones


def raw_features(X: Any, schema: Schema) -> Matrix:
    if schema.columns and not _is_matrix_for(X, schema):
        if is_sparse(X):
            raise InputError("the model takes a table with categories or dates, and X is sparse")
        from thetalab.data.tables.apply_schema import typed

        X = typed(_as_rows(X), schema.columns)
        warn_of_new_gaps(X, schema)
        return np.asarray(X)
    X = _by_name(X, schema) if hasattr(X, "columns") else X
    if schema.image and np.shape(X)[1:3] == (schema.image.height, schema.image.width):
        X = schema.image.to_rows(np.asarray(X))
    matrix = as_matrix(np.reshape(X, (1, -1)) if np.ndim(X) == 1 else X, "X")
    if matrix.shape[1] != schema.width:
        raise InputError(f"the model takes {schema.width} features, not {matrix.shape[1]}")
    return matrix


def warn_of_new_gaps(X: Matrix, schema: Schema, source: str = "") -> None:
    """A gap where training had none gets an answer all the same, but a less reliable one."""
    for values, column in zip(() if is_sparse(X) else X.T, features(schema.columns), strict=False):
        where = f"{source}: {column.heading}" if source else column.heading
        if not column.missing and (gaps := np.count_nonzero(np.isnan(values))):
            log.warning("%s had no gaps in training, and has %d here", where, gaps)


def _is_matrix_for(X: Any, schema: Schema) -> bool:
    """Whether it is just finite numbers, for a table that had nothing else."""
    if hasattr(X, "columns") or any(c.role is not Role.number for c in features(schema.columns)):
        return False
    if is_sparse(X):
        return True
    matrix = np.asarray(X)
    if matrix.dtype.kind not in "biuf" or np.isnan(matrix).any():
        return False
    return matrix.shape[-1:] == (schema.width,) or matrix.shape[-1:] != (len(schema.columns),)


def _as_rows(X: Any) -> Any:
    """One row, as a list, a dictionary or a Series, becomes a table of one."""
    if hasattr(X, "columns"):
        return X
    cells = X.values() if isinstance(X, dict) else X
    return [X] if all(np.ndim(c) == 0 and not isinstance(c, dict) for c in cells) else X


def _by_name(frame: Any, schema: Schema) -> Any:
    columns = {str(column).strip(): column for column in frame.columns}
    names = schema.feature_names or ()
    missing = [name for name in names if name not in columns]
    if names and not missing:
        return frame[[columns[name] for name in names]]
    if missing and not schema.image and not all(map(str.isdecimal, columns)):
        raise InputError(f"X has no column named {', '.join(missing[:8])}")
    return frame


@dataclass(frozen=True)
class Query:
    """`y` holds the true labels as the task encodes them, for the rows that are `labelled`."""

    sources: Sequence[str]
    X: Matrix
    y: Array | None = None
    labelled: Array | slice = field(default_factory=lambda: slice(None))
    cells: dict[str, Array] = field(default_factory=dict)
    """The text of a table's id columns and of those to keep."""
    are_pictures: bool = False


def read_query(path: Path, model: Encoder, options: ReadOptions, transpose: bool) -> Query:
    schema = model.schema
    if path.is_dir():
        return _folder(path, model)
    if path.suffix.lower() in SUFFIXES:
        return Query([str(path)], picture_row(read_image(path), schema, path), are_pictures=True)
    task: Any = model.task.kind
    dataset = read_dataset(path, replace(options, expected=schema, task=task))
    X, theirs, ours = dataset.X, dataset.image, schema.image
    X = dense(X, "--transpose") if transpose and ours else X
    if X.shape[1] != schema.width:
        if not (theirs and ours and _is_mnist_for_the_course(theirs, ours)):
            raise InputError(f"{path} has {X.shape[1]} features; the model takes {schema.width}")
        white = 1 if white_level(X) == 1 else max(255, X.max())  # a faint image stays faint
        theirs = theirs.transposed() if transpose else theirs
        X = np.vstack([image_rows(theirs.to_images(X[r]) / white, schema) for r in row_chunks(X)])
    elif transpose and ours:
        X = ours.to_rows(ImageLayout(ours.height, ours.width, "F", ours.channels).to_images(X))
    if ours and not schema.white / 8 < X.max() < 8 * schema.white:
        trained = f"the model was trained on pixels up to {schema.white:g}"
        log.warning("%s has pixels up to %g, but %s", path, X.max(), trained)
    sources = [f"{path}:{row}" for row in range(1, X.shape[0] + 1)]
    for note in dataset.notes:
        log.info("Note: %s: %s", path, note)
    for warning in dataset.warnings:
        log.warning("%s: %s", path, warning)
    warn_of_new_gaps(X, schema, str(path))
    labelled = slice(None) if dataset.labelled is None else dataset.labelled
    y = None if dataset.y is None else model.task.recognise(dataset.y[labelled])
    return Query(sources, X, y, labelled, dataset.cells or {})


def _is_mnist_for_the_course(theirs: ImageLayout, ours: ImageLayout) -> bool:
    """The one change of size that is no guess: it is how the course's digits were made."""
    return (theirs.height, theirs.width, ours.height, ours.width) == (28, 28, 20, 20)


def _folder(folder: Path, model: Encoder) -> Query:
    """Its pictures. Where each lies in a subfolder named after a class, those are the labels."""
    paths = [p for p in sorted(folder.rglob("[!.]*")) if p.suffix.lower() in SUFFIXES]
    if not paths:
        raise InputError(f"{folder} holds no pictures")
    names = np.array([path.parent.name for path in paths])
    classes = model.task.recognise(names) if model.task.labels else np.array([-1])
    X = np.vstack([picture_row(read_image(path), model.schema, path) for path in paths])
    y = classes if classes.min() >= 0 else None
    return Query(list(map(str, paths)), X, y, are_pictures=True)


def doubt(model: Encoder, row: Array, probabilities: Array) -> str | None:
    """Why the answer for one picture is unsure, if it is."""
    first, second = np.argsort(-probabilities)[:2]
    names, schema = model.task.names, model.schema
    if schema.image and schema.like_mnist:
        from thetalab.data.handwriting import lies_on_its_side

        if lies_on_its_side(schema.image.to_images(row)[0]):
            return "it is much wider than tall: is it on its side, or more than one digit?"
    if probabilities[first] < SURE:
        return " or ".join(f"{names[k]} ({probabilities[k]:.0%})" for k in (first, second))
    return None
