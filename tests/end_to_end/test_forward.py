"""Repeating, registering and reporting what was run before."""

import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import call, client, in_process, runs, thetalab, write_table

import thetalab as tl
from thetalab.config.params_file import set_params
from thetalab.config.project import create_project
from thetalab.runs import provenance
from thetalab.runs.stored import repeated

OWN = (
    "train.refit=false",
    "data.source=table.csv",
    "model.hidden=[4,3]",
    "train.class_weight.=1+1=2",
    "train.max_iter=9",
)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    create_project(folder := tmp_path_factory.mktemp("forward"))
    write_table(folder / "table.csv")
    thetalab("sweep", *OWN, "train.lambda=0.5,300", "--out", "swept", cwd=folder)
    (folder / "params.yaml").write_text("train: {seed: 7, optimizer: lbfgs}")
    return folder


@pytest.fixture(autouse=True)
def in_the_project(project, in_a_folder_of_its_own, monkeypatch):
    monkeypatch.chdir(project)


@pytest.fixture(scope="module")
def loser(project):
    (run,) = [run for run in runs(project) if run.data.params.get("train.lambda") == "300.0"]
    return run.info.run_id


def test_a_trial_is_repeated_to_the_byte_whatever_params_yaml_now_says(project, loser):
    done = in_process("run", "--from", loser, "--out", "again")
    theirs = Path(client(project).download_artifacts(loser, "model.npz"))
    assert Path("again/model.npz").read_bytes() == theirs.read_bytes()
    assert "since that run" not in done.stderr


def test_overrides_and_groups_apply_on_top_of_a_folders_settings():
    config = repeated("swept", ["train.max_iter=4", "train.class_weight.$5-$\\10=3"])
    assert (config.train.l2, config.train.max_iter, config.train.seed) == (0.5, 4, 0)
    assert config.train.class_weight == {"=1+1": 2, "$5-$\\10": 3}
    config = repeated("swept/best", ["data=digits"])
    assert (config.data.source, config.model.hidden) == ("digits", (4, 3))


def test_a_recipe_replaces_the_whole_of_the_old_runs_recipe(tmp_path):
    folder = shutil.copytree("swept/best", tmp_path / "results")
    set_params(
        folder / "config.yaml", {"train.warp": 1, "train.optimizer": "adam", "train.rotation": 9}
    )
    config = repeated(str(folder), ["experiment=mnist_fast"])
    assert config.train.warp == config.train.rotation == 0


def test_a_folder_whose_model_has_been_swapped_is_refused(project, loser, tmp_path):
    folder = shutil.copytree("swept/best", tmp_path / "results")
    shutil.copy(client(project).download_artifacts(loser, "model.npz"), folder)
    with pytest.raises(tl.InputError, match="goes with its model"):
        repeated(str(folder), [])


def test_a_change_to_the_data_or_the_code_is_said(loser, caplog, monkeypatch):
    table = Path("table.csv").read_bytes()
    try:
        write_table(Path("table.csv"), 90)
        repeated(loser, [])
    finally:
        Path("table.csv").write_bytes(table)
    assert "the data (table.csv) has changed" in caplog.text and "code" not in caplog.text
    caplog.clear()
    monkeypatch.setattr(provenance, "code_digest", lambda: "other")
    repeated(loser, [])
    assert "code" in caplog.text and "data" not in caplog.text


def test_a_trial_of_the_first_release_is_repeated_from_its_params_alone(project, loser, caplog):
    store, trial = client(project), client(project).get_run(loser)
    bare = store.create_run(trial.info.experiment_id).info.run_id
    for key, value in trial.data.params.items():
        store.log_param(bare, key, value)
    assert repeated(bare, []) == repeated(loser, []) and "no record" in caplog.text
    with pytest.raises(tl.InputError, match="no model"):
        tl.load_model(bare)
    store.delete_run(bare)


def test_a_trial_and_a_winner_are_registered_and_found_by_alias_version_and_id(project, loser):
    store, frame = client(project), pd.read_csv("table.csv")
    before = len(store.get_metric_history(loser, "validation_accuracy"))
    done = in_process("register", loser, "my flowers", "--alias", "champion")
    assert done.stdout == "models:/my flowers@champion\n"
    assert tl.load_model("models:/my flowers@champion").parameters["train.lambda"] == 300
    assert in_process("register", loser, "my flowers").stdout == "models:/my flowers/1\n"
    assert "version 2" in in_process("register", "swept", "my flowers", "--alias=champion").stderr
    for text, l2 in (
        ("models:/my flowers@champion", 0.5),
        ("models:/my flowers/1", 300),
        (loser, 300),
    ):
        assert tl.load_model(text).parameters["train.lambda"] == l2
    said = in_process("predict", "models:/my flowers@champion", "table.csv").stdout
    assert len(said.splitlines()) == len(frame) + 1

    in_process("register", loser, "from below", cwd="conf")
    in_process("predict", "models:/from below/1", "../table.csv", cwd="conf")
    assert not Path("conf/mlflow.db").exists()

    run = store.get_run(loser)
    logged = store.get_logged_model(run.outputs.model_outputs[0].model_id)
    assert logged.params["train.lambda"] == "300.0"
    scores = {metric.key: metric.value for metric in logged.metrics}
    assert scores["validation_accuracy"] == run.data.metrics["validation_accuracy"]
    assert len(store.get_metric_history(loser, "validation_accuracy")) == before == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0" * 32, "not found"),
        ("models:/nobody@champion", "nobody"),
        ("models:/nameless", "NAME@ALIAS"),
        ("conf", "model.npz"),
    ],
)
def test_what_is_no_model_is_named(text, message):
    with pytest.raises(tl.InputError, match=message):
        tl.load_model(text)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["register", "swept", "a/b"], "name"),
        (["register", "swept", "fine", "--alias", "v2"], "alias"),
        (["run", "--from", "conf"], "not a results folder"),
        (["report", "swept", "--out", "table.csv"], ".html"),
    ],
)
def test_bad_arguments_are_refused(command, message):
    assert message in in_process(*command, status=2).stderr


def test_a_plain_path_loads_no_slow_library():
    script = (
        "import sys; import thetalab as tl; tl.load_model('swept'); "
        "print({'mlflow', 'sklearn', 'pandas'} & set(sys.modules))"
    )
    assert call(sys.executable, "-c", script).stdout == "set()\n"
