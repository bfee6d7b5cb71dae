"""thetalab run and sweep"""

import shlex
import sys
import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from itertools import count
from pathlib import Path

from thetalab import stages
from thetalab.base.errors import InputError, log
from thetalab.base.files import checkout, is_project, outputs, read_json
from thetalab.base.ownership import output_file
from thetalab.cli.console import A_RUN, FORCE, print_table, say
from thetalab.config.overrides import Composer, for_dvc
from thetalab.config.project import set_params
from thetalab.config.schema import SECTIONS, Config, read_params
from thetalab.model.model import load_model
from thetalab.report.tables import Cell, Table, leaderboard, score_table
from thetalab.runs import cache
from thetalab.runs.folder import RunFolder
from thetalab.runs.prepared import cached_data
from thetalab.runs.provenance import SweepNotes, input_files
from thetalab.runs.scoring import WARNING
from thetalab.runs.stored import repeated
from thetalab.sweep.driver import run_sweep
from thetalab.sweep.plan import Planner
from thetalab.sweep.ranking import Outcome, compared, verdict, write_summary
from thetalab.sweep.space import Point, Space
from thetalab.tasks.metrics import METRICS, Answers
from thetalab.tracking.address import is_served

RUN = """examples:
  thetalab run
  thetalab run model.hidden=100 train.lambda=0.3 train.optimizer=lbfgs
  thetalab run experiment=ex4
  thetalab run data.source=flowers.csv data.label_column=species
  thetalab run data.source=houses.xlsx data.label_column=price experiment=table
  thetalab run --from outputs/earlier train.max_iter=400
  thetalab run --multirun train.lambda=0.1,1,10

Keys and their defaults are those of params.yaml. The groups are data= (digits, mnist,
fashion) and experiment= (ex3, ex4, mnist, fashion, and for the best accuracy table,
digits_best, mnist_best and fashion_best)."""
LEADERS = 12
SWEEP = """examples:
  thetalab sweep model.hidden=25,50,100 train.lambda=0.1,0.3,1,3 train.max_iter=50,100,200
  thetalab sweep 'model.hidden=[50],[50,25]' 'train.seed=range(3)'
  thetalab sweep 'train.lambda=tag(log,interval(0.01,10))' sweep.trials=20
  thetalab sweep sweep=lambda sweep.folds=5

Named sweeps: grid (the default), table (the default for that recipe), lambda,
learning_curve, search. sweep.jobs=N sets the number of workers, and sweep.ray=ADDRESS
uses a Ray cluster. The same command resumes."""


def run_arguments(parser: ArgumentParser) -> None:
    parser.epilog, add = RUN, parser.add_argument
    add("overrides", nargs="*", metavar="KEY=VALUE", help="Hydra overrides")
    add("--out", type=Path, metavar="DIR", help="default: a new folder in outputs/")
    add("--force", action="store_true", help=FORCE)
    add("-m", "--multirun", action="store_true", help="a whole run for each value, in turn")
    add("--from", dest="origin", metavar="RUN", help=f"repeat a run: {A_RUN}")
    add("-c", "--cfg", choices=["job"], help="print the composed config, and run nothing")


def run(arguments: Namespace) -> None:
    overrides, origin = arguments.overrides, arguments.origin
    if arguments.multirun:
        if origin is not None or arguments.cfg:
            raise InputError("--from and --cfg are for one run, and cannot go with --multirun")
        return _multirun(overrides, arguments.out, arguments.force)
    config = Composer().config(overrides) if origin is None else repeated(origin, overrides)
    if arguments.cfg:
        return say(config.yaml(*SECTIONS).rstrip())
    if config.sweep.axes:
        log.info("Note: this is one run. `thetalab sweep` or `dvc repro` would sweep sweep.axes")
    _run(config, arguments.out, arguments.force)


def print_scores(folder: RunFolder) -> None:
    scores = read_json(folder.metrics)
    print_table(score_table(scores, load_model(folder.model).task.is_rare))
    if (unpenalised := scores["train"]["unpenalised_cost"]) != scores["train"]["cost"]:
        say(f"Only the training cost has the penalty; without it, it is {unpenalised:.6f}.")
    say("")
    for line in folder.verdict():
        log.warning("%s", line.removeprefix(WARNING)) if line.startswith(WARNING) else say(line)


def _run(config: Config, out: Path | None, force: bool) -> dict[str, Answers]:
    with cache.in_use():
        data = cached_data(config)
        with (folder := RunFolder(out or _new_folder(), data)).locked():
            folder.claim("run", input_files(config), force)
            answers = stages.all_but_track(config, folder)
            print_scores(folder)
            say(f"Results: {folder.path}")
            stages.log_run(config, folder)
    return answers


