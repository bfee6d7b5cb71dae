"""Opening the store, creating it safely, and finding runs and their files in it."""

import glob
import json
import os
import sqlite3
import time
import uuid
from collections.abc import Container, Iterator
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import Run, ViewType

from thetalab.base.files import TEMPORARY, holding, replacing
from thetalab.base.ownership import has_ended
from thetalab.tracking import address
from thetalab.tracking.address import ALL_RUNS, ARTIFACTS
from thetalab.tracking.moved import repoint
from thetalab.tracking.record import KEY_TAG, OWNER_TAG, RUN
from thetalab.tracking.views import runs_view

COUNT_TAG, VIEW_TAG = "thetalab.runs", "mlflow.sharedViewState."


class Store:
    """Opening it also closes the runs whose processes were killed outright."""

    def __init__(self) -> None:
        if path := address.database():
            with holding(Path(f"{path}.lock"), f"opening {path}"):
                if not path.exists() or not path.stat().st_size:
                    _create(path)
                self._open(artifacts := address.file_uri(path.parent / ARTIFACTS))
                experiments = self.client.search_experiments(ViewType.ALL)
                places = {str(each.artifact_location) for each in experiments}
                for old in places - {artifacts} if (path.parent / ARTIFACTS).is_dir() else ():
                    if old.startswith("file:") and old.endswith(f"/{ARTIFACTS}"):
                        repoint(path, old, artifacts)
        else:
            self._open(None)
        for run in list(self.runs("attributes.status = 'RUNNING'")):
            if (owner := run.data.tags.get(OWNER_TAG)) and has_ended(owner):
                self.client.set_terminated(run.info.run_id, "KILLED")

    def _open(self, artifacts: str | None) -> None:
        # models:/ addresses go by MLflow's global settings, which also write into the environment.
        uri, before = address.tracking_uri(), dict(os.environ)
        mlflow.set_tracking_uri(uri)
        mlflow.set_registry_uri(uri)
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
        self.client = mlflow.MlflowClient(uri, uri)

        # A deleted experiment keeps its name and takes no runs, so the next name is used.
        names = (address.experiment_name() + (f"-{n}" if n > 1 else "") for n in count(1))
        while experiment := self.client.get_experiment_by_name(name := next(names)):
            if experiment.lifecycle_stage == "active":
                self.experiment_id = str(experiment.experiment_id)
                break
        else:
            tags = {"mlflow.experimentKind": "custom_model_development"}
            self.experiment_id = self.client.create_experiment(name, artifacts, tags)
        if not experiment or VIEW_TAG + ALL_RUNS not in experiment.tags:
            self.save_view(ALL_RUNS, "All runs", runs_view())

    def check(self) -> None:
        """Raises if the store is out of reach."""
        address.require_unlocked()
        self.client.get_experiment(self.experiment_id)

    def find(self, key: str | None) -> Run | None:
        return next(self.runs(f"tags.`{KEY_TAG}` = '{key}'"), None) if key else None

    def runs(self, condition: str, order: list[str] | None = None) -> Iterator[Run]:
        token = None
        while True:
            page = self.client.search_runs(
                [self.experiment_id], condition, max_results=100, order_by=order, page_token=token
            )
            yield from page
            if not (token := page.token):
                return

    def download(self, run: Run, folder: Path, names: Container[str]) -> None:
        """Those of the named files and folders that the run has."""
        for item in self.client.list_artifacts(run.info.run_id):
            if item.path in names:
                self.client.download_artifacts(run.info.run_id, item.path, str(folder))

    def curve(self, run: Run, name: str) -> list[float]:
        points = {m.step: m.value for m in self.client.get_metric_history(run.info.run_id, name)}
        return [points[step] for step in sorted(points)]

    def next_number(self) -> int:
        last = self.client.get_experiment(self.experiment_id).tags.get(COUNT_TAG, "")
        number = int(last) + 1 if last.isdecimal() else 1
        self.client.set_experiment_tag(self.experiment_id, COUNT_TAG, number)
        return number

    def save_view(self, key: str, name: str, view: dict[str, Any]) -> None:
        """A view of a run's children has that run's id for its key."""
        state = json.dumps(view).replace(RUN, key)
        saved = {"name": name, "createdAt": round(1000 * time.time()), "state": state}
        self.client.set_experiment_tag(self.experiment_id, VIEW_TAG + key, json.dumps(saved))


def _create(path: Path) -> None:
    """MLflow's migrations leave a broken database if they are interrupted, and would wait for the
    disk a thousand times. So they run in memory, and the result is copied."""
    for remains in path.parent.glob(f"{TEMPORARY}{glob.escape(path.name)}*"):
        remains.unlink()
    name = f"file:{uuid.uuid4().hex}?mode=memory&cache=shared"
    with closing(sqlite3.connect(name, uri=True)) as memory, replacing(path) as temporary:
        mlflow.MlflowClient(f"sqlite:///{name}&uri=true").search_experiments()
        with closing(sqlite3.connect(temporary)) as file:
            memory.backup(file)
