"""Leave out the rows that are no examples: blank ones, copies of the header, remarks and totals."""

import re
from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.base.findings import Finding
from thetalab.data.columns import name_key
from thetalab.data.formats.header import SAMPLE_ROWS, trained_values
from thetalab.data.schema import Schema
from thetalab.data.spelling import kind_of
from thetalab.data.tables.table import Table

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)


def without_remarks(table: Table, trained: Schema | None) -> Table:
    """Return the table's examples, with a finding for each kind of row that is left out."""
    first, *others = table.cells
    is_alone = np.ones(len(table), bool)  # whether a row is empty, apart from its first cell
    for cells in others:
        if is_alone.any():
            is_alone &= cells.empty()
    is_kept = ~(is_alone & first.empty())
    findings = list(table.findings)

    def leave_out(rows: Array | list[int], reason: str) -> None:
        if len(rows):
            is_kept[rows] = False
            more = f". So are {len(rows) - 1:,} more" if len(rows) > 1 else ""
            message = f"row {table.lines[rows[0]]} is left out: it {reason}{more}"
            findings.append(Finding("not_an_example", message))

    leave_out(_copies_of_header(table), "repeats the header")
    categories = trained_values(trained)
    if others:
        sample = np.flatnonzero(~is_alone)[:SAMPLE_ROWS]
        values = categories | {name_key(first.text(row)) for row in sample}
        lone = np.flatnonzero(is_alone & is_kept).tolist()
        remarks = [row for row in lone if _is_remark(first.text(row), len(table.cells), values)]
        leave_out(remarks, "is a comment, title or footnote")
    kept = np.flatnonzero(is_kept)
    if not len(kept):
        raise InputError("it has no rows below its header")
    if len(kept) > 2 and _is_total(table, kept[-1], categories):
        leave_out(kept[-1:], "sums up the others")
    return replace(table if is_kept.all() else table.take(is_kept), findings=tuple(findings))


def _copies_of_header(table: Table) -> Array:
    """Find the rows that repeat the header, as where files were pasted together."""
    is_copy = np.full(len(table), bool(table.names))
    for name, cells in zip(table.names or (), table.cells, strict=False):
        if name and is_copy.any():
            is_copy &= cells.texts is not None and cells.equal(name) | cells.equal(f"\ufeff{name}")
    return np.flatnonzero(is_copy)


def _is_remark(text: str, width: int, values: set[str]) -> bool:
    """Whether a text that is alone in its row is a remark, and not an example's only value."""
    is_words = kind_of(text) == "word" and not re.fullmatch(r"\S*\d\S*", text)  # C123 is an id
    # In a table of two columns, one word is more likely a value beside a missing one.
    is_prose = is_words and (width > 2 or " " in text)
    return name_key(text) not in values and (text[0] in "#`" or is_prose)


def _is_total(table: Table, row: int, categories: set[str]) -> bool:
    """Whether the row starts with a word such as Total, which is in no other row."""
    first = next(cells for cells in table.cells if cells.text(row))
    text = first.text(row)
    is_named_so = bool(_TOTAL.fullmatch(text)) and name_key(text) not in categories
    return is_named_so and first.equal(text).sum() == 1
