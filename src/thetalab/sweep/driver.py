"""A whole sweep: plan its trials, run and log them, and write what they show."""

from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from thetalab.base.digests import digest
from thetalab.base.errors import InputError
from thetalab.base.files import write_text
from thetalab.base.findings import PREFIXES
from thetalab.base.paths import outputs
from thetalab.base.processes import holding
from thetalab.base.progress import Show, bar
from thetalab.config.overrides import command_for
from thetalab.config.secrets import without_secrets
from thetalab.runs import cache
from thetalab.runs.fitted import Fitted, load_fitted, training_lineage
from thetalab.runs.fitting import parameters_of, rows_for
from thetalab.runs.folder import RunFolder
from thetalab.runs.provenance import SweepNotes, input_files
from thetalab.runs.records import symbol
from thetalab.runs.refit import refit
from thetalab.runs.training import fit
from thetalab.stages.run import save_run
from thetalab.sweep.batch import Batch
from thetalab.sweep.charts import draw_charts
from thetalab.sweep.effects import effects_of
from thetalab.sweep.plan import Planner, Trial, jobs_that_fit, sweep_key
from thetalab.sweep.ranking import Outcome, Setting, compared, ranked
from thetalab.sweep.records import SweepRecords
from thetalab.sweep.space import Point, Space
from thetalab.sweep.summary import write_effects, write_summary, write_trials
from thetalab.sweep.verdict import verdict
from thetalab.sweep.workers import LocalWorkers, RayWorkers, Workers
from thetalab.tasks.metrics import Scores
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
    reused: int
    """How many trials were found in the cache."""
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
    """A sweep under way. `planned` holds all of a grid's trials, or a sample of a search's."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._planner = Planner()
        self.planned = self._planner.trials(space.extremes() if space.is_search else space.points())
        keys = [trial.key for trial in self.planned]
        if space.is_search:  # its trials are not known yet, but follow from these
            study = digest(keys, repr(space.axes), space.options.batch)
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

    def train(self) -> None:
        """Run all of a grid's trials, or let a search choose them batch by batch."""
        options = self._space.options
        if options.ray:
            workers: Workers = RayWorkers(options.ray, options.jobs)
        else:
            workers = LocalWorkers(options.jobs)
            workers.slots = jobs_that_fit(self.planned, workers.slots, bool(options.jobs))
        with closing(workers), bar("Trials") as show:
            if self._space.is_search:
                self._space.search(lambda proposed: self._try(proposed, workers, show))
            else:
                self._run(self.planned, len(self.planned), workers, show)

    def _try(self, proposed: list[list[Point]], workers: Workers, show: Show) -> list[float | None]:
        """Run the settings that a search proposes. Return each one's merit; None if it failed."""
        settings = [self._planner.trials(points) for points in proposed]
        distinct = {trial.key: trial for trials in settings for trial in trials}
        total = self._space.options.trials * len(settings[0])
        self._run(list(distinct.values()), total, workers, show)
        finished = (ranked(self._outcomes[trial.key] for trial in trials) for trials in settings)
        return [setting[0].merit if setting else None for setting in finished]

    def _run(self, trials: list[Trial], total: int, workers: Workers, show: Show) -> None:
        """Run and log some trials. Their outcomes are kept in the order of the plan."""
        trials = [trial for trial in trials if trial.key not in self._outcomes]
        batch = Batch(trials, workers)
        self._reused += batch.reused
        self.records.begin(trials)  # MLflow loads while the workers are already training
        ended = {}
        leader = ranked(self._outcomes.values())[:1]
        for outcome in batch:
            if outcome:
                ended[outcome.trial.key] = outcome
                self.records.add(outcome)
                leader = ranked([outcome, *(each.outcomes[0] for each in leader)])[:1]
            self.records.watch([t for t in list(batch.underway.values()) if t.key not in ended])
            note = "".join(f"best {each.metric.show(each.mean())} {each.name}" for each in leader)
            show(len(self._outcomes) + len(ended), total, note)
        self._outcomes |= {trial.key: ended[trial.key] for trial in trials}

    def conclude(self, folder: RunFolder) -> Result:
        """Rank the settings, write the results and the winner's run, and finish the parent run."""
        outcomes = list(self._outcomes.values())
        failures = [outcome for outcome in outcomes if outcome.error]
        settings = compared(outcomes)
        effects = {} if self._space.is_search else effects_of(settings)
        importances = self._space.importances
        fitted = _winner(settings[0].best) if settings else None
        scores: Scores = {}
        with folder.replacing("sweep") as new:
            write_trials(new / "trials.csv", outcomes)
            if fitted:
                winner = settings[0].best  # only now is the test split scored
                scores = save_run(winner.config, winner.data, fitted, new.best).scores
                write_summary(new / "summary.csv", settings)
                write_effects(new / "effects.csv", effects, importances, winner.metric.sign)
                draw_charts(new.figures, settings, effects, importances)
            findings = verdict(self._space, settings, effects, scores, len(failures))
            sentences = [finding.message for finding in findings]
            sentences += [PREFIXES["caveat"] + caveat for caveat in new.best.caveats()]
            write_text(new / SweepNotes.NAME, replace(self._notes, verdict=sentences).text())
        if fitted:
            cache.discard(*fitted.checkpoints)
        self.records.finish(folder, settings, sentences, len(failures))
        return Result(folder, settings, failures, self._reused, self.records.links(settings))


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
