import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from thetalab.figures.scores import counts_by_threshold
from thetalab.tasks.metrics import METRICS, TUNABLE, Answers, tuned_threshold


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


def test_the_curves_points_are_scikit_learns():
    a = guesses(2, 80, 1)
    true, false = counts_by_threshold(a)
    rates = sk.roc_curve(a.actual, a.probabilities[:, 1], drop_intermediate=False)
    assert np.allclose([false / false[-1], true / true[-1]], [rates[0][1:], rates[1][1:]])


@pytest.mark.parametrize("name", ["auc", "f1", "log_loss"])
def test_a_margin_is_how_much_the_metric_varies_between_samples(name):
    metric, samples = METRICS[name], [guesses(2, 300, seed) for seed in range(200)]
    errors = [metric.standard_error(a) for a in samples[:8]]
    assert np.mean(errors) == pytest.approx(np.std(list(map(metric.of, samples))), rel=0.2)


@pytest.mark.parametrize("name", TUNABLE)
def test_no_threshold_beats_the_tuned_one(name):
    a = guesses(2, 60, 2)
    p, score = a.probabilities[:, 1], getattr(sk, f"{name}_score")
    best = max(score(a.actual, p >= cut) for cut in np.unique(p))
    assert score(a.actual, p >= tuned_threshold(name, a)) == pytest.approx(best)
