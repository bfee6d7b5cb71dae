"""A data set as it was stored."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from thetalab.base.arrays import Array, ImageLayout, Matrix, is_sparse
from thetalab.base.files import write_arrays
from thetalab.data.columns import Column

TaskName = Literal["classification", "regression"]
_CSR = ("data", "indices", "indptr", "shape")


@dataclass(frozen=True)
class Dataset:
    """`X` has one example a row. `y` holds classes as integers or text, or a regression's floats.
    It is None without labels. From a large sparse file, X is SciPy's `csr_array`.

    From a table, X has a column for each of `columns` that is a feature: numbers as they are,
    dates as days since 1970, categories as codes (-1 for one that is not listed), and NaN for gaps.

    The last `test_rows` rows are the set's own test part, and the `validation_rows` before them
    its validation part. `notes` tell what the reader decided, and `warnings` what may be wrong.
    """

    X: Matrix
    y: Array | None = None
    weights: Array | None = None
    feature_names: tuple[str, ...] | None = None
    label_column: str | int | None = None
    image: ImageLayout | None = None
    test_rows: int = 0
    notes: tuple[str, ...] = ()
    columns: tuple[Column, ...] = ()
    task: TaskName = "classification"
    groups: Array | None = None
    """Rows that have the same value here stay in one split and one fold."""
    times: Array | None = None
    """If the latest rows are to be held out: what orders them."""
    split_reason: str = ""
    validation_rows: int = 0
    extra_rows: int = 0
    """The first so many rows were added by the user, and are always trained on."""
    warnings: tuple[str, ...] = ()
    lines: Array | None = None
    """Each row's place in its table, from 1, as an editor or a spreadsheet counts."""
    numbers: Array | None = None
    """Each row's number among its file's examples, from 1, if some were left out or joined."""
    labelled: Array | None = None
    """Which rows have a label, if only some do. That is allowed only in a later file."""
    cells: dict[str, Array] | None = None
    """The text of the id and group columns and of those to `keep`, by name."""
    encoding: str | None = None
    first_index: int | None = None
    """Whether a LIBSVM file counts its columns from 0 or from 1."""

    @property
    def is_table(self) -> bool:
        return bool(self.columns) and not self.image

    def save(self, path: Path) -> None:
        """As one .npz without pickle: the arrays by name, and the other fields as JSON."""
        arrays = {k: v for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        plain = {k: v for k, v in vars(self).items() if k not in (*arrays, "X", "cells")}
        arrays |= {f"cells.{name}": text for name, text in (self.cells or {}).items()}
        if is_sparse(self.X):
            X = self.X.tocsr()  # type: ignore[union-attr]
            arrays |= {f"X.{part}": np.asarray(getattr(X, part)) for part in _CSR}
        for name in [name for name, values in arrays.items() if values.dtype == object]:
            arrays[name] = _as_json(arrays[name].tolist())
            plain.setdefault("objects", []).append(name)
        write_arrays(path, arrays | {"plain": _as_json(plain)})

    @classmethod
    def load(cls, path: Path) -> "Dataset":
        with np.load(path) as file:
            arrays = dict(file)
        plain = json.loads(arrays.pop("plain").tobytes())
        for name in plain.pop("objects", ()):
            arrays[name] = np.array(json.loads(arrays[name].tobytes()), object)
        cells = [name for name in arrays if name.startswith("cells.")]
        plain["cells"] = {name.removeprefix("cells."): arrays.pop(name) for name in cells}
        if "X" not in arrays:
            from scipy.sparse import csr_array

            *parts, shape = (arrays.pop(f"X.{part}") for part in _CSR)
            arrays["X"] = csr_array(tuple(parts), tuple(shape))
        return cls(**restored(plain) | arrays)


def as_text(cells: Array) -> Array:
    """Some of a data set's `cells`, which may be numbers or UTF-8."""
    if cells.dtype.kind == "f":
        return np.array(["" if np.isnan(x) else f"{x:.15g}" for x in cells.tolist()])
    return np.char.decode(cells) if cells.dtype.kind == "S" else cells.astype(str)


def restored(plain: dict[str, Any]) -> dict[str, Any]:
    """The fields of a data set or a schema, after a trip through JSON."""
    fields = {k: tuple(v) if isinstance(v, list) else v for k, v in plain.items()}
    fields["image"] = plain["image"] and ImageLayout(**plain["image"])
    fields["columns"] = tuple(map(Column.from_plain, plain.get("columns", ())))
    return fields


def _as_json(value: Any) -> Array:
    return np.frombuffer(json.dumps(value, default=asdict).encode(), np.uint8)
