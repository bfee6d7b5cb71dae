"""Data that has been read and divided. It is still raw: each fit encodes it afresh."""

import logging
from dataclasses import dataclass, field, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from thetalab import __version__
from thetalab.base.arrays import Array, is_sparse
from thetalab.base.errors import InputError
from thetalab.base.files import (
    SEAL,
    digest,
    holding,
    is_sealed,
    read_json,
    sealing,
    write_arrays,
    write_json,
)
from thetalab.config.schema import Config
from thetalab.data.columns import Role
from thetalab.data.dataset import Dataset
from thetalab.data.load import DataOptions, read_source
from thetalab.data.splits import Splits, split
from thetalab.model.encoder import Encoder, EncoderOptions
from thetalab.runs import cache
from thetalab.runs.provenance import code_digest, data_files, digests

FORMAT_VERSION = 3
LISTED = 60  # columns of each role
UNCENTRED = (
    "the data is large and sparse, and stays sparse, so its columns are not centred as dense ones "
    "would be. This is data.scaling=maxabs; data.scaling=standard would make it dense"
)

log = logging.getLogger(__name__)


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
        key = digest(_values(config, EncoderOptions), rows.tobytes())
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
            if names := [
                c.name if c.named else c.heading for c in schema.columns if c.role is role
            ]:
                more = f" and {len(names) - LISTED:,} more" if len(names) > LISTED else ""
                log.info("  %s: %s%s", role, ", ".join(names[:LISTED]), more)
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
    return digest(rows.tobytes(), splits.labels[rows].tobytes())[:16]


def _values(config: Config, group: Any) -> dict[str, Any]:
    return {option.name: getattr(config.data, option.name) for option in fields(group)}


def write_prepared(config: Config, folder: Path) -> None:
    files = digests(data_files(config))
    dataset = read_source(config.data)
    try:
        if dataset.y is None:
            raise InputError("it has no labels. Name them with data.labels or data.label_column")
        splits = split(dataset, config.data, config.data.split == "random")
    except InputError as error:
        raise InputError(f"{config.data.source}: {error}") from None
    if digests(data_files(config)) != files:
        raise InputError(f"{config.data.source} changed while it was read: try again")
    with sealing(folder) as temporary:
        dataset.save(temporary / "dataset.npz")
        plain, arrays = splits.store()
        write_arrays(temporary / "splits.npz", arrays)
        parts = splits.parts.items()
        about = {
            "format_version": FORMAT_VERSION,
            "thetalab": __version__,  # so that an upgrade reaches every stage of any dvc.yaml
            "digest": digest(temporary, plain),
            "files": files,
            "rows": {name: len(rows) for name, rows in parts},
            "held_out": {name: _digest_of(splits, rows) for name, rows in parts},
            "split": splits.reason,
            "notes": dataset.notes,
            "warnings": (*dataset.warnings, *splits.warnings),
        }
        write_json(temporary / "dataset.json", about | {"splits": plain})


def cached_data(config: Config) -> Path:
    """The folder of this config's prepared data, made now if it is missing or damaged."""
    key = cache.key_for(_values(config, DataOptions), digests(data_files(config)), code_digest())
    folder = cache.entry("data", key)
    with holding(folder.with_suffix(".lock"), "preparing the same data"):
        if not cache.is_sound(folder):
            write_prepared(config, folder)
    return folder


def load_prepared(folder: Path) -> Prepared:
    try:
        return _load(folder.resolve(), (folder / SEAL).read_bytes())
    except MemoryError:
        raise
    except Exception as error:  # damage shows as any of a dozen errors of zipfile's and NumPy's
        raise InputError(
            f"{folder} is missing, damaged or an earlier thetalab's ({error}): run the command "
            "again, or under DVC `dvc repro --force`"
        ) from None


@lru_cache(maxsize=1)  # the stages of one command, and a worker's trials, read it once
def _load(folder: Path, seal: bytes) -> Prepared:
    about = read_json(folder / "dataset.json")
    with np.load(folder / "splits.npz") as arrays:
        splits = Splits.restore(about["splits"], arrays)
    dataset = Dataset.load(folder / "dataset.npz")
    if not is_sealed(folder):  # only now, so that no change can come between
        raise ValueError("its files have changed")
    return Prepared(dataset, splits, about)
