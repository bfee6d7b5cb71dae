"""What the train stage makes: a model, with the record of its training."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.csv_files import csv_text
from thetalab.base.digests import digest
from thetalab.base.errors import InputError
from thetalab.base.files import read_json, write_arrays, write_json, write_text
from thetalab.config.schema import Config
from thetalab.model.model import Model, load_model
from thetalab.runs import cache
from thetalab.runs.folder import Curves, RunFolder
from thetalab.runs.lineage import REPRO, Lineage
from thetalab.runs.prepared import Prepared, lineage_of

State = Mapping[str, Any]
"""The numbers and arrays from which a training carries on exactly."""


@dataclass(frozen=True, kw_only=True)
class TrainingSummary:
    """How a training went. It is stored in training.json."""

    iterations: int
    evaluations: int
    """How often the cost and its gradient were computed."""
    best_iteration: int
    """The iteration whose weights were kept: the last, unless training stopped early."""
    best_iterations: list[int]
    """The same, for each member of an ensemble."""
    stop_reason: str
    seconds: float
    times: list[float]
    """When each iteration ended."""
    rows: int
    """How many rows the scored model was trained on."""
    refitted: int = 0
    """How many rows the saved model was trained on, if it was refitted."""


@dataclass(frozen=True)
class Fitted:
    """A trained `model`, with the `summary` and the cost `curves` of its training."""

    model: Model
    summary: TrainingSummary
    curves: Curves
    snapshots: dict[str, Array]
    """The first layer's Θ at a few iterations."""
    made_from: Lineage
    state: State | None = None
    checkpoints: tuple[Path, ...] = ()
    """They stay until the model is saved, so that a failure to save it costs no training."""

    def save(self, results: RunFolder, keep_checkpoints: bool = False) -> None:
        """Write model.npz, costs.csv, snapshots.npz and training.json, and drop the checkpoints."""
        write_costs(results.costs, self.curves)
        write_arrays(results / "snapshots.npz", self.snapshots)
        self.model.save(results.model)
        origin = {"made_from": asdict(self.made_from), "model": digest(results.model)}
        write_json(results.training, asdict(self.summary) | origin)
        if not keep_checkpoints:
            cache.discard(*self.checkpoints)

    def require_made_from(self, config: Config, data: Prepared) -> None:
        """Refuse a model that was trained with other settings, or on other data."""
        self.made_from.require(training_lineage(config, data), "the model")


def load_fitted(results: RunFolder) -> Fitted:
    """Load the model that the train stage wrote, with the record of its training.

    Args:
        results: The results folder, as `stage` gives it.

    Returns:
        The `model`, with the `summary` and the cost `curves` of its training.

    Raises:
        InputError: The train stage has not run, or model.npz has been replaced since.

    Example:
        >>> with tl.stage() as (config, results):
        ...     fitted = tl.load_fitted(results)
        >>> len(fitted.curves["cost"])
        50
    """
    if not results.training.exists():
        raise InputError(f"{results.training} is missing. {REPRO}")
    stored = read_json(results.training)
    model = load_model(results.model)
    if stored.pop("model", None) != digest(results.model):
        raise InputError(f"{results.model} is not the model that the train stage wrote. {REPRO}")
    made_from = Lineage(**stored.pop("made_from"))
    with np.load(results / "snapshots.npz") as snapshots:
        return Fitted(
            model, TrainingSummary(**stored), results.curves(), dict(snapshots), made_from
        )


def training_lineage(config: Config, data: Prepared) -> Lineage:
    """Return what a model depends on: its data, and every key of a run but the checkpoints'."""
    keys = config.flat()
    del keys["train.checkpoint_seconds"]
    return lineage_of(config, data, keys)


def write_costs(path: Path, curves: Curves) -> None:
    """Write costs.csv, with a row for each iteration."""
    columns = {"iteration": range(1, len(curves["cost"]) + 1), "cost": curves["cost"]}
    if curves["validation_cost"]:
        columns["validation_cost"] = curves["validation_cost"]
    write_text(path, csv_text([columns, *zip_longest(*columns.values())]))
