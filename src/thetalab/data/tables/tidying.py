"""Rows that are no examples: blank ones, copies of the header, remarks and totals."""

import re

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import match_labels
from thetalab.data.dataset import note
from thetalab.data.schema import Schema
from thetalab.data.spelling import kind_of
from thetalab.data.tables.cells import Cells, Table

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)
MAX_FOOTER = 20  # rows


def tidied(table: Table, expected: Schema | None) -> Table:
    first = table.cells[0]
    alone = _empty_in_all(table.cells[1:], len(table))  # nothing but the first cell
    blank = alone & first.empty()
    kinds = {"it repeats the header": _copies_of_header(table)}
    if first.texts is not None and len(table.cells) > 1 and (alone & ~blank).any():
        kinds["it is a comment"] = comments = alone & first.matching("(#|```).*")[first.values]
        if len(table.cells) > 2:
            kinds["it is a footnote"] = (footer := _footer(first, alone, blank)) & ~comments
            titles = _titles(first, alone & ~blank, blank, kinds["it repeats the header"])
            kinds["it is a title"] = titles & ~footer & ~comments
    kept = np.flatnonzero(~np.any([blank, *kinds.values()], axis=0))
    if not len(kept):
        raise InputError("it has no rows below its header")
    if len(kept) > 2 and _is_total(table, kept[-1], expected):
        kinds["it sums up the others"] = np.arange(len(table)) == kept[-1]
        kept = kept[:-1]
    for why, rows in kinds.items():
        if count := rows.sum():
            more = f". So are {count - 1:,} more" if count > 1 else ""
            note(f"row {table.lines[rows.argmax()]} is left out: {why}{more}")
    return table.take(kept) if len(kept) < len(table) else table


def _empty_in_all(columns: list[Cells], rows: int) -> Array:
    empty = np.ones(rows, bool)
    for cells in columns:
        if not (empty := empty & cells.empty()).any():
            break
    return empty


def _copies_of_header(table: Table) -> Array:
    named = [(n, c) for n, c in zip(table.names or (), table.cells, strict=False) if n]
    copies = np.full(len(table), bool(named) and all(c.texts is not None for _, c in named))
    for name, cells in named:
        if copies.any():
            copies &= cells.equal(name) | cells.equal(f"\ufeff{name}")
    return copies


def _footer(first: Cells, alone: Array, blank: Array) -> Array:
    """The last rows, where each holds nothing but a phrase."""
    footer = np.zeros_like(blank)
    for row in np.flatnonzero(~blank)[::-1][:MAX_FOOTER]:
        text = first.text(row)
        if not (alone[row] and " " in text and kind_of(text) == "word"):
            break
        footer[row] = True
    return footer


def _titles(first: Cells, alone: Array, blank: Array, headers: Array) -> Array:
    """Words alone in a row: above a copy of the header, or in a column of numbers or dates."""
    titles, filled = np.zeros_like(blank), np.flatnonzero(~blank)
    usual = [kind_of(first.text(row)) for row in np.flatnonzero(~alone & ~blank & ~headers)[:20]]
    titles[filled[:-1]] = headers[filled[1:]]
    for row in np.flatnonzero(alone)[:1000] if "word" not in usual else ():
        titles[row] = kind_of(first.text(row)) == "word"
    return np.asarray(titles & alone)


def _is_total(table: Table, row: int, expected: Schema | None) -> bool:
    first = next(cells for cells in table.cells if cells.text(row))
    if not _TOTAL.fullmatch(text := first.text(row)) or first.equal(text).sum() > 1:
        return False
    known = [value for c in (expected.columns if expected else ()) for value in c.categories]
    return bool(match_labels([text], known)[0] < 0)
