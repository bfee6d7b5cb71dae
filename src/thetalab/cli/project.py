"""The commands that start and look after a project: init, inspect and clean."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np
from filelock import Timeout
from rich.filesize import decimal

from thetalab.base.errors import InputError, listed, log
from thetalab.base.findings import log_findings
from thetalab.base.paths import outputs
from thetalab.cli.console import print_csv, say
from thetalab.config.decisions import decided_values
from thetalab.config.grammar import quoted
from thetalab.config.overrides import Composer
from thetalab.config.project import add_data, create_project, set_params
from thetalab.config.schema import Flat, defaults, escaped
from thetalab.data.columns import Column, Role
from thetalab.data.dataset import Dataset
from thetalab.data.load import read_source
from thetalab.data.splits import split, split_findings
from thetalab.pipeline.upgrade import upgrade_project
from thetalab.runs import cache

INSPECT = """examples:
  thetalab inspect titanic.csv data.label_column=Survived
  thetalab inspect titanic.csv data.label_column=Survived data.roles.Pclass=category

It prints CSV with the columns column, role, missing and note."""


def init_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "folder",
        type=Path,
        metavar="DIR",
        help="the project's folder; nothing is overwritten",
    )
    add("--data", type=Path, metavar="FILE", help="a table or a folder of pictures, to copy there")
    add("--label", metavar="COLUMN", help="the table's column to predict")
    add("--upgrade", action="store_true", help="bring its dvc.yaml, pipeline/ and conf/ up to date")
    add("overrides", nargs="*", metavar="KEY=VALUE", help="more values for params.yaml")


def init(arguments: Namespace) -> None:
    """Make a project. With a table, write what was decided about it into params.yaml."""
    folder = arguments.folder
    file = arguments.data
    overrides = arguments.overrides
    if arguments.upgrade:
        if file or overrides or arguments.label:
            raise InputError("--upgrade leaves the settings as they are, so it takes only DIR")
        changed = [name.as_posix() for name in upgrade_project(folder)]
        if not changed:
            return say("The project is up to date.")
        return say(f"Changed {listed(changed)}. Review that with `git diff`, then run `dvc repro`.")
    if arguments.label and not file:
        raise InputError("--label names a column of the table that --data gives")
    values = _values_for(file, arguments.label, overrides) if file else _changed_by(overrides)
    create_project(folder, file)
    if file:
        values["data.source"] = escaped(add_data(folder, file))
    if values:
        set_params(folder / "params.yaml", values)
    say(f"Next: cd {shlex.quote(str(folder))} && dvc repro")
    say("`dvc exp run` needs a first commit: git add . && git commit -m 'Start the project'")


def _values_for(file: Path, label: str | None, overrides: list[str]) -> Flat:
    """Read the data before anything is made, and return its recipe and what was decided."""
    naming = [f"data.label_column={quoted(escaped(label))}"] if label else []
    overrides = [_source(str(file)), *naming, *overrides]
    options = Composer(defaults()).config(["experiment=table", *overrides]).data
    dataset = read_source(options)
    recipe = "pictures" if dataset.image and file.is_dir() else "table"
    values = _changed_by([f"experiment={recipe}", *overrides])
    values.setdefault("data.label_column", escaped(dataset.label_column))
    if dataset.y is None:
        return values
    return values | decided_values(dataset, split(dataset, options))


def _changed_by(overrides: list[str]) -> Flat:
    """Return the values that these overrides change from their defaults."""
    usual = defaults()
    values = Composer(usual).config(overrides).as_written()
    return {key: value for key, value in values.items() if value != usual.get(key)}


def _source(name: str) -> str:
    """Return the override that makes this file the data."""
    return f"data.source={quoted(escaped(name))}"


def inspect_arguments(parser: ArgumentParser) -> None:
    parser.epilog = INSPECT
    parser.add_argument("file", metavar="FILE", help="a table")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="data. keys, as for run")


def inspect(arguments: Namespace) -> None:
    """Print a file's columns. If the label is unclear it only warns, so that one can be chosen."""
    config = Composer().config([*arguments.overrides, _source(arguments.file)])
    dataset = read_source(config.data, need_label=False)
    rows = [
        (c.name, c.shown_role, c.missing, c.note) for c in dataset.columns or _of_arrays(dataset)
    ]
    print_csv([("column", "role", "missing", "note"), *rows])
    task = "no labels" if dataset.y is None else dataset.task
    log.info("%s rows; %s features; %s", f"{dataset.X.shape[0]:,}", f"{dataset.X.shape[1]:,}", task)
    # The table above already says which columns are left out.
    findings = [found for found in dataset.findings if found.kind != "left_out"]
    if dataset.y is not None:
        try:
            splits = split(dataset, config.data)
            log.info("Split %s", splits.reason or "at random")
            findings += split_findings(splits, dataset)
        except InputError as error:
            log.warning("%s", error)
    log_findings(findings)


def _of_arrays(dataset: Dataset) -> list[Column]:
    """Describe X's columns and y, for a file that is no table."""
    width = dataset.X.shape[1]
    columns = [Column(str(j), j, Role.number) for j in range(width)]
    if dataset.y is None:
        return columns
    regression = dataset.task == "regression"
    note = "a quantity, for regression" if regression else f"{len(np.unique(dataset.y)):,} classes"
    return [*columns, Column("y", width, Role.label, note=note)]


def clean_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="only say how much")


def clean(arguments: Namespace) -> None:
    """Empty the cache, and say how much room that freed."""
    try:
        freed = cache.clean(arguments.dry_run)
    except Timeout:
        return say("Freed nothing: a running command uses the cache. Try again when it has ended.")
    verb = "Would free" if arguments.dry_run else "Freed"
    say(f"{verb} {decimal(freed)} in {outputs() / 'cache'}")
