"""Data that is split, preprocessed and ready to train on, and its memory-mapped folder."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from thetalab import __version__
from thetalab.base.arrays import Array, Matrix, is_sparse
from thetalab.base.errors import InputError
from thetalab.base.files import (
    check_version,
    digest,
    read_json,
    replacing,
    write_arrays,
    write_json,
)
from thetalab.model.encoder import Encoder

FORMAT_VERSION = 2
SPARSE_PARTS = ("data", "indices", "indptr", "shape")


@dataclass(frozen=True)
class Split:
    """Network inputs X, labels y as the task encodes them, and any sample weights.

    `rows` numbers each example within the source, from 0. `lines` are a table's own row numbers.
    """

    X: Matrix
    y: Array
    rows: Array
    weights: Array | None = None
    groups: Array | None = None
    lines: Array | None = None

    def place(self, i: int) -> str:
        """Where the user finds an example."""
        return f"example {self.rows[i] + 1}" if self.lines is None else f"row {self.lines[i]}"

    def take(self, rows: Array) -> "Split":
        return Split(**{name: a[rows] for name, a in vars(self).items() if a is not None})

    def arrays(self) -> dict[str, Array]:
        """What is stored of it. A sparse X is several arrays."""
        arrays = {name: a for name, a in vars(self).items() if a is not None}
        if is_sparse(self.X):
            del arrays["X"]
            arrays |= {part: np.asarray(getattr(self.X, part)) for part in SPARSE_PARTS}
        return arrays

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays().values())

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> "Split":
        if "X" in arrays:
            return cls(**arrays)
        from scipy.sparse import csr_array

        *stored, shape = (arrays[part] for part in SPARSE_PARTS)
        others = {name: a for name, a in arrays.items() if name not in SPARSE_PARTS}
        return cls(csr_array(tuple(stored), tuple(shape)), **others)


@dataclass(frozen=True)
class Prepared:
    """`splits` has "train", and "validation" and "test" unless they are empty."""

    plan: Encoder
    splits: dict[str, Split]
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def save(self, folder: Path) -> None:
        with replacing(folder) as temporary:
            arrays: dict[str, Array] = {}
            plan = self.plan.store(arrays)
            write_arrays(temporary / "plan.npz", arrays)
            for name, split in self.splits.items():
                for part, array in split.arrays().items():
                    np.save(temporary / f"{name}.{part}.npy", array)
            description = {
                "format_version": FORMAT_VERSION,
                "thetalab": __version__,  # so that an upgrade reaches every stage of any dvc.yaml
                "digest": digest(temporary, plan),
                "rows": {name: len(split.y) for name, split in self.splits.items()},
                "notes": self.notes,
                "warnings": self.warnings,
            }
            write_json(temporary / "dataset.json", description | plan)

    @classmethod
    def load(cls, folder: Path) -> "Prepared":
        description = read_json(folder / "dataset.json")
        check_version(folder, description["format_version"], FORMAT_VERSION)
        if description["format_version"] < FORMAT_VERSION:
            raise InputError(f"an earlier thetalab prepared {folder}: `dvc repro` renews it")
        splits = {}
        for name in description["rows"]:
            files = {path.suffixes[0][1:]: path for path in folder.glob(f"{name}.*.npy")}
            mapped = {part: np.asarray(np.load(path, "r")) for part, path in files.items()}
            splits[name] = Split.from_arrays(mapped)
        with np.load(folder / "plan.npz") as arrays:
            plan = Encoder.restore(description, arrays)
        return cls(plan, splits, tuple(description["notes"]), tuple(description["warnings"]))


def data_digest(folder: Path) -> str:
    return str(read_json(folder / "dataset.json")["digest"])
