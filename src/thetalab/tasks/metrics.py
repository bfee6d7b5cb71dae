"""A model's answers beside the truth, and the table of metrics that score them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.base.plugins import Registry

CLASSIFICATION = "classification"
REGRESSION = "regression"
TINY = np.finfo(float).eps  # the least probability that the log loss allows, as in scikit-learn
BY_EXAMPLE = ("actual", "predicted", "probabilities", "costs", "units")
"""The fields of `Answers` that hold something for each example."""


@dataclass(frozen=True)
class Answers:
    """A model's answers for some labelled examples. `actual` and `predicted` are encoded."""

    actual: Array
    predicted: Array
    baseline: float = math.nan
    """The best constant answer for the training split: its commonest class, or its mean."""
    probabilities: Array = field(default_factory=lambda: np.empty((0, 0)))
    positive: int = 1
    """Of two classes, the one that F1 and the curves are about."""
    costs: Array = field(default_factory=lambda: np.empty(0))
    """Each example's term of J. The examples' weights count here, and nowhere else."""
    units: Array = field(default_factory=lambda: np.empty(0, int))
    """Each example's cluster: a group, a row with its copies, or a stretch of time.

    Examples in one cluster are not independent of each other.
    """
    labels: Array = field(default_factory=lambda: np.empty(0))
    """The label that each encoded class stands for."""

    @staticmethod
    def joined(parts: Sequence["Answers"]) -> "Answers":
        """Put several sets of answers end to end."""
        each: Any = {name: np.concatenate([vars(a)[name] for a in parts]) for name in BY_EXAMPLE}
        return replace(parts[0], **each)

    def take(self, rows: Array) -> "Answers":
        """Keep some of the examples."""
        each = {name: a[rows] for name, a in vars(self).items() if name in BY_EXAMPLE and len(a)}
        return replace(self, **each)

    def of_positive(self) -> tuple[Array, Array]:
        """Give which examples are of the positive class, and each one's probability of that."""
        return self.actual == self.positive, self.probabilities[:, self.positive]

    def of_truth(self) -> Array:
        """Give the probability of each example's own class."""
        return np.asarray(self.probabilities[np.arange(len(self.actual)), self.actual])

    def confusion(self) -> Array:
        """Count the examples, K × K: the true class by row, and the predicted one by column."""
        K = len(self.classes)
        return np.bincount(K * self.actual + self.predicted, minlength=K * K).reshape(K, K)

    def per_class(self) -> tuple[Array, Array, Array]:
        """Give each class's precision, recall and size. One never predicted has precision 0."""
        precisions, _ = self.rates([self.predicted])
        return precisions, *self.rates([self.actual])

    def rates(self, sides: Sequence[Array]) -> tuple[Array, Array]:
        """Give each class's rate of right answers, and the count that the rate is out of.

        The rate is its recall if `sides` is [actual], its precision if that is [predicted], and its
        F1 if it holds both.
        """
        K = len(self.classes)
        counts = np.bincount(np.concatenate(sides), minlength=K)
        right = np.bincount(self.actual[self.actual == self.predicted], minlength=K)
        return len(sides) * right / np.maximum(counts, 1), counts

    @property
    def classes(self) -> range:
        return range(self.probabilities.shape[1])

    def worst(self) -> Array:
        """List the mistakes, with the most confident or the largest first."""
        wrong = np.flatnonzero(self.actual != self.predicted)
        size = -self.of_truth() if self.classes else np.abs(self.actual - self.predicted)
        return wrong[np.argsort(-size[wrong], kind="stable")]


@dataclass(frozen=True)
class Metric:
    """One way to score answers.

    A metric that is a mean over the examples, such as accuracy, has `terms`. Any other, such as
    the AUC, has `whole`.
    """

    name: str
    task: str | None
    """None for every task."""
    sign: int
    """1 if higher is better, -1 if lower is, and 0 if it says nothing of the model."""
    spec: str
    """How to print it."""
    terms: Callable[[Answers], Array] | None = None
    """If it is a mean over the examples, raised to `power`: each example's term."""
    whole: Callable[[Answers], float] | None = None
    """If it is no such mean: its value."""
    influence: Callable[[Answers], Array] | None = None
    """With `whole`: about how much it falls when each example is left out.

    That gives an interval in one pass. Without it, the metric is computed many times over.
    """
    power: float = 1

    def of(self, answers: Answers) -> float:
        """Compute it. Where it has no meaning it is NaN, and metrics.json leaves it out."""
        if self.terms:
            return float(self.terms(answers).mean() ** self.power)
        assert self.whole
        return float(self.whole(answers))

    def show(self, value: float | None) -> str:
        """Print one of its values."""
        return "–" if value is None or math.isnan(value) else format(value, self.spec)

    def in_scores(self, scores: dict[str, float], prefix: str = "") -> str:
        """Print its value among one split's scores, with any interval."""
        value, low, high = (scores.get(prefix + self.name + end) for end in ("", "_low", "_high"))
        between = "" if low is None else f" ({self.show(low)} to {self.show(high)})"
        return self.show(value) + between


