"""thetalab predict"""

import logging
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np

from thetalab.base.arrays import Array, dense
from thetalab.base.errors import InputError
from thetalab.base.files import csv_text
from thetalab.cli.console import printable
from thetalab.data.columns import Column, Role, name_key
from thetalab.data.options import ReadOptions
from thetalab.figures.weights import save_grid
from thetalab.model.inputs import Query, read_query
from thetalab.model.model import Model
from thetalab.model.pictures import doubt
from thetalab.runs.finding import find_model
from thetalab.tasks.metrics import METRICS, Answers

SEEN = 100  # images that --seen draws

Row = tuple[object, ...]
Columns = list[tuple[str, Sequence[object]]]

log = logging.getLogger(__name__)


def main(arguments: Namespace) -> int:
    """A file that cannot be used is reported, and does not stop the others."""
    model = find_model(arguments.model)
    if arguments.seen and (not model.image or arguments.seen.suffix.lower() != ".png"):
        raise InputError("--seen needs a model of images, and a name that ends in .png")
    if arguments.all_probabilities and not model.task.labels:
        raise InputError("--all-probabilities needs classes, and this model is a regression")
    options = ReadOptions(
        labels=arguments.labels,
        label_column=arguments.label_column,
        keep=tuple(arguments.keep),
        **{key: getattr(arguments, key) for key in ("decimal", "encoding", "sheet", "date_format")},
    )
    seen: list[Array] = []
    printed: Row = ()
    status = 0
    for name in arguments.files:
        try:
            query = read_query(Path(name), model, options, arguments.transpose)
            if arguments.keep and not query.cells:
                raise InputError(f"--keep needs a table, and {name} is not one")
            said, confidences = _decide(query, model)
            _report(name, query, model, said)
            header, rows = _table(query, model, said, confidences, arguments)
            if printed not in ((), header):
                raise InputError(f"{name} would have other columns than the files before it")
        except InputError as error:
            print(f"Error: {printable(str(error))}", file=sys.stderr)
            status = 2
            continue
        _print(chain([] if printed else [header], rows))
        printed = header
        seen += [dense(query.X[:SEEN], "--seen").copy()] if arguments.seen else []
    if seen:
        save_grid(arguments.seen, model.images(np.vstack(seen)[:SEEN]))
    return status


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


def _report(name: str, query: Query, model: Model, said: Array) -> None:
    if query.y is None:
        return
    actual, said, metric = query.y, said[query.labelled], METRICS[model.task.headline]
    score = metric.show(metric.of(Answers(actual, said, baseline=0)))
    counts = f" ({np.sum(actual == said)} of {len(said)})" if metric.is_share else ""
    log.info("%s: %s %s%s", name, metric.name, score, counts)
    if model.task.labels and (unknown := np.sum(actual < 0)):
        log.warning("%s: %d rows have a label that the model does not know", name, unknown)


def _table(
    query: Query, model: Model, said: Array, confidences: list[float], arguments: Namespace
) -> tuple[Row, Iterator[Row]]:
    """The header, and the rows."""
    names = model.task.names
    answers = [names[k] for k in said] if names else [float(f"{y:.9g}") for y in said]
    ids = [c for c in model.schema.columns if c.role is Role.id and c.name in query.cells]
    asked = set(map(name_key, arguments.keep))
    left_out = {c.name for c in ids if not asked & {name_key(c.name), str(c.position)}}
    if arguments.submission:
        columns = _submission(query, model, ids, answers)
        left_out.add(columns[0][0])
    else:
        columns = [("source", query.sources), ("label", answers)]
        columns += [("probability", [f"{p:.4f}" for p in confidences])] if names else []
    columns += [(k, cells.tolist()) for k, cells in query.cells.items() if k not in left_out]

    header: Row = tuple(heading for heading, _ in columns)
    rows: Iterator[Row] = zip(*(cells for _, cells in columns), strict=True)
    if arguments.all_probabilities:  # found again as they are printed: there may be very many
        each = chain.from_iterable(map(model.probabilities, model.blocks(query.X)))
        rows = ((*row, *(f"{x:.6g}" for x in p)) for row, p in zip(rows, each, strict=True))
        header += tuple(f"probability_{name}" for name in names)
    return header, rows


def _submission(
    query: Query, model: Model, ids: list[Column], answers: Sequence[object]
) -> Columns:
    label = model.schema.label_column
    label = label if isinstance(label, str) else "label"
    if ids:
        return [(ids[0].name, query.cells[ids[0].name].tolist()), (label, answers)]
    numbers = range(1, len(answers) + 1)
    if model.schema.image:  # as Kaggle's digits have it
        return [("ImageId", numbers), (label.capitalize(), answers)]
    return [("id", numbers), (label, answers)]


def _print(rows: Iterator[Row]) -> None:
    while text := csv_text(islice(rows, 1000)):
        sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
