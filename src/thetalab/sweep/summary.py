"""A sweep's results as CSV files: its trials, its ranked settings, and the effects of its axes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from thetalab.base.csv_files import csv_text
from thetalab.base.files import write_text
from thetalab.figures.sweeps import EffectRow
from thetalab.sweep.effects import Effects, as_rows
from thetalab.sweep.ranking import SPLITS, Outcome, Setting
from thetalab.tasks.intervals import GAP
from thetalab.tasks.metrics import metrics_of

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
    scores = _scores(settings[0].outcomes[0])
    rows = []
    for setting in settings:
        row: Row = {**setting.values, "trials": len(setting.outcomes)}
        for name, score in scores.items():
            row[f"{name}_mean"] = setting.mean(*score)
            row[f"{name}_std"] = setting.spread(*score)
        row |= zip(GAP, setting.gap, strict=True)
        rows.append(row | {"margin": setting.margin(), "too_close_to_call": setting.is_close})
    _write_rows(path, rows)


def write_effects(
    path: Path, effects: Effects, importances: Mapping[str, float], sign: int
) -> None:
    """Write each value's score less that of its axis's best value; for a search, the importances.

    `sign` is the metric's: 1 if higher is better, and -1 if lower is.
    """
    searched = [(key, None, importance, None, None) for key, importance in importances.items()]
    write_text(path, csv_text([EffectRow._fields, *as_rows(effects, sign), *searched]))


def _scores(outcome: Outcome) -> dict[str, tuple[str, str]]:
    """Return the split and the metric of each score that this trial's task has."""
    metrics = metrics_of(outcome.trial.task.kind)
    return {f"{split}_{m.name}": (split, m.name) for split in SPLITS for m in metrics}


def _write_rows(path: Path, rows: list[Row]) -> None:
    """Write rows that have the same keys. A score that has no meaning (NaN) is left empty."""
    cells = ([None if cell != cell else cell for cell in row.values()] for row in rows)
    write_text(path, csv_text([rows[0], *cells]))
