"""From a table to a decision: rare classes, the refit, reasons, intervals, and a later file."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import fitted, in_process, read_csv, untracked_run

import thetalab as tl
from thetalab.model.explanations import contributions

QUICK = "experiment=table", "train.members=2", "train.max_iter=40", "train.averaging=0.9"


pytestmark = pytest.mark.usefixtures("without_pictures")


def loans(m=3000, seed=0):
    rng = np.random.default_rng([seed, 7])  # data.seed's own numbers would sort the rows
    rate, income = rng.uniform(5, 28, m).round(2), np.exp(rng.normal(11, 0.5, m)).round()
    bad = rng.random(m) < 1 / (1 + np.exp(7 - rate / 5))
    cost = (income * rate / 100 * np.exp(rng.normal(0, 0.1, m))).round(2)
    columns = {"rate": rate, "income": income, "term": rng.choice(["short", "long"], m)}
    return pd.DataFrame(columns | {"cost": cost, "Class": np.where(bad, "bad", "good")})


def trained(label, *overrides):
    loans().drop(columns=list({"cost", "Class"} - {label})).to_csv("loans.csv", index=False)
    return untracked_run("data.source=loans.csv", f"data.label_column={label}", *QUICK, *overrides)


def predicted(frame, *options, status=0):
    frame.to_csv("later.csv", index=False)
    done = in_process("predict", "out", "later.csv", *options, status=status)
    return (None if status else pd.read_csv(io.StringIO(done.stdout))), done.stderr


def test_a_rare_class_is_the_positive_one_and_gets_a_usable_decision():
    folder, scores = trained("Class")
    test, words = scores["test"], " ".join(folder.verdict())
    assert test["recall"] > 0.15 and test["auc_low"] < test["auc"] < test["auc_high"]
    assert "of the 'bad' rows" in words and "tuned for f1" in words and "Warning" not in words
    assert "ties with the linear model" in words and "trained on all 3,000" in words
    listed = pd.DataFrame(read_csv(folder / "predictions.csv"))
    assert (loans().Class[listed.row.astype(int) - 1].to_numpy() == listed.label).all()
    assert np.mean(listed.label == listed.answer) == test["accuracy"]

    answers, said = predicted(later := loans(seed=1), "--explain", "2")
    assert answers.probability_bad.mean() == pytest.approx(np.mean(later.Class == "bad"), abs=0.02)
    assert answers.reason_1[answers.probability_bad.idxmax()].startswith("rate = 2")
    assert "average_precision" in said and "Note" not in said and "Warning" not in said
    assert answers.unusual.notna().mean() < 0.003

    for change in ({"rate": later.rate / 100}, {"income": later.income / 1000}):
        assert f"'{next(iter(change))}'" in predicted(later.assign(**change), status=2)[1]
    assert len(predicted(later.assign(rate=later.rate / 100), "--force")[0]) == len(later)
    assert "shifted" in predicted(later.assign(rate=later.rate + 9))[1]
    assert predicted(later[:2].assign(rate=[90, 9]))[0].unusual.fillna("").tolist() == ["rate", ""]


def test_a_threshold_that_could_mean_either_class_is_refused():
    with pytest.raises(tl.InputError, match=r"data\.positive"):
        trained("Class", "model.threshold=0.2")


def test_balanced_weights_leave_probabilities_on_the_datas_own_scale():
    folder, _ = trained("Class", "train.class_weight=balanced")
    p = tl.load_model(folder.model).predict_proba(later := loans(seed=1))[:, 0]
    assert p.mean() == pytest.approx(np.mean(later.Class == "bad"), abs=0.03)


def test_a_long_tail_is_learnt_on_a_log_scale_and_intervals_hold_their_share():
    _, scores = trained("cost", "data.label_scale=log")
    assert scores["test"]["mape"] < 0.1 and scores["test"]["linear_mape"] > scores["test"]["mape"]
    answers, _ = predicted(later := loans(seed=1), "--interval", "0.9")
    assert 0.87 < later.cost.between(answers.low, answers.high).mean() < 0.94


@pytest.mark.parametrize("label", ["Class", "cost"])
def test_the_contributions_add_up_to_the_change_in_the_output(label):
    model = tl.load_model(trained(label)[0].model)
    X = tl.load_dataset("loans.csv", None, label).X[:200]

    def output(inputs):
        z = model.logits(inputs)
        return model.probabilities(z)[:, 0] if model.task.labels else model.task.decide(z)

    change = output(model.inputs(X, float)) - output(model.average[None])
    assert contributions(model, X).sum(axis=1) == pytest.approx(
        change, abs=0.02 * np.abs(change).max()
    )


def test_a_test_file_is_never_trained_on():
    loans(400, seed=2).drop(columns="Class").to_csv("test.csv", index=False)
    assert "trained on all 3,000" not in " ".join(
        trained("cost", "data.test=test.csv")[0].verdict()
    )
    assert tl.load_model("out").scored is None


def test_two_rows_of_a_class_or_a_test_file_of_one_class_are_scored():
    loans(200).assign(Class=["fraud"] * 2 + ["ok"] * 198).to_csv("few.csv", index=False)
    assert "auc" not in untracked_run("data.source=few.csv", "train.max_iter=3")[1]["test"]


@pytest.mark.parametrize("shops", [400, 10_500])
def test_what_a_column_of_many_values_says_survives_and_does_not_leak(shops):
    rng = np.random.default_rng(7)
    shop, noise = rng.permutation(8 * shops) % shops, rng.permutation(8 * shops) % shops
    y = (rng.random(shops) < 0.5)[shop] ^ (rng.random(len(shop)) < 0.07)
    columns = {"shop": [f"s{k}" for k in shop], "other": [f"t{k}" for k in noise], "label": y}
    (frame := pd.DataFrame(columns))[: 7 * shops].to_csv(Path("shops.csv"), index=False)
    model = fitted("data.source=shops.csv", "data.label_column=label", "train.max_iter=20")
    later = frame[7 * shops :]
    assert np.mean(model.predict(later) == later.label.astype(str)) > (0.8 if shops < 1000 else 0.7)
