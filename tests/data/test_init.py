"""`thetalab init --data` hands its decisions to the user, in params.yaml."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from omegaconf import OmegaConf
from support import FIXTURES, in_process

import thetalab as tl
from thetalab.data.options import DataOptions
from thetalab.data.splits import split

ROW = np.arange(300)
VISITS = pd.DataFrame(
    {
        "No.": ROW + 1,
        "patient_id": ROW // 5,
        "on": np.sin(ROW).round(3),
        "size (cm)": ROW % 7,
        "${cost}": np.cos(ROW).round(2),
        "sick": ROW % 3 == 0,
    }
)
KEYS = ("label_column", "roles", "task", "split", "time_column")


@pytest.fixture(autouse=True)
def without_dvc_add(monkeypatch):
    """DVC takes a second to start, and the end-to-end tests cover it."""
    monkeypatch.setattr("thetalab.cli.project.add_data", lambda folder, file: str(file))


def initialised(file, label):
    in_process("init", "project", "--data", file, "--label", label)
    written = OmegaConf.to_container(OmegaConf.load("project/params.yaml").data)
    return {key: written[key] for key in KEYS}


def test_the_task_the_split_and_the_roles_are_written():
    assert initialised(FIXTURES / "messy/clean.csv", "returned") == {
        "label_column": "returned",
        "task": "classification",
        "split": "time",
        "time_column": "ordered",
        "roles": {
            "OrderNumber": "id",
            "price": "number",
            "items": "number",
            "région": "category",
            "ordered": "date",
            "gift": "number",
        },
    }


def test_the_findings_are_comments_above_the_roles():
    initialised(FIXTURES / "messy/clean.csv", "returned")
    roles = Path("project/params.yaml").read_text("utf-8").partition("  roles:")[2]
    assert "# column 'OrderNumber' is left out" in roles.partition("    OrderNumber: id")[0]


@pytest.mark.parametrize("name", ["visits.csv", "careless-categories.csv", "remarks.csv"])
def test_the_written_decisions_give_the_same_data_and_split_as_the_guesses(name):
    VISITS.to_csv("visits.csv", index=False)
    file = Path(name) if Path(name).exists() else FIXTURES / "messy" / name
    label = "sick" if name == "visits.csv" else "returned"
    keys = initialised(file, label)
    guessed = tl.load_dataset(file, label_column=label)
    decided = tl.load_dataset(file, **keys)
    np.testing.assert_array_equal(decided.X, guessed.X)
    test_rows = split(decided, DataOptions(**keys)).test
    np.testing.assert_array_equal(test_rows, split(guessed, DataOptions()).test)


def test_a_table_with_no_role_to_write_still_gives_a_project():
    Path("woods.csv").write_text("wood,sold\n" + "oak,y\nOAK,n\nelm,n\nash,y\n" * 9)
    assert not initialised("woods.csv", "sold")["roles"]
