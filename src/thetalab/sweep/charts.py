"""A sweep's charts. Their panels are stacked and narrow, so that they can be read on a phone."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.figures.canvas import CENTRED, COLOURS, GUIDE, NARROW, chart, short
from thetalab.figures.scores import draw_bars, draw_curves, in_label_unit
from thetalab.figures.weights import show_weights
from thetalab.model.model import load_model
from thetalab.report.tables import number_in
from thetalab.sweep.effects import Effects
from thetalab.sweep.ranking import ERROR, SPLITS, Setting, axes_of
from thetalab.tasks.metrics import COST, Metric

LAMBDA = "train.lambda"
FRACTION = "train.fraction"
MAX_ROWS = 60  # effects in one chart, and cost curves in another
MAX_PANELS = 4  # hidden layers side by side
TICKS_UP_TO = 9  # values of an axis; more than this lie on a numeric scale


def draw_charts(
    folder: Path, settings: Sequence[Setting], effects: Effects, importances: dict[str, float]
) -> None:
    """Draw the charts that suit this sweep's axes. `settings` are ranked, the best first."""
    keys = list(axes_of(settings))
    metric = settings[0].metric
    _draw_costs(folder / "cost_curves.png", settings)
    if effects:
        _draw_effects(folder / "effects.png", effects, metric)
    if importances:
        draw_bars(folder / "effects.png", importances, "Which keys matter", "Optuna's importance")
    if keys:
        _draw_scores(folder / "accuracy.png", keys, settings, metric)
        _draw_layers(folder / "hidden_layers.png", LAMBDA if LAMBDA in keys else keys[0], settings)
    if of_exercise_5 := [key for key in (LAMBDA, FRACTION) if key in keys]:
        error = replace(COST, name=ERROR, spec=",.4g")
        _draw_scores(folder / "error.png", of_exercise_5, settings, error)
    if len(keys) > 1:
        row, column, *_ = sorted(keys, key=lambda key: (key != "model.hidden", key != LAMBDA))
        _draw_heat_map(folder / "heat_map.png", row, column, settings)


def _draw_effects(path: Path, effects: Effects, metric: Metric) -> None:
    """Draw a row for each key and value, with its effect and the two ends of its interval."""
    shown = list(chain(*effects.values()))[:MAX_ROWS]
    label = f"validation {metric.name}, less that of the best value"
    with chart(path, NARROW, 1.2 + 0.26 * len(shown), xlabel=label) as axis:
        for row, effect in enumerate(shown):
            colour = COLOURS["validation"] if effect.is_clear else "0.5"
            axis.plot(effect.on_score(metric), [row] * 3, "o-", markevery=[0], c=colour)
            if row and shown[row - 1].key != effect.key:
                axis.axhline(row - 0.5, c="0.85", lw=1)
        axis.set_yticks(range(len(shown)), [short(f"{e.key}={e.value}", 30) for e in shown])
        axis.invert_yaxis()
        axis.axvline(0, **GUIDE)
        axis.xaxis.set_major_formatter(_ticks(metric))
        axis.locator_params("x", nbins=5)
        axis.figure.suptitle("The effect of each value; orange is clearly worse")


def _draw_scores(path: Path, keys: list[str], settings: Sequence[Setting], metric: Metric) -> None:
    """Draw a panel for each key, with the training and the validation score along its values."""
    with chart(path, NARROW, 1.7 + 1.6 * len(keys), (len(keys), 1), ylabel=metric.name) as panels:
        for axis, key in zip(np.ravel(panels), keys, strict=True):
            chosen = _best_for_each(key, settings)
            values = [setting.values[key] for setting in chosen]
            if key == FRACTION:  # a learning curve goes by the number of examples
                values = [str(len(setting.best.rows.train)) for setting in chosen]
            x = _positions(axis.xaxis, values)
            style = "o-" if len(x) <= TICKS_UP_TO else "o"
            for split in SPLITS:
                score = f"{split}_{metric.name}"
                means = [setting.mean(score) for setting in chosen]
                spreads = [setting.spread(score) for setting in chosen]
                axis.errorbar(x, means, spreads, fmt=style, ms=4, c=COLOURS[split], label=split)
            axis.set_xlabel("training examples" if key == FRACTION else key)
            axis.yaxis.set_major_formatter(_ticks(metric))
            axis.grid()
        axis.legend()
        axis.figure.suptitle(f"The {metric.name} of the best setting with each value")


