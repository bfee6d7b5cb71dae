from pathlib import Path

import numpy as np
import pytest
import scipy.io
from PIL import Image
from sklearn.metrics import precision_recall_fscore_support
from support import blobs, fitted, read_csv, shared, untracked_run, write_table

import thetalab as tl
from thetalab.model.export import export
from thetalab.runs.prepared import load_prepared

TABLE = "data.source=table.csv"


@pytest.mark.parametrize(("l2", "cost", "digits"), [(1, 0.38376985909092365, 14), (3, 0.576051, 6)])
def test_the_courses_weights_give_the_courses_figures(l2, cost, digits):
    weights = f"train.initial_weights={shared('data/ex4weights.mat')}"
    _, metrics = untracked_run("experiment=ex4", weights, "train.max_iter=0", f"train.lambda={l2}")
    assert list(metrics) == ["train"]
    assert metrics["train"]["cost"] == pytest.approx(cost, abs=10**-digits / 2)
    assert metrics["train"]["unpenalised_cost"] == pytest.approx(0.2876291651613189, abs=1e-14)
    assert metrics["train"]["accuracy"] == 0.9752


def test_the_courses_weights_fit_the_default_order_of_outputs_too(digits):
    model = fitted(f"train.initial_weights={shared('data/ex4weights.mat')}", "train.max_iter=0")
    assert np.mean(model.predict(digits.X) == digits.y) == 0.9752


@pytest.mark.parametrize(("name", "published", "by"), [("ex3", 0.949, 0.004), ("ex4", 0.953, 0.01)])
def test_the_courses_exercises_reach_their_accuracy(digits, name, published, by):
    model = fitted(f"experiment={name}")
    assert model.labels.tolist() == [1, 2, 3, 4, 5, 6, 7, 8, 9, 0]
    assert np.mean(model.predict(digits.X) == digits.y) == pytest.approx(published, abs=by)


def test_the_courses_file_keeps_its_tens_and_shows_them_as_zero(digits):
    y = np.where(digits.y == 0, 10, digits.y)
    scipy.io.savemat("ex4data1.mat", {"X": digits.X[::5], "y": y[::5, None]})
    results, _ = untracked_run("data.source=ex4data1.mat")
    assert tl.load_model(results.model).predict(digits.X[:1]) == 10
    assert [row["class"] for row in read_csv(results / "per_class.csv")[:10]] == list("1234567890")


def test_deskewing_lifts_held_out_accuracy():
    results, metrics = untracked_run("data.deskew=true", "train.optimizer=lbfgs")
    assert (metrics["validation"]["accuracy"] + metrics["test"]["accuracy"]) / 2 > 0.955
    assert len(list((results.figures / "learning").iterdir())) == 4
    tiles = np.asarray(Image.open(results.figures / "hidden_layer.png"))
    assert np.median(tiles) == pytest.approx(128, abs=10)  # zero is mid-grey


def test_a_tables_scores_are_scikit_learns_and_its_scaling_is_the_training_splits():
    X, y = write_table(Path("table.csv"))
    results, metrics = untracked_run(TABLE, "train.lambda=5", "train.refit=false")
    model, splits = tl.load_model(results.model), load_prepared(results.data).splits.parts
    assert model.steps[-1].offset == pytest.approx(X[splits["train"]].mean(axis=0))
    assert model.inputs(X[splits["train"]], float).std(axis=0) == pytest.approx([1, 1, 1, 0])
    for name, split in splits.items():
        actual, said = y[split], model.predict(X[split])
        assert metrics[name]["accuracy"] == np.mean(actual == said)
        rows = [row for row in read_csv(results / "per_class.csv") if row["split"] == name]
        ours = [[float(row[score]) for row in rows] for score in ("precision", "recall")]
        assert np.allclose(ours, precision_recall_fscore_support(actual, said)[:2])
    assert "'=1+1" in {row["class"] for row in rows}


@pytest.mark.parametrize(("override", "scale"), [("data.seed=0", 255), ("data.scaling=none", 1)])
def test_pixels_are_scaled_unless_the_user_says_otherwise(digits, override, scale):
    np.savez("set.npz", X=(255 * digits.X[::20].clip(0, 1)).astype(np.uint8), y=digits.y[::20])
    model = fitted("data.source=set.npz", "train.max_iter=1", override)
    assert model.inputs(np.full((1, 400), 255), float) == pytest.approx(255 / scale)


def test_images_can_go_through_the_steps_for_tables(digits):
    np.savez("set.npz", X=digits.image.to_images(digits.X[::25])[:, ::2, ::2], y=digits.y[::25])
    results, _ = untracked_run("data.source=set.npz", "data.scaling=robust", "train.max_iter=1")
    assert (
        tl.load_model(results.model).network.layers[0] > 100
        and (results.figures / "hidden_layer.png").exists()
    )


def test_a_weight_column_and_class_weights_reach_the_objective():
    X, y, Y = blobs()
    np.savez("set.npz", X=X, y=y, w=np.arange(90) % 4)
    plain = "data.validation=0", "data.test=0", "data.scaling=none", "train.max_iter=5"
    model = fitted(
        "data.source=set.npz", "data.weight_column=w", "train.class_weight={2:5}", *plain
    )
    weights = np.arange(90) % 4 * np.where(y == 2, 5, 1)
    expected = tl.train(X, Y, (4, 25, 3), sample_weight=weights, max_iter=5)
    assert np.array_equal(tl.unroll(model.thetas), expected.params)


@pytest.mark.parametrize("name", ["model.npz", "model.mat"])
def test_initial_weights_mean_the_same_under_another_split(name):
    X, _ = write_table(Path("table.csv"))
    model = fitted(TABLE)
    model.save(name) if name.endswith("npz") else export(model, Path(name))
    again = fitted(TABLE, f"train.initial_weights={name}", "train.max_iter=0", "data.seed=1")
    assert again.predict_proba(X) == pytest.approx(model.predict_proba(X), abs=1e-5)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["model.hidden=9999999999"], "too large.*model.hidden"),
        (["train.initial_weights=wrong.mat"], "train.initial_weights: wrong.mat.*2 × 2.*25 × 5"),
        (["train.initial_weights=table.csv"], "table.csv.*holds no arrays"),
        (["train.class_weight={cat:2}"], "train.class_weight names the class 'cat'"),
        (["data.deskew=true"], "data.deskew needs images"),
        (["data.source=nan.npz"], "nan.npz.*NaN.*row 1, column 2"),
        (["data.source=wrong.mat"], "wrong.mat.*no labels"),
        (["data.source=absent.csv"], "absent.csv: No such file"),
    ],
)
def test_bad_input_is_named(overrides, message):
    write_table(Path("table.csv"))
    scipy.io.savemat("wrong.mat", {"Theta1": np.eye(2)})
    np.savez("nan.npz", X=[[1, np.nan], [3, 4]], y=[0, 1])
    with pytest.raises(tl.InputError, match=message):
        fitted(TABLE, *overrides)
