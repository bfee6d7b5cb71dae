"""Clean tables on which a careless guess would cost the user their model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score
from support import FIXTURES, in_process, prepared, read_json

import thetalab as tl
from thetalab.data.options import DataOptions
from thetalab.data.splits import split

FOLDER = FIXTURES / "ordinary"
CASES = read_json(FOLDER / "expected.json")
QUICK = ("experiment=table", "train.members=1")


def having(key):
    return [name for name, case in CASES.items() if key in case]


def label_of(name):
    return CASES[name]["options"][0].removeprefix("data.label_column=")


def trained(*overrides):
    """The model that a run delivers, after its refit."""
    config, folder = prepared(*QUICK, *overrides)
    return tl.fit(config, tl.load_prepared(folder)).model


def load(name):
    return tl.load_dataset(FOLDER / name, label_column=label_of(name))


@pytest.mark.parametrize("name", having("later_r2"))
def test_the_model_answers_later_rows_well(name):
    model = trained(f"data.source={FOLDER / name}", *CASES[name]["options"])
    later = pd.read_csv(FOLDER / name.replace(".csv", "-later.csv"))
    actual = later.pop(label_of(name))
    assert r2_score(actual, model.predict(later)) >= CASES[name]["later_r2"]


@pytest.mark.parametrize("name", having("task"))
def test_marks_and_durations_are_quantities(name):
    assert load(name).task == CASES[name]["task"]


@pytest.mark.parametrize("name", having("roles"))
def test_compact_timestamps_are_dates(name):
    roles = {column.name: column.role for column in load(name).columns}
    assert roles.items() >= CASES[name]["roles"].items()


@pytest.mark.parametrize("name", having("not_said"))
def test_inspect_makes_no_false_claim(name):
    done = in_process("inspect", FOLDER / name, *CASES[name]["options"])
    assert CASES[name]["not_said"] not in done.stdout + done.stderr


def test_a_date_that_follows_the_label_does_not_divide_the_rows():
    data = load("date-follows-label.csv")
    assert set(data.y[split(data, DataOptions()).test]) == {0, 1}


def test_a_model_answers_well_for_subjects_that_it_knows_and_for_new_ones():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(80), 10)
    dose = rng.normal(size=800)
    own = rng.normal(size=80)[patient]
    frame = pd.DataFrame({"patient_id": patient, "dose": dose, "effect": 2 * dose + own})
    is_new = patient >= 60
    is_later = np.arange(800) % 10 == 9
    frame[~is_new & ~is_later].to_csv("visits.csv", index=False)
    model = trained("data.source=visits.csv", "data.label_column=effect")
    errors = model.predict(frame) - frame.effect
    assert errors[~is_new & is_later].std() < 0.5 * own.std()
    assert errors[is_new].std() < 1.1 * own[is_new].std()
