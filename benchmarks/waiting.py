"""How long the everyday commands take in a project from `init`, against what they cannot avoid.

One floor is `dvc status`, which must also look at every dependency. The other is a Python that
imports MLflow, reads an experiment from its store, and exits.
"""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import yaml
from timing import in_turns

ROUNDS = 5
OPEN_STORE = "import mlflow; mlflow.MlflowClient('sqlite:///mlflow.db').get_experiment('0')"
UNSET = ("MLFLOW_TRACKING_URI", "PYTHONDONTWRITEBYTECODE")  # an installed package has bytecode

lambdas = (1 + n / 100 for n in count(1))  # always a new one, or no run would be logged


def call(folder: Path, program: str, *arguments: str) -> None:
    scripts = Path(sys.executable).parent
    env = {key: value for key, value in os.environ.items() if key not in UNSET}
    env["PATH"] = f"{scripts}{os.pathsep}{env['PATH']}"
    env |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
    env["DVC_SITE_CACHE_DIR"] = str(folder.parent / "site")
    subprocess.run(
        [scripts / program, *arguments], cwd=folder, env=env, capture_output=True, check=True
    )


def repro_with_new_lambda(project: Path) -> None:
    params = yaml.safe_load((project / "params.yaml").read_text())
    params["train"]["lambda"] = next(lambdas)
    (project / "params.yaml").write_text(yaml.safe_dump(params, sort_keys=False))
    call(project, "dvc", "repro")


def finished_runs(project: Path) -> int:
    with closing(sqlite3.connect(project / "mlflow.db")) as store:
        return store.execute("SELECT count(*) FROM runs WHERE status = 'FINISHED'").fetchone()[0]


def main(folder: Path) -> None:
    project = folder / "project"
    idle = folder / "idle"
    for each in (project, idle):
        each.mkdir()
        call(each, "thetalab", "init", ".")
    rivals = {
        "status": lambda: call(idle, "dvc", "status"),
        "nothing": lambda: call(idle, "dvc", "repro"),
        "store": lambda: call(project, "python", "-c", OPEN_STORE),
        "lambda": lambda: repro_with_new_lambda(project),
        "run": lambda: call(project, "thetalab", "run", f"train.lambda={next(lambdas)}"),
        "new store": lambda: call(Path(mkdtemp(dir=folder)), "python", "-c", OPEN_STORE),
        "first": lambda: call(Path(mkdtemp(dir=folder)), "thetalab", "run"),
    }
    for name in ("nothing", "lambda", "run"):  # these make the store and fill the caches
        rivals[name]()
    took = in_turns(rivals, ROUNDS)
    assert finished_runs(project) == 2 + 2 * ROUNDS

    opening = "importing MLflow and opening its store"
    for command, ours, floor, theirs in (
        ("dvc repro, nothing to do", "nothing", "dvc status", "status"),
        ("dvc repro, after changing lambda", "lambda", opening, "store"),
        ("thetalab run", "run", opening, "store"),
        ("The first thetalab run", "first", "importing MLflow and creating a store", "new store"),
    ):
        print(
            f"{command}: {took[ours]:.2f} s, "
            f"{took[ours] / took[theirs]:.2f} times the {took[theirs]:.2f} s of {floor}"
        )


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
