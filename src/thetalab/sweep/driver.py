"""A whole sweep: plan its trials, run and log them, and write what they show."""

from collections.abc import Iterable
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import chain
from pathlib import Path

import numpy as np
from joblib import cpu_count

from thetalab.base.digests import digest
from thetalab.base.errors import InputError, log
from thetalab.base.files import write_text
from thetalab.base.findings import PREFIXES
from thetalab.base.paths import outputs
from thetalab.base.processes import holding
from thetalab.base.progress import bar
from thetalab.config.overrides import command_for
from thetalab.config.schema import SweepConfig
from thetalab.config.secrets import without_secrets
from thetalab.runs import cache
from thetalab.runs.fitted import Fitted, load_fitted, training_lineage
from thetalab.runs.fitting import parameters_of, rows_for
from thetalab.runs.folder import RunFolder
from thetalab.runs.output import claim, replacing_results
from thetalab.runs.provenance import SweepNotes, input_files
from thetalab.runs.records import symbol
from thetalab.runs.refit import refit
from thetalab.runs.training import fit
from thetalab.stages.run import save_run
from thetalab.sweep.batch import Batch
from thetalab.sweep.charts import draw_charts
from thetalab.sweep.effects import effects_of
from thetalab.sweep.plan import Planner, Trial, check_gradients, jobs_that_fit, sweep_key
from thetalab.sweep.ranking import Outcome, Setting, compared, ranked
from thetalab.sweep.records import SweepRecords
from thetalab.sweep.space import Point, Space
from thetalab.sweep.summary import write_effects, write_summary, write_trials
from thetalab.sweep.verdict import verdict
from thetalab.sweep.workers import LocalWorkers, RayWorkers, Workers
from thetalab.tracking.record import status_after

DECIDING_OPTIONS = ("metric", "folds", "trials", "batch")
"""The `sweep.` keys that change a sweep's result, besides its axes."""


@dataclass(frozen=True)
class Result:
    """A finished sweep."""

    folder: RunFolder
    settings: list[Setting]
    """Ranked, the best first. There are none if every trial failed."""
    failures: list[Outcome]
    links: dict[str, str]
    """Its pages in MLflow, by their titles."""


def run_sweep(space: Space, out: Path | None, force: bool = False, in_dvc: bool = False) -> Result:
    """Run a sweep, log it to MLflow, and write its results into `out` or a folder of outputs/.

    In DVC the folder belongs to a stage, and also keeps MLflow's records, for clones to log.
    """
    with cache.in_use():
        sweep = _Sweep(space)
        folder = RunFolder(out or outputs() / f"sweep-{sweep.key}")
        turn = holding(outputs() / f"sweeps/{sweep.key}.lock", "running the same sweep")
        with nullcontext() if in_dvc else folder.locked(), turn:
            inputs = {path for trial in sweep.planned for path in input_files(trial.config)}
            claim(folder, "sweep", inputs, force)
            sweep.records.copies = folder / "records" if in_dvc else None
            try:
                sweep.train()
                return sweep.conclude(folder)
            except BaseException as error:
                sweep.records.abandon(status_after(error))
                raise


