"""Reading a file or a folder as the rows that a model is asked about."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import Array, Matrix, dense, row_chunks
from thetalab.base.errors import InputError, naming
from thetalab.base.findings import log_findings
from thetalab.data.columns import match_labels
from thetalab.data.dataset import Dataset
from thetalab.data.formats.folder import pictures_in, read_each
from thetalab.data.formats.picture import SUFFIXES
from thetalab.data.formats.readers import find_pieces
from thetalab.data.images import white_level
from thetalab.data.load import read_dataset
from thetalab.data.options import ReadOptions
from thetalab.data.schema import Schema, image_rows, picture_row
from thetalab.model.encoder import Encoder
from thetalab.model.inputs import check_rows

RESIZE = (28, 28, 20, 20)
"""The one change of size that is no guess: the course's digits were made from MNIST's so."""


@dataclass(frozen=True)
class Query:
    """The rows of a file or folder, parsed for one model."""

    sources: Array
    """Where each row came from."""
    X: Matrix
    labelled: Array = field(default_factory=lambda: np.empty(0, int))
    """The numbers of the rows that have a label."""
    labels: Any = ()
    """Those rows' labels, as the file has them."""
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
        return Query(np.array([str(path)]), picture_row(path, schema), are_pictures=True)
    task: Any = model.task.kind
    dataset = read_dataset(path, replace(options, expected=schema, task=task))
    with naming(path):
        X = _in_layout(dataset, schema, transpose)
        findings = *dataset.findings, *check_rows(X, schema, force)
    log_findings(replace(found, message=f"{path}: {found.message}") for found in findings)
    rows = np.arange(X.shape[0])
    query = Query(
        np.array([f"{path}:{row + 1}" for row in rows], object), X, cells=dataset.cells or {}
    )
    if dataset.y is None:
        return query
    labelled = rows if dataset.labelled is None else rows[dataset.labelled]
    return replace(query, labelled=labelled, labels=dataset.y[labelled])


def _in_layout(dataset: Dataset, schema: Schema, transpose: bool) -> Matrix:
    """Give a file's features the width, and its images the size and order, that the model takes."""
    ours = schema.image
    theirs = dataset.image
    X = dataset.X
    if X.shape[1] == schema.width:
        if transpose and ours:
            return ours.to_rows(replace(ours, order="F").to_images(dense(X, "--transpose")))
        return X
    if not (theirs and ours and (theirs.height, theirs.width, ours.height, ours.width) == RESIZE):
        raise InputError(f"it has {X.shape[1]} features; the model takes {schema.width}")
    white = 1 if white_level(X) == 1 else max(255, X.max())  # a faint image stays faint
    layout = theirs.transposed() if transpose else theirs
    return np.vstack([image_rows(layout.to_images(X[r]) / white, schema) for r in row_chunks(X)])


def _folder(folder: Path, model: Encoder) -> Query:
    """Read a folder's pictures. A subfolder that is named after a class labels those in it."""
    rows, failures = read_each(pictures_in(folder), lambda path: picture_row(path, model.schema))
    if not rows:
        raise InputError(failures[0] if failures else f"{folder} holds no pictures")
    labels = np.array([_label_of(path, folder, model) for path in rows])
    has_labels = match_labels(labels, model.task.names).max() >= 0
    return Query(
        sources=np.array(list(map(str, rows))),
        X=np.vstack(list(rows.values())),
        labelled=np.arange(len(rows) if has_labels else 0),
        labels=labels if has_labels else (),
        are_pictures=True,
        failures=failures,
    )


def _label_of(picture: Path, folder: Path, model: Encoder) -> str:
    """Name the outermost of a picture's subfolders that is a class, or else the outermost."""
    names = picture.parent.relative_to(folder).parts or [folder.name]
    return names[np.argmax(match_labels(names, model.task.names) >= 0)]
