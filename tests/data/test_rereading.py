"""Later files and frames are read by the training file's columns."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_array_equal
from support import FIXTURES, read_json

import thetalab as tl
from thetalab.data.columns import Column, Role
from thetalab.data.load import read_dataset
from thetalab.data.options import ReadOptions
from thetalab.data.schema import Schema
from thetalab.data.tables.frames import frame_features

MESSY = FIXTURES / "messy"
SAME = [name for name, case in read_json(MESSY / "expected.json").items() if "same_as" in case]
nan = np.nan


def typed(frame, columns):
    return frame_features(frame, columns)[0]


def trained(source, **options):
    """The training data, and its schema after a trip through JSON."""
    if "\n" in str(source):
        Path("train.csv").write_text(source, encoding="utf-8")
        source = "train.csv"
    data = tl.load_dataset(source, **{"label_column": -1} | options)
    schema = Schema.of(data, data.X)
    assert Schema.from_plain(json.loads(json.dumps(asdict(schema)))) == schema
    return data, schema


def reread(source, schema, task="classification", **options):
    if "\n" in str(source):
        Path("new.csv").write_text(source, encoding="utf-8")
        source = "new.csv"
    return read_dataset(Path(source), ReadOptions(expected=schema, task=task, **options))


@pytest.mark.parametrize("name", SAME)
def test_the_file_may_be_saved_otherwise_than_the_training_file(name):
    for first, second in [("clean.csv", name), (name, "clean.csv")]:
        data, schema = trained(MESSY / first, label_column="returned")
        again = reread(MESSY / second, schema)
        assert_array_equal(again.X, data.X)
        assert again.y.tolist() == data.y.tolist() and again.cells["OrderNumber"][0] == "5001"


FRAMES = {
    "as pandas reads it": pd.read_csv,
    "all text": lambda path: pd.read_csv(path, dtype=str, keep_default_na=False),
    "nullable": lambda path: pd.read_csv(path).convert_dtypes(),
    "arrow": lambda path: pd.read_csv(path, dtype_backend="pyarrow"),
    "categorical": lambda path: pd.read_csv(path).astype("category"),
    "dated": lambda path: pd.read_csv(path, parse_dates=["ordered"]),
    "JSON": lambda path: json.loads(pd.read_csv(path).to_json(orient="records")),
    "reordered": lambda path: pd.read_csv(path).iloc[:, [5, 4, 3, 2, 1]],
    "indexed": lambda path: pd.read_csv(path, index_col="ordered"),
    "an array": lambda path: pd.read_csv(path).to_numpy(),
}


@pytest.mark.parametrize("kind", FRAMES)
@pytest.mark.parametrize("name", ["clean.csv", "money.csv", "question-marks.csv", "us-dates.csv"])
def test_any_frame_of_the_raw_rows_gives_the_same_matrix(name, kind):
    data, schema = trained(MESSY / name)
    assert_array_equal(typed(FRAMES[kind](MESSY / name), schema.columns), data.X)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("label", [True, False])
def test_one_row_alone_is_read_as_it_is_among_the_others(header, label):
    data, schema = trained(MESSY / "us-dates.csv")
    rows = pd.read_csv(MESSY / "us-dates.csv").iloc[:, : 6 + label]
    for i in range(9):  # some have gaps, and some have dates that fit either order
        rows[i : i + 1].to_csv("one.csv", index=False, header=header)
        assert_array_equal(reread("one.csv", schema).X, data.X[[i]])
        frame = pd.read_csv("one.csv", header=0 if header else None)
        assert_array_equal(typed(frame, schema.columns), data.X[[i]])


def test_what_pandas_makes_of_a_category_still_finds_it():
    data, schema = trained("room,rash,label\n007,None,a\n1.50,Some,b\nx,None,a\ny,Some,b\n")
    new = "room,rash\n007,None\n1.50,Some\n9,Marked\n"
    assert reread(new, schema).X.tolist() == [*data.X[:2].tolist(), [-1, -1]]
    assert_array_equal(typed(pd.read_csv("new.csv"), schema.columns), reread(new, schema).X)


@pytest.mark.parametrize("prices", [["12.345", "7.000", "250.000"], ["12.345", "987", "1.200"]])
def test_thousands_that_pandas_took_for_fractions_are_restored(prices):
    rows = "".join(f"{price};{k},5;{'ab'[k % 2]}\n" for k, price in enumerate(prices))
    data, schema = trained("price;size;label\n" + rows)
    assert data.X[0, 0] == 12345
    for keys in ({}, {"thousands": ".", "decimal": ","}):
        assert_array_equal(typed(pd.read_csv("train.csv", sep=";", **keys), schema.columns), data.X)


def test_the_value_na_is_found_in_a_frame_that_lost_it():
    data, schema = trained("country,label\nNA,a\nZA,b\nBW,a\nNA,b\n")
    assert_array_equal(typed(pd.read_csv("train.csv"), schema.columns), data.X)


def test_a_frame_that_mixes_the_value_na_with_missing_ones_is_warned_of():
    _, schema = trained("country,label\nNA,a\nZA,b\nBW,a\n,b\n")
    (finding,) = frame_features(pd.read_csv("train.csv"), schema.columns)[1]
    assert (finding.kind, finding.column) == ("na_is_a_value", "country")


@pytest.mark.parametrize("name", ["waits.csv", "waits.parquet"])
def test_a_frames_durations_are_read_as_the_files_were(name):
    frame = pd.DataFrame({"wait": pd.to_timedelta([90, 4000, 200_000], "s"), "label": [0, 1, 0]})
    frame.to_csv(name, index=False) if name.endswith("csv") else frame.to_parquet(name)
    data, schema = trained(name)
    assert typed(frame, schema.columns) == pytest.approx(data.X)


def test_durations_in_a_later_parquet_file_are_read_in_the_training_files_unit():
    frame = pd.DataFrame({"wait": pd.to_timedelta([90, 4000, 200_000], "s"), "label": [0, 1, 0]})
    frame.to_csv("waits.csv", index=False)
    frame.to_parquet("waits.parquet")
    data, schema = trained("waits.csv")
    np.testing.assert_allclose(reread("waits.parquet", schema).X, data.X)


def test_an_empty_cell_is_not_a_value_whose_name_the_model_dropped():
    column = Column("wood", 0, Role.category, categories=("", "oak"))
    assert_array_equal(typed({"wood": ["oak", None, "elm"]}, [column]), [[1], [nan], [-1]])


def test_nothing_is_guessed_again():
    _, schema = trained("n;day;label\n1.234,5;25/03/1970;a\n2,5;01/02/1970;b\n")
    assert reread("n;day\n1.234;03/01/1970\n", schema).X.tolist() == [[1234, 2]]
    with pytest.raises(tl.InputError, match="row 2, column 'day' is '03/25/1970'.*%d/%m/%Y"):
        reread("n;day\n1;03/25/1970\n", schema)
    with pytest.raises(tl.InputError, match="row 3, column 'n' is 'many', which is not a number"):
        reread("n;day\n1;\nmany;\n", schema)
    with pytest.raises(tl.InputError, match="no column is named day"):
        reread("n;when\n1;2\n", schema)
    _, schema = trained("day,label\n1970-03-25,a\n1970-02-01,b\n")
    with pytest.raises(tl.InputError, match="the order of the day, month and year"):
        reread("day\n03/01/1970\n", schema)


def test_a_file_of_one_column_is_not_cut_up():
    data, schema = trained("town;label\nNew York;a\nSan Jose, CA;b\n")
    assert_array_equal(reread("town\nNew York\nNew York\n", schema).X, data.X[[0, 0]])
    data, schema = trained("size;label\n1,5;a\n2,25;b\n")
    assert_array_equal(reread("size\n1,5\n2,25\n", schema).X, data.X)


def test_another_unit_is_refused():
    _, schema = trained("rate,label\n12%,a\n30%,b\n")
    assert [found.kind for found in reread("rate\n0.12\n", schema).findings] == ["fractions"]
    with pytest.raises(tl.InputError, match="'12€', which is not a number in %"):
        reread("rate\n12€\n", schema)


def test_rows_without_a_label_stay_and_kept_cells_keep_their_spelling():
    _, schema = trained("id,a,label\n01,1.5,x\n02,2.5,y\n")
    new = reread("A,ID,note,label\n1.50,007,NA,\n\n2.50,008,hi,y\n", schema, keep=("note", "a"))
    assert (new.labelled.tolist(), new.y[1], new.lines.tolist()) == ([False, True], "y", [2, 4])
    cells = {name: list(texts) for name, texts in new.cells.items()}
    assert cells == {"id": ["007", "008"], "note": ["NA", "hi"], "A": ["1.50", "2.50"]}


def test_no_row_to_be_answered_is_dropped():
    _, schema = trained("kind,a,label\nsum,1.5,x\nmean,2.5,y\nsum,1,x\n")
    assert_array_equal(
        reread("kind,a\nmean,1\n?,\nmean,2\nsum,3\n", schema).X,
        [[0, 1], [nan, nan], [0, 2], [1, 3]],
    )


def test_without_a_header_an_id_is_not_taken_for_a_feature():
    data, schema = trained("id,a,b,label\n1,1.5,2.5,0\n2,3.5,4.5,1\n")
    for rows in ("1,1.5,2.5\n2,3.5,4.5\n", "1.5,2.5,0\n3.5,4.5,1\n", "1.5,2.5\n3.5,4.5\n"):
        assert_array_equal(reread(rows, schema).X, data.X)
    _, schema = trained("id,a,b,label\n1,1.5,2.5,0\n2,3.5,4.5,1\n", task="regression")
    with pytest.raises(tl.InputError, match="Add a header"):
        reread("1,1.5,2.5\n", schema, "regression")


def test_validation_and_test_files_follow_the_training_rows():
    Path("test.csv").write_text("label,wood,a\nx ,ELM,5\nz,ash,6\n,oak,7\n")
    Path("val.csv").write_text("a;wood;label\n3,5;oak;y\n")
    train = "a,wood,label\n1.5,oak,x\n2.5,elm,y\n"
    data, _ = trained(train, validation="val.csv", test="test.csv")
    assert data.X.tolist() == [[1.5, 1], [2.5, 0], [3.5, 1], [5, 0], [6, -1]]
    assert (data.y.tolist(), data.validation_rows, data.test_rows) == (list("xyyxz"), 1, 2)
    Path("test.csv").write_text("wood,a\nelm,5\n")
    with pytest.raises(tl.InputError, match="test.csv: it has no labels.*thetalab predict"):
        trained(train, test="test.csv")


@pytest.mark.parametrize(
    "names", ["X y Xval yval Xtest ytest", "x_train y_train x_valid y_valid x_test y_test"]
)
def test_a_mat_files_own_parts_are_used(names):
    arrays = [a for m in (4, 3, 2) for a in (np.full((m, 2), m), np.arange(m) % 2)]
    scipy.io.savemat("set.mat", dict(zip(names.split(), arrays, strict=True)))
    data = tl.load_dataset("set.mat")
    assert data.X[:, 0].tolist() == [4] * 4 + [3] * 3 + [2] * 2
    assert (data.validation_rows, data.test_rows) == (3, 2)
    np.savez("val.npz", X=[[9, 9]], y=[1])
    data = tl.load_dataset("set.mat", validation="val.npz")
    assert data.X[:, 0].tolist() == [4] * 4 + [9] + [2] * 2


def test_a_value_that_training_never_met_is_told():
    _, schema = trained("wood,dry,label\noak,yes,a\nelm,no,b\n")
    new = reread("wood,dry\nash,maybe\noak,\n", schema)
    assert_array_equal(new.X, [[-1, nan], [1, nan]])
    assert [(f.kind, f.column) for f in new.findings] == [
        ("unknown_value", "wood"),
        ("unknown_value", "dry"),
    ]
    assert new.warnings[0].endswith("does not know in 1 of 2 rows, such as 'ash'")
    with pytest.raises(tl.InputError, match="no column is named wood, dry"):
        reread("tree,wet\nash,rather\n", schema)


def test_images_are_found_among_ids_remarks_and_one_hot_labels():
    pixels = pd.DataFrame(np.random.default_rng(0).integers(0, 256, (12, 64)))
    hot = pd.DataFrame(np.eye(3, dtype=int)[np.arange(12) % 3])
    pd.concat([pixels, hot], axis=1).to_csv("hot.csv", index=False, header=False)
    data, schema = trained("hot.csv", label_column="64..66")
    assert schema.image and reread("hot.csv", schema).y.tolist() == data.y.tolist()
    pixels.add_prefix("px").assign(ImageId=range(12), Usage="test").to_csv("new.csv", index=False)
    new = reread("new.csv", schema)
    assert (new.X.tolist(), new.y, list(new.cells)) == (data.X.tolist(), None, ["ImageId"])
