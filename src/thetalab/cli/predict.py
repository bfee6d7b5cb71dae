"""thetalab predict"""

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
from thetalab.data.columns import Column, Role, name_key
from thetalab.data.options import ReadOptions
from thetalab.figures.weights import save_grid
from thetalab.model.inputs import Query, doubt, read_query
from thetalab.model.model import Model
from thetalab.model.scoring import reasons, scores_on
from thetalab.report.tables import score_table
from thetalab.runs.stored import find_model
from thetalab.tasks.metrics import METRICS, Answers
from thetalab.tasks.task import Classification, Regression

SEEN = 100  # images that --seen draws
EXAMPLES = """examples:
  thetalab predict results/model.npz seven.png --seen seen.png
  thetalab predict results table.csv --explain 3 > predictions.csv
  thetalab predict results test.csv --submission > submission.csv

It prints CSV with the columns source, label and probability, and, on standard error,
the scores for files that have labels."""

Row = tuple[object, ...]
Printed = tuple[Row, Iterator[Row]]
Columns = list[tuple[str, Sequence[object]]]


def predict_arguments(parser: ArgumentParser) -> None:
    parser.epilog, add = EXAMPLES, parser.add_argument
    add("model", metavar="MODEL", help=A_MODEL)
    add("files", nargs="+", metavar="FILE", help="a table, picture or folder")
    add("--labels", metavar="FILE", help="labels kept in another file")
    add("--label-column", metavar="COLUMN", help="a name, or a position from 0")
    add("--decimal", choices=[".", ","], help="for a table that leaves it open")
    add("--transpose", action="store_true", help="for EMNIST's images")
    add("--seen", type=Path, metavar="PNG", help="draw what the network saw")
    add("--encoding", metavar="NAME", help="for a file that is not UTF-8")
    add("--sheet", metavar="NAME", help="for a workbook with several")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")
    add("--submission", action="store_true", help="just the id and the answer")
    add("--all-probabilities", action="store_true", help="a column for each class")
    add("--keep", action="append", default=[], metavar="COLUMN", help="copy it; can be repeated")
    add("--explain", type=int, metavar="N", help="each row's N weightiest columns")
    add("--interval", type=float, metavar="SHARE", help="low and high, which hold that share")
    add("--force", action="store_true", help="go on though a column has changed, or PNG exists")


def predict(arguments: Namespace) -> int:
    """A file that cannot be used is reported, and does not stop the others."""
    model, png = find_model(arguments.model), arguments.seen
    _check(arguments, model)
    seen: list[Array] = []
    printed: Row = ()
    status = 0
    with output_file(png, map(Path, arguments.files), arguments.force) if png else nullcontext():
        for name in arguments.files:
            try:
                query = _read(name, model, arguments)
                header, rows = _table(name, query, model, arguments)
                if printed not in ((), header):
                    raise InputError(f"{name} would have other columns than the files before it")
            except InputError as error:
                say(f"Error: {error}", sys.stderr)
                status = 2
                continue
            print_csv(chain([] if printed else [header], rows))
            printed = header
            seen += [dense(query.X[:SEEN], "--seen").copy()] if png else []
        if seen:
            save_grid(png, model.images(np.vstack(seen)[:SEEN]))
    return status


def _check(arguments: Namespace, model: Model) -> None:
    if arguments.seen and (not model.image or arguments.seen.suffix.lower() != ".png"):
        raise InputError("--seen needs a model of images, and a name that ends in .png")
    if arguments.all_probabilities and not model.task.labels:
        raise InputError("--all-probabilities needs classes, and this model is a regression")
    if arguments.explain is not None and (arguments.explain < 1 or model.schema.image):
        raise InputError("--explain needs a number of columns from 1, and a model of columns")
    if arguments.interval is not None and (model.task.labels or not 0 < arguments.interval < 1):
        raise InputError("--interval needs a share between 0 and 1, and a regression")


def _read(name: str, model: Model, arguments: Namespace) -> Query:
    keys = ("labels", "label_column", "decimal", "encoding", "sheet", "date_format")
    options = ReadOptions(keep=tuple(arguments.keep), **{k: getattr(arguments, k) for k in keys})
    query = read_query(Path(name), model, options, arguments.transpose)
    if arguments.keep and not query.cells:
        raise InputError(f"--keep needs a table, and {name} is not one")
    changed, shifted = drift.compare(query.X, model.schema.columns)
    if changed and not arguments.force:
        how = "Mend the file, or add --force to go on all the same"
        raise InputError(f"{name}: {'; '.join(changed)}. Has a unit or a meaning changed? {how}")
    for line in changed:
        log.warning("%s: %s", name, line)
    for line in shifted:
        log.info("Note: %s: %s", name, line)
    return query


