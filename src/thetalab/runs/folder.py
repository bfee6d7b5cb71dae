"""A folder of results. It says what it holds, and has one writer, who replaces only our files."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from thetalab.base.errors import InputError
from thetalab.base.files import TEMPORARY, holding, read_json, read_rows, remove
from thetalab.base.ownership import Manifest, has_ended, owner, require_replaceable

SNAPSHOT_AT = (1, 3, 10, 30, 100, 300, 1000)
DIAGNOSTICS = ("roc", "precision_recall", "calibration", "predicted_vs_actual", "importance")
MAIN = ("cost", "hidden_layer", "confusion", "mistakes", "sample")
PICTURES = tuple(f"figures/{name}.png" for name in MAIN)
PICTURES += tuple(f"figures/diagnostics/{name}.png" for name in (*DIAGNOSTICS, "distortions"))
LEARNING = {n: f"figures/learning/iteration_{n:04}.png" for n in SNAPSHOT_AT}
SWEPT = ("heat_map", "accuracy", "cost_curves", "error", "hidden_layers")
CHARTS = tuple(f"figures/{name}.png" for name in SWEPT)
SHARED = {
    "run": (
        *("config.yaml", "origin.json", "gradcheck.json", "model.npz", "training.json"),
        *("costs.csv", "metrics.json", "per_class.csv", "importance.csv", "verdict.txt"),
        *PICTURES,
        *LEARNING.values(),
    ),
    "sweep": ("trials.csv", "summary.csv", "sweep.json", *CHARTS),
}
"""What goes to MLflow and into reports. None of it holds a table's rows."""
PRIVATE = ("snapshots.npz", "live.html", "predictions.csv", "mistakes.csv")
FILES = SHARED | {"run": (*SHARED["run"], *PRIVATE)}
SINCE_MANIFESTS = ("importance.csv", "verdict.txt", "predictions.csv", "mistakes.csv")
LOCK, PIPELINE = ".thetalab.lock", ".thetalab.dvc"


class RunFolder:
    """`data` is the prepared data's folder, where that is in the cache and not the run's own."""

    def __init__(self, path: Path, data: Path | None = None) -> None:
        self.path, self.data = path, data or path / "data"
        self.config, self.model = path / "config.yaml", path / "model.npz"
        self.training, self.costs = path / "training.json", path / "costs.csv"
        self.metrics, self.figures = path / "metrics.json", path / "figures"
        self._inputs: list[Path] = []

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    @property
    def best(self) -> "RunFolder":
        """A sweep's winner."""
        return RunFolder(self.path / "best")

    def holds(self) -> str | None:
        """What was last trained there: "run" or "sweep"."""
        return self._manifest().holds

    def shared(self, kind: str = "run") -> dict[str, Path]:
        return {name: self / name for name in SHARED[kind] if (self / name).is_file()}

    def curves(self) -> dict[str, list[float]]:
        """The columns of costs.csv."""
        rows = read_rows(self.costs)
        return {k: [float(row[k]) for row in rows if k in row] for k in ("cost", "validation_cost")}

    def verdict(self) -> list[str]:
        path = self / "verdict.txt"
        return path.read_text("utf-8").splitlines() if path.exists() else []

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Makes the folder, and waits for any other command that uses it."""
        if os.name == "nt" and (found := re.search('[<>:"|?*]', os.path.splitdrive(self.path)[1])):
            raise InputError(f"{self.path}: on Windows, a folder's name cannot hold {found[0]}")
        with holding(self / LOCK, f"using {self.path}"):
            # DVC's stages each take the lock in turn. Between them, this file keeps the folder.
            dvc = (self / PIPELINE).read_text() if (self / PIPELINE).exists() else ""
            if dvc != owner() and not has_ended(dvc) and "DVC_STAGE" not in os.environ:
                raise InputError(f"DVC is writing into {self.path}: wait, or choose another folder")
            yield

    def claim(self, kind: str, inputs: Iterable[Path], force: bool) -> None:
        """Before the work: refuse if a run or a sweep would replace what it must not."""
        manifest, self._inputs = self._manifest(), list(inputs)
        for name in FILES[kind]:
            path = self / name
            require_replaceable(path, manifest.lists(name), self._inputs, force)
            if blocked := [p for p in path.parents if p.exists() and not p.is_dir()]:
                raise InputError(f"{blocked[0]} is a file, where a folder has to go")
            for remains in path.parent.glob(TEMPORARY + path.name):  # of a killed writer
                remove(remains)

    @contextmanager
    def writing(self, names: Iterable[str]) -> Iterator[None]:
        """Those of the named files that are there at the end are ours, even after a kill."""
        manifest, names = self._manifest(), list(names)
        manifest.files |= {name: [] for name in names}
        manifest.save()
        try:
            yield
        finally:
            with suppress(OSError):
                self._manifest().record(name for name in names if (self / name).is_file())

    @contextmanager
    def replacing(self, kind: str) -> Iterator[None]:
        """For a claimed folder. What was trained there before goes, so that nothing is stale."""
        best = self.best
        best._inputs = self._inputs
        for folder in (self, best) if self.holds() == "sweep" else (self,):
            folder._withdraw()
        for name in FILES[kind]:  # with --force, these may be the user's
            if name != "live.html":
                remove(self / name)
        self.declare(kind)
        with self.writing(FILES[kind]):
            yield

    def declare(self, kind: str) -> None:
        manifest = self._manifest()
        manifest.holds = kind
        manifest.save()

    def _withdraw(self) -> None:
        manifest, inputs = self._manifest(), {path.resolve() for path in self._inputs}
        # Tables first: if Excel holds one open, the model is then still there.
        for name in sorted((*FILES["run"], *FILES["sweep"]), key=lambda name: ".csv" not in name):
            is_kept = name == "live.html" or (self / name).resolve() in inputs
            if manifest.lists(name) and not is_kept:
                remove(self / name)

    def _manifest(self) -> Manifest:
        """Earlier releases wrote none, and DVC brings none back: there, gradcheck.json tells."""
        manifest = Manifest(self.path)
        if manifest.holds is None:
            marks = {"run": self.model} if self._is_checked() else {}
            marks |= {"sweep": self / "trials.csv"} if self.best._is_checked() else {}
            times = {kind: path.stat().st_mtime for kind, path in marks.items() if path.exists()}
            manifest.holds = max(times, key=times.__getitem__, default=None)
            names = (name for kind in times for name in FILES[kind] if name not in SINCE_MANIFESTS)
            manifest.files |= {name: [] for name in names if (self / name).is_file()}
        return manifest

    def _is_checked(self) -> bool:
        with suppress(OSError, ValueError, LookupError, TypeError):
            return "course_lambda_3" in read_json(self / "gradcheck.json")["checks"]
        return False
