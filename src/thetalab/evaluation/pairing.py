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
from thetalab.data.columns import Column, Role, features
from thetalab.data.dataset import Dataset, as_text
from thetalab.data.fingerprint import row_hashes
from thetalab.data.load import read_dataset
from thetalab.data.options import ReadOptions
from thetalab.data.schema import picture_row
from thetalab.model.model import Model
from thetalab.model.queries import Query, read_query
from thetalab.runs.prepared import Prepared
from thetalab.tasks.metrics import Answers
from thetalab.tasks.task import Classification, Task

STRETCHES = 20  # of time, in a file. Rows of one day share its weather, and much else


@dataclass(frozen=True, eq=False)
class Paired:
    """The `old` and the `new` model's answers for the same rows, with classes numbered alike."""

    old: Answers
    new: Answers
    task: Task
    """The new model's task, with any classes added that only the old one knows."""
    X: Matrix
    """The rows, as the new model reads them."""
    columns: tuple[Column, ...]
    """The columns of the new model's training table."""
    about: str
    """Which rows these are, in words."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Labelled rows, as each of the two models reads them."""

    source: str
    """Where they came from, in words."""
    old_X: Matrix
    new_X: Matrix
    labels: Array
    clusters: Array
    """Rows with the same number here are not independent of each other."""


def rows_of_file(old: Model, new: Model, path: Path) -> Rows:
    """Read a labelled table or a folder of labelled pictures, once for each model."""
    theirs, ours = (read_query(path, each, ReadOptions(), False, force=True) for each in (old, new))
    rows = ours.labelled
    if not len(rows):
        raise InputError(f"{path} has no labels, so the models cannot be scored on it")
    for model, which in ((old, "old"), (new, "new")):
        if model.fingerprint is None:
            log.warning(
                f"The {which} model has no record of its training rows. The comparison is fair "
                f"only if it was not trained on those of {path}"
            )
    clusters = _clusters(new, ours)[rows]
    return Rows(f"labelled rows of {path}", theirs.X[rows], ours.X[rows], ours.labels, clusters)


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
    source = f"rows of the new model's {split} split"
    return Rows(source, old_X, data.dataset.X[rows], labels, data.splits.units[rows])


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


def paired(old: Model, new: Model, rows: Rows) -> Paired:
    """Answer the rows that are new to both models.

    A class that only one model knows counts against the other. One that neither knows is left out.
    """
    task = _joint_task(old, new)
    actual = task.encode(rows.labels)
    is_known = (actual >= 0) | (not task.labels)
    is_seen = is_known & (old.has_seen(rows.old_X) | new.has_seen(rows.new_X))
    fair = np.flatnonzero(is_known & ~is_seen)

    def answers(model: Model, X: Matrix) -> Answers:
        z = np.concatenate([z for _, z in model.blocks(X)]).astype(float)
        predicted = task.encode(model.task.decode(model.decide(z)))
        p = np.zeros((len(z), len(task.labels)))
        p[:, task.encode(model.labels).astype(int)] = model.probabilities(z)
        return Answers(
            actual,
            predicted,
            probabilities=p,
            positive=new.task.positive,
            units=rows.clusters,
            labels=np.array(task.labels),
        ).take(fair)

    about = f"Both models are scored on {len(fair):,} {rows.source}."
    if is_seen.any():
        about += f" Another {is_seen.sum():,} are left out, since a model was trained on them."
    both = answers(old, rows.old_X), answers(new, rows.new_X)
    return Paired(*both, task, rows.new_X[fair], new.schema.columns, about)


def _joint_task(old: Model, new: Model) -> Task:
    """Extend the new model's task with the classes that only the old model knows."""
    task = new.task
    if not isinstance(task, Classification):
        return task
    lost = old.labels[task.encode(old.labels) < 0].tolist()
    if len(lost) == len(old.labels):
        raise InputError(
            f"the models have no class in common: the old one has '{lost[0]}', "
            f"and the new one '{task.names[0]}'"
        )
    return replace(task, labels=(*task.labels, *lost), names=(*task.names, *map(str, lost)))
