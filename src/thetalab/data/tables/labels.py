"""A table's label column as y."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import Role
from thetalab.data.labels import FEW_CLASSES, Labels, as_classes, choose_task, explain_choice
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import GAPS, NUMBER_GAPS
from thetalab.data.tables.categories import merge_spellings
from thetalab.data.tables.cells import Cells, Table
from thetalab.data.tables.inference import table_numbers
from thetalab.data.tables.numbers import Numbers, is_boolean, read_numbers

MAX_LABEL = 200  # characters
ALSO_CLASSES = {"na", "none", "null", "nan", "nat", "-", "--"}  # Namibia, no finding, a minus…


def unlabelled(cells: Cells, na_is_gap: bool = False) -> Array:
    """For each row, whether its label is missing. Only among words can "NA" name a class."""
    if cells.texts is None:
        return cells.empty()
    gaps = cells.among(NUMBER_GAPS)
    if gaps.any() and not is_boolean(cells):
        numbers = read_numbers(cells, None)
        if np.isfinite(numbers.values).sum() <= numbers.wrong.sum():
            gaps = cells.among(GAPS - ALSO_CLASSES | ({"na"} if na_is_gap else set()))
    return gaps[cells.values]


def read_labels(table: Table, position: int, options: ReadOptions) -> Labels:
    """The table has no rows that are `unlabelled`."""
    cells, task = table.cells[position], options.known_task
    if task is None and table.declared.get(position) is Role.category:
        task = "classification"
    numbers = table_numbers(table, position, options)
    _refuse_typos(table, position, numbers, task == "regression")
    if task == "regression":
        return Labels(numbers.values.astype(float), task)
    if numbers.wrong.any() or np.isnan(numbers.values).any() or _are_codes(cells):
        return _named_classes(table, position)

    chosen = task or choose_task(numbers.values, table.column(position, Role.label).name)
    told = ((), ()) if task else explain_choice(numbers.values, chosen)
    if chosen == "regression":
        return Labels(numbers.values.astype(float), chosen, *told)
    if numbers.units:
        return _named_classes(table, position)
    y = as_classes(numbers.values)
    if cells.texts is not None and numbers.plain and y.dtype.kind == "U":
        y = _named_classes(table, position).y  # as they were spelt: 1.50, and not 1.5
    elif cells.texts is not None and cells.matching(r"[+-]?\d{1,18}").all():
        y = np.array(cells.texts.to_pylist()).astype(np.int64)[cells.values]  # past 2^53 too
    return Labels(y, chosen, *told)


def _are_codes(cells: Cells) -> bool:
    """Whether some would lose their spelling as numbers: 007, True, (1), or 25 digits."""
    pattern = r"[+-]?0\d+|(?i:true|false)|\(\d\)|\d{19,}"
    return cells.texts is not None and bool(cells.matching(pattern).any())


def _refuse_typos(table: Table, position: int, numbers: Numbers, all_numbers: bool) -> None:
    cells, wrong = table.cells[position], numbers.wrong
    if all_numbers:
        wrong = ~np.isfinite(numbers.values)
    elif wrong.any() and cells.texts is not None:
        many = len(np.unique(numbers.values[~wrong])) > max(FEW_CLASSES, len(cells) / 10)
        if not (many and wrong.mean() < 0.5):
            wrong = wrong & (cells.counts == 1)[cells.values] & (wrong.mean() < 0.1)
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"the label in {table.place(row, position)} is '{cells.text(row)[:60]}', which is not "
            f"a number, as {'regression needs' if all_numbers else 'the others are'}"
        )


def _named_classes(table: Table, position: int) -> Labels:
    cells = table.cells[position].spelt()
    if (too_long := cells.matching(f"(?s).{{{MAX_LABEL}}}.+")).any():
        row = int(too_long[cells.values].argmax())
        raise InputError(f"the label in {table.place(row, position)} is too long")
    merged = merge_spellings(cells, np.zeros(len(cells.texts), bool))
    labels = Labels(np.array(merged.names)[merged.codes], "classification")
    gaplike = [name for name in merged.names if name.lower() in ("na", "nan", "null")]
    warnings = (
        f"the label '{name}' is taken as a class. If it marks missing labels, empty those cells"
        for name in gaplike
    )
    notes = (f"in the label, {merged.note}",) if merged.note else ()
    return replace(labels, notes=notes, warnings=tuple(warnings), names=tuple(merged.names))


def as_one_hot(table: Table, positions: Sequence[int]) -> tuple[Array, Array]:
    """These columns as Y, and for each row whether it has anything but a single 1 among zeros."""
    Y = np.column_stack([read_numbers(table.cells[i], table.decimal).values for i in positions])
    return Y, ((Y == 1).sum(axis=1) != 1) | (np.count_nonzero(Y, axis=1) != 1)


def one_hot_labels(table: Table, positions: list[int]) -> Labels:
    """The class of each row is the column that holds its 1: its name, or its place among them."""
    Y, wrong = as_one_hot(table, positions)
    if wrong.any():
        raise InputError(
            f"{len(positions)} columns are given as the label, so they must be one-hot, with a "
            f"single 1 in each row. Row {table.lines[wrong.argmax()]} is not"
        )
    names = [table.names[i] for i in positions] if table.names else range(len(positions))
    return Labels(np.array(names)[Y.argmax(axis=1)], "classification")


def one_hot_around(position: int, values: dict[int, Array]) -> list[int]:
    """The run of three or more one-hot columns that this one is in, or else an empty list."""

    def is_flag(i: int) -> bool:
        return i in values and bool(np.isin(values[i], (0, 1)).all())

    if not is_flag(position) or len(values[position]) < 10:
        return []
    for directions in ((-1, 1), (1, -1)):
        total, run = values[position].astype(int), [position]
        for step in directions:
            i = position + step
            while not total.all() and is_flag(i) and (total + values[i]).max() == 1:
                total, run, i = total + values[i].astype(int), [*run, i], i + step
        if total.all() and len(run) >= 3:
            return sorted(run)
    return []
