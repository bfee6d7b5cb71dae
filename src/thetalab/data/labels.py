"""Whether the labels name classes or measure a quantity. Only a quantity's are kept as floats."""

import re

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.dataset import note, warn

MAX_CLASSES = 2000
FEW_CLASSES = 20  # grades and scores have no more
SPLITTABLE = 3  # the rows that a class needs to be in every split
CLASS_NAMES = {"class", "classes", "category", "digit", "species"}


def for_task(y: Array, task: str, name: str = "", images: bool = False) -> Array:
    """The labels for the `task` that was asked for or, if that is "auto", the one that suits."""
    if y.dtype.kind == "U":
        if task == "regression":
            raise InputError(f"regression needs numbers as labels, but the first is '{y[0]}'")
        return y
    if task == "auto" and not (images and y.dtype.kind != "f" and len(np.unique(y)) <= MAX_CLASSES):
        task = _choose_task(y, name)
    if task == "regression":
        return y.astype(float)
    return y.astype(np.int64) if _are_whole(y) else np.array(list(map(str, y)))


def _choose_task(values: Array, name: str) -> str:
    """Classes repeat, and quantities hardly do."""
    distinct, counts = np.unique(values, return_counts=True)
    k, rare = len(distinct), int((counts < SPLITTABLE).sum())
    repeats = len(values) >= SPLITTABLE * k
    numbered = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all()
    if k > 2 and (distinct != np.round(distinct)).any():
        classes = repeats and k <= FEW_CLASSES / 2
    elif k <= 2 or not rare:
        classes = True
    elif k <= FEW_CLASSES:
        classes = repeats or (distinct[0] >= -1 and distinct[-1] <= 2 * k)
    else:
        classes = repeats and (name.lower() in CLASS_NAMES or (numbered and rare <= k / 10))

    if not classes or k > MAX_CLASSES:
        why = f"the label has {k:,} different numbers in {len(values):,} rows"
        note(f"{why}, so this is regression. data.task=classification changes that")
        return "regression"
    if k > (FEW_CLASSES / 2 if numbered else 2):
        tell = warn if k > FEW_CLASSES and not numbered else note
        how = "For a quantity, set data.task=regression"
        tell(f"the label's {k:,} different numbers are taken as classes. {how}")
    return "classification"


def _are_whole(y: Array) -> bool:
    return bool((y == np.round(y)).all() and np.abs(y).max(initial=0) < 2**63)


def as_labels(values: Array) -> Array:
    """A row or column of labels as a vector: of text, of integers, or else of floats."""
    if values.size != max(values.shape, default=1):
        raise InputError(f"the labels must be one row or one column, not of shape {values.shape}")
    y = values.ravel()
    if y.dtype.kind not in "biufUS":
        raise InputError(f"the labels must be real numbers or text, not {y.dtype}")
    if is_text := y.dtype.kind in "US":
        y = np.char.strip(np.char.decode(y) if y.dtype.kind == "S" else y)
    if (missing := y == "" if is_text else ~np.isfinite(y)).any():
        raise InputError(f"the label of example {missing.argmax() + 1} is missing")
    return y if is_text or (y.dtype.kind == "f" and not _are_whole(y)) else y.astype(np.int64)


def labels_from_text(cells: Array) -> Array:
    """Integers if every cell spells one, and otherwise the text: "007" stays as it is."""
    distinct, positions = np.unique(np.char.strip(cells), return_inverse=True)
    whole = [re.fullmatch(r"([+-]?(?:0|[1-9][0-9]{0,17}))(?:\.0*)?", text) for text in distinct]
    return np.take([int(m[1]) for m in whole if m] if all(whole) else distinct, positions)
