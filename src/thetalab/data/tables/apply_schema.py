"""Any later table, read by the columns of the training file: found by name, or else by position.

No role is decided again.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import LABEL_NAMES, PIXEL_NAME, Column, Role, features, name_key
from thetalab.data.dataset import Dataset, warn
from thetalab.data.labels import MAX_CLASSES
from thetalab.data.options import ReadOptions
from thetalab.data.schema import Schema
from thetalab.data.spelling import NUMBER_GAPS
from thetalab.data.tables.categories import read_categories
from thetalab.data.tables.cells import Cells, Table
from thetalab.data.tables.dates import read_dates
from thetalab.data.tables.dependence import group_names
from thetalab.data.tables.identifiers import named_id, numeric_id
from thetalab.data.tables.infer_schema import as_one_matrix, weights_of
from thetalab.data.tables.labels import as_one_hot, choose_label, labelled_rows
from thetalab.data.tables.numbers import (
    HOURS,
    MINUTES,
    currencies,
    read_booleans,
    read_measures,
    read_numbers,
    read_times,
)

Places = dict[Column, int]
"""Where each of the model's columns is in the table."""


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


def find_columns(table: Table, columns: Sequence[Column], label: int | None = None) -> Places:
    """Every feature, and whichever of the other columns are there. `label` is the user's word."""
    labels = [c for c in columns if c.role is Role.label]
    wanted = [c for c in columns if label is None or c not in labels]
    spare = [i for i in range(len(table.cells)) if i != label]
    names = {table.column(i, Role.ignored).name for i in spare} if table.names else set()
    if table.names and (columns[0].named or names >= {c.name for c in features(columns)}):
        places = _by_name(table, wanted, spare)
    else:
        places = _by_position(table, wanted, spare)
    if label is None and table.names and len(labels) < 2 and not places.keys() & set(labels):
        taken = set(places.values())
        named = [i for i in spare if i not in taken and table.names[i].lower() in LABEL_NAMES]
        label = named[0] if len(named) == 1 else None
    if label is not None:
        places[labels[0] if len(labels) == 1 else table.column(label, Role.label)] = label
    return places


def _by_name(table: Table, columns: list[Column], spare: list[int]) -> Places:
    names = {i: table.column(i, Role.ignored).name for i in spare}
    exact, keyed = ({key(name): i for i, name in names.items()} for key in (str, name_key))
    counts, own = Counter(names.values()), {c.name for c in columns}
    places = {}
    for column in columns:
        if counts[column.name] > 1 and column.is_feature:
            raise InputError(f"more than one column is named '{column.name}'")
        if column.name in exact:
            places[column] = exact[column.name]
        elif (i := keyed.get(name_key(column.name))) is not None and names[i] not in own:
            places[column] = i
    if missing := [c.name for c in features(columns) if c not in places]:
        width = len(features(columns))
        raise InputError(
            f"it has {width - len(missing)} of the model's {width} features: "
            f"no column is named {', '.join(missing[:8])}"
        )
    return places


def _by_position(table: Table, columns: list[Column], spare: list[int]) -> Places:
    """The training file's columns, with or without the label and those that were left out."""
    unlabelled = [c for c in columns if c.role is not Role.label]
    labelled = [c for c in columns if c.is_feature or c.role is Role.label]
    layouts = list(dict.fromkeys(map(tuple, (columns, unlabelled, labelled, features(columns)))))
    filled = [i for i in spare if not table.cells[i].is_blank()]
    # A blank column is a feature with gaps, unless the file has more columns than the model.
    for present in (spare, [i for i in spare if filled and i <= filled[-1]], filled):
        fitting = [dict(zip(c, present, strict=True)) for c in layouts if len(c) == len(present)]
        if len(fitting) == 2:
            return _with_label_or_not(table, *fitting)
        if fitting:
            return fitting[0]
    sizes = f"{len(columns)} columns of the training file, or just its {len(layouts[-1])} features"
    raise InputError(
        f"it has {len(spare)} columns, and nothing to match them by but their number. "
        f"Give the {sizes}" + (", or a header" if columns[0].named and not table.names else "")
    )


