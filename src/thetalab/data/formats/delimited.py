"""Read CSV, TSV and their relatives. Arrow parses the rows, once their layout is known."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.base.findings import Finding
from thetalab.data.columns import LABEL_NAMES, Role
from thetalab.data.formats.header import Layout, find_layout, padded
from thetalab.data.formats.limits import check_table
from thetalab.data.formats.remarks import without_remarks
from thetalab.data.formats.text import Text, find_separator, split
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import decimal_mark, kind_of
from thetalab.data.tables.cells import PIXELS_FROM, Cells, Table, each_column, find_column
from thetalab.data.tables.label_values import read_labels

# The marks of a missing value that Arrow is told of, so that numbers with them stay quick.
QUICK_MARKS = ["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A"]
EXACT_DIGITS = 15  # a column with missing values becomes floats, which hold no more
PIXEL_VALUES = set(map(str, range(256)))
BLOCK = 1 << 21  # bytes that Arrow parses at a time: small blocks need less memory,
WIDE_BLOCK = 1 << 24  # but a row must fit in one, and each costs time for every column


@contextmanager
def _allowing_long_cells() -> Iterator[None]:
    """Lift the csv module's limit on a cell, and put it back: the whole process shares it."""
    limit = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(limit)


@_allowing_long_cells()
def read_delimited(path: Path, options: ReadOptions) -> Table:
    """Read a text file whose cells are separated by commas, semicolons, tabs, bars or spaces."""
    text = Text.of(path, options)
    head = text.first_lines()
    separator, rows = find_separator(head, options.expected)
    layout = find_layout(rows, options)
    width = len(layout.sample)
    check_table(text.content.count(b"\n"), width)

    decimal = options.decimal or decimal_mark(set().union(*layout.sample))
    trained = options.expected.columns if options.expected else ()
    # Arrow needs a decimal mark, even where the first rows show none.
    mark = decimal or ("," if any(column.decimal == "," for column in trained) else ".")
    types = _column_types(layout, options, mark)
    cells, lengths = _read_columns(text, layout, separator, mark, types)

    findings = text.findings + layout.findings
    if not (decimal or options.expected):
        findings += _doubtful_points(layout, separator)
    table = Table(
        cells,
        layout.names,
        np.arange(len(lengths)) + layout.lines_before + 1,
        decimal,
        separator,
        encoding=text.encoding,
        na_is_gap=_quotes_its_text(head, layout) and b'"NA"' not in text.content,
        findings=findings,
    )
    _refuse_swallowed_rows(table)
    table = without_remarks(table, options.expected)

    lengths = lengths[table.lines - layout.lines_before - 1]  # a remark may well be short
    if lengths.min() < width:
        raise InputError(
            f"row {table.lines[lengths.argmin()]} has only {lengths.min()} of {width} cells. "
            "Give each missing value an empty cell or a ?, and close any open quotation"
        )
    return table


@_allowing_long_cells()
def read_label_list(path: Path, options: ReadOptions) -> tuple[Array, list[Finding]]:
    """Read a text file of labels alone, in one column or one row, under a heading or not."""
    lines = split(Text.of(path, options).lines(), ",")
    rows = [list(filter(None, row.cells)) for row in lines if any(row.cells)]
    if rows and rows[0][-1].lower() in LABEL_NAMES:
        rows = [row[-1:] for row in rows[1:]]
    labels = [cell for row in rows for cell in row]
    if not labels or len(rows) not in (1, len(labels)):
        raise InputError("the labels must be one row or one column")
    column = Cells.of(np.array(labels, object))
    table = Table([column], None, np.arange(len(column)) + 1, options.decimal, ",")
    read = read_labels(table, [table.column(0, Role.label)], options)
    if read.y is None or not read.present.all():
        raise InputError(f"the label of example {read.present.argmin() + 1} is missing")
    return read.y, list(read.findings)


def _column_types(layout: Layout, options: ReadOptions, mark: str) -> list[pa.DataType]:
    """Choose each column's type from the first rows, which is twice as fast as letting Arrow.

    A column that is named in one of the user's keys is read as text, so that 007 keeps its zeros,
    unless that key gives it the role number.
    """
    width = len(layout.sample)
    named = [options.label_column, *options.keep]
    named += [name for name, role in options.roles.items() if role is not Role.number]
    as_text = {find_column(name, layout.names, width) for name in named if name is not None}

    def type_of(position: int, cells: set[str]) -> pa.DataType:
        if position in as_text or set(map(kind_of, cells)) - {"gap"} != {"number"}:
            return pa.string()
        if width >= PIXELS_FROM and cells <= PIXEL_VALUES:
            return pa.uint8()
        return pa.float64() if any(mark in cell for cell in cells) else pa.int64()

    return [type_of(position, set(cells)) for position, cells in enumerate(layout.sample)]


def _read_columns(
    text: Text, layout: Layout, separator: str, mark: str, types: list[pa.DataType]
) -> tuple[list[Cells], Array]:
    """Return the columns, and how many cells each row had."""
    if separator != " ":
        with suppress(pa.ArrowInvalid):  # the rows are uneven
            cells = _parse(text.after(layout.lines_before), separator, mark, types)
            if not any(map(_has_unparsed_quotes, cells)):
                return cells, np.full(len(cells[0]), len(types))
    body, lengths = _evened(text, layout, separator)
    try:
        return _parse(body, "\t", mark, types, WIDE_BLOCK), lengths
    except pa.ArrowInvalid:
        raise InputError("it has a row past the limit of 16 MiB: is a quotation open?") from None


