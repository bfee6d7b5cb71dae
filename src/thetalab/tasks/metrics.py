"""A model's answers beside the truth, and the table of metrics that score them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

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

    def confusion(self) -> Array:
        """K × K counts: the true class by row, and the predicted one by column."""
        K = self.probabilities.shape[1]
        return np.bincount(self.actual * K + self.predicted, minlength=K * K).reshape(K, K)

    def per_class(self) -> tuple[Array, Array, Array]:
        """Each class's precision, recall and size. One that is never predicted has precision 0."""
        right = self.actual[self.actual == self.predicted]
        hits, said, sizes = (
            np.bincount(units, minlength=self.probabilities.shape[1])
            for units in (right, self.predicted, self.actual)
        )
        return hits / np.maximum(said, 1), hits / np.maximum(sizes, 1), sizes

    def most_confident_mistakes(self) -> Array:
        wrong = np.flatnonzero(self.actual != self.predicted)
        return wrong[np.argsort(-self.probabilities[wrong].max(axis=1), kind="stable")]


Scores = dict[str, dict[str, float]]
"""Each split's value of each metric, as in metrics.json."""

JACKKNIFE_GROUPS = 40


def accuracy(a: Answers) -> float:
    return float(np.mean(a.actual == a.predicted))


def balanced_accuracy(a: Answers) -> float:
    _, recall, sizes = a.per_class()
    return float(recall[sizes > 0].mean())


def f1(a: Answers) -> float:
    """Of the positive class or, for more than two, the mean over those that occur or are said."""
    precision, recall, sizes = a.per_class()
    each = 2 * precision * recall / np.maximum(precision + recall, 1e-300)
    sizes[a.predicted] += 1
    return float(each[a.positive] if len(each) == 2 else each[sizes > 0].mean())


def auc(a: Answers) -> float:
    """The chance that a class's own example outranks another, averaged over the classes."""
    present = np.unique(a.actual)
    if len(present) < 2:
        return math.nan
    classes = [a.positive] if a.probabilities.shape[1] == 2 else present
    return float(np.mean([_outranks(a.probabilities[:, k], a.actual == k) for k in classes]))


def _outranks(p: Array, own: Array) -> float:
    others, ours = np.sort(p[~own]), p[own]
    below = others.searchsorted(ours, "left") + others.searchsorted(ours, "right")  # a tie is half
    return float(below.mean() / 2 / len(others))


def log_loss(a: Answers) -> float:
    p = a.probabilities[np.arange(len(a.actual)), a.actual]
    return float(-np.log(p.clip(np.finfo(float).eps)).mean())


def rmse(a: Answers) -> float:
    return math.sqrt(np.mean((a.predicted - a.actual) ** 2))


def mae(a: Answers) -> float:
    return float(np.abs(a.predicted - a.actual).mean())


def r2(a: Answers) -> float:
    return 1 - rmse(a) ** 2 / float(a.actual.var()) if np.ptp(a.actual) else math.nan


def _baseline(metric: Callable[[Answers], float]) -> Callable[[Answers], float]:
    return lambda a: metric(replace(a, predicted=np.full(len(a.actual), a.baseline)))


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
    decisions: bool = False
    """It depends on `model.threshold`."""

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
        Metric("accuracy", accuracy, 1, ".2%", _CLASSES, is_share=True, decisions=True),
        Metric("baseline_accuracy", _baseline(accuracy), 0, ".2%", _CLASSES),
        Metric("balanced_accuracy", balanced_accuracy, 1, ".2%", _CLASSES, decisions=True),
        Metric("f1", f1, 1, ".4f", _CLASSES, decisions=True),
        Metric("auc", auc, 1, ".4f", _CLASSES),
        Metric("log_loss", log_loss, -1, ".4f", _CLASSES),
        Metric("rmse", rmse, -1, ",.6g", _NUMBERS),
        Metric("baseline_rmse", _baseline(rmse), 0, ",.6g", _NUMBERS),
        Metric("mae", mae, -1, ",.6g", _NUMBERS),
        Metric("r2", r2, 1, ".4f", _NUMBERS),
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


TUNABLE = [name for name, metric in METRICS.items() if metric.decisions]
CANDIDATES = 1000


def tuned_threshold(metric: str, answers: Answers) -> float:
    """Midway between two examples' probabilities. Of those that tie, the nearest to a half."""
    p, yes, of = answers.probabilities[:, answers.positive], answers.positive, METRICS[metric].of
    seen = np.unique([0, *p, 1])
    cuts = ((seen[1:] + seen[:-1]) / 2)[:: max(1, len(seen) // CANDIDATES)]

    def merit(cut: float) -> tuple[float, float]:
        return of(replace(answers, predicted=np.where(p >= cut, yes, 1 - yes))), -abs(cut - 0.5)

    return float(max([0.5, *cuts], key=merit))
