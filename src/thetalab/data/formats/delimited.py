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
from thetalab.data.formats.header import Layout, find_layout, first_rows, padded
from thetalab.data.formats.limits import check_table
from thetalab.data.formats.remarks import without_remarks
from thetalab.data.formats.text import Text, find_separator, split
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import decimal_mark, kind_of
from thetalab.data.tables.cells import PIXELS_FROM, Cells, each_column
from thetalab.data.tables.label_values import read_labels
from thetalab.data.tables.table import Table, find_column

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
    separator = find_separator(head, options.expected)
    layout = find_layout(first_rows(split(head, separator)), options)
    width = len(layout.sample)
    check_table(text.content.count(b"\n"), width)

    decimal = options.decimal or decimal_mark(set().union(*layout.sample))
    trained = options.expected.columns if options.expected else ()
    # Arrow needs a decimal mark, even where the first rows show none.
    mark = decimal or ("," if any(column.decimal == "," for column in trained) else ".")
    types = _column_types(layout, options, mark)
    above = "".join(head[: layout.lines_before])
    body = memoryview(text.content)[len(above.encode()) :]
    cells = [] if separator == " " else _parse(body, separator, mark, types)
    short_rows: dict[int, int] = {}
    if not cells or any(map(_has_unparsed_quotes, cells)):
        even, short_rows = _evened(text, layout, separator)
        cells = _parse(even, "\t", mark, types)
    if not cells:
        raise InputError("it has a row past the limit of 16 MiB: is a quotation open?")

    findings = text.findings + layout.findings
    if not (decimal or options.expected):
        findings += _doubtful_points(layout, separator)
    table = Table(
        cells,
        layout.names,
        np.arange(len(cells[0])) + layout.lines_before + 1,
        decimal,
        separator,
        encoding=text.encoding,
        na_is_gap=_quotes_its_text(head, layout) and b'"NA"' not in text.content,
        findings=findings,
    )
    _refuse_swallowed_rows(table)
    table = without_remarks(table, options.expected)

    for line in table.lines[np.isin(table.lines, list(short_rows))]:  # a remark may be short
        raise InputError(
            f"row {line} has only {short_rows[line]} of {width} cells. "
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


def _column_types(layout: Layout, options: ReadOptions, mark: str) -> dict[str, str]:
    """Choose each column's type from the first rows, which is twice as fast as letting Arrow.

    A column that is named in one of the user's keys is read as text, so that 007 keeps its zeros,
    unless that key gives it the role number. The columns are known by their positions.
    """
    width = len(layout.sample)
    named = [options.label_column, *options.keep]
    named += [name for name, role in options.roles.items() if role is not Role.number]
    as_text = {find_column(name, layout.names, width) for name in named if name is not None}

    types = {}
    for position, cells in enumerate(map(set, layout.sample)):
        if position in as_text or set(map(kind_of, cells)) - {"gap"} != {"number"}:
            kind = "string"
        elif width >= PIXELS_FROM and cells <= PIXEL_VALUES:
            kind = "uint8"
        else:
            kind = "float64" if mark in "".join(cells) else "int64"
        types[str(position)] = kind
    return types


def _has_unparsed_quotes(cells: Cells) -> bool:
    """Tell whether Arrow took a quotation mark for text, as it does after a space."""
    has_quotes = cells.texts is not None and b'"' in cells.characters()
    return has_quotes and bool(cells.matching('(?s)".*').any())


def _parse(
    body: bytes | memoryview, separator: str, mark: str, types: dict[str, str]
) -> list[Cells]:
    """Parse the rows into columns, or into none if they are uneven. A blank line is a row too."""
    has_quotes = bool(re.search(b'"', body))  # without them, Arrow finds the rows a third sooner
    # Whole numbers are read as text too, since a code such as 02116 may first come far down.
    texts = {name: "string" for name in types if types[name] in ("string", "int64")}

    def cells_of(name: str) -> Cells:
        is_whole = types[name] == "int64"
        return Cells.of_arrow(_as_whole_numbers(frame[name]) if is_whole else frame[name])

    # If the later rows are unlike the first, a second try lets Arrow find the numbers' types.
    usual_block = WIDE_BLOCK if len(types) >= PIXELS_FROM else BLOCK
    for column_types, block in (types | texts, usual_block), (texts, WIDE_BLOCK):
        with suppress(pa.ArrowInvalid):
            frame = pyarrow.csv.read_csv(
                pa.BufferReader(body),
                pyarrow.csv.ReadOptions(column_names=list(types), block_size=block),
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
            return each_column(cells_of, list(types), frame.num_rows)
    return []


def _as_whole_numbers(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Turn a column of text into numbers, unless a cell is no plain whole number."""
    texts = pc.ascii_trim_whitespace(column)
    lengths = np.asarray(pc.binary_length(texts))
    is_padded = np.asarray(pc.starts_with(texts, "0")) & (lengths > 1)
    if lengths.max() <= EXACT_DIGITS and not is_padded.any():
        with suppress(pa.ArrowInvalid):
            return pc.if_else(pc.is_in(texts, pa.array(QUICK_MARKS)), None, texts).cast("int64")
    return column


def _evened(text: Text, layout: Layout, separator: str) -> tuple[bytes, dict[int, int]]:
    """Rewrite the rows at one width, with tabs between the cells.

    Also return how many cells each short row had, by its place in the table's `lines`.
    """
    width = len(layout.sample)
    # If every row ends in a separator, a value in that last, empty column has slipped there.
    ends_in_separator = not any(layout.sample[-1][-2:])
    even = io.StringIO()
    writer = csv.writer(even, delimiter="\t")
    short_rows = {}
    rows = split(islice(text.lines(), layout.lines_before, None), separator)
    for line, (_, cells) in enumerate(rows, start=layout.lines_before + 1):
        if len(cells) < width:
            short_rows[line] = len(cells)
        elif len(cells) > width and any(cells[width - ends_in_separator :]):
            raise InputError(
                f"row {line} has too many cells. Put quotation marks around any value that holds "
                "the separator"
            )
        writer.writerow(padded(cells, width))
    return even.getvalue().encode(), short_rows


def _quotes_its_text(head: list[str], layout: Layout) -> bool:
    """Tell whether the names and some cells are in quotation marks, as R writes them."""
    header, *examples = head[layout.lines_before - 1 :]
    return bool(layout.names and re.fullmatch(r'".*"\s*', header) and '"' in "".join(examples))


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
