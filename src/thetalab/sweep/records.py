"""A sweep in MLflow: one parent run, and a child for each trial."""

import time
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from thetalab.base.digests import digest
from thetalab.base.errors import log
from thetalab.base.files import read_json
from thetalab.report.sections import report_of
from thetalab.report.tables import number_in
from thetalab.runs import records
from thetalab.runs.checkpoints import Checkpoint
from thetalab.runs.folder import TERMS, RunFolder
from thetalab.runs.provenance import Provenance, SweepNotes
from thetalab.sweep.plan import Trial
from thetalab.sweep.ranking import SPLITS, Outcome, Setting
from thetalab.tasks.metrics import Scores
from thetalab.tracking import views
from thetalab.tracking.links import link, run_page, shown_link, view_page
from thetalab.tracking.live import EVERY
from thetalab.tracking.outbox import Outbox
from thetalab.tracking.record import (
    BEST,
    EXPERIMENT,
    RUN,
    TOO_CLOSE,
    WORSE,
    Artifacts,
    Record,
    View,
)


class SweepRecords:
    """Logs a sweep as it goes. Records wait on disk while MLflow is out of reach."""

    def __init__(self, key: str, notes: SweepNotes, trials: list[Trial], is_search: bool) -> None:
        """Describe the parent run. `trials` are all of a grid's, or a sample of a search's."""
        self.copies: Path | None = None
        """A folder in which to keep each record too."""
        first = records.started(key, notes.name, trials[0].config, trials[0].data.about)
        first = replace(first, numbered=True)
        tags = first.tags | {"command": notes.command}
        self._parent = replace(first, params={}, metrics={}, tags=tags, view=_view(trials))
        self._outbox = Outbox()
        self._is_open = False
        self._last_watched = 0.0
        # Where names may look alike, trials go by their places in the plan too.
        beginnings = {records.short_name(trial.values)[: views.NAME_WIDTH] for trial in trials}
        self._numbered = is_search or len(beginnings) < len(trials)
        self._places: dict[str, int] = {}
        self._underway: dict[str, Record] = {}

    def begin(self, trials: list[Trial]) -> None:
        """Number a batch of trials. Before the first batch, start the parent run."""
        for trial in trials:
            self._places.setdefault(trial.key, len(self._places) + 1)
        if not self._is_open:
            self._is_open = True
            self._send(self._parent_now("RUNNING"), {})
            if ids := self._outbox.find(self._parent.key):
                log.info("Watch it in MLflow: %s", shown_link(view_page(*ids)))

    def watch(self, underway: list[Trial]) -> None:
        """Show the curves of long trials as they grow, by reading their checkpoints."""
        if time.monotonic() < self._last_watched + EVERY:
            return
        self._last_watched = time.monotonic()
        for trial in underway:
            if curves := Checkpoint(trial.path, trial.config).curves():
                self._underway[trial.key] = records.so_far(self._started(trial), curves)
                self._outbox.show(self._underway[trial.key])

    def add(self, outcome: Outcome) -> None:
        """Log a trial that has ended."""
        trial = outcome.trial
        record = self._started(trial)
        self._underway.pop(trial.key, None)
        if outcome.error:
            record = replace(record, status="FAILED", revision=digest(outcome.error))
            return self._send(replace(record, tags=record.tags | {"error": outcome.error}), {})
        folder = trial.folder
        metric = trial.metric
        score = metric.show(outcome.scores.get(f"validation_{metric.name}"))
        words = views.description([f"Its validation {metric.name} is {score}."], {})
        files = {name: folder / name for name in ("model.npz", TERMS, "figures/hidden_layer.png")}
        texts = {"config.yaml": trial.config.yaml(), "origin.json": _provenance(trial).text()}
        record = replace(records.finished(record, folder), description=words)
        # The sweep's own duration counts only the trainings that it did not find in the cache.
        seconds = max([self._parent.seconds, *(t - self._parent.time for t in record.times[-1:])])
        self._parent = replace(self._parent, seconds=seconds)
        self._send(record, files | records.charted_images(folder) | texts)

    def abandon(self, status: str) -> None:
        """Mark the runs under way as ended. If the store is slow, the next command logs that."""
        if self._is_open:
            with suppress(OSError):
                killed = (replace(record, status="KILLED") for record in self._underway.values())
                for record in (*killed, self._parent_now(status)):
                    self._outbox.post(record, {})
                    self._outbox.show(record)

    def finish(
        self, folder: RunFolder, settings: list[Setting], verdict: list[str], failures: int
    ) -> None:
        """Log the parent run with the sweep's verdict, its files and its winner."""
        artifacts: dict[str, Path | str | bytes] = dict(folder.shared("sweep"))
        sentences = [f"{line}." if line.startswith("Best:") else line for line in verdict]
        words = views.description(sentences, _pages(EXPERIMENT, RUN, settings))
        record = replace(self._parent_now("FAILED"), description=words, verdicts={})
        record = replace(record, metrics={"failed_trials": failures})
        if settings:
            record = self._won(record, settings, read_json(folder.best.metrics))
            artifacts |= {f"best/{name}": path for name, path in folder.best.shared().items()}
            artifacts |= records.charted_images(folder.best) | {views.REPORT: report_of(folder)}
        self._send(record, artifacts)
        self._outbox.flush()  # even after an outage, which may be over by now
        self._is_open = False

    def links(self, settings: list[Setting]) -> dict[str, str]:
        """Return the sweep's pages by their titles, or none if it could not be logged yet."""
        ids = self._outbox.find(self._parent.key)
        return {title: link(page) for title, page in _pages(*ids, settings).items()} if ids else {}

    def _send(self, record: Record, artifacts: Artifacts) -> None:
        if self.copies:
            record.save(self.copies / f"{len(list(self.copies.glob('*'))):05}", artifacts)
        self._outbox.send(record, artifacts)

    def _won(self, record: Record, settings: list[Setting], scores: Scores) -> Record:
        """Add the winner's scores and model to the parent's record, and each trial's verdict."""
        winner = settings[0]
        metrics = {f"{split}_{winner.metric.name}": winner.mean(split) for split in SPLITS}
        metrics |= {f"test_{name}": value for name, value in scores.get("test", {}).items()}
        judged = [(winner, BEST), *((s, TOO_CLOSE if s.is_close else WORSE) for s in settings[1:])]
        return replace(
            record,
            status="FINISHED",
            metrics=record.metrics | metrics,
            # A tag and not params, which MLflow never lets change: a widened sweep's winner may.
            tags=record.tags | {"best": winner.name} | views.IMAGES_TAG,
            model="best/model.npz",
            model_params=records.params_of(winner.best.config),
            leaders=[self._key(setting.best) for setting in settings[: views.LEADERS]],
            verdicts={self._key(o.trial): word for each, word in judged for o in each.outcomes},
        )

    def _started(self, trial: Trial) -> Record:
        name = records.short_name(trial.values) or trial.name
        name = f"{self._places[trial.key]}: {name}" if self._numbered else name
        record = records.started(self._key(trial), name, trial.config, trial.data.about)
        params = _swept(trial) | record.params
        metrics = record.metrics | _swept_numbers(trial)
        return replace(record, parent_key=self._parent.key, params=params, metrics=metrics)

    def _key(self, trial: Trial) -> str:
        return f"{self._parent.key}-{trial.key}"

    def _parent_now(self, status: str) -> Record:
        return replace(self._parent, status=status, revision=uuid.uuid4().hex, time=time.time())


