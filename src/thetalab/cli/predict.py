"""`thetalab predict`: a model's answers for files, printed as CSV."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from thetalab.base.arrays import Array, dense
from thetalab.base.errors import InputError, log
from thetalab.base.ownership import output_file
from thetalab.cli.console import A_MODEL, print_csv, print_table, say
from thetalab.data import drift
from thetalab.data.columns import Role, name_key
from thetalab.data.options import ReadOptions
from thetalab.figures.weights import save_grid
from thetalab.model.explanations import reasons
from thetalab.model.model import Model
from thetalab.model.pictures import doubt
from thetalab.model.queries import Query, read_query
from thetalab.model.scoring import scores_of
from thetalab.network.examples import Examples
from thetalab.report.tables import score_table
from thetalab.runs.addresses import load_model
from thetalab.tasks.metrics import METRICS, Answers, Scores
from thetalab.tasks.task import Regression

NAMED = 5  # unsure pictures that the warning names
MAX_CELLS = 10**7  # rows × classes of a file, for its table of scores
SEEN = 100  # images that --seen draws
EXAMPLES = """examples:
  thetalab predict results/model.npz seven.png --seen seen.png
  thetalab predict results table.csv --explain 3 > predictions.csv
  thetalab predict results test.csv --submission > submission.csv

It prints CSV with the columns source, label and probability, and, on standard error,
the scores for files that have labels."""

Columns = list[tuple[str, Iterable[object]]]
"""Each column's heading and cells."""


