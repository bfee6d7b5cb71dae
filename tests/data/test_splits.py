from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import thetalab as tl
from thetalab.data.images.pixels import moments
from thetalab.data.splits import assign_folds, divide, subsample
from thetalab.features.deskew import Deskew

SIZES = st.lists(st.integers(5, 60), min_size=2, max_size=5)


@given(SIZES, st.floats(0, 0.3), st.floats(0, 0.3), st.integers(0, 99))
def test_splits_share_out_every_class(sizes, validation, test, seed):
    classes = np.repeat(range(len(sizes)), sizes)
    found, _ = divide(tl.Dataset(classes[:, None], classes), classes, validation, test, seed)
    parts = [found.get(name, classes[:0]) for name in ("train", "validation", "test")]
    assert sorted(np.concatenate(parts)) == list(range(len(classes)))
    for rows, share in zip(parts[1:], (validation, test), strict=True):
        counts = np.bincount(classes[rows], minlength=len(sizes))
        assert counts == pytest.approx(share * np.array(sizes), abs=1)
        assert counts.all() == (share > 0)


@given(SIZES, st.integers(2, 5))
def test_folds_are_even_and_subsamples_are_nested(sizes, folds):
    classes = np.repeat(range(len(sizes)), sizes)
    assert np.ptp(np.bincount(assign_folds(classes, "abcde"[: len(sizes)], folds, 0))) <= 1
    assert set(subsample(classes, 0.2, 1)) < set(subsample(classes, 0.7, 1))


def test_a_class_of_one_or_two_rows_is_only_trained_on():
    classes = np.array([0] * 20 + [1, 2, 2])
    dataset = tl.Dataset(classes[:, None], np.array(["common", "rare", "scarce"])[classes])
    parts, (warning,) = divide(dataset, classes, 0.15, 0.15, 0)
    assert {20, 21, 22} < set(parts["train"]) and len(parts["test"]) == 3
    assert "class 'rare' (1), class 'scarce' (2)" in warning
    assert assign_folds(classes, "abc", 5, 0)[20:].tolist() == [-1] * 3
    with pytest.raises(tl.InputError, match="each class has too few"):
        divide(dataset, np.arange(23), 0.15, 0.15, 0)


def test_a_sets_own_parts_take_the_place_of_the_shares():
    classes = np.array([0, 1] * 14 + [0, 2])
    dataset = tl.Dataset(classes[:, None], classes, validation_rows=6, test_rows=4)
    parts, (warning,) = divide(dataset, classes, 0.5, 0.4, 0)
    assert [list(rows) for rows in parts.values()] == [
        [*range(20)],
        [*range(20, 26)],
        [*range(26, 30)],
    ]
    assert "no example" in warning and "class '2'" in warning
    assert list(divide(dataset, None, 0.5, 0, 0)[0]) == ["train", "validation"]


@settings(max_examples=40)
@given(st.lists(st.integers(1, 30), min_size=5, max_size=40), st.integers(1, 3), st.integers(0, 99))
def test_a_group_stays_in_one_split_and_one_fold(sizes, K, seed):
    groups = np.random.default_rng(seed).permutation(np.repeat(range(len(sizes)), np.add(sizes, 4)))
    classes = groups % K
    dataset = tl.Dataset(classes[:, None], classes, groups=groups.astype(str).astype(object))
    parts, _ = divide(dataset, classes, 0.15, 0.15, seed)
    assert len(parts) == 3 and sorted(np.concatenate([*parts.values()])) == [*range(len(groups))]
    assert sum(len(set(groups[rows])) for rows in parts.values()) == len(sizes)
    assert set(classes[parts["train"]]) == set(classes)
    folds = assign_folds(classes, "abc", 5, seed, groups)
    assert len(set(zip(groups, folds, strict=True))) == len(sizes) and set(folds) == {*range(5)}
    some = subsample(classes, 0.5, seed, groups)
    assert np.isin(groups, groups[some]).sum() == len(some) < len(groups)


def test_groups_come_from_a_column_and_are_shared_out_by_class():
    rows = [f"{'pP'[k % 2]}at {k // 4},{k % 5},{int(k >= 320)}\n" for k in range(400)]
    Path("visits.csv").write_text("patient,a,label\n" + "".join(rows))
    data = tl.load_dataset("visits.csv", roles={"patient": "group"})
    parts, _ = divide(data, data.y, 0.2, 0.1, 0)
    assert [np.bincount(data.y[p]).tolist() for p in parts.values()] == [
        [224, 56],
        [64, 16],
        [32, 8],
    ]
    assert data.X.shape[1] == 1 and all(len(set(p // 4)) * 4 == len(p) for p in parts.values())
    data = tl.load_dataset("visits.csv", roles={"patient": "group"}, test="visits.csv")
    assert "100 groups" in divide(data, data.y, 0.2, 0.1, 0)[1][0]


def test_deskewing_stands_a_stroke_upright_and_leaves_a_blank_alone():
    images = np.zeros((2, 21, 21))
    for row in range(3, 15):
        images[0, row, 3 + row // 2 : 6 + row // 2] = 1
    upright = Deskew(21, 21).apply(images.reshape(2, -1)).reshape(images.shape)
    assert np.ravel(moments(upright[:1])) == pytest.approx(0, abs=0.02)
    assert upright.sum(axis=(1, 2)) == pytest.approx([36, 0])
