"""Spreadsheets, Parquet, ARFF and LIBSVM, written by other people's libraries."""

import gzip
import zipfile
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file
from support import FIXTURES

import thetalab as tl

CLEAN = FIXTURES / "messy/clean.csv"


def load(path, **options):
    return tl.load_dataset(path, label_column="returned", **options)


def frame():
    clean = pd.read_csv(CLEAN, parse_dates=["ordered"])
    return clean.assign(gift=clean.gift == "yes")


def write_xls(rows, path):
    book = xlwt.Workbook()
    sheet, dated = book.add_sheet("orders"), xlwt.easyxf(num_format_str="DD/MM/YYYY")
    for i, row in enumerate([list(rows), *rows.astype(object).to_numpy()]):
        for j, cell in enumerate(row):
            if pd.notna(cell):
                sheet.write(i, j, cell, *[dated] * isinstance(cell, pd.Timestamp))
    book.save(path)


WRITERS = {
    "set.xlsx": lambda rows, path: rows.to_excel(path, startrow=2, startcol=1, na_rep="n/a"),
    "set.ods": lambda rows, path: rows.to_excel(path, index=False),
    "set.xls": write_xls,
    "set.parquet": lambda rows, path: (
        rows.astype({"région": "category", "items": "Int8"})
        .set_index(rows.index[::-1] ** 2)
        .to_parquet(path)
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_what_the_csv_gives_whatever_its_name(name):
    WRITERS[name](frame(), name)
    data, clean = load(Path(name).rename("renamed.csv")), load(CLEAN)
    np.testing.assert_array_equal(data.X, clean.X)
    assert (data.y.tolist(), data.feature_names) == (clean.y.tolist(), clean.feature_names)


def test_a_sheet_is_chosen_only_where_there_is_no_doubt():
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"About": ["Our orders"]}).to_excel(book, sheet_name="Read me", index=False)
        frame().to_excel(book, sheet_name="2023", index=False)
    assert load("book.xlsx").notes[0] == "the sheet '2023' is read. data.sheet chooses another"
    with pd.ExcelWriter("book.xlsx", mode="a") as book:
        frame()[:50].to_excel(book, sheet_name="New ones", index=False)
    with pytest.raises(tl.InputError, match="'2023' .*'New ones' .*data.sheet"):
        load("book.xlsx")
    assert [len(load("book.xlsx", sheet=s).X) for s in (2023, "new ones", -1)] == [120, 50, 50]
    with pytest.raises(tl.InputError, match="the sheets are Read me, 2023, New ones"):
        load("book.xlsx", sheet="old")


def test_a_sheets_numbers_keep_their_value_beside_text_and_a_typo_has_its_row():
    book = openpyxl.Workbook()
    for row in [[], ["v", "returned"], [1.234, "a"], ["2,5", "b"], ["1.000,5", "a"]]:
        book.active.append(row)
    book.save("set.xlsx")
    assert load("set.xlsx").X[:, 0].tolist() == [1.234, 2.5, 1000.5]
    book.active.append(["12O", "b"])
    book.save("set.xlsx")
    with pytest.raises(tl.InputError, match="row 6, column 'v' is '12O'"):
        load("set.xlsx")


def test_parquets_own_types():
    columns = {
        "money": [Decimal("1.10"), None, Decimal("2.25")],
        "at": pa.array([0, 86400, None], pa.timestamp("s", "Asia/Tokyo")),
        "day": pa.array([0, None, 2], pa.date32()),
        "flag": [True, None, False],
        "took": pa.array([1, 2, None], pa.duration("s")),
        "nothing": [None] * 3,
        "returned": [b"a", b"b", b"a"],
    }
    pq.write_table(pa.table(columns), "set.parquet")
    nan, data = np.nan, load("set.parquet")
    np.testing.assert_array_equal(
        data.X.T, [[1.1, nan, 2.25], [0, 1, nan], [0, nan, 2], [1, nan, 0], [1, 2, nan]]
    )
    assert data.y.tolist() == ["a", "b", "a"]


ARFF = """% Made up
@RELATION 'a b'
@attribute 'leaf size' REAL
@attribute rank {1, 2, 3}
@attribute seen date "yyyy-MM-dd"
@Attribute tree {'holm oak', "it's, elm"}

@data
1.5, 3, 1970-01-02, 'holm oak'  % a comment
% another
?,1,"1970-01-03",'it\\'s, elm'
{2 1970-01-04}
2,2,?,?
"""


def test_arff_dense_and_sparse():
    Path("trees").write_text(ARFF)
    data = tl.load_dataset("trees")
    np.testing.assert_array_equal(data.X, [[1.5, 1, 1], [np.nan, 0, 2], [0, 0, 3]])
    assert data.y.tolist() == ["holm oak", "it's, elm", "holm oak"]
    assert [c.role for c in data.columns] == ["number", "category", "date", "label"]
    Path("trees").write_text(ARFF + "1,2\n")
    with pytest.raises(tl.InputError, match="row 14 has 2 values for 4"):
        tl.load_dataset("trees")


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_files_agree_on_their_columns(zero_based):
    X = np.array([[1.5, 0, 2], [0, 3, 0], [0, 0, 0], [0, 4, 0]])
    dump_svmlight_file(X, [1, -1, 1, -1], "train", zero_based=zero_based, comment="made up")
    dump_svmlight_file(X[[1, 3]], [-1, -1], "test", zero_based=zero_based)
    Path("test").write_bytes(gzip.compress(Path("test").read_bytes()))
    data = tl.load_dataset("train", test="test")
    assert data.X.tolist() == X[[0, 1, 2, 3, 1, 3]].tolist()
    assert (data.y.tolist(), data.test_rows) == ([1, -1, 1, -1, -1, -1], 2)


