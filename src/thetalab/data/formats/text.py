"""Decode a text file, and find what separates its cells."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean

import chardet

from thetalab.base.errors import InputError
from thetalab.base.findings import Finding
from thetalab.data.columns import name_key
from thetalab.data.formats.header import Row, first_rows, usual_width
from thetalab.data.formats.limits import read_all
from thetalab.data.options import ReadOptions
from thetalab.data.schema import Schema
from thetalab.data.spelling import kind_of

UNICODE = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be".split()
# Given a free choice, chardet takes a table with little but £ or ° in it for a rarer encoding.
LEGACY = "cp1252 cp1250 cp1251 cp1253 cp1254 koi8-r cp932 euc_jp gb18030 big5 cp949".split()
SEPARATORS = ",\t;| "  # a space stands for any run of spaces and tabs. In a tie, the first wins
NO_SEPARATOR = "\x1f"  # for a file of one column
MAX_LINE = 1 << 23  # characters
SAMPLE_CHARACTERS = 60_000  # a table is judged by lines of this length in all,
EXTRA_LINES = 11  # and by so many more, which matters if it is wide

# Each separator is tried, and the cells that it gives are scored. A number or a date scores 1. Text
# gets the score of the first pattern here that it holds: a cell with a tab in it, for example, was
# almost surely cut in the wrong place.
TEXT_SCORES = {
    r"\t": 0.05,
    r"^[-+\d.,eE]+( +[-+\d.,eE]+)+$": 0.1,  # several numbers
    '[;|"]': 0.2,
    ",": 0.4,
    "": 0.6,
}
# Multiplies the score of spaces as the separator. It is just under plain text's score, so that
# "New York,3" is cut at the comma.
SPACE_TRUST = 0.55


@dataclass(frozen=True)
class Text:
    """The content of a text file as UTF-8, and the encoding that it was stored in."""

    content: bytes
    encoding: str
    findings: tuple[Finding, ...] = ()

    @classmethod
    def of(cls, path: Path, options: ReadOptions) -> "Text":
        """Read a file in the encoding that `options` names, or else in the one that is detected."""
        content = read_all(path)
        if not options.encoding and content.isascii() and b"\0" not in content[:4096]:
            return cls(content, "utf-8")
        encoding = options.encoding or _detect_encoding(content, options.expected)
        try:
            encoding = codecs.lookup(encoding).name
            content = content.decode(encoding).removeprefix("\ufeff").encode()
        except (LookupError, UnicodeError) as error:
            raise InputError(
                f"its text is not {encoding} ({error}). Name its encoding with data.encoding"
            ) from None
        if options.encoding or encoding.startswith("utf"):
            return cls(content, encoding)
        message = f"it is not UTF-8, and is read as {encoding}. data.encoding sets another"
        return cls(content, encoding, (Finding("encoding", message, key="data.encoding"),))

    def lines(self) -> io.TextIOWrapper:
        """Open the text. Each line keeps its own ending."""
        return io.TextIOWrapper(io.BytesIO(self.content), "utf-8", newline="")

    def first_lines(self) -> list[str]:
        """Return enough lines to find the separator and the header from."""
        stream = self.lines()
        lines = [*stream.readlines(SAMPLE_CHARACTERS), *islice(stream, EXTRA_LINES)]
        if any(len(line) > MAX_LINE for line in lines):
            raise InputError(f"it has a line past the limit of {MAX_LINE:,} characters")
        return lines


def _detect_encoding(content: bytes, trained: Schema | None) -> str:
    """Ask chardet. A later file is in Unicode or in the training file's encoding."""
    legacy = LEGACY
    if trained and trained.encoding and not trained.encoding.startswith("utf"):
        legacy = [trained.encoding]
    found = chardet.detect(
        content,
        max_bytes=len(content),
        compat_names=False,
        include_encodings=UNICODE + legacy,
        no_match_encoding=legacy[0],
    )
    if not found["encoding"]:
        raise InputError("it is neither a text table nor any other file that thetalab reads")
    return found["encoding"]


def find_separator(lines: list[str], trained: Schema | None) -> str:
    """Return the separator that cuts the lines most cleanly."""
    # A later file for a model of one feature is not cut, though its cells hold commas or spaces.
    names = list(map(name_key, (trained and trained.feature_names) or ()))
    if [name_key(line.strip().strip('"')) for line in lines[:1]] == names:
        return NO_SEPARATOR
    return max(SEPARATORS, key=partial(_score, lines))


def split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Cut lines into rows of cells. A quoted cell may span several lines."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 0
    for cells in reader:
        yield Row(line, list(map(str.strip, cells)))
        line = reader.line_num


def _score(lines: list[str], separator: str) -> float:
    """Score a separator from 0 to 1, by how clean its cells are and how even its rows."""
    rows = first_rows(split(lines, separator))
    width = usual_width(rows)
    if width == 1:
        return 0.0
    usual = [row.cells for row in rows if len(row.cells) == width]
    later = usual[len(usual) // 2 :][-20:]  # a few rows, well below any header
    cells = (cell for row in later for cell in islice(filter(None, row), 100))
    cleanness = fmean(_cell_score(cell, separator) for cell in cells)
    evenness = len(usual) / len(rows)
    if separator == " ":
        return SPACE_TRUST * cleanness * evenness
    return float(cleanness * evenness**0.25)  # titles and footnotes must not cost it much


def _cell_score(cell: str, separator: str) -> float:
    if kind_of(cell) != "word":
        return 1.0
    text = cell[:200].replace(separator, "")  # where it holds the separator, it was in quotes
    return next(score for pattern, score in TEXT_SCORES.items() if re.search(pattern, text))
