"""Parquet, through Arrow."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from thetalab.base.errors import InputError
from thetalab.data.formats.limits import check_bytes, check_shape, check_width
from thetalab.data.options import ReadOptions
from thetalab.data.tables.cells import Cells, Table


def read_parquet(path: Path, options: ReadOptions) -> Table:
    try:
        with path.open("rb") as file:
            about = pq.read_metadata(file)
            check_width(about.num_columns)
            check_shape([about.num_rows, about.num_columns])
            groups = [about.row_group(i) for i in range(about.num_row_groups)]
            check_bytes(sum(group.total_byte_size for group in groups))
            # As a dictionary, a long text that repeats takes its room only once.
            texts = [c.path for c in about.schema if c.physical_type == "BYTE_ARRAY"]
            data = pq.ParquetFile(file, read_dictionary=texts).read()
        cells = [_cells(column) for column in data.columns]
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"it is damaged, truncated or not a Parquet file ({error})") from None
    if not (data.num_rows and cells):
        raise InputError("it is empty")
    names = [re.sub(r"^__index_level_\d+__$", "index", name.strip()) for name in data.column_names]
    return Table(cells, names, np.arange(data.num_rows) + 1, options.decimal)


def _cells(column: Any) -> Cells:
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_duration(column.type):
        return Cells(column.to_numpy() / np.timedelta64(1, "s"))
    return Cells.of(column.to_pandas())
