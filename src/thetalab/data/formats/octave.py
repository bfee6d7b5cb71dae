"""Read Octave's text format: for each variable, `# key: value` lines and then its values."""

import re
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array

from thetalab.base.arrays import Matrix
from thetalab.base.errors import InputError
from thetalab.data.formats.limits import check_shape, read_all, refusing_damage
from thetalab.data.formats.sparse import dense_if_small

_VARIABLE = re.compile(r"^# name: *(\S+)\s*?\n# type: *(?:global )?([^\r\n]*)\r?\n", re.MULTILINE)
_FIELD = re.compile(r"^# *(\w*):?(.*)", re.MULTILINE)
_STRING = re.compile(r"^# length: \d+ *\r?\n([^\r\n]*)", re.MULTILINE)
# Complex, diagonal and permutation matrices are no data, and are passed over.
_NUMERIC = re.compile(r"(sparse )?(bool |float |u?int\d+ )?(matrix|scalar|bool)|.*range")


@refusing_damage("Octave's text format")
def read_octave_text(path: Path) -> dict[str, Matrix]:
    """Read the file's numeric and text arrays. A struct's fields appear under their own names."""
    _, *parts = _VARIABLE.split(read_all(path).decode(errors="replace"))
    variables: dict[str, Matrix] = {}
    cells: dict[str, list[str]] = {}
    latest_cell: list[str] = []
    for name, kind, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if kind == "cell":
            latest_cell = cells[name] = []
        elif name == "<cell-element>":
            latest_cell += _STRING.findall(body)
        elif name in variables:
            raise InputError(f"it has more than one variable or field named {name}")
        elif kind.endswith("string"):
            variables[name] = np.array(_STRING.findall(body), str)
        elif _NUMERIC.fullmatch(kind.strip()):
            variables[name] = _numbers(kind, body)
    return variables | {name: np.array(texts) for name, texts in cells.items() if texts}


def _numbers(kind: str, body: str) -> Matrix:
    """Read a scalar, a range, a dense or sparse matrix, or an array of more dimensions."""
    fields = dict(_FIELD.findall(body))
    values = np.fromstring(_FIELD.sub("", body).replace("NA", "NaN").strip(), sep=" ")
    if "range" in kind:
        base, limit, step = values[:3].tolist()
        count = check_shape([np.floor((limit - base) / (step or np.inf) + 1e-9) + 1])
        return np.atleast_2d(base + step * np.arange(count))
    if "ndims" in fields:  # the sizes come first, then the values column by column
        sizes, values = np.split(values, [int(fields["ndims"])])
        return values.reshape(list(map(int, sizes)), order="F")
    shape = int(fields.get("rows", 1)), int(fields.get("columns", 1))
    if "nnz" in fields:  # each line has a row, a column and a value
        *places, entries = values.reshape(int(fields["nnz"]), 3).T
        # Octave counts from 1. A damaged index is kept finite, so that SciPy can refuse it.
        indices = np.nan_to_num(places).clip(0, 2**40).astype(int) - 1
        return dense_if_small(coo_array((entries, tuple(indices)), shape))
    return values.reshape(shape)
