"""Read MATLAB's files as named arrays: v4 to v7 through SciPy, and v7.3 through h5py.

The fields of a struct become variables named like `data.X`.
"""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
import scipy.io
import scipy.sparse
from scipy.io.matlab import matfile_version, varmats_from_mat

from thetalab.base.arrays import Array, Matrix
from thetalab.base.errors import InputError
from thetalab.data.formats.limits import (
    check_bytes,
    check_shape,
    check_size,
    read_head,
    refusing_damage,
)
from thetalab.data.formats.sparse import dense_if_small

COMPRESSED = 15  # the type code of a zlib-packed variable


@refusing_damage("a MAT file")
def read_matlab(path: Path) -> dict[str, Matrix]:
    """Read a MAT file's numeric and text arrays. Only MATLAB can decode its objects."""
    head = read_head(path, 516)
    is_hdf5 = b"\x89HDF" in (head[:4], head[512:])  # MATLAB puts 512 bytes of its own first
    return _read_hdf5(path) if is_hdf5 else _read_classic(path)


def _read_classic(path: Path) -> dict[str, Matrix]:
    """Read a file of v4 to v7, if the sizes that it declares are within the limits."""
    size = check_size(path)
    with path.open("rb") as file:
        if matfile_version(file)[0] == 1:  # v5 to v7, which may be compressed
            size += sum(_unpacked_size(part) for _, part in varmats_from_mat(file))
            check_bytes(size)
        for name, shape, kind in scipy.io.whosmat(file):
            # SciPy allocates whatever is declared. A sparse matrix of truths is listed as logical.
            if kind not in ("sparse", "logical") and check_shape(shape) > size:
                raise InputError(f"it is truncated: it promises {name} in the shape {shape}")
        variables = scipy.io.loadmat(file, spmatrix=False)
    variables.pop("__function_workspace__", None)  # the bytes of MATLAB's objects
    return dict(pair for name, value in variables.items() for pair in _classic_arrays(name, value))


def _unpacked_size(file: IO[bytes]) -> int:
    """Return the bytes that the one variable of a v5 to v7 file declares, if it is compressed.

    After the file's header comes a tag of two 4-byte numbers: the variable's type and its size. A
    compressed variable has another such tag inside.
    """
    order: Literal["little", "big"] = "little" if file.read(128).endswith(b"IM") else "big"
    if int.from_bytes(file.read(8)[:4], order) != COMPRESSED:
        return 0
    return int.from_bytes(zlib.decompressobj().decompress(file.read(1024), 8)[4:], order)


def _classic_arrays(name: str, value: Any) -> Iterator[tuple[str, Matrix]]:
    """Yield the arrays in one of SciPy's variables, with their names."""
    if scipy.sparse.issparse(value):
        yield name, dense_if_small(value)
    elif type(value) is not np.ndarray:
        return  # an object, such as a string, a table or a date
    elif value.dtype.names:
        for field in value.dtype.names if value.size == 1 else ():
            yield from _classic_arrays(f"{name}.{field}", value[field].item())
    elif value.dtype != object:
        yield name, value
    elif all(np.asarray(cell).dtype.kind == "U" for cell in value.flat):  # a cell array of text
        yield name, np.array(["".join(cell.flat) for cell in value.flat], str)


def _read_hdf5(path: Path) -> dict[str, Matrix]:
    """Read a v7.3 file, which is HDF5 with MATLAB's types noted in its attributes."""
    import h5py

    with h5py.File(path, "r") as file:
        items: dict[str, Any] = {}
        file.visititems(items.__setitem__)  # it follows no links, so nothing leads out of the file
        datasets = [item for item in items.values() if isinstance(item, h5py.Dataset)]
        check_bytes(sum(check_shape(item.shape or ()) * item.dtype.itemsize for item in datasets))
        if any(item.external or item.is_virtual for item in datasets):
            raise InputError("some of its arrays are stored in another file")

        variables = {}
        for name, item in items.items():
            if "MATLAB_sparse" in item.attrs:
                value = _sparse(item, {part: items.get(f"{name}/{part}") for part in item})
            elif name.startswith("#") or "MATLAB_sparse" in item.parent.attrs:
                continue  # a part of a cell array or of a sparse matrix
            else:
                value = _dense(item) if isinstance(item, h5py.Dataset) and item.shape else None
            if value is not None:
                variables[name.replace("/", ".")] = value
        return variables


def _sparse(group: Any, parts: dict[str, Any]) -> Matrix | None:
    """Read a v7.3 sparse matrix: its values, their rows, and where each column starts."""
    shape = int(group.attrs["MATLAB_sparse"]), len(parts["jc"]) - 1
    if "data" not in parts or parts["data"].dtype.names:
        return None  # it is all zeros, or complex
    arrays = tuple(np.asarray(parts[name]) for name in ("data", "ir", "jc"))
    return dense_if_small(scipy.sparse.csc_array(arrays, shape))


def _dense(dataset: Any) -> Array | None:
    """Read a v7.3 array of numbers, of characters, or of cells that all hold characters."""
    if "MATLAB_empty" in dataset.attrs or "MATLAB_object_decode" in dataset.attrs:
        return None
    values = np.asarray(dataset).T  # MATLAB stores column by column
    if _class_of(dataset) == b"char":
        rows = np.atleast_2d(values).astype("<u2")
        return np.array([row.tobytes().decode("utf-16-le", "replace") for row in rows])
    if _class_of(dataset) != b"cell":
        return values
    cells = [dataset.file[reference] for reference in values.flat]
    if set(map(_class_of, cells)) != {b"char"}:
        return None
    return np.array(["" if text is None else "".join(text) for text in map(_dense, cells)])


def _class_of(item: Any) -> bytes:
    return np.bytes_(item.attrs.get("MATLAB_class", b""))
