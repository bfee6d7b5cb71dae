"""A training under way, as MLflow shows it."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from support import (
    client,
    command_of,
    in_process,
    read_csv,
    running,
    runs,
    thetalab,
    wait_until,
    working_in,
    write_table,
)

from thetalab.config.params_file import set_params
from thetalab.config.project import create_project
from thetalab.tracking.outbox import Outbox

ENDLESS = {"train.optimizer": "adam", "train.max_iter": 100_000, "train.checkpoint_seconds": 1}


pytestmark = pytest.mark.usefixtures("with_store")


def until(condition):
    """Seldom, so that the training keeps its share of the machine."""
    return wait_until(lambda: time.sleep(0.3) or condition())


def having(status):
    return [run for run in runs(Path.cwd()) if run.info.status == status]


def curve(run):
    points = client(Path.cwd()).get_metric_history(run.info.run_id, "cost")
    return sorted(points, key=lambda point: point.step)


@pytest.mark.long
def test_under_dvc_one_run_grows_is_killed_goes_on_and_finishes(tmp_path):
    create_project(tmp_path)
    write_table(Path("data/table.csv"))
    # Training is slow until the file `hurry` appears.
    slowing = """
import os, time
from thetalab.runs.watching import Watcher
watch = Watcher.__call__
Watcher.__call__ = lambda *both: (os.path.exists("hurry") or time.sleep(0.2), watch(*both))
"""
    script = Path("pipeline/train.py")
    script.write_text(slowing + script.read_text())
    small = {"data.source": "data/table.csv", "model.hidden": 3, "train.refit": False}
    set_params(Path("params.yaml"), small | ENDLESS | {"train.max_iter": 2000})
    site = {"DVC_SITE_CACHE_DIR": str(tmp_path / "site")}
    with running("dvc", "repro", **site) as dvc:
        (run,) = until(lambda: [run for run in having("RUNNING") if curve(run)])
        seen = len(curve(run))
        until(lambda: len(curve(run)) > seen)
        assert "refresh" in Path("results/live.html").read_text()
        stages = [p for p in dvc.children(recursive=True) if "pipeline/train.py" in command_of(p)]
        stages[-1].terminate()
        assert run.info.run_id in dvc.stdout.read()
    until(lambda: having("KILLED"))
    page = Path("results/live.html").read_text()
    assert "Interrupted" in page and "refresh" not in page

    with running("dvc", "repro", **site) as dvc:
        until(lambda: having("RUNNING"))
        Path("hurry").touch()
        assert "Resuming" in dvc.stdout.read() and dvc.wait() == 0
        assert not working_in(tmp_path)
    (done,) = runs(tmp_path)
    assert (done.info.run_id, done.info.status) == (run.info.run_id, "FINISHED")
    points, costs = curve(done), read_csv(Path("results/costs.csv"))
    assert [point.value for point in points] == [float(row["cost"]) for row in costs]
    times = [point.timestamp for point in points]
    assert times == sorted(times) and times[1] - times[0] > 150 and done.info.start_time <= times[0]


def test_a_sweeps_trial_grows_and_the_next_command_closes_what_a_kill_left():
    sweep = "thetalab", "sweep", "train.lambda=1,2", "sweep.jobs=1"
    with running(*sweep, *(f"{k}={v}" for k, v in ENDLESS.items())):
        (trial,) = until(lambda: [run for run in having("RUNNING") if curve(run)])
        seen = len(curve(trial))
        until(lambda: len(curve(trial)) > seen)
        assert Outbox().flush() and len(having("RUNNING")) == 2
    assert len(having("RUNNING")) == 2
    assert "no run has finished" in in_process("report", status=2).stderr
    assert [run.info.status for run in runs(Path.cwd())] == ["KILLED"] * 2


def test_a_short_run_starts_no_watching_and_a_locked_store_is_named_and_loses_nothing():
    write_table(Path("table.csv"))
    with closing(sqlite3.connect("mlflow.db", isolation_level=None)) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        done = thetalab("run", "data.source=table.csv", "train.max_iter=3")
    assert "database is locked" in done.stderr
    assert Outbox().flush() and len(having("FINISHED")) == 1
