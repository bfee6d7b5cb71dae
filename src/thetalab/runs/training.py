"""A run's training: its checkpoints, the refit on all the rows, and watching it."""

import base64
import io
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from thetalab.base.errors import log, warn_once
from thetalab.base.files import read_json, remove, sealing, write_arrays, write_json, write_text
from thetalab.base.progress import bar
from thetalab.config.schema import Config
from thetalab.figures.scores import draw_costs
from thetalab.model.scoring import answers_of
from thetalab.runs import cache
from thetalab.runs.fitting import Fitted, Progress, Rows, State, fit, rows_for, write_costs
from thetalab.runs.folder import RunFolder
from thetalab.runs.prepared import Prepared
from thetalab.runs.provenance import code_digest, digests, weights_files
from thetalab.runs.records import so_far, started_alone
from thetalab.tasks.task import Regression
from thetalab.tracking.outbox import EVERY, LiveRun
from thetalab.tracking.record import status_after

UNRELATED = ("train.max_iter", "train.checkpoint_seconds", "train.refit", "data.source")

WORTH_WATCHING = 4.0  # seconds: a shorter training would be over before MLflow had loaded
REDRAW = 2.0  # seconds between two drawings of the page, at least
ENDINGS = {None: "Finished", "KILLED": "Interrupted", "FAILED": "Failed"}
PAGE = """<!doctype html>
<meta charset="utf-8"><title>thetalab: cost {cost:.4g}</title>
<h2 style="font-family: sans-serif"><span id="state">{state}</span>
at iteration {iteration}: cost {cost:.6g}</h2>
<img alt="The cost curve" src="data:image/png;base64,{picture}">
"""
# A training that is killed outright cannot say so, and then the page has to notice by itself.
WHILE_TRAINING = """<meta http-equiv="refresh" content="3">
<script>if (Date.now() > {expires:.0f}) state.textContent = "Stopped"</script>
"""

Watch = Callable[[Progress, bool], None]


def path_key(config: Config, data: Prepared, rows: Rows) -> str:
    """Trainings with the same key take the same steps, however many each of them makes."""
    values = {k: v for k, v in config.flat().items() if k not in UNRELATED}
    files = data.about["digest"], digests(weights_files(config))
    return cache.key_for(values, files, [part.tobytes() for part in rows], code_digest())


class Checkpoint:
    """A training writes only that of its own MaxIter, and may start from any that suits it.

    So a short one never undoes a longer one's work.
    """

    def __init__(self, key: str, config: Config) -> None:
        self._key, self._config, self._options = key, config, config.train
        self.folder = cache.entry("checkpoints", f"{key}-{config.train.max_iter}")

    def fit(
        self, data: Prepared, rows: Rows, state: State | None, watch: Watch | None = None
    ) -> Fitted:
        """As `fit`. `watch` also learns whether a checkpoint was just written."""
        due = time.monotonic() + self._options.checkpoint_seconds

        def save_if_due(progress: Progress) -> None:
            nonlocal due
            if saved := time.monotonic() >= due:
                self.save(progress.state(), progress.curves())
                due = time.monotonic() + self._options.checkpoint_seconds
            if watch:
                watch(progress, saved)

        return fit(self._config, data, rows, self._furthest(state), save_if_due)

    def save(self, state: State, curves: dict[str, list[float]]) -> None:
        """A checkpoint is a convenience: training goes on without one."""
        try:
            with sealing(self.folder) as temporary:
                write_arrays(temporary / "state.npz", dict(state))
                write_json(temporary / "curves.json", curves)
        except OSError as error:
            warn_once(f"no checkpoint can be written in {self.folder.parent}: {error.strerror}")

    def curves(self) -> dict[str, list[float]] | None:
        """For another process, which watches the training."""
        with suppress(OSError, ValueError):
            return dict(read_json(self.folder / "curves.json"))
        return None

    def discard(self) -> None:
        with suppress(OSError):  # Windows refuses while another command reads it
            remove(self.folder)

    def _furthest(self, given: State | None) -> State | None:
        found = filter(None, map(_read, sorted(self.folder.parent.glob(f"{self._key}-*"))))
        usable = (state for state in found if len(state["costs"]) <= self._options.max_iter)
        best = max(usable, key=lambda state: len(state["costs"]), default=None)
        if best is None or (given and len(given["costs"]) >= len(best["costs"])):
            return given
        log.info("Resuming from the checkpoint at iteration %d", len(best["costs"]))
        return best


def _read(folder: Path) -> State | None:
    # Damage shows as any of a dozen errors of zipfile's and NumPy's, which check their own sums.
    with suppress(Exception):
        if cache.is_sound(folder):
            with np.load(folder / "state.npz") as stored:
                return dict(stored)
    return None


