"""How often `thetalab compare` gives each verdict, on made-up months of data.

    python benchmarks/comparisons.py [REPEATS]

In each repeat, the old model is trained on one month and the new model on another. They are then
compared on the new model's test split, as `compare` does when it is given no file, and on a file
of as many rows whose labels are right. With "better data", the old model lacks the most useful
column, or has an eighth of the pictures.
"""

import sys
from collections import Counter
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from thetalab.config.overrides import Composer
from thetalab.evaluation.comparison import default_metric, judge
from thetalab.evaluation.pairing import held_out_rows, paired, rows_of_file
from thetalab.runs.fitting import fit_rows, rows_for
from thetalab.runs.prepared import cached_data, load_prepared
from thetalab.tasks.metrics import METRICS

LEARNER = ("model.hidden=4", "train.optimizer=lbfgs", "train.max_iter=30")
ROWS = 2000
KINDS = ("balanced", "rare class", "regression", "pictures")
CASES = (
    "another seed",
    "another month",
    "better data",
    "shuffled labels",
    "30% shuffled",
    "reversed labels",
)


def month(rows: int, seed: int, kind: str = "balanced") -> pd.DataFrame:
    """Draw a table whose label depends on x1 most of all, or a third as many 8 × 8 digits."""
    if kind == "pictures":
        digits = load_digits(as_frame=True).frame.sample(rows // 3, random_state=seed)
        return digits.astype(int).rename(columns={"target": "label"})
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)).round(4), columns=["x1", "x2", "x3"])
    frame["region"] = rng.choice(["east", "north", "west"], rows)
    score = 2.5 * frame.x1 + frame.x2 + (frame.region == "north") + rng.logistic(size=rows)
    if kind == "regression":
        return frame.assign(label=score.round(4))
    return frame.assign(label=np.where(score > (4.5 if kind == "rare class" else 0), "yes", "no"))


def spoilt(frame: pd.DataFrame, case: str) -> pd.DataFrame:
    """Corrupt the labels as the case says, in the held-out rows too."""
    labels = frame.label.to_numpy().copy()
    if case == "reversed labels" and labels.dtype == object:
        labels = np.where(labels == "yes", "no", "yes")
    elif case == "reversed labels":
        labels = labels.min() + labels.max() - labels
    count = {"shuffled labels": len(frame), "30% shuffled": len(frame) * 3 // 10}.get(case, 0)
    labels[:count] = np.random.default_rng(0).permutation(labels[:count])
    return frame.assign(label=labels)


def outcomes(case: str, kind: str, repeats: int) -> dict[str, Counter[str]]:
    """Count the verdicts, and the comparisons that name a part where the new model is worse."""
    settings = "data.source=month.csv", "data.test=0.3", *LEARNER
    if kind == "pictures":
        settings += ("model.hidden=25", "data.image_shape=[8,8]")
    configs = [Composer().config([*settings, f"train.seed={seed}"]) for seed in (0, 1)]
    counts = {"test split": Counter[str](), "file": Counter[str]()}
    for repeat in range(repeats):
        first = month(ROWS, 2 * repeat, kind)
        if case == "better data":
            first = first[: len(first) // 8] if kind == "pictures" else first.drop(columns="x1")
        models = []
        second = (
            first if case == "another seed" else spoilt(month(ROWS, 2 * repeat + 1, kind), case)
        )
        for frame, config in zip((first, second), configs, strict=True):
            frame.to_csv("month.csv", index=False)
            data = load_prepared(cached_data(config))
            models.append(fit_rows(config, data, rows_for(config, data)).model)
        old, new = models
        month(ROWS * 3 // 10, 10_000 + repeat, kind).to_csv("later.csv", index=False)
        for where, rows in (
            ("test split", held_out_rows(old, new, config, data)),
            ("file", rows_of_file(old, new, Path("later.csv"))),
        ):
            metric = METRICS[default_metric(new.task)]
            comparison = judge(paired(old, new, rows), metric, are_labels_trusted=where == "file")
            counts[where][comparison.outcome] += 1
            counts[where]["a worse part"] += bool(comparison.weaknesses)
    return counts


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if sys.argv[1:] else 100
    print("New model | Label | Scored on | Counts")
    with TemporaryDirectory() as folder, chdir(folder):
        Path("outputs").mkdir()
        for case in CASES:
            for kind in KINDS:
                for where, counts in outcomes(case, kind, repeats).items():
                    shown = ", ".join(f"{name} {count}" for name, count in sorted(counts.items()))
                    print(case, kind, where, shown, sep=" | ", flush=True)
