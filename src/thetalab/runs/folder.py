"""A results folder: the names of its files, reading them, and its lock."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypedDict

from thetalab.base.csv_files import read_rows
from thetalab.base.errors import InputError
from thetalab.base.findings import PREFIXES
from thetalab.base.ownership import modified_at
from thetalab.base.processes import holding

Kind = Literal["run", "sweep"]

SNAPSHOT_AT = (1, 3, 10, 30, 100, 300, 1000)
"""The iterations at which the first layer's weights are kept, to be drawn."""
MAIN = ("cost", "hidden_layer", "confusion", "mistakes", "sample")
DIAGNOSTICS = ("roc", "precision_recall", "calibration", "predicted_vs_actual", "importance")
PICTURES = (
    *(f"figures/{name}.png" for name in MAIN),
    *(f"figures/diagnostics/{name}.png" for name in (*DIAGNOSTICS, "distortions")),
)
LEARNING = {n: f"figures/learning/iteration_{n:04}.png" for n in SNAPSHOT_AT}
SWEPT = ("effects", "heat_map", "accuracy", "cost_curves", "error", "hidden_layers")
CHARTS = tuple(f"figures/{name}.png" for name in SWEPT)
TERMS = "terms.npz"
"""Each held-out row's term of the main metric, by which two runs are compared in pairs."""

SHARED = {
    "run": (
        *("config.yaml", "origin.json", "gradcheck.json", "model.npz", "training.json"),
        *("costs.csv", "metrics.json", "per_class.csv", "importance.csv", "verdict.txt"),
        TERMS,
        *PICTURES,
        *LEARNING.values(),
    ),
    "sweep": ("trials.csv", "summary.csv", "effects.csv", "sweep.json", *CHARTS),
}
"""The files that go to MLflow and into reports. None of them holds a table's rows."""
LIVE_PAGE = "live.html"
LOCAL = ("summary.json", "snapshots.npz", "predictions.csv", "mistakes.csv", LIVE_PAGE)
FILES = SHARED | {"run": (*SHARED["run"], *LOCAL)}
"""Every file that a run or a sweep may write."""
LOCK = ".thetalab.lock"


class Curves(TypedDict):
    """The cost after each iteration, and the time at which the iteration ended."""

    cost: list[float]
    validation_cost: list[float]
    time: list[float]


class RunFolder:
    """The folder of a run's or a sweep's results. `folder / name` is the path of a file in it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.data = path / "data"
        self.config = path / "config.yaml"
        self.model = path / "model.npz"
        self.training = path / "training.json"
        self.costs = path / "costs.csv"
        self.metrics = path / "metrics.json"
        self.figures = path / "figures"

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def best(self) -> "RunFolder":
        """The folder of a sweep's winner."""
        return RunFolder(self.path / "best")

    @property
    def is_sweep(self) -> bool:
        """Whether the folder holds a sweep.

        Early releases left a run's files beside those of a later sweep, so the newer model decides.
        """
        is_newer = modified_at(self.best.model) >= modified_at(self.model)
        return is_newer and (self / "trials.csv").exists()

    @property
    def winner(self) -> "RunFolder":
        """This folder or, if it holds a sweep, the folder of the sweep's winner."""
        return self.best if self.is_sweep else self

    def shared(self, kind: Kind = "run") -> dict[str, Path]:
        """Return the files here that go to MLflow, by name."""
        return {name: self / name for name in SHARED[kind] if (self / name).is_file()}

    def curves(self) -> Curves:
        """Read costs.csv, which has no times."""
        rows = read_rows(self.costs)

        def column(name: str) -> list[float]:
            return [float(row[name]) for row in rows if name in row]

        return Curves(cost=column("cost"), validation_cost=column("validation_cost"), time=[])

    def verdict(self) -> list[str]:
        """Read the sentences of verdict.txt."""
        path = self / "verdict.txt"
        return path.read_text("utf-8").splitlines() if path.exists() else []

    def caveats(self) -> list[str]:
        """Read those sentences of the verdict that put the scores in doubt."""
        prefix = PREFIXES["caveat"]
        return [line.removeprefix(prefix) for line in self.verdict() if line.startswith(prefix)]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Make the folder, and wait for any other command that is using it."""
        forbidden = re.search('[<>:"|?*]', os.path.splitdrive(self.path)[1])
        if forbidden and os.name == "nt":
            raise InputError(f"{self.path}: on Windows, a folder's name cannot hold {forbidden[0]}")
        with holding(self / LOCK, f"using {self.path}"):
            yield