def _has_unparsed_quotes(cells: Cells) -> bool:
    """Whether Arrow took a quotation mark for text, as it does where a space comes before one."""
    has_quotes = cells.texts is not None and b'"' in cells.characters()
    return has_quotes and bool(cells.matching('(?s)".*').any())


def _parse(
    body: bytes | memoryview, separator: str, mark: str, types: list[pa.DataType], block: int = 0
) -> list[Cells]:
    """Parse rows that are all of one width. A blank line gives a row of empty cells."""
    names = list(map(str, range(len(types))))
    block = block or (WIDE_BLOCK if len(types) >= PIXELS_FROM else BLOCK)
    has_quotes = bool(re.search(b'"', body))  # without them, Arrow finds the rows a third sooner

    def read(column_types: dict[str, pa.DataType]) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, block_size=block),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=column_types,
                null_values=QUICK_MARKS,
                decimal_point=mark,
                true_values=[],
                false_values=[],
            ),
        )

    # Whole numbers are read as text too, since a code such as 02116 may first come far down.
    typed = dict(zip(names, types, strict=True))
    texts = {name: pa.string() for name in names if typed[name] in (pa.string(), pa.int64())}
    try:
        frame = read(typed | texts)
    except pa.ArrowInvalid:  # the later rows are unlike the first, so let Arrow find the types
        frame = read(texts)

    def cells_of(name: str) -> Cells:
        is_whole = typed[name] == pa.int64()
        return Cells.of_arrow(_as_whole_numbers(frame[name]) if is_whole else frame[name])

    return each_column(cells_of, names, frame.num_rows)


def _as_whole_numbers(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Turn a column of text into numbers, unless a cell is no plain whole number."""
    texts = pc.ascii_trim_whitespace(column)
    lengths = np.asarray(pc.binary_length(texts))
    is_padded = np.asarray(pc.starts_with(texts, "0")) & (lengths > 1)
    if lengths.max() <= EXACT_DIGITS and not is_padded.any():
        with suppress(pa.ArrowInvalid):
            return pc.if_else(pc.is_in(texts, pa.array(QUICK_MARKS)), None, texts).cast(pa.int64())
    return column


def _evened(text: Text, layout: Layout, separator: str) -> tuple[bytes, Array]:
    """Rewrite the rows at one width, with tabs between the cells. Also return their old widths."""
    width = len(layout.sample)
    # If every row ends in a separator, a value in that last, empty column has slipped there.
    ends_in_separator = not any(layout.sample[-1][-2:])
    even = io.StringIO()
    writer = csv.writer(even, delimiter="\t", lineterminator="\n")
    lengths = []
    for row in split(islice(text.lines(), layout.lines_before, None), separator):
        if len(row.cells) > width and any(row.cells[width - ends_in_separator :]):
            raise InputError(
                f"row {layout.lines_before + row.line + 1} has too many cells. Put quotation "
                "marks around any value that holds the separator"
            )
        writer.writerow(padded(row.cells, width))
        lengths.append(len(row.cells))
    return even.getvalue().encode(), np.array(lengths)


def _quotes_its_text(head: list[str], layout: Layout) -> bool:
    """Whether the names and some cells are in quotation marks, as R writes them."""
    header = head[layout.lines_before - 1]
    are_quoted = layout.names and all(f'"{name}"' in header for name in layout.names if name)
    return bool(are_quoted) and '"' in "".join(head[layout.lines_before :])


def _doubtful_points(layout: Layout, separator: str) -> tuple[Finding, ...]:
    """Warn where 1.234 is read as Python reads it, but could be a European thousand."""
    for cells in layout.sample:
        dotted = [cell for cell in cells if "." in cell and kind_of(cell) in ("number", "amount")]
        if dotted and (separator == ";" or "€" in dotted[0] or any(map(str.isdecimal, cells))):
            message = (
                f"the point in '{dotted[0]}' is taken as a decimal point. "
                """If it groups thousands, set data.decimal="','\""""
            )
            return (Finding("decimal_in_doubt", message, "warning", key="data.decimal"),)
    return ()


def _refuse_swallowed_rows(table: Table) -> None:
    """Refuse a cell whose lines are whole rows, as happens between two stray quotation marks."""
    separators = len(table.cells) - 1

    def is_rows(text: str) -> bool:
        lines = text.split("\n")[1:-1] or [text]
        return all(line.count(table.separator) == separators for line in lines if line.strip())

    for position, cells in enumerate(table.cells):
        if not separators or cells.texts is None or b"\n" not in cells.characters():
            continue
        long = np.flatnonzero(cells.matching(r"(?s).*\n.*")[cells.values])[:100].tolist()
        found = [row for row in long if is_rows(cells.text(row))]
        if len(found) > len(long) / 2:  # in prose, a few cells have that many commas by chance
            lost = cells.text(found[0]).count("\n")
            raise InputError(
                f"the quotation that opens in {table.place(found[0], position)} runs on for "
                f"{lost:,} more lines, which look like rows. Remove the stray quotation marks"
            )
