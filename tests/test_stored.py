"""What users stored with commit 61b31c4 opens whole, and answers as it did.

fixtures/format-2/make.py says how the files were made.
"""

import io
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dvc_support import commit
from support import FIXTURES, call, client, in_process, read_json, runs

import thetalab as tl
from thetalab.runs.stored import stored

STORED = FIXTURES / "format-2"
MODELS = ["mixed", "ensemble", "deskewed"]


def answers(model, table, *options):
    printed = in_process("predict", model, table, *options).stdout
    return pd.read_csv(io.StringIO(printed))


def assert_answers_as_before(model, table, name):
    before = pd.read_csv(STORED / f"{name}-answers.csv").drop(columns="source")
    now = answers(model, table, *(["--all-probabilities"] if "probability" in before else []))
    # `probability` is printed with four decimals, and the network computes in single precision.
    pd.testing.assert_frame_equal(now[before.columns], before, rtol=1e-5, atol=1.1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_answers_as_it_did(name):
    assert_answers_as_before(STORED / f"{name}.npz", STORED / f"{name}.csv", name)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_loses_nothing_when_it_is_saved_again(name):
    tl.load_model(STORED / f"{name}.npz").save("again.npz")
    assert_answers_as_before("again.npz", STORED / f"{name}.csv", name)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_answers_a_data_frame_as_it_did(name):
    frame = pd.read_csv(STORED / f"{name}.csv").iloc[:, :-1]
    before = pd.read_csv(STORED / f"{name}-answers.csv")["label"]
    now = tl.load_model(STORED / f"{name}.npz").predict(frame)
    pd.testing.assert_series_equal(pd.Series(now.tolist(), name="label"), before, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "output", "columns"),
    [("ensemble", "label", "^label"), ("deskewed", "probabilities", "^probability_")],
)
def test_a_model_answers_as_it_did_through_onnx(name, output, columns):
    runtime = pytest.importorskip("onnxruntime")
    in_process("export", STORED / f"{name}.npz", "model.onnx")
    X = pd.read_csv(STORED / f"{name}.csv").to_numpy(np.float32)[:, :-1]
    (now,) = runtime.InferenceSession("model.onnx").run([output], {"X": X})
    before = pd.read_csv(STORED / f"{name}-answers.csv").filter(regex=columns).to_numpy()
    assert now.ravel() == pytest.approx(before.ravel(), rel=1e-4, abs=1e-4)


@pytest.fixture
def project():
    with tarfile.open(STORED / "project.tar.xz") as archive:
        archive.extractall(filter="data")


def labels(model):
    return answers(model, "data/flowers.csv", "--all-probabilities").filter(regex="label|bility_")


def run_with(penalty):
    (run,) = [r for r in runs(".") if float(r.data.params.get("train.lambda", -1)) == penalty]
    return run


@pytest.mark.usefixtures("project")
@pytest.mark.usefixtures("without_pictures")
class TestProject:
    @pytest.mark.parametrize(
        "address", ["results", "{run}", "models:/flowers@champion", "models:/flowers/1"]
    )
    def test_its_model_answers_as_it_did_by_every_address(self, address):
        model = address.format(run=run_with(0.5).info.run_id)
        assert_answers_as_before(model, "data/flowers.csv", "flowers")

    def test_mlflow_serves_its_logged_model(self):
        from mlflow.pyfunc import load_model

        logged = Path("mlartifacts", run_with(0.5).info.run_id, "artifacts/model")
        flowers = pd.read_csv("data/flowers.csv").drop(columns="species")
        before = pd.read_csv(STORED / "flowers-answers.csv")
        assert list(load_model(str(logged)).predict(flowers)) == before["label"].tolist()

    def test_its_sweep_stands_for_the_winner(self):
        winner = labels("swept/best/model.npz")
        assert not winner.equals(labels("results"))
        (sweep,) = {run.data.tags.get("mlflow.parentRunId") for run in runs(".")} - {None}
        assert labels("swept").equals(winner) and labels(sweep).equals(winner)
        in_process("register", "swept", "flowers")
        assert labels("models:/flowers/2").equals(winner)

    def test_its_run_and_its_sweep_are_reported(self):
        for folder, scores in (("results", "results"), ("swept", "swept/best")):
            in_process("report", folder, "--out", f"{folder}.html")
            page = Path(f"{folder}.html").read_text(encoding="utf-8")
            assert f"{read_json(Path(scores, 'metrics.json'))['test']['accuracy']:.2%}" in page
            assert "data:image/png" in page
        assert "Best: lambda=0.1" in page

    def test_its_waiting_record_is_logged_whole(self):
        (waiting,) = Path("outputs/pending").iterdir()
        record = read_json(waiting / "record.json")
        shutil.copy(waiting / "artifacts/model.npz", "waiting.npz")
        in_process("run", "train.lambda=3")

        run, store = run_with(2), client(".")
        assert run.info.status == "FINISHED"
        assert run.data.params.items() >= record["params"].items()
        assert run.data.metrics.items() >= record["metrics"].items()
        curve = store.get_metric_history(run.info.run_id, "cost")
        assert [point.value for point in curve] == record["curves"]["cost"]
        assert labels(run.info.run_id).equals(labels("waiting.npz"))
        assert not waiting.exists()

    def test_its_run_is_repeated_from_its_settings(self):
        run = run_with(0.5)
        in_process("run", "--from", run.info.run_id, "--out", "again")
        assert tl.load_model("again").parameters["train.lambda"] == 0.5

    def test_its_folders_are_trained_into_again(self):
        in_process("sweep", "train.lambda=0.2,30", "sweep.jobs=1", "--out", "swept")
        assert sorted(pd.read_csv("swept/trials.csv")["train.lambda"]) == [0.2, 30]
        in_process("run", "train.lambda=4", "--out", "results")
        assert labels("results").equals(labels(run_with(4).info.run_id))

    def test_a_file_that_the_user_added_to_its_results_is_not_replaced(self):
        Path("results/predictions.csv").write_text("mine")
        assert "--force" in in_process("run", "--out", "results", status=2).stderr

    def test_its_data_is_prepared_again_for_a_comparison(self):
        with stored("results") as run:
            assert run.data().about.rows == read_json(Path("results/origin.json"))["rows"]

    def test_its_scripts_say_how_to_upgrade(self):
        done = subprocess.run([sys.executable, "pipeline/train.py"], capture_output=True, text=True)
        assert "thetalab init . --upgrade" in done.stderr

    def test_it_passes_dvc_repro_after_an_upgrade(self, tmp_path):
        params = Path("params.yaml")
        params.write_text(params.read_text().replace("lambda: 0.5", "lambda: 5"))
        call("git", "init")
        commit(tmp_path)
        in_process("init", ".", "--upgrade")
        call("dvc", "repro", DVC_SITE_CACHE_DIR=str(tmp_path / ".dvc/tmp/site"))
        run = run_with(5)
        assert run.info.status == "FINISHED"
        assert labels("results").equals(labels(run.info.run_id))
        assert_answers_as_before("models:/flowers@champion", "data/flowers.csv", "flowers")
