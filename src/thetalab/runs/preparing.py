"""From the files that the `data.` keys name to prepared splits."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from thetalab.base.arrays import Array, first_where, is_sparse
from thetalab.base.errors import InputError
from thetalab.config.sections import Config, DataConfig
from thetalab.data.columns import Role, features
from thetalab.data.dataset import Dataset
from thetalab.data.load import read_source
from thetalab.data.schema import Schema
from thetalab.data.splits import SplitOptions, split
from thetalab.features.steps import dense_if_needed, features_after, fit_steps
from thetalab.model.encoder import Encoder, too_large
from thetalab.runs.prepared import Prepared, Split
from thetalab.tasks.task import Task
from thetalab.tasks.task import TASKS

LISTED = 60  # columns of each role
SAMPLE = 50_000  # training rows of a mixed table that the steps are fitted on; more change little
HUGE = 1e150  # the square of a larger number may overflow
UNCENTRED = (
    "the data is large and sparse, and stays sparse, so its columns are not centred as dense ones "
    "would be. This is data.scaling=maxabs; data.scaling=standard would make it dense"
)

log = logging.getLogger(__name__)


def prepare_data(config: Config, folder: Path) -> None:
    dataset = load_data(config.data)
    try:
        _prepared(dataset, config.data, config.train.dtype).save(folder)
    except InputError as error:
        raise InputError(f"{config.data.source}: {error}") from None


def announce(data: Prepared) -> None:
    plan, schema = data.plan, data.plan.schema
    image = schema.image and f"{schema.image.height} × {schema.image.width} images"
    sizes = ", ".join(f"{len(part.y):,} {name}" for name, part in data.splits.items())
    width = image or f"{schema.width:,} features"
    steps = "; ".join(filter(None, (step.describe() for step in plan.steps)))
    log.info(
        "Data: %s; %s; %s; %s",
        sizes,
        width,
        plan.task.describe(),
        steps or "features used as they are",
    )
    for role in Role:
        if names := [c.name if c.named else c.heading for c in schema.columns if c.role is role]:
            more = f" and {len(names) - LISTED:,} more" if len(names) > LISTED else ""
            log.info("  %s: %s%s", role, ", ".join(names[:LISTED]), more)
    if schema.image and schema.label_column is not None:
        log.info("  label: column %r", schema.label_column)
    for note in data.notes:
        log.info("Note: %s", note)
    for warning in data.warnings:
        log.warning("%s", warning)


def load_data(data: DataConfig, need_label: bool = True) -> Dataset:
    return read_source(data, need_label)  # type: ignore[arg-type]


def _prepared(dataset: Dataset, data: DataConfig, dtype: str) -> Prepared:
    if dataset.y is None:
        raise InputError("it has no labels. Name them with data.labels or data.label_column")
    shares = SplitOptions(validation=data.validation, test=data.test, seed=data.seed)
    dataset, divided = split(dataset, shares)
    assert dataset.y is not None
    X, m = dense_if_needed(dataset.X, data), len(dataset.y)
    task = TASKS[dataset.task].fit(dataset, np.arange(m), data)
    y = task.encode(dataset.y)
    parts, warnings = divided.parts, divided.warnings
    if not task.labels:  # classes come from every split, but a label's scale from training alone
        task = task.fit(dataset, parts["train"], data)

    groups = None if dataset.groups is None else np.unique(dataset.groups, return_inverse=True)[1]
    labels = Split(np.empty((m, 0)), y, np.arange(m), dataset.weights, groups, dataset.lines)
    plan = _plan(replace(dataset, X=X), parts["train"], task, data, labels.place)
    splits = {
        name: replace(labels.take(rows), X=plan.inputs(X, dtype, rows, labels.place))
        for name, rows in parts.items()
    }
    notes = (UNCENTRED,) if is_sparse(X) and data.scaling == "auto" else ()
    return Prepared(plan, splits, dataset.notes + notes, (*dataset.warnings, *warnings))


def _plan(
    dataset: Dataset, rows: Array, task: Task, data: DataConfig, place: Callable[[int], str]
) -> Encoder:
    is_mixed = any(c.missing or c.role is not Role.number for c in features(dataset.columns))
    if is_mixed and len(rows) > SAMPLE:
        rows = np.sort(np.random.default_rng(0).choice(rows, SAMPLE, replace=False))
    X = dataset.X[rows]
    schema = Schema.of(dataset, X)
    if X.dtype == float and (found := first_where(X, lambda values: np.abs(values) > HUGE)):
        raise too_large(dataset.X, rows[found[0]], features_after((), schema)[found[1]], place)
    return Encoder(schema, fit_steps(X, schema, data), task)
