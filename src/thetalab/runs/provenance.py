"""What a run was made from, beyond its parameters: the code, and the files that its keys name."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import ClassVar, Self

from thetalab import __version__
from thetalab.base.digests import digest
from thetalab.base.errors import InputError, naming
from thetalab.base.files import read_versioned
from thetalab.base.paths import PACKAGE, locate
from thetalab.config.schema import Config, Flat
from thetalab.data import builtin
from thetalab.runs.addresses import lasting_model_file

FORMAT_VERSION = 1
UNKNOWN = ["unknown"]
FITTING = ("base", "optimize", "network", "training", "data", "features", "tasks", "model", "runs")
"""The folders whose code decides a model's weights. Those above them only show or repeat it."""


@cache
def code_digest(*more: str) -> str:
    """Return a digest of the source that decides a model, and of the further folders named."""
    return digest(__version__, [PACKAGE / name for name in (*FITTING, *more)])


def data_files(config: Config) -> list[Path]:
    """Return the files and folders that the `data.` keys name."""
    data = config.data
    named: list[object] = [data.validation, data.test, data.extra]
    if data.source not in builtin.NAMES:
        named = [*data.sources, data.labels, *named]
    paths = [locate(name) for name in named if name and isinstance(name, str)]
    if data.source in builtin.ADDRESSES and data.path:
        return [*(builtin.find(locate(data.path), name) for name in builtin.FILES), *paths]
    return paths


def weights_files(config: Config) -> list[Path]:
    """Return the file of `train.initial_weights`, if there is one."""
    address = config.train.initial_weights
    return [lasting_model_file(address)] if address else []


def input_files(config: Config) -> list[Path]:
    """Return all the user's files that a run reads."""
    return data_files(config) + weights_files(config)


def digests(files: Iterable[Path]) -> list[str]:
    """Return the digest of each file or folder. One that cannot be read is named in the error."""
    found = []
    for path in files:
        with naming(path):
            found.append(digest(path))
    return found


@dataclass(frozen=True, kw_only=True)
class DataSummary:
    """What dataset.json says about the prepared data."""

    digest: str
    """Of the rows and their splits."""
    keys: Flat
    """The values of the `data.` keys with which it was read and split."""
    files: list[str]
    """The digests of the files that it was read from."""
    rows: dict[str, int]
    """The size of each split."""
    held_out: dict[str, str]
    """The digest of each split's row numbers and labels."""
    split: str
    """How the rows were split, in words."""
    notes: list[str]
    warnings: list[str]


class Notes:
    """A dataclass that a results folder keeps as a JSON file, under the name `NAME`."""

    NAME: ClassVar[str]

    def text(self) -> str:
        """Return the text of the file."""
        return json.dumps({"format_version": FORMAT_VERSION} | vars(self), indent=2) + "\n"

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """Read the file in this folder, or give None if it is missing or damaged."""
        with suppress(TypeError):  # it is missing, or damaged
            return cls(**read_versioned(folder / cls.NAME, FORMAT_VERSION))
        return None


@dataclass(frozen=True, kw_only=True)
class Provenance(Notes):
    """What origin.json says of a run. `code`, `files`, `weights` and `model` are digests."""

    NAME = "origin.json"
    thetalab: str
    code: str
    files: list[str]
    weights: list[str]
    rows: dict[str, int]
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    fold: int | None = None
    model: str | None = None
    data: str | None = None
    """The digest of the prepared data."""
    split: str = ""
    """How the rows were divided, in words."""
    held_out: dict[str, str] = field(default_factory=dict)
    """The digest of each split's rows and labels, by which runs are known to be comparable."""

    @classmethod
    def of(cls, config: Config, data: DataSummary, model: str | None = None) -> Self:
        """Describe a run of these settings on this data. `model` is the digest of its file."""
        try:
            weights = digests(weights_files(config))
        except InputError:  # it has gone since it was read, or was never pulled
            weights = UNKNOWN
        return cls(
            thetalab=__version__,
            code=code_digest(),
            files=data.files,
            weights=weights,
            rows=data.rows,
            notes=data.notes,
            warnings=data.warnings,
            model=model,
            data=data.digest,
            split=data.split,
            held_out=data.held_out,
        )

    def changes(self, before: Config, now: Config) -> list[str]:
        """Say what has changed since the run, besides the keys that were overridden."""
        changes = []
        keys = ("source", "path", "labels", "validation", "test", "extra")
        is_same = all(getattr(before.data, key) == getattr(now.data, key) for key in keys)
        if is_same and self.files != digests(files := data_files(now)):
            verb = "may have" if self.files == UNKNOWN else "has"
            changes.append(f"the data ({', '.join(path.name for path in files)}) {verb} changed")
        weights = now.train.initial_weights
        if weights == before.train.initial_weights and self.weights != digests(weights_files(now)):
            changes.append(f"{weights}, the initial weights, has changed")
        if self.code != code_digest():
            changes.append(f"thetalab's code (then version {self.thetalab}) has changed")
        return changes


@dataclass(frozen=True, kw_only=True)
class SweepNotes(Notes):
    """What sweep.json says of a sweep."""

    NAME = "sweep.json"
    name: str = "sweep"
    command: str = ""
    verdict: list[str] = field(default_factory=list)
    metric: str = ""
