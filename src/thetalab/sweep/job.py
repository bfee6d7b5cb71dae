"""What a worker does: train and score one trial. A plain function, which needs no shared disk."""

import socket
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from thetalab.base import plugins
from thetalab.base.errors import InputError
from thetalab.base.files import write_arrays, write_json
from thetalab.base.threads import limited_to
from thetalab.config.schema import Config
from thetalab.evaluation.evaluate import write_terms
from thetalab.evaluation.scores import score
from thetalab.figures.weights import draw_weights
from thetalab.runs.checkpoints import Checkpoint
from thetalab.runs.fitted import Fitted, State
from thetalab.runs.fitting import Rows, fit_rows, parameters_of, unseen_rows
from thetalab.runs.folder import RunFolder
from thetalab.runs.prepared import Prepared, load_prepared
from thetalab.sweep.plan import trial_code

ANSWERS = "answers.npz"  # on the validation rows, for comparing trials in pairs


@dataclass(frozen=True)
class Job:
    """All that a worker needs for one trial, besides the data."""

    config: Config
    rows: Rows
    code: str
    """The digest of the driver's code, which the worker's must match."""
    state: State | None
    """Where the same training stood after a lower MaxIter."""
    threads: int = 1
    checkpoint: Checkpoint | None = None
    weights: bytes | None = None
    """The contents of `train.initial_weights`, for another machine."""
    plugins: str = field(default_factory=plugins.source)
    """The text of the project's pipeline/plugins.py, for another machine."""


@dataclass(frozen=True)
class Finished:
    """A trial's files by their names, and the state from which its training can go on."""

    files: dict[str, bytes]
    state: State | None


def run_job(job: Job, data: Prepared | Path) -> Finished | str:
    """Train and score one trial. If that fails, return the cause as text."""
    if job.code != trial_code():
        return f"{socket.gethostname()} has another version of thetalab than the driver"
    try:
        with plugins.using(job.plugins), limited_to(job.threads), TemporaryDirectory() as temporary:
            data = load_prepared(data) if isinstance(data, Path) else data
            folder = RunFolder(Path(temporary, "trial"))
            fitted = _fit(job, data, Path(temporary))
            _write(folder, job, data, fitted)
            paths = (path for path in folder.path.rglob("*") if path.is_file())
            files = {path.relative_to(folder.path).as_posix(): path.read_bytes() for path in paths}
        return Finished(files, fitted.state)
    except InputError as error:
        return str(error)
    except Exception as error:  # one trial's failure, of whatever kind, must not end the sweep
        return f"{type(error).__name__}: {error}"


def _fit(job: Job, data: Prepared, scratch: Path) -> Fitted:
    """Train from the furthest state that is known: the job's own, or a checkpoint's."""
    config = job.config
    if job.weights:
        copy = scratch / Path(str(config.train.initial_weights)).name
        copy.write_bytes(job.weights)
        config = Config.of(config.as_written() | {"train.initial_weights": str(copy)})
    state = job.checkpoint.furthest(job.state) if job.checkpoint else job.state
    watch = job.checkpoint.save_if_due if job.checkpoint else None
    fitted = fit_rows(config, data, job.rows, state, watch)
    return replace(fitted, model=replace(fitted.model, parameters=parameters_of(job.config)))


def _write(folder: RunFolder, job: Job, data: Prepared, fitted: Fitted) -> None:
    """Score the model on the training and validation rows, and write the trial's files."""
    model = fitted.model
    rows = Rows(job.rows.train, unseen_rows(model, data, job.rows.validation))
    if not len(rows.validation):
        raise InputError("the model, or its initial weights, were trained on every validation row")
    scores, answers = score(model, job.config, data, rows._asdict(), with_intervals=False)
    fitted.save(folder)
    write_json(folder.metrics, scores)
    write_terms(folder, model.task, answers)
    write_arrays(folder / ANSWERS, vars(answers["validation"]))
    draw_weights(folder.figures / "hidden_layer.png", model.thetas[0], model)
