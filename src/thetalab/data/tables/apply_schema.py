"""Any later table, read by the columns of the training file. No role is decided again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import Column, Role, features
from thetalab.data.dataset import Dataset, warn
from thetalab.data.options import ReadOptions
from thetalab.data.schema import Schema
from thetalab.data.spelling import NUMBER_GAPS
from thetalab.data.tables.categories import read_categories
from thetalab.data.tables.cells import Cells, Table
from thetalab.data.tables.dates import read_dates
from thetalab.data.tables.dependence import group_names
from thetalab.data.tables.infer_schema import as_one_matrix, weights_of
from thetalab.data.tables.labels import labelled_rows
from thetalab.data.tables.matching import Places, find_columns, plain_columns
from thetalab.data.tables.measures import HOURS, MINUTES, read_measures, read_times
from thetalab.data.tables.numbers import currencies, read_booleans, read_numbers


def typed(frame: Any, columns: Sequence[Column]) -> Array:
    """X for raw rows: a DataFrame, or whatever pandas makes one of. Errors count rows from 0."""
    try:
        frame = frame if isinstance(frame, pd.DataFrame) else pd.DataFrame(frame)
    except (TypeError, ValueError) as error:
        raise InputError(f"the rows must form a table: {error}") from None
    if not len(frame):
        raise InputError("there are no rows")
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    numbered = all(isinstance(name, int | np.integer) for name in frame.columns)
    names = None if numbered else [str(name).strip() for name in frame.columns]
    cells = [Cells.of(column) for _, column in frame.items()]
    table = Table(cells, names, np.arange(len(frame)))
    places = find_columns(table, columns)
    return _features(table.without({i: c.gaps for c, i in places.items()}), places, ReadOptions())


def apply_schema(table: Table, options: ReadOptions, expected: Schema) -> Dataset:
    """Rows without a label stay, and `labelled` marks the others."""
    if table.names or not expected.columns:
        table = table.without_blank_columns()
    label = None if options.label_column is None else _find_label(table, options.label_column)
    if expected.columns:
        places = find_columns(table, expected.columns, label)
    else:
        places = plain_columns(table, expected, label)
    table = table.without({i: column.gaps for column, i in places.items()})
    X = _features(table, places, options)
    if not expected.columns and X.dtype.kind == "f" and np.isnan(X).any():
        row, j = np.argwhere(np.isnan(X))[0]
        raise InputError(f"{table.place(row, places[features(places)[j]])} is missing its value")

    def having(role: Role) -> list[int]:
        return [i for column, i in places.items() if column.role is role]

    marks = (column.decimal for column in places if column.role is Role.label)
    only = replace(table, decimal=table.decimal or next(marks, None))
    some, y = labelled_rows(only, [] if options.labels else having(Role.label), options)
    labelled = None
    if y is not None and len(some) < len(table):
        labelled, known, y = np.isin(table.lines, some.lines), y, np.zeros(len(table), y.dtype)
        y[labelled] = known
    weights = None
    if options.weight_column is not None and (at := having(Role.weight)):
        values = read_numbers(table.cells[at[0]], table.decimal).values
        weights = weights_of(table, table.column(at[0], Role.weight), values)
    kept = {column.name: i for column, i in places.items() if column.role in (Role.id, Role.group)}
    for i in (table.find(column, "--keep") for column in options.keep):
        kept |= {} if i in kept.values() else {table.column(i, Role.id).name: i}
    return Dataset(
        X,
        y,
        weights,
        tuple(c.name for c in features(places)) if table.names else None,
        expected.label_column,
        columns=expected.columns,
        groups=next((group_names(table, i) for i in having(Role.group)), None),
        lines=table.lines,
        labelled=labelled,
        cells={name: table.cells[i].as_text() for name, i in kept.items()},
    )


def _find_label(table: Table, column: str | int) -> int:
    """A trailing separator does not make a last column."""
    filled = table.without_blank_columns()
    found = filled.cells[filled.find(column, "label_column")]
    return next(i for i, cells in enumerate(table.cells) if cells is found)


def _features(table: Table, places: Places, options: ReadOptions) -> Array:
    used = features(places)
    if not used:
        raise InputError("it has no columns of features")
    # A file may show that it was saved with the other decimal mark than the training file.
    marks = {column.decimal for column in used if column.role is Role.number}
    decimal = options.decimal or (None if table.decimal in marks else table.decimal)
    values = []
    for column in used:
        position = places[column]
        cells = table.cells[position]
        if column.role is Role.category:
            values.append(read_categories(cells, column))
            _warn_of_unseen(column, cells, values[-1] < 0)
        elif column.role is Role.date:
            values.append(_dates(table, position, column, options))
        elif column.boolean:
            values.append(read_booleans(cells))
            if cells.texts is not None:
                words = ~cells.among(NUMBER_GAPS)[cells.values]
                _warn_of_unseen(column, cells, words & np.isnan(values[-1]))
        else:
            values.append(_numbers(table, position, column, decimal or column.decimal, options))
    return as_one_matrix(values)


def _dates(table: Table, position: int, column: Column, options: ReadOptions) -> Array:
    date_format = options.date_format or column.date_format
    dates = read_dates(table.cells[position], date_format, True, column.first_year)
    if dates.wrong.any():
        like = date_format or "2024-12-31"
        raise InputError(
            f"{table.first_of(dates.wrong, position)}, which is not a date like {like}"
        )
    if dates.doubtful is not None:
        raise InputError(
            f"{table.first_of(dates.doubtful, position)}, and neither this file nor the "
            "training file shows whether the day or the month comes first. Write it like 2024-12-31"
        )
    return dates.values


def _warn_of_unseen(column: Column, cells: Cells, rows: Array) -> None:
    if rows.any():
        what = (
            f"a value that the model does not know, such as '{cells.text(int(rows.argmax()))[:60]}'"
        )
        warn(f"in {rows.sum():,} of {len(rows):,} rows, {column.heading} has {what}")


def _numbers(
    table: Table, position: int, column: Column, decimal: str, options: ReadOptions
) -> Array:
    """A bare number is taken to be in the training file's unit. Any other unit is refused."""
    cells, forced, unit = table.cells[position], options.decimal is not None, column.unit
    numbers = read_numbers(cells, decimal, forced)
    if cells.texts is not None and numbers.wrong.any() and unit in (HOURS, MINUTES):
        numbers = read_times(cells, unit) or numbers
    elif cells.texts is not None and numbers.wrong.any() and unit:
        numbers, units = read_measures(cells, decimal, forced)
        numbers.values[np.isin(units, column.gaps)] = np.nan
    if numbers.wrong.any():
        raise InputError(f"{table.first_of(numbers.wrong, position)}, which is not a number")
    others = currencies(numbers.units) - currencies([unit, *column.gaps])
    trained = f"the model was trained on {f'numbers in {unit}' if unit else 'bare numbers'}"
    if others and (unit or "%" in others):
        raise InputError(f"{column.heading} is in {min(others)}, but {trained}. Convert it")
    if unit == "%" and not numbers.units and 0 < np.abs(np.nan_to_num(numbers.values)).max() < 1:
        warn(f"{column.heading} looks like fractions, but {trained}, where 12% is 12")
    return numbers.values
