"""NumPy's .npz and .npy, without pickle; and SciPy's sparse .npz."""

import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import IO

from numpy.lib import format as npy

from thetalab.base.arrays import Array, Matrix
from thetalab.base.errors import InputError
from thetalab.data.formats.limits import check_bytes, check_shape
from thetalab.data.formats.sparse import check_sparse, settled

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)


def read_npz(path: Path) -> dict[str, Array]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if m.filename.endswith(".npy")]
            if not members:
                raise InputError(
                    "it is a zip file with no NumPy arrays. Unpack it, and name the file inside"
                )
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
            shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(
                file
            )
            if dtype.hasobject:
                raise ValueError(
                    "it holds Python objects, which only pickle could read. "
                    "Save text labels as y.astype(str)"
                )
            if check_shape(shape) * dtype.itemsize > size:
                raise ValueError(f"it is truncated: the header promises the shape {shape}")
            file.seek(0)
            return npy.read_array(file)
    except (ValueError, TypeError, SyntaxError, TokenError) as error:
        raise InputError(f"an array cannot be read: {error}") from None
