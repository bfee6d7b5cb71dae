"""Searching intervals with Optuna.

The sampler is seeded and asked in batches of a fixed size. So it proposes the same settings
on any number of workers, and a search resumes by replaying its finished trials.
"""

from collections.abc import Callable

import optuna

from thetalab.config.overrides import spell
from thetalab.sweep.space import Interval, Point, Space

RANDOM_AT_FIRST = 8


def search(space: Space, scores: Callable[[list[list[Point]]], list[float | None]]) -> None:
    """`scores` runs settings, each with its repeats, and gives scores to maximise."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=RANDOM_AT_FIRST)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    axes = {key: axis for key, axis in space.axes.items() if key not in space.repeats}
    budget, batch = space.options.trials, space.options.batch
    for done in range(0, budget, batch):
        asked = [study.ask() for _ in range(min(batch, budget - done))]
        settings = [{key: _suggest(one, key, axis) for key, axis in axes.items()} for one in asked]
        for one, score in zip(asked, scores(list(map(space.points, settings))), strict=True):
            study.tell(one, score, optuna.trial.TrialState.FAIL if score is None else None)


def _suggest(trial: optuna.Trial, key: str, axis: list[str] | Interval) -> str:
    if isinstance(axis, list):
        return trial.suggest_categorical(key, axis)
    if axis.whole:
        return str(trial.suggest_int(key, int(axis.low), int(axis.high), log=axis.log))
    value = float(f"{trial.suggest_float(key, axis.low, axis.high, log=axis.log):.4g}")
    return spell(min(max(value, axis.low), axis.high))
