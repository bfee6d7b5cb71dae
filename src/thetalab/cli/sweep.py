"""The command `thetalab sweep`."""

import shlex
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from thetalab.base.errors import InputError
from thetalab.base.paths import checkout, is_project
from thetalab.cli.console import FORCE, print_table, say
from thetalab.config.grammar import for_dvc
from thetalab.config.params_file import set_params
from thetalab.config.schema import Config, defaults, read_params
from thetalab.report.tables import leaderboard
from thetalab.runs.folder import RunFolder
from thetalab.runs.provenance import SweepNotes
from thetalab.sweep.driver import run_sweep
from thetalab.sweep.space import Point, Space
from thetalab.tasks.metrics import METRICS
from thetalab.tracking.address import is_served

LEADERS = 12
SWEEP = """examples:
  thetalab sweep model.hidden=25,50,100 train.lambda=0.1,0.3,1,3 train.max_iter=50,100,200
  thetalab sweep 'model.hidden=[50],[50,25]' 'train.seed=range(3)'
  thetalab sweep 'train.lambda=tag(log,interval(0.01,10))' sweep.trials=20
  thetalab sweep sweep=lambda sweep.folds=5

Named sweeps: grid (the default), table (the default of experiment=table), lambda,
learning_curve, search. sweep.jobs=N sets the number of workers, and sweep.ray=ADDRESS
uses a Ray cluster. The same command resumes."""


def sweep_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `thetalab sweep`."""
    parser.epilog = SWEEP
    add = parser.add_argument
    add("overrides", nargs="*", metavar="KEY=A,B,C", help="the values to try, in Hydra's syntax")
    add_shared_arguments(parser)
    add("--adopt", action="store_true", help="write the winner's settings into params.yaml")
    add("--dry-run", action="store_true", help="list the trials, and run none")


def add_shared_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments that both `thetalab run` and `thetalab sweep` have."""
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help="where to write (default: a folder in outputs/)")
    add("--force", action="store_true", help=FORCE)
    add(
        "--defaults",
        dest="base",
        action="store_const",
        const=defaults(),
        help="start from the default settings, and not from params.yaml",
    )


def sweep(arguments: Namespace) -> int:
    """Run a sweep, and print what it found. The exit status is 1 if any trial failed."""
    space = Space(arguments.overrides, base=arguments.base)
    if arguments.dry_run:
        _list(space)
        return 0
    if arguments.adopt and not is_project(checkout()):
        raise InputError("--adopt needs a project's params.yaml: make one with `thetalab init`")
    result = run_sweep(space, arguments.out, arguments.force)
    if result.settings:
        print_leaderboard(result.folder)
        winner = result.settings[0].best.point
        if arguments.adopt:
            _adopt(winner)
        else:
            _say_how_to_adopt(winner)
    say(f"\nResults: {result.folder.path}")
    if result.links:
        say("In MLflow:" if is_served() else "In MLflow, once `thetalab ui` runs:")
    for title, link in result.links.items():
        say(f"  {title}: {link}")
    for failure in result.failures:
        say(f"Failed: {failure.trial.name}: {failure.error}", sys.stderr)
    return 1 if result.failures else 0


def print_leaderboard(folder: RunFolder) -> None:
    """Print a sweep's best settings and its verdict.

    Args:
        folder: The sweep's folder, as `tune` returns it.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("params.yaml").write_text(
        ...     "{train: {max_iter: 9}, sweep: {axes: ['train.lambda=1,3000'], jobs: 1}}"
        ... )
        >>> with tl.stage() as (config, results):
        ...     tl.print_leaderboard(tl.tune(config, results))
        rank   train.lambda   validation accuracy ...
        Best: lambda=1...
    """
    notes = SweepNotes.read(folder.path) or SweepNotes()
    table = leaderboard(folder, METRICS[notes.metric])
    print_table(table[:LEADERS])
    if len(table) > LEADERS:
        say(f"… and {len(table) - LEADERS} more, in summary.csv")
    say("\n" + "\n".join(notes.verdict))


def _list(space: Space) -> None:
    """Print the trials of a grid, or the ends of a search's intervals."""
    points = space.extremes() if space.is_search else space.points()
    folds = f", each on {space.options.folds} folds" if space.options.folds else ""
    print_table([{"": str(n)} | point.values for n, point in enumerate(points, start=1)])
    if space.is_search:
        say(f"The search will choose {space.options.trials} settings between those ends{folds}.")
    else:
        say(f"{len(points)} trials{folds}.")


def _adopt(winner: Point) -> None:
    """Write the winner into params.yaml. Any axes go, or `dvc repro` would sweep them again."""
    path = checkout() / "params.yaml"
    now = Config.of(read_params(path))
    wanted = winner.config.as_written()
    had = now.as_written()
    values = {key: value for key, value in wanted.items() if key not in had or had[key] != value}
    set_params(path, values | ({"sweep.axes": []} if now.sweep.axes else {}))
    keys = ", ".join(values) or "no other value"
    say(f"Set {keys} in {path}. `dvc repro` now trains the winner.")


def _say_how_to_adopt(winner: Point) -> None:
    """Print the two ways to train the winner in the pipeline."""
    say("To write the winner into params.yaml, run this sweep again with --adopt.")
    lines = list(map(for_dvc, winner.overrides))
    if all(lines):  # DVC's -S cannot express a column's name with a space, for example
        flags = [word for line in lines for word in ("-S", str(line))]
        say(f"Or try it as an experiment:\n  {shlex.join(['dvc', 'exp', 'run', *flags])}")
