"""Which setting is best, and how far behind it the others are: as tables, charts and words."""

import math
import shlex
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.files import csv_text, read_json, write_text
from thetalab.config.overrides import parse, spell
from thetalab.config.schema import flatten
from thetalab.figures import scores as charts
from thetalab.model.model import load_model
from thetalab.runs.folder import CHARTS, RunFolder
from thetalab.sweep.job import ANSWERS
from thetalab.sweep.plan import Trial, describe_values
from thetalab.sweep.space import REPEATS, Space, is_whole
from thetalab.tasks.intervals import GAP, Repeats, gap, interval
from thetalab.tasks.metrics import COST, Answers, Metric, Scores, metrics_of

SPLITS = ("train", "validation")  # that a trial is scored on
NAMED = 3  # of the settings that are too close to call
ERROR_AXES = ("train.lambda", "train.fraction")
ERRORS = ("unpenalised_cost", COST.name)  # as exercise 5 draws them, so that the splits compare
MAX_CURVES, MAX_PANELS = 60, 6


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


def write_trials(path: Path, outcomes: Sequence[Outcome]) -> None:
    names = [*_scores(outcomes), "iterations", "seconds"]

    def row(outcome: Outcome) -> dict[str, Any]:
        status = {"status": "failed" if outcome.error else "finished"}
        scores = {name: outcome.scores.get(name) for name in names}
        return outcome.trial.values | status | scores | {"error": outcome.error}

    _write_rows(path, list(map(row, outcomes)))


def write_summary(path: Path, settings: Sequence[Setting]) -> None:
    def row(setting: Setting) -> dict[str, Any]:
        cells: dict[str, Any] = setting.values | {"trials": len(setting.outcomes)}
        for name, score in _scores(settings[0].outcomes).items():
            cells |= {f"{name}_mean": setting.mean(*score), f"{name}_std": setting.spread(*score)}
        cells |= zip(GAP, setting.gap, strict=True)
        return cells | {"margin": setting.margin(), "too_close_to_call": setting.is_close}

    _write_rows(path, list(map(row, settings)))


def _scores(outcomes: Sequence[Outcome]) -> dict[str, tuple[str, str]]:
    """The split and metric of each score that these trials' task has."""
    trial = outcomes[0].trial
    metrics = metrics_of(trial.data.encoder(trial.config).task.kind)
    return {f"{split}_{m.name}": (split, m.name) for split in SPLITS for m in metrics}


def _write_rows(path: Path, rows: list[dict[str, Any]]) -> None:
    """A score that has no meaning there is left empty."""
    cells = ([None if cell != cell else cell for cell in row.values()] for row in rows)  # NaN
    write_text(path, csv_text([rows[0], *cells]))


def verdict(space: Space, settings: Sequence[Setting], scores: Scores, failures: int) -> list[str]:
    """Sentences. `settings` have been compared, and `scores` are the winner's as a run."""
    if not settings:
        return ["Every trial failed."]
    winner, close = settings[0], [setting.name for setting in settings if setting.is_close]
    metric, others = winner.metric, len(settings) - 1
    score, margin = metric.show(winner.mean()), metric.show(winner.margin())
    lines = [f"Best: {winner.name}"]
    lines.append(f"Its validation {metric.name} is {score}, give or take {margin}.")
    if "test" in scores:
        lines.append(f"Its test {metric.name} is {metric.in_scores(scores['test'])}.")
    if close:
        names = "; ".join(close[:NAMED]) + ("; …" if len(close) > NAMED else "")
        folds = "more folds" if winner.best.fold else "sweep.folds=5"
        which = f"{len(close)} of the other {others} settings"
        which = which if others > 1 else "the other setting"
        lines.append(f"Too close to call: {which} ({names}).")
        lines.append(f"More validation data, or {folds}, would narrow the gaps' intervals.")
    elif others:
        lines.append("It is clearly ahead of every other setting, on the same rows.")
    if failures:
        lines.append(f"Failed trials: {failures}.")
        own, most = len(winner.outcomes), max(len(setting.outcomes) for setting in settings)
        if own < most:
            lines.append(f"Only {own} of the best's {most} trials finished, which may flatter it.")
    return lines + _beyond_the_edge(space, settings)


