"""MATLAB's and Octave's files as named arrays: v4 to v7 through SciPy, v7.3 through h5py, and text.

The fields of a binary file's struct become variables named like `data.X`. Octave's text has, for
each variable, `# key: value` lines and then its values.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from thetalab.base.arrays import Array, Matrix
from thetalab.base.errors import InputError
from thetalab.data.formats.arrays import settled
from thetalab.data.formats.limits import check_bytes, check_shape, read_all, read_head

MAX_NESTING = 3
COMPRESSED = 15  # the type code of a zlib-packed variable
_VARIABLE = re.compile(rb"^# name: *(\S+)\s*?\n# type: *(?:global )?([^\r\n]*)\r?\n", re.MULTILINE)
_FIELD = re.compile(rb"#([^:\n]*):?([^\n]*)\n")
_STRING = re.compile(rb"^# length: \d+ *\r?\n([^\r\n]*)", re.MULTILINE)


def read_matlab(path: Path) -> dict[str, Matrix]:
    try:
        head = read_head(path, 516)
        return (_read_hdf5 if b"\x89HDF" in (head[:4], head[512:]) else _read_classic)(path)
    except InputError:
        raise
    except Exception as error:  # these libraries answer damage with errors of every class
        raise InputError(f"it is damaged, truncated or not a MAT file ({error})") from None


def _read_classic(path: Path) -> dict[str, Matrix]:
    check_bytes(path.stat().st_size)
    with path.open("rb") as file:
        if scipy.io.matlab.matfile_version(file)[0] == 1:
            check_bytes(sum(_unpacked_sizes(path)))
        for _, shape, kind in scipy.io.whosmat(file):
            if kind not in ("sparse", "logical"):  # a sparse matrix of truths is listed as logical
                check_shape(shape)
        variables = scipy.io.loadmat(file, spmatrix=False)
    named = ((name, value) for name, value in variables.items() if not name.startswith("__"))
    return dict(pair for name, value in named for pair in _classic_arrays(name, value))


def _unpacked_sizes(path: Path) -> Iterator[int]:
    """The size in bytes that each variable of a v5 to v7 file declares."""
    with path.open("rb") as file:
        tag = struct.Struct("<II" if file.read(128)[126:] == b"IM" else ">II")
        while len(head := file.read(8)) == 8:
            kind, size = tag.unpack(head)
            if (end := file.tell() + size) > path.stat().st_size:
                raise InputError("the MAT file is truncated: it promises more than it holds")
            if kind == COMPRESSED:
                _, size = tag.unpack(zlib.decompressobj().decompress(file.read(1024), 8))
            yield size
            file.seek(end)


def _classic_arrays(name: str, value: Any) -> Iterator[tuple[str, Matrix]]:
    if scipy.sparse.issparse(value):
        yield name, settled(value)
    elif not isinstance(value, np.ndarray) or isinstance(value, scipy.io.matlab.MatlabOpaque):
        return  # such as a string, a table or a date: only MATLAB can decode its objects
    elif value.dtype.names:
        if value.size == 1 and name.count(".") < MAX_NESTING:
            for field in value.dtype.names:
                yield from _classic_arrays(f"{name}.{field}", np.ravel(value)[0][field])
    elif value.dtype != object:
        check_shape(value.shape)
        yield name, value
    elif all(isinstance(cell, np.ndarray) and cell.dtype.kind == "U" for cell in value.flat):
        yield name, np.array(["".join(cell.flat) for cell in value.flat], dtype=str)


def _read_hdf5(path: Path) -> dict[str, Matrix]:
    import h5py

    declared = 0

    def load(dataset: Any) -> Array:
        nonlocal declared
        declared += check_shape(dataset.shape) * dataset.dtype.itemsize
        check_bytes(declared)
        if dataset.external or dataset.is_virtual:
            raise InputError(f"{dataset.name} is stored in another file")
        return np.asarray(dataset).T  # MATLAB stores column by column

    def text(codes: Array) -> list[str]:
        rows = np.atleast_2d(codes).astype("<u2")
        return [row.tobytes().decode("utf-16-le", "replace") for row in rows]

    def arrays(group: Any, prefix: str) -> Iterator[tuple[str, Matrix]]:
        for key in group:
            if key.startswith("#") or not isinstance(group.get(key, getlink=True), h5py.HardLink):
                continue
            item, name = group[key], prefix + key
            kind = np.bytes_(item.attrs.get("MATLAB_class", b""))
            if "MATLAB_sparse" in item.attrs:
                shape = int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1
                if "data" not in item:  # it is all zeros
                    yield name, settled(scipy.sparse.csc_array(shape))
                elif not item["data"].dtype.names:  # complex numbers are pairs
                    parts = tuple(load(item[part]) for part in ("data", "ir", "jc"))
                    yield name, settled(scipy.sparse.csc_array(parts, shape))
            elif isinstance(item, h5py.Group):
                if prefix.count(".") < MAX_NESTING:
                    yield from arrays(item, f"{name}.")
            elif "MATLAB_empty" in item.attrs or "MATLAB_object_decode" in item.attrs:
                continue
            elif kind == b"char":
                yield name, np.array(text(load(item)))
            elif kind == b"cell":
                cells = [group[reference] for reference in load(item).flat]
                if all(cell.attrs.get("MATLAB_class") in (b"char", "char") for cell in cells):
                    filled = ["MATLAB_empty" not in cell.attrs and cell for cell in cells]
                    yield name, np.array(["".join(text(load(c))) if c else "" for c in filled])
            elif isinstance(item, h5py.Dataset) and item.shape is not None:
                yield name, load(item)

    with h5py.File(path, "r") as file:
        return dict(arrays(file, ""))


def read_octave_text(path: Path) -> dict[str, Matrix]:
    """The file's numeric and text arrays. A struct's fields appear under their own names."""
    _, *parts = _VARIABLE.split(read_all(path))
    variables: dict[str, Matrix] = {}
    cells: dict[str, list[str]] = {}
    for raw_name, kind, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        name = raw_name.decode(errors="replace")
        try:
            value = _value(kind.decode().strip(), body)
        except (ValueError, LookupError, OverflowError) as error:
            raise InputError(f"the variable {name} is truncated or damaged ({error})") from None
        if kind.strip() == b"cell":
            cells[name] = []
        elif value is None:
            continue
        elif name != "<cell-element>":
            if name in variables:
                raise InputError(f"it has more than one variable or field named {name}")
            variables[name] = value
        elif cells and value.dtype.kind == "U":
            cells[next(reversed(cells))].append("".join(value))
    return variables | {name: np.array(texts) for name, texts in cells.items() if texts}


def _value(kind: str, body: bytes) -> Matrix | None:
    if kind.endswith("string"):
        return np.array([text.decode() for text in _STRING.findall(body)], dtype=str)
    if "complex" in kind or not kind.endswith(("matrix", "scalar", "bool", "range")):
        return None
    fields, start = {}, 0
    while field := _FIELD.match(body, start):
        fields[field[1].strip().decode()], start = field[2], field.end()
    values = np.fromstring(body[start:].replace(b"NA", b"NaN"), sep=" ")

    if kind.endswith(("scalar", "bool")):
        return values.reshape(1, 1)
    if kind.endswith("range"):
        base, limit, step = values[:3].tolist()
        steps = np.arange(check_shape([np.floor((limit - base) / (step or np.inf) + 1e-9) + 1]))
        return np.atleast_2d(base + step * steps)
    if "ndims" in fields:  # the sizes come first, then the values column by column
        ndims = int(fields["ndims"])
        check_shape(shape := [int(size) for size in values[: min(ndims, 32)]])
        return values[ndims:].reshape(shape, order="F")
    shape = [int(fields["rows"]), int(fields["columns"])]
    if kind.startswith("sparse"):
        from scipy.sparse import coo_array

        *places, entries = values.reshape(int(fields["nnz"]), 3).T
        places = np.nan_to_num(places).clip(0, 2**40).astype(int) - 1
        return settled(coo_array((entries, tuple(places)), tuple(shape)))
    check_shape(shape)
    return None if kind.startswith(("diagonal", "permutation")) else values.reshape(shape)
