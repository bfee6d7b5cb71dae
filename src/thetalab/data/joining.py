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
from thetalab.data.formats.folder import read_folder
from thetalab.data.options import ReadOptions
from thetalab.data.schema import Schema

# The extra pictures together weigh this fraction of the other images. With a weight of 1 each, a
# few drawings would be lost among thousands of images.
EXTRA_FRACTION = 0.1
MAX_WEIGHT = 20  # of one extra picture


def with_pictures(dataset: Dataset, folder: Path) -> Dataset:
    """Add the pictures in a folder's class subfolders, such as `thetalab draw` saves."""
    if not dataset.image or dataset.y is None:
        raise InputError("data.extra adds pictures, in a subfolder for each class, to other images")
    pictures = read_folder(folder, ReadOptions(expected=Schema.of(dataset, dataset.X[:2000])))
    count = len(pictures.X)
    weight = np.clip(EXTRA_FRACTION * len(dataset.y) / count, 1, MAX_WEIGHT)
    message = f"{count:,} pictures join the training rows, each with a weight of {weight:.3g}"
    pictures = replace(
        pictures.with_findings(Finding("extra_pictures", message, key="data.extra")),
        X=pictures.X.astype(dataset.X.dtype),
        weights=np.full(count, weight),
    )
    if dataset.weights is None:
        dataset = replace(dataset, weights=np.ones(len(dataset.y)))
    return with_part(dataset, pictures, "extra")


def with_part(dataset: Dataset, part: Dataset, name: str, respell: bool = True) -> Dataset:
    """Make the labelled rows of `part` the "validation", "test" or "extra" rows of the data set.

    They replace any such rows that it had. With `respell`, a class such as "OAK" in the part
    becomes the data set's "oak".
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
    # Sparse data is scaled in another way, so a sparse test file must not make the whole sparse.
    X = part.X if is_sparse(dataset.X) else dense(part.X, "joining it to the training data")
    numbers = np.arange(len(ours)) + 1 if dataset.numbers is None else dataset.numbers
    count: dict[str, Any] = {f"{name}_rows": len(theirs)}
    return replace(
        dataset.with_findings(*findings),
        X=stacked([dataset.X[before], X[used], dataset.X[after]]),
        y=np.concatenate([ours[before], theirs, ours[after]]),
        weights=joined(dataset.weights, part.weights, 1),
        # A row with no group gets one of its own. No real group's name starts with a space.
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
    found = match_labels(theirs, known.tolist())
    if found.max() < 0:
        raise InputError(
            f"none of its labels, such as '{theirs[0]}', is a class of the training data, "
            f"such as '{known[0]}'"
        )
    if found.min() >= 0:
        return ours, known[found]
    # NumPy makes text of the numbers, if only one side has text.
    labels = np.where(found < 0, theirs, known[found])
    return ours.astype(np.result_type(ours, labels)), labels