def _beyond_the_edge(space: Space, settings: Sequence[Setting]) -> list[str]:
    winner, lines = settings[0], {}
    for key in winner.values:
        further = [spell(x) for x in _further(key, settings)]
        further = [text for text in further if space.allows(winner.best.point, f"{key}={text}")]
        if further:
            lines[key] = f"{key}={','.join([winner.values[key], *further])}"
    if not lines:
        return []
    command = {parse(line).key: line for line in (*winner.best.point.overrides, *space.fixed)}
    command |= {key: f"{key}={','.join(axis)}" for key, axis in space.repeats.items()} | lines
    return [
        f"The score is still improving at the last {' and the last '.join(lines)} that was tried.",
        f"To look further: {shlex.join(['thetalab', 'sweep', *command.values()])}",
    ]


def _further(key: str, settings: Sequence[Setting]) -> list[float]:
    """The axis's next two values, if each step towards one of its ends has been a gain."""
    try:
        best = {float(setting.values[key]): setting for setting in reversed(settings)}
    except ValueError:
        return []
    order = sorted(best, key=lambda x: settings.index(best[x]))
    is_trend = len(order) > 2 and order in (sorted(order), sorted(order, reverse=True))
    # All others as the winner has them, the far end must be clearly worse.
    far = settings[0].values | {key: best[order[-1]].values[key]}
    worst = next((setting for setting in settings if setting.values == far), best[order[-1]])
    if not is_trend or min(order[:2]) <= 0 or worst.is_close:
        return []
    values = [float(f"{order[0] * (order[0] / order[1]) ** n:.2g}") for n in (1, 2)]
    distinct = dict.fromkeys(map(round, values) if is_whole(key) else values)
    return [x for x in distinct if x != order[0]]


def draw_charts(folder: RunFolder, settings: Sequence[Setting]) -> None:
    """`settings` are ranked, the best first."""
    keys = [k for k in settings[0].values if len({s.values[k] for s in settings}) > 1]
    heat_map, accuracy, curves, errors, layers = (folder / name for name in CHARTS[1:])
    _draw_curves(curves, settings)
    if keys:
        charts.draw_scores(accuracy, [_along(key, settings) for key in keys], settings[0].metric)
        _draw_layers(layers, "train.lambda" if "train.lambda" in keys else keys[0], settings)
    if alongs := [_along(key, settings, ERRORS) for key in ERROR_AXES if key in keys]:
        charts.draw_scores(errors, alongs, replace(COST, name="error", spec=".3g"))
    if len(keys) > 1:
        usual = [key for key in ("model.hidden", "train.lambda") if key in keys]
        row, column = list(dict.fromkeys(usual + keys))[:2]
        best = {(s.values[row], s.values[column]): s.mean() for s in reversed(settings)}
        charts.draw_heat_map(heat_map, (row, column), best, settings[0].metric)


def _best_for_each(key: str, settings: Sequence[Setting]) -> list[Setting]:
    best = {setting.values[key]: setting for setting in reversed(settings)}
    return [best[value] for value in charts.in_order(list(best))]


def _along(
    key: str, settings: Sequence[Setting], metrics: Sequence[str] = ("", "")
) -> charts.Along:
    """`metrics` are those of the two splits, if not the one that ranks."""
    chosen, pairs = _best_for_each(key, settings), zip(SPLITS, metrics, strict=True)
    scores = {pair[0]: [(s.mean(*pair), s.spread(*pair)) for s in chosen] for pair in pairs}
    if key == "train.fraction" and not chosen[0].best.fold:
        sizes = [str(len(setting.best.rows.train)) for setting in chosen]
        return charts.Along("training examples", sizes, scores)
    return charts.Along(key, [setting.values[key] for setting in chosen], scores)


def _draw_curves(path: Path, settings: Sequence[Setting]) -> None:
    """One curve for each training: trials that differ only in MaxIter lie on one another."""
    longest: dict[str, Trial] = {}
    for trial in (setting.best for setting in settings):
        longest[trial.path] = max(longest.get(trial.path, trial), trial, key=lambda t: t.work)
    shown = list(longest.values())[:MAX_CURVES]
    charts.draw_cost_curves(path, [(t.name, t.folder.curves()["cost"]) for t in shown])


def _draw_layers(path: Path, key: str, settings: Sequence[Setting]) -> None:
    """With the other keys as the winner has them, where the sweep has such settings."""
    winner = settings[0].values
    like_winner = [s for s in settings if s.values | {key: winner[key]} == winner]
    chosen = _best_for_each(key, like_winner if len(like_winner) > 1 else settings)
    panels = []
    for i in np.unique(np.linspace(0, len(chosen) - 1, MAX_PANELS).round().astype(int)):
        setting = chosen[i]
        score = setting.metric.show(setting.mean())
        title = f"{key}={setting.values[key][-24:]}\n{score} on validation"
        panels.append((title, load_model(setting.best.folder.model)))
    charts.draw_side_by_side(path, panels)
