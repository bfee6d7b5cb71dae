"""A sweep's results as CSV files: its trials, its ranked settings, and the effects of its axes."""

from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

from thetalab.base.csv_files import csv_text
from thetalab.base.files import write_text
from thetalab.sweep.effects import Effects
from thetalab.sweep.ranking import SPLITS, Outcome, Setting
from thetalab.tasks.intervals import GAP
from thetalab.tasks.metrics import Metric, metrics_of

Row = dict[str, object]


def write_trials(path: Path, outcomes: Sequence[Outcome]) -> None:
    """Write a row for each trial, be it finished or failed."""
    names = [*_scores(outcomes[0]), "iterations", "seconds"]
    rows = []
    for outcome in outcomes:
        row: Row = {**outcome.trial.values, "status": "failed" if outcome.error else "finished"}
        row |= {name: outcome.scores.get(name) for name in names}
        rows.append(row | {"error": outcome.error})
    _write_rows(path, rows)


def write_summary(path: Path, settings: Sequence[Setting]) -> None:
    """Write a row for each setting, in the order of their ranks."""
    rows = []
    for setting in settings:
        row: Row = {**setting.values, "trials": len(setting.outcomes)}
        for name in _scores(setting.outcomes[0]):
            row[f"{name}_mean"] = setting.mean(name)
            row[f"{name}_std"] = setting.spread(name)
        row |= zip(GAP, setting.gap, strict=True)
        rows.append(row | {"margin": setting.margin(), "too_close_to_call": setting.is_close})
    _write_rows(path, rows)


def write_effects(
    path: Path, effects: Effects, importances: Mapping[str, float], metric: Metric
) -> None:
    """Write each value's score less that of its axis's best, or a search's importances."""
    of_grid = [(each.key, each.value, *each.on_score(metric)) for each in chain(*effects.values())]
    of_search = [(key, None, importance, None, None) for key, importance in importances.items()]
    write_text(path, csv_text([("key", "value", "effect", "low", "high"), *of_grid, *of_search]))


def _scores(outcome: Outcome) -> list[str]:
    """Name the scores that this trial's task has."""
    return [f"{split}_{m.name}" for split in SPLITS for m in metrics_of(outcome.trial.task.kind)]


def _write_rows(path: Path, rows: list[Row]) -> None:
    """Write rows that have the same keys. A score that has no meaning (NaN) is left empty."""
    cells = ([None if cell != cell else cell for cell in row.values()] for row in rows)
    write_text(path, csv_text([rows[0], *cells]))
