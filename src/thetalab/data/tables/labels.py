"""A table's label column as y."""

from collections.abc import Sequence

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import Role
from thetalab.data.dataset import note, warn
from thetalab.data.labels import FEW_CLASSES, for_task
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import GAPS, NUMBER_GAPS
from thetalab.data.tables.categories import merge_spellings
from thetalab.data.tables.cells import Cells, Table
from thetalab.data.tables.numbers import Numbers, is_boolean, read_numbers, table_numbers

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


def labelled_rows(table: Table, at: list[int], options: ReadOptions) -> tuple[Table, Array | None]:
    """The rows that have a label, and their labels. A file with none at all is left whole."""
    if len(at) != 1:
        return table, one_hot_labels(table, at) if at else None
    if (missing := unlabelled(table.cells[at[0]], table.na_is_gap)).all():
        return table, None
    if count := missing.sum():
        first, table = table.lines[missing.argmax()], table.take(~missing)
        which = f"row {first} is" if count == 1 else f"{count:,} rows, from row {first} on, are"
        note(f"{which} left out: the label is missing")
    return table, read_labels(table, at[0], options)


def read_labels(table: Table, position: int, options: ReadOptions) -> Array:
    """The table has no rows that are `unlabelled`."""
    cells, task = table.cells[position], options.task
    if task == "auto" and table.declared.get(position) is Role.category:
        task = "classification"
    numbers = table_numbers(table, position, options)
    _refuse_typos(table, position, numbers, task == "regression")
    if task != "regression" and (not np.isfinite(numbers.values).all() or _are_codes(cells)):
        return _named_classes(table, position)
    y = for_task(numbers.values, task, table.column(position, Role.label).name)
    if y.dtype.kind == "f" or cells.texts is None:
        return y
    if numbers.units or (numbers.plain and y.dtype.kind == "U"):
        return _named_classes(table, position)  # as they were spelt: 1.50, and not 1.5
    if cells.matching(r"[+-]?\d{1,18}").all():
        return np.array(cells.texts.to_pylist()).astype(np.int64)[cells.values]  # past 2^53 too
    return y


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
        why = "regression needs" if all_numbers else "the others are"
        cell = table.first_of(wrong, position)
        raise InputError(f"the label in {cell}, which is not a number, as {why}")


def _named_classes(table: Table, position: int) -> Array:
    cells = table.cells[position].spelt()
    if (too_long := cells.matching(f"(?s).{{{MAX_LABEL}}}.+")).any():
        row = int(too_long[cells.values].argmax())
        raise InputError(f"the label in {table.place(row, position)} is too long")
    merged = merge_spellings(cells, np.zeros(len(cells.texts), bool))
    for name in (name for name in merged.names if name.lower() in ("na", "nan", "null")):
        warn(
            f"the label '{name}' is taken as a class. If it marks missing labels, empty those cells"
        )
    if merged.note:
        note(f"in the label, {merged.note}")
    return np.take(merged.names, merged.codes)


def as_one_hot(table: Table, positions: Sequence[int]) -> tuple[Array, Array]:
    """These columns as Y, and for each row whether it has anything but a single 1 among zeros."""
    Y = np.column_stack([read_numbers(table.cells[i], table.decimal).values for i in positions])
    return Y, ((Y == 1).sum(axis=1) != 1) | (np.count_nonzero(Y, axis=1) != 1)


def one_hot_labels(table: Table, positions: list[int]) -> Array:
    """The class of each row is the column that holds its 1: its name, or its place among them."""
    Y, wrong = as_one_hot(table, positions)
    if wrong.any():
        raise InputError(
            f"{len(positions)} columns are given as the label, so they must be one-hot, with a "
            f"single 1 in each row. Row {table.lines[wrong.argmax()]} is not"
        )
    names = [table.names[i] for i in positions] if table.names else range(len(positions))
    return np.asarray(np.take(names, Y.argmax(axis=1)))
