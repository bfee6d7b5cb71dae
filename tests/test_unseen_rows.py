"""Scores are of rows that the model has not seen, and what puts them in doubt travels with them.

The label is random, so any score well above a half comes from rows that were learnt by heart.
"""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from support import evaluated, in_process, kinds, runs

BY_HEART = "data.source=noise.csv", "train.lambda=0", "train.max_iter=150", "model.hidden=20"


def noise(m=400, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(m, 12)).round(4)).add_prefix("x")
    return frame.assign(label=rng.integers(2, size=m))


@pytest.fixture(autouse=True)
def earlier():
    """A run on noise.csv, whose model is earlier.npz."""
    noise().to_csv("noise.csv", index=False)
    run = evaluated(*BY_HEART)
    run.fitted.model.save("earlier.npz")
    return run


def test_new_rows_get_no_caveat(earlier):
    assert earlier.scores["train"]["accuracy"] > 0.95
    assert "caveat" not in {finding.severity for finding in earlier.verdict}


def test_a_test_files_copies_of_training_rows_are_left_out():
    pd.concat([noise(), noise(100, seed=1)]).to_csv("test.csv", index=False)
    run = evaluated(*BY_HEART, "data.test=test.csv", "data.validation=0")
    assert run.scores["test"]["accuracy"] < 0.65
    assert run.verdict[1].message.startswith("400 of the 500 test rows are copies")


def test_a_test_file_of_nothing_but_copies_gets_no_score():
    run = evaluated(*BY_HEART, "data.test=noise.csv", "data.validation=0")
    assert "test" not in run.scores
    assert kinds(run.verdict)[1:3] == ["seen_rows", "nothing_held_out"]


def test_rows_that_the_initial_weights_saw_are_left_out(earlier):
    run = evaluated(*BY_HEART, "train.initial_weights=earlier.npz", "data.seed=1")
    expected = np.setdiff1d(run.data.splits.test, earlier.parts["train"])
    assert 0 < len(expected) < len(run.data.splits.test)
    assert np.array_equal(run.parts["test"], expected)


def test_an_exported_mat_knows_its_rows_too():
    in_process("export", "earlier.npz", "earlier.mat")
    assert list(evaluated(*BY_HEART, "train.initial_weights=earlier.mat").scores) == ["train"]


def test_weights_with_no_record_put_the_scores_in_doubt_for_every_later_model(earlier):
    savemat("bare.mat", dict(zip(("Theta1", "Theta2"), earlier.model.thetas, strict=True)))
    first = evaluated(*BY_HEART, "train.initial_weights=bare.mat")
    first.fitted.model.save("first.npz")
    second = evaluated(*BY_HEART, "train.initial_weights=first.npz")
    assert kinds(first.verdict)[1] == kinds(second.verdict)[1] == "unrecorded_weights"


@pytest.mark.parametrize("model", ["earlier.npz", "earlier.mat"])
def test_predict_scores_only_the_new_rows_of_a_file(model):
    in_process("export", "earlier.npz", "earlier.mat")
    pd.concat([noise(), noise(100, seed=1)]).to_csv("mixed.csv", index=False)
    done = in_process("predict", model, "mixed.csv")
    assert "400 of its 500 labelled rows were in the model's training data" in done.stderr
    assert " of 100)" in done.stderr
    assert len(done.stdout.splitlines()) == 501


@pytest.mark.usefixtures("without_pictures")
def test_a_leak_is_in_the_verdict_the_description_and_the_tag(tmp_path):
    noise().eval("refund = 3 * label + x0 / 100").to_csv("leak.csv", index=False)
    in_process("run", "data.source=leak.csv", "train.max_iter=5", "--out", "out")
    (run,) = runs(".")
    verdict = (tmp_path / "out/verdict.txt").read_text()
    for text in (verdict, run.data.tags["mlflow.note.content"], run.data.tags["caveats"]):
        assert "alone predicts the label almost perfectly" in text
