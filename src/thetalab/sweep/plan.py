"""Turning a sweep's points into trials, with their data prepared and their rows chosen."""

import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

from thetalab.base.arrays import is_sparse
from thetalab.base.digests import digest
from thetalab.base.errors import InputError, log
from thetalab.base.files import read_versioned, write_json
from thetalab.base.paths import outputs
from thetalab.base.processes import holding
from thetalab.config.schema import Config
from thetalab.evaluation.evaluate import main_metrics
from thetalab.network.objective import Network
from thetalab.network.parameters import count
from thetalab.runs import cache
from thetalab.runs.checkpoints import path_key
from thetalab.runs.fitting import Rows, network_for, rows_for
from thetalab.runs.folder import RunFolder
from thetalab.runs.prepared import Prepared, cached_data, load_prepared
from thetalab.runs.provenance import code_digest
from thetalab.sweep.space import Point
from thetalab.tasks.metrics import METRICS, Metric, ranking_metric
from thetalab.tasks.task import Task
from thetalab.training.gradient_check import check_training
from thetalab.training.memory import check_memory, memory_limit, memory_needed
from thetalab.training.optimizers import warn_of_idle_keys

FORMAT_VERSION = 1
PROCESS = 150 << 20  # bytes, for Python and its libraries


def trial_code() -> str:
    """Return the digest of the code that a trial's files depend on."""
    return code_digest("evaluation", "figures", "sweep")


@dataclass(frozen=True, eq=False)
class Trial:
    """One training, and its scoring on validation rows."""

    point: Point
    fold: int | None
    """It counts from 1."""
    source: Path
    """The folder of the prepared data."""
    data: Prepared
    rows: Rows
    network: Network
    path: str
    """A key that is the same for trials that differ only in MaxIter, and so share a training."""

    @property
    def config(self) -> Config:
        return self.point.config

    @cached_property
    def key(self) -> str:
        """Its name in the cache: a digest of its settings, its rows and the code."""
        metrics = sorted(set(map(METRICS.code_of, METRICS)))
        return f"{cache.key_for(self.path, trial_code(), metrics)}-{self.config.train.max_iter}"

    @property
    def values(self) -> dict[str, str]:
        return self.point.values | ({"fold": str(self.fold)} if self.fold else {})

    @property
    def name(self) -> str:
        return describe_values(self.values)

    @property
    def work(self) -> int:
        """A number that is roughly in proportion to the time that it takes."""
        train = self.config.train
        return count(self.network.layers) * train.max_iter * train.members * len(self.rows.train)

    @cached_property
    def task(self) -> Task:
        return self.data.encoder(self.config).task

    @cached_property
    def metric(self) -> Metric:
        """The metric that it is ranked by."""
        task = self.task
        name = self.config.sweep.metric or main_metrics(task)[0]
        if name == "cost" and not task.labels:
            name = "rmse"  # the same score, but in the label's unit and not in each trial's own
        return ranking_metric(name, task.kind, len(task.labels))

    @property
    def folder(self) -> RunFolder:
        """Where it is kept once it has finished, for any later sweep to reuse."""
        return RunFolder(cache.entry("trials", self.key))


def describe_values(values: dict[str, str]) -> str:
    """Name a setting by its swept values, as in `hidden=50 lambda=0.3`."""
    words = (f"{key}={value}" for key, value in values.items())
    return " ".join(re.sub(r"^(train|model)\.", "", word) for word in words) or "as configured"


