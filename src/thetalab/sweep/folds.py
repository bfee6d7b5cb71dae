"""Cross-validation over the training and validation splits together. The test split stays out."""

from dataclasses import replace

import numpy as np

from thetalab.data.prepared import Prepared, Split
from thetalab.data.scaling import choose_preprocessing
from thetalab.data.splits import assign_folds


def fold_of(data: Prepared, fold: int, folds: int, seed: int) -> Prepared:
    """The data with one fold, counted from 1, as its validation split."""
    parts = [vars(split) for name, split in data.splits.items() if name != "test"]
    fields = [name for name, array in parts[0].items() if array is not None]
    pool = Split(**{name: np.concatenate([part[name] for part in parts]) for name in fields})
    held_out = assign_folds(pool.classes, data.schema.names, folds, seed) == fold - 1
    splits = {"train": pool.take(~held_out), "validation": pool.take(held_out)}

    old = data.schema.preprocessing
    if old.scaling != "standard":
        return Prepared(data.schema, splits)
    # Standardise again, so that the held-out fold has no say in the means and deviations.
    again = choose_preprocessing(splits["train"].X, False, "standard", False)
    inputs = replace(data.schema, preprocessing=again).inputs
    both = replace(
        old,
        offset=tuple(np.add(old.offset, np.multiply(old.scale, again.offset)).tolist()),
        scale=tuple(np.multiply(old.scale, again.scale).tolist()),
    )
    splits = {name: replace(s, X=inputs(s.X, s.X.dtype)) for name, s in splits.items()}
    return Prepared(replace(data.schema, preprocessing=both), splits)
