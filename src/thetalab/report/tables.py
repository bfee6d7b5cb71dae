"""Results as tables, the same for the terminal and for the report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from thetalab.base.csv_files import read_rows
from thetalab.runs.folder import RunFolder
from thetalab.tasks.intervals import GAP
from thetalab.tasks.metrics import Metric, Scores, in_order
from thetalab.tracking.record import BEST, TOO_CLOSE, WORSE

STANDING = ("behind the best", "verdict")


@dataclass(frozen=True)
class Cell:
    """The text of one cell. It sorts by its `number`, if it has one."""

    text: str
    number: float | None = None

    @classmethod
    def of(cls, text: str) -> "Cell":
        return cls(text, number_in(text))


@dataclass(frozen=True)
class Table:
    """Rows of cells under a header. The first row of a ranking is the winner's."""

    header: list[str]
    rows: list[list[Cell]]
    is_ranking: bool = False


def number_in(text: str | None) -> float | None:
    """Return the finite number that the text spells, or else None."""
    try:
        number = float(text or "")
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def last_split(scores: Scores) -> str:
    """Name the split whose score says most about new data, of those that were scored."""
    return next(split for split in ("test", "validation", *scores) if split in scores)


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


def score_table(scores: Scores, is_rare: bool) -> Table:
    """Give each metric a row and each split a column. The linear model gets the last column."""
    columns = {split: (each, "") for split, each in scores.items()}
    last = last_split(scores)
    if any(name.startswith("linear_") for name in scores[last]):
        columns[f"linear model, {last}"] = scores[last], "linear_"

    def cells(m: Metric) -> list[Cell]:
        return [Cell(m.in_scores(s, pre), s.get(pre + m.name)) for s, pre in columns.values()]

    rows = [[Cell(metric.name), *cells(metric)] for metric in in_order(scores, is_rare)]
    return Table(["metric", *columns], rows)


def class_table(folder: RunFolder) -> tuple[str, Table] | None:
    """Return the last split's name, and each class's scores on it."""
    rows = read_rows(folder / "per_class.csv")
    if not rows:
        return None
    split = rows[-1]["split"]
    rates = ("precision", "recall")

    def cells(row: dict[str, str]) -> list[Cell]:
        scores = (Cell(f"{float(row[name]):.1%}", float(row[name])) for name in rates)
        return [Cell(row["class"]), *scores, Cell.of(row["examples"])]

    mine = [cells(row) for row in rows if row["split"] == split]
    return split, Table(["class", *rates, "examples"], mine)


def leaderboard(folder: RunFolder, metric: Metric) -> Table:
    """Turn a sweep's summary.csv into its ranking. The first release wrote no differences."""
    rows = read_rows(folder / "summary.csv")
    keys = _columns_before("trials", rows)

    def score(row: dict[str, str], split: str) -> Cell:
        mean = number_in(row.get(f"{split}_{metric.name}_mean"))
        spread = number_in(row.get(f"{split}_{metric.name}_std"))
        more = f" ± {metric.show(spread)}" if row["trials"] != "1" else ""
        return Cell(metric.show(mean) + more, mean)

    def cells(rank: int, row: dict[str, str]) -> list[Cell]:
        values = map(Cell.of, (str(rank), *(row[key] for key in keys)))
        behind = [float(row.get(name) or "nan") for name in GAP]
        standing = standing_cells(metric, rank, behind, row["too_close_to_call"] == "True")
        return [*values, score(row, "validation"), score(row, "train"), *standing]

    header = ["rank", *keys, f"validation {metric.name}", "train", *STANDING]
    return Table(header, [cells(rank, row) for rank, row in enumerate(rows, 1)], is_ranking=True)


def standing_cells(
    metric: Metric, rank: int, behind: Sequence[float], is_close: bool
) -> list[Cell]:
    """Return the cells under STANDING. `behind` is a difference and the ends of its interval."""
    if rank == 1:
        return [Cell("", 0), Cell(BEST)]
    size, low, high = map(metric.show, behind)
    text = "" if math.isnan(behind[0]) else f"{size} ({low} to {high})"
    return [Cell(text, behind[0]), Cell(TOO_CLOSE if is_close else WORSE)]


def failure_table(folder: RunFolder) -> Table:
    """List a sweep's failed trials, each with its cause."""
    trials = read_rows(folder / "trials.csv")
    keys = [*_columns_before("status", trials), "error"]
    failed = (row for row in trials if row["status"] == "failed")
    return Table(keys, [[Cell.of(row[key]) for key in keys] for row in failed])


def _columns_before(name: str, rows: list[dict[str, str]]) -> list[str]:
    """Name the columns before this one. In a sweep's files, those are the swept keys."""
    columns = list(rows[0])
    return columns[: columns.index(name)]
