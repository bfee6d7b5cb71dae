"""Files of plain arrays: NumPy's .npy and .npz, SciPy's sparse .npz, and MNIST's IDX."""

import math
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
from thetalab.data.formats.limits import check_bytes, check_shape, check_size, opened

MAX_SIDE = 5_000_000
SMALL = 10_000_000  # cells. So few take little memory, and dense columns can be centred
FULL = 0.1  # from this share of non-zeros, dense products are the quicker
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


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
