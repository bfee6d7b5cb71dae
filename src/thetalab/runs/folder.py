"""A results folder: the files that it holds, and how new results replace the old ones."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypedDict

from thetalab.base.csv_files import read_rows
from thetalab.base.errors import InputError
from thetalab.base.files import TEMPORARY, beside, remove, rename
from thetalab.base.findings import PREFIXES
from thetalab.base.ownership import Manifest, require_replaceable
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
LOCAL = ("summary.json", "snapshots.npz", "predictions.csv", "mistakes.csv")
FILES = SHARED | {"run": (*SHARED["run"], *LOCAL)}
LIVE_PAGE = "live.html"
LOCK = ".thetalab.lock"
STAGING = "new-results"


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
        self._inputs: set[Path] = set()

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def best(self) -> "RunFolder":
        """The folder of a sweep's winner."""
        best = RunFolder(self.path / "best")
        best._inputs = self._inputs
        return best

    @property
    def winner(self) -> "RunFolder":
        """This folder or, if it holds a sweep, the folder of the sweep's winner."""
        return self.best if self.holds() == "sweep" else self

    def holds(self) -> str | None:
        """Return what was last trained here: "run", "sweep" or nothing.

        A folder from DVC's cache or from MLflow has no manifest, so its newest model decides.
        """
        models = {"run": self.model, "sweep": self.best.model}
        times = {kind: path.stat().st_mtime for kind, path in models.items() if path.is_file()}
        return Manifest(self.path).holds or max(times, key=times.__getitem__, default=None)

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

    def claim(self, kind: Kind, inputs: Iterable[Path], force: bool) -> None:
        """Refuse, before the work starts, if its results would replace a user's file or an input.

        It also removes the temporary files of a writer that was killed.
        """
        self._inputs.update(path.resolve() for path in inputs)
        manifest = Manifest(self.path)
        for name in (*FILES[kind], LIVE_PAGE):
            path = self / name
            require_replaceable(path, manifest.lists(name), self._inputs, force)
            for parent in path.parents:
                if parent.exists() and not parent.is_dir():
                    raise InputError(f"{parent} is a file, where a folder has to go")
        for name in (STAGING, LIVE_PAGE, self.costs.name):
            for remains in self.path.glob(TEMPORARY + name):
                remove(remains)

    @contextmanager
    def replacing(self, kind: Kind) -> Iterator["RunFolder"]:
        """Yield an empty folder for new results, which replace those of this claimed folder.

        The old results stay until the new ones are whole, so a full disk loses nothing.
        """
        new = RunFolder(beside(self / STAGING))
        try:
            new.path.mkdir(parents=True)
            yield new
            self._take(new, kind)
        finally:
            remove(new.path)

    def _take(self, new: "RunFolder", kind: Kind) -> None:
        """Move the new results in, and remove what is left of the old ones."""
        had_winner = self.holds() == "sweep"
        names = [name for name in FILES[kind] if (new / name).is_file()]
        manifest = Manifest(self.path)
        manifest.holds = kind if names else None
        manifest.expect(names)
        if had_winner or kind == "sweep":
            self.best._take(new.best, "run")
        # Tables go first: if Excel holds one open, the model is then still there.
        for name in sorted({*FILES["run"], *FILES["sweep"]}, key=lambda name: ".csv" not in name):
            is_ours = manifest.lists(name) or (bool(names) and name in FILES[kind])  # or claimed
            if is_ours and (self / name).resolve() not in self._inputs:
                remove(self / name)
        for name in names:
            (self / name).parent.mkdir(exist_ok=True)
            rename(new / name, self / name)
        manifest.record(names)
