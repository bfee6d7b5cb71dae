"""Files of plain arrays, dense or sparse: NumPy's and SciPy's, MNIST's IDX, and LIBSVM's."""

import math
import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from thetalab.base.arrays import MAX_CELLS, Array, Matrix
from thetalab.base.errors import InputError
from thetalab.data.dataset import Dataset, warn
from thetalab.data.formats.limits import check_bytes, check_shape, check_size, opened
from thetalab.data.labels import as_labels
from thetalab.data.options import ReadOptions
from thetalab.data.schema import Schema

MAX_SIDE = 5_000_000
SMALL = 10_000_000  # cells. So few take little memory, and dense columns can be centred
FULL = 0.1  # from this share of non-zeros, dense products are the quicker
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_ROW = re.compile(rb"[-+\d.eE,]+(\s+qid:\d+)?(\s+\d+:[-+\d.eE]+)*\s*(#.*)?")
_CLOCK = re.compile(rb"\S+\s+\d\d?:\d\d\s*")
_SAY_0 = "write 0:0 after the first label of"


def check_sparse(shape: Sequence[int], stored: int) -> None:
    """Each row and column costs memory too, so a few values may not stand for very many."""
    if max(shape) > max(MAX_SIDE, stored):
        raise InputError(
            f"it declares a sparse matrix of {shape[0]:,} × {shape[1]:,}, and the limit is "
            f"{MAX_SIDE:,} a side"
        )
    if min(shape) > stored:
        check_shape(shape)


def settled(matrix: Any) -> Matrix:
    """One of SciPy's sparse arrays, made dense if it is small or well filled."""
    check_sparse(matrix.shape, matrix.nnz)
    if matrix.format != "coo":
        matrix.check_format(full_check=True)  # wild indices would be written out of bounds
    if math.prod(matrix.shape) <= min(max(SMALL, matrix.nnz / FULL), MAX_CELLS):
        return matrix.toarray()
    return matrix.tocsr()


def read_npz(path: Path) -> dict[str, Array]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if m.filename.endswith(".npy")]
            if not members:
                raise InputError("it is a zip with no NumPy arrays. Unpack it, and name the file")
            check_bytes(sum(member.file_size for member in members))
            return {m.filename[:-4]: _read(archive.open(m), m.file_size) for m in members}
    except (*_DAMAGE, UnicodeError) as error:
        raise InputError(f"it is damaged, or not an .npz file ({error})") from None


def read_arrays(path: Path) -> dict[str, Matrix]:
    """As `read_npz`, but the parts that `scipy.sparse.save_npz` wrote become the matrix X."""
    arrays = read_npz(path)
    if not {"format", "shape", "data"} <= set(arrays):
        return arrays
    from scipy.sparse import csr_array, load_npz

    try:
        check_sparse(arrays["shape"].tolist(), arrays["data"].size)
        matrix = load_npz(path)
        if matrix.format in ("csr", "csc", "bsr"):
            matrix.check_format(full_check=True)  # before converting follows its indices
        return {"X": settled(csr_array(matrix))}
    except (ValueError, TypeError, LookupError, AttributeError, NotImplementedError) as error:
        raise InputError(f"its sparse matrix cannot be read: {error}") from None


def read_npy(path: Path) -> dict[str, Array]:
    check_bytes(size := path.stat().st_size)
    return {path.stem: _read(path.open("rb"), size)}


def _read(file: IO[bytes], size: int) -> Array:
    try:
        with file:
            old = npy.read_magic(file) == (1, 0)
            read_header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
            shape, _, dtype = read_header(file)
            if dtype.hasobject:
                raise ValueError("only pickle could read it. Save text labels as y.astype(str)")
            if check_shape(shape) * dtype.itemsize > size:
                raise ValueError(f"it is truncated: the header promises the shape {shape}")
            file.seek(0)
            return npy.read_array(file)
    except (ValueError, TypeError, SyntaxError, TokenError) as error:
        raise InputError(f"an array cannot be read: {error}") from None


def read_idx(path: Path) -> dict[str, Array]:
    with opened(path) as file:
        magic = file.read(4)
        if len(magic) < 4 or any(magic[:2]) or magic[2] not in TYPES:
            raise InputError("it is not an IDX file")
        if len(sizes := file.read(4 * magic[3])) < 4 * magic[3]:
            raise InputError("the IDX file is truncated within its header")
        shape, dtype = np.frombuffer(sizes, ">u4").tolist(), np.dtype(TYPES[magic[2]])
        promised, held = check_shape(shape) * dtype.itemsize, check_size(path) - file.tell()
        if held != promised:
            raise InputError(
                f"the IDX file is {'truncated' if held < promised else 'damaged'}: its header "
                f"promises {promised:,} bytes, and it holds {held:,}"
            )
        return {
            "X": np.frombuffer(file.read(), dtype).reshape(shape).astype(dtype.newbyteorder("="))
        }


def is_libsvm(head: bytes) -> bool:
    lines = head.removeprefix(b"\xef\xbb\xbf").splitlines()
    if lines:  # the last may be cut
        lines[-1] = re.sub(rb"\s+\d+:?$", b"", lines[-1])
    rows = [row for line in lines if (row := line.strip()) and not row.startswith(b"#")]
    rows = rows[:5] + [row for row in rows if b":" in row][:1]  # a row of zeros is just its label
    indexed = any(b":" in row and not _CLOCK.fullmatch(row) for row in rows)
    return indexed and all(map(_ROW.fullmatch, rows))


def read_libsvm(path: Path, options: ReadOptions) -> Dataset:
    """Its columns count from 0 if the training file has an index 0, and otherwise from 1."""
    from scipy.sparse import csr_array
    from sklearn.datasets import load_svmlight_file

    check_size(path)
    try:
        with opened(path) as file:
            file.seek(3 if file.read(3) == b"\xef\xbb\xbf" else 0)
            X, y = load_svmlight_file(file, zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InputError(f"it looks like a LIBSVM file, but cannot be read: {error}") from None
    lowest, highest = (int(X.indices.min()), int(X.indices.max())) if X.nnz else (1, 0)
    expected = options.expected
    first = _first_index(lowest, highest, expected) if expected else min(lowest, 1)
    X.resize(len(y), first + expected.width if expected else highest + 1)
    X = X[:, first:]
    X = csr_array((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape)
    return Dataset(settled(X), as_labels(y), first_index=first)


def _first_index(lowest: int, highest: int, expected: Schema) -> int:
    """Nothing in a file says which it is."""
    if (first := expected.first_index) is None:
        first = min(lowest, 1)
        if first and highest < expected.width:
            warn(f"its indices are taken to start at 1. If they start at 0, {_SAY_0} it")
    elif lowest < first:
        raise InputError(
            "it has an index 0, but those of the training file started at 1. If both start at 0, "
            f"{_SAY_0} the training file, and train again"
        )
    if highest >= (end := first + expected.width):
        shifted = lowest > first == 0 and highest == end
        doubt = ". Does it count from 1? The training file counted from 0" if shifted else ""
        warn(f"indices past {end - 1} are left out: training never saw them{doubt}")
    return first
