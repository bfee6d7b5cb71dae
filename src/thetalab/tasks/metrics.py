"""A model's answers beside the truth, and the table of metrics that score them."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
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
    units: Array = field(default_factory=lambda: np.empty(0, int))
    """Examples with one number here are not independent: a group, copies or a stretch of time."""

    @staticmethod
    def joined(parts: Sequence["Answers"]) -> "Answers":
        names = [name for name, value in vars(parts[0]).items() if np.ndim(value)]
        each: Any = {name: np.concatenate([vars(part)[name] for part in parts]) for name in names}
        return replace(parts[0], **each)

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
        K = len(self.classes)
        return np.bincount(K * self.actual + self.predicted, minlength=K * K).reshape(K, K)

    def per_class(self) -> tuple[Array, Array, Array]:
        """Each class's precision, recall and size. One that is never predicted has precision 0."""
        each = self.actual[self.actual == self.predicted], self.predicted, self.actual
        right, said, sizes = (np.bincount(a, minlength=len(self.classes)) for a in each)
        return right / np.maximum(said, 1), right / np.maximum(sizes, 1), sizes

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


@dataclass(frozen=True)
class Metric:
    name: str
    task: str | None
    """None for every task."""
    sign: int
    """1 if higher is better, -1 if lower is, and 0 if it says nothing of the model."""
    spec: str
    """How to print it."""
    terms: Callable[[Answers], Array] | None = None
    """If it is a mean over the examples, raised to `power`: each one's term."""
    whole: Callable[[Answers], float] | None = None
    """If it is not: how to find it."""
    power: float = 1

    def of(self, answers: Answers) -> float:
        """NaN where the metric has no meaning, and metrics.json then leaves it out."""
        if self.terms:
            return float(self.terms(answers).mean() ** self.power)
        assert self.whole
        return float(self.whole(answers))

    def show(self, value: float | None) -> str:
        return "–" if value is None or math.isnan(value) else format(value, self.spec)

    def in_scores(self, scores: dict[str, float], prefix: str = "") -> str:
        """As one split's scores have it, with any interval."""
        value, low, high = (scores.get(prefix + self.name + end) for end in ("", "_low", "_high"))
        between = "" if low is None else f" ({self.show(low)} to {self.show(high)})"
        return self.show(value) + between


# An interval finds each of these twenty times, and scikit-learn's checks would then take longer
# than the default training. The tests hold them to its values.
def _balanced_accuracy(a: Answers) -> Any:
    _, recall, sizes = a.per_class()
    return recall[sizes > 0].mean()


def _f1(a: Answers) -> Any:
    """Of the positive class or, for more than two, the mean over those that occur or are said."""
    precision, recall, sizes = a.per_class()
    f1 = 2 * precision * recall / np.maximum(precision + recall, _TINY)
    if len(f1) > 2:
        return f1[np.union1d(a.actual, a.predicted)].mean()
    return f1[a.positive] if sizes[a.positive] else math.nan


def _of_positive(which: int, a: Answers) -> Any:
    """Its precision (0) or recall (1)."""
    is_defined = len(a.classes) == 2 and a.positive in a.actual
    return a.per_class()[which][a.positive] if is_defined else math.nan


def _auc(a: Answers) -> float:
    """How often a class's example outranks another. Of more than two classes, the mean."""

    def of(k: int) -> float:
        own, others = (np.sort(a.probabilities[rows, k]) for rows in (a.actual == k, a.actual != k))
        below = others.searchsorted(own, "left") + others.searchsorted(own, "right")
        return float(below.mean()) / (2 * len(others))

    classes = [a.positive] if len(a.classes) == 2 else np.unique(a.actual).tolist()
    return fmean(map(of, classes)) if np.ptp(a.actual) else math.nan


def _average_precision(a: Answers) -> Any:
    if len(a.classes) != 2 or not np.ptp(a.actual):
        return math.nan
    is_positive, p = a.of_positive()
    own = np.sort(p[is_positive])
    return np.mean((len(own) - own.searchsorted(own)) / (len(p) - np.sort(p).searchsorted(own)))


def _r2(a: Answers) -> Any:
    spread = a.actual.var() if np.ptp(a.actual) else math.nan
    return 1 - np.mean((a.actual - a.predicted) ** 2) / spread


