"""Columns that give the label away are found, however many columns there are."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import thetalab as tl
from thetalab.data.dataset import Dataset
from thetalab.data.leaks import find_leaks

rng = np.random.default_rng(0)
Y = rng.integers(3, size=300)
LEAK = 3 * Y + rng.normal(size=300) / 20


def leaks_among(**columns):
    honest = {"honest": Y + rng.normal(size=300), "noise": rng.random(300)}
    pd.DataFrame(honest | columns | {"label": Y}).to_csv("table.csv", index=False)
    return [found for found in tl.load_dataset("table.csv").findings if found.kind == "leak"]


def test_a_column_that_only_helps_is_no_leak():
    assert leaks_among() == []


@pytest.mark.parametrize("leak", [LEAK, np.take(["lost", "paid", "kept", "due"], Y + (LEAK > 6))])
def test_a_number_or_a_category_can_leak(leak):
    (found,) = leaks_among(outcome_code=leak)
    assert (found.column, found.severity) == ("outcome_code", "caveat")


def test_most_of_the_columns_can_leak():
    (found,) = leaks_among(a=LEAK, b=-LEAK, c=LEAK**3, d=np.exp(LEAK), e=rng.random(300))
    assert [f"column '{name}'" in found.message for name in "abcde"] == [True] * 4 + [False]


@pytest.mark.parametrize("kind", [np.asarray, csr_array])
def test_a_leak_is_found_among_many_columns(kind):
    X = rng.random((300, 1200)) * (rng.random((300, 1200)) < 0.2)
    X[:, 1100] = LEAK
    assert [found.column for found in find_leaks(Dataset(kind(X), Y))] == ["1100"]
