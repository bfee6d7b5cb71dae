"""Read a file's bytes, and refuse a file that is too large or damaged."""

import gzip
import math
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from thetalab.base.arrays import MAX_CELLS
from thetalab.base.errors import InputError

MAX_BYTES = 2 << 30  # unpacked; MNIST as CSV is a twentieth of this
MAX_COLUMNS = 200_000
SAMPLE_BYTES = 64 << 20  # how much of a gzip file is unpacked to estimate its whole size


def check_bytes(size: int) -> None:
    """Refuse data of this many bytes, if that is too many."""
    if size > MAX_BYTES:
        raise InputError(f"its data is larger than the limit of {MAX_BYTES >> 30} GiB")


def check_table(rows: int, columns: int) -> None:
    """Refuse a table of this size, if it is too large."""
    if columns > MAX_COLUMNS:
        raise InputError(f"it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}")
    check_shape([rows, columns])


def check_shape(shape: Iterable[int]) -> int:
    """Return how many cells an array of this shape has, or refuse it as too large."""
    sizes = [int(size) for size in shape]
    if min(sizes, default=0) < 0 or math.prod(size or 1 for size in sizes) > MAX_CELLS:
        raise InputError(
            f"it holds {' × '.join(map(str, sizes))} values, and the limit is {MAX_CELLS:,}: "
            "the file is too large, or damaged"
        )
    return math.prod(sizes)


@contextmanager
def refusing_damage(kind: str) -> Iterator[None]:
    """Report a library's failure to read a file, which should be `kind`, as damage to the file.

    The libraries raise errors of every class, and a panic in Rust is not even an Exception.
    """
    try:
        yield
    except (InputError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise InputError(f"it is truncated or damaged, or is not {kind} ({error})") from None


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Open a file for reading bytes, unpacked if it is gzipped, whatever its name."""
    with path.open("rb") as file:
        is_packed = file.read(2) == b"\x1f\x8b"
    try:
        with gzip.open(path) if is_packed else path.open("rb") as file:
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"the gzip file is truncated or damaged ({error})") from None


def read_head(path: Path, size: int) -> bytes:
    """Read up to this many bytes from the start of a file."""
    with opened(path) as file:
        return bytes(file.read(size))


def check_size(path: Path) -> int:
    """Return a file's size when unpacked, or refuse it: at once, if its start is enough to tell."""
    with opened(path) as file:
        size = path.stat().st_size
        if isinstance(file, gzip.GzipFile) and file.fileobj:
            # Seeking in a gzip file unpacks it up to there, and stops at its end.
            unpacked = file.seek(SAMPLE_BYTES)
            check_bytes(size * unpacked // file.fileobj.tell())  # type: ignore[union-attr]
            size = file.seek(MAX_BYTES + 1)
    check_bytes(size)
    return size


def read_all(path: Path) -> bytes:
    """Read a whole text file, unless its first megabyte shows that it has too many cells."""
    size = check_size(path)
    head = read_head(path, 1 << 20)
    lines = head.splitlines()[1:-1]
    if lines and size > MAX_CELLS:  # each cell takes a byte at least
        width = 1 + max(min(line.count(mark) for line in lines[-100:]) for mark in b",;\t")
        check_shape([len(lines) * size // len(head), width])
    return read_head(path, size)
