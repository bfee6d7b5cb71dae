"""A table's label column as y: the names of classes, whole numbers for classes, or a quantity."""

from dataclasses import dataclass, replace

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.base.findings import Finding
from thetalab.data.columns import Column, Role
from thetalab.data.labels import MAX_CLASSES, for_task
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import GAPS, NUMBER_GAPS
from thetalab.data.tables.categories import distinct_values, match_texts
from thetalab.data.tables.cells import Cells, Table
from thetalab.data.tables.kinds import as_numbers
from thetalab.data.tables.numbers import is_boolean
from thetalab.data.tables.parse import parse, unreadable

MAX_LABEL = 200  # characters
ALSO_CLASSES = {"na", "none", "null", "nan", "nat", "-", "--"}  # Namibia, no finding, a minus…
_CODE = r"[+-]?0\d+|(?i:true|false)|\(\d\)|\d{19,}"  # as a number, it would lose its spelling


@dataclass(frozen=True)
class Labels:
    """The labels of a table's rows."""

    columns: dict[int, Column]
    """The label's column, or its one-hot columns, by position."""
    present: Array
    """Which rows have a label."""
    y: Array | None = None
    """The labels of those rows. None if there are none."""
    findings: tuple[Finding, ...] = ()


def read_labels(table: Table, columns: list[Column], options: ReadOptions) -> Labels:
    """Read the labels from one column, from several one-hot columns, or from none."""
    present = np.ones(len(table), bool)
    if len(columns) != 1:
        hot = _one_hot_classes(table, columns) if columns else None
        return Labels({column.position: column for column in columns}, present, hot)

    column = columns[0]
    cells = table.cells[column.position].without(column.gaps)
    task = options.task
    if task == "auto" and table.declared.get(column.position) is Role.category:
        task = "classification"
    are_codes = cells.texts is not None and cells.matching(_CODE).any()
    is_quantity = task == "regression"
    number = None
    if is_quantity or not are_codes:
        number = as_numbers(table, column, is_quantity, options)

    findings: list[Finding] = []
    if number:
        parsed = parse(cells, number)
        if parsed.wrong.any():
            raise InputError(f"{unreadable(table, number, parsed.wrong)}, as regression needs")
        column = number
        present = ~np.isnan(parsed.values)
    else:
        present = ~_missing_classes(cells, table.na_is_gap)[cells.values]
    if not present.any():
        return Labels({column.position: replace(column, note="it is empty")}, present)

    cells = cells if present.all() else cells.take(present)
    if number:
        name = column.name if column.named else ""
        y, findings = for_task(parsed.values[present], task, name)
    # Classes come back as they were spelt: $5 and 1.50, not 5 and 1.5.
    if not number or (cells.texts is not None and _need_their_spelling(y, number)):
        y = _named_classes(cells, column)
    elif y.dtype.kind == "i" and cells.texts is not None and cells.matching(r"[+-]?[0-9]+").all():
        y = np.array(cells.texts.to_pylist()).astype(np.int64)[cells.values]  # past 2^53 too

    classes = () if y.dtype.kind == "f" else tuple(map(str, set(y.tolist())))
    column = replace(
        column,
        missing=int((~present).sum()),
        categories=tuple(sorted(classes)[:MAX_CLASSES]),
        note=f"{len(classes):,} classes" if classes else "a quantity, for regression",
    )
    return Labels({column.position: column}, present, y, tuple(findings))


def _need_their_spelling(y: Array, column: Column) -> bool:
    return y.dtype.kind != "f" and bool(column.unit or (column.plain and y.dtype.kind == "U"))


def _missing_classes(cells: Cells, na_is_missing: bool) -> Array:
    """Say for each text whether it marks a missing label. Among words, NA can name a class."""
    if is_boolean(cells) or "".join(cells.sample).isdecimal():
        return cells.among(NUMBER_GAPS)
    return cells.among(GAPS - ALSO_CLASSES | ({"na"} if na_is_missing else set()))


def _named_classes(cells: Cells, column: Column) -> Array:
    if cells.matching(f"(?s).{{{MAX_LABEL}}}.+").any():
        raise InputError(
            f"the label, {column.heading}, has a cell that is too long to name a class. "
            "Check data.label_column"
        )
    names = distinct_values(cells, np.zeros(len(cells.texts), bool), cells.verbatim)
    return np.take(names, match_texts(cells, tuple(names)))[cells.values]


def not_one_hot(Y: Array) -> Array:
    """Say for each row whether it has anything but a single 1 among zeros."""
    return np.asarray(((Y == 1).sum(axis=1) != 1) | (np.count_nonzero(Y, axis=1) != 1))


def _one_hot_classes(table: Table, columns: list[Column]) -> Array:
    """Return for each row the column that holds its 1: its name, or its place among them."""
    Y = np.column_stack([parse(table.cells[c.position], c).values for c in columns])
    wrong = not_one_hot(Y)
    if wrong.any():
        raise InputError(
            f"{len(columns)} columns are given as the label, so they must be one-hot, with a "
            f"single 1 in each row. Row {table.lines[wrong.argmax()]} is not"
        )
    names = [column.name for column in columns] if table.names else range(len(columns))
    return np.asarray(np.take(names, Y.argmax(axis=1)))
