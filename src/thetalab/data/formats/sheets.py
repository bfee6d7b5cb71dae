"""Read xlsx, xls and ods spreadsheets through calamine."""

import re
import zipfile
from pathlib import Path
from typing import IO

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from thetalab.base.errors import InputError, listed
from thetalab.base.findings import Finding
from thetalab.data.formats.header import SAMPLE_ROWS, Row, find_layout, first_rows
from thetalab.data.formats.limits import refusing_damage
from thetalab.data.formats.remarks import without_remarks
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import decimal_mark
from thetalab.data.tables.cells import Cells, spell
from thetalab.data.tables.table import Table, find_column

# Each cell becomes a Python object, so a sheet's limits are lower than a text file's.
MAX_SHEET_BYTES = 512 << 20  # unpacked
MAX_SHEET_CELLS = 50_000_000  # of the rectangle around its cells, which calamine allocates whole

_FILLED_CELL = re.compile(rb"<(?:\w+:)?c\s[^>]*?\br=[\"']([A-Z]+)(\d+)[^>]*[^/>]>")
_ODS_PART = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(\s[^>]*)?>")
_REPEATS = re.compile(rb"-repeated=[\"'](\d{1,18})")
_SPANS = re.compile(rb"-rows-spanned=[\"'](\d{1,9})")

Ranges = list[tuple[tuple[int, int], tuple[int, int]]]
"""For each block of merged cells: the row and column of its first cell, and of its last."""


def read_sheet(path: Path, options: ReadOptions) -> Table:
    """Read the one sheet that holds a table, or the sheet that `options.sheet` names."""
    with refusing_damage("a spreadsheet without a password"):
        ods_ranges = _scan(path) if zipfile.is_zipfile(path) else {}
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet, findings = _choose_sheet(book, options)
            grid = np.array(sheet.to_python(skip_empty_area=False), object)
            ranges = sheet.merged_cell_ranges or ods_ranges.get(book.sheet_names.index(sheet.name))
            _, left = sheet.start or (0, 0)

    for (first, column), (last, _) in ranges or ():  # a cell merged down a column fills every row
        merged = grid[first : last + 1, column : column + 1]
        merged[:] = merged[:1]
    grid = grid[:, left:]

    rows = (Row(i, [spell(value).strip() for value in row]) for i, row in enumerate(grid))
    layout = find_layout(first_rows(rows), options)
    body = grid[layout.lines_before :]
    texts = {cell for cell in body[:SAMPLE_ROWS].flat if isinstance(cell, str)}
    table = Table(
        list(map(Cells.of, body.T)),
        layout.names,
        np.arange(len(body)) + layout.lines_before + 1,
        options.decimal or decimal_mark(texts),
        findings=findings + layout.findings,
    )
    return without_remarks(table, options.expected)


def _choose_sheet(
    book: CalamineWorkbook, options: ReadOptions
) -> tuple[CalamineSheet, tuple[Finding, ...]]:
    """Return the sheet to read, with a note if other sheets hold something too."""
    about = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in about]
    # A later file's only sheet need not have the name of the training file's.
    if options.sheet is None or (options.expected and len(names) == 1):
        names = [sheet.name for sheet in about if sheet.visible == SheetVisibleEnum.Visible]
    else:
        position = find_column(options.sheet, names, len(names))
        if position is None:
            raise InputError(f"sheet is {options.sheet!r}, but the sheets are {', '.join(names)}")
        names = [names[position]]

    filled = [sheet for sheet in map(book.get_sheet_by_name, names) if sheet.start]
    tables = [sheet for sheet in filled if min(sheet.height, sheet.width) > 1] or filled
    if not tables:
        raise InputError(f"the sheet {listed(names)} is empty")
    if len(tables) > 1:
        sizes = listed([f"'{sheet.name}' ({sheet.height:,} rows)" for sheet in tables])
        raise InputError(f"it has tables on several sheets: {sizes}. Name one with data.sheet")
    message = f"the sheet '{tables[0].name}' is read. data.sheet chooses another"
    return tables[0], (Finding("sheet", message, key="data.sheet"),) if len(filled) > 1 else ()


def _scan(path: Path) -> dict[int, Ranges]:
    """Check the limits, and find each ods sheet's merged cells, which calamine does not report."""
    merged: dict[int, Ranges] = {}
    with zipfile.ZipFile(path) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".bin"))]
        if sum(part.file_size for part in parts) > MAX_SHEET_BYTES:
            raise InputError(
                "it unpacks to more than a spreadsheet's limit of 512 MiB. Save it as CSV"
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
    """Return the last row and the last column that hold a value."""
    height = 0
    columns = set()
    while block := file.read(1 << 22):
        for letters, row in _FILLED_CELL.findall(block):
            columns.add(letters)
            height = max(height, int(row))
    last = max(columns, key=lambda letters: (len(letters), letters), default=b"")
    # Columns are lettered in base 26: A is 1, Z is 26 and AA is 27.
    return height, sum((letter - 64) * 26**k for k, letter in enumerate(reversed(last)))


def _ods_extent(file: IO[bytes], merged: dict[int, Ranges]) -> tuple[int, int]:
    """Return the last row and the last column that hold a value, and fill in `merged`.

    An ods file can say of a row or a cell that it repeats a million times.
    """
    height = width = row = column = 0
    for tag, attributes in _ODS_PART.findall(file.read()):
        repeats = max(map(int, _REPEATS.findall(attributes)), default=1)
        if tag == b"table":
            row = 0
            ranges = merged[len(merged)] = []
        elif tag == b"table-row":
            row += repeats
            column = 0
        else:
            for span in _SPANS.findall(attributes):
                ranges.append(((row - 1, column), (row - 2 + int(span), column)))
            column += repeats
            if b"value-type" in attributes:
                height = max(height, row)
                width = max(width, column)
    return height, width
