"""Joining more rows to a data set: its own validation and test parts, and extra pictures."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import Array, dense, is_sparse, stacked
from thetalab.base.errors import InputError
from thetalab.data.columns import match_labels
from thetalab.data.dataset import Dataset, as_text, note
from thetalab.data.images import SUFFIXES
from thetalab.data.schema import Schema, picture_row

EXTRA_SHARE, MAX_WEIGHT = 0.1, 20  # or a few drawings would be lost among thousands of images


def with_part(dataset: Dataset, part: Dataset, name: str, respell: bool = True) -> Dataset:
    """`part` becomes the "validation" or "test" rows, in place of any that there were."""
    y, theirs = dataset.y, part.y
    if theirs is None or y is None:
        lacking = "it has" if theirs is None else "the training data has"
        raise InputError(
            f"{lacking} no labels, so it cannot be the {name} split. "
            "For answers to unlabelled rows, use `thetalab predict`"
        )
    if part.X.shape[1] != dataset.X.shape[1]:
        raise InputError(
            f"it has {part.X.shape[1]} features, and the training data has {dataset.X.shape[1]}"
        )
    m = len(theirs)
    # The training rows alone decide whether the steps may centre the columns.
    X = part.X if is_sparse(dataset.X) else dense(part.X, "joining it to the training data")
    if part.groups is None and dataset.groups is not None:
        part = replace(part, groups=np.array([f" {name} {i}" for i in range(m)], object))
    respell = respell and dataset.task == "classification"
    used = slice(None) if part.labelled is None else part.labelled
    y, theirs = _same_spelling(y, theirs[used]) if respell else (y, theirs[used])
    end = len(y) - dataset.test_rows
    start, end = (end - dataset.validation_rows, end) if name == "validation" else (end, len(y))

    def joined(ours: Array | None, new: Array | None, fill: int | str = 1) -> Any:
        if ours is None:
            return None
        new = np.full(m, fill) if new is None else new
        return np.concatenate([ours[:start], new[used], ours[end:]])

    findings = [replace(f, message=f"in the {name} file, {f.message}") for f in part.findings]
    if (rows := len(theirs)) < m:
        note(f"{m - rows:,} {name} rows are left out: the label is missing")
    numbers = np.arange(len(y)) + 1 if dataset.numbers is None else dataset.numbers
    return replace(
        dataset.with_findings(*findings),
        X=stacked([dataset.X[:start], X[used], dataset.X[end:]]),
        y=np.concatenate([y[:start], theirs, y[end:]]),
        weights=joined(dataset.weights, part.weights),
        groups=joined(dataset.groups, part.groups),
        times=joined(dataset.times, None, 0),
        lines=joined(dataset.lines, part.lines, 0),
        files=joined(dataset.files, part.files, ""),
        numbers=joined(numbers, np.arange(m) + 1),
        cells={
            name: joined(as_text(ours), as_text((part.cells or {}).get(name, np.full(m, ""))))
            for name, ours in (dataset.cells or {}).items()
        },
        validation_rows=rows if name == "validation" else dataset.validation_rows,
        test_rows=rows if name == "test" else dataset.test_rows,
    )


def with_pictures(dataset: Dataset, folder: Path) -> Dataset:
    """With the pictures in a folder's class subfolders, such as `thetalab draw` saves."""
    paths = [path for path in sorted(folder.glob("*/[!.]*")) if path.suffix.lower() in SUFFIXES]
    if not (paths and dataset.image and dataset.y is not None):
        raise InputError("data.extra adds pictures, in a subfolder for each class, to other images")
    schema, m = Schema.of(dataset, dataset.X[:2000]), len(dataset.y)
    X = np.vstack([picture_row(path, schema) for path in paths])
    y, theirs = _same_spelling(dataset.y, np.array([path.parent.name for path in paths]))
    weight = float(np.clip(EXTRA_SHARE * m / len(paths), 1, MAX_WEIGHT))
    weights = np.ones(m) if dataset.weights is None else dataset.weights
    note(
        f"{len(paths):,} pictures from {folder} join the training rows, counting {weight:.3g} each"
    )
    return replace(
        dataset,
        X=np.vstack([X.astype(dataset.X.dtype), dense(dataset.X, "data.extra")]),
        y=np.concatenate([theirs, y]),
        weights=np.append(np.full(len(paths), weight), weights),
        extra_rows=len(paths),
        lines=None,
        files=None if dataset.files is None else np.append(list(map(str, paths)), dataset.files),
        numbers=np.append(np.zeros(len(paths), int), np.arange(m) + 1),
        cells=None,
    )


def _same_spelling(ours: Array, theirs: Array) -> tuple[Array, Array]:
    """Both, with each class spelt as the training data has it."""
    known = np.unique(ours)
    distinct, positions = np.unique(theirs, return_inverse=True)
    found = match_labels(distinct, known.tolist())
    if found.max() < 0:
        raise InputError(
            f"none of its labels, such as '{distinct[0]}', is a class of the training data, "
            f"such as '{known[0]}'"
        )
    if found.min() >= 0:
        return ours, known[found][positions]
    if ours.dtype.kind != theirs.dtype.kind:
        ours, known, distinct = ours.astype(str), known.astype(str), distinct.astype(str)
    return ours, np.where(found < 0, distinct, known[found])[positions]
