"""How sure a score is: 95% intervals, for one model and for the difference between two.

Both come from the jackknife, which leaves out one cluster at a time. A cluster is whatever the
split kept together: a row with its copies, a group, or a stretch of time.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Array
from thetalab.tasks.metrics import CLASSIFICATION, Answers, Metric

GAP = ("gap", "gap_low", "gap_high")
"""What the files call the fields of a `Difference`."""
FEW = 20  # clusters. Leaving out one of so few changes a metric more than influences can tell
BUNDLES = 100  # of clusters, for a user's own metric: more would be steadier, and slower

Repeats = Mapping[tuple[Hashable, ...], Answers]
"""One setting's answers. Each key starts with the training seed, and which rows were held out."""


class Difference(NamedTuple):
    """How far one model is behind another, with the ends of that figure's interval."""

    size: float
    low: float
    high: float


def interval(metric: Metric, answers: Answers) -> tuple[float, float]:
    """Find the metric's 95% interval. Its ends are NaN where there are too few clusters to tell.

    The jackknife gives the variance, and the kind of metric gives the shape: Wilson's interval for
    a fraction, and one that is symmetric on a log scale for a loss.
    """
    value = metric.of(answers)
    (left_out,) = _left_out(metric, [answers])
    variance = _variance(left_out)
    t = _t(0.975, len(left_out) - 1)
    if not (metric.terms or metric.influence):  # a user's own metric may take any value
        return value - t * math.sqrt(variance), value + t * math.sqrt(variance)
    if len(left_out) < len(answers.actual):
        # A few clusters may agree by chance, but they never tell more than independent rows would.
        apart = replace(answers, units=np.arange(len(answers.actual)))
        variance = max(variance, _variance(_left_out(metric, [apart])))
    if metric.task == CLASSIFICATION and metric.sign >= 0:
        if variance > 1e-20 and 0 < value < 1:  # as many independent trials as would vary so much
            trials = value * (1 - value) / variance
        elif metric.terms:
            trials = len(left_out)
        elif metric.name == "precision":
            trials = max(1, np.sum(answers.predicted == answers.positive))
        else:
            trials = np.unique(answers.actual, return_counts=True)[1].min()
        return _wilson(value, trials, t if len(left_out) > 1 else 1.96)
    # A loss, such as 1 - R², is above 0 and has a long tail: its logarithm is nearer to normal.
    loss = 1 - value if metric.sign > 0 else value
    factor = math.exp(min(t * math.sqrt(variance) / (loss or 1), 20))
    if metric.sign > 0:
        return 1 - loss * factor, 1 - loss / factor
    return loss / factor, loss * factor


def _wilson(fraction: float, trials: float, t: float) -> tuple[float, float]:
    """Find Wilson's interval for a fraction of so many independent trials."""
    # Its ends p are t standard errors from the fraction: (p - fraction)² = t² p (1 - p) / trials.
    k = t * t / trials
    low, high = np.sort(np.roots([1 + k, -2 * fraction - k, fraction**2]).real)
    return float(np.clip(low, 0, fraction)), float(np.clip(high, fraction, 1))


def gap(metric: Metric, ours: Repeats, best: Repeats, rivals: int = 1) -> Difference:
    """Find how far `ours` is behind `best`, by a paired test on the same rows.

    The best of many equal `rivals` owes its lead to luck, so the interval widens with their number.
    """
    our_scores = _scores(metric, ours)
    best_scores = _scores(metric, best)
    if not (our_scores and best_scores):
        return Difference(math.nan, math.nan, math.nan)
    size = float(np.mean([*best_scores.values()]) - np.mean([*our_scores.values()]))
    runs = [ours[key] for key in our_scores] + [best[key] for key in best_scores]
    our_rows, best_rows = np.split(_left_out(metric, runs), [len(our_scores)])
    left_out = best_rows.mean(axis=0) - our_rows.mean(axis=0)

    paired = {key: best_scores[key] - our_scores[key] for key in our_scores if key in best_scores}
    of_seeds, seeds = _between(paired, 0)
    of_folds, _ = _between(paired, 1)
    # Folds differ mostly by their rows, which count once. Seeds add a variance of their own.
    of_rows = max(_variance(left_out), of_folds)
    freedom = len(left_out) - 1.0
    if of_seeds and freedom:  # Welch and Satterthwaite's degrees of freedom
        freedom = (of_rows + of_seeds) ** 2 / (of_rows**2 / freedom + of_seeds**2 / (seeds - 1))
    half = _t(1 - 0.05 / max(2, rivals), freedom) * math.sqrt(of_rows + of_seeds)
    return Difference(size, size - half, size + half)


def _scores(metric: Metric, repeats: Repeats) -> dict[tuple[Hashable, ...], float]:
    """Score each repeat on which the metric has a meaning, so that higher is better."""
    scores = {key: metric.sign * metric.of(answers) for key, answers in repeats.items()}
    return {key: score for key, score in scores.items() if not math.isnan(score)}


def _left_out(metric: Metric, runs: Sequence[Answers]) -> Array:
    """Compute the metric for each run, by row, without each cluster, by column."""
    names = np.unique(np.concatenate([run.units for run in runs]))
    count = len(names) if metric.terms or metric.influence else min(len(names), BUNDLES)
    bundles = np.random.default_rng(0).permutation(len(names)) % count
    found = np.full((len(runs), count), np.nan)
    for row, run in zip(found, runs, strict=True):
        clusters = bundles[names.searchsorted(run.units)]
        if not np.ptp(clusters):
            continue
        if metric.terms:
            sums = np.bincount(clusters, metric.terms(run), count)
            remaining = len(clusters) - np.bincount(clusters, minlength=count)
            row[:] = ((sums.sum() - sums).clip(0) / remaining) ** metric.power
        elif metric.influence and count > FEW:
            row[:] = metric.of(run) - np.bincount(clusters, metric.influence(run), count)
        else:
            row[:] = [metric.of(run.take(clusters != k)) for k in range(count)]
    return found


def _variance(left_out: Array) -> float:
    """Estimate a metric's variance from its values without each cluster."""
    return float((left_out.size - 1) * left_out.var())


def _between(paired: Mapping[tuple[Hashable, ...], float], part: int) -> tuple[float, int]:
    """Estimate the mean difference's variance between seeds (0) or folds (1), and count them."""
    groups = defaultdict(list)
    for key, difference in paired.items():
        groups[key[part]].append(difference)
    means = [np.mean(differences) for differences in groups.values()]
    return float(np.var(means, ddof=1)) / len(means) if len(means) > 1 else 0.0, len(means)


def _t(level: float, freedom: float) -> float:
    """Find a quantile of Student's distribution."""
    from scipy.special import stdtrit  # SciPy is slow to load

    return float(stdtrit(freedom, level))