def _table(name: str, query: Query, model: Model, arguments: Namespace) -> Printed:
    """The header, and the rows."""
    said, confidences = _decide(query, model)
    _print_scores(name, query, model, said)
    names, answers = model.task.names, model.task.spelt(said).tolist()
    ids = [c for c in model.schema.columns if c.role is Role.id and c.name in query.cells]
    asked = set(map(name_key, arguments.keep))
    unasked = (c for c in model.schema.columns if not asked & {name_key(c.name), str(c.position)})
    left_out = {column.name for column in unasked}
    if arguments.submission:
        columns = _submission(query, model, ids, answers)
        left_out.add(columns[0][0])
    else:
        columns = [("source", query.sources), ("label", answers)]
        columns += [("probability", [f"{p:.4f}" for p in confidences])] if names else []
    columns += [(k, cells.tolist()) for k, cells in query.cells.items() if k not in left_out]
    columns += _more_columns(query, model, arguments)
    header: Row = tuple(heading for heading, _ in columns)
    rows: Iterator[Row] = zip(*(cells for _, cells in columns), strict=True)
    if arguments.all_probabilities:  # found again as they are printed: there may be very many
        each = chain.from_iterable(map(model.probabilities, model.blocks(query.X)))
        rows = ((*row, *(f"{x:.6g}" for x in p)) for row, p in zip(rows, each, strict=True))
        header += tuple(f"probability_{name}" for name in names)
    return header, rows


def _more_columns(query: Query, model: Model, arguments: Namespace) -> Columns:
    task, is_plain = model.task, not arguments.submission
    columns: Columns = []
    is_wanted = is_plain and not arguments.all_probabilities
    if isinstance(task, Classification) and task.units == 2 and is_wanted:
        p = model.probabilities(np.concatenate(list(model.blocks(query.X))))[:, task.positive]
        columns.append((f"probability_{task.names[task.positive]}", [f"{x:.6f}" for x in p]))
    if isinstance(task, Regression) and arguments.interval:
        ends = task.bounds(np.concatenate(list(model.blocks(query.X))), arguments.interval)
        columns += zip(("low", "high"), (task.spelt(end).tolist() for end in ends), strict=True)
    if is_plain and any(column.summary for column in model.schema.columns):
        columns.append(("unusual", drift.unusual(query.X, model.schema.columns)))
    if arguments.explain:
        each = reasons(model, dense(query.X, "--explain"), arguments.explain)
        columns += [(f"reason_{n}", texts) for n, texts in enumerate(each, start=1)]
    return columns


def _decide(query: Query, model: Model) -> tuple[Array, list[float]]:
    """The encoded answers and, for classes, their probabilities. It warns of unsure pictures."""
    said: list[Array] = []
    confidences: list[float] = []
    for z in model.blocks(query.X):
        said.append(model.task.decide(z, model.network.output))
        if model.task.labels:
            probabilities = model.probabilities(z)
            for i, p in enumerate(probabilities if query.are_pictures else (), len(confidences)):
                if why := doubt(model, query.X[i : i + 1], p):
                    log.warning("%s: unsure: %s", query.sources[i], why)
            confidences += probabilities[np.arange(len(z)), said[-1]].tolist()
    return np.concatenate(said), confidences


def _print_scores(name: str, query: Query, model: Model, said: Array) -> None:
    if query.y is None:
        return
    rows = np.arange(len(said))[query.labelled]
    metric, right = METRICS["accuracy" if model.task.labels else "rmse"], query.y == said[rows]
    counts = f" ({right.sum()} of {len(rows)})" if model.task.labels else ""
    score = metric.show(metric.of(Answers(query.y, said[rows], baseline=0)))
    log.info("%s: %s %s%s", name, metric.name, score, counts)
    known = query.y >= 0 if model.task.labels else np.full(len(rows), True)
    if unknown := np.sum(~known):
        what = "have a label that the model does not know, and are left out below"
        log.warning("%s: %d rows %s", name, unknown, what)
    if scores := scores_on(model, query.X, rows[known], query.y[known]):
        print_table(score_table({name: scores}, model.task.is_rare), file=sys.stderr)


def _submission(query: Query, model: Model, ids: list[Column], answers: list[object]) -> Columns:
    label = model.schema.label_column
    label = label if isinstance(label, str) else "label"
    if ids:
        return [(ids[0].name, query.cells[ids[0].name].tolist()), (label, answers)]
    numbers = range(1, len(answers) + 1)
    if model.schema.image:  # as Kaggle's digits have it
        return [("ImageId", numbers), (label.capitalize(), answers)]
    return [("id", numbers), (label, answers)]
