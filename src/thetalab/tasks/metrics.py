"""A model's answers beside the truth, and the table of metrics that score them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib import import_module
from statistics import fmean
from typing import Any

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError


@dataclass(frozen=True)
class Answers:
    """`actual` and `predicted` are encoded. Weights count in the costs, and in nothing else."""

    actual: Array
    predicted: Array
    baseline: float
    """The best constant answer for the training split: its commonest class, or its mean."""
    probabilities: Array = field(default_factory=lambda: np.empty((0, 0)))
    positive: int = 1
    """Of two classes, the one that F1 and the curves are about."""
    costs: Array = field(default_factory=lambda: np.empty(0))
    """Each example's term of J."""

    def take(self, rows: Array) -> "Answers":
        each = {name: a[rows] for name, a in vars(self).items() if np.ndim(a) and len(a)}
        return replace(self, **each)

    def of_positive(self) -> tuple[Array, Array]:
        """Which examples are of the positive class, and the probability that each was given."""
        return self.actual == self.positive, self.probabilities[:, self.positive]

    def of_truth(self) -> Array:
        """The probability that each example's own class was given."""
        return np.asarray(self.probabilities[np.arange(len(self.actual)), self.actual])

    def confusion(self) -> Array:
        """K × K counts: the true class by row, and the predicted one by column."""
        return np.asarray(_sk().confusion_matrix(self.actual, self.predicted, labels=self.classes))

    def per_class(self) -> tuple[Array, Array, Array]:
        """Each class's precision, recall and size. One that is never predicted has precision 0."""
        precision, recall, _, sizes = _sk().precision_recall_fscore_support(
            self.actual, self.predicted, labels=self.classes, zero_division=0
        )
        return precision, recall, sizes.astype(int)

    @property
    def classes(self) -> range:
        return range(self.probabilities.shape[1])

    def worst(self) -> Array:
        """The mistakes: the most confident one, or the largest, first."""
        wrong = np.flatnonzero(self.actual != self.predicted)
        size = -self.of_truth() if self.classes else np.abs(self.actual - self.predicted)
        return wrong[np.argsort(-size[wrong], kind="stable")]


Scores = dict[str, dict[str, float]]
"""Each split's value of each metric, as in metrics.json."""

JACKKNIFE_GROUPS = 40


def _sk() -> Any:
    """It takes a second to load, which only scoring need wait for."""
    return import_module("sklearn.metrics")


def _by(name: str) -> Callable[[Answers], float]:
    return lambda a: float(getattr(_sk(), name)(a.actual, a.predicted))


def _baseline(name: str) -> Callable[[Answers], float]:
    return lambda a: _by(name)(replace(a, predicted=np.full(len(a.actual), a.baseline)))


def _balanced_accuracy(a: Answers) -> float:
    present = np.unique(a.actual)
    return float(_sk().recall_score(a.actual, a.predicted, labels=present, average="macro"))


def _f1(a: Answers) -> float:
    """Of the positive class or, for more than two, the mean over those that occur or are said."""
    labels = [a.positive] if len(a.classes) == 2 else None
    return float(
        _sk().f1_score(a.actual, a.predicted, labels=labels, average="macro", zero_division=0)
    )


def _auc(a: Answers) -> float:
    """For more than two classes, the mean of each that occurs against the rest."""
    if not np.ptp(a.actual):
        return math.nan
    classes = [a.positive] if len(a.classes) == 2 else np.unique(a.actual)
    return fmean(_sk().roc_auc_score(a.actual == k, a.probabilities[:, k]) for k in classes)


def _log_loss(a: Answers) -> float:
    return float(_sk().log_loss(a.actual, a.probabilities, labels=a.classes))


def _r2(a: Answers) -> float:
    return _by("r2_score")(a) if np.ptp(a.actual) else math.nan


@dataclass(frozen=True)
class Metric:
    """`of` gives NaN where the metric has no meaning, and metrics.json then leaves it out."""

    name: str
    of: Callable[[Answers], float]
    sign: int
    """1 if higher is better, -1 if lower is, and 0 if it says nothing of the model."""
    spec: str
    """How to print it."""
    task: str | None
    """None for every task."""
    is_share: bool = False
    """It is a share of the examples, with a binomial's error."""

    def show(self, value: float) -> str:
        return format(value, self.spec)

    def standard_error(self, a: Answers) -> float:
        """Its error by the chance of which examples were held out, from a grouped jackknife."""
        m = len(a.actual)
        groups = np.random.default_rng(0).permutation(m) % min(m, JACKKNIFE_GROUPS)
        without = [self.of(a.take(groups != g)) for g in range(groups.max() + 1) if m > 1]
        without = [value for value in without if not math.isnan(value)]
        return math.sqrt((len(without) - 1) * np.var(without)) if len(without) > 1 else math.inf


_CLASSES, _NUMBERS = "classification", "regression"
COST = Metric("cost", lambda a: float(a.costs.mean()), -1, ".6f", None)
METRICS = {
    metric.name: metric
    for metric in (
        COST,
        Metric("accuracy", _by("accuracy_score"), 1, ".2%", _CLASSES, is_share=True),
        Metric("baseline_accuracy", _baseline("accuracy_score"), 0, ".2%", _CLASSES),
        Metric("balanced_accuracy", _balanced_accuracy, 1, ".2%", _CLASSES),
        Metric("f1", _f1, 1, ".4f", _CLASSES),
        Metric("auc", _auc, 1, ".4f", _CLASSES),
        Metric("log_loss", _log_loss, -1, ".4f", _CLASSES),
        Metric("rmse", _by("root_mean_squared_error"), -1, ",.6g", _NUMBERS),
        Metric("baseline_rmse", _baseline("root_mean_squared_error"), 0, ",.6g", _NUMBERS),
        Metric("mae", _by("mean_absolute_error"), -1, ",.6g", _NUMBERS),
        Metric("r2", _r2, 1, ".4f", _NUMBERS),
    )
}


def metrics_of(task: str) -> list[Metric]:
    return [metric for metric in METRICS.values() if metric.task in (None, task)]


def ranking_metric(name: str, task: str) -> Metric:
    """The metric that `sweep.metric` names."""
    allowed = [metric.name for metric in metrics_of(task) if metric.sign]
    if name not in allowed:
        raise InputError(
            f"for {task}, sweep.metric must be one of {', '.join(allowed)}, not {name!r}"
        )
    return METRICS[name]


TUNABLE = ["accuracy", "balanced_accuracy", "f1"]


def tuned_threshold(metric: str, answers: Answers) -> float:
    """Midway between two examples' probabilities. Of those that tie, the nearest to a half."""
    actual, p = answers.of_positive()
    seen = np.unique([0, *p, 1])
    cuts = np.append((seen[1:] + seen[:-1]) / 2, 0.5)
    missed, cleared = (np.sort(p[rows]).searchsorted(cuts) for rows in (actual, ~actual))
    positives, negatives = actual.sum(), (~actual).sum()
    found, flagged = positives - missed, len(p) - missed - cleared
    merit = {
        "accuracy": found + cleared,
        "balanced_accuracy": found * negatives + cleared * positives,
        "f1": found / np.maximum(flagged + positives, 1),
    }[metric]
    return float(cuts[np.lexsort([np.abs(cuts - 0.5), -merit])[0]])
