"""Whether the labels name classes or measure a quantity."""

import re
from dataclasses import dataclass

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.dataset import TaskName

MAX_CLASSES = 2000
FEW_CLASSES = 20  # grades and scores have no more
SPLITTABLE = 3  # the rows that a class needs to be in every split
CLASS_NAMES = {"class", "classes", "category", "digit", "species"}


@dataclass(frozen=True)
class Labels:
    y: Array
    task: TaskName
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    """The classes, where they are known without going through y."""

    @property
    def classes(self) -> tuple[str, ...]:
        if self.task == "regression":
            return ()
        return self.names or tuple(map(str, np.unique(self.y)))


def choose_task(values: Array, name: str = "") -> TaskName:
    """The task for labels that are numbers. Classes repeat, and quantities hardly do."""
    distinct, counts = np.unique(values, return_counts=True)
    k, rare = len(distinct), int((counts < SPLITTABLE).sum())
    if k > MAX_CLASSES:
        return "regression"
    repeats = len(values) >= SPLITTABLE * k
    if k > 2 and (distinct != np.round(distinct)).any():
        classes = repeats and k <= FEW_CLASSES / 2
    elif k <= 2 or not rare:
        classes = True
    elif k <= FEW_CLASSES:
        classes = repeats or (distinct[0] >= -1 and distinct[-1] <= 2 * k)
    else:
        numbered = distinct[0] in (0, 1) and distinct[-1] - distinct[0] == k - 1
        classes = repeats and (name.lower() in CLASS_NAMES or (numbered and rare <= k / 10))
    return "classification" if classes else "regression"


def explain_choice(values: Array, task: TaskName) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The notes and the warnings that tell of the task that was chosen for these numbers."""
    distinct = np.unique(values)
    if task == "regression":
        why = f"the label has {len(distinct):,} different numbers in {len(values):,} rows"
        return (f"{why}, so this is regression. data.task=classification changes that",), ()
    told = (
        f"the label's {len(distinct):,} different numbers are taken as classes. "
        "For a quantity, set data.task=regression",
    )
    numbered = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all()
    if len(distinct) > FEW_CLASSES and not numbered:
        return (), told
    return told if len(distinct) > (FEW_CLASSES / 2 if numbered else 2) else (), ()


def from_array(y: Array, task: TaskName | None, images: bool = False) -> Labels:
    """An array file's labels, for the `task` that was asked for or else the one that suits them."""
    if y.dtype.kind == "U":
        if task == "regression":
            raise InputError(f"regression needs numbers as labels, but the first is '{y[0]}'")
        return Labels(y, "classification")
    whole = y.dtype.kind != "f"
    few = whole and images and len(np.unique(y)) <= MAX_CLASSES
    chosen = task or ("classification" if few else choose_task(y))
    told = ((), ()) if task or few else explain_choice(y, chosen)
    return Labels(y.astype(float) if chosen == "regression" else as_classes(y), chosen, *told)


def as_classes(values: Array) -> Array:
    """Numbers as the names of classes: integers if all are whole, and otherwise text."""
    whole = (values == np.round(values)).all() and np.abs(values).max() < 2**63
    return values.astype(np.int64) if whole else np.array(list(map(str, values)))


def as_labels(values: Array) -> Array:
    """A row or column of labels as a vector: of text, of integers, or else of floats."""
    if values.size != max(values.shape, default=1):
        raise InputError(f"the labels must be one row or one column, not of shape {values.shape}")
    y = values.ravel()
    if y.dtype.kind not in "biufUS":
        raise InputError(f"the labels must be real numbers or text, not {y.dtype}")
    if y.dtype.kind in "US":
        y = np.char.strip(np.char.decode(y) if y.dtype.kind == "S" else y)
        missing = y == ""
    else:
        missing = ~np.isfinite(y)
    if missing.any():
        raise InputError(f"the label of example {missing.argmax() + 1} is missing")
    inexact = y.dtype.kind == "f" and ((y != np.round(y)) | (np.abs(y) >= 2.0**63)).any()
    return y if y.dtype.kind == "U" or inexact else y.astype(np.int64)


def labels_from_text(cells: Array) -> Array:
    """Integers if every cell spells one, and otherwise the text: "007" stays as it is."""
    distinct, positions = np.unique(np.char.strip(cells), return_inverse=True)
    whole = [re.fullmatch(r"([+-]?(?:0|[1-9][0-9]{0,17}))(?:\.0*)?", text) for text in distinct]
    if all(whole):
        return np.array([int(match[1]) for match in whole if match], np.int64)[positions]
    labels: Array = distinct[positions]
    return labels