def _multirun(overrides: list[str], out: Path | None, force: bool) -> None:
    space = Space(overrides, named=False)
    if space.is_search or space.options.folds:
        raise InputError("--multirun has no intervals and no folds: use `thetalab sweep`")
    with cache.in_use():
        trials = Planner().trials(space.points())  # it refuses a bad value before the first run
        folder, outcomes = RunFolder(out or _new_folder()), []
        inputs = [path for trial in trials for path in input_files(trial.config)]
        with output_file(folder / "summary.csv", inputs, force):
            for n, trial in enumerate(trials):
                log.info("\nRun %d of %d: %s", n + 1, len(trials), trial.name)
                if answers := _run(trial.config, folder / str(n), force).get("validation"):
                    scores = read_json(folder / f"{n}/metrics.json")
                    outcomes.append(Outcome.of(trial, scores, answers))
            if len(outcomes) < len(trials):
                why = "Without validation rows, runs are not ranked"
                return say(f"{why}. `thetalab sweep` holds some out.")
            write_summary(folder / "summary.csv", settings := compared(outcomes))
    say("")
    print_table(leaderboard(folder, trials[0].metric))
    say("\n" + "\n".join(verdict(space, settings, {}, 0)))


def _new_folder() -> Path:
    name = time.strftime("%Y-%m-%d_%H-%M-%S")
    for n in count(1):
        with suppress(FileExistsError):
            (folder := outputs() / (name if n == 1 else f"{name}_{n}")).mkdir()
            break
    return folder


def sweep_arguments(parser: ArgumentParser) -> None:
    parser.epilog, add = SWEEP, parser.add_argument
    add("overrides", nargs="*", metavar="KEY=A,B,C", help="Hydra's sweep syntax")
    add("--out", type=Path, metavar="DIR", help="default: a folder in outputs/")
    add("--force", action="store_true", help=FORCE)
    add("--adopt", action="store_true", help="write the winner's settings into params.yaml")
    add("--dry-run", action="store_true", help="list the trials, and run none")


def sweep(arguments: Namespace) -> int:
    if arguments.dry_run:
        _list(Space(arguments.overrides))
        return 0
    if arguments.adopt and not is_project(checkout()):
        raise InputError("--adopt needs a project's params.yaml: make one with `thetalab init`")
    result = run_sweep(arguments.overrides, arguments.out, arguments.force)
    if result.reused:
        say(f"Reused {result.reused} trials that had already finished.", sys.stderr)
    if result.settings:
        print_leaderboard(result.folder)
        (_adopt if arguments.adopt else _say_how_to_adopt)(result.settings[0].best.point)
    say(f"\nResults: {result.folder.path}")
    if result.links:
        say("In MLflow:" if is_served() else "In MLflow, once `thetalab ui` runs:")
    for title, link in result.links.items():
        say(f"  {title}: {link}")
    if result.failures:
        say(f"\nFailed trials: {len(result.failures)}", sys.stderr)
    for failure in result.failures:
        say(f"  {failure.trial.name}: {failure.error}", sys.stderr)
    return 1 if result.failures else 0


def print_leaderboard(folder: RunFolder) -> None:
    notes = SweepNotes.read(folder.path) or SweepNotes()
    print_table(table := leaderboard(folder, METRICS[notes.metric]), LEADERS)
    if len(table.rows) > LEADERS:
        say(f"… and {len(table.rows) - LEADERS} more, in summary.csv")
    say("\n" + "\n".join(notes.verdict))


def _list(space: Space) -> None:
    points = space.extremes() if space.is_search else space.points()
    folds = f", each on {space.options.folds} folds" if space.options.folds else ""
    rows = [list(map(Cell, (str(n), *point.values.values()))) for n, point in enumerate(points, 1)]
    print_table(Table(["", *space.axes], rows))
    if space.is_search:
        say(f"The search will choose {space.options.trials} settings between those ends{folds}.")
    else:
        say(f"{len(points)} trials{folds}.")


def _adopt(winner: Point) -> None:
    """The axes go, or `dvc repro` would sweep them again."""
    path = checkout() / "params.yaml"
    now = Config.of(read_params(path))
    wanted, had = winner.config.as_written(), now.as_written()
    values = {key: value for key, value in wanted.items() if key not in had or had[key] != value}
    set_params(path, values | ({"sweep.axes": []} if now.sweep.axes else {}))
    keys = ", ".join(values) or "no other value"
    say(f"Set {keys} in {path}. `dvc repro` now trains the winner.")


def _say_how_to_adopt(winner: Point) -> None:
    say("To make it the pipeline's setting, run this sweep again with --adopt.")
    if all(lines := list(map(for_dvc, winner.overrides))):  # Hydra's grammar lacks some names
        flags = [word for line in lines for word in ("-S", str(line))]
        say(f"Or try it as an experiment:\n  {shlex.join(['dvc', 'exp', 'run', *flags])}")
