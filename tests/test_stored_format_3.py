"""What commit aefd642 stored opens whole. The scripts in fixtures/format-3 made the files."""

import io
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from support import FIXTURES, in_process, read_json

import thetalab as tl

STORED = FIXTURES / "format-3"
OPTIONS = {"late": ["--all-probabilities"], "minutes": ["--interval", "0.8"]}


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", OPTIONS)
def test_a_refitted_model_answers_as_it_did(name, saved_again):
    path = STORED / f"{name}.npz"
    if saved_again:
        tl.load_model(path).save("again.npz")
        path = "again.npz"
    printed = in_process("predict", path, STORED / f"{name}.csv", *OPTIONS[name]).stdout
    before = pd.read_csv(STORED / f"{name}-answers.csv").drop(columns="source")
    now = pd.read_csv(io.StringIO(printed))[before.columns]
    pd.testing.assert_frame_equal(now, before, rtol=1e-5, atol=1.1e-4)


def test_it_keeps_the_model_that_was_scored():
    assert tl.load_model(STORED / "late.npz").scored.task.threshold > 0


@pytest.mark.usefixtures("with_store", "without_pictures")
class TestFolders:
    @pytest.fixture(autouse=True)
    def folders(self):
        shutil.copy(STORED / "late.csv", ".")
        with tarfile.open(STORED / "folders.tar.xz") as archive:
            archive.extractall(filter="data")

    @pytest.mark.parametrize(("folder", "results"), [("run", "run"), ("sweep", "sweep/best")])
    def test_each_is_reported_with_its_own_scores(self, folder, results):
        in_process("report", folder)
        accuracy = read_json(Path(results, "metrics.json"))["test"]["accuracy"]
        assert f"{accuracy:.2%}" in Path("report.html").read_text("utf-8")

    @pytest.mark.parametrize("folder", ["run", "sweep"])
    def test_a_new_run_replaces_either(self, folder):
        in_process("run", "--from", folder, "train.lambda=7", "--out", folder)
        assert tl.load_model(folder).parameters["train.lambda"] == 7
        assert not Path(folder, "best/model.npz").exists()

    def test_a_result_that_was_edited_since_is_not_replaced(self):
        Path("run/verdict.txt").write_text("my notes")
        assert "--force" in in_process("run", "--from", "run", "--out", "run", status=2).stderr
