"""Points as trials: their data prepared, their networks checked, and each given its key."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, starmap
from pathlib import Path
from typing import Any

from thetalab.base.arrays import is_sparse
from thetalab.base.errors import InputError, log
from thetalab.base.files import digest, holding, outputs, read_versioned, write_json
from thetalab.config.schema import Config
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
from thetalab.training.gradient_check import check_training
from thetalab.training.memory import check_memory, memory_limit, memory_needed
from thetalab.training.optimizers import warn_of_idle_keys

FORMAT_VERSION = 1
PROCESS = 150 << 20  # bytes, for Python and its libraries


def trial_code() -> str:
    return code_digest("evaluation", "figures", "sweep")


@dataclass(frozen=True, eq=False)
class Trial:
    """Trials with one `path` differ only in MaxIter. Folds count from 1."""

    point: Point
    fold: int | None
    source: Path
    data: Prepared
    rows: Rows
    network: Network
    path: str

    @property
    def config(self) -> Config:
        return self.point.config

    @property
    def key(self) -> str:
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
        """In proportion to the time that it will take."""
        return count(self.network.layers) * self.config.train.max_iter

    @property
    def metric(self) -> Metric:
        """What it is ranked by. Accuracy would pick a model that never says a rare class."""
        task = self.data.encoder(self.config).task
        name = self.config.sweep.metric or ("log_loss" if task.is_rare else task.headline)
        return ranking_metric(name, task.kind, len(task.labels))

    @property
    def folder(self) -> RunFolder:
        """Where it is kept once it has finished, for any later sweep to reuse."""
        return RunFolder(cache.entry("trials", self.key))


def describe_values(values: dict[str, str]) -> str:
    names = {key: key.removeprefix("train.").removeprefix("model.") for key in values}
    return " ".join(f"{names[key]}={value}" for key, value in values.items()) or "as configured"


class Planner:
    """Whatever can be refused without training is refused here."""

    def __init__(self) -> None:
        self._sources: dict[str, tuple[Path, Prepared]] = {}
        self._rows: dict[Any, list[Rows]] = {}

    def trials(self, points: Sequence[Point]) -> list[Trial]:
        distinct: dict[str, Trial] = {}
        for trial in (trial for point in points for trial in self._trials_at(point)):
            distinct.setdefault(trial.key, trial)
        trials = list(distinct.values())
        if len({trial.metric.name for trial in trials}) > 1:
            raise InputError("these trials are of different tasks, so no one metric can rank them")
        for trial in trials:
            sparse = is_sparse(trial.data.dataset.X)
            check_training(trial.network, trial.config.train, sparse).require_pass()
        return trials

    def _trials_at(self, point: Point) -> list[Trial]:
        config = point.config
        if (key := digest(config.flat("data"))) not in self._sources:
            self._sources[key] = (source := cached_data(config)), load_prepared(source)
            if len(self._sources) == 1:
                self._sources[key][1].announce(config)
        source, data = self._sources[key]
        network = network_for(config, data.encoder(config))
        check_memory(network.layers, config.train, data.dataset.X)
        warn_of_idle_keys(config.train, "train.")
        trials = []
        for number, rows in enumerate(self._rows_of(config, source, data), start=1):
            fold, path = number if config.sweep.folds else None, path_key(config, data, rows)
            trials.append(Trial(point, fold, source, data, rows, network, path))
        return trials

    def _rows_of(self, config: Config, source: Path, data: Prepared) -> list[Rows]:
        """Trials share these arrays, of which a large sweep could not hold a copy for each."""
        fraction, seed, folds = config.train.fraction, config.train.seed, config.sweep.folds
        if (key := (source, fraction, fraction < 1 and seed)) not in self._rows:
            each = data.splits.folds(folds) if folds else ()
            rows = [Rows(data.splits.fraction(train, fraction, seed), held) for train, held in each]
            self._rows[key] = rows or [rows_for(config, data, need_validation=True)]
        return self._rows[key]


def jobs_that_fit(trials: Sequence[Trial], wanted: int, is_chosen: bool) -> int:
    """How many to train at once on this machine, if the largest come together."""
    each = {t.path: (t.network.layers, t.config.train, t.data.dataset.X) for t in trials}
    largest = sorted(starmap(memory_needed, each.values()), reverse=True)[:wanted]
    needs = list(accumulate((PROCESS + size for size in largest), initial=PROCESS))
    limit = memory_limit()
    fit = max(1, sum(needed <= limit for needed in needs[1:]))
    if fit < len(largest) and is_chosen:
        raise InputError(
            f"sweep.jobs: {len(largest)} of these trainings at once need about "
            f"{needs[-1] / 2**30:,.1f} GiB of memory, and there are {limit / 2**30:,.1f}. "
            f"Set sweep.jobs={fit}"
        )
    if fit < len(largest):
        log.info("Note: memory holds only %d of these trainings at once", fit)
        return fit
    return wanted


def sweep_key(planned: list[str]) -> str:
    """A sweep that holds all of an earlier one's trials is that sweep, resumed or widened."""
    folder, own = outputs() / "sweeps", digest(sorted(planned))[:12]
    with holding(folder / "lock", "starting a sweep"):
        # Losing an earlier one's file costs no more than a new parent run.
        files = (read_versioned(path, FORMAT_VERSION) for path in folder.glob("[!.]*.json"))
        earlier = [(set(f["trials"]), str(f["key"])) for f in files if {"key", "trials"} <= set(f)]
        within = [(len(trials), key) for trials, key in earlier if trials <= set(planned)]
        entry = {"key": max(within)[1] if within else own, "trials": planned}
        write_json(folder / f"{own}.json", {"format_version": FORMAT_VERSION} | entry)
    return str(entry["key"])
