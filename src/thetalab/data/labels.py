"""Whether labels name classes or measure a quantity. Only a quantity's labels are floats."""

import re

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.base.findings import Finding
from thetalab.data.columns import LABEL_NAMES

MAX_CLASSES = 2000
FEW_CLASSES = 10  # more numbers than this are usually marks or counts, whose order matters
SPLITTABLE = 3  # the rows that a class needs to be in every split


def for_task(
    y: Array, task: str, name: str = "", images: bool = False
) -> tuple[Array, list[Finding]]:
    """Return the labels as the task needs them, and a finding if the task was a guess.

    Args:
        y: Numbers or text.
        task: "classification", "regression", or "auto" for the one that suits the labels.
        name: The heading of the label's column, if it has one.
        images: Whether they label images. Whole numbers are then classes.
    """
    if y.dtype.kind == "U":
        if task == "regression":
            raise InputError(f"regression needs numbers as labels, but the first is '{y[0]}'")
        return y, []
    findings = []
    if task == "auto":
        values, counts = np.unique(y, return_counts=True)
        are_classes = (images and y.dtype.kind != "f") or _are_classes(values, counts, name)
        task = "classification" if are_classes and len(values) <= MAX_CLASSES else "regression"
        other = "regression" if task == "classification" else "classification"
        if len(values) > 2 and not (images and are_classes):
            message = (
                f"the label has {len(values):,} different numbers in {len(y):,} rows, so this is "
                f"{task}. data.task={other} changes that"
            )
            findings.append(Finding("task", message, column=name or None, key="data.task"))
    if task == "regression":
        return y.astype(float), findings
    return y.astype(np.int64) if are_whole(y) else np.array(list(map(str, y))), findings


def _are_classes(values: Array, counts: Array, name: str) -> bool:
    """Say whether these distinct numbers, with so many rows each, stand for classes."""
    if len(values) <= FEW_CLASSES:
        are_small_codes = are_whole(values) and values[0] >= -1 and values[-1] <= 2 * len(values)
        return bool(len(values) <= 2 or counts.mean() >= SPLITTABLE or are_small_codes)
    if not are_whole(values) or np.mean(counts < SPLITTABLE) > 0.1:
        return False
    are_numbered = values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1
    # Classes are often collected in like numbers, while marks and counts crowd around one value.
    are_even = counts.max() <= 1.5 * np.median(counts)
    return bool(not name or name.lower() in LABEL_NAMES or (are_numbered and are_even))


def are_whole(y: Array) -> bool:
    """Say whether these are all whole numbers, small enough to be stored as integers."""
    return bool((y == np.round(y)).all() and np.abs(y).max(initial=0) < 2**63)


def as_labels(values: Array) -> Array:
    """Return a row or column of labels as a vector: of text, of integers, or else of floats."""
    if values.size != max(values.shape, default=1):
        raise InputError(f"the labels must be one row or one column, not of shape {values.shape}")
    y = values.ravel()
    if y.dtype.kind not in "biufUS":
        raise InputError(f"the labels must be real numbers or text, not {y.dtype}")
    is_text = y.dtype.kind in "US"
    if is_text:
        y = np.char.strip(np.char.decode(y) if y.dtype.kind == "S" else y)
    missing = y == "" if is_text else ~np.isfinite(y)
    if missing.any():
        raise InputError(f"the label of example {missing.argmax() + 1} is missing")
    return y if is_text or (y.dtype.kind == "f" and not are_whole(y)) else y.astype(np.int64)


def labels_from_text(cells: Array) -> Array:
    """Return integers if every cell spells one, and otherwise the text: "007" stays as it is."""
    distinct, positions = np.unique(np.char.strip(cells), return_inverse=True)
    whole = [re.fullmatch(r"([+-]?(?:0|[1-9][0-9]{0,17}))(?:\.0*)?", text) for text in distinct]
    return np.take([int(m[1]) for m in whole if m] if all(whole) else distinct, positions)
