"""Parquet as other programs write it."""

from datetime import date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import thetalab as tl

TREES = {"size": [1.5, 2.5, 0.5, 3.5], "label": ["oak", "elm", "oak", "elm"]}


@pytest.mark.parametrize("encoding", ["DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY", "PLAIN"])
def test_text_in_each_encoding_is_read(encoding):
    how = {"use_dictionary": False, "column_encoding": {"label": encoding}}
    pq.write_table(pa.table(TREES), "trees.parquet", **how)
    assert tl.load_dataset("trees.parquet").y.tolist() == TREES["label"]


@pytest.mark.parametrize("nested", [["a", "b"], {"a": "b"}])
def test_nested_text_in_several_row_groups_does_not_stop_the_reading(nested):
    pq.write_table(pa.table(TREES | {"tags": [nested] * 4}), "trees.parquet", row_group_size=2)
    assert tl.load_dataset("trees.parquet").X[:, 0].tolist() == TREES["size"]


def test_int96_times_do_not_wrap_around():
    days = [date(year, 12, 31) for year in (2020, 2400, 9999, 1600)]
    times = pa.array([datetime(day.year, 12, 31) for day in days], pa.timestamp("ms"))
    table = pa.table(TREES | {"until": times})
    pq.write_table(table, "trees.parquet", use_deprecated_int96_timestamps=True)
    expected = [(day - date(1970, 1, 1)).days for day in days]
    assert tl.load_dataset("trees.parquet").X[:, 1].tolist() == expected


def test_a_file_without_rows_is_called_empty():
    pq.write_table(pa.table(TREES).slice(0, 0), "trees.parquet")
    with pytest.raises(tl.InputError, match="it is empty"):
        tl.load_dataset("trees.parquet")
