"""Points as trials: their data prepared, their networks checked, and each given its key."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from thetalab.config import Config, DataConfig, ModelConfig
from thetalab.data.prepared import Prepared, data_digest
from thetalab.data.splits import assign_folds
from thetalab.errors import InputError
from thetalab.files import digest
from thetalab.network.parameters import Array, count
from thetalab.project import cache_folder, code_digest
from thetalab.stages.fitting import TRAINING_CODE, path_key
from thetalab.stages.gradcheck import require_pass
from thetalab.stages.initial import initial_parameters
from thetalab.stages.problem import class_weights, network_for
from thetalab.stages.results import Results
from thetalab.stages.shared_data import shared_data
from thetalab.sweep.space import Point

TRIAL_CODE = (
    *TRAINING_CODE,
    "evaluation.py",
    "stages/evaluate.py",
    "sweep/job.py",
    "sweep/folds.py",
)


@dataclass(frozen=True)
class Source:
    """One prepared data set."""

    folder: Path
    digest: str
    data: Prepared


@dataclass(frozen=True, eq=False)
class Trial:
    """Trials with one `path` differ only in MaxIter. Folds count from 1."""

    point: Point
    fold: int | None
    source: Source
    initial: Array | None
    path: str
    work: int
    """In proportion to the time that it will take."""

    @property
    def config(self) -> Config:
        return self.point.config

    @property
    def key(self) -> str:
        return f"{self.path[:24]}-{self.config.train.max_iter}"

    @property
    def name(self) -> str:
        values = self.point.values | ({"fold": str(self.fold)} if self.fold else {})
        return describe_values(values)

    @property
    def results(self) -> Results:
        """Where it is kept once it has finished, for any later sweep to reuse."""
        return Results(cache_folder() / "trials" / self.key, self.source.folder)

    @property
    def validation_rows(self) -> int:
        sizes = {name: len(split.X) for name, split in self.source.data.splits.items()}
        if self.fold:
            return (sizes["train"] + sizes.get("validation", 0)) // self.config.sweep.folds
        return sizes["validation"]


def describe_values(values: dict[str, str]) -> str:
    names = {key: key.removeprefix("train.").removeprefix("model.") for key in values}
    return " ".join(f"{names[key]}={value}" for key, value in values.items()) or "as configured"


class Planner:
    """Whatever can be refused without training is refused here."""

    def __init__(self) -> None:
        self._sources: dict[tuple[DataConfig, str], Source] = {}
        self._initials: dict[tuple[str, ModelConfig, str | None], Array | None] = {}

    def trials(self, points: list[Point]) -> list[Trial]:
        for point in points:
            if not (point.config.data.validation or point.config.sweep.folds):
                raise InputError(
                    "a sweep picks its winner on validation data, and data.validation is 0. "
                    "Raise it, or cross-validate with sweep.folds=5"
                )
        distinct: dict[str, Trial] = {}
        for point in points:
            for trial in self._trials_at(point):
                distinct.setdefault(trial.key, trial)
        return list(distinct.values())

    def _trials_at(self, point: Point) -> list[Trial]:
        config, source = point.config, self._source(point.config)
        schema, folds = source.data.schema, config.sweep.folds
        network = network_for(config.model, schema)
        require_pass(network)
        class_weights(config.train, schema)
        start = (source.digest, config.model, config.train.initial_weights)
        if start not in self._initials:
            self._initials[start] = initial_parameters(config, schema)
        initial = self._initials[start]
        path = path_key(config, source.digest, initial), code_digest(*TRIAL_CODE)
        work = count(network.layers) * config.train.max_iter
        return [
            Trial(point, fold or None, source, initial, digest(path, fold, folds), work)
            for fold in (range(1, folds + 1) if folds else [0])
        ]

    def _source(self, config: Config) -> Source:
        if (key := (config.data, config.train.dtype)) not in self._sources:
            folder = shared_data(config)
            data = Prepared.load(folder)
            if config.sweep.folds:
                pool = [split.classes for name, split in data.splits.items() if name != "test"]
                assign_folds(np.concatenate(pool), data.schema.names, config.sweep.folds, 0)
            self._sources[key] = Source(folder, data_digest(folder), data)
        return self._sources[key]
