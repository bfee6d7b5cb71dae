"""How large a file may be, and reading bytes within that."""

import gzip
import math
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase, BufferedReader
from pathlib import Path

from thetalab.base.errors import InputError

MAX_BYTES = 2 << 30  # unpacked; MNIST as CSV is a twentieth of this
MAX_CELLS = 500_000_000  # MNIST has 55 million
MAX_COLUMNS = 200_000
SAMPLE_BYTES = 64 << 20  # unpacked in a fifth of a second


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"its data is larger than the limit of {MAX_BYTES >> 30} GiB")


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}")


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
def opened(path: Path) -> Iterator[BufferedIOBase]:
    """The file's bytes, unpacked if it is gzipped, whatever its name."""
    with path.open("rb") as packed, _unpacking(packed) as file:
        yield file


@contextmanager
def _unpacking(file: BufferedReader) -> Iterator[BufferedIOBase]:
    try:
        yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"the gzip file is truncated or damaged ({error})") from None


def read_head(path: Path, size: int) -> bytes:
    with opened(path) as file:
        return file.read(size)


def unpacked_size(path: Path) -> int:
    """For a large packed file, it is reckoned from the start: unpacking it all takes seconds."""
    size = path.stat().st_size
    with path.open("rb") as packed, _unpacking(packed) as file:
        if file is not packed:
            file.seek(SAMPLE_BYTES)
            size = file.tell() * size // packed.tell()
    check_bytes(size)
    return size


def check_size(path: Path) -> None:
    """Measure the whole file, so that a refusal costs no memory."""
    if unpacked_size(path) > path.stat().st_size > MAX_BYTES // 2048:
        with opened(path) as file:
            check_bytes(file.seek(MAX_BYTES + 1))


def read_all(path: Path) -> bytes:
    """What is past a limit, going by its start, is refused before the rest is read."""
    check_size(path)
    size, head = unpacked_size(path), read_head(path, 1 << 20)
    if size > 100 * len(head) and (lines := head.splitlines()[1:-1]):
        width = 1 + max(min(line.count(mark) for line in lines[-100:]) for mark in b",;\t")
        check_shape([len(lines) * size // len(head), width])
    with opened(path) as file:
        return file.read()