# scikit-learn's metrics give no influences, and its checks of the input would take longer than the
# default training. The tests hold these to its values.


def _class_rate(name: str, spec: str, *sides: str) -> Metric:
    """Make a recall, a precision or an F1, by giving these fields to `Answers.rates`.

    The metric is the positive class's rate, or the mean of all the classes' rates.
    """

    def counted(a: Answers) -> Array:
        """List the classes that count. There are none where the metric has no meaning."""
        if name == "balanced_accuracy":
            return np.unique(a.actual)
        if len(a.classes) == 2:
            return np.unique(a.actual[a.actual == a.positive])
        return np.union1d(a.actual, a.predicted) if name == "f1" else np.empty(0)

    def value(a: Answers) -> float:
        rates, _ = a.rates([vars(a)[side] for side in sides])
        classes = counted(a)
        return fmean(rates[classes]) if len(classes) else math.nan

    def influence(a: Answers) -> Any:
        labels = [vars(a)[side] for side in sides]
        rates, counts = a.rates(labels)
        classes = counted(a)
        weights = np.isin(a.classes, classes) / len(classes) / np.maximum(counts - 1, 1)
        return sum(weights[k] * ((a.actual == a.predicted) - rates[k]) for k in labels)

    return Metric(name, CLASSIFICATION, 1, spec, whole=value, influence=influence)


def _ranked_classes(a: Answers) -> list[int]:
    """List the classes whose AUCs are averaged."""
    return [a.positive] if len(a.classes) == 2 else np.unique(a.actual).tolist()


def _outranked(scores: Array, rivals: Array) -> Array:
    """Give the fraction of the rivals that each score is above. A tie counts a half."""
    rivals = np.sort(rivals)
    return (rivals.searchsorted(scores) + rivals.searchsorted(scores, "right")) / (2 * len(rivals))


def _auc(a: Answers) -> float:
    """Find how often an example of a class outranks one that is not of it."""

    def of(k: int) -> float:
        p = a.probabilities[:, k]
        return float(_outranked(np.sort(p[a.actual == k]), p[a.actual != k]).mean())

    return fmean(map(of, _ranked_classes(a))) if np.ptp(a.actual) else math.nan


def _auc_influence(a: Answers) -> Array:
    """Follow DeLong: an example's influence is how unusually many of the other side it beats."""
    influence = np.zeros(len(a.actual))
    classes = _ranked_classes(a)
    for k in classes:
        for sign, rows in ((1, a.actual == k), (-1, a.actual != k)):
            p = sign * a.probabilities[:, k]
            wins = _outranked(p[rows], p[~rows])
            influence[rows] += (wins - wins.mean()) / max(len(wins) - 1, 1)
    return influence / len(classes)


def count_reaching(probabilities: Array, thresholds: Array) -> Array:
    """Count, for each threshold, the probabilities that are at least as high."""
    return len(probabilities) - np.sort(probabilities).searchsorted(thresholds)


def _precisions(a: Answers) -> tuple[Array, Array, Array]:
    """Take each positive example's probability as the threshold, the lowest first.

    Give those thresholds, the precision at each, and the number of examples that each flags.
    """
    is_positive, p = a.of_positive()
    thresholds = np.sort(p[is_positive])
    flagged = count_reaching(p, thresholds)
    return thresholds, count_reaching(thresholds, thresholds) / flagged, flagged


def _average_precision(a: Answers) -> Any:
    return _precisions(a)[1].mean() if len(a.classes) == 2 and np.ptp(a.actual) else math.nan


