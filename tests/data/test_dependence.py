"""Splits follow time, subjects and copies, and leave plain tables alone."""

import numpy as np
import pandas as pd
import pytest

import thetalab as tl
from thetalab.data.options import DataOptions
from thetalab.data.splits import split, split_findings

RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(2, 600)).round(3)
ROW = np.arange(600)
DAY = pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.permutation(600) // 2, "D")


def divided(options=None, rows=ROW, **columns):
    frame = pd.DataFrame({"x": X} | columns | {"y": X + NOISE}).iloc[rows].reset_index(drop=True)
    frame.to_csv("table.csv", index=False)
    data = tl.load_dataset("table.csv", None, "y", **options or {})
    return frame, data, split(data, DataOptions())


def test_the_latest_rows_are_held_out_and_folds_roll_forward():
    frame, _, s = divided(sold=DAY, date_of_birth=DAY[::-1])
    train, validation, test = (frame.sold[rows] for rows in s.parts.values())
    assert train.max() < validation.min() and validation.max() < test.min() and "'sold'" in s.reason
    assert all(frame.sold[a].max() < frame.sold[b].min() for a, b in s.folds(4))


@pytest.mark.parametrize("name", ["born", "DateOfBirth", "due_date", "Geburtstag"])
def test_a_birth_or_a_deadline_is_no_event(name):
    assert not divided(**{name: DAY})[2].by_time


def test_keys_override_the_choice():
    assert not divided({"split": "random"}, sold=DAY)[2].by_time
    frame, _, s = divided({"time_column": "year"}, year=1990 + ROW % 30)
    assert frame.year[s.test].min() > frame.year[s.train].max()
    with pytest.raises(tl.InputError, match=r"data\.time_column"):
        divided({"split": "time"})


@pytest.mark.parametrize(
    "columns",
    [
        {"Chick": ROW // 12},
        {"who": [f"B{k // 10}" for k in ROW]},
        {"customer_id": ROW % 50 * 7},
        {"who": [f"B{k % 60}" for k in ROW], "height": 150 + ROW % 60 * 7 % 23},
    ],
)
def test_a_subject_stays_on_one_side_and_stays_a_feature(columns):
    frame, data, s = divided(**columns)
    name = next(iter(columns))
    assert s.kind == "group" and name in data.feature_names
    parts = [(s.train, s.test), *s.folds(3), s.hold_out(s.train, 0.2, 0)]
    assert not any(set(frame[name][a]) & set(frame[name][b]) for a, b in parts)


def test_the_split_says_which_kind_of_row_its_scores_are_for():
    assert "so the scores are for new subjects" in divided(patient=ROW // 12)[2].reason


def test_the_role_category_gives_scores_for_known_subjects():
    assert divided({"roles": {"patient": "category"}}, patient=ROW // 12)[2].kind == "random"


@pytest.mark.parametrize("keys", [{"time_column": "sold"}, {"split": "time"}])
def test_a_date_that_is_no_feature_can_order_the_rows(keys):
    frame, data, s = divided(keys | {"ignore_columns": ["sold"]}, sold=DAY)
    assert data.feature_names == ("x",) and frame.sold[s.train].max() < frame.sold[s.test].min()


def test_a_split_that_leaves_a_class_out_is_not_used_unless_it_is_asked_for():
    frame = pd.DataFrame({"x": X, "last_login": DAY, "label": (DAY[0] > DAY) & (NOISE > 0)})
    frame.to_csv("table.csv", index=False)
    data = tl.load_dataset("table.csv")
    assert split(data, DataOptions()).kind == "random"
    asked = split(data, DataOptions(split="time"))
    assert [finding.kind for finding in split_findings(asked, data)] == ["lacking_class"]


@pytest.mark.parametrize(
    "columns",
    [
        {"year": 1950 + ROW // 10},
        {"shop": [f"S{k % 40}" for k in ROW], "rare": ROW % 40 == 0},
        {"size": ROW % 50, "band": ROW % 50 // 10},
        {"schooling": [f"S{k % 16}" for k in ROW], "years": ROW % 16},
    ],
)
def test_times_kinds_and_quantities_are_no_subjects(columns):
    assert divided(**columns)[1].groups is None


def test_subjects_that_last_are_split_by_time_and_those_that_pass_are_held_out_whole():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(ROW % 30, "D")
    _, data, s = divided(shop=[f"S{k // 30}" for k in ROW], day=days)
    assert s.by_time and "shop" in data.feature_names
    frame, data, s = divided(patient=[f"P{k // 4}" for k in ROW], day=DAY.sort_values())
    assert s.by_time and not set(frame.patient[s.train]) & set(frame.patient[s.validation])


def test_copies_are_kept_and_never_parted():
    frame, _, s = divided(rows=RNG.integers(200, size=600), z=NOISE**2 + X)
    assert sum(map(len, s.parts.values())) == 600 and "copies" in s.reason
    assert frame.iloc[s.train].merge(frame.iloc[s.test]).empty


def test_rows_that_differ_beside_a_huge_number_are_no_copies():
    assert len(set(divided(catalogue=(ROW % 100 + 100) * 1e16)[2].blocks)) == 600


def test_the_label_under_another_name_is_left_out():
    _, data, _ = divided(exp_y=np.exp(X + NOISE).round(4), close=X + NOISE + 0.2 * NOISE[::-1])
    assert data.feature_names == ("x", "close")


def test_a_column_from_which_the_label_follows_stays():
    assert divided(distance=3 * (X + NOISE) + 2)[1].feature_names == ("x", "distance")
