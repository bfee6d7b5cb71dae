"""Opening MLflow's store, and finding runs and their files in it."""

import json
import os
import time
from collections.abc import Container, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import mlflow
from mlflow.entities import Experiment, Run, ViewType

from thetalab.base.digests import digest
from thetalab.base.errors import InputError, log
from thetalab.base.paths import outputs
from thetalab.base.processes import has_ended, holding
from thetalab.tracking import address
from thetalab.tracking.links import ALL_RUNS
from thetalab.tracking.migration import bring_up_to_date
from thetalab.tracking.moved import follow_move
from thetalab.tracking.reach import require_reachable, restored_environment
from thetalab.tracking.record import DIGEST_TAG, KEY_TAG, OWNER_TAG, RUN, View
from thetalab.tracking.views import runs_view

COUNT_TAG = "thetalab.runs"
VIEW_TAG = "mlflow.sharedViewState."


class Store:
    """MLflow's client, and the experiment that new runs go to.

    Opening the store also closes the runs whose processes were killed outright.
    """

    def __init__(self) -> None:
        self.uri = address.tracking_uri()
        self.run_ids: dict[str, str] = {}
        """The ids of the runs that this object has logged, by their records' keys."""
        # models:/ addresses go by MLflow's global settings, which also write into the environment.
        with restored_environment():
            mlflow.set_tracking_uri(self.uri)
            mlflow.set_registry_uri(address.registry_uri())
        with _opening(self.uri):
            self.client = mlflow.MlflowClient()
            experiment = self._experiment()
            if path := address.database():
                experiments = self.client.search_experiments(ViewType.ALL)
                follow_move(path, (each.artifact_location for each in experiments))
        self.experiment_id = str(experiment.experiment_id)
        if VIEW_TAG + ALL_RUNS not in experiment.tags:
            self.save_view(ALL_RUNS, "All runs", runs_view())
        for run in list(self.runs("attributes.status = 'RUNNING'")):
            owner = run.data.tags.get(OWNER_TAG)
            if owner and has_ended(owner):
                self.client.set_terminated(run.info.run_id, "KILLED")

    def _experiment(self) -> Experiment:
        """Find or create the experiment that the environment names."""
        if chosen := os.environ.get("MLFLOW_EXPERIMENT_ID"):
            experiment = self.client.get_experiment(chosen)
            if experiment.lifecycle_stage != "active":
                raise InputError(f"MLFLOW_EXPERIMENT_ID is {chosen}, a deleted experiment")
            return experiment
        # A deleted experiment keeps its name and takes no runs, so the next name is used.
        wanted = os.environ.get("MLFLOW_EXPERIMENT_NAME") or "thetalab"
        name = wanted
        numbers = count(2)
        while existing := self.client.get_experiment_by_name(name):
            if existing.lifecycle_stage == "active":
                return existing
            name = f"{wanted}-{next(numbers)}"
        artifacts = address.artifact_root()
        if artifacts and not address.database():
            log.info("Note: everyone who logs to the experiment %s writes to %s", name, artifacts)
        tags = {"mlflow.experimentKind": "custom_model_development"}
        return self.client.get_experiment(self.client.create_experiment(name, artifacts, tags))

    def registry(self) -> mlflow.MlflowClient:
        """Return the client, once the model registry is ready. It may be another store."""
        with _opening(address.registry_uri()):
            return self.client

    def check(self) -> None:
        """Raise an error soon if the store is out of reach."""
        require_reachable(self.uri)

    def find(self, key: str | None) -> Run | None:
        """Return the run of the record with this key, if it has been logged."""
        return next(self.runs(f"tags.`{KEY_TAG}` = '{key}'"), None) if key else None

    def runs(self, condition: str, order: list[str] | None = None) -> Iterator[Run]:
        """Return the experiment's runs that meet a condition in MLflow's search syntax."""
        token = None
        while True:
            page = self.client.search_runs(
                [self.experiment_id], condition, max_results=100, order_by=order, page_token=token
            )
            yield from page
            token = page.token
            if not token:
                return

    def runs_with_model(self, path: Path) -> list[Run]:
        """Return the runs of any experiment that logged this very model file, even deleted ones."""
        experiments = [each.experiment_id for each in self.client.search_experiments()]
        same = f"tags.`{DIGEST_TAG}` = '{digest(path)}'"
        models = self.client.search_logged_models(experiments, same)
        return [self.client.get_run(str(model.source_run_id)) for model in models]

    def run_with_model(self, path: Path) -> str | None:
        """Return the id of a finished run, not deleted, that logged this very model file."""
        for run in self.runs_with_model(path):
            if (run.info.lifecycle_stage, run.info.status) == ("active", "FINISHED"):
                return str(run.info.run_id)
        return None

    def download(self, run_id: str, folder: Path, names: Container[str]) -> None:
        """Download those of the named files and folders that the run has."""
        for item in self.client.list_artifacts(run_id):
            if item.path in names:
                self.client.download_artifacts(run_id, item.path, str(folder))

    def curve(self, run_id: str, name: str) -> list[float]:
        """Return a metric's values, in the order of their steps."""
        history = self.client.get_metric_history(run_id, name)
        points = {point.step: point.value for point in history}
        return [points[step] for step in sorted(points)]

    def next_number(self) -> int:
        """Count one more run in the experiment, and return its number."""
        last = self.client.get_experiment(self.experiment_id).tags.get(COUNT_TAG, "")
        number = int(last) + 1 if last.isdecimal() else 1
        self.client.set_experiment_tag(self.experiment_id, COUNT_TAG, number)
        return number

    def save_view(self, key: str, name: str, view: View) -> None:
        """Save a view of the list of runs. A view of a run's children has that run's id as key."""
        state = json.dumps(view).replace(RUN, key)
        saved = {"name": name, "createdAt": round(1000 * time.time()), "state": state}
        self.client.set_experiment_tag(self.experiment_id, VIEW_TAG + key, json.dumps(saved))


@contextmanager
def _opening(uri: str) -> Iterator[None]:
    """Check that a store is there and suits the installed MLflow, while other commands wait.

    Two commands that create the same tables, or the same experiment, would both fail.
    """
    require_reachable(uri)
    path = address.sqlite_file(uri) or outputs() / "store"
    with holding(Path(f"{path}.lock"), f"opening {address.shown(uri)}"):
        if address.is_database(uri):
            bring_up_to_date(uri)
        yield
