"""Results as tables, the same for the terminal and for the report."""

import math
from collections.abc import Sequence
from itertools import takewhile

from thetalab.base.csv_files import read_rows
from thetalab.runs.folder import RunFolder
from thetalab.tasks.intervals import GAP
from thetalab.tasks.metrics import Metric, Scores
from thetalab.tracking.record import BEST, TOO_CLOSE, WORSE

Row = dict[str, str]
"""The cells of one row, by the headings of their columns."""


def number_in(text: str | None) -> float | None:
    """Return the finite number that the text spells, or else None."""
    try:
        number = float(text or "")
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def penalty_note(scores: Scores) -> str:
    """Explain why the training cost cannot be compared with the others, if it has a penalty."""
    unpenalised = scores["train"].get("unpenalised_cost")
    if unpenalised in (None, scores["train"].get("cost")):
        return ""
    return f"Only the training cost includes the penalty. Without it, it is {unpenalised:.6f}."


def show_difference(metric: Metric, size: float, low: float, high: float) -> str:
    """Spell a difference between two scores, with its interval: 1.40 points (0.70 to 2.00)."""
    if metric.spec.endswith("%"):
        return f"{100 * size:.2f} points ({100 * low:.2f} to {100 * high:.2f})"
    return f"{metric.show(size)} in {metric.name} ({metric.show(low)} to {metric.show(high)})"


def score_table(scores: Scores, is_rare: bool) -> list[Row]:
    """Give each metric a row and each split a column. The linear model gets the last column."""
    last = scores.last_split
    table = []
    for metric in scores.metrics(is_rare):
        row = {"metric": metric.name} | {split: metric.in_scores(scores[split]) for split in scores}
        if any(name.startswith("linear_") for name in scores[last]):
            row[f"linear model, {last}"] = metric.in_scores(scores[last], "linear_")
        table.append(row)
    return table


def class_table(folder: RunFolder, split: str) -> list[Row]:
    """Give each class a row, with its scores on this split."""
    return [
        row | {rate: f"{float(row[rate]):.1%}" for rate in ("precision", "recall")}
        for row in read_rows(folder / "per_class.csv")
        if row.pop("split") == split
    ]


def leaderboard(folder: RunFolder, metric: Metric) -> list[Row]:
    """Turn a sweep's summary.csv into its ranking. The first release wrote no differences."""
    table = []
    for rank, stored in enumerate(read_rows(folder / "summary.csv"), start=1):
        row = {"rank": str(rank)} | _before("trials", stored)
        for split, heading in ("validation", f"validation {metric.name}"), ("train", "train"):
            mean, spread = (
                metric.show(number_in(stored.get(f"{split}_{metric.name}_{figure}")))
                for figure in ("mean", "std")
            )
            row[heading] = mean if stored["trials"] == "1" else f"{mean} ± {spread}"
        behind = [float(stored.get(name) or "nan") for name in GAP]
        table.append(row | standing(metric, rank, behind, stored["too_close_to_call"] == "True"))
    return table


def standing(metric: Metric, rank: int, behind: Sequence[float], is_close: bool) -> Row:
    """Say how a ranked row compares with the best. `behind` is a difference and its interval."""
    size, low, high = map(metric.show, behind)
    is_known = rank > 1 and not math.isnan(behind[0])
    return {
        "behind the best": f"{size} ({low} to {high})" if is_known else "",
        "verdict": BEST if rank == 1 else TOO_CLOSE if is_close else WORSE,
    }


def failure_table(folder: RunFolder) -> list[Row]:
    """List a sweep's failed trials, each with its cause."""
    trials = read_rows(folder / "trials.csv")
    failed = (row for row in trials if row["status"] == "failed")
    return [_before("status", row) | {"error": row["error"]} for row in failed]


def _before(heading: str, row: Row) -> Row:
    """Return the cells before this column. In a sweep's files, those are the swept values."""
    return dict(takewhile(lambda cell: cell[0] != heading, row.items()))
