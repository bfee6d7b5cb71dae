"""Cross-validation over the training and validation splits together. The test split stays out."""

from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Array, stacked
from thetalab.data.splits import Splits
from thetalab.features.scaling import Scale
from thetalab.features.step import Rows, StepOptions
from thetalab.features.steps import apply_steps
from thetalab.runs.prepared import Prepared, Split
from thetalab.tasks.task import Task


def fold_of(data: Prepared, fold: int, folds: int, seed: int) -> Prepared:
    """The data with one fold, counted from 1, as its validation split."""
    pool, plan = _pooled(data.splits), data.plan
    held_out = _folds(pool, plan.task, folds, seed) == fold - 1
    splits = {"train": pool.take(~held_out), "validation": pool.take(held_out)}
    # Scale again, so that the held-out fold has no say in it.
    methods = [s.method for s in plan.steps if isinstance(s, Scale) and s.method != "pixels"]
    rows = Rows(plan.schema, plan.features, lambda: splits["train"].X)
    if not (methods and (again := Scale.fit(rows, StepOptions(scaling=methods[0])))):
        return Prepared(plan, splits)
    splits = {
        name: replace(s, X=apply_steps([again], s.X, s.X.dtype)) for name, s in splits.items()
    }
    return Prepared(replace(plan, steps=(*plan.steps, again)), splits)


def check_folds(data: Prepared, folds: int) -> None:
    """Refuse more folds than the rows can fill, without copying X."""
    labels = {name: replace(split, X=split.y) for name, split in data.splits.items()}
    _folds(_pooled(labels), data.plan.task, folds, seed=0)


def _folds(pool: Split, task: Task, folds: int, seed: int) -> Array:
    rows, fold = np.arange(len(pool.y)), np.full(len(pool.y), -1)
    blocks = rows if pool.groups is None else pool.groups
    splits = Splits(rows, rows[:0], rows[:0], pool.y, blocks, seed=seed)
    for k, (_, held) in enumerate(splits.folds(folds)):
        fold[held] = k
    return fold


def _pooled(splits: dict[str, Split]) -> Split:
    parts = [vars(split) for name, split in splits.items() if name != "test"]
    fields = (name for name, array in parts[0].items() if array is not None)
    return Split(**{name: stacked([part[name] for part in parts]) for name in fields})
