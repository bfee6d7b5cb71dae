"""The verdicts of `thetalab compare`, and the rows that they rest on."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from comparisons import LEARNER, month, outcomes, spoilt
from PIL import Image
from sklearn.metrics import accuracy_score, roc_auc_score
from support import FIXTURES, fitted, in_process, untracked_run

import thetalab as tl
from thetalab.cli.compare import comparison_of
from thetalab.evaluation.comparison import Outcome, judge
from thetalab.evaluation.pairing import paired, rows_of_file
from thetalab.tasks.metrics import METRICS

pytestmark = pytest.mark.usefixtures("without_pictures")


def train(name, frame, *overrides):
    frame.to_csv(f"{name}.csv", index=False)
    model = fitted(f"data.source={name}.csv", *LEARNER, *overrides)
    model.save(f"{name}.npz")
    return model


def on_file(old, new, frame, metric="accuracy"):
    frame.to_csv("later.csv", index=False)
    pair = paired(old, new, rows_of_file(old, new, Path("later.csv")))
    return pair, judge(pair, METRICS[metric])


def test_the_scores_are_those_of_each_models_own_predictions():
    old = train("old", month(200, 0))
    new = train("new", month(400, 1).drop(columns="x2"))
    later = month(300, 2)
    pair, _ = on_file(old, new, later)
    for model, answers in ((old, pair.old), (new, pair.new)):
        assert METRICS["accuracy"].of(answers) == accuracy_score(later.label, model.predict(later))
        expected = roc_auc_score(later.label, model.predict_proba(later)[:, 1])
        assert METRICS["auc"].of(answers) == pytest.approx(expected)


def test_rows_that_either_model_was_trained_on_are_left_out():
    everything = "data.validation=0", "data.test=0"
    old = train("old", month(200, 0), *everything)
    new = train("new", month(200, 1), *everything)
    pair, _ = on_file(old, new, pd.concat([month(200, 0), month(200, 1), month(77, 2)]))
    assert len(pair.new.actual) == 77


@pytest.mark.parametrize("fresh", [0, 29])
def test_too_few_fair_rows_judge_nothing(fresh):
    old = train("old", month(100, 0), "train.max_iter=1")
    new = train("new", month(200, 1), "data.validation=0", "data.test=0")
    _, comparison = on_file(old, new, pd.concat([month(200, 1), month(fresh, 2)]))
    assert (comparison.outcome, comparison.scores) == (Outcome.not_judged, "")


def test_the_exit_status_says_whether_the_new_model_is_better():
    train("weak", month(300, 0).drop(columns="x1"))
    train("good", month(600, 1))
    month(600, 2).to_csv("later.csv", index=False)
    assert "is better" in in_process("compare", "weak.npz", "good.npz", "later.csv").stdout
    for old, new, words in (("good", "weak", "is worse"), ("good", "good", "too close to call")):
        done = in_process("compare", f"{old}.npz", f"{new}.npz", "later.csv", status=1)
        assert words in done.stdout


def test_the_value_of_a_column_on_which_the_new_model_is_worse_is_named():
    wrong = month(1500, 1)
    wrong.loc[wrong.region == "west", "label"] = "no"
    _, comparison = on_file(train("old", month(1500, 0)), train("new", wrong), month(1500, 2))
    messages = [found.message for found in comparison.weaknesses]
    assert any("on the class 'yes'" in message for message in messages)
    (regional,) = [found for found in comparison.weaknesses if found.column == "region"]
    assert "is west" in regional.message


def test_rows_of_one_day_do_not_count_as_independent():
    def dated(seed):
        days = pd.date_range("2024-01-01", periods=20).repeat(15)
        return month(300, seed).assign(day=days)

    pair, _ = on_file(train("old", dated(0)), train("new", dated(1)), dated(2))
    assert np.bincount(pair.new.units).tolist() == [15] * 20


def test_a_class_that_the_new_model_lacks_counts_against_it():
    def three_classes(seed):
        frame = month(600, seed)
        return frame.assign(label=frame.label.where(frame.region != "west", "also"))

    old = train("old", three_classes(0))
    pair, comparison = on_file(old, train("new", month(600, 1)), three_classes(2))
    assert len(pair.new.actual) == 600
    assert comparison.outcome is Outcome.worse


def test_a_metric_of_the_users_own_is_accepted():
    tl.register_metric("misses", lambda y, said: np.mean((y == "yes") & (said == "no")), False)
    train("weak", month(300, 0).drop(columns="x1"))
    train("good", month(600, 1))
    month(900, 2).to_csv("later.csv", index=False)
    done = in_process("compare", "weak.npz", "good.npz", "later.csv", "--metric", "misses")
    later = pd.read_csv("later.csv")
    old, new = (
        np.mean((later.label == "yes") & (tl.load_model(name).predict(later) == "no"))
        for name in ("weak.npz", "good.npz")
    )
    assert f"misses: old {old:.4g}, new {new:.4g}" in done.stdout


def two_months(april, *overrides):
    """Train `old` on March, and `new` on March and April. Both are refitted on all their rows."""
    Path("months").mkdir()
    settings = "data.source=months", "data.test=0.3", "train.refit=true", *LEARNER
    month(600, 0).to_csv("months/march.csv", index=False)
    untracked_run(*settings, out="old")
    april.to_csv("months/april.csv", index=False)
    untracked_run(*settings, *overrides, out="new")


def test_without_a_file_the_old_model_reads_the_new_ones_test_rows_in_its_own_way():
    april = month(600, 1)
    april.loc[:200, "region"] = "central"  # which shifts the codes of the categories
    two_months(april, "data.roles={x1:ignored}")
    held_out = pd.read_csv("new/predictions.csv").query("split == 'test'")
    held_out = held_out[held_out.file.str.contains("april")]
    rows = april.iloc[held_out.row - 1]
    old = accuracy_score(rows.label, tl.load_model("old").predict(rows))
    new = accuracy_score(rows.label, held_out.answer)
    comparison = comparison_of("old", "new", None, None)
    assert f"scored on {len(rows)} rows" in comparison.rows
    assert f"old {old:.2%}, new {new:.2%}" in comparison.scores


def test_labels_that_were_swapped_in_the_held_out_rows_too_promote_nothing():
    april = month(3000, 1)
    two_months(april.assign(label=april.label.map({"yes": "no", "no": "yes"})))
    assert comparison_of("old", "new", None, None).outcome is Outcome.not_judged


def test_data_that_has_changed_since_the_new_model_was_trained_is_refused():
    two_months(month(100, 1))
    month(100, 2).to_csv("months/april.csv", index=False)
    with pytest.raises(tl.InputError, match="has changed since"):
        comparison_of("old", "new", None, None)


def test_a_model_of_an_earlier_release_needs_a_file():
    earlier = FIXTURES / "format-2/mixed.npz"
    assert "Name a FILE" in in_process("compare", earlier, earlier, status=2).stderr
    done = in_process("compare", earlier, earlier, earlier.with_suffix(".csv"), status=1)
    assert "too close to call" in done.stdout


def write_pictures(folder, seed):
    rng = np.random.default_rng(seed)
    for name, corner in (("left", 0), ("right", 6)):
        Path(folder, name).mkdir(parents=True, exist_ok=True)
        for n in range(80):
            pixels = rng.integers(60, 160, (12, 12, 3), np.uint8)
            pixels[:, corner : corner + 6] += 60
            Image.fromarray(pixels).save(f"{folder}/{name}/{seed}-{n}.png")


def test_digits_that_a_model_was_trained_on_are_known_in_their_folder(digits):
    for n in range(0, 5000, 25):
        Path(f"scans/{digits.y[n]}").mkdir(parents=True, exist_ok=True)
        pixels = np.pad(digits.image.to_images(digits.X[n : n + 1])[0].clip(0, 1), 4)
        Image.fromarray(np.uint8(255 * pixels)).save(f"scans/{digits.y[n]}/{n}.png")
    model = fitted("data.source=scans", "data.validation=0", "data.test=0", "train.max_iter=2")
    assert len(paired(model, model, rows_of_file(model, model, Path("scans"))).new.actual) == 0


@pytest.mark.long
@pytest.mark.parametrize("old_size", [12, 8])
def test_pictures_are_compared_on_those_that_neither_model_has_seen(old_size):
    settings = "data.source=photos", "data.test=0.4", "train.refit=true", "train.max_iter=5"
    write_pictures("photos", 0)
    untracked_run(*settings, f"data.image_shape=[{old_size},{old_size}]", out="old")
    write_pictures("photos", 1)
    untracked_run(*settings, out="new")
    held_out = pd.read_csv("new/predictions.csv").query("split == 'test'")
    fresh = held_out.file.str.contains("1-").sum()
    assert f"scored on {fresh} rows" in comparison_of("old", "new", None, None).rows
    write_pictures("photos", 2)
    assert "scored on 160 labelled" in comparison_of("old", "new", Path("photos"), None).rows


@pytest.mark.parametrize(("case", "promoted"), [("shuffled labels", 0), ("better data", 3)])
def test_only_a_better_model_is_promoted(case, promoted):
    Path("outputs").mkdir()
    for counts in outcomes(case, "rare class", 3).values():
        assert counts[Outcome.better] == promoted


@pytest.mark.parametrize(("kind", "metric"), [("regression", "rmse"), ("balanced", "log_loss")])
def test_a_model_that_learnt_some_wrong_labels_does_not_win_on_such_labels(kind, metric):
    old = train("old", month(2000, 0, kind))
    new = train("new", spoilt(month(2000, 1, kind), "30% shuffled"))
    pair, trusting = on_file(old, new, spoilt(month(4000, 2, kind), "30% shuffled"), metric)
    assert trusting.outcome is Outcome.better
    assert judge(pair, METRICS[metric], are_labels_trusted=False).outcome is Outcome.not_judged


@pytest.mark.parametrize(
    ("old_iterations", "swaps", "outcome"),
    [(30, {3: 8, 8: 3}, Outcome.not_judged), (1, {}, Outcome.better)],
)
def test_two_swapped_classes_of_ten_are_told_from_a_weak_old_model(old_iterations, swaps, outcome):
    digits = month(3 * 1797, 0, "pictures")
    old = train("old", digits[:600], "model.hidden=25", f"train.max_iter={old_iterations}")
    later = digits[600:].replace({"label": swaps})
    pair, _ = on_file(old, train("new", later[:600], "model.hidden=25"), later[600:])
    assert judge(pair, METRICS["accuracy"], are_labels_trusted=False).outcome is outcome


def test_a_model_that_has_learnt_a_new_level_is_promoted_on_its_own_labels():
    def dearer(seed):
        return month(1000, seed, "regression").eval("label = label + 2")

    old = train("old", month(1000, 0, "regression"))
    pair, _ = on_file(old, train("new", dearer(1)), dearer(2), "rmse")
    assert judge(pair, METRICS["rmse"], are_labels_trusted=False).outcome is Outcome.better


@pytest.mark.parametrize(("gain", "outcome"), [(0.005, Outcome.too_close), (0.02, Outcome.better)])
def test_a_sure_but_tiny_gain_is_no_reason_to_promote(gain, outcome):
    model = train("model", month(300, 0, "regression"))
    pair, _ = on_file(model, model, month(900, 1, "regression"), "rmse")
    nearer = pair.old.predicted + gain * (pair.old.actual - pair.old.predicted)
    pair = replace(pair, new=replace(pair.new, predicted=nearer))
    assert judge(pair, METRICS["rmse"]).outcome is outcome


def test_equal_models_are_called_different_about_once_in_twenty():
    # Each row's two answers are dealt to the two models at random, so they are equally good.
    pair, _ = on_file(train("a", month(300, 0)), train("b", month(300, 1)), month(600, 2))
    rng = np.random.default_rng(0)
    different = 0
    for _ in range(200):
        is_swapped = rng.random(600) < 0.5
        old = np.where(is_swapped, pair.new.predicted, pair.old.predicted)
        new = np.where(is_swapped, pair.old.predicted, pair.new.predicted)
        dealt = replace(
            pair, old=replace(pair.old, predicted=old), new=replace(pair.new, predicted=new)
        )
        different += judge(dealt, METRICS["accuracy"]).outcome is not Outcome.too_close
    assert 1 <= different <= 10
