"""A project for a table: its sweep inside DVC, a stage of the user's own, and a colleague."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
import yaml
from dvc_support import CACHED, commit, dvc, edit, repro
from support import REPO, call, in_process, read_json, runs, write_table

from thetalab.config.project import set_params

QUICK = "train.members=1", "train.max_iter=8", "train.learning_rate=0.02"


@pytest.fixture
def project(tmp_path, empty_store, without_pictures):
    write_table(Path("wine.csv"))
    site = {"DVC_SITE_CACHE_DIR": str(tmp_path / "site")}
    in_process("init", "mine", "--data", "wine.csv", "--label", "species", *QUICK, **site)
    shutil.copy(empty_store, "mine/mlflow.db")
    commit(tmp_path / "mine")
    return tmp_path / "mine"


@pytest.mark.long
def test_a_sweep_is_a_stage_that_is_cached_shared_and_rerun_with_the_data(project):
    (project / "conf/sweep/two.yaml").write_text("axes: ['train.lambda=3000,0']")
    assert repro(project, "exp", "run", "-S", "sweep=two") == CACHED
    assert yaml.safe_load((project / "results/config.yaml").read_text())["train"]["lambda"] == 0
    assert read_json(project / "results/tune/metrics.json")["sweep"]["settings"] == 2
    assert Counter(run.info.status for run in runs(project)) == {"FINISHED": 4}

    dvc(project, "remote", "add", "--default", "shelf", project.parent / "shelf")
    commit(project)
    dvc(project, "push")
    call("git", "clone", project, clone := project.with_name("clone"))
    assert "Running stage 'tune'" not in dvc(clone, "repro", "--pull").stdout
    assert (clone / "data/wine.csv").read_bytes() == Path("wine.csv").read_bytes()
    assert sorted(run.info.run_name for run in runs(clone))[2:] == ["λ=3000", "★ λ=0"]

    write_table(project / "data/wine.csv", 90)
    assert repro(project, "repro", "tune") == ["tune"] and len(runs(project)) == 7


@pytest.mark.long
def test_a_queued_sweep_takes_its_own_params_and_is_in_the_store_once(project):
    (project / "conf/sweep/two.yaml").write_text("axes: ['train.lambda=3000,0']")
    commit(project)
    dvc(project, "exp", "run", "--queue", "--name", "queued", "-S", "sweep=two")
    dvc(project, "exp", "run", "--run-all")
    names = ["#1 sweep λ", "queued", "λ=3000", "★ λ=0"]
    assert sorted(run.info.run_name for run in runs(project)) == names
    dvc(project, "exp", "apply", "queued")
    assert repro(project) == [] and len(runs(project)) == 4


def test_the_documented_cleaning_stage_runs_first_or_the_line_to_add_is_named(project):
    page = (REPO / "docs/how-to/pipeline.md").read_text("utf-8").partition("## Your own stages")[2]
    script, stage, keys = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)[:3]
    (project / "clean.py").write_text(script)
    edit(project / "dvc.yaml", "stages:\n", f"stages:\n{stage}")
    (project / "params.yaml").write_text(keys + "train: {class_weight: null, max_iter: 2}\n")
    assert "      - clean/table.csv" in dvc(project, "repro", "inputs", status=255).stderr

    edit(project / "dvc.yaml", "      - data\n", "      - data\n      - clean/table.csv\n")
    assert repro(project)[0] == "clean"
    assert runs(project)[0].data.params["clean.rows"] == "100"
    set_params(project / "params.yaml", {"clean.rows": 60})
    assert repro(project, "repro", "prepare") == ["clean", "prepare"]
    assert sum(read_json(project / "results/data/dataset.json")["rows"].values()) == 60


def test_dvc_takes_weights_for_numbers_and_names_together(project):
    (project / "params.yaml").write_text("train: {class_weight: {1: 2, other: 3}}")
    assert "Running stage 'inputs'" in dvc(project, "repro", "inputs").stdout


def test_a_winner_is_adopted_and_the_comments_stay(project):
    before = (project / "params.yaml").read_text("utf-8")
    axis = "train.weight_decay=0.5,40"
    assert "2 trials" in in_process("sweep", axis, "--dry-run", cwd=project).stdout
    in_process("sweep", axis, "--adopt", "sweep.jobs=1", cwd=project)
    after = (project / "params.yaml").read_text("utf-8")
    assert after == before.replace("weight_decay: 0.8", "weight_decay: 0.5") and "# " in after
    assert "weight_decay: 0.5" in in_process("run", "--cfg", "job", cwd=project).stdout


def test_multirun_makes_whole_runs_and_ends_with_the_leaderboard(project):
    assert "train.lambda" in in_process("run", "-m", "train.lambda=1,-1", status=2).stderr
    keys = "train.lambda=3000,0", "data.validation=0.2", "train.refit=false"
    said = in_process("run", "-m", *keys, "--out", "many", cwd=project).stdout
    assert "behind the best" in said and "Best: lambda=0" in said
    assert len(runs(project)) == 2 and (project / "many/1/model.npz").exists()
