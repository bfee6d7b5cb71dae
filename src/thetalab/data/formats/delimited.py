"""CSV, TSV and their relatives. Arrow parses the rows, once their layout is known."""

import csv
import io
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import LABEL_NAMES, Role, name_key
from thetalab.data.formats.header import Layout, find_layout
from thetalab.data.formats.limits import check_shape
from thetalab.data.formats.text import Text, find_separator, first_lines
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import decimal_mark, kind_of
from thetalab.data.tables.cells import PIXELS_FROM, Cells, Table, each_column, find_column
from thetalab.data.tables.identifiers import ID_WORDS, words_of
from thetalab.data.tables.tidying import tidied

# Spellings of a gap that the parser is told of, so that numbers with them stay quick.
QUICK_GAPS = ["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A"]
MAX_CELL = 1 << 22  # characters


def read_delimited(text: Text, options: ReadOptions) -> Table:
    separator, rows = find_separator(head := first_lines(text.lines()), options.expected)
    layout = find_layout(rows, options)
    check_shape([text.content.count(b"\n"), len(layout.sample[0])])
    decimal = options.decimal or decimal_mark({cell for row in layout.sample for cell in row})
    trained = options.expected.columns if options.expected else ()
    mark = decimal or ("," if any(column.decimal == "," for column in trained) else ".")

    types, cells, lengths = _types(layout, options), None, None
    if separator != " " and not _has_padded_quotes(text.content, separator):
        with suppress(pa.ArrowInvalid):
            cells = _parse(text.after(layout.lines_before), separator, mark, types)
    if cells is None:  # its rows are uneven, or not as plain as the first
        body, lengths = _evened(text, layout, separator)
        cells = _parse(body, "\t", mark, [kind if kind == pa.string() else None for kind in types])

    lines = np.arange(len(cells[0])) + layout.lines_before + 1
    table = Table(cells, layout.names, lines, decimal, separator, notes=text.notes + layout.notes)
    _refuse_swallowed_rows(table, layout.width)
    table = tidied(table, options.expected)
    _check_row_lengths(table, layout, lengths)
    if layout.names:
        header, below = head[layout.lines_before - 1], "".join(head[layout.lines_before :][:20])
        quoted = '"' in below and all(f'"{name}"' in header for name in layout.names if name)
        table = replace(table, na_is_gap=quoted and b'"NA"' not in text.content)
    if not decimal and not options.expected:
        table = replace(table, warnings=_points_in_doubt(layout, separator))
    return table


def _has_padded_quotes(content: bytes, separator: str) -> bool:
    """Arrow takes a quotation mark for text, if a space comes before it."""
    return b' "' in content and any(
        f'{start} "'.encode() in content for start in (separator, "\n", " ")
    )


def _types(layout: Layout, options: ReadOptions) -> list[Any]:
    """None leaves it to Arrow, which gives numbers if all the cells are, and text otherwise."""
    columns, spelt = (
        list(map(set, zip(*layout.sample, strict=True))),
        _spelt_columns(layout, options),
    )
    small = set(map(str, range(256))) if len(columns) >= PIXELS_FROM else set()

    def of(i: int, cells: set[str]) -> Any:
        if i in spelt or set(map(kind_of, cells)) - {"gap"} != {"number"}:
            return pa.string()
        return pa.uint8() if cells <= small else None

    return [of(i, cells) for i, cells in enumerate(columns)]


def _parse(body: Any, separator: str, decimal: str, types: list[Any]) -> list[Cells]:
    """A row for each line, blank or not."""
    names = list(map(str, range(len(types))))
    # A row must fit in one block, and small blocks need less memory.
    block = 4 * MAX_CELL if separator == "\t" or len(types) >= PIXELS_FROM else MAX_CELL // 2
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
        if row and (
            (row[-1].endswith("\n") and len(row) < layout.width) or len(row[-1]) > MAX_CELL
        ):
            raise InputError(f"{place} opens a quotation that never ends")
        writer.writerow(row[:width] + [""] * (width - len(row)))
        lengths.append(len(row))
    return even.getvalue().encode(), np.array(lengths)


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
    is_even = (
        len(sizes := set(map(len, digits))) == 1 and min(sizes) > 3 and 2 * len(digits) > len(cells)
    )
    return (
        is_even
        or any(cell[0] == "0" != cell for cell in digits)
        or bool(ID_WORDS & set(words_of(name)))
    )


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
