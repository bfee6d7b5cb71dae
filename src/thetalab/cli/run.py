"""`thetalab run`: every stage in one process, without DVC."""

import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from itertools import count
from pathlib import Path

from thetalab.base.errors import InputError, log
from thetalab.base.ownership import output_file
from thetalab.base.paths import outputs
from thetalab.cli.console import A_RUN, print_table, say
from thetalab.cli.scores import print_scores
from thetalab.cli.sweep import add_shared_arguments
from thetalab.config.overrides import Composer
from thetalab.config.schema import SECTIONS, Config
from thetalab.evaluation.evaluate import Evaluation
from thetalab.report.tables import leaderboard
from thetalab.runs import cache
from thetalab.runs.folder import RunFolder
from thetalab.runs.output import claim
from thetalab.runs.prepared import cached_data, load_prepared
from thetalab.runs.provenance import input_files
from thetalab.runs.stored import repeated
from thetalab.stages.run import run_stages
from thetalab.stages.track import track
from thetalab.sweep.effects import effects_of
from thetalab.sweep.plan import Planner
from thetalab.sweep.ranking import Outcome, compared
from thetalab.sweep.space import Space
from thetalab.sweep.summary import write_summary
from thetalab.sweep.verdict import verdict
from thetalab.tasks.metrics import Scores

RUN = """examples:
  thetalab run
  thetalab run model.hidden=100 train.lambda=0.3 train.optimizer=lbfgs
  thetalab run experiment=ex4
  thetalab run data.source=flowers.csv data.label_column=species
  thetalab run data.source=houses.xlsx data.label_column=price experiment=table
  thetalab run --from outputs/earlier train.max_iter=400
  thetalab run --multirun train.lambda=0.1,1,10

Keys and their defaults are those of params.yaml. Each folder in conf/ is a group:
data=, model=, optimizer= and experiment=, whose choices are the files in that folder."""


def run_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `thetalab run`."""
    parser.epilog = RUN
    add = parser.add_argument
    add("overrides", nargs="*", metavar="KEY=VALUE", help="settings to change, in Hydra's syntax")
    add_shared_arguments(parser)
    add("-m", "--multirun", action="store_true", help="a whole run for each value, in turn")
    add("--from", dest="origin", metavar="RUN", help=f"repeat a run: {A_RUN}")
    add("-c", "--cfg", choices=["job"], help="print the composed config, and run nothing")


def run(arguments: Namespace) -> None:
    """Train one model, or one for each value of a multirun."""
    overrides = arguments.overrides
    origin = arguments.origin
    if arguments.multirun:
        if origin is not None or arguments.cfg:
            raise InputError("--from and --cfg are for one run, and cannot go with --multirun")
        return _multirun(Space(overrides, False, arguments.base), arguments.out, arguments.force)
    if origin is None:
        config = Composer(arguments.base).config(overrides)
    else:
        config = repeated(origin, overrides)
    if arguments.cfg:
        return say(config.yaml(*SECTIONS).rstrip())
    if config.sweep.axes:
        log.info("Note: this is one run. `thetalab sweep` or `dvc repro` would sweep sweep.axes")
    _run(config, arguments.out, arguments.force)


def _run(config: Config, out: Path | None, force: bool) -> Evaluation:
    """Run every stage into one folder, print the scores, and log the run."""
    with cache.in_use():
        data = load_prepared(cached_data(config))
        folder = RunFolder(out or _new_folder())
        with folder.locked():
            claim(folder, "run", input_files(config), force)
            evaluation = run_stages(config, data, folder)
            print_scores(evaluation)
            say(f"Results: {folder.path}")
            track(config, data, folder)
    return evaluation


def _multirun(space: Space, out: Path | None, force: bool) -> None:
    """Make a whole run for each setting in turn, and then rank the runs."""
    if space.is_search or space.options.folds:
        raise InputError("--multirun cannot search an interval or use folds: use `thetalab sweep`")
    with cache.in_use():
        trials = Planner().trials(space.points())  # it refuses a bad value before the first run
        folder = RunFolder(out or _new_folder())
        outcomes = []
        inputs = [path for trial in trials for path in input_files(trial.config)]
        with output_file(folder / "summary.csv", inputs, force):
            for n, trial in enumerate(trials):
                log.info("\nRun %d of %d: %s", n + 1, len(trials), trial.name)
                evaluation = _run(trial.config, folder / str(n), force)
                if answers := evaluation.answers.get("validation"):
                    outcomes.append(Outcome.of(trial, evaluation.scores, answers))
            if len(outcomes) < len(trials):
                return say(
                    "The runs are not ranked, since they have no validation rows. "
                    "Set data.validation, or use `thetalab sweep`, which holds some rows out."
                )
            settings = compared(outcomes)
            write_summary(folder / "summary.csv", settings)
    say("")
    print_table(leaderboard(folder, trials[0].metric))
    findings = verdict(space, settings, effects_of(settings), Scores(), 0)
    say("\n" + "\n".join(finding.message for finding in findings))


def _new_folder() -> Path:
    """Make a folder in outputs/ that is named for the present time."""
    name = time.strftime("%Y-%m-%d_%H-%M-%S")
    folder = outputs() / name
    for n in count(2):
        with suppress(FileExistsError):
            folder.mkdir()
            break
        folder = outputs() / f"{name}_{n}"
    return folder
