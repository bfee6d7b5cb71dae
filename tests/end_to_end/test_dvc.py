"""One copy of the repository, in a folder with spaces, taken through a user's day in order."""

import re
import shutil
from pathlib import Path

import pytest
import yaml
from dvc_support import CACHED, commit, dvc, edit, repro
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
    assert repro(folder) == CACHED and not working_in(folder)
    commit(folder)
    return folder


@pytest.fixture(autouse=True)
def leave_it_as_it_was(request):
    yield
    if "project" in request.fixturenames:
        call("git", "reset", "--hard", cwd=request.getfixturevalue("project"))


def test_repro_trains_the_network_and_logs_one_whole_run(project):
    metrics, (run,) = read_json(project / "results/metrics.json"), runs(project)
    assert (
        metrics["test"]["accuracy"] > 0.9
        and read_json(project / "results/gradcheck.json")["passed"]
    )
    assert run.info.status == "FINISHED" and run.data.params["model.hidden"] == "25"
    for split in ("train", "validation", "test"):
        assert run.data.metrics[f"{split}_accuracy"] == metrics[split]["accuracy"]
    assert run.data.metrics["gradcheck_relative_difference"] < 1e-9
    assert run.data.tags["mlflow.source.git.commit"] in call("git", "log", cwd=project).stdout
    assert (
        run.data.tags["data_digest"] == read_json(project / "results/data/dataset.json")["digest"]
    )
    store, run_id = client(project), run.info.run_id
    assert sorted(m.step for m in store.get_metric_history(run_id, "cost")) == list(range(1, 51))
    artifacts = Path(store.download_artifacts(run_id, ""))
    for name in ("figures/hidden_layer.png", "figures/learning/iteration_0010.png", "model.npz"):
        assert (artifacts / name).read_bytes() == (project / "results" / name).read_bytes()
    assert yaml.safe_load((artifacts / "config.yaml").read_text())["train"]["lambda"] == 1


def test_with_nothing_to_do_no_slow_library_loads_yet_what_was_deleted_comes_back(project):
    def track():
        said = dvc(project, "repro", PYTHONPROFILEIMPORTTIME="1").stderr
        (run,) = runs(project)
        assert run.info.status == "FINISHED" and run.info.run_id in said
        return run.info.run_id, set(
            re.findall(r"\| +(sklearn|matplotlib|mlflow)$", said, re.MULTILINE)
        )

    (project / "results/config.yaml").unlink()
    first, loaded = track()
    assert not loaded and (project / "results/config.yaml").exists()
    client(project).delete_run(first)
    assert track()[0] != first and not working_in(project)


def test_a_new_lambda_does_not_prepare_again_and_can_be_compared(project):
    assert repro(project, "exp", "run", "-S", "train.lambda=1e-4") == ["train", "evaluate"]
    assert [run.data.params["train.lambda"] for run in runs(project)] == ["0.0001", "1.0"]
    assert "validation.accuracy" in dvc(project, "metrics", "diff").stdout
    dvc(project, "plots", "show")
    assert "hidden_layer" in (project / "dvc_plots/index.html").read_text()


def test_an_edit_to_a_figure_does_not_train_again_or_log_a_duplicate(project):
    edit(project / "src/thetalab/figures/scores.py", "LABELLED_UP_TO = 30", "LABELLED_UP_TO = 31")
    before = len(runs(project))
    assert repro(project) == ["prepare", "evaluate"]
    assert len(runs(project)) == before


@pytest.mark.long
def test_a_queued_experiment_runs_its_own_source_and_lands_in_the_projects_store(project):
    edit(project / "src/thetalab/stages.py", "gradcheck_passed", "planted")
    dvc(project, "exp", "run", "--queue", "--name", "queued", "-S", "experiment=ex3")
    call("git", "reset", "--hard", cwd=project)
    dvc(project, "exp", "run", "--run-all", MLFLOW_TRACKING_URI="sqlite:///mlflow.db")
    (run,) = [run for run in runs(project) if run.info.run_name == "queued"]
    assert run.data.params["model.kind"] == "one_vs_all" and run.data.metrics["planted"] == 1
    assert client(project).list_artifacts(run.info.run_id, "figures")


def test_a_wrong_gradient_stops_the_pipeline_before_training(project):
    path = project / "src/thetalab/network/backprop.py"
    edit(path, "Delta[:, 1:] += l2 / m * thetas[layer][:, 1:]", "Delta += l2 / m * thetas[layer]")
    done = dvc(project, "repro", status=255)
    assert "layer 1 biases" in done.stderr and "weights" not in done.stderr
    assert "stage 'train'" not in done.stdout


def test_a_changed_variable_in_params_yaml_is_noticed(project):
    edit(project / "params.yaml", "validation: 0.15", "validation: ${oc.env:SHARE}")
    for share, rows in (("0.2", 1000), ("0.3", 1500)):
        dvc(project, "repro", "prepare", SHARE=share)
        assert read_json(project / "results/data/dataset.json")["rows"]["validation"] == rows


def test_exp_run_sets_one_weight_or_role_and_names_the_folder_that_it_needs(project):
    done = dvc(project / "src", "exp", "run", "-S", "train.lambda=2", status=255)
    assert f"cd {project}" in done.stderr and not (project / "src/params.yaml").exists()
    dvc(project, "exp", "run", "inputs", "-S", "train.class_weight.7=2", "-S", "data.roles.a=id")
    params = yaml.safe_load((project / "params.yaml").read_text())
    assert (params["train"]["class_weight"], params["data"]["roles"]) == ({"7": 2}, {"a": "id"})
