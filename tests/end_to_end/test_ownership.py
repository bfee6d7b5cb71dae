"""thetalab replaces only what it wrote, logs only that, and answers from the last model."""

import os
import random
from pathlib import Path

import pytest
from PIL import Image
from support import in_process, write_table

import thetalab as tl
from thetalab.runs.addresses import load_model
from thetalab.tracking import address, links

SMALL = "data.source=table.csv", "model.hidden=2", "train.max_iter=2", "train.refit=false"
SECRET = b"the user's own"
HARMLESS = "o/figures/holiday.png", "o/figures/learning/notes.png", "o/best/essay.txt"

pytestmark = pytest.mark.usefixtures("with_store", "without_pictures")


@pytest.fixture(autouse=True)
def table():
    write_table(Path("table.csv"), 60)


def plant(*names):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(SECRET)


def test_no_sequence_of_commands_touches_a_users_file_or_answers_from_an_old_model():
    taken = "p/config.yaml", "p/trials.csv", "o/index.html", "o/wine.mat"
    plant(*HARMLESS, *taken, "outputs/cache/data/mine.csv")
    rng, last = random.Random(0), None
    steps = ["run", "sweep", "run", *rng.sample(["export", "report", "clean", "sweep", "run"], 5)]
    for n, step in enumerate(steps, start=1):
        if step in ("run", "sweep"):
            axes = ["train.seed=0,0", "sweep.jobs=1"] if step == "sweep" else []
            keys = [*SMALL, f"train.lambda={n}", *axes]
            assert "--force" in in_process(step, *keys, "--out", "p", status=2).stderr
            in_process(step, *keys, "--out", "o")
            last = n
        elif step == "export":
            in_process("export", "o", "o/wine.mat", status=2)
            in_process("export", "o", "o/thetas.mat")
        elif step == "report":
            in_process("report", "o", "--out", "o/index.html", status=2)
            in_process("report", "o", "--out", "o/report.html")
        else:
            in_process("clean")
        in_process("export", "o", "o/last.onnx")
        assert load_model("o").parameters["train.lambda"] == last
        assert all(Path(name).read_bytes() == SECRET for name in (*HARMLESS, *taken))
    stored = [path for path in Path("mlartifacts").rglob("*") if path.is_file()]
    assert len(stored) > 50 and not any(SECRET in path.read_bytes() for path in stored)
    assert Path("outputs/cache/data/mine.csv").exists()


def test_force_replaces_a_users_file_but_never_an_input(default_model):
    plant("config.yaml")
    in_process("run", *SMALL, "--out", ".", "--force")
    assert tl.load_model(".").network.layers == (4, 2, 3)
    data = Path("table.csv").rename("costs.csv").read_bytes()
    keys = "data.source=costs.csv", "--out", ".", "--force"
    assert "is an input" in in_process("run", *keys, status=2).stderr
    assert Path("costs.csv").read_bytes() == data
    Image.new("L", (20, 20)).save("seven.png")
    seen = "seven.png", "--seen", "seven.png", "--force"
    assert "is an input" in in_process("predict", default_model, *seen, status=2).stderr


def test_a_sweep_does_not_remove_the_run_that_it_starts_from():
    in_process("run", *SMALL, "--out", "o")
    keys = *SMALL, "train.initial_weights=o", "train.lambda=1,2", "--out", "o"
    assert "model.npz is an input" in in_process("sweep", *keys, status=2).stderr


def test_a_run_in_a_folder_named_best_does_not_make_its_parent_a_sweep():
    in_process("run", *SMALL, "train.lambda=2", "--out", "o")
    in_process("run", *SMALL, "train.lambda=3", "--out", "o/best")
    assert tl.load_model("o").parameters["train.lambda"] == 2


@pytest.mark.parametrize(
    "uri",
    [
        "http://ann:s3/cr3t@127.0.0.1:9",
        "postgresql://127.0.0.1:9/db?user=ann&password=s3cr3t",
        "postgresql://ann:cr3t%40s3@127.0.0.1:9/db",
    ],
)
def test_no_password_is_shown(uri, monkeypatch):
    monkeypatch.setitem(os.environ, "MLFLOW_TRACKING_URI", uri)
    shown = address.shown() + links.link("page") + address.without_password(f"bad {uri}")
    assert "cr3t" not in shown and "127.0.0.1" in address.shown()
