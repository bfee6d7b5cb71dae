"""`thetalab inspect`: how a file would be read and split, without training on it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from thetalab.base.errors import InputError, log
from thetalab.base.findings import log_findings
from thetalab.cli.console import print_csv
from thetalab.config.grammar import quoted
from thetalab.config.overrides import Composer
from thetalab.config.schema import escaped
from thetalab.data.columns import Column, Role
from thetalab.data.dataset import Dataset
from thetalab.data.load import read_source
from thetalab.data.splits import split, split_findings

INSPECT = """examples:
  thetalab inspect titanic.csv data.label_column=Survived
  thetalab inspect titanic.csv data.label_column=Survived data.roles.Pclass=category
  thetalab inspect march.csv april.csv

It prints CSV with the columns column, role, missing and note."""


def inspect_arguments(parser: ArgumentParser) -> None:
    parser.epilog = INSPECT
    parser.add_argument("file", metavar="FILE", help="a table, a folder of them, or several tables")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="data. keys, as for run")


def inspect(arguments: Namespace) -> None:
    """Print a file's columns. If the label is unclear it only warns, so that one can be chosen."""
    # The parser cannot tell further files from keys. A partition's name, such as month=4, has an =.
    more = [word for word in arguments.overrides if "=" not in word or Path(word).exists()]
    keys = [word for word in arguments.overrides if word not in more]
    files = ",".join(quoted(escaped(name)) for name in [arguments.file, *more])
    source = f"[{files}]" if more else files
    config = Composer().config([*keys, f"data.source={source}"])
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
