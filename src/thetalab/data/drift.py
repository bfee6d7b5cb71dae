"""A small summary of each training column, by which a later file is known to have changed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Array, Matrix, is_sparse
from thetalab.data.columns import Column, Role, features

FEWEST = 5  # values of a later file, to say anything of its column
ENOUGH = 20  # values in training, to know their size
FACTOR = 3  # between sizes that are plainly in other units
SHIFT = 0.25  # of the rows, beyond what chance moves past a quartile
YEARS = (1900, 2100)  # these go up in every later file, as dates do


class Numbers(NamedTuple):
    """Quantiles, with the share of the values that is at or below each quartile."""

    rows: float
    lowest: float
    low: float
    q1: float
    median: float
    q3: float
    high: float
    highest: float
    to_q1: float
    to_median: float
    to_q3: float
    small: float
    large: float
    """Of the sizes of the values that are not 0, since 0 is the same in any unit."""


def summary(column: Column, values: Array) -> tuple[float, ...]:
    """For a category, the share of the values that the model knows."""
    values = values[~np.isnan(values)].astype(float)
    if column.role is Role.date or len(values) < ENOUGH:
        return ()
    if column.role is Role.category:
        return (float(np.isin(values, np.flatnonzero(list(map(bool, column.categories)))).mean()),)
    points = np.quantile(values, [0.001, 0.01, 0.25, 0.5, 0.75, 0.99, 0.999])
    if points[0] == points[-1]:
        points[[0, -1]] = values.min(), values.max()
    if YEARS[0] <= points[0] <= points[-1] <= YEARS[1] and not (values % 1).any():
        return ()
    sizes = np.abs(values[values != 0])
    ends = np.quantile(sizes, [0.05, 0.95]) if len(sizes) >= ENOUGH else (0, 0)
    shares = [np.mean(values <= point) for point in points[2:5]]
    return tuple(map(float, (len(values), *points, *shares, *ends)))


def compare(X: Matrix, columns: Sequence[Column]) -> tuple[list[str], list[str]]:
    """In words, the columns that have plainly changed, and those that have only shifted."""
    changed, shifted = [], []
    for column, values in _summarised(X, columns):
        if len(values := values[~np.isnan(values)]) < FEWEST:
            continue
        if column.role is Role.category:
            if column.summary[0] > 0.9 and (new := np.mean(values < 0)) > 0.9:
                changed.append(f"in {column.heading}, {new:.0%} of the values are new to the model")
            continue
        was, (q1, q3) = Numbers(*column.summary), np.quantile(values, [0.25, 0.75])
        words = f"half of {column.heading} lies from {q1:,.6g} to {q3:,.6g}"
        words += f", and in training from {was.q1:,.6g} to {was.q3:,.6g}"
        if q1 == was.q1 and q3 == was.q3:
            words = (
                f"{column.heading} reaches {values.max():,.6g}, and in training {was.highest:,.6g}"
            )
        if _has_changed(was, values):
            changed.append(words)
        elif _has_shifted(was, values):
            shifted.append(words)
    return changed, shifted


def _has_changed(was: Numbers, values: Array) -> bool:
    sizes = np.abs(values[values != 0])
    if was.large and len(sizes) >= FEWEST:
        small, large = np.quantile(sizes, [0.1, 0.9])
        if large * FACTOR < was.small or small > was.large * FACTOR:
            return True
    low, high = (was.low, was.high) if was.low < was.high else (was.lowest, was.highest)
    return bool(_is_outside(np.median(values), low, high))


def _has_shifted(was: Numbers, values: Array) -> bool:
    now = np.array([np.mean(values <= point) for point in (was.q1, was.median, was.q3)])
    chance = 1.5 * np.sqrt(1 / len(values) + 1 / was.rows)  # three standard errors
    return bool(np.abs(now - (was.to_q1, was.to_median, was.to_q3)).max() > SHIFT + chance)


def unusual(X: Matrix, columns: Sequence[Column]) -> list[str]:
    """For each row, the columns in which it is far outside training's range."""
    names: list[list[str]] = [[] for _ in range(X.shape[0])]
    for column, values in _summarised(X, columns):
        if column.role is Role.number:
            was = Numbers(*column.summary)
            for row in np.flatnonzero(_is_outside(values, was.lowest, was.highest)):
                names[row].append(column.name)
    return ["; ".join(each) for each in names]


def _is_outside(values: Array | np.floating, low: float, high: float) -> Array:
    """By more than half the range."""
    return np.asarray(np.abs(values - (low + high) / 2) > high - low)


def _summarised(X: Matrix, columns: Sequence[Column]) -> Iterator[tuple[Column, Array]]:
    each = () if is_sparse(X) else enumerate(features(columns))
    return ((column, X[:, j]) for j, column in each if column.summary)
