import json
import shutil
import sys
import urllib.request
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import unquote

import mlflow
import pandas as pd
import pytest
from support import (
    call,
    client,
    free_port,
    listens,
    running,
    runs,
    thetalab,
    wait_until,
    write_table,
)

import thetalab as tl
from thetalab.tracking.location import sqlite_uri
from thetalab.tracking.outbox import Outbox
from thetalab.tracking.record import Record

SEND = """
import sys
from thetalab.tracking.outbox import Outbox, Record
Outbox().send(Record(key=sys.argv[1], name=sys.argv[1], curves={"cost": [3, 2]}), {})
"""


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    """A folder with one run of a table in its store, renamed since."""
    before = tmp_path_factory.mktemp("store") / "first place"
    before.mkdir()
    write_table(before / "table.csv")
    thetalab("run", "data.source=table.csv", "--out", "out", cwd=before)
    after = before.rename(before.with_name("100% élsewhere"))
    thetalab("run", "--out", "again", "data.source=table.csv", cwd=after)
    return after


def test_after_a_move_old_pictures_show_and_nothing_is_logged_twice(moved):
    (run,) = runs(moved)
    picture = client(moved).download_artifacts(run.info.run_id, "figures/hidden_layer.png")
    assert Path(picture).read_bytes() == (moved / "out/figures/hidden_layer.png").read_bytes()
    assert (moved / "again/model.npz").read_bytes() == (moved / "out/model.npz").read_bytes()
    assert [path.name for path in moved.parent.iterdir()] == [moved.name]
    assert sum(name.startswith("test_recall/") for name in run.data.metrics) == 3


def test_the_logged_model_is_registered_and_served_and_carries_its_code(moved):
    (run,), uri = runs(moved), sqlite_uri(moved / "mlflow.db")
    frame = pd.read_csv(moved / "table.csv").drop(columns="species")
    expected = tl.load_model(moved / "out").predict(frame).tolist()
    script = f"""
import json, mlflow, pandas
mlflow.register_model("models:/{run.outputs.model_outputs[0].model_id}", "flowers")
model = mlflow.pyfunc.load_model("models:/flowers/1")
import thetalab
print(json.dumps([thetalab.__file__, model.predict(pandas.read_csv("table.csv")).tolist()]))
"""
    done = call(sys.executable, "-c", script, cwd=moved, MLFLOW_TRACKING_URI=uri)
    source, labels = json.loads(done.stdout.splitlines()[-1])
    folder = Path(source).parents[2]
    assert labels == expected and folder.is_relative_to(moved / "mlartifacts")
    assert "thetalab" not in (folder / "requirements.txt").read_text()
    assert mlflow.models.Model.load(folder).signature.inputs.input_names() == list(frame)

    port = free_port()
    command = "mlflow", "models", "serve", "-m", "models:/flowers/1", "--env-manager", "local"
    with running(*command, "--port", port, MLFLOW_TRACKING_URI=uri):
        wait_until(lambda: listens(port))
        body = json.dumps({"dataframe_split": frame.to_dict("split")}).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"http://127.0.0.1:{port}/invocations", body, headers)
        assert json.load(urllib.request.urlopen(request))["predictions"] == expected


def test_four_processes_create_the_store_at_once_after_one_was_killed_at_it(tmp_path):
    with running(sys.executable, "-c", SEND, "killed"):
        wait_until(lambda: list(tmp_path.glob(".*.mlflow.db")))
    with ExitStack() as stack:
        senders = [stack.enter_context(running(sys.executable, "-c", SEND, key)) for key in "abcd"]
        assert [(sender.stdout.read(), sender.wait()) for sender in senders] == [("", 0)] * 4
    found = sorted((run.info.run_name, run.info.status) for run in runs(tmp_path))
    assert found == [(name, "FINISHED") for name in [*"abcd", "killed"]]


def test_a_half_logged_run_is_finished_and_a_deleted_experiment_replaced(
    moved, tmp_path, monkeypatch
):
    shutil.copy(moved / "mlflow.db", tmp_path)
    (tmp_path / "mlartifacts").mkdir()
    store = client(tmp_path)
    store.delete_experiment(store.get_experiment_by_name("thetalab").experiment_id)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(mlflow.MlflowClient, "log_artifacts", interrupt)
        Outbox().send(Record(key="k", name="cut", curves={"cost": [3, 2]}), {})
    assert [run.info.status for run in runs(tmp_path)] == ["KILLED"]
    Outbox().flush()
    (run,) = runs(tmp_path)
    assert run.info.status == "FINISHED"
    assert [m.value for m in store.get_metric_history(run.info.run_id, "cost")] == [3, 2]

    Outbox().send(Record(key="refused", name="refused", metrics={"a[0]": 1}), {})
    Outbox().send(Record(key="next", name="next"), {})
    statuses = {run.info.run_name: run.info.status for run in runs(tmp_path)}
    assert statuses == {"cut": "FINISHED", "refused": "KILLED", "next": "FINISHED"}


def test_results_wait_for_a_server_that_is_down_and_the_next_run_logs_them(moved, tmp_path):
    port = free_port()
    address, table = f"http://127.0.0.1:{port}", f"data.source={moved / 'table.csv'}"
    done = thetalab("run", table, MLFLOW_TRACKING_URI=address.replace("//", "//me:secret@"))
    assert f"Cannot reach or write to MLflow at {address}" in done.stderr
    assert "secret" not in done.stderr

    (site := tmp_path / "site").mkdir()
    command = "mlflow", "server", "--workers", "1", "--port", port
    with running(*command, cwd=site, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"):
        wait_until(lambda: listens(port))
        done = thetalab("run", table, "train.lambda=2", MLFLOW_TRACKING_URI=address)
        logged = runs(address)
        assert [run.data.params["train.lambda"] for run in logged] == ["2.0", "1.0"]
        assert client(address).list_artifacts(logged[1].info.run_id, "figures")
        assert address in unquote(done.stderr)
    assert not Path("mlflow.db").exists() and not list(Path("outputs/pending").iterdir())


def test_hydras_multirun_is_checked_first_and_tracked(moved, tmp_path):
    table = f"data.source={moved / 'table.csv'}"
    done = thetalab("run", "--multirun", table, "train.lambda=1,-1", status=2)
    assert "train.lambda" in done.stderr and not Path("multirun").exists()
    thetalab("run", "--multirun", "--out", "many", table, "train.lambda=1e-4,2")
    assert {run.data.params["train.lambda"] for run in runs(tmp_path)} == {"0.0001", "2.0"}
    assert Path("many/1/model.npz").exists()
