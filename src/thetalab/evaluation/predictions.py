"""The tables of a model's answers: by class, by row, and its worst mistakes."""

from typing import Any

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.csv_files import csv_text
from thetalab.base.files import write_text
from thetalab.data.columns import features
from thetalab.data.dataset import Dataset, as_text
from thetalab.evaluation.scores import Parts
from thetalab.model.model import Model
from thetalab.runs.folder import RunFolder
from thetalab.tasks.metrics import Answers

MISTAKES = 100
EACH_PROBABILITY_UP_TO = 100  # classes


def write_per_class(folder: RunFolder, model: Model, answers: dict[str, Answers]) -> None:
    """Write per_class.csv. For a regression it has only its header."""
    rows: list[Any] = [("split", "class", "precision", "recall", "examples")]
    for split, each in answers.items() if model.task.names else ():
        rows += [(split, *row) for row in zip(model.task.names, *each.per_class(), strict=True)]
    write_text(folder / "per_class.csv", csv_text(rows))


def write_predictions(
    folder: RunFolder, model: Model, dataset: Dataset, parts: Parts, answers: dict[str, Answers]
) -> None:
    """Write every held-out row to predictions.csv, and the worst ones to mistakes.csv."""
    held_out = [split for split in parts if split != "train"]
    if not held_out:
        for name in ("predictions.csv", "mistakes.csv"):
            write_text(folder / name, "row,split,label,answer\n")
        return
    rows = np.concatenate([parts[split] for split in held_out])
    splits = np.repeat(held_out, [len(parts[split]) for split in held_out])
    joined = Answers.joined([answers[split] for split in held_out])
    names = model.task.names
    spelt = model.task.spelt
    columns = [("row", rows + 1 if dataset.numbers is None else dataset.numbers[rows])]
    if dataset.files is not None:
        columns += [("file", as_text(dataset.files[rows]))]
    columns += [
        ("split", splits),
        ("label", spelt(joined.actual)),
        ("answer", spelt(joined.predicted)),
    ]
    columns += [(name, as_text(text[rows])) for name, text in (dataset.cells or {}).items()]
    if 0 < len(names) <= EACH_PROBABILITY_UP_TO:
        headings = (f"probability_{name}" for name in names)
        columns += zip(headings, joined.probabilities.round(6).T, strict=True)
    order = np.argsort(rows)
    write_text(folder / "predictions.csv", _csv([(name, a[order]) for name, a in columns]))

    worst = joined.worst()[:MISTAKES]
    columns = [(name, a[worst]) for name, a in columns]
    if dataset.is_table:
        X = dataset.X[rows[worst]]
        columns += [(c.name, c.spell(X[:, j])) for j, c in enumerate(features(dataset.columns))]
    write_text(folder / "mistakes.csv", _csv(columns))


def _csv(columns: list[tuple[str, Array]]) -> str:
    """Write columns, each with its heading, as CSV."""
    cells = zip(*(values.tolist() for _, values in columns), strict=True)
    return csv_text([[name for name, _ in columns], *cells])
