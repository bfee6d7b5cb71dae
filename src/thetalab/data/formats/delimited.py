"""CSV, TSV and their relatives. Arrow parses the rows, once their layout is known."""

import csv
import io
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import LABEL_NAMES, Role, name_key
from thetalab.data.dataset import warn
from thetalab.data.formats.header import Layout, find_layout
from thetalab.data.formats.limits import check_table
from thetalab.data.formats.text import Text, find_separator, first_lines
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import decimal_mark, kind_of
from thetalab.data.tables.cells import PIXELS_FROM, Cells, Table, each_column, find_column
from thetalab.data.tables.identifiers import ID_WORDS, words_of
from thetalab.data.tables.labels import read_labels, unlabelled
from thetalab.data.tables.tidying import tidied

# Spellings of a gap that the parser is told of, so that numbers with them stay quick.
QUICK_GAPS = ["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A"]
MAX_CELL = 1 << 22  # characters
BLOCK = 1 << 21  # bytes: a row must fit in one, and small ones need less memory


def read_delimited(path: Path, options: ReadOptions) -> Table:
    text = Text.of(path, options)
    separator, rows = find_separator(head := first_lines(text.lines()), options.expected)
    layout = find_layout(rows, options)
    check_table(text.content.count(b"\n"), len(layout.sample[0]))
    decimal = options.decimal or decimal_mark({cell for row in layout.sample for cell in row})
    trained = options.expected.columns if options.expected else ()
    mark = decimal or ("," if any(column.decimal == "," for column in trained) else ".")

    cells, lengths = _columns(text, layout, separator, mark, _types(layout, options, mark))
    lines = np.arange(len(cells[0])) + layout.lines_before + 1
    table = Table(cells, layout.names, lines, decimal, separator, encoding=text.encoding)
    _refuse_swallowed_rows(table, layout.width)
    table = tidied(table, options.expected)
    _check_row_lengths(table, layout, lengths)
    if layout.names:
        header, below = head[layout.lines_before - 1], "".join(head[layout.lines_before :][:20])
        quoted = '"' in below and all(f'"{name}"' in header for name in layout.names if name)
        table = replace(table, na_is_gap=quoted and b'"NA"' not in text.content)
    if not decimal and not options.expected:
        _warn_of_points(layout, separator)
    return table


def read_label_list(path: Path, options: ReadOptions) -> Array:
    """A text file of labels alone, in one column or one row, under a heading or not."""
    try:
        lines = csv.reader(Text.of(path, options).lines())
        rows = [cells for row in lines if (cells := [cell for cell in row if cell.strip()])]
    except csv.Error as error:
        raise InputError(str(error)) from None
    if rows and rows[0][-1].strip().lower() in LABEL_NAMES:
        rows = [row[-1:] for row in rows[1:]]
    if not rows or (len(rows) > 1 and max(map(len, rows)) > 1):
        raise InputError("the labels must be one row or one column")
    column = Cells.of(np.array([cell for row in rows for cell in row], object))
    if (missing := unlabelled(column)).any():
        raise InputError(f"the label of example {missing.argmax() + 1} is missing")
    table = Table([column], None, np.arange(len(column)) + 1, options.decimal, ",")
    return read_labels(table, 0, options)


def _types(layout: Layout, options: ReadOptions, mark: str) -> list[Any]:
    """As the first rows show them. Arrow takes twice as long to find them for itself."""
    columns, spelt = map(set, zip(*layout.sample, strict=True)), _spelt_columns(layout, options)
    small = set(map(str, range(256))) if len(layout.sample[0]) >= PIXELS_FROM else set()

    def of(i: int, cells: set[str]) -> Any:
        if i in spelt or set(map(kind_of, cells)) - {"gap"} != {"number"}:
            return pa.string()
        if cells <= small:
            return pa.uint8()
        return pa.float64() if any(mark in cell for cell in cells) else pa.int64()

    return [of(i, cells) for i, cells in enumerate(columns)]


def _columns(
    text: Text, layout: Layout, separator: str, mark: str, types: list[Any]
) -> tuple[list[Cells], Array | None]:
    """With the widths that the rows had, if they were uneven."""
    loose = [kind if kind == pa.string() else None for kind in types]
    block = BLOCK * (8 if len(types) >= PIXELS_FROM else 1)
    for kinds in (types, loose) if separator != " " else ():
        with suppress(pa.ArrowInvalid):  # the later rows are not like the first
            cells = _parse(text.after(layout.lines_before), separator, mark, kinds, block)
            # Arrow takes a quotation mark for text, if a space comes before it.
            quoting = (c for c in cells if c.texts is not None and b'"' in c.characters())
            if not any(each.matching('(?s)".*').any() for each in quoting):
                return cells, None
            break
    body, lengths = _evened(text, layout, separator)
    return _parse(body, "\t", mark, loose, 4 * MAX_CELL), lengths


def _parse(body: Any, separator: str, decimal: str, types: list[Any], block: int) -> list[Cells]:
    """A row for each line, blank or not. Arrow finds the types that are None."""
    names = list(map(str, range(len(types))))
    frame = pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(column_names=names, block_size=block),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
        ),
        pyarrow.csv.ConvertOptions(
            column_types={name: kind for name, kind in zip(names, types, strict=True) if kind},
            null_values=QUICK_GAPS,
            decimal_point=decimal,
            true_values=[],
            false_values=[],
        ),
    )
    return each_column(Cells.of_arrow, frame.columns, frame.num_rows)