def _draw_heat_map(path: Path, row: str, column: str, settings: Sequence[Setting]) -> None:
    """Draw the best validation score for each pair of the two keys' values."""
    metric = settings[0].metric
    rows = axes_of(settings)[row]
    columns = axes_of(settings)[column]
    best = {(s.values[row], s.values[column]): s.mean() for s in reversed(settings)}
    title = f"Best validation {metric.name}"
    with chart(path, NARROW, 3.8, title=title, ylabel=row, xlabel=column) as axis:
        ys = dict(zip(rows, _positions(axis.yaxis, rows), strict=True))
        xs = dict(zip(columns, _positions(axis.xaxis, columns), strict=True))
        if max(len(rows), len(columns)) > TICKS_UP_TO:  # a search, which fills no grid
            x, y, scores = np.transpose([(xs[c], ys[r], score) for (r, c), score in best.items()])
            axis.figure.colorbar(axis.scatter(x, y, 90, scores), format=_ticks(metric))
            return
        grid = [[best.get((r, c), np.nan) for c in columns] for r in rows]
        cells = axis.imshow(grid, aspect="auto", origin="lower")
        size = min(9, 50 / len(columns))
        for (r, c), score in best.items():
            colour = "black" if cells.norm(score) > 0.5 else "white"
            axis.text(xs[c], ys[r], metric.show(score), **CENTRED, c=colour, size=size)


def _draw_costs(path: Path, settings: Sequence[Setting]) -> None:
    """Draw one curve for each training: trials that differ only in MaxIter lie on one another."""
    trials = [setting.best for setting in settings]
    longest = {trial.path: trial for trial in trials}  # in the order of their ranks
    longest |= {trial.path: trial for trial in sorted(trials, key=lambda trial: trial.work)}
    curves = {}
    for trial in list(longest.values())[:MAX_ROWS]:
        task = load_model(trial.folder.model).task
        curves[trial.name] = in_label_unit(trial.folder.curves()["cost"], task)
    draw_curves(path, curves, "Training cost; the best are named")


def _draw_layers(path: Path, key: str, settings: Sequence[Setting]) -> None:
    """Draw hidden layers along one axis, with the other keys as the winner has them if possible."""
    winner = settings[0].values
    like_winner = [each for each in settings if each.values | {key: winner[key]} == winner]
    along = _best_for_each(key, like_winner if len(like_winner) > 1 else settings)
    places = np.unique(np.linspace(0, len(along) - 1, MAX_PANELS).round().astype(int))
    columns = 2 if settings[0].best.data.dataset.image else 1
    rows = math.ceil(len(places) / columns)
    with chart(path, NARROW, 0.4 + 3.2 * rows, (rows, columns)) as panels:
        for axis, place in zip(np.ravel(panels), places, strict=False):
            setting = along[place]
            model = load_model(setting.best.folder.model)
            show_weights(axis, model.thetas[0][: 25 if model.image else 16], model)
            score = setting.metric.show(setting.mean())
            axis.set_title(f"{key}={setting.values[key][-24:]}\n{score} on validation")
        axis.figure.suptitle("The first units of each hidden layer")
        for unused in np.ravel(panels)[len(places) :]:
            unused.remove()


def _best_for_each(key: str, settings: Sequence[Setting]) -> list[Setting]:
    """Return the best setting that has each value of the key, in the order of those values."""
    best = {setting.values[key]: setting for setting in reversed(settings)}
    return [best[value] for value in axes_of(settings)[key]]


def _ticks(metric: Metric) -> str:
    """Return matplotlib's format for ticks that are values of this metric."""
    return f"{{x:{metric.spec}}}"


def _positions(axis: Any, values: list[str]) -> Any:
    """Give an axis its scale and ticks, and return where the values lie. A few lie evenly."""
    numbers = np.array(list(map(number_in, values)), float)
    if len(values) <= TICKS_UP_TO or np.isnan(numbers).any():
        axis.set_ticks(range(len(values)), [short(value, 14) for value in values])
        return np.arange(len(values))
    if 0 < 10 * numbers.min() < numbers.max():
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})
        axis.set_major_formatter("{x:g}")
    return numbers
