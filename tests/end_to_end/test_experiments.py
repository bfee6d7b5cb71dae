"""DVC's experiments as addresses, and results that DVC restores without running a stage."""

import shutil
from pathlib import Path

import pytest
from comparisons import month
from dvc_support import commit, dvc
from support import call, in_process, runs

import thetalab as tl
from thetalab.config.params_file import set_params
from thetalab.config.project import create_project

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def project(tmp_path_factory, empty_store):
    """A project below its repository's root, with the experiments `stiff` and then `supple`."""
    repository = tmp_path_factory.mktemp("experiments") / "repository"
    call("git", "init", repository)
    create_project(folder := repository / "project")
    shutil.copy(empty_store, folder / "mlflow.db")
    month(900, 0).to_csv(folder / "data/march.csv", index=False)
    set_params(folder / "params.yaml", {"data.source": "data/march.csv", "model.hidden": 3})
    commit(folder)
    for name, l2 in (("stiff", 3000), ("supple", 1)):
        dvc(folder, "exp", "run", "--name", name, "-S", f"train.lambda={l2}")
    return folder


@pytest.fixture(autouse=True)
def in_the_project(project, in_a_folder_of_its_own, monkeypatch):
    monkeypatch.chdir(project)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(project.parent / "site"))


def test_an_experiments_name_stands_for_its_results():
    assert tl.load_model("stiff").parameters["train.lambda"] == 3000
    in_process("compare", "stiff", "supple", "--metric", "log_loss")
    in_process("register", "stiff", "by name")
    assert tl.load_model("models:/by name/1").parameters["train.lambda"] == 3000
    in_process("report", "stiff", "supple")
    assert "stiff" in Path("report.html").read_text()


def test_a_name_that_no_experiment_has_is_refused():
    with pytest.raises(tl.InputError, match="dvc exp list"):
        tl.load_model("limp")


def test_restored_results_are_reported_and_registered_by_a_store_that_never_saw_them(
    project, with_store, tmp_path
):
    new_store = {"MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path}/mlflow.db"}
    dvc(project, "exp", "apply", "stiff")
    in_process("report", **new_store)
    assert "train.lambda=3000" in Path("report.html").read_text()
    in_process("register", "results", "restored", **new_store)
    dvc(project, "repro", "--force", "--single-item", "track", **new_store)
    assert [run.data.params["train.lambda"] for run in runs(tmp_path)] == ["3000.0"]
