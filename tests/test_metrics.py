import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from thetalab.tasks.metrics import METRICS, Answers
from thetalab.tasks.thresholds import tuned_threshold


def guesses(K, m, seed):
    """Coarse probabilities, so that many tie. Every class occurs."""
    rng = np.random.default_rng(seed)
    actual = np.r_[np.arange(K), rng.integers(K, size=m)]
    p = rng.integers(1, 5, (m + K, K)) + 2.0 * np.eye(K)[actual] * rng.integers(2, size=(m + K, 1))
    return Answers(actual, p.argmax(axis=1), 0, p / p.sum(axis=1, keepdims=True))


@given(st.integers(2, 5), st.integers(1, 40), st.integers(0, 99))
def test_the_metrics_of_classes_are_scikit_learns(K, m, seed):
    a = guesses(K, m, seed)
    p = a.probabilities[:, 1] if K == 2 else a.probabilities
    expected = {
        "accuracy": sk.accuracy_score(a.actual, a.predicted),
        "baseline_accuracy": sk.accuracy_score(a.actual, 0 * a.actual),
        "balanced_accuracy": sk.balanced_accuracy_score(a.actual, a.predicted),
        "f1": sk.f1_score(a.actual, a.predicted, average="binary" if K == 2 else "macro"),
        "auc": sk.roc_auc_score(a.actual, p, multi_class="ovr"),
        "log_loss": sk.log_loss(a.actual, p),
    }
    if K == 2:
        expected["average_precision"] = sk.average_precision_score(a.actual, p)
        expected["precision"] = sk.precision_score(a.actual, a.predicted, zero_division=0)
        expected["recall"] = sk.recall_score(a.actual, a.predicted)
    assert {name: METRICS[name].of(a) for name in expected} == pytest.approx(expected)


def test_a_class_that_a_split_lacks_counts_only_if_it_is_said():
    a = guesses(4, 60, 0)
    a = a.take((a.actual < 2) & (a.predicted < 3))
    assert METRICS["f1"].of(a) == pytest.approx(sk.f1_score(a.actual, a.predicted, average="macro"))
    assert np.isnan(METRICS["auc"].of(a.take(a.actual == 0)))


def test_the_metrics_of_numbers_are_scikit_learns():
    actual, error = np.random.default_rng(0).normal(size=(2, 50))
    a = Answers(actual, actual + error / 2, 0.3)
    expected = {
        "rmse": sk.root_mean_squared_error(actual, a.predicted),
        "baseline_rmse": sk.root_mean_squared_error(actual, np.full(50, 0.3)),
        "mae": sk.mean_absolute_error(actual, a.predicted),
        "r2": sk.r2_score(actual, a.predicted),
    }
    assert {name: METRICS[name].of(a) for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy", "f1"])
def test_no_threshold_beats_the_tuned_one(name):
    a = guesses(2, 60, 2)
    p, score = a.probabilities[:, 1], getattr(sk, f"{name}_score")
    best = max(score(a.actual, p >= cut) for cut in np.unique(p))
    assert score(a.actual, p >= tuned_threshold(name, a)) == pytest.approx(best)


def test_a_threshold_can_aim_at_a_recall_or_at_a_share_of_the_rows():
    rng = np.random.default_rng(0)
    actual = (rng.random(500) < (p := rng.random(500) ** 3)).astype(int)
    a = Answers(actual, actual, 0, np.column_stack([1 - p, p]))
    recall = sk.recall_score(actual, p >= tuned_threshold("recall:0.8", a))
    assert 0.8 <= recall < 0.8 + 1 / actual.sum()
    assert np.mean(p >= tuned_threshold("top:0.1", a)) == 0.1
