"""Data that has been read and divided. It is still raw: each fit encodes it afresh."""

import json
from dataclasses import dataclass, field, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from thetalab import __version__
from thetalab.base import files
from thetalab.base.arrays import Array, is_sparse
from thetalab.base.errors import InputError, listed, log
from thetalab.config.schema import Config
from thetalab.data.columns import Role
from thetalab.data.dataset import Dataset, restored
from thetalab.data.load import read_source
from thetalab.data.options import DataOptions
from thetalab.data.splits import Splits, split, split_warnings
from thetalab.model.encoder import Encoder, EncoderOptions
from thetalab.runs import cache
from thetalab.runs.provenance import code_digest, data_files, digests

FORMAT_VERSION = 3
LISTED = 60  # columns of each role
UNCENTRED = (
    "the data is large and sparse, and stays sparse, so its columns are not centred as dense ones "
    "would be. This is data.scaling=maxabs; data.scaling=standard would make it dense"
)


@dataclass(frozen=True, eq=False)
class Prepared:
    dataset: Dataset
    splits: Splits
    about: dict[str, Any]
    """What dataset.json says."""
    _encoders: dict[str, Encoder] = field(default_factory=dict)

    def encoder(self, config: Config, rows: Array | None = None) -> Encoder:
        """Fitted on those rows, or on the training split."""
        rows = self.splits.train if rows is None else rows
        key = files.digest(_values(config, EncoderOptions), rows.tobytes())
        if key not in self._encoders:
            try:
                self._encoders[key] = Encoder.fit(self.dataset, rows, config.data)
            except InputError as error:
                raise InputError(f"{config.data.source}: {error}") from None
        return self._encoders[key]

    def digest_of(self, rows: Array) -> str:
        return _digest_of(self.splits, rows)

    def announce(self, config: Config) -> None:
        encoder = self.encoder(config)
        schema, steps = encoder.schema, encoder.describe() or "features used as they are"
        sizes = ", ".join(f"{rows:,} {name}" for name, rows in self.about["rows"].items())
        log.info("Data: %s; %s; %s; %s", sizes, schema.describe(), encoder.task.describe(), steps)
        for role in Role:
            if columns := [column for column in schema.columns if column.role is role]:
                names = [column.name if column.named else column.heading for column in columns]
                log.info("  %s: %s", role, listed(names, LISTED))
        if schema.image and schema.label_column is not None:
            log.info("  label: column %r", schema.label_column)
        if self.splits.reason:
            log.info("Split %s", self.splits.reason)
        is_uncentred = is_sparse(self.dataset.X) and config.data.scaling == "auto"
        for note in (*self.about["notes"], *([UNCENTRED] if is_uncentred else [])):
            log.info("Note: %s", note)
        for warning in self.about["warnings"]:
            log.warning("%s", warning)


def _digest_of(splits: Splits, rows: Array) -> str:
    return files.digest(rows.tobytes(), splits.labels[rows].tobytes())[:16]


def _values(config: Config, group: Any) -> dict[str, Any]:
    return {option.name: getattr(config.data, option.name) for option in fields(group)}


def write_prepared(config: Config, folder: Path) -> None:
    sources = digests(data_files(config))
    dataset = read_source(config.data)
    try:
        if dataset.y is None:
            raise InputError("it has no labels. Name them with data.labels or data.label_column")
        splits = split(dataset, config.data)
    except InputError as error:
        raise InputError(f"{config.data.source}: {error}") from None
    if digests(data_files(config)) != sources:
        raise InputError(f"{config.data.source} changed while it was read: try again")
    with files.sealing(folder) as temporary:
        _save(temporary / "dataset.npz", [dataset, splits])
        parts = splits.parts.items()
        about = {
            "format_version": FORMAT_VERSION,
            "thetalab": __version__,  # so that an upgrade reaches every stage of any dvc.yaml
            "digest": files.digest(temporary),
            "files": sources,
            "rows": {name: len(rows) for name, rows in parts},
            "held_out": {name: _digest_of(splits, rows) for name, rows in parts},
            "split": splits.reason,
            "notes": dataset.notes,
            "warnings": (*dataset.warnings, *split_warnings(splits, dataset)),
        }
        files.write_json(temporary / "dataset.json", about)


def cached_data(config: Config) -> Path:
    """The folder of this config's prepared data, made now if it is missing or damaged."""
    key = cache.key_for(_values(config, DataOptions), digests(data_files(config)), code_digest())
    folder = cache.entry("data", key)
    with files.holding(folder.with_suffix(".lock"), "preparing the same data"):
        if not cache.is_sound(folder):
            write_prepared(config, folder)
    return folder


def load_prepared(folder: Path) -> Prepared:
    try:
        return _load(folder.resolve(), (folder / files.SEAL).read_bytes())
    except MemoryError:
        raise
    except Exception as error:  # damage shows as any of a dozen errors of zipfile's and NumPy's
        raise InputError(
            f"{folder} is missing, damaged or an earlier thetalab's ({error}): run the command "
            "again, or under DVC `dvc repro --force`"
        ) from None


@lru_cache(maxsize=1)  # the stages of one command, and a worker's trials, read it once
def _load(folder: Path, seal: bytes) -> Prepared:
    about, (dataset, splits) = (
        files.read_json(folder / "dataset.json"),
        _read(folder / "dataset.npz"),
    )
    if not files.is_sealed(folder):  # only now, so that no change can come between
        raise ValueError("its files have changed")
    return Prepared(Dataset(**restored(dataset)), Splits(**splits), about)


def _save(path: Path, value: Any) -> None:
    """Dataclasses as JSON, with their arrays beside it: no pickle. No column is named ""."""
    arrays: dict[str, Any] = {}

    def plain(part: Any) -> Any:
        if is_sparse(part):
            return {"": [part.data, part.indices, part.indptr, part.shape]}
        if not isinstance(part, np.ndarray):
            return vars(part)
        if part.dtype == object:
            return {"": [part.tolist()]}
        arrays[name := str(len(arrays))] = part
        return {"": name}

    text = json.dumps(value, default=plain).encode()
    files.write_arrays(path, arrays | {"plain": np.frombuffer(text, np.uint8)})


def _read(path: Path) -> Any:
    def part(plain: dict[str, Any]) -> Any:
        match plain.get(""):
            case str(name):
                return stored[name]
            case [objects]:
                return np.array(objects, object)
            case [data, indices, starts, shape]:
                from scipy.sparse import csr_array

                return csr_array((data, indices, starts), tuple(shape))
        return plain

    with np.load(path) as stored:
        return json.loads(stored["plain"].tobytes(), object_hook=part)