def train_model(
    config: Config, data: Prepared, watch: Watch | None = None, scored: Fitted | None = None
) -> tuple[Fitted, list[Checkpoint]]:
    """The model to deliver, and checkpoints to discard once it is safe. A sweep has `scored`."""
    checkpoints = []

    def fit(title: str, config: Config, rows: Rows, watch: Watch | None) -> Fitted:
        checkpoints.append(checkpoint := Checkpoint(path_key(config, data, rows), config))
        with bar(title) as show:

            def on_step(progress: Progress, saved: bool) -> None:
                costs = progress.training.costs
                show(len(costs), config.train.max_iter, f"cost {costs[-1]:.4f}")
                if watch:
                    watch(progress, saved)

            fitted = checkpoint.fit(data, rows, None, on_step)
        checkpoint.save(fitted.state or {}, fitted.curves)  # so that no later failure costs it
        return fitted

    scored = _with_errors(scored or fit("Training", config, rows_for(config, data), watch), data)
    if not (again := _refit_config(config, data, scored)):
        return scored, checkpoints
    every = data.splits.refit_rows
    model = fit("Refitting", again, Rows(every, every[:0]), None).model
    model = replace(model, task=model.task.taught_by(scored.model.task), scored=scored.model)
    model, summary = replace(model, parameters=scored.model.parameters), {"refitted": len(every)}
    return replace(scored, model=model, summary=scored.summary | summary), checkpoints


def _with_errors(scored: Fitted, data: Prepared) -> Fitted:
    """A regression keeps its held-out errors, for `predict --interval`."""
    model, rows = scored.model, np.union1d(data.splits.validation, data.splits.test)
    if not (isinstance(model.task, Regression) and len(rows)):
        return scored
    examples = model.examples(data.dataset, rows, model.thetas[0].dtype)
    task = model.task.with_errors(answers_of(model, examples, examples.Y, rows))
    return replace(scored, model=replace(model, task=task))


def _refit_config(config: Config, data: Prepared, scored: Fitted) -> Config | None:
    train, is_table = config.train, data.dataset.is_table
    wanted = is_table and train.fraction == 1 if train.refit == "auto" else train.refit
    if not (wanted and train.max_iter) or len(data.splits.refit_rows) == scored.summary["rows"]:
        return None
    values = config.as_written() | {"model.threshold": None}
    if train.early_stopping:  # as many iterations as that chose
        iterations = round(np.mean(scored.summary["best_iterations"]))
        values |= {"train.early_stopping": False, "train.holdout": 0, "train.max_iter": iterations}
    return Config.of(values)


@contextmanager
def watching(config: Config, data: Prepared, folder: RunFolder) -> Iterator[Watch]:
    """A long training shows in live.html and costs.csv, and as a RUNNING run in MLflow."""
    live: LiveRun | None = None
    latest: Progress | None = None
    began, steps, due, drawn = time.monotonic(), 0, time.monotonic() + EVERY, -REDRAW
    remove(folder / "live.html")

    def watch(progress: Progress, saved: bool) -> None:
        nonlocal live, latest, steps, due, drawn
        steps, now = steps + 1, time.monotonic()
        if now > due:
            due, left = now + EVERY, config.train.max_iter - len(progress.times)
            if live:
                live.record = so_far(live.record, progress.curves())
            elif (now - began) / steps * left > WORTH_WATCHING:
                live = LiveRun(so_far(started_alone(config, data.about), progress.curves()))
        if saved and now > drawn + REDRAW:
            if latest is None:
                log.info("Watch the cost curve at %s", (folder / "live.html").resolve().as_uri())
            _show(folder, latest := progress, "Training", config.train.checkpoint_seconds)
            drawn = time.monotonic()

    status = None
    try:
        yield watch
    except BaseException as error:
        status = status_after(error)
        raise
    finally:
        if latest:
            _show(folder, latest, ENDINGS[status], 0)
        if live:
            live.end(status)


def _show(folder: RunFolder, progress: Progress, state: str, interval: float) -> None:
    curves, picture = progress.curves(), io.BytesIO()
    draw_costs(None, curves["cost"], curves["validation_cost"]).figure.savefig(picture)
    encoded, costs = base64.b64encode(picture.getvalue()).decode(), curves["cost"]
    page = PAGE.format(state=state, iteration=len(costs), cost=costs[-1], picture=encoded)
    if state == "Training":
        patience = 10 + 3 * (interval + np.ptp(curves["time"][-2:]))
        page += WHILE_TRAINING.format(expires=1000 * (time.time() + patience))
    names = ["live.html"] if folder.model.exists() else ["live.html", "costs.csv"]
    with suppress(OSError), folder.writing(names):  # watching must never end a training
        write_text(folder / "live.html", page)
        if "costs.csv" in names:  # or it is an earlier model's
            write_costs(folder.costs, curves)
