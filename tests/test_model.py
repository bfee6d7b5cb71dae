import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import FIXTURES, call, fitted, read_json, write_table

import thetalab as tl
from thetalab.model.export import export

TABLE = "data.source=table.csv"
KINDS = [
    ["model.hidden=5"],
    ["model.kind=one_vs_all"],
    ["model.hidden=[6,4]", "model.activation=relu", "model.output=softmax"],
    ["model.activation=tanh", "train.dtype=float64"],
]


@pytest.fixture
def X():
    return write_table(Path("table.csv"))[0]


def test_a_saved_model_predicts_the_same_and_needs_no_pickle(X):
    model = fitted(TABLE, *KINDS[2])
    model.save("model.npz")
    assert np.array_equal(tl.load_model("model.npz").predict_proba(X), model.predict_proba(X))
    assert dict(np.load("model.npz", allow_pickle=False))["format_version"] == 4


def test_the_first_formats_model_still_predicts_the_same():
    stored = read_json(FIXTURES / "format-1/predictions.json")
    model = tl.load_model(FIXTURES / "format-1/model.npz")
    assert model.predict(stored["X"]).tolist() == stored["labels"]
    assert np.allclose(model.predict_proba(stored["X"]), stored["probabilities"], atol=1e-5)


def test_a_data_frames_columns_go_by_name_and_a_row_is_scaled_like_the_rest(X):
    model, frame = fitted(TABLE), pd.read_csv("table.csv")
    assert np.array_equal(model.predict(frame[frame.columns[::-1]]), model.predict(X))
    assert model.predict_proba(X[7]) == pytest.approx(model.predict_proba(X)[7:8], abs=1e-6)
    with pytest.raises(ValueError, match="no column is named hue"):
        model.predict(frame.drop(columns="hue"))
    with pytest.raises(ValueError, match="takes 4 features, not 3"):
        model.predict(X[:, :3])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "format version 99.*upgrade"),
        ({"theta1": np.eye(2)}, "wrong shapes"),
        ({"theta2": np.full((3, 6), np.nan)}, "not finite"),
        ({"model": b"{}"}, "damaged"),
    ],
)
def test_a_damaged_model_is_named(change, message):
    np.savez("bad.npz", **dict(np.load(FIXTURES / "format-1/model.npz")) | change)
    with pytest.raises(tl.InputError, match=f"bad.npz: .*{message}"):
        tl.load_model("bad.npz")


def test_a_truncated_model_is_named():
    Path("bad.npz").write_bytes((FIXTURES / "format-1/model.npz").read_bytes()[:500])
    with pytest.raises(tl.InputError, match="bad.npz: it is truncated or damaged"):
        tl.load_model("bad.npz")


def assert_onnx_agrees(model, X):
    export(model, Path("model.onnx"))
    session = pytest.importorskip("onnxruntime").InferenceSession("model.onnx")
    labels, probabilities = session.run(["label", "probabilities"], {"X": X.astype(np.float32)})
    assert labels.tolist() == model.predict(X).tolist()
    assert np.allclose(probabilities, model.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_onnx_runtime_gives_the_same_answers(X, kind):
    assert_onnx_agrees(fitted(TABLE, *kind), X)


@pytest.mark.parametrize("transpose", ["true", "false"])
def test_deskewing_survives_onnx_and_is_refused_by_mat(digits, transpose):
    images = 255 * digits.image.to_images(digits.X[::10])[:, :, 2:-1]
    np.savez("set.npz", X=images, y=digits.y[::10])
    model = fitted("data.source=set.npz", "data.deskew=true", f"data.transpose={transpose}")
    assert_onnx_agrees(model, np.vstack([images.reshape(500, -1), np.zeros(340)]))
    with pytest.raises(tl.InputError, match="deskewed"):
        export(model, Path("model.mat"))
    assert not list(Path().glob("*.mat"))


@pytest.mark.skipif(not shutil.which("octave"), reason="needs GNU Octave")
def test_octave_predicts_the_same_from_raw_features(X):
    model = fitted(TABLE)
    export(model, Path("model.mat"))
    np.savetxt("X.txt", X)
    script = """load model.mat; X = load('X.txt'); one = ones(rows(X), 1);
        [~, k] = max([one, 1 ./ (1 + exp(-[one, X] * Theta1'))] * Theta2', [], 2);
        printf('%s\\n', labels{k})"""
    assert call("octave", "--eval", script).stdout.splitlines() == model.predict(X).tolist()
