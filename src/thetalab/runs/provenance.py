"""What a run was made from, beyond its parameters: the code, and the files that its keys name."""

import json
from collections.abc import Iterable, Iterator, Sequence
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
FITTING = ("base", "optimize", "network", "training", "data", "features", "tasks", "model", "runs")
"""The source folders whose code decides a model's weights."""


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
class DataSummary:
    """What dataset.json says about the prepared data. The defaults are for earlier releases."""

    digest: str = ""
    """The digest of the rows and their splits."""
    keys: Flat = field(default_factory=dict)
    """The values of the `data.` keys with which it was read and split."""
    files: list[str]
    """The digests of the files that it was read from."""
    rows: dict[str, int]
    """The size of each split."""
    held_out: dict[str, str] = field(default_factory=dict)
    """The digest of each split's rows and labels, by which runs are known to be comparable."""
    split: str = ""
    """How the rows were split, in words."""
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Provenance(DataSummary, Notes):
    """What origin.json says about a run: the summary of its data, and what else made its model."""

    NAME = "origin.json"
    thetalab: str
    """The version."""
    code: str
    """The digest of thetalab's source."""
    weights: list[str]
    """The digest of `train.initial_weights`, if there were any."""
    model: str | None = None
    """The digest of model.npz."""
    fold: int | None = None

    @classmethod
    def of(cls, config: Config, data: DataSummary, model: str | None = None) -> Self:
        """Describe a run of these settings on this data."""
        try:
            weights = digests(weights_files(config))
        except InputError:  # it has gone since it was read, or was never pulled
            weights = ["unknown"]
        return cls(
            thetalab=__version__, code=code_digest(), weights=weights, model=model, **vars(data)
        )

    def changes(self, config: Config) -> Iterator[str]:
        """Yield each input of these settings that is not as it was in this run."""
        if self.files != digests(data_files(config)):
            yield f"the data ({config.data.source_name}) has changed"
        if self.weights != digests(weights_files(config)):
            yield f"{config.train.initial_weights}, the initial weights, has changed"
        if self.code != code_digest():
            yield f"thetalab's code (then version {self.thetalab}) has changed"


@dataclass(frozen=True, kw_only=True)
class SweepNotes(Notes):
    """What sweep.json says of a sweep."""

    NAME = "sweep.json"
    name: str = "sweep"
    command: str = ""
    verdict: list[str] = field(default_factory=list)
    metric: str = ""
