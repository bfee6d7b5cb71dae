"""From a table to a decision: rare classes, the refit, reasons, intervals, and a later file."""

import io
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from support import evaluated, fitted, in_process, kinds, read_csv, untracked_run

import thetalab as tl
from thetalab.model.explanations import contributions

QUICK = "experiment=table", "train.members=2", "train.max_iter=40", "train.averaging=0.9"


def loans(m=3000, seed=0):
    rng = np.random.default_rng([seed, 7])
    rate = rng.uniform(5, 28, m).round(2)
    income = np.exp(rng.normal(11, 0.5, m)).round()
    bad = rng.random(m) < 1 / (1 + np.exp(9.5 - rate / 3))
    cost = (income * rate / 100 * np.exp(rng.normal(0, 0.1, m))).round(2)
    columns = {"rate": rate, "income": income, "term": rng.choice(["short", "long"], m)}
    return pd.DataFrame(columns | {"cost": cost, "Class": np.where(bad, "bad", "good")})


LATER = loans(seed=1)


def settings(label, *overrides):
    loans().drop(columns=list({"cost", "Class"} - {label})).to_csv("loans.csv", index=False)
    return "data.source=loans.csv", f"data.label_column={label}", *QUICK, *overrides


@pytest.fixture(scope="module")
def rare(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("rare")):
        return evaluated(*settings("Class"))


@pytest.fixture(scope="module")
def costs(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("costs")):
        return evaluated(*settings("cost", "data.label_scale=log"))


def predicted(evaluation, frame, *options):
    """The table that `thetalab predict` prints, and its messages."""
    evaluation.fitted.model.save("model.npz")
    frame.to_csv("later.csv", index=False)
    done = in_process("predict", "model.npz", "later.csv", *options)
    return pd.read_csv(io.StringIO(done.stdout)), done.stderr


def test_a_rare_class_is_caught_often_enough_to_be_of_use(rare):
    assert rare.scores["test"]["recall"] > 0.15


def test_a_rare_class_gets_a_verdict_about_itself(rare):
    assert kinds(rare.verdict) == ["score", "threshold", "ties_linear", "refit"]
    score, threshold, linear, refit = (finding.message for finding in rare.verdict)
    assert "of the 'bad' rows" in score
    assert "tuned for f1" in threshold
    assert "ties with the linear model" in linear
    assert "trained on all 3,000" in refit


@pytest.mark.usefixtures("without_pictures")
def test_the_listed_predictions_are_those_that_were_scored():
    folder, scores = untracked_run(*settings("Class"))
    listed = pd.DataFrame(read_csv(folder / "predictions.csv"))
    assert (loans().Class[listed.row.astype(int) - 1].to_numpy() == listed.label).all()
    assert np.mean(listed.label == listed.answer) == scores["test"]["accuracy"]


def test_a_later_file_like_the_first_is_scored_with_no_warning(rare):
    answers, messages = predicted(rare, LATER)
    assert "average_precision" in messages
    assert "Warning" not in messages
    assert answers.unusual.notna().mean() < 0.003


def test_a_value_far_from_the_usual_ones_is_named(rare):
    answers, _ = predicted(rare, LATER[:2].assign(rate=[90, 9]))
    assert answers.unusual.fillna("").tolist() == ["rate", ""]


def test_the_first_reason_is_the_column_that_matters(rare):
    answers, _ = predicted(rare, LATER[:300], "--explain", "2")
    assert answers.reason_1[answers.probability_bad.idxmax()].startswith("rate = 2")


@pytest.mark.parametrize("weights", ["null", "balanced"])
def test_probabilities_are_on_the_datas_own_scale(weights):
    p = fitted(*settings("Class", f"train.class_weight={weights}")).predict_proba(LATER)
    assert p[:, 0].mean() == pytest.approx(np.mean(LATER.Class == "bad"), abs=0.03)


def test_a_long_tail_is_learnt_on_a_log_scale(costs):
    scores = costs.scores["test"]
    assert scores["mape"] < min(0.1, scores["linear_mape"])


def test_a_prediction_interval_holds_its_fraction_of_new_rows(costs):
    answers, _ = predicted(costs, LATER, "--interval", "0.9")
    assert 0.87 < LATER.cost.between(answers.low, answers.high).mean() < 0.94


@pytest.mark.parametrize("run", ["rare", "costs"])
def test_the_contributions_add_up_to_the_change_in_the_output(run, request):
    evaluation = request.getfixturevalue(run)
    model = evaluation.fitted.model
    X = evaluation.data.dataset.X[:200]

    def output(inputs):
        z = model.logits(inputs)
        return model.probabilities(z)[:, 0] if model.task.labels else model.task.decide(z)

    change = output(model.inputs(X, float)) - output(model.average[None])
    tolerance = 0.02 * np.abs(change).max()
    assert contributions(model, X).sum(axis=1) == pytest.approx(change, abs=tolerance)


def test_the_refit_takes_in_the_validation_rows_but_never_a_test_file():
    loans(400, seed=2).drop(columns="Class").to_csv("test.csv", index=False)
    run = evaluated(*settings("cost", "data.test=test.csv", "data.validation=0.2"))
    seen = run.fitted.model.has_seen(run.data.dataset.X)
    assert seen.tolist() == [True] * 3000 + [False] * 400


def test_a_test_split_of_one_class_is_scored_without_an_auc():
    loans(200).assign(Class=["fraud"] * 2 + ["ok"] * 198).to_csv("few.csv", index=False)
    scores = evaluated("data.source=few.csv", "train.max_iter=3").scores["test"]
    assert "accuracy" in scores and "auc" not in scores


@pytest.mark.parametrize(
    "more", [[], ["data.task=regression"], ["data.task=regression", "data.test=varied.csv"]]
)
def test_a_constant_label_is_refused(more):
    loans(100).assign(Class=2.5).to_csv("flat.csv", index=False)
    loans(100, seed=1).assign(Class=range(100)).to_csv("varied.csv", index=False)
    with pytest.raises(tl.InputError, match="every label is 2.5, so there is nothing to learn"):
        fitted("data.source=flat.csv", *more)


def test_very_many_classes_are_not_compared_with_the_linear_model():
    loans(1010).assign(Class=[f"c{k % 101}" for k in range(1010)]).to_csv("many.csv", index=False)
    run = evaluated("data.source=many.csv", "data.label_column=Class", "train.max_iter=1")
    assert "linear_gap" not in run.scores["test"]


@pytest.mark.parametrize("shops", [400, 10_500])
def test_what_a_column_of_many_values_says_survives_and_does_not_leak(shops):
    rng = np.random.default_rng(7)
    shop = rng.permutation(8 * shops) % shops
    noise = rng.permutation(8 * shops) % shops
    y = (rng.random(shops) < 0.5)[shop] ^ (rng.random(len(shop)) < 0.07)
    columns = {"shop": [f"s{k}" for k in shop], "other": [f"t{k}" for k in noise], "label": y}
    frame = pd.DataFrame(columns)
    frame[: 7 * shops].to_csv("shops.csv", index=False)
    model = fitted("data.source=shops.csv", "data.label_column=label", "train.max_iter=20")
    later = frame[7 * shops :]
    assert np.mean(model.predict(later) == later.label.astype(str)) > (0.8 if shops < 1000 else 0.7)
