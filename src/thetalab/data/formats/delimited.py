"""CSV, TSV and their relatives. pandas parses the rows, once their layout is known."""

import csv
import re
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.errors import InputError
from thetalab.data.columns import LABEL_NAMES, Role, name_key
from thetalab.data.formats.header import Layout, find_layout
from thetalab.data.formats.limits import check_shape
from thetalab.data.formats.separator import find_separator, first_lines
from thetalab.data.formats.text import TextFile
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import decimal_mark, kind_of
from thetalab.data.tables.cells import Cells, Table, each_column, find_column
from thetalab.data.tables.infer_schema import PIXELS_FROM
from thetalab.data.tables.tidying import tidied

# Spellings of a gap that pandas' C parser is told of, so that numbers with them stay quick.
QUICK_GAPS = ["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A"]


def read_delimited(file: TextFile, options: ReadOptions) -> Table:
    with file.open() as text:
        separator, rows = find_separator(head := first_lines(text), options.expected)
    layout = find_layout(rows, options)
    width = len(layout.sample[0])
    check_shape([file.lines, width])
    distinct = {cell for row in layout.sample for cell in row}
    decimal = options.decimal or decimal_mark(distinct)

    cells = None
    if width >= PIXELS_FROM and distinct <= set(map(str, range(256))):
        cells = _read_bytes(file, layout, separator)
    if cells is None:
        trained = options.expected.columns if options.expected else ()
        mark = decimal or ("," if any(c.decimal == "," for c in trained) else ".")
        cells = _read_cells(file, layout, options, separator, mark)
    lines = np.arange(len(cells[0])) + layout.lines_before + 1
    table = Table(cells, layout.names, lines, decimal, separator, notes=file.notes + layout.notes)
    table = tidied(table, options.expected)
    if layout.names:
        header, below = head[layout.lines_before - 1], "".join(head[layout.lines_before :][:20])
        quoted = '"' in below and all(f'"{name}"' in header for name in layout.names if name)
        table = replace(table, na_is_gap=quoted and not file.holds('"NA"'))
    if not decimal and not options.expected:
        table = replace(table, warnings=_points_in_doubt(layout, separator))
    _check_row_lengths(table, file, layout)
    if lines[-1] < file.lines:
        table = replace(table, warnings=table.warnings + _swallowed_rows(table, layout.width))
    return table


def _read_cells(
    file: TextFile, layout: Layout, options: ReadOptions, separator: str, decimal: str
) -> list[Cells]:
    """pandas is three times as quick at text that it finds for itself as at text it is told of."""
    columns = [set(map(kind_of, set(cells))) for cells in zip(*layout.sample, strict=True)]
    texts = {i for i, kinds in enumerate(columns) if kinds - {"gap"} != {"number"}}
    spelt = _spelt_columns(layout, options)
    dialect = {"sep": r"\s+" if separator == " " else separator, "decimal": decimal}
    forced = {i for i in spelt if "number" in columns[i] or columns[i] == {"gap"}}
    while True:
        with file.source(layout.lines_before) as source:
            frame = parse(
                len(columns), texts | spelt, forced, layout.lines_before, **source, **dialect
            )
        # Further down, a long run of numbers may have been taken for just that.
        if not (lost := {i for i in spelt - forced if not pd.api.types.is_string_dtype(frame[i])}):
            return as_cells(frame)
        forced |= lost


def _points_in_doubt(layout: Layout, separator: str) -> tuple[str, ...]:
    """1.234 is read as Python reads it, though much of Europe writes a thousand so."""
    for cells in zip(*layout.sample, strict=True):
        dotted = [cell for cell in cells if "." in cell and kind_of(cell) in ("number", "amount")]
        if dotted and (separator == ";" or "€" in dotted[0] or any(map(str.isdecimal, cells))):
            return (
                f"the point in '{dotted[0]}' is taken as a decimal point. If it groups thousands, "
                """set data.decimal="','\"""",
            )
    return ()


def _swallowed_rows(table: Table, width: int) -> tuple[str, ...]:
    """Between two stray quotation marks in one column, whole rows become the lines of a cell."""

    def is_rows(text: str) -> bool:
        lines = text.split("\n")[1:-1] or [text]
        return all(line.count(table.separator) == width - 1 for line in lines if line.strip())

    for position, cells in enumerate(table.cells):
        if cells.texts is None or width == 1:
            continue
        long = np.flatnonzero(cells.matching(r"(?s).*\n.*")[cells.values])[:100].tolist()
        found = [row for row in long if is_rows(cells.text(row))]
        if 2 * len(found) > len(long):  # in prose, a few cells have that many commas by chance
            lost = cells.text(found[0]).count("\n")
            return (
                f"the quotation that opens in {table.place(found[0], position)} runs on for "
                f"{lost:,} more lines, which look like rows, and are read as that one cell. "
                "Remove the stray quotation marks",
            )
    return ()


