"""A sweep's settings in order of merit, each measured against the winner on the same rows."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from thetalab.base.files import read_json
from thetalab.config.schema import flatten
from thetalab.report.tables import number_in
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
        return self.given or _read_answers(self.trial.folder / ANSWERS)


@lru_cache(100)  # the effects of a grid need each trial's answers many times
def _read_answers(path: Path) -> Answers:
    with np.load(path) as arrays:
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
        """Its trial that scored best."""
        return min(self.outcomes, key=lambda outcome: _order(Setting({}, [outcome]))).trial

    @property
    def merit(self) -> float:
        """The mean validation score, with the sign that makes higher better."""
        return self.metric.sign * self.mean()

    def mean(self, score: str = "") -> float:
        """Return the trials' mean of a score, such as train_cost: by default, the ranking's."""
        return statistics.fmean(self._scores(score or f"validation_{self.metric.name}"))

    def spread(self, score: str) -> float:
        """Return the trials' standard deviation of a score, or 0 for a single trial."""
        scores = self._scores(score)
        return statistics.stdev(scores) if len(scores) > 1 else 0.0

    def margin(self) -> float:
        """Return how far its own score may be out, by the chance of which rows were held out."""
        low, high = interval(self.metric, Answers.joined(list(self.repeats().values())))
        return (high - low) / 2

    def repeats(self) -> Repeats:
        """Return each trial's answers, by its training seed and by which rows it held out."""
        return {
            (o.trial.config.train.seed, (o.trial.config.data.seed, o.trial.fold)): o.answers()
            for o in self.outcomes
        }

    def _scores(self, name: str) -> list[float]:
        """List the trials' scores. A metric such as auc has none on a fold of one class."""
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
    for setting in settings[1:]:
        setting.gap = gap(setting.metric, setting.repeats(), settings[0].repeats(), len(settings))
        setting.is_close = not setting.gap.low > 0
    return settings


def axes_of(settings: Sequence[Setting]) -> dict[str, list[str]]:
    """Return the keys that vary among these settings, each with its values in order."""
    axes = {key: {setting.values[key] for setting in settings} for key in settings[0].values}
    return {
        key: sorted(values, key=lambda value: (number_in(value) or 0, value))
        for key, values in axes.items()
        if len(values) > 1
    }


def _order(setting: Setting) -> tuple[float, float]:
    """Return the key that sorts the best setting first, and one with no score last."""
    merit = float(f"{setting.merit:.12g}")  # so that a mean's rounding error breaks no tie
    return np.nan_to_num(-merit, nan=math.inf), setting.mean(f"validation_{ERROR}")
