"""An earlier run, sweep or model, be it a folder on this disk or in MLflow."""

import ast
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from thetalab.base.errors import InputError, log
from thetalab.base.files import digest, write_json, write_text
from thetalab.config.overrides import Composer, spell
from thetalab.config.schema import KEYS, Config, defaults, escaped, read_params
from thetalab.model.model import Model, load_model
from thetalab.runs.fitted import write_costs
from thetalab.runs.folder import SHARED, RunFolder
from thetalab.runs.provenance import Provenance, input_files
from thetalab.runs.records import params_of
from thetalab.tracking.address import shown
from thetalab.tracking.outbox import latest_file, opened
from thetalab.tracking.record import LOGGED_TAG, PARENT_TAG

FETCHED = {name.partition("/")[0] for names in SHARED.values() for name in names} | {"best"}


@dataclass(frozen=True)
class Stored:
    """`handle` is what names it on the command line, and `title` is its name in MLflow."""

    folder: RunFolder
    handle: str
    title: str | None = None

    @property
    def is_sweep(self) -> bool:
        return self.folder.holds() == "sweep"

    @property
    def run(self) -> RunFolder:
        """Of a sweep, its winner."""
        if self.is_sweep and not self.folder.best.model.exists():
            raise InputError(f"{self.handle} has no winner")
        return self.folder.best if self.is_sweep else self.folder

    @property
    def model_file(self) -> Path:
        if not self.run.model.exists():
            raise InputError(f"the run {self.handle} did not finish, and has no model.npz")
        return self.run.model

    @property
    def config(self) -> Config:
        # After `dvc repro train`, config.yaml is still that of the model before.
        made = Provenance.read(self.run.path)
        is_anothers = made and made.model and made.model != digest(self.model_file)
        if is_anothers or not self.run.config.exists():
            how = "Finish it with `dvc repro`, or with the command that began it"
            raise InputError(f"{self.handle} has no config.yaml that goes with its model. {how}")
        return Config.of(read_params(self.run.config))


def _is_run_id(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{32}", text)) and not Path(text).exists()


def find_model(text: str) -> Model:
    """From a file, a results folder, a run's id, models:/NAME@ALIAS or models:/NAME/VERSION."""
    if text.startswith("models:/"):
        with opened():
            from thetalab.tracking.models import registered_model

            return registered_model(text)
    if _is_run_id(text):
        with stored(text) as run:
            return load_model(run.model_file)
    path = Path(text).expanduser()
    return load_model(Stored(RunFolder(path), text).run.path if path.is_dir() else path)


def model_inputs(text: str) -> list[Path]:
    """The files that a command which names this model must never replace."""
    path = Path(text).expanduser()
    if path.is_dir():
        with suppress(InputError):
            return input_files(Stored(RunFolder(path), text).config)
    return [path] if path.is_file() else []


@contextmanager
def stored(text: str | None) -> Iterator[Stored]:
    """`text` is a run's id or a folder. Without one, the run or sweep that ended last."""
    if text is not None and not _is_run_id(text):
        folder = RunFolder(Path(text).expanduser())
        if not (folder.holds() or folder.model.is_file()):
            what = "which is the 32 letters and digits in the run's link"
            raise InputError(f"{text} is neither a results folder nor a run's id, {what}")
        with folder.locked() if os.access(folder.path, os.W_OK) else nullcontext():
            yield Stored(folder, text)
        return
    with TemporaryDirectory() as temporary:
        with opened() as store:
            run = store.client.get_run(text) if text else _latest(store)
            _fetch(store, run, folder := RunFolder(Path(temporary)))
        yield Stored(folder, run.info.run_id, run.info.run_name)


def _latest(store: Any) -> Any:
    """The run or sweep that this project finished last, or else the store's newest."""
    key = latest_file().read_text("ascii", "ignore") if latest_file().exists() else ""
    if re.fullmatch(r"\w+", key) and (run := store.find(key)) and run.info.status == "FINISHED":
        return run
    for run in store.runs("attributes.status = 'FINISHED'", ["attributes.end_time DESC"]):
        if LOGGED_TAG in run.data.tags and PARENT_TAG not in run.data.tags:
            return run
    raise InputError(f"no run has finished yet, in {shown()}")


def _fetch(store: Any, run: Any, folder: RunFolder) -> None:
    """A trial keeps fewer files than a run, and a killed run none: the store has the rest."""
    store.download(run, folder.path, FETCHED)
    if (folder / "trials.csv").exists():
        return
    params = {key: escaped(_value(text)) for key, text in run.data.params.items() if key in KEYS}
    if not params:
        raise InputError(f"the run {run.info.run_id} is {run.info.status}, and has no settings")
    if not folder.config.exists():
        write_text(folder.config, Config.of(params).yaml())
    scores: dict[str, dict[str, float]] = {}
    for key, value in run.data.metrics.items():
        if found := re.fullmatch(r"(train|validation|test)_(\w+)", key):
            scores.setdefault(found[1], {})[found[2]] = value
    if "train" in scores and not folder.metrics.exists():
        write_json(folder.metrics, scores)
    if not folder.costs.exists():
        costs, validation_costs = (store.curve(run, name) for name in ("cost", "validation_curve"))
        write_costs(folder.costs, {"cost": costs, "validation_cost": validation_costs, "time": []})


def _value(param: str) -> Any:
    """The inverse of `str`."""
    with suppress(ValueError, SyntaxError):
        if str(value := ast.literal_eval(param)) == param:
            return value
    return param


def repeated(text: str, overrides: Sequence[str]) -> Config:
    """That run's settings, and not params.yaml's, with the overrides."""
    with stored(text) as run:
        before, provenance = run.config, Provenance.read(run.run.path)
    config = Composer(before.as_written()).config(overrides)
    if provenance is None:
        log.warning("%s kept no record of its data and code: either may have changed since", text)
        return config
    for change in provenance.changes(before, config):
        log.warning("%s since that run, so the results may differ", change)
    if provenance.fold:
        log.info("Note: that trial was fold %d. This run has the usual splits", provenance.fold)
    return config


def command_for(config: Config) -> str:
    """It gives these settings with the default params.yaml, and with this project's."""
    others = [defaults()]
    with suppress(InputError):
        others.append(Composer().config().flat())
    values = config.flat().items()
    words = (f"{key}={spell(escaped(v))}" for key, v in values if any(o[key] != v for o in others))
    return shlex.join(["thetalab", "run", *words])


def register_run(text: str, name: str, alias: str | None) -> str:
    """The model's version under that name. A trial's model is logged only now."""
    with stored(text) as run, opened() as store:
        from thetalab.tracking.models import log_model, register, run_with_model

        run_id = run.handle if run.title else run_with_model(store, run.model_file)
        if run_id is None:
            how = f"`thetalab run --from {text}` makes one"
            raise InputError(f"no run in {shown()} has the model of {text}. {how}")
        model_id = log_model(store, run_id, run.model_file, params_of(run.config))
        return register(store, run_id, model_id, name, alias)
