"""A results folder has one writer, and what is logged from it belongs together."""

import errno
import sys
from pathlib import Path

import pytest
from support import prepared, running, untracked_run, write_table

import thetalab as tl
from thetalab import stages
from thetalab.base.files import replacing
from thetalab.config.project import create_project, set_params
from thetalab.pipeline import run_stage
from thetalab.runs.folder import RunFolder

WAITER = """
from pathlib import Path
from thetalab.cli.console import reporting
from thetalab.runs.folder import RunFolder
with reporting(), RunFolder(Path("out")).locked():
    print(Path("out/whose").read_text())"""
BETWEEN_STAGES = """
import time
from pathlib import Path
from thetalab.base.ownership import owner
Path("results/.thetalab.dvc").write_text(owner())
print(flush=True)
time.sleep(600)"""


def test_a_second_writer_says_that_it_waits_and_goes_on_afterwards():
    lock = RunFolder(Path("out")).locked()
    lock.__enter__()
    with running(sys.executable, "-c", WAITER) as second:
        assert "Waiting for another command, which is using out" in second.stdout.readline()
        Path("out/whose").write_text("the first's")
        lock.__exit__(None, None, None)
        assert second.stdout.read() == "the first's\n"


def test_between_its_stages_the_folder_stays_dvcs_for_as_long_as_it_lives():
    (folder := RunFolder(Path("results"))).path.mkdir()
    with running(sys.executable, "-c", BETWEEN_STAGES) as dvc:
        dvc.stdout.readline()
        with pytest.raises(tl.InputError, match="DVC is writing"), folder.locked():
            pass
    with folder.locked():
        pass


@pytest.mark.parametrize("edited", ["params.yaml", "table.csv"])
def test_an_edit_while_the_pipeline_runs_is_refused(monkeypatch, tmp_path, edited):
    create_project(tmp_path)
    write_table(Path("table.csv"))
    set_params(Path("params.yaml"), {"data.source": "table.csv"})
    monkeypatch.setenv("DVC_STAGE", "any")
    run_stage("inputs", folder := RunFolder(Path("results")))
    run_stage("prepare", folder)
    if edited == "table.csv":
        write_table(Path("table.csv"), m=90)
    else:
        set_params(Path("params.yaml"), {"data.seed": 1})
    with pytest.raises(tl.InputError, match="has changed since the stage `inputs` ran"):
        run_stage("prepare", folder)


def test_a_model_is_not_logged_under_other_parameters():
    write_table(Path("table.csv"))
    small = ["data.source=table.csv", "train.max_iter=1"]
    results, _ = untracked_run(*small, "train.lambda=1")
    with pytest.raises(tl.InputError, match="trained with other settings"):
        stages.track(prepared(*small, "train.lambda=3")[0], results)
    assert not Path("mlflow.db").exists() and not list(Path("outputs").glob("pending/*"))


def test_a_killed_writers_temporary_files_are_removed_and_nobody_elses():
    Path("out/figures").mkdir(parents=True)
    names = ["{}model.npz", "figures/{}cost.png", "{}essay.txt"]
    paths = [Path("out", name.format(".0123456789ab.")) for name in names]
    for path in paths:
        path.touch()
    RunFolder(Path("out")).claim("run", [], force=False)
    assert [path.exists() for path in paths] == [False, False, True]


def test_a_write_that_fails_names_its_file_and_leaves_the_old_one():
    (path := Path("model.npz")).write_text("old")
    with pytest.raises(OSError) as raised, replacing(path) as temporary:
        temporary.write_text("ne")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert (raised.value.filename, raised.value.errno) == ("model.npz", errno.ENOSPC)
    assert [each.read_text() for each in Path().iterdir()] == ["old"]


def test_a_project_without_the_stage_tune_is_told_what_its_axes_need(tmp_path):
    create_project(tmp_path)
    Path("dvc.yaml").write_text(Path("dvc.yaml").read_text().replace("  tune:", "  other:"))
    set_params(Path("params.yaml"), {"sweep.axes": ["train.lambda=1,2"]})
    with pytest.raises(tl.InputError, match="no stage `tune`"):
        run_stage("inputs", RunFolder(Path("results")))
