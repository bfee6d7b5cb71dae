"""A sweep in MLflow: one parent run, and a child for each trial."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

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
        tags = first.tags | {"command": notes.command}
        view = _view(trials)
        self._parent = replace(first, numbered=True, params={}, metrics={}, tags=tags, view=view)
        self._outbox = Outbox()
        # Where names may look alike in a narrow list, each begins with its trial's number.
        beginnings = {records.short_name(trial.values)[: views.NAME_WIDTH] for trial in trials}
        self._numbered = is_search or len(beginnings) < len(trials)
        self._numbers: dict[str, int] = {}
        self._underway: dict[str, Record] = {}

    def begin(self, trials: list[Trial]) -> None:
        """Number a batch of trials. Before the first batch, start the parent run."""
        is_first = not self._numbers
        self._numbers |= {t.key: n for n, t in enumerate(trials, start=len(self._numbers) + 1)}
        if is_first:
            self._send(self._parent_now("RUNNING"), {})
            if ids := self._outbox.find(self._parent.key):
                log.info("Watch it in MLflow: %s", shown_link(view_page(*ids)))

    def watch(self, underway: list[Trial]) -> None:
        """Show the curves of long trials as they grow, by reading their checkpoints."""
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
            tags = record.tags | {"error": outcome.error}
            return self._send(replace(record, status="FAILED", tags=tags), {})
        folder = trial.folder
        files = {name: folder / name for name in ("model.npz", TERMS, "figures/hidden_layer.png")}
        texts = {"config.yaml": trial.config.yaml(), "origin.json": _provenance(trial).text()}
        record = records.finished(record, folder)
        # The sweep's own duration counts only the trainings that it did not find in the cache.
        seconds = max([0, *record.times]) - self._parent.time
        self._parent = replace(self._parent, seconds=max(seconds, self._parent.seconds))
        self._send(record, files | records.charted_images(folder) | texts)

    def abandon(self, status: str) -> None:
        """Mark the runs under way as ended. If the store is slow, the next command logs that."""
        if self._numbers:
            with suppress(OSError):
                killed = (replace(record, status="KILLED") for record in self._underway.values())
                for record in (*killed, self._parent_now(status)):
                    self._outbox.post(record, {})
                    self._outbox.show(record)

    def finish(
        self, folder: RunFolder, settings: list[Setting], verdict: list[str], failures: int
    ) -> dict[str, str]:
        """Log the parent run with the sweep's verdict, its files and its winner.

        Return the links to its pages by their titles, or none if it could not be logged yet.
        """
        artifacts: dict[str, Path | str | bytes] = dict(folder.shared("sweep"))
        sentences = [f"{line}." if line.startswith("Best:") else line for line in verdict]
        record = replace(
            self._parent_now("FAILED"),
            description=views.description(sentences, _pages(EXPERIMENT, RUN, settings)),
            verdicts={},
            metrics={"failed_trials": failures},
        )
        if settings:
            record = self._won(record, settings, read_json(folder.best.metrics))
            artifacts |= {f"best/{name}": path for name, path in folder.best.shared().items()}
            artifacts |= records.charted_images(folder.best) | {views.REPORT: report_of(folder)}
        self._send(record, artifacts)
        self._outbox.flush()  # even after an outage, which may be over by now
        ids = self._outbox.find(record.key)
        return {title: link(page) for title, page in _pages(*ids, settings).items()} if ids else {}

    def _send(self, record: Record, artifacts: Artifacts) -> None:
        """Log a record, and keep a copy of it if there is a folder for those."""
        if self.copies:
            record.save(self.copies / f"{len(list(self.copies.glob('*'))):05}", artifacts)
        self._outbox.send(record, artifacts)

    def _won(self, record: Record, settings: list[Setting], scores: Scores) -> Record:
        """Add the winner's scores and model to the parent's record, and each trial's verdict."""
        winner = settings[0]
        names = (f"{split}_{winner.metric.name}" for split in SPLITS)
        metrics = {name: winner.mean(name) for name in names}
        metrics |= {f"test_{name}": value for name, value in scores.get("test", {}).items()}
        judged = [(winner, BEST), *((s, TOO_CLOSE if s.is_close else WORSE) for s in settings[1:])]
        return replace(
            record,
            status="FINISHED",
            metrics=record.metrics | metrics,
            # A tag and not params, which MLflow never lets change: a widened sweep's winner may.
            tags=record.tags | {"best": winner.name} | views.IMAGES_TAG,
            model="best/model.npz",
            leaders=[self._key(setting.best) for setting in settings[: views.LEADERS]],
            verdicts={self._key(o.trial): word for each, word in judged for o in each.outcomes},
        )

    def _started(self, trial: Trial) -> Record:
        """Make a trial's record as it is before training. Swept numbers are metrics too."""
        name = records.short_name(trial.values) or trial.name
        name = f"{self._numbers[trial.key]}: {name}" if self._numbered else name
        record = records.started(self._key(trial), name, trial.config, trial.data.about)
        params = {records.for_mlflow(key): text for key, text in trial.values.items()}
        numbers = records.numbers({key: number_in(text) for key, text in params.items()})
        return replace(
            record,
            parent_key=self._parent.key,
            params=params | record.params,
            metrics=record.metrics | numbers,
        )

    def _key(self, trial: Trial) -> str:
        return f"{self._parent.key}-{trial.key}"

    def _parent_now(self, status: str) -> Record:
        """Return the parent's record as it is now, with this status."""
        return replace(self._parent, status=status, time=time.time())


def _pages(experiment: str, run: str, settings: list[Setting]) -> dict[str, str]:
    """Return the sweep's pages in MLflow's UI, by their titles."""
    pages = {"Its trials": view_page(experiment, run)}
    if settings:
        pages["Hidden layers and curves"] = view_page(experiment, views.leaders_key(run), "CHART")
        pages["Its report"] = run_page(experiment, run, views.REPORT_TAB)
    return pages


def _provenance(trial: Trial) -> Provenance:
    """Describe what a trial was made from. Its rows may be a fold's, and not the splits'."""
    held_out = {split: trial.data.digest_of(rows) for split, rows in trial.rows._asdict().items()}
    return replace(
        Provenance.of(trial.config, trial.data.about), fold=trial.fold, held_out=held_out
    )


def _view(trials: list[Trial]) -> View:
    """Lay out the list of trials. An axis sorts as numbers if all its values are numbers."""
    metric = trials[0].metric
    axes = {
        records.for_mlflow(key): None not in (number_in(trial.values[key]) for trial in trials)
        for key in trials[0].values
    }
    return views.sweep_view(axes, metric.name, lower_is_better=metric.sign < 0)