def _relative_errors(a: Answers) -> Array:
    return np.asarray(np.abs(a.actual - a.predicted) / np.where(a.actual > 0, a.actual, np.nan))


_C, _R, _TINY = "classification", "regression", np.finfo(float).eps
COST = Metric("cost", None, -1, ".6f", lambda a: a.costs)
_TABLE = (
    Metric("accuracy", _C, 1, ".2%", lambda a: a.actual == a.predicted),
    Metric("baseline_accuracy", _C, 0, ".2%", lambda a: a.actual == a.baseline),
    Metric("balanced_accuracy", _C, 1, ".2%", whole=_balanced_accuracy),
    Metric("auc", _C, 1, ".4f", whole=_auc),
    Metric("average_precision", _C, 1, ".4f", whole=_average_precision),
    Metric("recall", _C, 1, ".2%", whole=partial(_of_positive, 1)),
    Metric("precision", _C, 1, ".2%", whole=partial(_of_positive, 0)),
    Metric("f1", _C, 1, ".4f", whole=_f1),
    Metric("log_loss", _C, -1, ".4f", lambda a: -np.log(a.of_truth().clip(_TINY))),
    Metric("rmse", _R, -1, ",.6g", lambda a: (a.actual - a.predicted) ** 2, power=0.5),
    Metric("baseline_rmse", _R, 0, ",.6g", lambda a: (a.actual - a.baseline) ** 2, power=0.5),
    Metric("mae", _R, -1, ",.6g", lambda a: np.abs(a.actual - a.predicted)),
    Metric("mape", _R, -1, ".2%", _relative_errors),
    Metric("r2", _R, 1, ".4f", whole=_r2),
    COST,
)
METRICS = {metric.name: metric for metric in _TABLE}
OF_TWO = ("average_precision", "recall", "precision")


def metrics_of(task: str) -> list[Metric]:
    return [metric for metric in METRICS.values() if metric.task in (None, task)]


def in_order(scores: Scores, is_rare: bool) -> list[Metric]:
    """The metrics that some split has. Accuracy says little of a rare class, and then goes last."""
    found = [m for name, m in METRICS.items() if any(name in each for each in scores.values())]
    return sorted(found, key=lambda metric: is_rare and metric.name.endswith(("accuracy", "cost")))


def ranking_metric(name: str, task: str, classes: int) -> Metric:
    """The metric that `sweep.metric` names."""
    unfit = () if classes == 2 else OF_TWO
    allowed = [m.name for m in metrics_of(task) if m.sign and m.name not in unfit]
    if name not in allowed:
        raise InputError(f"here, sweep.metric must be one of {', '.join(allowed)}, not {name!r}")
    return METRICS[name]


def as_threshold(value: Any) -> float | str:
    """The value of `model.threshold`, if it is one."""
    found = re.fullmatch(r"(?:(recall|top):)?([01]?\.?\d+(?:e-\d+)?)", str(value))
    if found and float(found[2]) > 0 and (float(found[2]) < 1 or found[0] == "recall:1"):
        return str(value) if found[1] else float(value)
    if value not in ("accuracy", "balanced_accuracy", "f1"):
        raise ValueError("a probability, f1, accuracy, balanced_accuracy, recall:0.8 or top:0.1")
    return str(value)


def tuned_threshold(aim: str, answers: Answers) -> float:
    """Midway between two examples' probabilities. Of those that tie, the nearest to a half."""
    actual, p = answers.of_positive()
    seen, (name, _, share) = np.unique([0, *p, 1]), aim.partition(":")
    cuts = np.append((seen[1:] + seen[:-1]) / 2, 0.5)
    missed, cleared = (np.sort(p[rows]).searchsorted(cuts) for rows in (actual, ~actual))
    positives, negatives = actual.sum(), (~actual).sum()
    found, flagged = positives - missed, len(p) - missed - cleared
    merit = {
        "accuracy": found + cleared,
        "balanced_accuracy": found * negatives + cleared * positives,
        "f1": found / np.maximum(flagged + positives, 1),
        "recall": np.where(found >= float(share or 0) * positives, -flagged, -np.inf),
        "top": -np.abs(flagged - float(share or 0) * len(p)),
    }[name]
    return float(cuts[np.lexsort([np.abs(cuts - 0.5), -merit])[0]])