def predict_arguments(parser: ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add = parser.add_argument
    add("model", metavar="MODEL", help=A_MODEL)
    add("files", nargs="+", metavar="FILE", help="a table, picture or folder")
    add("--labels", metavar="FILE", help="labels kept in another file")
    add("--label-column", metavar="COLUMN", help="a name, or a position from 0")
    add("--decimal", choices=[".", ","], help="the decimal mark, if the table leaves it open")
    add("--transpose", action="store_true", help="swap the images' rows and columns, for EMNIST")
    add("--seen", type=Path, metavar="PNG", help="draw the images as the network saw them")
    add("--encoding", metavar="NAME", help="the encoding of a file that is not UTF-8")
    add("--sheet", metavar="NAME", help="the sheet to read, in a workbook with several")
    add("--date-format", metavar="FORMAT", help="how dates are written, such as %%d/%%m/%%Y")
    add("--submission", action="store_true", help="print just the id and the answer")
    add("--all-probabilities", action="store_true", help="add a column for each class")
    add("--keep", action="append", default=[], metavar="COLUMN", help="copy it; can be repeated")
    add("--explain", type=int, metavar="N", help="add each row's N most influential columns")
    add("--interval", type=float, metavar="LEVEL", help="add a prediction interval, such as 0.9")
    add("--force", action="store_true", help="go on though a column is out of range, or PNG exists")


def predict(arguments: Namespace) -> int:
    """Print the answers for each file. One that cannot be used does not stop the others."""
    model = load_model(arguments.model)
    _check_flags(arguments, model)
    png = arguments.seen
    images: list[Array] = []
    header: tuple[str, ...] = ()
    status = 0
    with output_file(png, map(Path, arguments.files), arguments.force) if png else nullcontext():
        for name in arguments.files:
            try:
                query = _read(name, model, arguments)
                _print_scores(name, query, model)
                _warn_of_unsure(query, model)
                for rows, z in model.blocks(query.X):
                    headings, cells = zip(*_columns(query, rows, z, model, arguments), strict=True)
                    if not header:
                        header = headings
                        print_csv([header])
                    if headings != header:
                        raise InputError(f"{name} gives other columns than the files before it")
                    print_csv(zip(*cells, strict=True))
            except InputError as error:
                say(f"Error: {error}", sys.stderr)
                status = 2
                continue
            for failure in query.failures:
                say(f"Error: {failure}", sys.stderr)
                status = 2
            if png:
                images.append(dense(query.X[:SEEN], "--seen").copy())
        if images:
            save_grid(png, model.images(np.vstack(images)[:SEEN]))
    return status


def _check_flags(arguments: Namespace, model: Model) -> None:
    """Refuse the flags that do not suit this model."""
    if arguments.seen and (not model.image or arguments.seen.suffix.lower() != ".png"):
        raise InputError("--seen needs a model of images, and a name that ends in .png")
    if arguments.all_probabilities and not model.task.labels:
        raise InputError("--all-probabilities needs classes, and this model is a regression")
    if arguments.explain is not None and (arguments.explain < 1 or model.schema.image):
        raise InputError("--explain needs a number from 1 up, and a model that is not of images")
    if arguments.interval is not None and (model.task.labels or not 0 < arguments.interval < 1):
        raise InputError("--interval needs a level between 0 and 1, and a regression")


def _read(name: str, model: Model, arguments: Namespace) -> Query:
    keys = "labels", "label_column", "decimal", "encoding", "sheet", "date_format"
    options = ReadOptions(keep=tuple(arguments.keep), **{k: getattr(arguments, k) for k in keys})
    query = read_query(Path(name), model, options, arguments.transpose, arguments.force)
    if arguments.keep and not query.cells:
        raise InputError(f"--keep needs a table, and {name} is not one")
    return query


def _columns(query: Query, rows: Array, z: Array, model: Model, arguments: Namespace) -> Columns:
    """Make the columns to print for some rows of a file, whose logits are z."""
    task = model.task
    predicted = model.decide(z)
    p = model.probabilities(z)
    answers = task.spelt(predicted).tolist()
    cells = {name: text[rows].tolist() for name, text in query.cells.items()}
    if arguments.submission:
        columns = _submission(model, rows, cells, answers)
    else:
        columns = [("source", query.sources[rows]), ("label", answers)]
        if task.labels:
            columns.append(("probability", _rounded(p[np.arange(len(z)), predicted], ".4f")))
    columns += [(name, cells[name]) for name in _kept(cells, model, arguments.keep)]
    if task.units == 2 and not (arguments.submission or arguments.all_probabilities):
        heading = f"probability_{task.names[task.positive]}"
        columns.append((heading, _rounded(p[:, task.positive], ".6f")))
    if isinstance(task, Regression) and arguments.interval:
        ends = task.bounds(z, arguments.interval)
        columns += zip(("low", "high"), (task.spelt(end).tolist() for end in ends), strict=True)
    if not arguments.submission and any(column.summary for column in model.schema.columns):
        columns.append(("unusual", drift.unusual(query.X[rows], model.schema.columns)))
    if arguments.explain:
        each = reasons(model, dense(query.X[rows], "--explain"), arguments.explain)
        columns += [(f"reason_{n}", texts) for n, texts in enumerate(each, start=1)]
    if arguments.all_probabilities:
        for name, values in zip(task.names, p.T, strict=True):
            columns.append((f"probability_{name}", _rounded(values, ".6g")))
    return columns


def _rounded(values: Array, spec: str) -> list[str]:
    return [format(value, spec) for value in values.tolist()]


def _kept(names: Iterable[str], model: Model, keep: list[str]) -> list[str]:
    """Choose the columns that --keep names. A query also holds the training table's ids."""
    asked = set(map(name_key, keep))
    unasked = {
        column.name
        for column in model.schema.columns
        if not asked & {name_key(column.name), str(column.position)}
    }
    return [name for name in names if name not in unasked]


def _submission(
    model: Model, rows: Array, cells: dict[str, list[object]], answers: list[object]
) -> Columns:
    """Make the two columns of a Kaggle submission, under the training file's headings.

    The id column is taken out of `cells`, so that --keep cannot print it a second time.
    """
    heading = model.schema.label_column
    label = heading if isinstance(heading, str) else "label"
    for column in model.schema.columns:
        if column.role is Role.id and column.name in cells:
            return [(column.name, cells.pop(column.name)), (label, answers)]
    if model.schema.image:  # as Kaggle's digits have it
        return [("ImageId", rows + 1), (label.capitalize(), answers)]
    return [("id", rows + 1), (label, answers)]


def _warn_of_unsure(query: Query, model: Model) -> None:
    """Give one warning, which counts the unsure pictures and names the least sure."""
    if not (query.are_pictures and model.task.labels):
        return
    probabilities = model.probabilities(model.logits(model.inputs(query.X, model.dtype)))
    unsure = [
        f"{query.sources[i]}: unsure: {why}"
        for i in np.argsort(probabilities.max(axis=1))
        if (why := doubt(model, query.X[i], probabilities[i]))
    ]
    count = f"{len(unsure):,} of {len(probabilities):,} answers are unsure, starting with:"
    if unsure:
        log.warning("\n  ".join([count, *unsure[:NAMED]] if len(unsure) > 1 else unsure))


def _print_scores(name: str, query: Query, model: Model) -> None:
    """Score the labelled rows that the model was not trained on.

    A label that the model does not know counts as a mistake in the first line. The table that
    follows needs each label's probability, so it leaves such rows out.
    """
    task = model.task
    if not len(query.labelled):
        return
    is_seen = model.has_seen(query.X)[query.labelled]
    if is_seen.any():
        log.warning(
            f"{name}: {is_seen.sum():,} of its {len(is_seen):,} labelled rows were in the model's "
            "training data, and are left out of the scores"
        )
    if is_seen.all():
        return
    rows = query.labelled[~is_seen]
    y = task.encode(query.labels[~is_seen])
    predicted = np.concatenate([model.decide(z) for _, z in model.blocks(query.X)])[rows]
    metric = METRICS["accuracy" if task.labels else "rmse"]
    counts = f" ({np.sum(y == predicted)} of {len(y)})" if task.labels else ""
    log.info(f"{name}: {metric.name} {metric.show(metric.of(Answers(y, predicted)))}{counts}")
    known = np.flatnonzero((y >= 0) | (not task.labels))
    if len(known) < len(y):
        log.warning(
            f"{name}: {len(y) - len(known)} rows have a label that the model does not know, and "
            "are left out below"
        )
    if 1 < len(known) <= MAX_CELLS / task.units:
        examples = Examples(model.inputs(query.X, model.dtype, rows[known]), task.targets(y[known]))
        scores = scores_of(model.answers(examples), task.kind, with_intervals=True)
        print_table(score_table(Scores({name: scores}), task.is_rare), file=sys.stderr)