class _Sweep:
    """A sweep under way. `planned` holds all of a grid's trials, or a sample of a search's."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._planner = Planner()
        self.planned = self._planner.trials(space.extremes() if space.is_search else space.points())
        keys = [trial.key for trial in self.planned]
        if space.is_search:  # its trials are not known yet, but follow from these
            study = digest(keys, space.swept, space.options.batch)
            keys = [f"{study[:24]}-{n}" for n in range(space.options.trials)]
        self.key = sweep_key(keys)
        self._notes = SweepNotes(
            name=f"sweep {'×'.join(map(symbol, space.axes))}".strip(),
            command=_command(space, self.planned),
            metric=self.planned[0].metric.name,
        )
        self.records = SweepRecords(self.key, self._notes, self.planned, space.is_search)
        self._outcomes: dict[str, Outcome] = {}
        self._reused = 0
        self._checkpoints: tuple[Path, ...] = ()
        """Those of the winner's own training, which stay until its results are in place."""

    def train(self) -> None:
        """Run all of a grid's trials, or let a search choose them batch by batch."""
        self._workers = _workers_for(self._space.options, self.planned)
        with closing(self._workers), bar("Trials") as self._show:
            if self._space.is_search:
                self._space.search(self._try)
            else:
                self._run(self.planned, len(self.planned))
        if self._reused:
            log.info("Reused %d trials that had already finished.", self._reused)

    def _try(self, proposed: list[list[Point]]) -> list[float | None]:
        """Run the settings that a search proposes. Return each one's merit; None if it failed."""
        settings = list(map(self._planner.trials, proposed))
        self._run(chain(*settings), total=self._space.options.trials * len(settings[0]))
        finished = (ranked(self._outcomes[trial.key] for trial in trials) for trials in settings)
        return [setting[0].merit if setting else None for setting in finished]

    def _run(self, trials: Iterable[Trial], total: int) -> None:
        """Run and log those of the trials that this sweep has not met yet."""
        new = list({t.key: t for t in trials if t.key not in self._outcomes}.values())
        batch = Batch(new, self._workers)
        self._reused += batch.reused
        # The workers are training by now, so this is the time for all that is slow to load.
        check_gradients(new)
        self.records.begin(new)
        import_module("matplotlib.figure")
        ended = {}
        for outcome in batch:
            if outcome:
                ended[outcome.trial.key] = outcome
                self.records.add(outcome)
            else:
                self.records.watch(list(batch.underway.values()))
            self._show(len(self._outcomes) + len(ended), total, "")
        self._outcomes |= {trial.key: ended[trial.key] for trial in new}  # in the plan's order

    def conclude(self, folder: RunFolder) -> Result:
        """Rank the settings, write the results and the winner's run, and finish the parent run."""
        outcomes = list(self._outcomes.values())
        failures = [outcome for outcome in outcomes if outcome.error]
        settings = compared(outcomes)
        with replacing_results(folder, "sweep") as new:
            write_trials(new / "trials.csv", outcomes)
            sentences = ["Every trial failed."]
            if settings:
                sentences = self._write_results(new, settings, len(failures))
            write_text(new / SweepNotes.NAME, replace(self._notes, verdict=sentences).text())
        cache.discard(*self._checkpoints)
        links = self.records.finish(folder, settings, sentences, len(failures))
        return Result(folder, settings, failures, links)

    def _write_results(
        self, folder: RunFolder, settings: list[Setting], failures: int
    ) -> list[str]:
        """Write the winner's run, the ranking, the effects and the charts. Return the verdict."""
        winner = settings[0].best
        fitted = _winner(winner)
        self._checkpoints = fitted.checkpoints
        # Only now is the test split scored.
        scores = save_run(winner.config, winner.data, fitted, folder.best).scores
        effects = {} if self._space.is_search else effects_of(settings)
        importances = self._space.importances
        write_summary(folder / "summary.csv", settings)
        write_effects(folder / "effects.csv", effects, importances, winner.metric)
        draw_charts(folder.figures, settings, effects, importances)
        findings = verdict(self._space, settings, effects, scores, failures)
        caveats = [PREFIXES["caveat"] + caveat for caveat in folder.best.caveats()]
        return [finding.message for finding in findings] + caveats


def _workers_for(options: SweepConfig, trials: list[Trial]) -> Workers:
    """Return a Ray cluster's workers, or else as many local ones as this machine can hold."""
    if options.ray:
        return RayWorkers(options.ray, options.jobs)
    return LocalWorkers(jobs_that_fit(trials, options.jobs or cpu_count(), bool(options.jobs)))


def _command(space: Space, trials: list[Trial]) -> str:
    """Return the command that repeats a sweep, without its workers or any secret of the user's."""
    options = {f"sweep.{key}": vars(space.options)[key] for key in DECIDING_OPTIONS}
    axes = (text.partition("=") for text in space.swept)
    shown = [f"{key}={without_secrets(key, values)}" for key, _, values in axes]
    return command_for("sweep", [trial.config.flat() | options for trial in trials], shown)


def _winner(trial: Trial) -> Fitted:
    """Train the winner as `thetalab run` would. If its trial had a run's rows, that is reused."""
    config = trial.config
    if not all(map(np.array_equal, trial.rows, rows_for(config, trial.data))):
        return fit(config, trial.data)
    if not cache.is_valid(trial.folder.path):
        raise InputError(f"{trial.folder.path} was changed while the sweep ran: run it again")
    scored = load_fitted(trial.folder)
    # The cached trial may be that of settings which differ in a key such as train.refit.
    model = replace(scored.model, parameters=parameters_of(config))
    scored = replace(scored, model=model, made_from=training_lineage(config, trial.data))
    return refit(config, trial.data, scored)
