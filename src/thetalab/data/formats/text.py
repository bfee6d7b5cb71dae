"""A file of text: its encoding, and what separates its cells."""

import codecs
import csv
import io
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import chardet

from thetalab.base.errors import InputError
from thetalab.data.columns import name_key
from thetalab.data.dataset import note
from thetalab.data.formats.header import SAMPLE_ROWS, Row, usual_width
from thetalab.data.formats.limits import MAX_COLUMNS, check_table, read_all
from thetalab.data.options import ReadOptions
from thetalab.data.schema import Schema
from thetalab.data.spelling import kind_of

# Given a free choice, the library takes a table with little but £ or ° in it for rarer ones.
COMMON = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1250", "cp1251"),
    *("cp1253", "cp1254", "koi8-r", "cp932", "euc_jp", "gb18030", "big5", "cp949"),
)
SEPARATORS = "\t;|, "
NO_SEPARATOR = "\x1f"  # for a file of one column
SAMPLE_CHARACTERS, MAX_LINE = 60_000, 1 << 23
# How clean a cell of text is, beside a number's 1, by the first of these that it holds.
_TEXT = {r"\t": 0.05, r"^[-+\d.,eE]+( +[-+\d.,eE]+)+$": 0.1, '[;|"]': 0.2, ",": 0.4, "": 0.6}
_SPACE_TRUST = 0.55  # names and labels hold spaces too


@dataclass(frozen=True)
class Text:
    content: bytes
    encoding: str

    @classmethod
    def of(cls, path: Path, options: ReadOptions) -> "Text":
        raw, trained = read_all(path), options.expected and options.expected.encoding
        allowed = (*COMMON[:5], trained) if trained and not trained.startswith("utf") else COMMON
        encoding = options.encoding or "utf-8"
        if not options.encoding and (b"\0" in raw[:4096] or not raw.isascii()):
            among: Any = {"include_encodings": allowed, "no_match_encoding": allowed[5]}
            found = chardet.detect(raw, max_bytes=len(raw), compat_names=False, **among)
            if not (encoding := found["encoding"] or ""):
                raise InputError(
                    "it is neither a text table nor any other file that thetalab reads"
                )
        try:
            encoding = codecs.lookup(encoding).name
            if encoding != "utf-8" or not raw.isascii():
                raw = raw.decode(encoding).removeprefix("\ufeff").encode()
        except (LookupError, UnicodeError) as error:
            raise InputError(
                f"its text is not {encoding} ({error}). Name its encoding with data.encoding"
            ) from None
        if not (options.encoding or encoding.startswith("utf")):
            note(f"it is not UTF-8, and is read as {encoding}. data.encoding sets another")
        return cls(raw, encoding)

    def lines(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self.content), "utf-8")

    def after(self, lines: int) -> memoryview:
        ends = (found.end() for found in islice(re.finditer(rb"\r\n|\r|\n", self.content), lines))
        return memoryview(self.content)[max(ends, default=0) :]


def first_lines(text: IO[str]) -> list[str]:
    lines: list[str] = []
    filled = size = 0
    while (filled < 12 or size < SAMPLE_CHARACTERS) and (line := text.readline(MAX_LINE)):
        if len(line) == MAX_LINE:
            raise InputError(f"line {len(lines) + 1} is past the limit of {MAX_LINE:,} characters")
        if len(line) > MAX_COLUMNS and '"' not in line:
            check_table(1, max(map(line.count, SEPARATORS[:-1])) + 1)
        lines.append(line)
        filled, size = filled + bool(line.strip()), size + len(line)
        if filled == SAMPLE_ROWS or len(lines) == 100 * SAMPLE_ROWS:
            break
    return lines


def find_separator(lines: list[str], expected: Schema | None) -> tuple[str, list[Row]]:
    """The separator, and the rows that hold anything."""
    names = set(map(name_key, (expected and expected.feature_names) or ()))
    if len(names) == 1 and lines and name_key(lines[0].strip().strip('"')) in names:
        return NO_SEPARATOR, _rows(lines, NO_SEPARATOR)
    present = [s for s in SEPARATORS if s == "," or any(s in line for line in lines)]
    if " " not in present and "\t" in present:
        present.append(" ")  # columns lined up by runs of tabs
    tries = {separator: _rows(lines, separator) for separator in present}
    scores = {separator: _cleanness(rows, separator) for separator, rows in tries.items()}
    best = max(scores, key=scores.__getitem__) if any(scores.values()) else ","
    return best, tries[best]


def _rows(lines: list[str], separator: str) -> list[Row]:
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line = [], 0
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                rows.append(Row(line, cells))
            line = reader.line_num
    except csv.Error:  # a field of megabytes: this is not the separator
        return []
    return rows


def _cleanness(rows: list[Row], separator: str) -> float:
    if not rows or (width := usual_width(rows)) == 1:
        return 0.0
    usual = [row.cells for row in rows if len(row.cells) == width]
    later = usual[len(usual) // 2 :][-20:]  # below any header
    cells = [cell for row in later for cell in islice(filter(None, row), 100)]
    clean = sum(_cell_cleanness(cell, separator) for cell in cells) / len(cells)
    even = len(usual) / len(rows)
    return _SPACE_TRUST * clean * even if separator == " " else float(clean * even**0.25)


def _cell_cleanness(cell: str, separator: str) -> float:
    if kind_of(cell) != "word":
        return 1.0
    text = cell[:200].replace(separator, "")  # it was in quotes
    return next(cleanness for pattern, cleanness in _TEXT.items() if re.search(pattern, text))
