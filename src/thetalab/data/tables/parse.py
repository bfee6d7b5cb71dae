"""The parse step: turn cells into numbers, as their `Column` says. It never guesses.

Training, validation and test files, and every route of prediction get their X from here.
"""

from dataclasses import dataclass

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import Column, Role
from thetalab.data.spelling import FALSE, NUMBER_GAPS, TRUE
from thetalab.data.tables.categories import read_categories
from thetalab.data.tables.cells import PIXELS_FROM, Cells, each_column
from thetalab.data.tables.dates import read_dates
from thetalab.data.tables.numbers import CLOCKS, conversion, read_numbers, read_times
from thetalab.data.tables.table import Table


@dataclass(frozen=True)
class Parsed:
    """One column as numbers, with an entry for each row."""

    values: Array
    """Numbers, days since 1970, or a category's codes. NaN where there is no value."""
    wrong: Array
    """Which cells could not be read, though they are not missing."""


def parse(table: Table, column: Column) -> Parsed:
    """Read a column's cells as its `Column` says."""
    cells = table[column]
    if column.role in (Role.category, Role.date):
        cells = cells.spelt()
    if cells.texts is None:
        is_in_hours = cells.are_seconds and column.unit in CLOCKS
        return Parsed(cells.values / 3600 if is_in_hours else cells.values, np.isinf(cells.values))

    if column.role is Role.category:
        codes = read_categories(cells, column).take(cells.values)
        return Parsed(codes, codes < 0)
    missing = cells.among(NUMBER_GAPS)
    if column.role is Role.date:
        values = read_dates(cells, column.date_format, column.first_year)
    elif column.boolean:
        values = np.where(cells.among(TRUE | FALSE), cells.among(TRUE), np.nan)
    else:
        values, marked = _in_its_unit(cells, column)
        missing |= marked
    wrong = ~np.isfinite(values) & ~missing
    return Parsed(np.where(wrong, np.nan, values).take(cells.values), wrong.take(cells.values))


def _in_its_unit(cells: Cells, column: Column) -> tuple[Array, Array]:
    """Return each text's number in the column's unit, and whether its unit marks it as missing."""
    numbers = read_numbers(cells, column.decimal)
    factors = np.array([conversion(unit, column.unit) for unit in numbers.units])
    values = numbers.values * factors[numbers.templates]
    if column.unit in CLOCKS:
        values = np.fmin(values, read_times(cells, column.unit))
    if cells.exact is not None:
        values = np.where(np.isnan(cells.exact), values, cells.exact)
    has_no_number = cells.among({column.unit})
    return values, has_no_number | np.isin(numbers.units, column.gaps)[numbers.templates]


def parse_strictly(table: Table, column: Column) -> Array:
    """Return the column's values, or refuse a number or date that cannot be read.

    An unknown word in a category or a yes-or-no column is no error: `check` reports it.
    """
    parsed = parse(table, column)
    if parsed.wrong.any() and not column.tolerates_words:
        raise InputError(f"{unreadable(table, column, parsed.wrong)}. Correct it, or empty it")
    return parsed.values


def unreadable(table: Table, column: Column, wrong: Array) -> str:
    """Say where the first wrong cell is, what it holds and what it should be."""
    if column.role is Role.date:
        kind = f"a date like {column.date_format or '2024-12-31'}"
    else:
        kind = f"a number in {column.unit}" if column.unit else "a number"
    more = f" (the first of {wrong.sum():,} such cells)" if wrong.sum() > 1 else ""
    return f"{table.first_of(wrong, column.position)}, which is not {kind}{more}"


def parse_features(table: Table, columns: list[Column]) -> Array:
    """Return X, with a column for each of these, whose positions are those in the table.

    X holds integers if all its columns do. A wide table of bytes stays bytes, to save memory.
    """
    if not columns:
        raise InputError("it has no columns of features")
    numbers = [table[c].values for c in columns if c.role is Role.number and table[c].texts is None]
    dtype: type = np.float64
    if sum(np.can_cast(values.dtype, np.int64) for values in numbers) == len(columns):
        is_wide = len(columns) >= PIXELS_FROM
        are_bytes = is_wide and all(0 <= np.bitwise_or.reduce(values) < 256 for values in numbers)
        dtype = np.uint8 if are_bytes else np.int64
    X: Array = np.empty((len(table), len(columns)), dtype, order="F")

    def fill(j: int) -> None:
        X[:, j] = parse_strictly(table, columns[j])

    each_column(fill, range(len(columns)), len(table))
    return X


def parse_weights(table: Table, column: Column) -> Array:
    """Return the rows' weights, which must all be there and not be negative."""
    weights = parse_strictly(table, column)
    wrong = ~(weights >= 0)
    if wrong.any():
        raise InputError(
            f"the weight in {table.first_of(wrong, column.position)}. Give a number of 0 or more"
        )
    return weights
