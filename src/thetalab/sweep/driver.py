"""A whole sweep, from its overrides to its winner: handing out trials, and keeping results."""

import shlex
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from queue import Empty, SimpleQueue

import numpy as np

from thetalab.base.errors import InputError
from thetalab.base.files import digest, holding, outputs, sealing, write_text
from thetalab.base.progress import Show, bar
from thetalab.config.secrets import without_secrets
from thetalab.runs import cache
from thetalab.runs.checkpoints import Checkpoint
from thetalab.runs.fitted import Fitted, load_fitted, training_lineage
from thetalab.runs.fitting import parameters_of, rows_for
from thetalab.runs.folder import RunFolder
from thetalab.runs.provenance import SweepNotes, input_files
from thetalab.runs.records import symbol
from thetalab.runs.refit import refit
from thetalab.runs.training import fit
from thetalab.stages.run import save_run
from thetalab.sweep.job import Job
from thetalab.sweep.plan import Planner, Trial, jobs_that_fit, sweep_key, trial_code
from thetalab.sweep.ranking import (
    Outcome,
    Setting,
    compared,
    draw_charts,
    ranked,
    verdict,
    write_summary,
    write_trials,
)
from thetalab.sweep.records import SweepRecords
from thetalab.sweep.space import Point, Space
from thetalab.sweep.workers import LocalWorkers, RayWorkers, Workers
from thetalab.tasks.metrics import Scores
from thetalab.tracking.record import status_after

PATIENCE = 0.2  # seconds in one wait: on Windows, Ctrl-C does not end one


@dataclass(frozen=True)
class Result:
    """`settings` are ranked."""

    folder: RunFolder
    settings: list[Setting]
    failures: list[Outcome]
    reused: int
    links: dict[str, str]


def run_sweep(space: Space, out: Path | None, force: bool = False, in_dvc: bool = False) -> Result:
    """In DVC, the folder is a stage's own, and keeps the records too."""
    with cache.in_use():
        sweep = _Sweep(space)
        folder = RunFolder(out or outputs() / f"sweep-{sweep.key}")
        turn = holding(outputs() / f"sweeps/{sweep.key}.lock", "running the same sweep")
        with nullcontext() if in_dvc else folder.locked(), turn:
            inputs = {path for trial in sweep.planned for path in input_files(trial.config)}
            folder.claim("sweep", inputs, force)
            folder.best.claim("run", inputs, force)
            sweep.records.copies = folder / "records" if in_dvc else None
            try:
                sweep.train()
                return sweep.conclude(folder)
            except BaseException as error:
                sweep.records.abandon(status_after(error))
                raise


class _Sweep:
    def __init__(self, space: Space) -> None:
        self._space, self._planner = space, Planner()
        self.planned = self._planner.trials(space.extremes() if space.is_search else space.points())
        keys = [trial.key for trial in self.planned]
        if space.is_search:  # its trials are not known yet, but follow from these
            study = digest(keys, repr(space.axes), space.options.batch)
            keys = [f"{study[:24]}-{n}" for n in range(space.options.trials)]
        self.key = sweep_key(keys)
        self._notes = SweepNotes(
            name=f"sweep {'×'.join(map(symbol, space.axes))}".strip(),
            command=shlex.join(["thetalab", "sweep", *map(_shown, space.overrides)]),
            metric=self.planned[0].metric.name,
        )
        self.records = SweepRecords(self.key, self._notes, self.planned, space.is_search)
        self._outcomes: dict[str, Outcome] = {}
        self._reused = 0

    def train(self) -> None:
        options = self._space.options
        if options.ray:
            workers: Workers = RayWorkers(options.ray, options.jobs)
        else:
            workers = LocalWorkers(options.jobs)
            workers.slots = jobs_that_fit(self.planned, workers.slots, bool(options.jobs))
        with closing(workers), bar("Trials") as show:
            if not self._space.is_search:
                return self._run(self.planned, len(self.planned), workers, show)

            def scores(settings: list[list[Point]]) -> list[float | None]:
                each = [self._planner.trials(points) for points in settings]
                distinct = {trial.key: trial for trials in each for trial in trials}
                self._run(list(distinct.values()), options.trials * len(each[0]), workers, show)
                found = (ranked(self._outcomes[trial.key] for trial in trials) for trials in each)
                return [r[0].metric.sign * r[0].mean() if r else None for r in found]

            self._space.search(scores)

    def _run(self, trials: list[Trial], total: int, workers: Workers, show: Show) -> None:
        """The outcomes stay in the order in which they were planned."""
        trials = [trial for trial in trials if trial.key not in self._outcomes]
        batch, ended, best = Batch(trials, workers), {}, ranked(self._outcomes.values())[:1]
        self._reused += batch.reused
        self.records.begin(trials)  # MLflow loads while the workers are already training
        for outcome in batch:
            if outcome:
                ended[outcome.trial.key] = outcome
                self.records.add(outcome)
                best = ranked([outcome, *(best[0].outcomes[:1] if best else ())])[:1]
            self.records.watch([t for t in list(batch.underway.values()) if t.key not in ended])
            note = "".join(f"best {each.metric.show(each.mean())} {each.name}" for each in best)
            show(len(self._outcomes) + len(ended), total, note)
        self._outcomes |= {trial.key: ended[trial.key] for trial in trials}

    def conclude(self, folder: RunFolder) -> Result:
        outcomes = list(self._outcomes.values())
        settings, failures = compared(outcomes), [outcome for outcome in outcomes if outcome.error]
        fitted = _winner(settings[0].best) if settings else None
        scores: Scores = {}
        with folder.replacing("sweep") as new:
            write_trials(new / "trials.csv", outcomes)
            if fitted:
                write_summary(new / "summary.csv", settings)
                draw_charts(new, settings)
                winner = settings[0].best  # only now is the test split scored
                scores = save_run(winner.config, winner.data, fitted, new.best).scores
            words = verdict(self._space, settings, scores, len(failures))
            write_text(new / SweepNotes.NAME, replace(self._notes, verdict=words).text())
        if fitted:
            cache.discard(*fitted.checkpoints)
        self.records.finish(folder, settings, words, len(failures))
        return Result(folder, settings, failures, self._reused, self.records.links(settings))


