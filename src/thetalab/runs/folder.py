"""A results folder: the files that it holds, and how new results replace the old ones."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypedDict

from thetalab.base import ownership
from thetalab.base.csv_files import read_rows
from thetalab.base.digests import digest
from thetalab.base.errors import InputError
from thetalab.base.files import remove, rename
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
SINCE_MANIFESTS = {
    *("importance.csv", "verdict.txt", "predictions.csv", "mistakes.csv"),
    *("summary.json", "effects.csv"),
}
"""The files that no release before 0.9 wrote. Those releases kept no manifest."""
LOCK = ".thetalab.lock"
STAGING = ".thetalab.new"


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

    def claim(self, kind: Kind, inputs: Collection[Path], force: bool) -> None:
        """Refuse to start work whose results would replace a user's file or an input."""
        earlier = self._earlier_results()
        for path in sorted(earlier | self._paths(kind)):
            ownership.require_replaceable(path, inputs, force or path in earlier)

    @contextmanager
    def replacing(self, kind: Kind) -> Iterator["RunFolder"]:
        """Yield an empty folder for new results, which replace those of this claimed folder.

        The old results stay until the new ones are whole, so a full disk loses nothing.
        """
        new = RunFolder(self / STAGING)
        remove(new.path)  # a killed command may have left it
        try:
            yield new
            old = (self._earlier_results() | self._paths(kind)) - {self / LIVE_PAGE}
            # Tables go first: if Excel holds one open, the model is then still there.
            for path in sorted(old, key=lambda path: path.suffix != ".csv"):
                remove(path)
            if new.best.model.exists():
                self.best._move_in(new.best, "run")
            self._move_in(new, kind)
        finally:
            remove(new.path)

    def digests(self, kind: Kind) -> dict[str, list[str]]:
        """Return the digest of each result that is here, in the form that a manifest has."""
        return {name: [digest(self / name)] for name in FILES[kind] if (self / name).is_file()}

    def _move_in(self, new: "RunFolder", kind: Kind) -> None:
        files = new.digests(kind)
        ownership.record(self.path, files)  # first, so that they are ours even after a kill
        for name in files:
            (self / name).parent.mkdir(parents=True, exist_ok=True)
            rename(new / name, self / name)

    def _paths(self, kind: Kind) -> set[Path]:
        """Return the path of every file that a run, or a sweep with its winner, may write."""
        of_winner = self.best._paths("run") if kind == "sweep" else set()
        return of_winner | {self / name for name in FILES[kind]}

    def _earlier_results(self) -> set[Path]:
        """Return the files of the runs and sweeps that thetalab has written here."""
        ours = {
            name for name in FILES["run"] + FILES["sweep"] if ownership.is_ours(self.path, name)
        }
        is_listed = "model.npz" in ownership.manifest(self.winner.path)
        if (self.winner / "gradcheck.json").exists() and not is_listed:  # as before release 0.9
            ours |= set(FILES["sweep" if self.is_sweep else "run"]) - SINCE_MANIFESTS
        of_winner = self.best._earlier_results() if self.is_sweep else set()
        return of_winner | {self / name for name in ours}
