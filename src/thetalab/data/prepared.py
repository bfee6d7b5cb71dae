"""Data that is split, preprocessed and ready to train on, and its memory-mapped folder."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from thetalab.data.schema import Schema
from thetalab.files import check_version, digest, read_json, replacing, write_json
from thetalab.network.parameters import Array

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Split:
    """Network inputs X, each row's index into the schema's labels, and any sample weights.

    `rows` says where each example stood in the source, counting from 0.
    """

    X: Array
    classes: Array
    rows: Array
    weights: Array | None = None

    def take(self, rows: Array) -> "Split":
        weights = None if self.weights is None else self.weights[rows]
        return Split(self.X[rows], self.classes[rows], self.rows[rows], weights)


@dataclass(frozen=True)
class Prepared:
    """`splits` has "train", and "validation" and "test" unless they are empty."""

    schema: Schema
    splits: dict[str, Split]
    notes: tuple[str, ...] = ()

    def save(self, folder: Path) -> None:
        with replacing(folder) as temporary:
            temporary.mkdir()
            for name, split in self.splits.items():
                for part, array in vars(split).items():
                    if array is not None:
                        np.save(temporary / f"{name}.{part}.npy", array)
            plain = self.schema.to_plain()
            description = {
                "format_version": FORMAT_VERSION,
                "digest": digest(temporary, plain),
                "rows": {name: len(split.X) for name, split in self.splits.items()},
                "notes": self.notes,
                "schema": plain,
            }
            write_json(temporary / "dataset.json", description)

    @classmethod
    def load(cls, folder: Path) -> "Prepared":
        description = read_json(folder / "dataset.json")
        check_version(folder, description["format_version"], FORMAT_VERSION)
        splits = {}
        for name in description["rows"]:
            files = {path.suffixes[0][1:]: path for path in folder.glob(f"{name}.*.npy")}
            splits[name] = Split(**{k: np.asarray(np.load(p, "r")) for k, p in files.items()})
        return cls(Schema.from_plain(description["schema"]), splits, tuple(description["notes"]))


def read_schema(folder: Path) -> Schema:
    return Schema.from_plain(read_json(folder / "dataset.json")["schema"])


def data_digest(folder: Path) -> str:
    return str(read_json(folder / "dataset.json")["digest"])
