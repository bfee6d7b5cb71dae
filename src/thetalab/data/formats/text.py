"""A file of text: its encoding, and its length in lines."""

import codecs
import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from charset_normalizer import from_bytes

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.formats.limits import (
    MAX_CELLS,
    check_bytes,
    opened,
    read_head,
    unpacked_size,
)
from thetalab.data.options import ReadOptions
from thetalab.data.schema import Schema
from thetalab.data.tables.cells import MANY_ROWS

BLOCK = 1 << 20  # bytes
PIECE = 1 << 18  # bytes. The memory for larger ones is fetched anew from the system each time


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str
    lines: int
    padded: bool
    """Whether a cell may start with a space. pandas is quicker if it need not skip any."""
    notes: tuple[str, ...]

    @classmethod
    def of(cls, path: Path, options: ReadOptions) -> "TextFile":
        _check_cells(path)
        lines, padded, sample = 0, False, b""
        with opened(path) as file:
            while block := file.read(PIECE):
                block += b"" if b"\0" in block else file.readline(BLOCK)  # to cut no character
                check_bytes(file.tell())
                codes = np.frombuffer(block, np.uint8)
                lines += int(np.count_nonzero(codes == ord("\n"))) or block.count(b"\r")
                padded = padded or _is_padded(codes)
                sample = sample or (b"" if block.isascii() else block)
        if options.encoding:
            try:
                "".encode(options.encoding)
            except LookupError:
                raise InputError(f"encoding is {options.encoding!r}, which is not known") from None
        name = codecs.lookup(options.encoding or _encoding(sample, options.expected)).name
        guessed = name == "cp1252" and not options.encoding
        note = "it is not UTF-8, and is read as Windows-1252. data.encoding sets another"
        encoding = "utf-8-sig" if name == "utf-8" else name
        return cls(path, encoding, lines, padded, (note,) if guessed else ())

    def holds(self, phrase: str) -> bool:
        with self.open() as text:
            blocks = iter(lambda: text.read(BLOCK) + text.readline(), "")
            return any(phrase in block for block in blocks)

    @contextmanager
    def open(self, skip: int = 0) -> Iterator[Any]:
        try:
            with opened(self.path) as file, io.TextIOWrapper(file, self.encoding) as text:  # type: ignore[type-var]
                for _ in range(skip):
                    text.readline()
                yield text
        except UnicodeError as error:
            raise InputError(
                f"its text is not {self.encoding.removesuffix('-sig')} ({error}). "
                "Name its encoding with data.encoding"
            ) from None

    @contextmanager
    def source(self, skip: int) -> Iterator[dict[str, Any]]:
        """The file as arguments of pandas.read_csv, which uses every core if it has the path."""
        with self.open() as text:
            # pandas skips rows, not lines. They differ where a quotation runs over a line's end.
            unclosed = [text.readline().count('"') % 2 for _ in range(skip)]
            usual = not any(unclosed) and text.newlines in (None, "\n", "\r\n")
            if usual and self.encoding == "utf-8-sig" and self.lines > MANY_ROWS:
                packed = "gzip" if isinstance(text.buffer, gzip.GzipFile) else None
                yield {
                    "filepath_or_buffer": self.path.absolute(),
                    "skiprows": skip,
                    "compression": packed,
                    "skipinitialspace": self.padded,
                }
            else:
                yield {"filepath_or_buffer": text, "skipinitialspace": True}


def _is_padded(codes: Array) -> bool:
    """Whether a space comes first in these bytes, or after a separator or a line's end."""
    before, spaces = codes[:-1], codes[1:] == ord(" ")
    # Control characters, the space and the comma are all at the start of ASCII.
    starts = (before <= ord(",")) | (before == ord(";")) | (before == ord("|"))
    return bool((starts & spaces).any()) or codes[:4].tobytes().lstrip(codecs.BOM_UTF8)[:1] == b" "


def _check_cells(path: Path) -> None:
    """Refuse at once a file that, going by its start, is past the limit."""
    size, head = unpacked_size(path), read_head(path, BLOCK)
    if size > 100 * BLOCK and (lines := head.splitlines()[1:-1]):
        width = 1 + max(min(line.count(mark) for line in lines[-100:]) for mark in b",;\t")
        rows = len(lines) * size // len(head)
        if rows * width > MAX_CELLS:
            raise InputError(f"it has about {rows * width:,} cells, and the limit is {MAX_CELLS:,}")


def _encoding(sample: bytes, expected: Schema | None) -> str:
    allowed = ["utf_8", "utf_16", (expected and expected.encoding) or "cp1252"]
    fitting = from_bytes(sample, threshold=np.inf, cp_isolation=allowed)
    if not fitting:
        raise InputError(
            "it is neither a text table nor any other kind of file that thetalab reads. "
            "If it is text, name its encoding, as in data.encoding=shift_jis"
        )
    # The library's own favourite for UTF-8 with little but °C and € in it is Windows-1252.
    return min(fitting, key=lambda match: "utf_8" not in match.could_be_from_charset).encoding
