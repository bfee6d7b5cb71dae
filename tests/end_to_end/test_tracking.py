import getpass
import json
import os
import shutil
import subprocess
import sys
import urllib.request
from contextlib import ExitStack
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

import mlflow
import numpy as np
import pandas as pd
import pytest
import sqlalchemy
from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository
from support import (
    call,
    client,
    fitted,
    free_port,
    listens,
    running,
    runs,
    thetalab,
    wait_until,
    working_in,
    write_table,
)

import thetalab as tl
from thetalab.tracking.address import database, file_uri, sqlite_uri
from thetalab.tracking.outbox import Outbox
from thetalab.tracking.record import Record
from thetalab.tracking.server import answers

DIES_BEFORE_RENAMING = """
import os, sys
def hook(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("mlflow.db"):
        os._exit(9)
sys.addaudithook(hook)
"""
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
    assert not working_in(before)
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


def test_a_run_says_who_made_it_with_what(moved):
    (run,) = runs(moved)
    assert run.data.tags["mlflow.user"] == getpass.getuser()
    assert run.data.tags["thetalab.version"] == tl.__version__
    (used,) = run.inputs.dataset_inputs
    assert used.dataset.name == "table.csv" and json.loads(used.dataset.profile)["num_rows"] == 150
    assert mlflow.data.get_source(used).uri == "table.csv"


LOAD = """
import json, logging, os, mlflow, pandas

def settings():
    return dict(os.environ), logging.getLogger("mlflow").level

mlflow.set_tracking_uri("sqlite:///mlflow.db")
mlflow.set_experiment("thetalab")
(logged,) = mlflow.search_logged_models(output_format="list")
mlflow.register_model(logged.model_uri, "ship")
before = settings()
model = mlflow.pyfunc.load_model("models:/ship/1")
rows = pandas.read_csv("ship.csv")
labels, shares = model.predict(rows), model.predict(rows, params={"probabilities": True})
assert settings() == before
by_run = mlflow.pyfunc.load_model(f"runs:/{logged.source_run_id}/model")
assert (by_run.predict(rows) == labels).all()
import thetalab
print(json.dumps([thetalab.__file__, labels.tolist(), shares.to_numpy().tolist()]))
"""


def write_passengers(path):
    """Integers, gaps, words and prices."""
    rng = np.random.default_rng(0)
    deck, age = rng.integers(1, 4, 120), rng.uniform(1, 80, 120).round(1)
    sex = rng.choice(["female", "male"], 120)
    fares = [f"${fare:,.2f}" for fare in rng.uniform(5, 3000, 120)]
    frame = pd.DataFrame({"deck": deck, "age": age, "sex": sex, "fare": fares})
    frame.loc[::7, "age"] = frame.loc[::11, "sex"] = None
    frame.assign(label=((sex == "female") | (deck == 1)).astype(int)).to_csv(path, index=False)


@pytest.mark.long
def test_the_logged_model_takes_raw_rows_is_served_and_changes_no_setting(tmp_path):
    write_passengers("ship.csv")
    thetalab("run", "data.source=ship.csv", "--out", "out")
    frame, ours = pd.read_csv("ship.csv").drop(columns="label"), tl.load_model("out")
    expected = ours.predict(frame).tolist()
    own = {key: value for key, value in os.environ.items() if not key.startswith("MLFLOW_")}
    own |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
    done = subprocess.run([sys.executable, "-c", LOAD], env=own, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    source, labels, shares = json.loads(done.stdout.splitlines()[-1])
    folder = Path(source).parents[2]
    assert labels == expected and set(labels) == {0, 1}
    assert np.array_equal(shares, ours.predict_proba(frame))
    assert folder.is_relative_to(tmp_path / "mlartifacts")
    assert "thetalab" not in (folder / "requirements.txt").read_text()
    assert mlflow.models.Model.load(folder).metadata["columns"] == list(frame)

    def ask(csv=None, **body):
        headers = {"Content-Type": "text/csv" if csv else "application/json"}
        address = f"http://127.0.0.1:{port}/invocations"
        request = urllib.request.Request(address, csv or json.dumps(body).encode(), headers)
        return json.load(urllib.request.urlopen(request))["predictions"]

    command = "mlflow", "models", "serve", "-m", "models:/ship/1", "--env-manager", "local"
    with running(
        *command, "--port", port := free_port(), MLFLOW_TRACKING_URI="sqlite:///mlflow.db"
    ):
        wait_until(lambda: listens(port))
        split, records = (json.loads(frame.to_json(orient=way)) for way in ("split", "records"))
        assert ask(dataframe_split=split) == ask(inputs=records) == expected
        assert ask(csv=Path("ship.csv").read_bytes()) == expected
        asked = ask(dataframe_records=records, params={"probabilities": True})
        assert [list(row.values()) for row in asked] == pytest.approx(np.array(shares))


@pytest.mark.parametrize("kind", ["images", "regression", "no header"])
def test_other_logged_models_answer_as_their_files_do(kind, moved, tmp_path, digits, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])  # which loading a model adds to
    shutil.copy(moved / "mlflow.db", tmp_path)
    (tmp_path / "mlartifacts").mkdir()
    frame = pd.read_csv(moved / "table.csv")
    frame.to_csv("bare.csv", header=False, index=False)
    overrides, rows = {
        "images": ([], digits.X[::500]),
        "regression": ([f"data.source={moved / 'table.csv'}", "data.label_column=length"], frame),
        "no header": (["data.source=bare.csv"], frame.iloc[:, :-1].to_numpy()),
    }[kind]
    (model := fitted(*overrides, "train.max_iter=5")).save("model.npz")
    Outbox().send(Record(key="k", name="k", model="model.npz"), {"model.npz": Path("model.npz")})
    logged = client(tmp_path).get_logged_model(runs(tmp_path)[0].outputs.model_outputs[0].model_id)
    served = mlflow.pyfunc.load_model(logged.artifact_location, suppress_warnings=True)
    assert np.array_equal(served.predict(rows), model.predict(rows))


