"""A project for a table: its sweep inside DVC, a stage of the user's own, and a colleague."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
import yaml
from dvc_support import LINE, commit, dvc, edit, repro
from support import REPO, call, in_process, read_json, runs, write_table

import thetalab as tl
from thetalab.config.params_file import set_params
from thetalab.config.schema import flatten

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
def test_a_sweep_stands_beside_the_pipeline_and_is_cached_and_shared(project):
    (project / "conf/sweep/two.yaml").write_text("axes: ['train.lambda=3000,1']")
    assert repro(project, "exp", "run", "--name", "swept", "-S", "sweep=two") == [*LINE, "tune"]
    assert tl.load_model(project / "results").parameters["train.lambda"] == 0
    assert tl.load_model(project / "results/tune/best").parameters["train.lambda"] == 1
    assert "best.train.lambda" in dvc(project, "metrics", "show").stdout
    assert Counter(run.info.status for run in runs(project)) == {"FINISHED": 4}

    dvc(project, "remote", "add", "--default", "shelf", project.parent / "shelf")
    commit(project)
    dvc(project, "push")
    call("git", "clone", project, clone := project.with_name("clone"))
    dvc(clone, "pull")
    assert repro(clone) == ["track"]
    assert (clone / "data/wine.csv").read_bytes() == Path("wine.csv").read_bytes()
    assert Counter(run.info.status for run in runs(clone)) == {"FINISHED": 4}


@pytest.mark.long
def test_a_queued_sweep_takes_its_own_params_and_is_in_the_store_once(project):
    (project / "conf/sweep/two.yaml").write_text("axes: ['train.lambda=3000,0']")
    commit(project)
    dvc(project, "exp", "run", "--queue", "--name", "queued", "-S", "sweep=two")
    dvc(project, "exp", "run", "--run-all")
    names = ["#1 sweep λ", "queued", "λ=3000", "★ λ=0"]
    assert sorted(run.info.run_name for run in runs(project)) == names
    dvc(project, "exp", "apply", "queued")
    assert set(repro(project)) <= {"track"}
    assert sorted(run.info.run_name for run in runs(project)) == names


def test_the_documented_stages_of_a_users_own_run_in_order_and_reach_mlflow(project):
    page = (REPO / "docs/how-to/pipeline.md").read_text("utf-8").partition("## Add a stage")[2]
    clean, clean_stage, keys, audit, audit_stage = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    (project / "clean.py").write_text(clean)
    (project / "audit.py").write_text(audit)
    edit(project / "dvc.yaml", "stages:\n", f"stages:\n{clean_stage}{audit_stage}")
    for stage, line in (("prepare", "clean/table.csv"), ("track", "results/audit.json")):
        script = f"      - pipeline/{stage}.py\n"
        edit(project / "dvc.yaml", script, f"{script}      - {line}\n")
    set_params(project / "params.yaml", flatten(yaml.safe_load(keys)))

    assert set(repro(project, "repro", "track")) == {"clean", "audit", *LINE}
    (run,) = runs(project)
    assert run.data.params["clean.rows"] == "100"
    audited = read_json(project / "results/audit.json")
    assert run.data.metrics["audit.worst_recall"] == audited["worst_recall"]

    edit(project / "audit.py", "min(", "max(")
    stale = dvc(project, "repro", "--force", "--single-item", "track", status=255)
    assert "results/audit.json may be about an earlier model" in stale.stderr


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
