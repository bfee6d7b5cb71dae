"""Two models' answers on the same labelled rows, which neither of them was trained on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import Array, Matrix
from thetalab.base.errors import InputError, log
from thetalab.base.paths import locate
from thetalab.config.schema import Config
from thetalab.data.columns import Role, features
from thetalab.data.dataset import Dataset, as_text
from thetalab.data.fingerprint import row_hashes
from thetalab.data.load import read_dataset
from thetalab.data.options import ReadOptions
from thetalab.data.schema import picture_row
from thetalab.model.inputs import Query, read_query
from thetalab.model.model import Model
from thetalab.runs.prepared import Prepared
from thetalab.tasks.metrics import Answers

STRETCHES = 20  # of time, in a file. Rows of one day share its weather, and much else


@dataclass(frozen=True, eq=False)
class Paired:
    """The `old` and the `new` model's answers for the same rows, with classes numbered alike."""

    old: Answers
    new: Answers
    model: Model
    """The new model."""
    X: Matrix
    """The rows, as the new model reads them."""
    classes: tuple[str, ...]
    """The new model's classes, followed by any that only the old one knows."""
    about: str
    """Which rows these are, in words."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Labelled rows, as each of the two models reads them. Each has its own codes for labels."""

    source: str
    """Where they came from, in words."""
    old: Query
    new: Query
    clusters: Array
    """Rows with the same number here are not independent of each other."""


def rows_of_file(old: Model, new: Model, path: Path) -> Rows:
    """Read a labelled table or a folder of labelled pictures, once for each model."""
    theirs, ours = (read_query(path, each, ReadOptions(), False, force=True) for each in (old, new))
    if ours.y is None:
        raise InputError(f"{path} has no labels, so the models cannot be scored on it")
    for model, which in ((old, "old"), (new, "new")):
        if model.fingerprint is None:
            log.warning(
                f"The {which} model has no record of its training rows. The comparison is fair "
                f"only if it was not trained on those of {path}"
            )
    return Rows(f"labelled rows of {path}", theirs, ours, _clusters(new, ours))


def _clusters(model: Model, query: Query) -> Array:
    """Give one number to the rows of a group, of a stretch of time, or that are copies."""
    for column in model.schema.columns:
        if column.role is Role.group and column.name in query.cells:
            return np.unique(query.cells[column.name], return_inverse=True)[1]
    for j, column in enumerate(features(model.schema.columns)):
        if column.role is Role.date:
            dates, order = np.unique(query.X[:, j], return_inverse=True)
            if len(dates) >= STRETCHES:
                return order * STRETCHES // len(dates)
    if model.fingerprint and model.fingerprint.coincidence:  # equal rows are no copies there
        return np.arange(query.X.shape[0])
    return row_hashes(query.X)


def held_out_rows(old: Model, new: Model, config: Config, data: Prepared) -> Rows:
    """Take the new model's test split or, if it has none, its validation split.

    The validation split comes second because it may have chosen the new model's settings.
    """
    split = "test" if len(data.splits.test) else "validation"
    rows = getattr(data.splits, split)
    if not len(rows):
        raise InputError("the new model's run held out no rows. Name a FILE of labelled rows")
    if old.schema.columns:
        own_file = getattr(config.data, split)
        sources = [own_file] if isinstance(own_file, str) else config.data.sources
        old_X = _read_again(old, list(map(locate, sources)), config, data.dataset, rows)
    elif (old.schema.width, old.schema.image) == (new.schema.width, new.schema.image):
        old_X = data.dataset.X[rows]
    elif old.schema.image and new.schema.from_pictures and data.dataset.files is not None:
        old_X = np.vstack([picture_row(p, old.schema) for p in as_text(data.dataset.files[rows])])
    else:
        raise InputError(
            f"the old model takes {old.schema.describe()}, and the new one "
            f"{new.schema.describe()}. Name a FILE that both can read"
        )
    labels = np.asarray(data.dataset.y)[rows]
    ours = Query([], data.dataset.X[rows], new.task.recognise(labels))
    theirs = Query([], old_X, old.task.recognise(labels))
    return Rows(f"rows of the new model's {split} split", theirs, ours, data.splits.units[rows])