def as_cells(frame: Any) -> list[Cells]:
    return each_column(Cells.of, [column for _, column in frame.items()], len(frame))


def parse(width: int, texts: set[int], forced: set[int], skipped: int, **how: Any) -> Any:
    """A frame with a row for each line, blank or not. In `texts`, no spelling is taken as a gap."""
    gaps: Any = [""]  # a list for each of very many columns would cost more than it saves
    if width < PIXELS_FROM:
        gaps = {i: [] if i in texts else QUICK_GAPS for i in range(width)}
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                names=range(width),
                header=None,
                dtype=dict.fromkeys(forced, object) or None,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=gaps,
                **how,
            )
    except UnicodeError:
        raise
    except (ValueError, OverflowError) as error:
        above = 0 if "skiprows" in how else skipped
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise InputError(f"row {int(found[1]) + above} has too many cells") from None
        if found := re.search(r"inside string starting at row (\d+)", str(error)):
            row = int(found[1]) + above + 1
            raise InputError(f"row {row} opens a quotation that never ends") from None
        raise InputError(str(error).split("C error:")[-1].strip()) from None
    if not isinstance(frame.index, pd.RangeIndex):
        raise InputError(f"row {skipped + 1} has too many cells")
    return frame


def _read_bytes(file: TextFile, layout: Layout, separator: str) -> list[Cells] | None:
    """NumPy is twice as quick as pandas, if all the rows are as plain as the first."""
    with suppress(ValueError), file.open(layout.lines_before) as text:
        values = np.loadtxt(text, np.uint8, None, separator.strip(" ") or None, ndmin=2)
        if values.shape[1] == len(layout.sample[0]):
            columns = np.empty(values.shape[::-1], np.uint8)
            for start in range(0, len(values), 256):  # in tiles that stay in the cache
                columns[:, start : start + 256] = values[start : start + 256].T
            return [Cells(column) for column in columns]
    return None


def _spelt_columns(layout: Layout, options: ReadOptions) -> set[int]:
    """The columns whose spelling matters: in them, 007 must not become 7."""
    columns = list(zip(*layout.sample, strict=True))
    names = layout.names or [""] * len(columns)
    present = [i for i, cells in enumerate(columns) if names[i] or any(cells)]
    wishes = [options.label_column, *options.keep]
    wishes += [column for column, role in options.roles.items() if role is not Role.number]
    spelt = set(LABEL_NAMES)
    if expected := options.expected:
        coded = any(c.role in (Role.category, Role.id) for c in expected.columns)
        if coded and not (layout.names and expected.feature_names):
            return set(range(len(columns)))  # which is which is not known yet
        spelt |= {name_key(c.name) for c in expected.columns if c.role is not Role.number}
        wishes.append(expected.label_column)
    named = layout.names and [names[i] for i in present]
    given = (find_column(wish, named, len(present)) for wish in wishes if wish is not None)
    by_name = {i for i, name in enumerate(names) if name_key(name) in spelt}
    return by_name | {present[i] for i in given if i is not None}


def _check_row_lengths(table: Table, file: TextFile, layout: Layout) -> None:
    """A row with more cells than the others, or fewer, has slipped. pandas pads a short one."""
    for i in reversed(range(len(table.cells))):
        empty = table.cells[i].empty()
        if (table.names and table.names[i]) or empty.mean() < 0.5 or i < layout.width:
            break
        if not empty.all():
            raise InputError(f"row {table.lines[empty.argmin()]} has too many cells")
    if not empty.any() or (empty.all() and i >= layout.width):
        return
    suspects = set(table.lines[empty].tolist())
    with file.open(layout.lines_before) as text, suppress(csv.Error):
        spaced = table.separator == " "
        lines = (line.replace("\t", " ").strip() for line in text) if spaced else text
        rows = csv.reader(lines, delimiter=table.separator, skipinitialspace=True)
        for line, row in enumerate(rows, layout.lines_before + 1):
            if len(row) <= i and line in suspects:
                raise InputError(
                    f"row {line} has only {len(row)} of {i + 1} cells. "
                    "Give a missing value an empty cell, or ?"
                )