def _evened(text: Text, layout: Layout, separator: str) -> tuple[bytes, Array]:
    """The rows, all of one width and with tabs between their cells; and the widths they had."""
    lines = islice(text.lines(), layout.lines_before, None)
    spaced = (line.replace("\t", " ").strip() for line in lines) if separator == " " else lines
    width, lengths, even = len(layout.sample[0]), list[int](), io.StringIO()
    writer = csv.writer(even, delimiter="\t", lineterminator="\n")
    csv.field_size_limit(2**31 - 1)
    for row in csv.reader(spaced, delimiter=separator, skipinitialspace=True):
        place = f"row {layout.lines_before + len(lengths) + 1}"
        if any(map(str.strip, row[width:])):
            raise InputError(f"{place} has too many cells")
        last = row[-1] if row else ""
        if (last.endswith("\n") and len(row) < layout.width) or len(last) > MAX_CELL:
            raise InputError(f"{place} opens a quotation that never ends")
        writer.writerow(row[:width] + [""] * (width - len(row)))
        lengths.append(len(row))
    return even.getvalue().encode(), np.array(lengths)


def _warn_of_points(layout: Layout, separator: str) -> None:
    """1.234 is read as Python reads it, though much of Europe writes a thousand so."""
    for cells in zip(*layout.sample, strict=True):
        dotted = [cell for cell in cells if "." in cell and kind_of(cell) in ("number", "amount")]
        if dotted and (separator == ";" or "€" in dotted[0] or any(map(str.isdecimal, cells))):
            how = """If it groups thousands, set data.decimal="','\""""
            return warn(f"the point in '{dotted[0]}' is taken as a decimal point. {how}")


def _refuse_swallowed_rows(table: Table, width: int) -> None:
    """Between two stray quotation marks in one column, whole rows become the lines of a cell."""

    def is_rows(text: str) -> bool:
        lines = text.split("\n")[1:-1] or [text]
        return all(line.count(table.separator) == width - 1 for line in lines if line.strip())

    for position, cells in enumerate(table.cells if width > 1 else ()):
        if cells.texts is None or b"\n" not in cells.characters():
            continue
        long = np.flatnonzero(cells.matching(r"(?s).*\n.*")[cells.values])[:100].tolist()
        found = [row for row in long if is_rows(cells.text(row))]
        if 2 * len(found) > len(long):  # in prose, a few cells have that many commas by chance
            lost = cells.text(found[0]).count("\n")
            raise InputError(
                f"the quotation that opens in {table.place(found[0], position)} runs on for "
                f"{lost:,} more lines, which look like rows. Remove the stray quotation marks"
            )


def _spelt_columns(layout: Layout, options: ReadOptions) -> set[int]:
    """The columns whose spelling matters: in them, 007 must not become 7."""
    columns = list(zip(*layout.sample, strict=True))
    names = layout.names or [""] * len(columns)
    present = [i for i, cells in enumerate(columns) if names[i] or any(cells)]
    wishes = [options.label_column, *options.keep]
    wishes += [column for column, role in options.roles.items() if role is not Role.number]
    wishes += [i for i, k in enumerate(present) if _may_be_codes(names[k], columns[k])]
    spelt = set(LABEL_NAMES)
    if expected := options.expected:
        coded = any(c.role in (Role.category, Role.id, Role.group) for c in expected.columns)
        if coded and not (layout.names and expected.feature_names):
            return set(range(len(columns)))  # which is which is not known yet
        spelt |= {name_key(c.name) for c in expected.columns if c.role is not Role.number}
        wishes.append(expected.label_column)
    named = layout.names and [names[i] for i in present]
    given = (find_column(wish, named, len(present)) for wish in wishes if wish is not None)
    by_name = {i for i, name in enumerate(names) if name_key(name) in spelt}
    return by_name | {present[i] for i in given if i is not None}


def _may_be_codes(name: str, cells: tuple[str, ...]) -> bool:
    """Among postcodes of one length, the first with a 0 in front may be far down."""
    digits = [cell for cell in cells if cell.isdecimal()]
    sizes = set(map(len, digits))
    is_even = len(sizes) == 1 and min(sizes) > 3 and 2 * len(digits) > len(cells)
    is_padded = any(cell[0] == "0" != cell for cell in digits)
    return is_even or is_padded or bool(ID_WORDS & set(words_of(name)))


def _check_row_lengths(table: Table, layout: Layout, lengths: Array | None) -> None:
    """A row with more cells than the others, or fewer, has slipped."""
    for i in reversed(range(len(table.cells))):
        empty = table.cells[i].empty()
        if (table.names and table.names[i]) or empty.mean() < 0.5 or i < layout.width:
            break
        if not empty.all():
            raise InputError(f"row {table.lines[empty.argmin()]} has too many cells")
    if lengths is None or (empty.all() and i >= layout.width):
        return
    if (short := (had := lengths[table.lines - layout.lines_before - 1]) <= i).any():
        raise InputError(
            f"row {table.lines[short.argmax()]} has only {had[short.argmax()]} of {i + 1} cells. "
            "Give a missing value an empty cell, or ?"
        )
