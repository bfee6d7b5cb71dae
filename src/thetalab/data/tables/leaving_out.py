"""Which columns are left out, where that depends on the other columns."""

from dataclasses import replace

import numpy as np

from thetalab.data.columns import PIXEL_NAME, Role
from thetalab.data.labels import Labels
from thetalab.data.options import ReadOptions
from thetalab.data.tables.identifiers import rises_all_along
from thetalab.data.tables.kinds import Typed


def reconsider(
    typed: list[Typed], labels: Labels | None, given: dict[int, Role], options: ReadOptions
) -> list[Typed]:
    """Columns whose role was `given` keep it."""
    if labels and labels.task == "classification":
        changes = np.count_nonzero(labels.y[1:] != labels.y[:-1])
        if 0 < changes < len(labels.y) / 10 and changes == len(labels.classes) - 1:
            typed = [t if t.column.position in given else _in_a_sorted_file(t) for t in typed]
    return _leave_out_constants(_spare_a_lone_feature(typed), given, options)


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
