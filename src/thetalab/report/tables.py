"""Results as tables, the same for the terminal and for the report."""

import math
from dataclasses import dataclass

from thetalab.base.files import read_rows
from thetalab.runs.folder import RunFolder
from thetalab.tasks.intervals import GAP
from thetalab.tasks.metrics import Metric, Scores, in_order


@dataclass(frozen=True)
class Cell:
    """It sorts by its `number`, if it has one."""

    text: str
    number: float | None = None

    @classmethod
    def of(cls, text: str) -> "Cell":
        return cls(text, number_in(text))


@dataclass(frozen=True)
class Table:
    """`marked` says whether the first row is a winner's."""

    header: list[str]
    rows: list[list[Cell]]
    marked: bool = False


def number_in(text: str | None) -> float | None:
    try:
        return number if math.isfinite(number := float(text or "")) else None
    except ValueError:
        return None


def score_table(scores: Scores, is_rare: bool) -> Table:
    """A row for each metric. The linear model stands beside the last split."""
    columns = {split: (each, "") for split, each in scores.items()}
    last = list(scores)[-1]
    if any(name.startswith("linear_") for name in scores[last]):
        columns[f"linear model, {last}"] = scores[last], "linear_"

    def cells(m: Metric) -> list[Cell]:
        return [Cell(m.in_scores(s, pre), s.get(pre + m.name)) for s, pre in columns.values()]

    rows = [[Cell(metric.name), *cells(metric)] for metric in in_order(scores, is_rare)]
    return Table(["metric", *columns], rows)


def class_table(folder: RunFolder) -> tuple[str, Table] | None:
    """The last split's name, and each class's scores on it."""
    if not (rows := read_rows(folder / "per_class.csv")):
        return None
    split, shares = rows[-1]["split"], ("precision", "recall")

    def cells(row: dict[str, str]) -> list[Cell]:
        scores = (Cell(f"{float(row[name]):.1%}", float(row[name])) for name in shares)
        return [Cell(row["class"]), *scores, Cell.of(row["examples"])]

    mine = [cells(row) for row in rows if row["split"] == split]
    return split, Table(["class", *shares, "examples"], mine)


def leaderboard(folder: RunFolder, metric: Metric) -> Table:
    """summary.csv, for people. Earlier releases wrote no gaps."""
    rows = read_rows(folder / "summary.csv")
    keys, splits = list(rows[0])[: list(rows[0]).index("trials")], ("validation", "train")

    def score(row: dict[str, str], split: str) -> Cell:
        mean, spread = (number_in(row.get(f"{split}_{metric.name}_{of}")) for of in ("mean", "std"))
        more = f" ± {metric.show(spread)}" if row["trials"] != "1" else ""
        return Cell(metric.show(mean) + more, mean)

    def cells(rank: int, row: dict[str, str]) -> list[Cell]:
        gap = {name: x for name in GAP if (x := number_in(row.get(name))) is not None}
        behind = {key.replace("gap", metric.name): value for key, value in gap.items()}
        word = "too close" if row["too_close_to_call"] == "True" else ""
        return [
            *(Cell.of(text) for text in (str(rank), *(row[key] for key in keys))),
            *(score(row, split) for split in splits),
            Cell(metric.in_scores(behind) if rank > 1 else "", gap.get("gap")),
            Cell(word if rank > 1 else "best"),
        ]

    header = ["rank", *keys, f"validation {metric.name}", "train", "behind the best", "verdict"]
    return Table(header, [cells(rank, row) for rank, row in enumerate(rows, start=1)], marked=True)


def failure_table(folder: RunFolder) -> Table:
    trials = read_rows(folder / "trials.csv")
    keys = [*list(trials[0])[: list(trials[0]).index("status")], "error"]
    failed = (row for row in trials if row["status"] == "failed")
    return Table(keys, [[Cell.of(row[key]) for key in keys] for row in failed])