def _read_again(
    model: Model, paths: list[Path], config: Config, dataset: Dataset, rows: Array
) -> Matrix:
    """Read some of a data set's rows from its files, as another model reads them.

    That model may use other columns, and has codes of its own for the categories.
    """
    task: Any = model.task.kind
    reading = {key: getattr(config.data, key) for key in ("sheet", "validation", "test")}
    again = read_dataset(paths, ReadOptions(expected=model.schema, task=task, **reading))

    def places(data: Dataset, rows: Array) -> Iterator[tuple[object, int]]:
        numbers = rows + 1 if data.numbers is None else data.numbers[rows]
        if again.files is None or data.files is None:
            return zip(repeat(None), numbers.tolist())
        return zip(as_text(data.files[rows]), numbers.tolist(), strict=True)

    found = {place: i for i, place in enumerate(places(again, np.arange(again.X.shape[0])))}
    return again.X[[found[place] for place in places(dataset, rows)]]


def paired(old: Model, new: Model, rows: Rows) -> Paired | None:
    """Answer the rows that are new to both models. Return None if there are no such rows."""
    classes, old_codes = _shared_classes(old, new)
    labels = _labels(rows.new)
    is_usable = ~np.isnan(labels)
    if classes:  # a class that only one model knows counts against the other
        old_labels = np.nan_to_num(_labels(rows.old), nan=-1).astype(int)
        labels = np.where(labels >= 0, labels, np.append(old_codes, -1)[old_labels]).astype(int)
        is_usable &= labels >= 0
    is_seen = is_usable & (old.has_seen(rows.old.X) | new.has_seen(rows.new.X))
    fair = np.flatnonzero(is_usable & ~is_seen)
    if not len(fair):
        return None
    X = rows.new.X[fair]
    ours = _answers(new, X, np.arange(len(new.labels)), len(classes))
    ours = replace(ours, actual=labels[fair], units=rows.clusters[fair])
    if len(classes) > len(new.labels):
        ours = replace(ours, labels=np.array(classes))
    theirs = _answers(old, rows.old.X[fair], old_codes, len(classes))
    theirs = replace(ours, predicted=theirs.predicted, probabilities=theirs.probabilities)
    about = f"Both models are scored on {len(fair):,} {rows.source}."
    if is_seen.any():
        about += f" Another {is_seen.sum():,} are left out, since a model was trained on them."
    return Paired(theirs, ours, new, X, classes, about)


def _shared_classes(old: Model, new: Model) -> tuple[tuple[str, ...], Array]:
    """List the classes of both models, and give the place of each of the old model's among them."""
    codes = new.task.recognise(np.array(old.task.names)).astype(int)
    lost = np.flatnonzero(codes < 0)
    if len(lost) == len(codes) > 0:
        raise InputError(
            f"the models have no class in common: the old one has '{old.task.names[0]}', "
            f"and the new one '{new.task.names[0]}'"
        )
    codes[lost] = len(new.labels) + np.arange(len(lost))
    return (*new.task.names, *(old.task.names[k] for k in lost)), codes


def _labels(query: Query) -> Array:
    """Give every row its encoded label, or NaN if it has none."""
    labels = np.full(query.X.shape[0], np.nan)
    if query.y is not None:
        labels[query.labelled] = query.y
    return labels


def _answers(model: Model, X: Matrix, codes: Array, class_count: int) -> Answers:
    """Predict the rows, with the model's classes at these places among all the classes."""
    task = model.task
    z = np.concatenate(list(model.blocks(X))).astype(float)
    targets = task.targets(task.decide(z, model.network.output))  # in place of the true ones
    answers = task.answers(z, model.network.output, targets, targets)
    if not class_count:
        return answers
    probabilities = np.zeros((len(z), class_count))
    probabilities[:, codes] = answers.probabilities
    return replace(answers, predicted=codes[answers.predicted], probabilities=probabilities)