def test_a_mat_file_of_odds_and_ends_lists_its_arrays_and_takes_an_answer():
    cell = np.array([[1.0, "text", np.eye(2)]], object)
    odd = {"notes": cell, "about": {"who": "me", "all": cell}, "z": np.array([1j, 2])}
    scipy.io.savemat("odd.mat", odd | {"A": np.eye(3), "B": np.ones((3, 2)), "k": [1, 2, 1]})
    with pytest.raises(tl.InputError, match=r"which array.*A \(3 × 3\), B \(3 × 2\)"):
        tl.load_dataset("odd.mat")
    data = tl.load_dataset("odd.mat", label_column="k", roles={"B": "number"})
    assert (data.X.shape, data.y.tolist()) == ((3, 2), [1, 2, 1])


def rezipped(name, part, change):
    with zipfile.ZipFile(name) as old:
        parts = {member: old.read(member) for member in old.namelist()}
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new:
        for member, content in parts.items():
            with new.open(member, "w") as file:
                file.writelines(change(content) if member == part else [content])


def far_cell(name):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = 1, 2
    book.save(name)


def swollen(name):
    frame().to_excel(name)
    rezipped(name, "xl/worksheets/sheet1.xml", lambda xml: [xml, *[b" " * (1 << 20)] * 513])


def repeated(name):
    frame().to_excel(name)
    row = b'<table:table-row table:number-rows-repeated="999999">'
    rezipped(name, "content.xml", lambda xml: [xml.replace(b"<table:table-row>", row)])


def many_values(name):
    nothing = pa.table({f"c{k}": pa.nulls(1 << 20) for k in range(480)})
    pq.write_table(nothing, name)


PAST_A_LIMIT = {
    "far.xlsx": far_cell,
    "swollen.xlsx": swollen,
    "repeated.ods": repeated,
    "long.parquet": many_values,
    "wide.libsvm": lambda name: Path(name).write_text("1 1:1 2000000000:1\n0 1:2\n"),
    "wide.csv": lambda name: Path(name).write_text(("1," * 200_001 + "1\n") * 3),
    "padded.csv": lambda name: Path(name).write_text(("1," * 9999 + "1\n") * 20 + "\n" * 60_000),
    "sparse.arff": lambda name: Path(name).write_text(
        "@attribute a real\n" * 10_000 + "@data\n" + "{}\n" * 60_000
    ),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_small_file_that_stands_for_too_much_is_refused(name):
    PAST_A_LIMIT[name](name)
    with pytest.raises(tl.InputError, match="limit"):
        tl.load_dataset(name)


EDITS = st.tuples(
    st.floats(0, 1),
    st.integers(0, 9),
    st.binary(max_size=3) | st.sampled_from([b'"', b",", b"\n", b"{", b":"]),
)
SAMPLES = {
    "money.csv": (FIXTURES / "messy/money.csv").read_bytes()[:900],
    "titled.xlsx": (FIXTURES / "messy/titled.xlsx").read_bytes(),
    "table.parquet": (FIXTURES / "messy/table.parquet").read_bytes(),
    "trees.arff": ARFF.encode(),
    "rows.libsvm": b"1 1:0.5 3:2\n-1 2:1\n1 1:1\n",
}


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=60)
@given(edits=st.lists(EDITS, min_size=1, max_size=3))
def test_a_damaged_table_is_read_or_refused_and_nothing_else(name, edits):
    content = bytearray(SAMPLES[name])
    for share, length, replacement in edits:
        start = int(share * len(content))
        content[start : start + length] = replacement
    Path(name).write_bytes(content)
    with suppress(tl.InputError):
        data = tl.load_dataset(name, label_column=None if "libsvm" in name else -1)
        assert not np.isinf(data.X).any() and (data.y is None or len(data.y) == len(data.X))


def test_an_ods_cell_merged_down_a_column_gives_every_row_its_value():
    from odf import opendocument, table, text

    def cell(value, **span):
        (made := table.TableCell(valuetype="string", **span)).addElement(text.P(text=value))
        return made

    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="trees")
    covered = table.CoveredTableCell
    labels = [cell("label"), cell("oak", numberrowsspanned=3), covered(), covered(), cell("elm")]
    sheet.addElement(blank := table.TableRow(numberrowsrepeated=2))
    blank.addElement(table.TableCell())
    for x, label in zip(["x", "1.5", "2.5", "0.5", "7.5"], labels, strict=True):
        sheet.addElement(row := table.TableRow())
        for each in (table.TableCell(numbercolumnsrepeated=2), cell(x), label):
            row.addElement(each)
    for each in (table.Table(name="empty"), sheet):
        book.spreadsheet.addElement(each)
    book.save("merged.ods")
    assert tl.load_dataset("merged.ods").y.tolist() == ["oak", "oak", "oak", "elm"]
