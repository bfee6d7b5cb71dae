"""The `thetalab` command.

A subcommand's module is imported only when the subcommand is named, so that help is instant. In
that module, `NAME_arguments(parser)` declares the arguments, and `NAME(arguments)` does the work.
"""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from thetalab import __version__
from thetalab.cli.console import reporting

COMMANDS = {
    "run": ("run", "prepare, check, train, evaluate and track, without DVC"),
    "inspect": ("inspect", "show each column's role, without training"),
    "sweep": ("sweep", "compare settings in parallel, and pick the best"),
    "ui": ("results", "show the runs in MLflow, on 127.0.0.1"),
    "predict": ("predict", "give a model's answers for tables and pictures"),
    "export": ("results", "write a model for Octave, MATLAB or ONNX Runtime"),
    "compare": ("compare", "tell whether a new model is better than an old one"),
    "register": ("register", "give a run's model a name in MLflow's registry"),
    "report": ("results", "write runs or a sweep as one HTML file that needs no network"),
    "clean": ("project", "free outputs/cache, and say how much that was"),
    "check": ("check", "run your own code for the course's exercises against ours"),
    "draw": ("results", "draw digits for a model, on a page at 127.0.0.1"),
    "init": ("project", "make a new project, ready for dvc repro"),
}
"""Each subcommand's module in cli/, and its summary."""


def main(argv: Sequence[str] | None = None) -> None:
    """Run the subcommand that the first word names."""
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or words[0] not in COMMANDS:
        _overview().parse_args(words or ["--help"])
    name, *rest = words
    module, summary = COMMANDS[name]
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
    """Return the parser that lists the subcommands, without loading any of them."""
    about = "The neural network of Andrew Ng's Machine Learning course, as a pipeline."
    parser = argparse.ArgumentParser("thetalab", description=about)
    parser.add_argument("--version", action="version", version=f"thetalab {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (_, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser
