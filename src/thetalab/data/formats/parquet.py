"""Read a Parquet file through Arrow."""

from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from thetalab.data.columns import Role
from thetalab.data.formats.limits import check_bytes, check_table, refusing_damage
from thetalab.data.options import ReadOptions
from thetalab.data.tables.cells import Cells
from thetalab.data.tables.table import Table


@refusing_damage("a Parquet file")
def read_parquet(path: Path, options: ReadOptions) -> Table:
    """Read a table whose columns have types. It may have no rows, as one partition of many."""
    with path.open("rb") as file:
        about = pq.read_metadata(file)
        check_table(about.num_rows, about.num_columns)
        check_bytes(sum(group["total_byte_size"] for group in about.to_dict()["row_groups"]))
        # In nanoseconds, the INT96 times that Spark and Hive write would overflow after 2262.
        reader = partial(pq.ParquetFile, file, coerce_int96_timestamp_unit="us")
        # Read as a dictionary, a long text that repeats takes its memory only once. But Arrow
        # cannot read a nested column in that way, nor one that has a DELTA encoding.
        try:
            data = reader(read_dictionary=range(about.num_columns)).read()
        except (OSError, pa.ArrowException):
            data = reader().read()

    cells = list(map(_cells, data.columns))
    names = [name.replace("__index_level_0__", "index").strip() for name in data.column_names]
    # Parquet keeps only text as categories. Which numbers were categories is in pandas' metadata.
    described = (data.schema.pandas_metadata or {}).get("columns", [])
    coded = {column["name"] for column in described if column["pandas_type"] == "categorical"}
    declared = {i: Role.category for i, n in enumerate(names) if n in coded and not cells[i].texts}
    return Table(cells, names, np.arange(data.num_rows) + 1, options.decimal, declared=declared)


def _cells(column: pa.ChunkedArray) -> Cells:
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.string()).cast(pa.float64())  # a direct cast may miss by a digit
    return Cells.of(column.to_pandas())
