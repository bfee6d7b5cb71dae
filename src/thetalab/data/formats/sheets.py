"""Tables whose cells have types: spreadsheets through calamine, and Parquet through Arrow."""

import re
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from thetalab.base.errors import InputError
from thetalab.data.columns import Role
from thetalab.data.dataset import note
from thetalab.data.formats.header import SAMPLE_ROWS, Row, find_layout
from thetalab.data.formats.limits import check_bytes, check_table
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import decimal_mark
from thetalab.data.tables.cells import Cells, Table, find_column, spell
from thetalab.data.tables.tidying import tidied

# Each cell becomes a Python object, so a sheet's limits are lower than a text file's.
MAX_SHEET_BYTES = 512 << 20  # unpacked
MAX_SHEET_CELLS = 50_000_000  # of the rectangle around its cells, which calamine allocates whole

_FILLED_CELL = re.compile(rb"<(?:\w+:)?c\s[^>]*?\br=[\"']([A-Z]+)(\d+)[^>]*[^/>]>")
_ODS_PART = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(\s[^>]*)?>")
_REPEATS = re.compile(rb"-repeated=[\"'](\d{1,18})")
_SPANS = re.compile(rb"-rows-spanned=[\"'](\d{1,9})")

Ranges = list[tuple[tuple[int, int], tuple[int, int]]]
"""Of merged cells: the row and column of the first and of the last."""


def read_sheet(path: Path, options: ReadOptions) -> Table:
    try:
        merged = _scan(path) if zipfile.is_zipfile(path) else {}
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            # The training file's sheet need not be the name of another file's only one.
            wish = None if options.expected and len(book.sheet_names) == 1 else options.sheet
            sheet = _choose_sheet(book, wish)
            ranges = sheet.merged_cell_ranges or merged.get(book.sheet_names.index(sheet.name), [])
            above, grid = sheet.start[0], _unmerged(sheet, ranges)
    except (InputError, MemoryError, KeyboardInterrupt):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        raise InputError(f"it is damaged, has a password, or is no spreadsheet ({error})") from None

    rows = []
    for line, values in enumerate(grid):
        if any(cells := [spell(value).strip() for value in values]):
            rows.append(Row(above + line, cells))
        if len(rows) == SAMPLE_ROWS:
            break
    layout = find_layout(rows, options)
    body = np.array(grid[layout.lines_before - above :], object)
    texts = {cell for cell in body[:SAMPLE_ROWS].flat if isinstance(cell, str)}
    lines, decimal = np.arange(len(body)) + layout.lines_before + 1, decimal_mark(texts)
    table = Table(list(map(Cells.of, body.T)), layout.names, lines, options.decimal or decimal)
    return tidied(table, options.expected)


def _unmerged(sheet: Any, ranges: Ranges) -> list[list[Any]]:
    """A cell that is merged down a column gives its value to every row."""
    grid, (top, left) = list(sheet.to_python()), sheet.start
    for (first, column), (last, _) in ranges:
        if first >= top and 0 <= column - left < sheet.width:
            for row in grid[first - top + 1 : last - top + 1]:
                row[column - left] = grid[first - top][column - left]
    return grid


def _choose_sheet(book: Any, wish: str | int | None) -> Any:
    about = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in about]
    if wish is not None:
        if (found := find_column(wish, names, len(names))) is None:
            raise InputError(f"sheet is {wish!r}, but the sheets are {', '.join(names)}")
        about = [about[found]]
    shown = [sheet for sheet in about if sheet.visible == SheetVisibleEnum.Visible] or about
    filled = [sheet for s in shown if (sheet := book.get_sheet_by_name(s.name)).start]
    tables = [sheet for sheet in filled if min(sheet.height, sheet.width) > 1] or filled
    if not tables:
        raise InputError("it is empty" if wish is None else f"the sheet '{about[0].name}' is empty")
    if len(tables) > 1:
        listed = ", ".join(f"'{sheet.name}' ({sheet.height:,} rows)" for sheet in tables[:12])
        raise InputError(f"it has tables on several sheets: {listed}. Name one with data.sheet")
    if len(filled) > 1:
        note(f"the sheet '{tables[0].name}' is read. data.sheet chooses another")
    return tables[0]