def test_four_processes_create_the_store_at_once_after_one_was_killed_at_it(tmp_path):
    call(sys.executable, "-c", DIES_BEFORE_RENAMING + SEND, "killed", status=9)
    assert list(tmp_path.glob(".*.mlflow.db")) and not Path("mlflow.db").exists()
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
        patch.setattr(LocalArtifactRepository, "log_artifacts", interrupt)
        Outbox().send(Record(key="k", name="cut", curves={"cost": [3, 2]}), {"a.txt": ""})
    assert [run.info.status for run in runs(tmp_path)] == ["KILLED"]
    Outbox().flush()
    (run,) = runs(tmp_path)
    assert run.info.status == "FINISHED"
    assert [m.value for m in store.get_metric_history(run.info.run_id, "cost")] == [3, 2]

    Outbox().send(Record(key="refused", name="refused", metrics={"a[0]": 1}), {})
    Outbox().send(Record(key="next", name="next"), {})
    statuses = {run.info.run_name: run.info.status for run in runs(tmp_path)}
    assert statuses == {"cut": "FINISHED", "refused": "KILLED", "next": "FINISHED"}


def test_records_keep_their_order_and_a_bad_one_holds_up_no_other(moved, tmp_path, monkeypatch):
    shutil.copy(moved / "mlflow.db", tmp_path)
    (tmp_path / "mlartifacts").mkdir()
    monkeypatch.setattr("time.time_ns", lambda: 1)
    outbox = Outbox()
    for name in ("empty", "cut file", "no number", "good"):
        metrics = {"score": [] if name == "no number" else 1}
        outbox.post(Record(key=name, name=name, metrics=metrics), {"a.txt": name})
    empty, cut, _, _ = folders = outbox.waiting()
    assert [Record.load(folder).key for folder in folders][1:3] == ["cut file", "no number"]
    (empty / "record.json").write_text("")
    (cut / "artifacts/a.txt").write_text("cut")
    assert outbox.flush()
    finished = [run.info.run_name for run in runs(tmp_path) if run.info.status == "FINISHED"]
    assert finished == ["good", "#1 table"] and outbox.waiting() == [folders[2]]
    assert len(list(Path("outputs/pending").glob("damaged-*"))) == 2


@pytest.mark.parametrize("name", ["a b", "100%20 sure", "été", "#1"])
def test_sqlalchemy_opens_the_very_file_whatever_its_folder_is_called(name, tmp_path, monkeypatch):
    (tmp_path / name).mkdir()
    engine = sqlalchemy.create_engine(uri := sqlite_uri(path := tmp_path / name / "mlflow.db"))
    engine.connect().close()
    engine.dispose()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert path.exists() and database() == path


def test_a_network_share_keeps_its_host_in_the_path():
    share = PureWindowsPath(r"\\school\home\my work")
    assert file_uri(share) == "file:////school/home/my%20work"
    assert sqlalchemy.make_url(sqlite_uri(share)).database == "//school/home/my work"


@pytest.mark.long
def test_results_wait_for_a_server_that_is_down_and_the_next_run_logs_them(moved, tmp_path):
    port = free_port()
    address, table = f"http://127.0.0.1:{port}", f"data.source={moved / 'table.csv'}"
    done = thetalab("run", table, MLFLOW_TRACKING_URI=address.replace("//", "//me:secret@"))
    assert f"Cannot reach or write to MLflow at {address}" in done.stderr
    assert "secret" not in done.stderr

    (site := tmp_path / "site").mkdir()
    command = "mlflow", "server", "--workers", "1", "--port", port
    command += "--uvicorn-opts", "--log-level error"  # or its log would fill the pipe, and block it
    with running(*command, cwd=site, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"):
        wait_until(lambda: answers(port))
        done = thetalab("run", table, "train.lambda=2", MLFLOW_TRACKING_URI=address)
        logged = runs(address)
        assert [run.data.params["train.lambda"] for run in logged] == ["2.0", "1.0"]
        assert client(address).list_artifacts(logged[1].info.run_id, "figures")
        assert address in unquote(done.stderr)
    assert not Path("mlflow.db").exists() and not list(Path("outputs/pending").iterdir())
