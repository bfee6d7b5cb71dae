"""Which column is the label, what its classes are, and whether it has any."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io

import thetalab as tl
from thetalab.data.columns import label_key, match_labels

RNG = np.random.default_rng(0)
KINDS = {
    "f": lambda: RNG.normal(size=90).round(3),
    "b": lambda: np.arange(90) % 2,
    "k": lambda: RNG.integers(0, 9, 90),
    "t": lambda: RNG.choice(["oak", "elm", "ash"], 90),
    "i": lambda: [f"S{k}" for k in range(90)],
    "d": lambda: pd.date_range("2024", periods=90),
}


def table(header, kinds):
    columns = {name: KINDS[kind]() for name, kind in zip(header.split(","), kinds, strict=True)}
    pd.DataFrame(columns).to_csv("table.csv", index=False)
    return "table.csv"


def labelled(labels, name="label", sep=",", **options):
    frame = pd.DataFrame({"a": np.arange(len(labels)) % 7, name: labels})
    frame.to_csv("table.csv", index=False, sep=sep)
    return tl.load_dataset("table.csv", label_column=name, **options)


@pytest.mark.parametrize(
    ("header", "kinds", "label"),
    [
        ("length,width,plant", "fft", "plant"),
        ("plant,length,width", "tff", "plant"),
        ("letter,a,b,c", "tkkk", "letter"),
        ("sample,when,length,plant", "idft", "plant"),
        ("sex,Target,survived", "tbb", "Target"),
        ("class,cap,odor", "ttt", "class"),
        ("x,y,plant", "fft", "plant"),
    ],
)
def test_a_label_that_leaves_no_doubt_is_taken(header, kinds, label):
    assert tl.load_dataset(table(header, kinds)).label_column == label


@pytest.mark.parametrize(
    ("header", "kinds", "asked"),
    [
        ("age,fare,sex,survived", "fftb", "sex or survived"),
        ("a,b,c,d", "fftb", "c or d"),
        ("survived,age,fare,port", "bfft", "survived or port"),
        ("kind,length,width,rings", "tffk", "kind or rings"),
        ("district,size,price", "tff", "district or price"),
        ("size,district,rent", "ftf", "district or rent"),
        ("age,class,fare,lived", "fkfb", "class or lived"),
        ("colour,length,plant", "tft", "colour or plant"),
    ],
)
def test_where_two_columns_could_be_the_label_it_asks(header, kinds, asked):
    with pytest.raises(tl.InputError, match=f"{asked}.*label_column"):
        tl.load_dataset(table(header, kinds))
    data = tl.load_dataset("table.csv", need_label=False)
    assert data.y is None and asked in data.warnings[0]


@pytest.mark.parametrize("header", [False, True])
def test_one_hot_columns_are_one_label_or_none(header):
    y = np.arange(40) % 4
    rows = np.column_stack([RNG.integers(0, 2, (40, 3)), np.eye(4, dtype=int)[y]])
    pd.DataFrame(rows, columns=list("pqrabcd")).to_csv("hot.csv", index=False, header=header)
    for label in (-1, 3, 4, None):
        with pytest.raises(tl.InputError, match=r"one-hot.*data.label_column=3\.\.6"):
            tl.load_dataset("hot.csv", label_column=label)
    data = tl.load_dataset("hot.csv", label_column="3..6")
    assert data.X.shape == (40, 3) and data.y.tolist() == ["abcd"[k] if header else k for k in y]
    with pytest.raises(tl.InputError, match="must be one-hot"):
        tl.load_dataset("hot.csv", label_column="2..6")


@pytest.mark.parametrize(
    ("cells", "y"),
    [
        (["5", "1,000", "5,000"], [5, 1000, 5000]),
        (["1.0", "1.5", "2.0", "1"], ["1.0", "1.5", "2.0", "1.0"]),
        (["1,0", "1,5", "2"], ["1.0", "1.5", "2.0"]),
        (["oak", "oak", "OAK ", "elm"], ["oak", "oak", "oak", "elm"]),
        (["a", "A"], ["a", "A"]),
        (["NA", "EU", "None"], ["NA", "EU", "None"]),
        (["+", "-"], ["+", "-"]),
        (["$5", "$10"], ["$5", "$10"]),
        (["9007199254740993", "9007199254740992"], [2**53 + 1, 2**53]),
    ],
)
def test_classes_are_told_apart_as_people_would(cells, y):
    assert labelled(cells * 3).y.tolist() == y * 3


@pytest.mark.parametrize(
    "cells", [["1", "NA", "0"], ["oak", "", "elm"], ["oak", "?", "elm"], ["yes", "NA", "no"]]
)
def test_rows_with_no_label_are_left_out_with_a_note(cells):
    data = labelled(cells)
    assert data.X.tolist() == [[0], [2]] and data.lines.tolist() == [2, 4]
    assert data.findings[0].kind == "missing_label" and data.columns[1].missing == 1


def test_the_note_on_rows_with_no_label_names_the_first():
    (note,) = labelled(["oak", "", "elm", "?"]).notes
    assert note == "rows with no label are left out: 2, beginning with row 3"


@pytest.mark.parametrize(
    ("cells", "kinds"),
    [
        (["oak", "OAK", "elm"], ["merged_spellings"]),
        (["oak", "null", "elm"], ["missing_as_class"]),
        (["1.0", "1", "2.0"], []),
    ],
)
def test_classes_that_were_merged_or_may_be_missing_labels_are_reported(cells, kinds):
    assert [found.kind for found in labelled(cells * 3).findings] == kinds


def test_r_marks_a_missing_label_by_leaving_na_unquoted():
    Path("r.csv").write_text('"a","label"\n1,"oak"\n2,NA\n3,"elm"\n')
    assert tl.load_dataset("r.csv").y.tolist() == ["oak", "elm"]
    Path("r.csv").write_text('"a","label"\n1,"EU"\n2,"NA"\n3,"EU"\n')
    assert tl.load_dataset("r.csv").y.tolist() == ["EU", "NA", "EU"]


TASKS = {
    "prices": (RNG.lognormal(5, 1, 300).round(2), "regression"),
    "whole prices": (RNG.integers(100, 900, 300) * 1000, "regression"),
    "a dozen prices": (RNG.integers(100, 900, 12) * 1000, "regression"),
    "marks out of 20": (RNG.normal(11, 3, 300).round().clip(0, 20), "regression"),
    "durations": ([f"2:{k % 60:02}:{k % 47:02}" for k in range(100)], "regression"),
    "ages": (RNG.normal(40, 12, 500).round(), "regression"),
    "money": ([f"${k:,.2f}" for k in RNG.lognormal(7, 1, 100)], "regression"),
    "grades, one of them rare": ([*RNG.integers(3, 9, 300), 9], "classification"),
    "half marks": (RNG.integers(2, 8, 100) / 2, "classification"),
    "a thousand classes": (np.arange(3000) % 1000, "classification"),
    "a hundred classes, one of them rare": ([*np.arange(990) % 99, 99], "classification"),
    "padded codes": ([f"{k:03d}" for k in RNG.integers(0, 50, 200)], "classification"),
}


@pytest.mark.parametrize("case", TASKS)
def test_the_task_suits_the_labels(case):
    labels, task = TASKS[case]
    data = labelled(labels, "outcome_value")
    assert (data.task, data.y.dtype == float) == (task, task == "regression")


def test_a_guessed_task_is_told_with_the_key_that_changes_it():
    (note,) = labelled(np.arange(30) / 7).notes
    assert note.endswith("in 30 rows, so this is regression. data.task=classification changes that")


def test_many_uneven_numbers_are_classes_under_a_heading_that_says_so():
    assert labelled(np.repeat(range(15), np.arange(15) ** 2 + 3), "class").task == "classification"


def test_the_task_can_be_given():
    assert labelled([1, 2] * 5, task="regression").y.tolist() == [1.0, 2.0] * 5
    assert labelled([1.25, 2.5, 9.75], task="classification").y.tolist() == ["1.25", "2.5", "9.75"]
    with pytest.raises(
        tl.InputError, match="row 2, column 'label' is 'oak', which is not a number"
    ):
        labelled(["oak", "elm"], task="regression")


def test_a_typo_in_a_price_does_not_make_classes():
    assert len(labelled([*RNG.random(100), "on request", "on request"], "price").y) == 100
    with pytest.raises(tl.InputError, match="row 102, column 'price' is '12O'"):
        labelled([*RNG.random(100), "12O", "12O"], "price")


def test_arrays_get_their_task_in_the_same_way():
    X, y = RNG.random((30, 2)), RNG.random(30)
    scipy.io.savemat("curve.mat", {"X": X, "y": y})
    data = tl.load_dataset("curve.mat")
    assert (data.task, data.y.tolist()) == ("regression", y.tolist())
    np.savez("marks.npz", X=X, y=[1.0, 1.5, 2.0] * 10)
    assert tl.load_dataset("marks.npz").y[:3].tolist() == ["1.0", "1.5", "2.0"]


def test_labels_are_matched_by_value():
    assert label_key(1) == label_key("1.0") == label_key(1.0) != label_key("001")
    assert match_labels([1, 2, 3], ["1.0", "1.5", "2.0"]).tolist() == [0, 2, -1]
    assert match_labels([7, "OAK", ">50K.", True], ["007", "oak", ">50K", "yes"]).tolist() == [
        0,
        1,
        2,
        3,
    ]
    assert match_labels(["07", "a"], ["007", "7", "A"]).tolist() == [-1, -1]