def _scan(path: Path) -> dict[int, Ranges]:
    """Check the limits. Calamine does not tell an ods file's merged cells, so these come back."""
    merged: dict[int, Ranges] = {}
    with zipfile.ZipFile(path) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".bin"))]
        if sum(part.file_size for part in parts) > MAX_SHEET_BYTES:
            raise InputError(
                f"it unpacks to more than a spreadsheet's limit of {MAX_SHEET_BYTES >> 20} MiB. "
                "Save it as CSV"
            )
        for part in parts:  # reading them also shows a part that is larger than it says
            with archive.open(part) as file:
                is_ods = part.filename == "content.xml"
                height, width = _ods_extent(file, merged) if is_ods else _xlsx_extent(file)
            if height * width > MAX_SHEET_CELLS:
                raise InputError(
                    f"a sheet spans {height:,} rows and {width:,} columns, and the limit is "
                    f"{MAX_SHEET_CELLS:,} cells. Delete any stray cell far from the table"
                )
    return merged


def _xlsx_extent(file: IO[bytes]) -> tuple[int, int]:
    height, letters = 0, b""
    for block in iter(lambda: file.read(1 << 22), b""):
        if found := _FILLED_CELL.findall(block):
            columns, rows = map(set, zip(*found, strict=True))
            height = max(height, *map(int, rows))
            letters = max(letters, *columns, key=lambda column: (len(column), column))
    return height, sum((letter - 64) * 26**k for k, letter in enumerate(reversed(letters)))


def _ods_extent(file: IO[bytes], merged: dict[int, Ranges]) -> tuple[int, int]:
    """An ods file can say of a row or a cell that it repeats a million times."""
    height = width = row = column = 0
    for part in _ODS_PART.finditer(file.read()):
        tag, attributes = part[1], part[2] or b""
        repeats = int(found[1]) if (found := _REPEATS.search(attributes)) else 1
        if tag == b"table":
            row, merged[len(merged)] = 0, []
        elif tag == b"table-row":
            row, column = row + repeats, 0
        else:
            if span := _SPANS.search(attributes):
                merged[len(merged) - 1].append(
                    ((row - 1, column), (row - 2 + int(span[1]), column))
                )
            column += repeats
            if b"value-type" in attributes:
                height, width = max(height, row), max(width, column)
    return height, width


def read_parquet(path: Path, options: ReadOptions) -> Table:
    try:
        with path.open("rb") as file:
            about = pq.read_metadata(file)
            check_table(about.num_rows, about.num_columns)
            groups = [about.row_group(i) for i in range(about.num_row_groups)]
            check_bytes(sum(group.total_byte_size for group in groups))
            # As a dictionary, a long text that repeats takes its room only once.
            texts = [c.path for c in about.schema if c.physical_type == "BYTE_ARRAY"]
            data = pq.ParquetFile(file, read_dictionary=texts).read()
        cells = [_cells(column) for column in data.columns]
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"it is damaged, truncated or not a Parquet file ({error})") from None
    if not (data.num_rows and cells):
        raise InputError("it is empty")
    names = [re.sub(r"^__index_level_\d+__$", "index", name.strip()) for name in data.column_names]
    # Parquet itself keeps only text as categories. Of numbers, pandas leaves word.
    told = (data.schema.pandas_metadata or {}).get("columns", [])
    coded = {column["name"] for column in told if column["pandas_type"] == "categorical"}
    numbers = (i for i, each in enumerate(cells) if each.texts is None)
    declared = {i: Role.category for i in numbers if names[i] in coded}
    return Table(cells, names, np.arange(data.num_rows) + 1, options.decimal, declared=declared)


def _cells(column: Any) -> Cells:
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_duration(column.type):
        return Cells(column.to_numpy() / np.timedelta64(1, "s"))
    return Cells.of(column.to_pandas())
