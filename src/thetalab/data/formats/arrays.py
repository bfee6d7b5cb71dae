"""Read NumPy's and SciPy's files of arrays, and MNIST's IDX format."""

import zipfile
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from thetalab.base.arrays import Array, Matrix
from thetalab.base.errors import InputError
from thetalab.data.formats.limits import (
    check_bytes,
    check_shape,
    check_size,
    opened,
    refusing_damage,
)
from thetalab.data.formats.sparse import check_sparse, dense_if_small

IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


@refusing_damage("an .npz file")
def read_npz(path: Path) -> dict[str, Array]:
    """Read the arrays of an .npz file by name, within the limits and without pickle."""
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        if not members:
            raise InputError("it is a zip with no NumPy arrays. Unpack it, and name the file")
        check_bytes(sum(member.file_size for member in members))
        return {m.filename[:-4]: _read_array(archive.open(m), m.file_size) for m in members}


@refusing_damage("a sparse matrix from SciPy")
def read_arrays(path: Path) -> dict[str, Matrix]:
    """Read an .npz file. The parts that `scipy.sparse.save_npz` wrote become the matrix X."""
    arrays = read_npz(path)
    if not {"format", "shape", "data"} <= set(arrays):
        return arrays
    from scipy.sparse import load_npz

    check_sparse(arrays["shape"].tolist(), arrays["data"].size)
    return {"X": dense_if_small(load_npz(path))}


@refusing_damage("an .npy file")
def read_npy(path: Path) -> dict[str, Array]:
    """Read the one array of an .npy file, under the file's name."""
    return {path.stem: _read_array(path.open("rb"), check_size(path))}


def _read_array(file: IO[bytes], size: int) -> Array:
    """Read one array from a file of `size` bytes.

    Its header is checked first, because NumPy allocates whatever the header promises.
    """
    with file:
        is_old = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        if dtype.hasobject:
            raise InputError("only pickle could read its arrays. Save text labels as y.astype(str)")
        if check_shape(shape) * dtype.itemsize > size:
            raise InputError(f"it is truncated: its header promises an array of shape {shape}")
        file.seek(0)
        return npy.read_array(file)


@refusing_damage("an IDX file")
def read_idx(path: Path) -> dict[str, Array]:
    """Read an IDX file: two zeros, a type, a number of dimensions, their sizes, and the values."""
    with opened(path) as file:
        _, _, code, dimensions = file.read(4)
        shape = np.frombuffer(file.read(4 * dimensions), ">u4")
        check_shape(shape)
        values = np.frombuffer(file.read(check_size(path)), IDX_TYPES[code]).reshape(shape)
    return {"X": values.astype(values.dtype.newbyteorder("="))}
