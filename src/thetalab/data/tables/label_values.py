"""Reading a table's label column as y: names of classes, integers for classes, or a quantity."""

from dataclasses import dataclass, replace

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.base.findings import Finding
from thetalab.data.columns import Column, Role
from thetalab.data.labels import MAX_CLASSES, for_task, labels_from_text
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import GAPS, NUMBER_GAPS
from thetalab.data.tables.categories import distinct_values, match_texts
from thetalab.data.tables.cells import Cells
from thetalab.data.tables.kinds import as_numbers
from thetalab.data.tables.numbers import is_boolean
from thetalab.data.tables.parse import parse
from thetalab.data.tables.table import Table

MAX_LABEL = 200  # characters
ALSO_CLASSES = {"na", "none", "null", "nan", "nat", "-", "--"}  # Namibia, no finding, a minus…
# As floats, these would lose their spelling or their last digits: 007, True, (1), a long id.
_CODE = r"[+-]?0\d+|(?i:true|false)|\(\d\)|-?\d{16,}"


@dataclass(frozen=True)
class Labels:
    """The labels of a table's rows."""

    columns: list[Column]
    """The label's column, or its one-hot columns."""
    present: Array
    """Which rows have a label."""
    y: Array | None = None
    """The labels of those rows. None if there are none."""
    findings: tuple[Finding, ...] = ()


def read_labels(table: Table, columns: list[Column], options: ReadOptions) -> Labels:
    """Read the labels from one column, from several one-hot columns, or from none."""
    if len(columns) != 1:
        hot = one_hot_classes(table, columns) if columns else None
        return Labels(columns, np.ones(len(table), bool), hot)

    column = columns[0]
    cells = table[column]
    task = options.task
    if task == "auto" and table.declared.get(column.position) is Role.category:
        task = "classification"
    number = None
    if task == "regression" or cells.texts is None or not cells.matching(_CODE).any():
        number = as_numbers(table, column, task == "regression", options)

    if number:
        column = number
        values = parse(table, column).values
        present = ~np.isnan(values)
    else:
        present = ~cells.among(_missing_marks(cells, table.na_is_gap))[cells.values]
    if not present.any():
        return Labels([replace(column, note="it is empty")], present)

    findings: list[Finding] = []
    if number:
        y, findings = for_task(values[present], task, column.name if column.named else "")
    if not number or (cells.texts is not None and _need_their_spelling(y, column)):
        y = _named_classes(cells.take(present), column)

    classes = [] if y.dtype.kind == "f" else sorted(map(str, np.unique(y)))
    column = replace(
        column,
        missing=int((~present).sum()),
        categories=tuple(classes[:MAX_CLASSES]),
        plain=bool(number),
        note=f"{len(classes):,} classes" if classes else "a quantity, for regression",
    )
    return Labels([column], present, y, tuple(findings))


def _need_their_spelling(y: Array, column: Column) -> bool:
    """Say whether these numbers are classes such as $5 or 1.50, and not the same as 5 or 1.5."""
    return y.dtype.kind != "f" and bool(column.unit or (column.plain and y.dtype.kind == "U"))


def _missing_marks(cells: Cells, na_is_missing: bool) -> set[str]:
    """Return the words that mark a missing label. Among words, NA can name a class."""
    if is_boolean(cells) or "".join(cells.sample).isdecimal():
        return NUMBER_GAPS
    return GAPS - ALSO_CLASSES | ({"na"} if na_is_missing else set())


def _named_classes(cells: Cells, column: Column) -> Array:
    """Return each row's class, in its commonest spelling."""
    if cells.matching(f"(?s).{{{MAX_LABEL}}}.+").any():
        raise InputError(
            f"the label, {column.heading}, has a cell that is too long to name a class. "
            "Check data.label_column"
        )
    names = distinct_values(cells, cells.counts, cells.verbatim)
    return np.take(labels_from_text(np.array(names)), match_texts(cells, names)[cells.values])


def one_hot_classes(table: Table, columns: list[Column]) -> Array:
    """Return for each row the column that holds its 1: its name, or its place among them."""
    Y = np.column_stack([parse(table, column).values for column in columns])
    wrong = (Y.sum(axis=1) != 1) | (np.count_nonzero(Y, axis=1) != 1)
    if wrong.any():
        raise InputError(
            f"{len(columns)} columns are given as the label, so they must be one-hot, with a "
            f"single 1 in each row. Row {table.lines[wrong.argmax()]} is not"
        )
    names = [column.name for column in columns] if table.names else range(len(columns))
    return np.asarray(np.take(names, Y.argmax(axis=1)))
