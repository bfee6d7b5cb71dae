"""Reading a pandas DataFrame as a later table, and undoing what `pandas.read_csv` did to it."""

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
from thetalab.data.tables.cells import Cells
from thetalab.data.tables.check import check_later_table
from thetalab.data.tables.matching import find_columns, with_file_spelling
from thetalab.data.tables.parse import parse_features
from thetalab.data.tables.table import Table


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
    used = with_file_spelling(table, features(find_columns(table, columns)), ReadOptions())

    findings = []
    for column in used:
        cells = table[column]
        is_shrunk = _lost_thousands(cells, column)
        if np.any(is_shrunk):
            restored = np.where(is_shrunk, np.round(cells.values * 1000), cells.values)
            table.cells[column.position] = Cells(restored)
            message = (
                f"in {column.heading}, numbers such as 12.345 are taken as thousands, as in the "
                "training file. To be sure of 12.000 too, give read_csv thousands='.', decimal=','"
            )
            findings.append(Finding("thousands", message, "warning", column.name))
        lost = LOST_BY_PANDAS.intersection(column.categories)
        may_be_lost = lost and column.blank is None and cells.empty().any()
        if may_be_lost and not cells.spelt().matching("|".join(lost)).any():
            message = (
                f"in {column.heading}, {min(lost)} is a value, but pandas reads it as missing. "
                "Give read_csv keep_default_na=False"
            )
            findings.append(Finding("na_is_a_value", message, "warning", column.name))
    X = parse_features(table, used)
    return X, findings + check_later_table(table, used, X)


def _lost_thousands(cells: Cells, column: Column) -> Array | bool:
    """Say which numbers pandas made 1,000 times too small, as it does with a European 12.345.

    A whole number may have been 12 or 12.000, so the training file's smallest number decides.
    """
    least = column.least_grouped
    if least is None or cells.texts is not None or cells.values.dtype.kind != "f":
        return False
    sizes = np.abs(np.nan_to_num(cells.values))
    is_sure = (sizes % 1 > 0) | (least >= 1000)
    is_damaged = is_sure.any() and 0 < sizes.max() < 1000
    return np.asarray(is_damaged & (is_sure | (sizes < least / 2)))
