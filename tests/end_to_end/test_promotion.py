"""`thetalab register`, its aliases, and the addresses of the models that it names."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from comparisons import LEARNER, month
from support import client, fitted, in_process, runs, untracked_run

import thetalab as tl

pytestmark = pytest.mark.long
PROMOTE = "late", "--alias", "champion", "--if-better"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder with the results `weak`, `good` and `equal`, which no store has seen."""
    folder = tmp_path_factory.mktemp("promotion")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr("matplotlib.figure.Figure.draw", lambda *arguments: None)
        month(300, 0).drop(columns="x1").to_csv("weak.csv", index=False)
        month(900, 1).to_csv("good.csv", index=False)
        settings = *LEARNER, "data.test=0.3"
        untracked_run("data.source=weak.csv", *settings, out="weak")
        untracked_run("data.source=good.csv", *settings, out="good")
        untracked_run("data.source=good.csv", *settings, "train.lambda=1.001", out="equal")
    return folder


@pytest.fixture(autouse=True)
def with_results(trained, tmp_path, with_store, without_pictures):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)


def champion():
    return client(Path.cwd()).get_model_version_by_alias("late", "champion")


def test_an_alias_moves_only_for_a_better_model_and_can_be_moved_back():
    assert in_process("register", "weak", *PROMOTE).stdout == "models:/late@champion\n"
    promoted = in_process("register", "good", *PROMOTE)
    assert (int(champion().version), champion().tags["comparison"]) == (2, "better")
    assert "Against version 1" in champion().description

    assert in_process("register", "equal", *PROMOTE).stdout == "models:/late/3\n"
    assert int(champion().version) == 2
    passed_over = client(Path.cwd()).get_model_version("late", "3")
    assert passed_over.tags["comparison"] == "too close to call"

    _, *undo = shlex.split(promoted.stderr.splitlines()[-1])
    in_process(*undo)
    assert int(champion().version) == 1


def test_a_model_keeps_its_version_whatever_the_current_experiment_is():
    in_process("register", "good", "late")
    (run,) = runs(Path.cwd())
    for address in ("good", run.info.run_id):
        again = in_process("register", address, "late", MLFLOW_EXPERIMENT_NAME="another")
        assert again.stdout == "models:/late/1\n"
    assert len(runs(Path.cwd())) == 1


def test_the_registry_may_be_another_store(empty_store):
    Path("registry").mkdir()
    shutil.copy(empty_store, "registry/mlflow.db")
    elsewhere = {"MLFLOW_REGISTRY_URI": "sqlite:///registry/mlflow.db"}
    in_process("register", "good", "late", **elsewhere)
    assert [model.name for model in client(Path("registry")).search_registered_models()] == ["late"]
    assert not client(Path.cwd()).search_registered_models()
    in_process("predict", "models:/late/1", "good.csv", **elsewhere)


def test_the_runs_caveats_are_repeated():
    in_process("register", "good", "late")
    client(Path.cwd()).set_tag(runs(Path.cwd())[0].info.run_id, "caveats", "x9 leaks the label")
    assert "Warning: x9 leaks the label" in in_process("register", "good", "late").stderr


def test_every_address_of_a_model_works_in_every_place():
    in_process("register", "good", *PROMOTE)
    run_id = champion().run_id
    shutil.copy("good/model.npz", "copy.npz")
    model = tl.load_model("good")
    same_run = "data.source=good.csv", *LEARNER[:2], "data.test=0.3", "train.max_iter=0"
    for address in ("good", "copy.npz", run_id, f"runs:/{run_id}/model", "models:/late@champion"):
        assert np.array_equal(tl.load_model(address).thetas[0], model.thetas[0])
        started = fitted(*same_run, f"train.initial_weights='{address}'")
        assert np.allclose(started.thetas[0], model.scored.thetas[0])
        in_process("report", address)
        assert "good.csv" in Path("report.html").read_text()
