"""Which axes of a grid matter: each value against the best one, averaged over the other axes.

Two settings that differ in just one axis are a pair, and a grid has many pairs for any two values.
Their mean difference says more than any single comparison in the ranking.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from statistics import fmean, median
from typing import NamedTuple

from thetalab.sweep.ranking import LEVEL, Setting, axes_of
from thetalab.tasks.intervals import Difference, Repeats, gap
from thetalab.tasks.metrics import Metric

MIN_PAIRS = 4  # with fewer, luck cannot be told from an interaction
# Where luck cannot be measured, the rows' interval is made so many times as wide. More would hide
# real effects, and less would report false ones: benchmarks/effects.py counts those.
UNKNOWN_LUCK = 2
MAD_TO_SD = 1.4826  # a normal distribution's standard deviation, in median absolute deviations


@dataclass(frozen=True)
class Effect:
    """How far one `value` of the axis `key` is `behind` the `best`, with a 95% interval."""

    key: str
    value: str
    best: str
    behind: Difference
    lacks_luck: bool = False
    """Whether the sweep had no way to measure the luck of the initial weights."""

    @property
    def is_clear(self) -> bool:
        """Whether its interval leaves out 0."""
        return self.behind.low > 0

    def on_score(self, metric: Metric) -> list[float]:
        """Return the value's score less the best value's, and the low and high ends of that."""
        size, *ends = (0 - metric.sign * each for each in self.behind)  # a bare minus would give -0
        return [size, *sorted(ends)]


Effects = dict[str, list[Effect]]
"""For each axis, the effects of its values, in the order of those values."""


class Interaction(NamedTuple):
    """Where the axis `key` has this `value`, another axis's usual best loses, as `effect` says."""

    key: str
    value: str
    effect: Effect


def effects_of(settings: Sequence[Setting]) -> Effects:
    """Measure every axis of a grid. The one that matters most comes first."""
    effects = {}
    for key, values in axes_of(settings).items():
        best = _best_value(key, settings)
        rivals = math.perm(len(values), 2)  # luck may put any value ahead of any other
        effects[key] = [_effect(key, value, best, settings, rivals) for value in values]
    return dict(sorted(effects.items(), key=lambda item: _size(largest(item[1])), reverse=True))


def largest(effects: Sequence[Effect]) -> Effect:
    """Return the largest of the clear effects or, if none is clear, the largest of all."""
    return max(effects, key=_size)


def interactions(settings: Sequence[Setting], effects: Effects) -> Iterator[Interaction]:
    """Find where an axis's best value clearly loses, at one value of another axis."""
    for key, other in permutations(effects, 2):
        usual = effects[key][0].best
        rivals = len(effects) * len(effects[key]) * len(effects[other])
        for value in (effect.value for effect in effects[other]):
            there = [setting for setting in settings if setting.values[other] == value]
            effect = _effect(key, usual, _best_value(key, there), there, rivals)
            if effect.is_clear:
                yield Interaction(other, value, effect)


def cheapest(settings: Sequence[Setting], effects: Effects) -> Setting:
    """Return the setting with the least work that is not clearly worse than the winner.

    It must also have no value that the grid as a whole shows to be worse.
    """
    worse = {(each.key, each.value) for axis in effects.values() for each in axis if each.is_clear}
    close = [each for each in settings if each.is_close and worse.isdisjoint(each.values.items())]
    return min([settings[0], *close], key=lambda setting: setting.best.work)


def _size(effect: Effect) -> tuple[bool, float]:
    """Return the key that sorts effects by size, with the clear ones after all the others."""
    return effect.is_clear, effect.behind.size


def _groups(key: str, settings: Sequence[Setting]) -> list[dict[str, Setting]]:
    """Group the settings that differ only in this key. Each group has them by its values."""
    groups: dict[object, dict[str, Setting]] = defaultdict(dict)
    for setting in settings:
        if not math.isnan(setting.merit):
            others = tuple(pair for pair in setting.values.items() if pair[0] != key)
            groups[others][setting.values[key]] = setting
    return list(groups.values())


def _best_value(key: str, settings: Sequence[Setting]) -> str:
    """Return the value that is least behind the best of its group, on average.

    Unlike a plain mean, this does not favour a value whose poor settings all failed.
    """
    shortfalls = defaultdict(list)
    for group in _groups(key, settings):
        top = max(setting.merit for setting in group.values())
        for value, setting in group.items() if len(group) > 1 else ():
            shortfalls[value].append(top - setting.merit)
    return min(shortfalls, key=lambda v: fmean(shortfalls[v]), default=settings[0].values[key])


def _effect(key: str, value: str, best: str, settings: Sequence[Setting], rivals: int) -> Effect:
    """Compare two values of an axis, over all the pairs that have them."""
    if value == best:
        return Effect(key, value, best, LEVEL)
    pairs = [group for group in _groups(key, settings) if value in group and best in group]
    ours = [pair[value] for pair in pairs]
    theirs = [pair[best] for pair in pairs]
    our_repeats = _repeats(ours)
    size, _, high = gap(settings[0].metric, our_repeats, _repeats(theirs), rivals)
    margin = high - size

    # With several seeds, `gap` has already counted the luck that shows between them.
    has_one_seed = len({seed for seed, *_ in our_repeats}) == 1
    lacks_luck = has_one_seed and len(pairs) < MIN_PAIRS
    if lacks_luck:
        margin *= UNKNOWN_LUCK
    elif has_one_seed:
        # The pairs' scatter holds the chance of the rows too, which is to count only once.
        margin = max(margin, _luck(ours, theirs, 1 - 0.05 / rivals))
    return Effect(key, value, best, Difference(size, size - margin, size + margin), lacks_luck)


def _repeats(settings: Sequence[Setting]) -> Repeats:
    """Join the settings' answers, under keys that match pair by pair."""
    return {
        (*repeat, pair): answers
        for pair, setting in enumerate(settings)
        for repeat, answers in setting.repeats().items()
    }


def _luck(ours: Sequence[Setting], theirs: Sequence[Setting], level: float) -> float:
    """Estimate, from one seed, how far luck may move the mean difference, at this confidence.

    The estimate is the scatter of the pairs' differences, taken by medians so that one ruinous
    setting does not count as luck. It is not divided among the pairs: they all start from the same
    seed, and so may all be lucky together. The exception is MaxIter, whose two values are two
    points of one training.
    """
    from scipy.special import ndtri, stdtrit  # SciPy is slow to load

    differences = [their.merit - our.merit for our, their in zip(ours, theirs, strict=True)]
    middle = median(differences)
    scatter = MAD_TO_SD * median(abs(difference - middle) for difference in differences)
    if ours[0].best.path == theirs[0].best.path:
        return float(ndtri(level)) * scatter / math.sqrt(len(differences))
    return float(stdtrit(len(differences) - 1, level)) * scatter
