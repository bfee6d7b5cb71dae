"""An exported model's inputs, run by ONNX Runtime."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import fitted

from thetalab.model.export import export

onnxruntime = pytest.importorskip("onnxruntime")
NOISE = np.random.default_rng(0).normal(size=(3, 300))
ANSWER = np.where(NOISE[0] + NOISE[1] > 0, "yes", "no")


def exported(columns, *overrides):
    """The model of a table, what export said, and the session that runs the file."""
    pd.DataFrame(columns | {"answer": ANSWER}).to_csv("table.csv", index=False)
    model = fitted("data.source=table.csv", "data.label_column=answer", *overrides)
    advice = export(model, Path("model.onnx"))
    return model, advice, onnxruntime.InferenceSession("model.onnx")


@pytest.mark.parametrize("scaling", ["standard", "robust"])
@pytest.mark.parametrize("wide", [1.7e9 + 300 * NOISE[0], 1e60 * NOISE[0]], ids=["epoch", "huge"])
def test_a_column_that_float32_would_spoil_goes_in_as_float64(wide, scaling):
    model, advice, session = exported({"a": wide, "b": NOISE[1]}, f"data.scaling={scaling}")
    X = np.column_stack([wide, NOISE[1]])
    (probabilities,) = session.run(["probabilities"], {"X": X})
    assert probabilities == pytest.approx(model.predict_proba(X), abs=1e-5)
    assert "Give X as float64" in advice[0]


def test_ordinary_numbers_go_in_as_float32():
    _, advice, session = exported({"a": 170 + 10 * NOISE[0], "b": NOISE[1]})
    assert ([port.type for port in session.get_inputs()], advice) == (["tensor(float)"], [])


def test_a_column_with_an_outputs_name_gets_an_input_of_its_own():
    colours = np.where(NOISE[2] > 0, "red", "blue")
    columns = {"label": NOISE[0], "label_": NOISE[1], "colour": colours}
    model, advice, session = exported(columns)
    feed = {"label__": NOISE[0], "label_": NOISE[1], "colour": colours.astype(object)}
    (labels,) = session.run(["label"], {name: x[:, None] for name, x in feed.items()})
    assert labels.tolist() == model.predict(pd.DataFrame(columns)).tolist()
    assert advice == ["Give column 'label' as the input label__: an output has its name"]
