"""Octave's default text format: for each variable, `# key: value` lines and then its values."""

import re
from pathlib import Path

import numpy as np

from thetalab.base.arrays import Matrix
from thetalab.base.errors import InputError
from thetalab.data.formats.arrays import settled
from thetalab.data.formats.limits import check_shape, read_all

_VARIABLE = re.compile(rb"^# name: *(\S+)\s*?\n# type: *(?:global )?([^\r\n]*)\r?\n", re.MULTILINE)
_FIELD = re.compile(rb"#([^:\n]*):?([^\n]*)\n")
_STRING = re.compile(rb"^# length: \d+ *\r?\n([^\r\n]*)", re.MULTILINE)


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
