"""Add rows to a data set: its own validation and test sets, and extra pictures."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import Array, dense, is_sparse, stacked
from thetalab.base.errors import InputError
from thetalab.base.findings import Finding
from thetalab.data.columns import match_labels
from thetalab.data.dataset import Dataset, as_text
from thetalab.data.images import SUFFIXES
from thetalab.data.schema import Schema, picture_row

EXTRA_FRACTION = 0.1  # of the weight, or a few drawings would be lost among thousands of images
MAX_WEIGHT = 20  # of one extra picture


def with_pictures(dataset: Dataset, folder: Path) -> Dataset:
    """Add the pictures in a folder's class subfolders, such as `thetalab draw` saves."""
    paths = [path for path in sorted(folder.glob("*/[!.]*")) if path.suffix.lower() in SUFFIXES]
    if not (paths and dataset.image and dataset.y is not None):
        raise InputError("data.extra adds pictures, in a subfolder for each class, to other images")
    schema = Schema.of(dataset, dataset.X[:2000])
    weight = np.clip(EXTRA_FRACTION * len(dataset.y) / len(paths), 1, MAX_WEIGHT)
    message = f"{len(paths):,} pictures join the training rows, each with a weight of {weight:.3g}"
    pictures = Dataset(
        np.vstack([picture_row(path, schema) for path in paths]).astype(dataset.X.dtype),
        np.array([path.parent.name for path in paths]),
        np.full(len(paths), weight),
        files=np.array(paths, str),
        findings=(Finding("extra_pictures", message, key="data.extra"),),
    )
    if dataset.weights is None:
        dataset = replace(dataset, weights=np.ones(len(dataset.y)))
    return with_part(dataset, pictures, "extra")


def with_part(dataset: Dataset, part: Dataset, name: str, respell: bool = True) -> Dataset:
    """Make the labelled rows of `part` the "validation", "test" or "extra" rows of the data set.

    They replace any that it had. With `respell`, their classes are spelt as its own are.
    """
    if part.y is None or dataset.y is None:
        raise InputError(
            f"{'it' if part.y is None else 'the training data'} has no labels, so it cannot be "
            f"the {name} split. For answers to unlabelled rows, use `thetalab predict`"
        )
    m, width = part.X.shape
    if width != dataset.X.shape[1]:
        raise InputError(
            f"the {name} data has {width} features, and the training data has {dataset.X.shape[1]}"
        )
    before = slice(dataset.parts[name].start)
    after = slice(dataset.parts[name].stop, None)
    used = slice(None) if part.labelled is None else part.labelled
    ours = dataset.y
    theirs = part.y[used]
    if respell and dataset.task == "classification":
        ours, theirs = _same_spelling(ours, theirs)

    def joined(old: Array | None, new: Array | None, default: Any) -> Any:
        """Join one array. Where the part lacks it, its rows get the default."""
        if old is None:
            return None
        new = np.full(m, default) if new is None else new
        return np.concatenate([old[before], new[used], old[after]])

    findings = [replace(f, message=f"in the {name} data, {f.message}") for f in part.findings]
    if len(theirs) < m:
        message = f"{m - len(theirs):,} {name} rows are left out: the label is missing"
        findings.append(Finding("unlabelled_rows", message))
    # The training rows alone decide whether preprocessing may centre the columns.
    X = part.X if is_sparse(dataset.X) else dense(part.X, "joining it to the training data")
    numbers = np.arange(len(ours)) + 1 if dataset.numbers is None else dataset.numbers
    count: dict[str, Any] = {f"{name}_rows": len(theirs)}
    return replace(
        dataset.with_findings(*findings),
        X=stacked([dataset.X[before], X[used], dataset.X[after]]),
        y=np.concatenate([ours[before], theirs, ours[after]]),
        weights=joined(dataset.weights, part.weights, 1),
        groups=joined(dataset.groups, part.groups, [f" {name} {i}" for i in range(m)]),
        times=joined(dataset.times, None, 0),
        files=joined(_text(dataset.files), _text(part.files), ""),
        lines=joined(dataset.lines, part.lines, 0),
        numbers=joined(numbers, part.numbers, np.arange(m) + 1),
        cells={
            column: joined(_text(cells), _text((part.cells or {}).get(column)), "")
            for column, cells in (dataset.cells or {}).items()
        },
        **count,
    )


def _text(cells: Array | None) -> Array | None:
    return None if cells is None else as_text(cells)


def _same_spelling(ours: Array, theirs: Array) -> tuple[Array, Array]:
    """Return both sets of labels, with each class spelt as the training data has it."""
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
    # NumPy makes text of the numbers, if only one side has text.
    labels = np.where(found < 0, distinct, known[found])
    return ours.astype(np.result_type(ours, labels)), labels[positions]
