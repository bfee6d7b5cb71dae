"""A sweep's settings in order of merit, each measured against the winner on the same rows."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from thetalab.base.files import read_json
from thetalab.config.schema import flatten
from thetalab.sweep.job import ANSWERS
from thetalab.sweep.plan import Trial, describe_values
from thetalab.sweep.space import REPEATS
from thetalab.tasks.intervals import Difference, Repeats, gap, interval
from thetalab.tasks.metrics import Answers, Metric, Scores

SPLITS = ("train", "validation")
"""The splits that a trial is scored on. Only the winner sees the test split."""
LEVEL = Difference(0, 0, 0)
ERROR = "error"
"""The cost without the penalty, as exercise 5 draws it. A regression's is in the label's unit."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """How a trial ended: with its `scores`, or else with an `error`."""

    trial: Trial
    scores: dict[str, float] = field(default_factory=dict)
    """By names such as validation_accuracy."""
    error: str | None = None
    given: Answers | None = None
    """Its answers, if it was a whole run and so is not in the cache."""

    @classmethod
    def of(cls, trial: Trial, scores: Scores, given: Answers | None = None) -> "Outcome":
        """Make an outcome from scores that are arranged as in metrics.json."""
        named = {name.replace(".", "_"): score for name, score in flatten(scores).items()}
        for split in scores.keys() & SPLITS:
            named[f"{split}_{ERROR}"] = _error(scores[split])
        return cls(trial, named, given=given)

    @classmethod
    def of_finished(cls, trial: Trial) -> "Outcome":
        """Read the outcome of a trial that is in the cache."""
        training = read_json(trial.folder.training)
        effort = {name: training[name] for name in ("iterations", "seconds")}
        return cls.of(trial, read_json(trial.folder.metrics) | effort)

    def answers(self) -> Answers:
        """Return the trial's answers on the validation rows."""
        if self.given:
            return self.given
        with np.load(self.trial.folder / ANSWERS) as arrays:
            return Answers(**{name: array[()] for name, array in arrays.items()})


def _error(scores: dict[str, float]) -> float:
    """Return a split's cost without the penalty, in a unit that is the same for every trial.

    A regression's own cost will not do: each trial standardises the label by its own training rows.
    """
    if "rmse" in scores:
        return scores["rmse"] ** 2 / 2
    return scores.get("unpenalised_cost", scores.get("cost", math.nan))


@dataclass(eq=False)
class Setting:
    """The finished trials that differ only in their seed or fold."""

    values: dict[str, str]
    outcomes: list[Outcome]
    gap: Difference = LEVEL
    """How far it is behind the winner, and the ends of that difference's 95% interval."""
    is_close: bool = False
    """Whether that interval holds 0. The winner itself is not counted as close."""

    @property
    def name(self) -> str:
        return describe_values(self.values)

    @property
    def metric(self) -> Metric:
        return self.outcomes[0].trial.metric

    @property
    def best(self) -> Trial:
        return min(self.outcomes, key=lambda outcome: _order(Setting({}, [outcome]))).trial

    @property
    def merit(self) -> float:
        """The mean validation score, with the sign that makes higher better."""
        return self.metric.sign * self.mean()

    def mean(self, split: str = "validation", metric: str = "") -> float:
        """Return the mean over the trials of a metric: by default, the one that ranks."""
        return statistics.fmean(self._scores(split, metric))

    def spread(self, split: str = "validation", metric: str = "") -> float:
        """Return the standard deviation over the trials, or 0 for a single one."""
        scores = self._scores(split, metric)
        return statistics.stdev(scores) if len(scores) > 1 else 0.0

    def margin(self) -> float:
        """Return how far its own score may be out, by the chance of which rows were held out."""
        low, high = interval(self.metric, Answers.joined(list(self.repeats().values())))
        return (high - low) / 2

    def repeats(self) -> Repeats:
        """Return each trial's answers, by its training seed and by which rows it held out."""
        found: dict[tuple[object, ...], Answers] = {}
        for outcome in self.outcomes:
            config = outcome.trial.config
            found[config.train.seed, (config.data.seed, outcome.trial.fold)] = outcome.answers()
        return found

    def _scores(self, split: str, metric: str) -> list[float]:
        """List the trials' scores. A metric such as auc has none on a fold of one class."""
        name = f"{split}_{metric or self.metric.name}"
        return [each.scores[name] for each in self.outcomes if name in each.scores] or [math.nan]


def ranked(outcomes: Iterable[Outcome]) -> list[Setting]:
    """Group the finished trials into settings, the best first. A tie goes to the lower error."""
    groups = defaultdict(list)
    for outcome in outcomes:
        if not outcome.error:
            values = outcome.trial.point.values.items()
            groups[tuple(pair for pair in values if pair[0] not in REPEATS)].append(outcome)
    return sorted((Setting(dict(values), group) for values, group in groups.items()), key=_order)


def compared(outcomes: Iterable[Outcome]) -> list[Setting]:
    """Rank the settings, and measure each against the winner on the same rows."""
    settings = ranked(outcomes)
    best = settings[0].repeats() if len(settings) > 1 else {}
    for setting in settings[1:]:
        setting.gap = gap(setting.metric, setting.repeats(), best, rivals=len(settings))
        setting.is_close = not setting.gap.low > 0
    return settings


def varied_keys(settings: Iterable[Setting]) -> list[str]:
    """List the swept keys that have more than one value among these settings."""
    values = defaultdict(set)
    for setting in settings:
        for key, value in setting.values.items():
            values[key].add(value)
    return [key for key in values if len(values[key]) > 1]


def _order(setting: Setting) -> tuple[float, float]:
    return math.inf if math.isnan(setting.merit) else -setting.merit, setting.mean(metric=ERROR)
