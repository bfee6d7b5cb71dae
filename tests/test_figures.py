"""The curves that thetalab computes itself, against scikit-learn's."""

from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.calibration import calibration_curve

from thetalab.figures.scores import draw_calibration, draw_thresholds
from thetalab.tasks.metrics import Answers


@pytest.fixture
def lines(monkeypatch):
    """The points of each line that is drawn, by the name of its chart."""
    drawn = {}

    def keep(figure, path):
        drawn[path.name.split(".")[-2]] = [line.get_xydata().T for line in figure.axes[0].lines]
        path.touch()

    monkeypatch.setattr(Figure, "savefig", keep)
    return drawn


def answers_of(p):
    actual = (np.random.default_rng(1).random(len(p)) < p).astype(int)
    return Answers(actual, (p > 0.35).astype(int), 0, np.column_stack([1 - p, p]))


def test_the_roc_and_precision_recall_curves_are_scikit_learns_even_with_ties(lines):
    p = np.random.default_rng(0).random(300).round(1)
    answers = answers_of(p)
    draw_thresholds(Path(), answers, "")

    false, true, _ = metrics.roc_curve(answers.actual, p, drop_intermediate=False)
    assert lines["roc"][0] == pytest.approx(np.array([false, true]))
    precision, recall, _ = metrics.precision_recall_curve(answers.actual, p)
    curve, _, own = lines["precision_recall"]
    assert curve[:, 1:] == pytest.approx(np.array([recall, precision])[:, -2::-1])
    scores = metrics.recall_score, metrics.precision_score
    assert own.ravel() == pytest.approx([f(answers.actual, answers.predicted) for f in scores])


def test_the_calibration_curve_is_scikit_learns(lines):
    p = np.random.default_rng(0).random(300)
    answers = answers_of(p)
    draw_calibration(Path("calibration.png"), answers, "")
    observed, predicted = calibration_curve(answers.actual, p, n_bins=10, strategy="quantile")
    assert lines["calibration"][0] == pytest.approx(np.array([predicted, observed]))
