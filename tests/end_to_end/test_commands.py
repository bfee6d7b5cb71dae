import runpy
from pathlib import Path

import pytest
from support import REPO, in_process, thetalab

from thetalab.cli.main import COMMANDS


def test_the_overview_loads_no_library_and_every_command_has_help():
    done = thetalab("--help", PYTHONPROFILEIMPORTTIME="1")
    assert "argparse" in done.stderr and "numpy" not in done.stderr
    for command in COMMANDS:
        assert f"usage: thetalab {command}" in in_process(command, "--help").stdout


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("run train.lambda=-1", "train.lambda"),
        ("run data.source=absent.csv", "absent.csv"),
        ("run --out taken/results", "taken"),
        ("predict taken x.png", "taken"),
        ("export absent.npz x.mat", "absent.npz"),
        ("init taken", "taken"),
    ],
)
def test_bad_input_ends_with_status_2_and_names_its_cause(command, named):
    Path("taken").write_text("mine")
    assert named in thetalab(*command.split(), status=2).stderr.splitlines()[-1]
    assert Path("taken").read_text() == "mine" and not Path("mlflow.db").exists()


def test_init_overwrites_nothing():
    Path("params.yaml").write_text("mine")
    assert "params.yaml" in thetalab("init", ".", status=2).stderr
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


def test_the_worked_example_trains_the_courses_network():
    assert runpy.run_path(REPO / "examples/course.py")["accuracy"] == pytest.approx(0.953, abs=0.01)