class Planner:
    """Makes trials, and refuses whatever can be refused without training."""

    def __init__(self) -> None:
        self._sources: dict[str, tuple[Path, Prepared]] = {}
        self._rows: dict[Any, list[Rows]] = {}

    def trials(self, points: Sequence[Point]) -> list[Trial]:
        """Plan the trials of these points, leaving out any point that repeats another."""
        distinct: dict[str, list[Trial]] = {}
        for point in points:
            folds = self._trials_at(point)
            # On a small data set, several fractions come to the same number of rows.
            sizes = [len(trial.rows.train) for trial in folds]
            key = digest(point.config.flat() | {"train.fraction": sizes})
            distinct.setdefault(key, folds)
        trials = list({trial.key: trial for folds in distinct.values() for trial in folds}.values())
        if len({trial.metric.name for trial in trials}) > 1:
            raise InputError(
                "these trials are of different tasks, so no one metric can rank them. "
                "Sweep each data set by itself"
            )
        return trials

    def _trials_at(self, point: Point) -> list[Trial]:
        """Return a point's one trial, or one for each fold."""
        config = point.config
        key = digest(config.flat("data"))
        if key not in self._sources:
            source = cached_data(config)
            self._sources[key] = source, load_prepared(source)
            if len(self._sources) == 1:
                self._sources[key][1].announce(config)
        source, data = self._sources[key]
        network = network_for(config, data.encoder(config))
        check_memory(network.layers, config.train, data.dataset.X)
        warn_of_idle_keys(config.train, "train.")
        trials = []
        for number, rows in enumerate(self._rows_of(config, source, data), start=1):
            fold = number if config.sweep.folds else None
            path = path_key(config, data, rows)
            trials.append(Trial(point, fold, source, data, rows, network, path))
        return trials

    def _rows_of(self, config: Config, source: Path, data: Prepared) -> list[Rows]:
        """Return the rows of each fold. Trials share them, since a copy for each might not fit."""
        fraction = config.train.fraction
        seed = config.train.seed
        key = source, fraction, fraction < 1 and seed
        if key not in self._rows:
            each = data.splits.folds(config.sweep.folds) if config.sweep.folds else ()
            rows = [Rows(data.splits.fraction(train, fraction, seed), held) for train, held in each]
            self._rows[key] = rows or [rows_for(config, data, need_validation=True)]
        return self._rows[key]


def check_gradients(trials: Sequence[Trial]) -> None:
    """Raise a `GradientCheckError` if any of these trials would train on a wrong gradient."""
    for trial in trials:
        sparse = is_sparse(trial.data.dataset.X)
        check_training(trial.network, trial.config.train, sparse).require_pass()


def jobs_that_fit(trials: Sequence[Trial], wanted: int, is_chosen: bool) -> int:
    """Return how many trainings this machine can hold at once, if the largest come together.

    If the user chose a number that does not fit, it is refused.
    """
    sizes = {
        trial.path: memory_needed(trial.network.layers, trial.config.train, trial.data.dataset.X)
        for trial in trials
    }
    largest = sorted(sizes.values(), reverse=True)[:wanted]
    needs = [PROCESS + total for total in accumulate(PROCESS + size for size in largest)]
    fit = max(1, bisect(needs, memory_limit()))
    if fit == len(needs):
        return wanted
    if is_chosen:
        raise InputError(
            f"sweep.jobs: {len(needs)} of these trainings at once need about "
            f"{needs[-1] / 2**30:,.1f} GiB of memory, and there are {memory_limit() / 2**30:,.1f}. "
            f"Set sweep.jobs={fit}"
        )
    log.info("Note: memory holds only %d of these trainings at once", fit)
    return fit


def sweep_key(planned: list[str]) -> str:
    """Return the key of the sweep that has these trials' keys, and record it.

    A sweep that holds all of an earlier one's trials is that sweep, resumed or widened.
    """
    folder = outputs() / "sweeps"
    own = digest(sorted(planned))[:12]
    with holding(folder / "lock", "starting a sweep"):
        # Losing an earlier one's file costs no more than a new parent run.
        files = (read_versioned(path, FORMAT_VERSION) for path in folder.glob("[!.]*.json"))
        earlier = [(set(f["trials"]), str(f["key"])) for f in files if {"key", "trials"} <= set(f)]
        within = [(len(trials), key) for trials, key in earlier if trials <= set(planned)]
        entry = {"key": max(within)[1] if within else own, "trials": planned}
        write_json(folder / f"{own}.json", {"format_version": FORMAT_VERSION} | entry)
    return str(entry["key"])
