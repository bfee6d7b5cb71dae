"""One copy of the repository, in a folder with spaces, taken through a user's day in order."""

import csv
import shutil
from pathlib import Path

import pytest
import yaml
from dvc_support import LINE, commit, dvc, edit, ran, repro
from support import REPO, call, client, read_json, runs, working_in

COPIED = ["src", "conf", "data", "pipeline", "params.yaml", "dvc.yaml", ".dvcignore", ".gitignore"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dvc") / "my project"
    (folder / ".dvc").mkdir(parents=True)
    for name in [*COPIED, ".dvc/config", ".dvc/.gitignore"]:
        (shutil.copytree if (REPO / name).is_dir() else shutil.copy)(REPO / name, folder / name)
    call("git", "init", cwd=folder)
    commit(folder)
    done = dvc(folder, "repro")
    assert ran(done) == [*LINE, "tune"]
    assert "warning" not in (done.stdout + done.stderr).lower()
    assert not working_in(folder)
    commit(folder)
    return folder


@pytest.fixture(autouse=True)
def leave_it_as_it_was(project):
    yield
    call("git", "reset", "--hard", cwd=project)


def test_repro_trains_the_network_and_logs_one_whole_run(project):
    metrics = read_json(project / "results/metrics.json")
    (run,) = runs(project)
    assert metrics["test"]["accuracy"] > 0.9
    assert run.info.status == "FINISHED" and run.data.params["model.hidden"] == "25"
    for split in ("train", "validation", "test"):
        assert run.data.metrics[f"{split}_accuracy"] == metrics[split]["accuracy"]
    assert run.data.metrics["gradcheck_relative_difference"] < 1e-9
    assert run.data.tags["mlflow.source.git.commit"] in call("git", "log", cwd=project).stdout
    data = read_json(project / "results/data/dataset.json")
    assert run.data.tags["data_digest"] == data["digest"]
    store = client(project)
    curve = store.get_metric_history(run.info.run_id, "cost")
    assert sorted(point.step for point in curve) == list(range(1, 51))
    artifacts = Path(store.download_artifacts(run.info.run_id, ""))
    for name in ("figures/hidden_layer.png", "figures/learning/iteration_0010.png", "model.npz"):
        assert (artifacts / name).read_bytes() == (project / "results" / name).read_bytes()
    assert yaml.safe_load((artifacts / "config.yaml").read_text())["train"]["lambda"] == 1


def test_after_repro_the_status_is_clean(project):
    dvc(project, "status", "--quiet")


def test_dvc_itself_knows_that_a_new_lambda_changes_train_and_not_prepare(project):
    edit(project / "params.yaml", "lambda: 1", "lambda: 3")
    status = yaml.safe_load(dvc(project, "status", "--json").stdout)
    assert status["train"] == [{"changed deps": {"params.yaml": {"train": "modified"}}}]
    assert "prepare" not in status


def test_one_new_lambda_gives_short_tables_and_plots_with_no_warning(project):
    assert repro(project, "exp", "run", "-S", "train.lambda=1e-4") == [*LINE[1:], "tune"]
    assert [run.data.params["train.lambda"] for run in runs(project)] == ["0.0001", "1.0"]
    rows = dvc(project, "metrics", "diff").stdout.strip().splitlines()[1:]
    assert 0 < len(rows) <= 10
    shown = dvc(project, "exp", "show", "--only-changed", "--csv").stdout
    columns = next(csv.reader(shown.splitlines()))
    assert "train.lambda" in columns and len(columns) <= 20
    plots = dvc(project, "plots", "show")
    assert "warning" not in (plots.stdout + plots.stderr).lower()
    assert "hidden_layer" in (project / "dvc_plots/index.html").read_text()


def test_an_edit_to_a_figure_does_not_train_again_or_log_a_duplicate(project):
    with (project / "src/thetalab/figures/run.py").open("a") as source:
        source.write("# A comment.\n")
    before = len(runs(project))
    stages = repro(project, "repro", "track")
    assert stages[0] == "evaluate"
    assert len(runs(project)) == before


@pytest.mark.long
def test_a_queued_experiment_runs_its_own_source_and_lands_in_the_projects_store(project):
    edit(project / "src/thetalab/stages/track.py", "gradcheck_passed", "planted")
    dvc(project, "exp", "run", "--queue", "--name", "queued", "-S", "experiment=ex3")
    call("git", "reset", "--hard", cwd=project)
    dvc(project, "exp", "run", "--run-all", MLFLOW_TRACKING_URI="sqlite:///mlflow.db")
    (run,) = [run for run in runs(project) if run.info.run_name == "queued"]
    assert run.data.params["model.kind"] == "one_vs_all" and run.data.metrics["planted"] == 1
    assert client(project).list_artifacts(run.info.run_id, "figures")


def test_a_wrong_gradient_stops_the_pipeline_before_training(project):
    edit(project / "src/thetalab/network/backprop.py", "+= l2 / m * ", "+= 30 * l2 / m * ")
    done = dvc(project, "repro", status=255)
    assert "layer 1 weights" in done.stderr and "biases" not in done.stderr
    assert ran(done) == ["gradcheck"]


def test_exp_run_names_the_folder_that_it_needs(project):
    done = dvc(project / "src", "exp", "run", "-S", "train.lambda=2", status=255)
    assert f"cd {project}" in done.stderr and not (project / "src/params.yaml").exists()