def _with_label_or_not(table: Table, without: Places, labelled: Places) -> Places:
    """As many columns were left out as the label has, so the count fits both."""
    column, position = next(pair for pair in labelled.items() if pair[0].role is Role.label)
    if not column.categories:
        raise InputError(
            f"it has no header, and its {len(labelled)} columns could be those of the training "
            "file without the label, or without the id. Add a header, or give --label-column"
        )
    return labelled if (read_categories(table.cells[position], column) >= 0).all() else without


def plain_columns(table: Table, expected: Schema, label: int | None) -> Places:
    """For a model that stores no columns: of images or arrays. Its features are all numbers."""
    names = expected.feature_names
    pixels = {name for name in table.names or () if PIXEL_NAME.fullmatch(name)}
    columns = [table.column(i, Role.id) for i in range(len(table.cells)) if i != label]
    ids = {c: c.position for c in columns if c.named and _is_id(table, c)}
    # Pixels are numbered in many ways, but always come in order.
    if table.names and names and not (pixels and all(map(PIXEL_NAME.fullmatch, names))):
        known = [Column(name, i, Role.number) for i, name in enumerate(names)]
        if isinstance(expected.label_column, str):
            known.append(Column(expected.label_column, len(known), Role.label))
        places = find_columns(table, known, label)
        return {c: i for c, i in ids.items() if i not in places.values()} | places

    if len(pixels) == expected.width:
        columns = [c for c in columns if c in ids or c.name in pixels or _may_be_label(c, expected)]
    if label is None and (hot := _one_hot_end(table, len(columns) - len(ids) - expected.width)):
        labels = {table.column(i, Role.label): i for i in hot}
        free = [c.position for c in columns[: -len(hot)] if c not in ids]
        return ids | {table.column(i, Role.number): i for i in free} | labels
    if len(columns) - len(ids) > expected.width + (label is None) and _is_id(table, columns[0]):
        ids[columns[0]] = columns[0].position
    if len(columns) - len(ids) < expected.width <= len(columns):
        ids = {}
    free = [c.position for c in columns if c not in ids]
    if label is None:
        label = _plain_label(table, free, expected)
    places = ids | {table.column(i, Role.number): i for i in free if i != label}
    return places if label is None else places | {table.column(label, Role.label): label}


def _may_be_label(column: Column, expected: Schema) -> bool:
    return name_key(column.name) in {*LABEL_NAMES, name_key(str(expected.label_column))}


def _one_hot_end(table: Table, count: int) -> range:
    """The last `count` columns, if they are one-hot."""
    last = range(len(table.cells) - count, len(table.cells))
    return last if 3 <= count <= MAX_CLASSES and not as_one_hot(table, last)[1].any() else range(0)


def _is_id(table: Table, column: Column) -> bool:
    cells = table.cells[column.position]
    if cells.texts is None:
        return numeric_id(column, cells.values) is not None
    return named_id(column, len(cells.texts), len(cells)) is not None


def _plain_label(table: Table, free: list[int], expected: Schema) -> int | None:
    if len(free) == expected.width:
        named = [i for i in free if table.names and table.names[i].lower() in LABEL_NAMES - {"y"}]
        return named[0] if named else None
    one_more = len(free) == expected.width + 1
    if one_more and table.names is None and isinstance(expected.label_column, int):
        return expected.label_column if expected.label_column in free else free[-1]
    try:
        return choose_label(table, free)
    except InputError:
        if not one_more:
            return None
        raise InputError(
            f"cannot tell which column holds the labels. It has {len(free)} columns, and the model "
            f"takes {expected.width}. Give its name or position (0 is the first, -1 the last) "
            "as --label-column"
        ) from None
