"""A pandas DataFrame as a later table, with what `pandas.read_csv` did to its cells undone."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.base.findings import Finding
from thetalab.data.columns import Column, features
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import LOST_BY_PANDAS
from thetalab.data.tables.cells import Cells, Table
from thetalab.data.tables.check import check_later_table
from thetalab.data.tables.matching import as_spelt_in, find_columns
from thetalab.data.tables.parse import parse_features


def frame_features(frame: Any, columns: Sequence[Column]) -> tuple[Array, list[Finding]]:
    """Return X for a DataFrame of raw rows, or for whatever pandas makes one of, and the findings.

    Messages count the rows from 0, as pandas does.
    """
    try:
        frame = pd.DataFrame(frame)
    except (TypeError, ValueError) as error:
        raise InputError(f"the rows must form a table: {error}") from None
    if not len(frame):
        raise InputError("there are no rows")
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    is_numbered = all(isinstance(name, int | np.integer) for name in frame.columns)
    names = None if is_numbered else [str(name).strip() for name in frame.columns]
    table = Table([Cells.of(column) for _, column in frame.items()], names, np.arange(len(frame)))
    used = as_spelt_in(table, features(find_columns(table, columns)), ReadOptions())

    findings = []
    for column in used:
        cells = table.cells[column.position]
        if _has_lost_its_thousands(cells, column):
            table.cells[column.position] = Cells(_with_thousands(cells.values, column))
            message = (
                f"in {column.heading}, numbers such as 12.345 are taken as thousands, as in the "
                "training file. To be sure of 12.000 too, give read_csv thousands='.', decimal=','"
            )
            findings.append(Finding("thousands", message, "warning", column.name))
        lost = LOST_BY_PANDAS.intersection(column.categories)
        if lost and column.blank is None and _lacks(cells, lost) and cells.empty().any():
            message = (
                f"in {column.heading}, {min(lost)} is a value, but pandas reads it as missing. "
                "Give read_csv keep_default_na=False"
            )
            findings.append(Finding("na_is_a_value", message, "warning", column.name))
    X = parse_features(table, used)
    return X, findings + check_later_table(table, used, X)


def _lacks(cells: Cells, values: set[str]) -> bool:
    return not cells.spelt().matching("|".join(values)).any()


def _has_lost_its_thousands(cells: Cells, column: Column) -> bool:
    """Say whether whole numbers that the training file wrote as 12.345 have become fractions."""
    if column.least_grouped is None or cells.texts is not None or cells.values.dtype.kind != "f":
        return False
    values = np.nan_to_num(cells.values)
    are_small = 0 < np.abs(values).max() < 1000
    return bool(are_small and ((values % 1).any() or column.least_grouped >= 1000))


def _with_thousands(values: Array, column: Column) -> Array:
    """Undo that. A whole number may have been 12 or 12.000: the training file's range decides."""
    is_grouped = (values % 1 != 0) | (np.abs(values) < (column.least_grouped or 0) / 2)
    is_grouped |= (column.least_grouped or 0) >= 1000
    return np.where(is_grouped, np.round(values * 1000), values)
