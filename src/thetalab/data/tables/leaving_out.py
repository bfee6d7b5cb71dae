"""Which columns are left out, where that depends on the other columns."""

from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Array
from thetalab.data.columns import PIXEL_NAME, Role
from thetalab.data.labels import Labels
from thetalab.data.options import ReadOptions
from thetalab.data.tables.identifiers import TIME_WORDS, rises_all_along, words_of
from thetalab.data.tables.inference import Typed

FEWEST_ROWS, LOOKED_AT = 30, 5000


def reconsider(
    typed: list[Typed], labels: Labels | None, given: dict[int, Role], options: ReadOptions
) -> list[Typed]:
    """Columns whose role was `given` keep it."""
    if labels and labels.task == "classification":
        changes = np.count_nonzero(labels.y[1:] != labels.y[:-1])
        if 0 < changes < len(labels.y) / 10 and changes == len(labels.classes) - 1:
            typed = [t if t.column.position in given else _in_a_sorted_file(t) for t in typed]
    if labels and sum(t.column.is_feature for t in typed) > 1:
        y = np.unique(labels.y[:: (step := 1 + len(labels.y) // LOOKED_AT)], return_inverse=True)[1]
        same = [
            t for t in typed if t.column.position not in given and _is_the_label(t, y, step, labels)
        ]
        if len(same) < sum(t.column.is_feature for t in typed):
            typed = [_as_alias(t) if any(t is each for each in same) else t for t in typed]
    return _leave_out_constants(_spare_a_lone_feature(typed), given, options)


def _is_the_label(typed: Typed, y: Array, step: int, labels: Labels) -> bool:
    """Whether it is a one-to-one recoding of the classes, or a monotone function of a quantity."""
    column = typed.column
    if (
        typed.values is None
        or column.role not in (Role.number, Role.category)
        or len(y) < FEWEST_ROWS
    ):
        return False
    x, k = typed.values[::step].astype(float), y.max() + 1
    x, y = x[~np.isnan(x)], y[~np.isnan(x)]
    if k < 2 or len(x) < 0.9 * len(typed.values[::step]) or TIME_WORDS & set(words_of(column.name)):
        return False
    distinct = len(np.unique(x))
    if labels.task == "classification" or column.role is Role.category:
        one = np.zeros(k)
        one[y] = x
        return bool(distinct == k <= len(x) / 2 and (one[y] == x).all())
    # Either may have been rounded more than the other.
    steps = np.diff(y[np.lexsort([y, x])]), np.diff(y[np.lexsort([y, -x])])
    return bool(
        min(distinct, k) >= max(10, 0.5 * max(distinct, k))
        and any((each >= 0).all() for each in steps)
    )


def _as_alias(typed: Typed) -> Typed:
    keep = typed.column.override(typed.column.role)
    return typed.but(
        role=Role.ignored,
        categories=(),
        note=f"it is the label under another name. {keep} keeps it",
    )


def _in_a_sorted_file(typed: Typed) -> Typed:
    column, values = typed.column, typed.values
    if column.role is Role.number and values is not None and rises_all_along(column, values):
        return typed.but(role=Role.id, note="it rises from row to row, in a file sorted by class")
    return typed


def _spare_a_lone_feature(typed: list[Typed]) -> list[Typed]:
    """With nothing else to learn from, 1, 2, 3, … is the x of a curve."""
    counters = [t for t in typed if t.column.role is Role.id and t.values is not None]
    if any(t.column.is_feature for t in typed) or not counters:
        return typed
    lone = counters[-1]
    if lone.column.note == "it identifies rows":
        return typed
    warning = f"{lone.column.heading} is the only feature, and looks like an id: {lone.column.note}"
    spared = replace(lone.but(role=Role.number, note=""), warning=warning)
    return [spared if t is lone else t for t in typed]


def _leave_out_constants(
    typed: list[Typed], given: dict[int, Role], options: ReadOptions
) -> list[Typed]:
    """A full matrix of numbers keeps its shape: it may be images, or have to fit given weights."""
    used = [t.column for t in typed if t.column.is_feature]
    is_matrix = all(c.role is Role.number and not c.missing for c in used)
    keep = is_matrix or options.images or all(PIXEL_NAME.fullmatch(c.name) for c in used)

    def checked(t: Typed) -> Typed:
        if not t.column.is_feature or t.column.position in given or t.values is None:
            return t
        # One value and gaps is a flag: ticked or not.
        if t.column.missing or t.values.min() < t.values.max():
            return t
        if keep and t.column.role is Role.number:
            return t.but(note="it is constant, so nothing is learnt from it")
        return t.but(role=Role.ignored, note="it is constant", categories=())

    return list(map(checked, typed))
