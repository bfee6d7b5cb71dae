"""Noticing that new rows are unlike those that a model was trained on.

A model keeps a small summary of each column. Every route of prediction compares its rows with it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Array, Matrix, is_sparse
from thetalab.base.findings import Finding
from thetalab.data.columns import Column, Role, features
from thetalab.data.schema import Schema

OUT_OF_RANGE = "out_of_range"
"""The kind of finding for which a model refuses its input."""

FEWEST = 5  # new values, to say anything of their column as a whole
ENOUGH = 20  # training values, to know their size
SAMPLE = 50_000  # training values that the quantiles are taken from
FACTOR = 3  # between sizes that are plainly in different units of measurement
PIXEL_FACTOR = 8  # the same for the brightest pixel, which varies more: pictures may be faint
SHIFT = 0.25  # the fraction of the rows that must move, beyond those that chance moves
YEARS = (1900, 2100)  # these go up in every later file, as dates do


class Summary(NamedTuple):
    """A numeric column's training values. The order of the fields is part of the model's format."""

    rows: float
    lowest: float
    """The quantile at 0.1%."""
    low: float
    """The quantile at 1%."""
    q1: float
    median: float
    q3: float
    high: float
    """The quantile at 99%."""
    highest: float
    """The quantile at 99.9%."""
    to_q1: float
    """The fraction of the values at or below q1. Ties can make it more than a quarter."""
    to_median: float
    to_q3: float
    small: float
    """The quantile at 5% of the absolute values, leaving out 0, which is the same in any unit."""
    large: float
    """The same at 95%."""
    minimum: float = np.nan
    """Models of format 3 lack this and the maximum."""
    maximum: float = np.nan

    @property
    def range(self) -> tuple[float, float]:
        """The least and the greatest training value, as far as the model recorded them."""
        return np.fmin(self.minimum, self.lowest), np.fmax(self.maximum, self.highest)


def summarised(column: Column, values: Array) -> Column:
    """Add to a column the summary of its training values."""
    known = values[~np.isnan(values)].astype(float)
    column = replace(column, missing_fraction=1 - len(known) / len(values))
    if column.role is not Role.number or len(known) < ENOUGH:
        return column
    sample = known[:: 1 + len(known) // SAMPLE]
    points = np.quantile(sample, [0.001, 0.01, 0.25, 0.5, 0.75, 0.99, 0.999])
    if YEARS[0] <= points[0] <= points[-1] <= YEARS[1] and not (sample % 1).any():
        return column
    sizes = np.abs(sample[sample != 0])
    usual_sizes = np.quantile(sizes, [0.05, 0.95]) if len(sizes) >= ENOUGH else (0, 0)
    fractions = [np.mean(sample <= quartile) for quartile in points[2:5]]
    figures = len(sample), *points, *fractions, *usual_sizes, known.min(), known.max()
    return replace(column, summary=tuple(map(float, figures)))


def find_drift(X: Matrix, schema: Schema) -> Iterator[Finding]:
    """Find each way in which the raw rows X are unlike the training rows."""
    if schema.image and not 1 / PIXEL_FACTOR < X.max() / schema.white < PIXEL_FACTOR:
        message = (
            f"the pixels go up to {X.max():g}, but the model was trained on pixels up to "
            f"{schema.white:g}. Put them on that scale"
        )
        yield Finding("pixel_scale", message, "warning")
    for column, values in by_column(X, schema.columns):
        is_missing = np.isnan(values)
        if _misses_more(column, is_missing):
            message = (
                f"{column.heading} is missing in {is_missing.sum():,} of {len(values):,} rows, but "
                f"{'less often' if column.missing else 'never'} in training. The answers for those "
                "rows are less reliable"
            )
            yield Finding("missing_values", message, "warning", column.name)
        if column.role is Role.number and column.summary and not is_missing.all():
            yield from _compare(column, values[~is_missing])


def _misses_more(column: Column, is_missing: Array) -> bool:
    """Say whether values are missing clearly more often than they were in training."""
    if not column.missing:
        return bool(is_missing.any())
    return bool(is_missing.mean() - column.missing_fraction > SHIFT + _chance(len(is_missing)))


def _compare(column: Column, values: Array) -> Iterator[Finding]:
    """Give the gravest finding, if any, about the known values of a numeric column."""
    trained = Summary(*column.summary)
    is_far = _is_far_outside(values, *trained.range)
    is_rescaled = _is_rescaled(trained, values)
    outside = (
        f"{column.heading} is far outside its training range, {trained.range[0]:,.6g} to "
        f"{trained.range[1]:,.6g}, in {is_far.sum():,} of {len(values):,} rows, with values such "
        f"as {values[is_far.argmax()]:,.6g}. Check that its unit and meaning have not changed"
    )
    # In a column with a long tail, most rescaled values still fall inside the range.
    tolerated = 0.1 * np.count_nonzero(values) if is_rescaled else 0.5 * len(values)
    if len(values) >= FEWEST and is_far.sum() > tolerated:
        yield Finding(OUT_OF_RANGE, outside, "warning", column.name)
    elif is_far.any():
        yield Finding("outliers", outside, "warning", column.name)
    elif is_rescaled or _has_shifted(trained, values):
        q1, q3, top = np.quantile(values, [0.25, 0.75, 1])
        message = (
            f"{column.heading} has shifted. Its middle half runs from {q1:,.6g} to {q3:,.6g} and "
            f"its maximum is {top:,.6g}; in training they were {trained.q1:,.6g} to "
            f"{trained.q3:,.6g}, and {trained.range[1]:,.6g}. Check its unit, or train again"
        )
        yield Finding("shift", message, "warning", column.name)


def _is_far_outside(values: Array, low: float, high: float) -> Array:
    """Mark the values that miss the range by more than its width, or are many times too small.

    A column that was constant has no width to judge by, and the model has learnt nothing from it.
    """
    is_beyond = np.abs(values - (low + high) / 2) > 1.5 * (high - low)
    is_tiny = (values != 0) & (FACTOR * np.abs(values) < max(low, -high))
    return np.asarray((is_beyond | is_tiny) & (low < high))


def _is_rescaled(trained: Summary, values: Array) -> bool:
    """Say whether nearly all the values are many times larger, or smaller, than they used to be."""
    sizes = np.abs(values[values != 0])
    if not trained.large or len(sizes) < FEWEST:
        return False
    small, large = np.quantile(sizes, [0.1, 0.9])
    return bool(large * FACTOR < trained.small or small > trained.large * FACTOR)


def _has_shifted(trained: Summary, values: Array) -> bool:
    """Say whether many rows have crossed one of training's quartiles."""
    now = np.mean(values[:, None] <= [trained.q1, trained.median, trained.q3], axis=0)
    moved = np.abs(now - (trained.to_q1, trained.to_median, trained.to_q3)).max()
    return bool(moved > SHIFT + np.hypot(_chance(len(values)), _chance(trained.rows)))


def _chance(rows: float) -> float:
    """Give three standard errors of a fraction of so many rows, at the most."""
    return float(1.5 / np.sqrt(rows))


def unusual(X: Matrix, columns: Sequence[Column]) -> list[str]:
    """Name, for each row, the columns that miss their usual range by over half of its width."""
    names: list[list[str]] = [[] for _ in range(X.shape[0])]
    for column, values in by_column(X, columns):
        if column.role is Role.number and column.summary:
            trained = Summary(*column.summary)
            distances = np.abs(values - (trained.lowest + trained.highest) / 2)
            for row in np.flatnonzero(distances > trained.highest - trained.lowest):
                names[row].append(column.name)
    return ["; ".join(each) for each in names]


def by_column(X: Matrix, columns: Sequence[Column]) -> Iterator[tuple[Column, Array]]:
    """Pair each of a table's features with its values in X. Sparse data gives nothing."""
    return zip(features(columns), () if is_sparse(X) else X.T, strict=False)
