from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss
from support import fitted

import thetalab as tl
from thetalab.features.scaling import _edges


def model_of(frame, *overrides):
    frame.to_csv("train.csv", index=False)
    data = ["data.source=train.csv", "data.label_column=y", "data.test=0"]
    return fitted("experiment=table", *data, "train.members=2", *overrides)


def features(m=600, seed=0):
    rng = np.random.default_rng(seed)
    columns = {"even": rng.uniform(0, 1, m), "long": rng.lognormal(0, 1.2, m)}
    return pd.DataFrame(columns | {"noise": rng.normal(size=m)}).round(4), rng


def test_a_target_that_is_linear_in_a_long_tail_is_followed_past_the_examples():
    frame, rng = features()
    model = model_of(frame.assign(y=3 * frame.long + rng.normal(0, 0.5, 600)))
    far = frame[:1].assign(long=2 * frame.long.max())
    assert model.predict(far)[0] == pytest.approx(3 * far.long[0], rel=0.03)


def test_a_long_tail_that_says_nothing_gives_no_wild_answer():
    frame, rng = features()
    model = model_of(frame.assign(y=frame.even + rng.normal(0, 0.1, 600)))
    wild = frame[:20].assign(long=1e9, noise=-1e9)
    assert model.predict(wild, force=True) == pytest.approx(wild.even.to_numpy(), abs=0.15)


def test_bins_find_sharp_turns():
    (frame, rng), (test, _) = features(), features(seed=1)
    frame["y"] = np.sin(25 * frame.even) + rng.normal(0, 0.1, 600)
    with_bins, without = (
        np.std(model_of(frame, f"data.bins={bins}").predict(test) - np.sin(25 * test.even))
        for bins in (24, 0)
    )
    assert with_bins < min(0.12, without / 2)


def test_a_rare_class_that_nothing_predicts_gets_its_share():
    (frame, _), (test, _) = features(), features(seed=1)
    y = np.where(np.arange(600) % 50, "usual", "rare")
    probabilities = model_of(frame.assign(y=y)).predict_proba(test)
    assert log_loss(y, probabilities) < 1.05 * log_loss(y, np.tile([0.02, 0.98], (600, 1)))


def test_a_column_of_mostly_zeros_still_gets_its_bins():
    assert len(_edges(np.r_[np.zeros(900), np.arange(1, 101)], 10)) > 5


def test_awkward_columns_give_the_same_answers_stored_and_in_onnx():
    import onnxruntime

    from thetalab.model.export import export

    frame, rng = features(200)
    frame = frame.assign(flag=frame.even > 0.9, sparse=frame.long * (frame.even > 0.95))
    frame = frame.astype(float).assign(y=frame.even + rng.normal(0, 0.1, 200))
    model = model_of(frame, "train.max_iter=3")
    X = frame.drop(columns="y")
    X.loc[:4, "long"] = [1e30, -1e30, 0, 500, np.nan]
    model.save("model.npz")
    assert np.array_equal(tl.load_model("model.npz").predict(X), model.predict(X))
    export(model, Path("model.onnx"))
    session = onnxruntime.InferenceSession("model.onnx")
    theirs = session.run(None, {session.get_inputs()[0].name: X.to_numpy(np.float32)})[0]
    assert theirs.ravel() == pytest.approx(model.predict(X), abs=1e-3)