def _average_precision_influence(a: Answers) -> Any:
    """Add an example's effect at each threshold that flags it and, if it is positive, its own."""
    is_positive, p = a.of_positive()
    thresholds, precisions, flagged = _precisions(a)
    reached = thresholds.searchsorted(p, "right")
    others = np.maximum(flagged - 1, 1)
    as_hit = np.cumsum([0, *((1 - precisions) / others)])[reached]
    as_false_alarm = np.cumsum([0, *(-precisions / others)])[reached]
    own = (precisions - (1 - precisions) / others)[reached - 1] - precisions.mean()
    return np.where(is_positive, own + as_hit, as_false_alarm) / len(thresholds)


def _squared_errors(a: Answers) -> Array:
    return np.asarray((a.actual - a.predicted) ** 2)


def _r2(a: Answers) -> Any:
    return 1 - _squared_errors(a).mean() / a.actual.var() if np.ptp(a.actual) else math.nan


def _r2_influence(a: Answers) -> Any:
    spreads = (a.actual - a.actual.mean()) ** 2
    return ((1 - _r2(a)) * spreads - _squared_errors(a)) / spreads.sum()


def _relative_errors(a: Answers) -> Array:
    return np.asarray(np.abs(a.actual - a.predicted) / np.where(a.actual > 0, a.actual, np.nan))


COST = Metric("cost", None, -1, ".6f", lambda a: a.costs)
_TABLE = (
    Metric("accuracy", CLASSIFICATION, 1, ".2%", lambda a: a.actual == a.predicted),
    Metric("baseline_accuracy", CLASSIFICATION, 0, ".2%", lambda a: a.actual == a.baseline),
    _class_rate("balanced_accuracy", ".2%", "actual"),
    Metric("auc", CLASSIFICATION, 1, ".4f", whole=_auc, influence=_auc_influence),
    Metric(
        "average_precision",
        CLASSIFICATION,
        1,
        ".4f",
        whole=_average_precision,
        influence=_average_precision_influence,
    ),
    _class_rate("recall", ".2%", "actual"),
    _class_rate("precision", ".2%", "predicted"),
    _class_rate("f1", ".4f", "actual", "predicted"),
    Metric("log_loss", CLASSIFICATION, -1, ".4f", lambda a: -np.log(a.of_truth().clip(TINY))),
    Metric("rmse", REGRESSION, -1, ",.6g", _squared_errors, power=0.5),
    Metric(
        "baseline_rmse", REGRESSION, 0, ",.6g", lambda a: (a.actual - a.baseline) ** 2, power=0.5
    ),
    Metric("mae", REGRESSION, -1, ",.6g", lambda a: np.abs(a.actual - a.predicted)),
    Metric("mape", REGRESSION, -1, ".2%", _relative_errors),
    Metric("r2", REGRESSION, 1, ".4f", whole=_r2, influence=_r2_influence),
    COST,
)
METRICS = Registry[Metric]("metric")
for _metric in _TABLE:
    METRICS.add(_metric.name, _metric)
METRICS.open_to_users()
OF_TWO = ("average_precision", "recall", "precision")
"""The metrics that need exactly two classes."""


def metrics_of(task: str) -> list[Metric]:
    """List the metrics of "classification" or of "regression"."""
    return [metric for metric in METRICS.values() if metric.task in (None, task)]


class Scores(dict[str, dict[str, float]]):
    """Each split's value of each metric, as in metrics.json: `scores["test"]["accuracy"]`.

    The ends of a metric's interval are NAME_low and NAME_high, and the linear model's score is
    linear_NAME.
    """

    @property
    def last_split(self) -> str:
        """The split that says most about new data, of those that were scored."""
        return next(split for split in ("test", "validation", *self) if split in self)

    def show(self, name: str) -> str:
        """Print a metric's value on the last split, with any interval."""
        return METRICS[name].in_scores(self[self.last_split])

    def metrics(self, is_rare: bool) -> list[Metric]:
        """List the metrics that some split has. With a rare class, accuracy comes last."""
        found = [m for name, m in METRICS.items() if any(name in each for each in self.values())]
        return sorted(found, key=lambda m: is_rare and m.name.endswith(("accuracy", "cost")))


def ranking_metric(name: str, task: str, classes: int, key: str = "sweep.metric") -> Metric:
    """Find the metric of this name, if it can rank such models. `key` is where it was named."""
    unfit = () if classes == 2 else OF_TWO
    allowed = [m.name for m in metrics_of(task) if m.sign and m.name not in unfit]
    if name not in allowed:
        raise InputError(f"here, {key} must be one of {', '.join(allowed)}, not {name!r}")
    return METRICS[name]
