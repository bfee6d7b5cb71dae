"""Intervals are as wide as their rows demand. benchmarks/intervals.py shows how often they hold."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from thetalab.tasks.intervals import interval
from thetalab.tasks.metrics import METRICS, Answers, Metric


def guesses(m, K=2, seed=0):
    rng = np.random.default_rng(seed)
    p = rng.dirichlet(np.linspace(1, 0.4, K), m)
    actual = (rng.random((m, 1)) > p.cumsum(axis=1)).sum(axis=1)
    return Answers(actual, p.argmax(axis=1), 0, p, units=np.arange(m))


def wilson(answers, name):
    rows = (answers.actual if name == "recall" else answers.predicted) == 1
    right = np.sum((answers.actual == answers.predicted)[rows])
    return binomtest(right, rows.sum()).proportion_ci(method="wilson")


@pytest.mark.parametrize("name", ["recall", "precision"])
def test_independent_rows_get_wilsons_interval(name):
    for answers in (guesses(400, seed=seed) for seed in range(20)):
        assert interval(METRICS[name], answers) == pytest.approx(wilson(answers, name), abs=0.002)


def test_a_few_stretches_of_time_never_give_a_narrower_interval():
    for seed in range(20):
        answers = replace(guesses(400, seed=seed), units=np.arange(400) // 40)
        assert np.ptp(interval(METRICS["recall"], answers)) >= np.ptp(wilson(answers, "recall"))


def test_a_perfect_precision_is_only_as_sure_as_the_flagged_rows_are_many():
    answers = guesses(400)
    answers = replace(answers, predicted=answers.actual * (answers.actual.cumsum() <= 3))
    expected = wilson(answers, "precision")
    assert interval(METRICS["precision"], answers) == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize(
    ("name", "K"),
    [(m.name, 2) for m in METRICS.values() if m.influence]
    + [("auc", 4), ("f1", 4), ("balanced_accuracy", 4)],
)
def test_an_influence_is_what_leaving_the_example_out_changes(name, K):
    metric = METRICS[name]
    answers = guesses(300, K)
    falls = [metric.of(answers) - metric.of(answers.take(answers.units != i)) for i in range(300)]
    assert metric.influence(answers) == pytest.approx(falls, abs=0.03 * np.abs(falls).max())


def test_a_metric_with_no_influence_may_lie_outside_0_to_1():
    profit = Metric("profit", "classification", 1, "g", whole=lambda a: -50 * a.actual.mean())
    answers = guesses(100)
    half = 1.984 * 50 * answers.actual.std(ddof=1) / 10
    expected = profit.of(answers) + np.array([-half, half])
    assert interval(profit, answers) == pytest.approx(expected, rel=1e-3)
