"""An earlier run or sweep as a folder of results, wherever it is kept."""

import ast
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from thetalab.base.digests import digest
from thetalab.base.errors import InputError, log
from thetalab.base.files import write_json, write_text
from thetalab.base.paths import checkout, locate
from thetalab.config.overrides import Composer
from thetalab.config.schema import KEYS, Config, escaped, read_params
from thetalab.runs.addresses import RESULTS, fetch_experiment, fetch_registered, run_id_in
from thetalab.runs.fitted import write_costs
from thetalab.runs.folder import FILES, SHARED, RunFolder
from thetalab.runs.prepared import Prepared, cached_data, load_prepared
from thetalab.runs.provenance import Provenance
from thetalab.tasks.metrics import Scores
from thetalab.tracking.address import shown
from thetalab.tracking.outbox import latest_file, opened
from thetalab.tracking.record import KEY_TAG, PARENT_TAG

if TYPE_CHECKING:
    from thetalab.tracking.store import Store

FETCHED = {name.partition("/")[0] for names in SHARED.values() for name in names} | {"best"}


@dataclass(frozen=True)
class Stored:
    """The results of a run or a sweep. If they were fetched, their folder is a temporary one."""

    folder: RunFolder
    handle: str
    """What names it on the command line."""
    title: str | None = None
    """Its name in MLflow, or the name of its DVC experiment."""
    run_id: str | None = None
    """Its id, if it came from MLflow."""

    @property
    def is_sweep(self) -> bool:
        return self.folder.is_sweep

    @property
    def run(self) -> RunFolder:
        """The run's folder or, of a sweep, its winner's."""
        return self.folder.winner

    @property
    def model_file(self) -> Path:
        if not self.run.model.exists():
            raise InputError(f"the run {self.handle} did not finish, and has no model.npz")
        return self.run.model

    @property
    def config(self) -> Config:
        """The settings that its model was trained with."""
        # After `dvc repro train`, config.yaml is still that of the model before.
        made = Provenance.read(self.run.path)
        is_of_another_model = made and made.model and made.model != digest(self.model_file)
        if is_of_another_model or not self.run.config.exists():
            raise InputError(
                f"{self.handle} has no config.yaml that goes with its model. "
                "Finish it with `dvc repro`, or with the command that began it"
            )
        return Config.of(read_params(self.run.config))

    def data(self) -> Prepared:
        """Load the data that it was made from. It is prepared again if the folder lacks it."""
        made = Provenance.read(self.run.path)
        with suppress(InputError):  # it is missing, or is in an earlier release's format
            data = load_prepared(self.run.data)
            if made and data.about.digest == made.digest:
                return data
        data = load_prepared(cached_data(self.config))
        if not made or data.about.files != made.files:
            raise InputError(f"the data of {self.handle} has changed since, or was not recorded")
        return data


@contextmanager
def stored(address: str | None, with_data: bool = False) -> Iterator[Stored]:
    """Yield the results at any address of a run or of its model. The default is the latest.

    `with_data` also fetches the prepared data of a DVC experiment, which may be large.
    """
    path = _local_folder(address)
    if path:
        folder = RunFolder(path)
        if not folder.winner.model.exists():
            raise InputError(f"{path} is not a results folder: it holds no model.npz")
        with folder.locked() if os.access(path, os.W_OK) else nullcontext():
            yield Stored(folder, address or RESULTS)
        return
    with TemporaryDirectory() as temporary:
        folder = RunFolder(Path(temporary))
        if address is None or _is_in_mlflow(address):
            yield _from_mlflow(address, folder)
        else:
            fetch_experiment(address, folder, [*FILES["run"], *(["data"] if with_data else [])])
            yield Stored(folder, address, title=address)


def workspace() -> RunFolder:
    """The folder that the project's DVC pipeline writes into."""
    return RunFolder(checkout() / RESULTS)


