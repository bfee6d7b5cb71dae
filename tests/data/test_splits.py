import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import thetalab as tl
from thetalab.base.arrays import ImageLayout
from thetalab.data.options import DataOptions
from thetalab.data.splits import split, split_findings

SIZES = st.lists(st.integers(5, 60), min_size=2, max_size=5)


def splits_of(y, validation=0.15, test=0.15, seed=0, **fields):
    dataset = tl.Dataset(np.arange(len(y))[:, None], y, **fields)
    return split(dataset, DataOptions(validation=validation, test=test, seed=seed))


def first_warning(splits, y, **fields):
    return next(split_findings(splits, tl.Dataset(y[:, None], y, **fields))).message


@pytest.mark.parametrize(
    ("task", "released"),
    [
        ("classification", [2393937657, 1839287566, 951518609, 479518689, 2314225069]),
        ("regression", [4110612043, 2072663607, 647542314, 386978208, 3777788462]),
    ],
)
def test_images_are_divided_as_they_were_for_the_published_scores(task, released):
    X = np.random.default_rng(1).random((203, 3))
    y = np.arange(203) ** 2 % 7 if task == "classification" else X[:, 0] + X[:, 1]
    s = splits_of(y, seed=3, image=ImageLayout(1, 1))
    fold, some = s.folds(5)[1][1], s.fraction(s.train, 0.3, 2)
    rows = s.validation, s.test, fold, some, s.holdouts(s.train, 0.2, 2, members=2)[1]
    assert [zlib.crc32(r.astype("<i8").tobytes()) for r in rows] == released


@given(SIZES, st.floats(0, 0.3), st.floats(0, 0.3), st.integers(0, 99))
def test_splits_share_out_every_class(sizes, validation, test, seed):
    classes = np.repeat(range(len(sizes)), sizes)
    s = splits_of(classes, validation, test, seed)
    assert sorted(np.concatenate([*s.parts.values()])) == list(range(len(classes)))
    for rows, share in ((s.validation, validation), (s.test, test)):
        counts = np.bincount(classes[rows], minlength=len(sizes))
        assert counts == pytest.approx(share * np.array(sizes), abs=1)
        assert counts.all() == (share > 0)


@given(SIZES, st.integers(2, 5))
def test_folds_are_even_and_fractions_are_nested(sizes, k):
    s = splits_of(np.repeat(range(len(sizes)), sizes), 0, 0)
    assert np.ptp([len(held) for _, held in s.folds(k)]) <= 1
    assert set(s.fraction(s.train, 0.2, 1)) < set(s.fraction(s.train, 0.7, 1))


def test_a_class_of_one_or_two_rows_is_only_trained_on():
    s = splits_of(y := np.array(["common"] * 20 + ["rare", "scarce", "scarce"]))
    assert {20, 21, 22} < set(s.train) and len(s.test) == 3
    assert "class 'rare' (1), class 'scarce' (2)" in first_warning(s, y)
    assert all({20, 21, 22} < set(kept) for kept, _ in s.folds(5))
    with pytest.raises(tl.InputError, match="23 rows in 23 classes are too few"):
        splits_of(np.arange(23))


def test_a_sets_own_parts_take_the_place_of_the_shares_and_its_test_is_never_trained_on():
    classes = np.array([0, 1] * 14 + [0, 2])
    s = splits_of(classes, 0.5, 0.4, validation_rows=6, test_rows=4)
    assert [list(rows) for rows in s.parts.values()] == [
        [*range(20)],
        [*range(20, 26)],
        [*range(26, 30)],
    ]
    assert list(s.refit_rows) == [*range(26)]
    assert "can only be got wrong: class '2'" in first_warning(s, classes)
    dropped = splits_of(classes, 0.5, 0, validation_rows=6, test_rows=4)
    assert list(dropped.parts) == ["train", "validation"] and len(dropped.refit_rows) == 26
    assert len(splits_of(classes).refit_rows) == 30


@settings(max_examples=40)
@given(st.lists(st.integers(1, 30), min_size=7, max_size=40), st.integers(1, 3), st.integers(0, 99))
def test_a_group_is_never_parted(sizes, K, seed):
    groups = np.random.default_rng(seed).permutation(np.repeat(range(len(sizes)), np.add(sizes, 9)))
    s = splits_of(groups % K, seed=seed, groups=groups.astype(str).astype(object))
    assert len(s.parts) == 3
    assert sum(len(set(groups[rows])) for rows in s.parts.values()) == len(sizes)
    some = s.fraction(s.train, 0.5, seed)
    pairs = [*s.folds(3), s.hold_out(s.train, 0.2, seed), (some, np.setdiff1d(s.train, some))]
    assert not any(set(groups[kept]) & set(groups[held]) for kept, held in pairs)
    assert len(set(zip(groups, s.units, strict=True))) == len(set(s.units)) == len(sizes)


def test_groups_come_from_a_column_and_are_shared_out_by_class():
    rows = [f"{'pP'[k % 2]}at {k // 4},{k % 5},{int(k >= 320)}\n" for k in range(400)]
    Path("visits.csv").write_text("patient,a,label\n" + "".join(rows))
    options = DataOptions(validation=0.2, test=0.1)
    s = split(data := tl.load_dataset("visits.csv", roles={"patient": "group"}), options)
    counts = [np.bincount(data.y[rows]).tolist() for rows in s.parts.values()]
    assert counts == [[224, 56], [64, 16], [32, 8]]
    assert all(len(set(p // 4)) * 4 == len(p) for p in s.parts.values())
    data = tl.load_dataset("visits.csv", roles={"patient": "group"}, test="visits.csv")
    assert "100 subjects" in next(split_findings(split(data, options), data)).message


@pytest.mark.parametrize("m", [60, 3000])
def test_a_column_made_with_the_splits_own_seed_does_not_sort_the_rows(m):
    x = np.random.default_rng(0).uniform(-3, 3, m)
    s = split(tl.Dataset(x[:, None], x**2), DataOptions(validation=0.2, seed=0))
    for rows in (s.test, s.validation, s.folds(3)[0][1]):
        assert x[rows].min() < -1 and x[rows].max() > 1
