"""The `thetalab` command, and what the scripts in pipeline/ run.

A subcommand's module loads only when it is named, so help is instant and Ctrl-C is caught.
There, `NAME_arguments(parser)` declares what it takes, and `NAME(arguments)` does it.
"""

import argparse
import os
import sys
import threading
import time
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from thetalab import __version__
from thetalab.base.errors import InputError
from thetalab.base.ownership import has_ended, owner
from thetalab.cli.console import interrupt, reporting

COMMANDS = {
    "run": ("run", "prepare, check, train, evaluate and track, without DVC"),
    "inspect": ("project", "show each column's role, without training"),
    "sweep": ("run", "compare settings in parallel, and pick the best"),
    "ui": ("results", "show the runs in MLflow, on 127.0.0.1"),
    "predict": ("predict", "give a model's answers for tables and pictures"),
    "export": ("results", "write a model for Octave, MATLAB or ONNX Runtime"),
    "register": ("results", "give a run's model a name in MLflow's registry"),
    "report": ("results", "write runs or a sweep as one HTML file that needs no network"),
    "clean": ("project", "free outputs/cache, and say how much that was"),
    "check": ("check", "run your own code for the course's exercises against ours"),
    "draw": ("results", "draw digits for a model, on a page at 127.0.0.1"),
    "init": ("project", "make a new project, ready for dvc repro"),
}


def main(argv: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or words[0] not in COMMANDS:
        _overview().parse_args(words or ["--help"])
    (name, *rest), (module, summary) = words, COMMANDS[words[0]]
    with reporting():
        home = import_module(f"thetalab.cli.{module}")
        parser = argparse.ArgumentParser(
            f"thetalab {name}",
            description=f"{summary[0].upper()}{summary[1:]}.",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        getattr(home, f"{name}_arguments")(parser)
        sys.exit(getattr(home, name)(parser.parse_intermixed_args(rest)))


def _overview() -> argparse.ArgumentParser:
    about = "The neural network of Andrew Ng's Machine Learning course, as a pipeline."
    parser = argparse.ArgumentParser("thetalab", description=about)
    parser.add_argument("--version", action="version", version=f"thetalab {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (_, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def stage(name: str) -> None:
    with reporting():
        if "DVC_STAGE" in os.environ:
            threading.Thread(target=_end_with, args=(owner(),), daemon=True).start()
        from thetalab.pipeline import STAGES, run_stage
        from thetalab.runs.folder import RunFolder

        if name not in STAGES:
            raise InputError(f"the stages are {', '.join(STAGES)}, and not {name!r}")
        run_stage(name, folder := RunFolder(Path("results")))
        if name == "evaluate":
            from thetalab.cli.run import print_scores

            print_scores(folder)
        elif name == "tune" and (folder / "tune/summary.csv").exists():
            from thetalab.cli.run import print_leaderboard

            print_leaderboard(RunFolder(folder / "tune"))


def _end_with(dvc: str) -> None:
    """Or else the stage would write into the next run's results."""
    while not has_ended(dvc):
        time.sleep(0.2)
    interrupt()
