"""`thetalab predict`: a model's answers for files, printed as CSV."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import chain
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
from thetalab.model.inputs import Query, doubt, read_query
from thetalab.model.model import Model
from thetalab.model.scoring import scores_on
from thetalab.report.tables import score_table
from thetalab.runs.addresses import load_model
from thetalab.tasks.metrics import METRICS, Answers
from thetalab.tasks.task import Classification, Regression

NAMED = 5  # unsure pictures that the warning names
SEEN = 100  # images that --seen draws
EXAMPLES = """examples:
  thetalab predict results/model.npz seven.png --seen seen.png
  thetalab predict results table.csv --explain 3 > predictions.csv
  thetalab predict results test.csv --submission > submission.csv

It prints CSV with the columns source, label and probability, and, on standard error,
the scores for files that have labels."""

Row = tuple[object, ...]
Columns = list[tuple[str, Sequence[object]]]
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
    printed_header: Row = ()
    status = 0
    with output_file(png, map(Path, arguments.files), arguments.force) if png else nullcontext():
        for name in arguments.files:
            try:
                query = _read(name, model, arguments)
                header, rows = _table(name, query, model, arguments)
                if printed_header not in ((), header):
                    raise InputError(f"{name} gives other columns than the files before it")
            except InputError as error:
                say(f"Error: {error}", sys.stderr)
                status = 2
                continue
            print_csv(chain([] if printed_header else [header], rows))
            printed_header = header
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


def _table(
    name: str, query: Query, model: Model, arguments: Namespace
) -> tuple[Row, Iterator[Row]]:
    """Make the header and the rows to print for one file."""
    predicted, confidences = _decide(query, model)
    if query.are_pictures and model.task.labels:
        _warn_of_unsure(query, model)
    _print_scores(name, query, model, predicted)
    answers = model.task.spelt(predicted).tolist()
    if arguments.submission:
        columns = _submission(query, model, answers)
    else:
        columns = [("source", query.sources), ("label", answers)]
        if model.task.labels:
            columns.append(("probability", [f"{p:.4f}" for p in confidences]))
    kept = _kept_columns(query, model, arguments.keep)
    columns += [column for column in kept if column[0] != columns[0][0] or not arguments.submission]
    columns += _more_columns(query, model, arguments)
    header: Row = tuple(heading for heading, _ in columns)
    rows: Iterator[Row] = zip(*(cells for _, cells in columns), strict=True)
    if arguments.all_probabilities:  # computed again as they are printed: there may be very many
        each = chain.from_iterable(map(model.probabilities, model.blocks(query.X)))
        rows = ((*row, *(f"{x:.6g}" for x in p)) for row, p in zip(rows, each, strict=True))
        header += tuple(f"probability_{label}" for label in model.task.names)
    return header, rows


def _kept_columns(query: Query, model: Model, keep: list[str]) -> Columns:
    """Copy the columns that --keep names. The query also holds the training table's ids."""
    asked = set(map(name_key, keep))
    unasked = {
        column.name
        for column in model.schema.columns
        if not asked & {name_key(column.name), str(column.position)}
    }
    return [(name, cells.tolist()) for name, cells in query.cells.items() if name not in unasked]


def _more_columns(query: Query, model: Model, arguments: Namespace) -> Columns:
    """Make the columns that only some models have, or that a flag asks for."""
    task = model.task
    columns: Columns = []
    is_wanted = not (arguments.submission or arguments.all_probabilities)
    if isinstance(task, Classification) and task.units == 2 and is_wanted:
        p = model.probabilities(np.concatenate(list(model.blocks(query.X))))[:, task.positive]
        columns.append((f"probability_{task.names[task.positive]}", [f"{x:.6f}" for x in p]))
    if isinstance(task, Regression) and arguments.interval:
        ends = task.bounds(np.concatenate(list(model.blocks(query.X))), arguments.interval)
        columns += zip(("low", "high"), (task.spelt(end).tolist() for end in ends), strict=True)
    if not arguments.submission and any(column.summary for column in model.schema.columns):
        columns.append(("unusual", drift.unusual(query.X, model.schema.columns)))
    if arguments.explain:
        each = reasons(model, dense(query.X, "--explain"), arguments.explain)
        columns += [(f"reason_{n}", texts) for n, texts in enumerate(each, start=1)]
    return columns


def _decide(query: Query, model: Model) -> tuple[Array, list[float]]:
    """Find the encoded answers and, for classes, their probabilities."""
    blocks: list[Array] = []
    confidences: list[float] = []
    for z in model.blocks(query.X):
        blocks.append(model.task.decide(z, model.network.output))
        if model.task.labels:
            probabilities = model.probabilities(z)
            confidences += probabilities[np.arange(len(z)), blocks[-1]].tolist()
    return np.concatenate(blocks), confidences


def _warn_of_unsure(query: Query, model: Model) -> None:
    """Give one warning, which counts the unsure pictures and names the least sure."""
    probabilities = model.probabilities(np.concatenate(list(model.blocks(query.X))))
    unsure = [
        f"{query.sources[i]}: unsure: {why}"
        for i in np.argsort(probabilities.max(axis=1))
        if (why := doubt(model, query.X[i], probabilities[i]))
    ]
    if unsure:
        count = f"{len(unsure):,} of {len(probabilities):,} answers are unsure, starting with:"
        lines = [count, *unsure[:NAMED]] if len(unsure) > 1 else unsure
        log.warning("%s", "\n  ".join(lines))


def _print_scores(name: str, query: Query, model: Model, predicted: Array) -> None:
    """Score the labelled rows that the model was not trained on."""
    if query.y is None:
        return
    is_new = ~model.has_seen(query.X)[query.labelled]
    if not is_new.all():
        what = "labelled rows were in the model's training data, and are left out of the scores"
        log.warning("%s: %s of its %s %s", name, f"{np.sum(~is_new):,}", f"{len(is_new):,}", what)
    if not is_new.any():
        return
    rows = np.arange(len(predicted))[query.labelled][is_new]
    y = query.y[is_new]
    metric = METRICS["accuracy" if model.task.labels else "rmse"]
    score = metric.show(metric.of(Answers(y, predicted[rows], baseline=0)))
    counts = f" ({np.sum(y == predicted[rows])} of {len(rows)})" if model.task.labels else ""
    log.info("%s: %s %s%s", name, metric.name, score, counts)
    is_known = y >= 0 if model.task.labels else np.full(len(y), True)
    if not is_known.all():
        what = "have a label that the model does not know, and are left out below"
        log.warning("%s: %d rows %s", name, np.sum(~is_known), what)
    if scores := scores_on(model, query.X, rows[is_known], y[is_known]):
        print_table(score_table({name: scores}, model.task.is_rare), file=sys.stderr)


def _submission(query: Query, model: Model, answers: list[object]) -> Columns:
    """Make the two columns of a Kaggle submission, under the training file's headings."""
    heading = model.schema.label_column
    label = heading if isinstance(heading, str) else "label"
    for column in model.schema.columns:
        if column.role is Role.id and column.name in query.cells:
            return [(column.name, query.cells[column.name].tolist()), (label, answers)]
    numbers = range(1, len(answers) + 1)
    if model.schema.image:  # as Kaggle's digits have it
        return [("ImageId", numbers), (label.capitalize(), answers)]
    return [("id", numbers), (label, answers)]