def _local_folder(address: str | None) -> Path | None:
    """Return the results folder on this disk that the address stands for, if there is one.

    None stands for DVC's workspace, if its results were restored after the latest run was logged.
    """
    if address is None:
        origin = workspace() / Provenance.NAME
        logged = latest_file().stat().st_ctime if latest_file().exists() else 0
        is_newer = origin.exists() and max(origin.stat().st_ctime, origin.stat().st_mtime) > logged
        return origin.parent if is_newer else None
    path = locate(address)
    parent = RunFolder(path.parent)
    if path == parent.model and parent.config.exists():
        return parent.path
    return path if path.is_dir() else None


def _is_in_mlflow(address: str) -> bool:
    return bool(address.startswith("models:/") or run_id_in(address) or locate(address).exists())


def _from_mlflow(address: str | None, folder: RunFolder) -> Stored:
    """Download a run, which its id, its registered model or a copy of its model names."""
    registered = folder / "registered.npz"
    with opened() as store:
        if address is None:
            run_id: str | None = _latest(store)
        elif address.startswith("models:/"):
            run_id = fetch_registered(address, registered)
        else:
            run_id = run_id_in(address) or store.run_with_model(locate(address))
        if run_id is None:
            raise InputError(f"{address} is not the model of any run in {shown()}")
        store.download(run_id, folder.path, FETCHED)
        if not (folder / "trials.csv").exists():
            _complete(store, run_id, folder)
        title = store.client.get_run(run_id).info.run_name
    if registered.exists():  # a sweep that was widened since may have another winner now
        registered.replace(folder.winner.model)
    return Stored(folder, run_id, title, run_id)


def _latest(store: "Store") -> str:
    """Find the run or sweep that this project finished last, or else the store's newest."""
    key = latest_file().read_text("ascii", "ignore") if latest_file().exists() else ""
    run = store.find(key) if re.fullmatch(r"\w+", key) else None
    if run and run.info.status == "FINISHED":
        return str(run.info.run_id)
    for run in store.runs("attributes.status = 'FINISHED'", ["attributes.end_time DESC"]):
        if KEY_TAG in run.data.tags and PARENT_TAG not in run.data.tags:
            return str(run.info.run_id)
    raise InputError(f"no run has finished yet, in {shown()}")


def _complete(store: "Store", run_id: str, folder: RunFolder) -> None:
    """Write the files that a trial or a killed run lacks, from its params and metrics."""
    run = store.client.get_run(run_id)
    params = {key: escaped(_value(text)) for key, text in run.data.params.items() if key in KEYS}
    if not params:
        raise InputError(f"the run {run_id} is {run.info.status}, and has no settings")
    if not folder.config.exists():
        write_text(folder.config, Config.of(params).yaml())
    scores = Scores()
    for key, value in run.data.metrics.items():
        if found := re.fullmatch(r"(train|validation|test)_(\w+)", key):
            scores.setdefault(found[1], {})[found[2]] = value
    if "train" in scores and not folder.metrics.exists():
        write_json(folder.metrics, scores)
    if not folder.costs.exists():
        costs = store.curve(run_id, "cost")
        validation_costs = store.curve(run_id, "validation_curve")
        write_costs(folder.costs, {"cost": costs, "validation_cost": validation_costs, "time": []})


def _value(param: str) -> object:
    """Turn a param's text back into the value that `str` made it from."""
    with suppress(ValueError, SyntaxError):
        value = ast.literal_eval(param)
        if str(value) == param:
            return value
    return param


def repeated(address: str, overrides: Sequence[str]) -> Config:
    """Return an earlier run's settings with the overrides, and warn of what has changed since."""
    with stored(address) as run:
        config = Composer(run.config.as_written()).config(overrides)
        origin = Provenance.read(run.run.path)
    if origin is None:
        log.warning("%s has no record of its data and code, so either may have changed", address)
        return config
    for change in origin.changes(config):
        log.warning("%s since that run, so the results may differ", change)
    if origin.fold:
        log.info("Note: that trial was fold %d. This run has the usual splits", origin.fold)
    return config
