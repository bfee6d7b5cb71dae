"""Models that commit aefd642 stored answer as they did. fixtures/format-3/make.py made them."""

import io

import pandas as pd
import pytest
from support import FIXTURES, in_process

import thetalab as tl

STORED = FIXTURES / "format-3"
OPTIONS = {"late": ["--all-probabilities"], "minutes": ["--interval", "0.8"]}


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", OPTIONS)
def test_a_refitted_model_answers_as_it_did(name, saved_again):
    path = STORED / f"{name}.npz"
    if saved_again:
        tl.load_model(path).save("again.npz")
        path = "again.npz"
    printed = in_process("predict", path, STORED / f"{name}.csv", *OPTIONS[name]).stdout
    before = pd.read_csv(STORED / f"{name}-answers.csv").drop(columns="source")
    now = pd.read_csv(io.StringIO(printed))[before.columns]
    pd.testing.assert_frame_equal(now, before, rtol=1e-5, atol=1.1e-4)


def test_it_keeps_the_model_that_was_scored():
    assert tl.load_model(STORED / "late.npz").scored.task.threshold > 0
