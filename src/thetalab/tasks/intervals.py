"""How sure a score is: 95% intervals, for one model and for the gap between two.

Both come from the jackknife, which leaves out one unit at a time. A unit is whatever the split
kept together: a row with its copies, a group, or a stretch of time.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from thetalab.base.arrays import Array
from thetalab.tasks.metrics import Answers, Metric

GAP = ("gap", "gap_low", "gap_high")
BUNDLES = 20  # of units, for a metric that is no mean: more would be steadier, and slower

Repeats = Mapping[tuple[int, object], Answers]
"""One setting's answers, by the training seed and by which rows were held out."""


def interval(metric: Metric, answers: Answers) -> tuple[float, float]:
    """NaN where there are too few units to tell."""
    value, (left_out,) = metric.of(answers), _left_out(metric, [answers])
    variance, t = _variance(left_out), _t(0.975, len(left_out) - 1)
    if metric.task == "classification" and metric.sign >= 0:
        # A share has Wilson's interval, for as many independent examples as would vary so much.
        rarest = np.unique(answers.actual, return_counts=True)[1].min()
        fewest = len(left_out) if metric.terms else rarest
        n = value * (1 - value) / variance if variance > 1e-20 and 0 < value < 1 else fewest
        t = t if len(left_out) > 1 else 1.96
        middle = value + t * t / (2 * n)
        half = t * math.sqrt(value * (1 - value) / n + (t / n) ** 2 / 4)
        low, high = np.array([middle - half, middle + half]) / (1 + t * t / n)
        return float(np.clip(low, 0, value)), float(np.clip(high, value, 1))
    # A loss, such as 1 - R², is above 0 and has a long tail: its logarithm is nearer to normal.
    loss = 1 - value if metric.sign > 0 else value
    factor = math.exp(min(t * math.sqrt(variance) / (loss or 1), 20))
    ends = loss / factor, loss * factor
    return (1 - ends[1], 1 - ends[0]) if metric.sign > 0 else ends


def gap(
    metric: Metric, ours: Repeats, best: Repeats, rivals: int = 1
) -> tuple[float, float, float]:
    """How far `ours` is behind `best` on the same rows, and the ends of that gap's interval.

    The best of many equal `rivals` owes its lead to luck, so the interval widens with their number.
    """
    every = [*ours.values(), *best.values()]
    values = np.array([metric.of(answers) for answers in every]) * metric.sign
    usable, is_best = ~np.isnan(values), np.arange(len(every)) >= len(ours)
    if not (usable & is_best).any() or not (usable & ~is_best).any():
        return math.nan, math.nan, math.nan
    shares = np.where(is_best, 1 / (usable & is_best).sum(), -1 / (usable & ~is_best).sum())[usable]
    left_out = shares @ _left_out(metric, [a for a, ok in zip(every, usable, strict=True) if ok])
    by_key = dict(zip(best, values[len(ours) :], strict=True))
    gaps = {k: by_key[k] - value for k, value in zip(ours, values, strict=False) if k in best}
    (seeds, seed_count), (folds, _) = (_between(gaps, axis) for axis in (0, 1))
    # Folds differ mostly by their rows, which count once. Seeds add a chance of their own.
    rows, freedom = max(_variance(left_out), folds), len(left_out) - 1.0
    if seeds and freedom:  # Welch and Satterthwaite's
        freedom = (rows + seeds) ** 2 / (rows**2 / freedom + seeds**2 / (seed_count - 1))
    half = _t(1 - 0.05 / max(2, rivals), freedom) * math.sqrt(rows + seeds)
    behind = float(shares @ values[usable])
    return behind, behind - half, behind + half


def _left_out(metric: Metric, runs: Sequence[Answers]) -> Array:
    """For each run and each unit, the metric without that unit."""
    names, units = np.unique(np.concatenate([run.units for run in runs]), return_inverse=True)
    count = len(names) if metric.terms else min(len(names), BUNDLES)
    units = np.random.default_rng(0).permutation(len(names))[units] % count
    found = np.full((len(runs), count), np.nan)
    ends = np.cumsum([len(run.units) for run in runs])
    for row, run, unit in zip(found, runs, np.split(units, ends[:-1]), strict=True):
        if metric.terms:
            sums, sizes = (np.bincount(unit, w, count) for w in (metric.terms(run), None))
            rest = np.where(sizes < sizes.sum(), sizes.sum() - sizes, np.nan)
            row[:] = ((sums.sum() - sums).clip(0) / rest) ** metric.power
        elif np.ptp(unit):
            row[:] = [metric.of(run.take(unit != k)) for k in range(count)]
    return found


def _variance(left_out: Array) -> float:
    return float((len(left_out) - 1) * left_out.var())


def _between(gaps: Mapping[tuple[int, object], float], axis: int) -> tuple[float, int]:
    """The variance of the mean gap that shows between seeds (0) or folds (1), and their number."""
    each: dict[object, list[float]] = {}
    for key, value in gaps.items():
        if not math.isnan(value):
            each.setdefault(key[axis], []).append(value)
    means = [np.mean(values) for values in each.values()]
    return float(np.var(means, ddof=1)) / len(means) if len(means) > 1 else 0.0, len(means)


def _t(share: float, freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, share))
