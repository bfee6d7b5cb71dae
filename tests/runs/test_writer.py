"""A results folder has one writer, and its old results stay until the new ones are whole."""

import errno
import sys
from pathlib import Path

import pytest
from support import running, untracked_run, write_table

from thetalab.base.errors import InputError
from thetalab.base.files import replacing, write_text
from thetalab.runs.folder import RunFolder
from thetalab.runs.output import STAGING, claim, replacing_results

WAITER = """
from pathlib import Path
from thetalab.cli.console import reporting
from thetalab.runs.folder import RunFolder
with reporting(), RunFolder(Path("out")).locked():
    print(Path("out/whose").read_text())"""


def test_a_second_writer_says_that_it_waits_and_goes_on_afterwards():
    lock = RunFolder(Path("out")).locked()
    lock.__enter__()
    with running(sys.executable, "-c", WAITER) as second:
        assert "Waiting for another command, which is using out" in second.stdout.readline()
        Path("out/whose").write_text("the first's")
        lock.__exit__(None, None, None)
        assert second.stdout.read() == "the first's\n"


@pytest.mark.usefixtures("without_pictures")
def test_the_old_results_stay_whole_if_the_new_ones_cannot_be_written(monkeypatch):
    def contents():
        return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}

    def full_disk(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_table(Path("table.csv"))
    untracked_run("data.source=table.csv", "train.max_iter=1")
    before = contents()
    monkeypatch.setattr("matplotlib.figure.Figure.draw", full_disk)
    with pytest.raises(OSError, match="No space"):
        untracked_run("data.source=table.csv", "train.max_iter=2")
    assert contents() == before


def test_nothing_that_a_killed_writer_left_gets_among_the_new_results():
    Path("out", STAGING).mkdir(parents=True)
    Path("out", STAGING, "verdict.txt").write_text("stale")
    with replacing_results(RunFolder(Path("out")), "run") as new:
        write_text(new.costs, "new")
    assert sorted(path.name for path in Path("out").iterdir()) == [".thetalab.json", "costs.csv"]


def test_a_sweep_that_was_killed_while_it_moved_its_results_in_can_be_run_again():
    folder = RunFolder(Path("out"))
    with replacing_results(folder, "sweep") as new:
        write_text(new.best.model, "the winner")
        write_text(new / "trials.csv", "the trials")
    (folder / "trials.csv").unlink()
    claim(folder, "sweep", [], force=False)
    folder.best.model.write_text("edited")
    with pytest.raises(InputError, match="best.model.npz would be replaced"):
        claim(folder, "sweep", [], force=False)


def test_a_write_that_fails_names_its_file_and_leaves_the_old_one():
    (path := Path("model.npz")).write_text("old")
    with pytest.raises(OSError) as raised, replacing(path) as temporary:
        temporary.write_text("ne")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert (raised.value.filename, raised.value.errno) == ("model.npz", errno.ENOSPC)
    assert [each.read_text() for each in Path().iterdir()] == ["old"]
