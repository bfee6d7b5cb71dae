"""Fitting and applying the preprocessing steps, in the order of `STEPS`."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.typing import DTypeLike

from thetalab.base.arrays import Array, Matrix, dense, is_sparse, row_chunks
from thetalab.base.threads import in_threads
from thetalab.data.columns import features
from thetalab.data.schema import Schema
from thetalab.features import Feature, Kind, Numbered, Step, StepOptions, TrainingRows
from thetalab.features.columns import Calendar, Fill, OneHot, TargetMeans
from thetalab.features.scaling import Bins, Deskew, Robust, Scale

STEPS: tuple[type[Step], ...] = (TargetMeans, Deskew, Fill, Calendar, Scale, OneHot, Robust, Bins)
CHUNK = 1 << 18  # cells: those that fit in the processor's cache are quickest


def dense_if_needed(X: Matrix, options: StepOptions) -> Matrix:
    """Make sparse X dense, if the options ask for a step that turns zeros into other values."""
    if options.scaling in ("standard", "robust"):
        return dense(X, f"data.scaling={options.scaling}")
    return dense(X, "data.bins") if options.bins else X


def fit_steps(
    X: Matrix, schema: Schema, options: StepOptions, first: Sequence[Step]
) -> tuple[Step, ...]:
    """Fit each step on what the earlier ones make of X.

    The `first` steps are fitted already, since they need the labels.
    """
    steps = list(first)
    pending = list(first)  # the steps that X has yet to go through

    def matrix() -> Matrix:
        nonlocal X
        X = apply_steps(pending, X, float) if pending else X
        pending.clear()
        return X

    for kind in STEPS:
        if step := kind.fit(TrainingRows(schema, features_after(steps, schema), matrix), options):
            steps.append(step)
            if not step.only_moves_pixels:
                pending.append(step)
    return tuple(steps)


def features_after(steps: Sequence[Step], schema: Schema) -> Sequence[Feature]:
    """Describe the columns that come out of these steps."""
    first = 1 if schema.first_index is None else schema.first_index
    found: Sequence[Feature] = Numbered(range(first, first + schema.width))
    if columns := features(schema.columns):
        found = [
            Feature(c.name if c.named else c.heading, cast(Kind, c.role.value), j, c.categories)
            for j, c in enumerate(columns)
        ]
    elif schema.feature_names:
        found = [Feature(name, "number", j) for j, name in enumerate(schema.feature_names)]
    for step in steps:
        found = step.outputs(found)
    return found


def stays_sparse(X: Matrix, steps: Sequence[Step]) -> bool:
    """Say whether X is sparse, and can go through these steps as it is."""
    return is_sparse(X) and all(step.keeps_zeros for step in steps)


def apply_steps(
    steps: Sequence[Step], X: Matrix, dtype: DTypeLike, rows: Array | None = None
) -> Matrix:
    """Make the inputs for X, or for some of its rows, a few rows at a time."""
    sparse = stays_sparse(X, steps)

    @np.errstate(over="ignore", invalid="ignore")  # training and prediction both report it
    def through(chunk: slice) -> Matrix:
        values = X[chunk if rows is None else rows[chunk]].astype(float, copy=False)
        values = values if sparse else dense(values, "a step")
        for step in steps:
            values = step.apply(values)
        return values.astype(dtype, copy=False)

    if sparse:
        return through(slice(None))
    m = X.shape[0] if rows is None else len(rows)
    inputs = np.empty((m, through(slice(1)).shape[1]), dtype)
    chunks = row_chunks(inputs, CHUNK)
    list(in_threads(lambda chunk: np.copyto(inputs[chunk], through(chunk)), chunks))
    return inputs
