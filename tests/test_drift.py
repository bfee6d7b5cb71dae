"""Every route of prediction notices rows that are unlike the training rows, in the same way."""

import io

import numpy as np
import pandas as pd
import pytest
from support import fitted, in_process

import thetalab as tl
from thetalab.data.columns import Column, Role
from thetalab.data.drift import find_drift, summarised
from thetalab.data.schema import Schema
from thetalab.tracking.served import Served

INCOMES = np.exp(np.random.default_rng(0).normal(11, 0.8, 2000))
RATES = np.random.default_rng(0).uniform(5, 28, 2000)
SOME_MISSING = np.where(np.arange(2000) % 50, RATES, np.nan)
MOSTLY_ZERO = np.where(np.arange(2000) % 10, 0, INCOMES)


@pytest.mark.parametrize(
    ("trained", "later", "kinds"),
    [
        (INCOMES, INCOMES[:300], []),
        (INCOMES, INCOMES * 100, ["out_of_range"]),
        (INCOMES, INCOMES / 1000, ["out_of_range"]),
        (INCOMES, INCOMES[:1] * 100, ["outliers"]),
        (INCOMES, np.sort(INCOMES)[-30:], ["shift"]),
        (INCOMES, np.sort(INCOMES)[:30], ["shift"]),
        (INCOMES, np.sort(INCOMES)[-30:] * 1.2, ["shift"]),
        (MOSTLY_ZERO, MOSTLY_ZERO * 100, ["out_of_range"]),
        (RATES, RATES / 100, ["out_of_range"]),
        (RATES, RATES + 273, ["out_of_range"]),
        (RATES, RATES + 9, ["shift"]),
        (RATES, np.append(RATES, 900), ["outliers"]),
        (RATES, SOME_MISSING, ["missing_values"]),
        (SOME_MISSING, SOME_MISSING[:20], []),
        (SOME_MISSING, np.full(5, np.nan), ["missing_values"]),
        (np.full(100, 3.0), np.full(100, 4.0), ["shift"]),
    ],
)
def test_only_values_far_outside_the_training_range_are_refused(trained, later, kinds):
    column = summarised(Column("x", 0, Role.number, missing=np.isnan(trained).sum()), trained)
    schema = Schema(1, ("x",), None, None, columns=(column,))
    assert [found.kind for found in find_drift(later[:, None], schema)] == kinds


@pytest.fixture
def people():
    towns = np.array(["Aln", "Brae"])[np.arange(2000) % 2]
    frame = pd.DataFrame({"income": INCOMES.round(), "rate": SOME_MISSING.round(2), "town": towns})
    frame.assign(label=INCOMES > 60_000).to_csv("people.csv", index=False)
    fitted("data.source=people.csv", "train.max_iter=5").save("model.npz")
    return frame[:200]


def test_every_route_refuses_incomes_in_cents(people):
    cents = people.assign(income=people.income * 100)
    cents.to_csv("cents.csv", index=False)
    printed = in_process("predict", "model.npz", "cents.csv", status=2).stderr
    model = tl.load_model("model.npz")
    for route in (model.predict, model.predict_proba, Served(model).predict):
        with pytest.raises(tl.InputError, match="column 'income' is far outside") as refusal:
            route(cents)
        assert str(refusal.value) in " ".join(printed.split())


def test_force_gives_the_same_answers_in_python_as_on_the_command_line(people):
    cents = people.assign(income=people.income * 100)
    cents.to_csv("cents.csv", index=False)
    printed = in_process("predict", "model.npz", "cents.csv", "--force").stdout
    answers = tl.load_model("model.npz").predict(cents, force=True)
    assert pd.read_csv(io.StringIO(printed), dtype=str).label.tolist() == answers.tolist()


@pytest.mark.parametrize("change", [{"rate": np.nan}, {"rate": 27}, {"town": "Crewe"}])
def test_every_route_gives_the_same_warning_which_names_the_column(people, change, caplog):
    people.assign(**change).to_csv("later.csv", index=False)
    Served(tl.load_model("model.npz")).predict(pd.read_csv("later.csv"))
    (warning,) = caplog.messages
    assert f"column '{next(iter(change))}'" in warning
    assert warning in " ".join(in_process("predict", "model.npz", "later.csv").stderr.split())


def test_pixels_on_another_scale_get_a_warning_in_python(digits, caplog):
    images = digits.image.to_images(digits.X[::50]).clip(0, 1)
    np.savez("bytes.npz", X=np.uint8(255 * images), y=digits.y[::50])
    fitted("data.source=bytes.npz", "train.max_iter=1").predict(images)
    assert "pixels go up to 1, but the model was trained on pixels up to 255" in caplog.text