def _pages(experiment: str, run: str, settings: list[Setting]) -> dict[str, str]:
    pages = {"Its trials": view_page(experiment, run)}
    if settings:
        pages["Hidden layers and curves"] = view_page(experiment, views.leaders_key(run), "CHART")
        pages["Its report"] = run_page(experiment, run, views.REPORT_TAB)
    return pages


def _provenance(trial: Trial) -> Provenance:
    held_out = {split: trial.data.digest_of(rows) for split, rows in trial.rows._asdict().items()}
    return replace(
        Provenance.of(trial.config, trial.data.about), fold=trial.fold, held_out=held_out
    )


def _swept(trial: Trial) -> dict[str, str]:
    return {records.for_mlflow(key): text for key, text in trial.values.items()}


def _swept_numbers(trial: Trial) -> dict[str, float]:
    """Return the swept values that are numbers. As metrics, MLflow can sort and filter them."""
    each = ((key, number_in(text)) for key, text in _swept(trial).items())
    return {key: number for key, number in each if number is not None}


def _view(trials: list[Trial]) -> View:
    """Lay out the list of trials. An axis is shown as numbers if all its values are numbers."""
    keys = list(_swept(trials[0]))
    metric = trials[0].metric
    numbers = [key for key in keys if all(key in _swept_numbers(trial) for trial in trials)]
    words = [key for key in keys if key not in numbers]
    scores = [f"{split}_{metric.name}" for split in ("validation", "train")]
    return views.sweep_view(numbers, words, scores, lower_is_better=metric.sign < 0)
