"""Which rows are the same, and which ones a model was trained on."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from thetalab.data.columns import Column, Role
from thetalab.data.fingerprint import Fingerprint, row_hashes
from thetalab.data.schema import Schema

PLAIN = Schema(5, None, None, None)


def draw(m, levels=None, seed=0):
    rng = np.random.default_rng(seed)
    return rng.integers(levels, size=(m, 5)) if levels else rng.normal(size=(m, 5))


def recorded(X):
    return Fingerprint.of(X, np.sign(X[:, 0]), PLAIN)


@pytest.mark.parametrize(
    "X",
    [
        draw(200_000, 12),
        draw(200_000, 3) - 1.0,
        np.array([[1e18, k] for k in range(1000)]),
        10**18 + np.arange(1000)[:, None],
        np.eye(800),
    ],
)
def test_there_are_as_many_hashes_as_distinct_rows(X):
    assert len(np.unique(row_hashes(X))) == len(np.unique(X, axis=0))


@pytest.mark.parametrize("kind", [np.uint8, np.float32, np.asfortranarray, csr_array])
def test_a_hash_does_not_depend_on_how_the_matrix_is_kept(kind):
    X = draw(300, 2)
    assert np.array_equal(row_hashes(kind(X)), row_hashes(X.astype(float)))


def test_the_hash_that_stored_models_rely_on_is_unchanged():
    assert row_hashes(np.array([[1.5, 0, -2]])) == 9622234088609961855


def test_zero_and_a_missing_value_have_one_spelling_each():
    first, second = row_hashes(np.array([[0.0, np.nan], [-0.0, -np.nan]]))
    assert first == second


def test_a_category_is_hashed_by_its_text():
    column = Column("tree", 0, Role.category, categories=("ash", "oak"))
    recoded = replace(column, categories=("elm", "OAK", "ash"))
    hashes = row_hashes(np.array([[0], [1], [np.nan], [-1]]), [column])
    assert np.array_equal(hashes, row_hashes(np.array([[2], [1], [np.nan], [-1]]), [recoded]))
    assert len(set(hashes)) == 4


@pytest.mark.parametrize("repeats", [1, 4])
def test_copies_are_found_among_new_rows(repeats):
    known = draw(500)
    fingerprint = recorded(known.repeat(repeats, axis=0))
    seen = fingerprint.seen(np.vstack([known[:3], draw(400, seed=1)]), PLAIN)
    assert np.flatnonzero(seen).tolist() == [0, 1, 2]


@pytest.mark.parametrize("levels", [2, 4, 7])
def test_equal_rows_are_no_copies_in_a_table_of_few_distinct_rows(levels):
    fingerprint = recorded(draw(2000, levels))
    assert not fingerprint.seen(draw(700, levels, seed=1), PLAIN).any()


def test_one_equal_row_is_no_copy_where_coincidences_are_rare_but_possible():
    known = draw(100, 9)
    assert len(np.unique(known, axis=0)) == 100
    assert not recorded(known).seen(np.vstack([known[:1], draw(60, 9, seed=1)]), PLAIN).any()


def test_repeated_trials_of_one_setting_are_no_copies():
    settings = draw(200)
    fingerprint = Fingerprint.of(settings.repeat(3, axis=0), draw(600, seed=1)[:, 0], PLAIN)
    assert not fingerprint.seen(settings, PLAIN).any()


def test_the_training_file_of_such_a_table_is_still_known():
    assert recorded(draw(2000, 5)).seen(draw(2000, 5), PLAIN).all()
