"""A file of any kind that holds one table."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np

from thetalab.base.errors import InputError
from thetalab.data.columns import LABEL_NAMES
from thetalab.data.dataset import Dataset
from thetalab.data.formats.arff import read_arff
from thetalab.data.formats.delimited import read_delimited
from thetalab.data.formats.detection import FileKind
from thetalab.data.formats.sheets import read_parquet, read_sheet
from thetalab.data.formats.text import Text
from thetalab.data.labels import Labels
from thetalab.data.options import ReadOptions
from thetalab.data.tables.apply_schema import reread_table
from thetalab.data.tables.cells import Cells, Table
from thetalab.data.tables.dates import as_strptime
from thetalab.data.tables.infer_schema import learn_table
from thetalab.data.tables.labels import read_labels, unlabelled


def read_table(path: Path, kind: FileKind, options: ReadOptions) -> Dataset:
    if options.date_format:
        options = replace(options, date_format=as_strptime(options.date_format))
    if kind in ("sheet", "parquet"):
        table = (read_sheet if kind == "sheet" else read_parquet)(path, options)
    else:
        table = (read_arff if kind == "arff" else read_delimited)(
            text := Text.of(path, options), options
        )
        options = replace(options, encoding=text.encoding)
        del text  # it is as large as the file
    if options.expected:
        return reread_table(table, options, options.expected)
    return replace(learn_table(table, options), encoding=options.encoding)


def read_label_list(path: Path, options: ReadOptions) -> Labels:
    """A text file of labels alone, in one column or one row, under a heading or not."""
    try:
        lines = csv.reader(Text.of(path, options).lines())
        rows = [cells for row in lines if (cells := [cell for cell in row if cell.strip()])]
    except csv.Error as error:
        raise InputError(str(error)) from None
    if rows and rows[0][-1].strip().lower() in LABEL_NAMES:
        rows = [row[-1:] for row in rows[1:]]
    if not rows or (len(rows) > 1 and max(map(len, rows)) > 1):
        raise InputError("the labels must be one row or one column")
    column = Cells.of(np.array([cell for row in rows for cell in row], object))
    if (missing := unlabelled(column)).any():
        raise InputError(f"the label of example {missing.argmax() + 1} is missing")
    table = Table([column], None, np.arange(len(column)) + 1, options.decimal, ",")
    return read_labels(table, 0, options)
