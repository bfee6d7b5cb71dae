"""The commands that start and look after a project: `thetalab init` and `clean`."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from filelock import Timeout
from rich.filesize import decimal

from thetalab.base.errors import InputError, listed
from thetalab.base.paths import outputs
from thetalab.cli.console import say
from thetalab.config.decisions import decided_values
from thetalab.config.grammar import quoted
from thetalab.config.overrides import Composer
from thetalab.config.params_file import set_params
from thetalab.config.project import add_data, create_project
from thetalab.config.schema import Flat, defaults, escaped
from thetalab.data.load import read_source
from thetalab.data.splits import split
from thetalab.pipeline.upgrade import upgrade_project
from thetalab.runs import cache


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
    overrides = [f"data.source={quoted(escaped(str(file)))}", *naming, *overrides]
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
