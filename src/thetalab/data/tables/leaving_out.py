"""Which columns are left out, where that depends on the other columns."""

import numpy as np

from thetalab.base.arrays import Array
from thetalab.data.columns import PIXEL_NAME, Role
from thetalab.data.dataset import warn
from thetalab.data.options import ReadOptions
from thetalab.data.tables.identifiers import TIME_WORDS, rises_all_along, words_of
from thetalab.data.tables.inference import Typed

FEWEST_ROWS, LOOKED_AT = 30, 5000


def reconsider(
    typed: list[Typed], y: Array | None, given: dict[int, Role], options: ReadOptions
) -> list[Typed]:
    """Columns whose role was `given` keep it."""
    if y is not None:
        changes = np.count_nonzero(y[1:] != y[:-1]) if y.dtype.kind != "f" else 0
        if 0 < changes < len(y) / 10 and changes == len(np.unique(y)) - 1:
            typed = [t if t.column.position in given else _in_a_sorted_file(t) for t in typed]
        step = 1 + len(y) // LOOKED_AT
        ranks = np.unique(y[::step], return_inverse=True)[1]
        free = (t for t in typed if t.column.position not in given and len(ranks) >= FEWEST_ROWS)
        same = {t.column for t in free if _is_the_label(t, ranks, step, y.dtype.kind == "f")}
        if len(same) < sum(t.column.is_feature for t in typed):
            typed = [_as_alias(t) if t.column in same else t for t in typed]
    return _leave_out_constants(_spare_a_lone_feature(typed), given, options)


def _is_the_label(typed: Typed, y: Array, step: int, is_quantity: bool) -> bool:
    """Whether it is a one-to-one recoding of the classes, or a monotone function of a quantity."""
    column = typed.column
    if typed.values is None or column.role not in (Role.number, Role.category):
        return False
    x, k = typed.values[::step].astype(float), y.max() + 1
    if k < 2 or np.isnan(x).mean() > 0.1 or TIME_WORDS & set(words_of(column.name)):
        return False
    x, y = x[~np.isnan(x)], y[~np.isnan(x)]
    distinct = len(np.unique(x))
    if not is_quantity or column.role is Role.category:
        one = np.zeros(k)
        one[y] = x
        return bool(distinct == k <= len(x) / 2 and (one[y] == x).all())
    # Either may have been rounded more than the other.
    is_monotone = any((np.diff(y[np.lexsort([y, way * x])]) >= 0).all() for way in (1, -1))
    return bool(is_monotone and min(distinct, k) >= max(10, 0.5 * max(distinct, k)))


def _as_alias(typed: Typed) -> Typed:
    why = f"it is the label under another name. {typed.column.override(typed.column.role)} keeps it"
    return typed.but(role=Role.ignored, categories=(), note=why)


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
    warn(f"{lone.column.heading} is the only feature, and looks like an id: {lone.column.note}")
    return [t.but(role=Role.number, note="") if t is lone else t for t in typed]


def _leave_out_constants(
    typed: list[Typed], given: dict[int, Role], options: ReadOptions
) -> list[Typed]:
    """A full matrix of numbers keeps its shape: it may be images, or have to fit given weights."""
    used = [t.column for t in typed if t.column.is_feature]
    is_matrix = all(c.role is Role.number and not c.missing for c in used)
    keep = is_matrix or options.shape or all(PIXEL_NAME.fullmatch(c.name) for c in used)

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
