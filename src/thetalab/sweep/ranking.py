"""Which setting is best, and how far behind it each other one is."""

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
from thetalab.tasks.intervals import Repeats, gap, interval
from thetalab.tasks.metrics import COST, Answers, Metric, Scores

SPLITS = ("train", "validation")  # that a trial is scored on


@dataclass(frozen=True, eq=False)
class Outcome:
    """A trial's `scores`, or else the `error` that ended it."""

    trial: Trial
    scores: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    given: Answers | None = None
    """Its answers, if it was a whole run and so is not in the cache."""

    @classmethod
    def of(cls, trial: Trial, scores: Scores, given: Answers | None = None) -> "Outcome":
        return cls(trial, {k.replace(".", "_"): v for k, v in flatten(scores).items()}, given=given)

    @classmethod
    def of_finished(cls, trial: Trial) -> "Outcome":
        training = read_json(trial.folder.training)
        effort = {name: training[name] for name in ("iterations", "seconds")}
        return cls.of(trial, read_json(trial.folder.metrics) | effort)

    def answers(self) -> Answers:
        """On the validation rows."""
        if self.given:
            return self.given
        with np.load(self.trial.folder / ANSWERS) as arrays:
            return Answers(**{name: array[()] for name, array in arrays.items()})


@dataclass(eq=False)
class Setting:
    """The finished trials that differ only in their seed or fold."""

    values: dict[str, str]
    outcomes: list[Outcome]
    gap: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """How far it is behind the winner, and that gap's 95% interval."""
    is_close: bool = False

    @property
    def name(self) -> str:
        return describe_values(self.values)

    @property
    def metric(self) -> Metric:
        return self.outcomes[0].trial.metric

    @property
    def best(self) -> Trial:
        return min(self.outcomes, key=lambda outcome: _order(Setting({}, [outcome]))).trial

    def mean(self, split: str = "validation", metric: str = "") -> float:
        return statistics.fmean(self._scores(split, metric))

    def spread(self, split: str = "validation", metric: str = "") -> float:
        """The standard deviation over the trials; 0 for a single one."""
        return statistics.stdev(scores) if len(scores := self._scores(split, metric)) > 1 else 0.0

    def margin(self) -> float:
        """How far its own score may be out, by the chance of which rows were held out."""
        low, high = interval(self.metric, Answers.joined(list(self.repeats().values())))
        return (high - low) / 2

    def repeats(self) -> Repeats:
        trials = ((each.trial.config, each.trial.fold, each) for each in self.outcomes)
        return {(c.train.seed, (c.data.seed, fold)): each.answers() for c, fold, each in trials}

    def _scores(self, split: str, metric: str) -> list[float]:
        """A metric such as auc has no value on a fold that holds one class."""
        name = f"{split}_{metric or self.metric.name}"
        return [each.scores[name] for each in self.outcomes if name in each.scores] or [math.nan]


def ranked(outcomes: Iterable[Outcome]) -> list[Setting]:
    """The best first. A tie goes to the lower validation cost."""
    groups = defaultdict(list)
    for outcome in outcomes:
        if not outcome.error:
            values = outcome.trial.point.values.items()
            groups[tuple(pair for pair in values if pair[0] not in REPEATS)].append(outcome)
    return sorted((Setting(dict(values), group) for values, group in groups.items()), key=_order)


def compared(outcomes: Iterable[Outcome]) -> list[Setting]:
    """Ranked, and each measured against the winner on the same rows."""
    settings = ranked(outcomes)
    best = settings[0].repeats() if len(settings) > 1 else {}
    for setting in settings[1:]:
        setting.gap = gap(setting.metric, setting.repeats(), best, rivals=len(settings))
        setting.is_close = not setting.gap[1] > 0
    return settings


def _order(setting: Setting) -> tuple[float, float]:
    score = setting.metric.sign * setting.mean()
    return math.inf if math.isnan(score) else -score, setting.mean(metric=COST.name)
