"""Which of a sweep's settings and scores go into each of its charts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np

from thetalab.figures import sweeps as figures
from thetalab.figures.scores import draw_bars
from thetalab.model.model import load_model
from thetalab.sweep.effects import Effects, as_rows
from thetalab.sweep.plan import Trial
from thetalab.sweep.ranking import ERROR, SPLITS, Setting, varied_keys
from thetalab.tasks.metrics import COST

LAMBDA, FRACTION = "train.lambda", "train.fraction"
MAX_CURVES = 60
MAX_PANELS = 4


def draw_charts(
    folder: Path, settings: Sequence[Setting], effects: Effects, importances: Mapping[str, float]
) -> None:
    """Draw the charts that suit this sweep's axes. `settings` are ranked, the best first."""
    keys = varied_keys(settings)
    metric = settings[0].metric
    _draw_curves(folder / "cost_curves.png", settings)
    if effects:
        figures.draw_effects(folder / "effects.png", as_rows(effects, metric.sign), metric)
    if importances:
        bars = {key: np.array(importance) for key, importance in importances.items()}
        draw_bars(folder / "effects.png", bars, "Which keys matter", "Optuna's importance")
    if keys:
        scores = [_along(key, settings, metric.name) for key in keys]
        figures.draw_scores(folder / "accuracy.png", scores, metric)
        _draw_layers(folder / "hidden_layers.png", LAMBDA if LAMBDA in keys else keys[0], settings)
    errors = [_along(key, settings, ERROR) for key in (LAMBDA, FRACTION) if key in keys]
    if errors:
        figures.draw_scores(folder / "error.png", errors, replace(COST, name=ERROR, spec=",.4g"))
    if len(keys) > 1:
        row, column, *_ = sorted(keys, key=lambda key: (key != "model.hidden", key != LAMBDA))
        best = {(s.values[row], s.values[column]): s.mean() for s in reversed(settings)}
        figures.draw_heat_map(folder / "heat_map.png", (row, column), best, metric)


def _best_for_each(key: str, settings: Sequence[Setting]) -> list[Setting]:
    """Return the best setting that has each value of the key, in the order of those values."""
    best = {setting.values[key]: setting for setting in reversed(settings)}
    return [best[value] for value in figures.in_order(list(best))]


def _along(key: str, settings: Sequence[Setting], metric: str) -> figures.Along:
    """Collect a score along one axis. A learning curve's axis is the number of examples."""
    chosen = _best_for_each(key, settings)
    scores = {
        split: [(setting.mean(split, metric), setting.spread(split, metric)) for setting in chosen]
        for split in SPLITS
    }
    if key == FRACTION:
        sizes = (fmean(len(each.trial.rows.train) for each in s.outcomes) for s in chosen)
        return figures.Along("training examples", [f"{size:.0f}" for size in sizes], scores)
    return figures.Along(key, [setting.values[key] for setting in chosen], scores)


def _draw_curves(path: Path, settings: Sequence[Setting]) -> None:
    """Draw one curve for each training: trials that differ only in MaxIter lie on one another."""
    longest: dict[str, Trial] = {}
    for trial in (setting.best for setting in settings):
        longest[trial.path] = max(longest.get(trial.path, trial), trial, key=lambda t: t.work)
    curves = [
        figures.Curve(
            trial.name, trial.folder.curves()["cost"], load_model(trial.folder.model).task
        )
        for trial in list(longest.values())[:MAX_CURVES]
    ]
    figures.draw_cost_curves(path, curves)


def _draw_layers(path: Path, key: str, settings: Sequence[Setting]) -> None:
    """Draw hidden layers along one axis, with the other keys as the winner has them if possible."""
    winner = settings[0].values
    like_winner = [each for each in settings if each.values | {key: winner[key]} == winner]
    chosen = _best_for_each(key, like_winner if len(like_winner) > 1 else settings)
    panels = []
    for place in np.unique(np.linspace(0, len(chosen) - 1, MAX_PANELS).round().astype(int)):
        setting = chosen[place]
        score = setting.metric.show(setting.mean())
        title = f"{key}={setting.values[key][-24:]}\n{score} on validation"
        panels.append((title, load_model(setting.best.folder.model)))
    figures.draw_side_by_side(path, panels)
