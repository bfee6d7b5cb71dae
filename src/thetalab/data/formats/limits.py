"""How large a file may be, and reading bytes within that."""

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
SAMPLE_BYTES = 64 << 20  # unpacked in a fifth of a second


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"its data is larger than the limit of {MAX_BYTES >> 30} GiB")


def check_table(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}")
    check_shape([rows, columns])


def check_shape(shape: Iterable[int]) -> int:
    """The number of cells, if an array of this shape is allowed."""
    sizes = [int(size) for size in shape]
    if min(sizes, default=0) < 0 or math.prod(size or 1 for size in sizes) > MAX_CELLS:
        raise InputError(
            f"it holds {' × '.join(map(str, sizes))} values, and the limit is {MAX_CELLS:,}: "
            "the file is too large, or damaged"
        )
    return math.prod(sizes)


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """The file's bytes, unpacked if it is gzipped, whatever its name."""
    with path.open("rb") as file:
        is_packed = file.read(2) == b"\x1f\x8b"
    try:
        with gzip.open(path) if is_packed else path.open("rb") as file:
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"the gzip file is truncated or damaged ({error})") from None


def read_head(path: Path, size: int) -> bytes:
    with opened(path) as file:
        return bytes(file.read(size))


def check_size(path: Path) -> int:
    """Its size when unpacked. A refusal costs no memory, and little time if the start shows it."""
    with opened(path) as file:
        size = path.stat().st_size
        if isinstance(file, gzip.GzipFile) and file.fileobj:
            check_bytes(file.seek(SAMPLE_BYTES) * size // file.fileobj.tell())  # type: ignore[union-attr]
            size = file.seek(MAX_BYTES + 1)
    check_bytes(size)
    return size


def read_all(path: Path) -> bytes:
    """A table that is past a limit, going by its start, is refused before the rest is read."""
    size, head = check_size(path), read_head(path, 1 << 20)
    if size > 100 * len(head) and (lines := head.splitlines()[1:-1]):
        width = 1 + max(min(line.count(mark) for line in lines[-100:]) for mark in b",;\t")
        check_shape([len(lines) * size // len(head), width])
    return read_head(path, size)