def _shown(override: str) -> str:
    """Return an override as it may be stored, which is without a secret of the user's."""
    key, _, value = override.partition("=")
    return f"{key}={without_secrets(key, value)}"


def _winner(trial: Trial) -> Fitted:
    """Train the winner as `thetalab run` would. If its trial had a run's rows, that is reused."""
    config = trial.config
    if not all(map(np.array_equal, trial.rows, rows_for(config, trial.data))):
        return fit(config, trial.data)
    if not cache.is_sound(trial.folder.path):
        raise InputError(f"{trial.folder.path} was changed while the sweep ran: run it again")
    scored = load_fitted(trial.folder)
    # The cached trial may be that of settings which differ in a key such as train.refit.
    model = replace(scored.model, parameters=parameters_of(config))
    scored = replace(scored, model=model, made_from=training_lineage(config, trial.data))
    return refit(config, trial.data, scored)


class Batch:
    """It starts at once. A thread feeds each worker, so slow logging holds up no training."""

    def __init__(self, trials: list[Trial], workers: Workers) -> None:
        self.underway: dict[int, Trial] = {}
        self._left, self._workers = len(trials), workers
        self._ended: SimpleQueue[Outcome | Exception] = SimpleQueue()
        self._waiting: SimpleQueue[list[Trial]] = SimpleQueue()
        paths = defaultdict(list)
        for trial in sorted(trials, key=lambda trial: trial.work):
            if cache.is_sound(trial.folder.path):
                self._ended.put(Outcome.of_finished(trial))
            else:
                paths[trial.path].append(trial)
        self.reused, busy = self._ended.qsize(), min(workers.slots, len(paths))
        for path in sorted(paths.values(), key=lambda path: -path[-1].work):  # the longest first
            self._waiting.put(path)
        workers.start(busy)
        for slot in range(busy):
            threading.Thread(target=self._feed, args=(slot,), daemon=True).start()

    def __iter__(self) -> Iterator[Outcome | None]:
        """Outcomes as they come, the reused ones first. None after each wait without one."""
        while self._left:
            try:
                outcome = self._ended.get(timeout=PATIENCE)
            except Empty:
                yield None
                continue
            if isinstance(outcome, Exception):
                raise outcome
            self._left -= 1
            yield outcome

    def _feed(self, slot: int) -> None:
        try:
            while True:
                self._follow(self._waiting.get_nowait(), slot)
        except Empty:
            return
        except Exception as error:  # such as a full disk: the driver's thread raises it
            self._ended.put(error)

    def _follow(self, path: list[Trial], slot: int) -> None:
        """One training, which stops at each MaxIter in turn."""
        state = None
        for done, trial in enumerate(path):
            self.underway[slot] = trial
            job = Job(trial.config, trial.rows, trial_code(), state)
            result = self._workers.run(slot, job, trial)
            del self.underway[slot]
            if isinstance(result, str):
                for failed in path[done:]:
                    self._ended.put(Outcome(failed, error=result))
                return
            _keep(trial, result.files)
            state = result.state
            if trial is path[-1]:
                for each in path:
                    cache.discard(Checkpoint(each.path, each.config).folder)
            self._ended.put(Outcome.of_finished(trial))


def _keep(trial: Trial, files: dict[str, bytes]) -> None:
    with holding(cache.entry("trials", ".lock"), "keeping a trial"):
        if not cache.is_sound(trial.folder.path):  # or another sweep has just run the same trial
            with sealing(trial.folder.path) as folder:
                for name, content in files.items():
                    (folder / name).parent.mkdir(exist_ok=True)
                    (folder / name).write_bytes(content)
