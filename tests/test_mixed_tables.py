"""A table of every kind of column, from its file to the same answers wherever the model goes."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
from sklearn import metrics as sk
from support import evaluated, fitted, in_process, read_csv, read_json, shared, untracked_run

import thetalab as tl
from thetalab.figures.canvas import short
from thetalab.model.export import export
from thetalab.model.scoring import permutation_importance
from thetalab.network.examples import Examples
from thetalab.runs.prepared import load_prepared
from thetalab.tracking.served import Served

CLASSES = "data.source=houses.csv", "data.label_column=sold", "data.ignore_columns=[price]"
NUMBERS = "data.source=houses.csv", "data.label_column=price", "data.ignore_columns=[sold]"

pytestmark = pytest.mark.usefixtures("with_store", "without_pictures")


@pytest.fixture
def houses():
    rng, m = np.random.default_rng(0), 400
    wood = rng.choice(["oak", "pine", "silver birch"], m)
    area = rng.uniform(40, 160, m).round(1)
    price = 2000 * area + 80_000 * (wood == "oak") + rng.normal(0, 5000, m).round(2)
    frame = pd.DataFrame(
        {
            "Id": 100 + np.arange(m),
            "area": np.where(rng.random(m) < 0.05, np.nan, area),
            "rooms": rng.integers(1, 7, m),
            "wood": np.where(rng.random(m) < 0.03, None, wood),
            "street": [f"road {k}" for k in rng.geometric(0.1, m)],
            "garden": rng.choice(["yes", "no"], m),
            "price": price,
            "sold": np.where(price + rng.normal(0, 20_000, m) < 170_000, "yes", "no"),
        }
    )
    frame.to_csv("houses.csv", index=False)
    return pd.read_csv("houses.csv")


def careless(houses):
    """Other spellings, values that training never met, and gaps where it had none."""
    new = houses[:40].astype({"rooms": float})
    new.loc[:5, "wood"] = ["OAK", " pine ", "Silver  Birch", "teak", "?", None]
    new.loc[6:7, "street"], new.loc[8, "rooms"], new.loc[9, "garden"] = "new", np.nan, "YES"
    return new


def in_onnx(model, frame):
    export(model, Path("model.onnx"))
    session = pytest.importorskip("onnxruntime").InferenceSession("model.onnx")
    feed = {
        port.name: frame[[port.name]].fillna("").to_numpy(object)
        if port.type == "tensor(string)"
        else frame[[port.name]].to_numpy(float)
        for port in session.get_inputs()
    }
    return session.run(None, feed)


@pytest.mark.parametrize(
    "more",
    [
        [],
        ["model.threshold=0.2", "train.members=2"],
        ["data.scaling=robust", "data.bins=5", "train.members=2", "model.output=softmax"],
    ],
)
def test_python_onnx_and_the_served_model_agree_on_raw_rows(houses, more):
    fitted(*CLASSES, *more).save("model.npz")
    model, new = tl.load_model("model.npz"), careless(houses)
    said, p = model.predict(new), model.predict_proba(new)
    labels, probabilities = in_onnx(model, new)
    assert labels.tolist() == said.tolist() and np.allclose(probabilities, p, atol=1e-5)
    assert np.allclose(Served(model).predict(new, {"probabilities": True})[["no", "yes"]], p)
    assert said.tolist() == np.where(p[:, 1] >= (model.task.threshold or 0.5), "yes", "no").tolist()
    tidy = new[:3].assign(wood=["oak", "pine", "silver birch"])
    assert np.allclose(model.predict_proba(tidy), p[:3])
    assert np.allclose(model.predict_proba(new.iloc[0].to_dict()), p[:1], atol=1e-6)


def test_the_command_gives_a_submission_with_kept_columns_and_every_probability(houses):
    (model := fitted(*CLASSES)).save("model.npz")
    (new := careless(houses).drop(columns="sold")).to_csv("new.csv", index=False)
    flags = "--submission", "--keep", "price", "--all-probabilities"
    done = in_process("predict", "model.npz", "new.csv", *flags)
    printed = pd.read_csv(io.StringIO(done.stdout))
    assert list(printed) == ["Id", "sold", "price", "probability_no", "probability_yes"]
    assert printed[["Id", "price"]].equals(new[["Id", "price"]])
    assert printed.sold.tolist() == model.predict(new).tolist()
    assert np.allclose(printed.iloc[:, 3:], model.predict_proba(new), atol=1e-5)
    assert "such as 'teak'" in done.stderr and "'rooms' is missing in" in done.stderr


def test_a_price_is_a_regression_with_scikit_learns_scores_in_its_own_unit(houses):
    results, metrics = untracked_run(*NUMBERS, "train.optimizer=lbfgs", "train.refit=false")
    model, splits = tl.load_model(results.model), load_prepared(results.data).splits
    test, mean = houses.iloc[splits.test], houses.price[splits.train].mean()
    said = model.predict(test)
    assert metrics["test"]["rmse"] == pytest.approx(sk.root_mean_squared_error(test.price, said))
    assert metrics["test"]["baseline_rmse"] == pytest.approx(
        ((test.price - mean) ** 2).mean() ** 0.5
    )
    assert metrics["test"]["r2"] > 0.85 and read_csv(results / "per_class.csv") == []
    assert in_onnx(model, test)[0] == pytest.approx(said, rel=1e-5)
    pictures = {path.name for path in results.figures.rglob("*.png")}
    assert {"confusion.png", "mistakes.png", "predicted_vs_actual.png", "importance.png"} < pictures

    done = in_process("predict", results.model, "houses.csv")
    printed = [float(row["label"]) for row in csv.DictReader(done.stdout.splitlines())]
    assert printed == pytest.approx(model.predict(houses)) and "rmse" in done.stderr


def test_a_regressions_matrices_take_raw_features_and_give_raw_numbers(houses):
    (numbers := houses[["area", "rooms", "price"]].dropna()).to_csv("plain.csv", index=False)
    source = "data.source=plain.csv", "data.label_column=price"
    export(model := fitted(*source), Path("model.mat"))
    saved, ones = scipy.io.loadmat("model.mat"), np.ones(len(numbers))
    hidden = tl.sigmoid(np.c_[ones, numbers.area, numbers.rooms] @ saved["Theta1"].T)
    assert np.c_[ones, hidden] @ saved["Theta2"][0] == pytest.approx(
        model.predict(numbers), rel=1e-4
    )
    model.save("model.npz")
    for name in ("model.mat", "model.npz"):
        again = fitted(*source, f"train.initial_weights={name}", "train.max_iter=0", "data.seed=1")
        assert again.predict(numbers) == pytest.approx(model.predict(numbers), rel=1e-4)


def test_what_a_format_cannot_express_is_refused(houses):
    with pytest.raises(tl.InputError, match="cannot express"):
        export(fitted(*CLASSES), Path("model.mat"))
    assert not list(Path().glob("model.*"))


def test_onnx_takes_dates_as_days_and_amounts_bare(houses):
    days = houses.Id * 7919 % 300
    written = houses.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"))
    written.assign(fee="$" + houses.rooms.astype(str)).to_csv("houses.csv", index=False)
    model = fitted(*CLASSES, "data.split=random")
    assert "days since 1970" in " ".join(export(model, Path("model.onnx")))
    p = in_onnx(model, houses.assign(day=19723.0 + days, fee=houses.rooms))[1]
    assert np.allclose(p, model.predict_proba(pd.read_csv("houses.csv")), atol=1e-4)


def test_steps_learn_from_the_training_split_alone(houses):
    results, _ = untracked_run(*CLASSES, "train.max_iter=1")
    data, model = load_prepared(results.data), tl.load_model(results.model).scored
    X = model.inputs(data.dataset.X, float, data.splits.train)
    rows, inputs = (
        houses.iloc[data.splits.train],
        pd.DataFrame(X, columns=[f.name for f in model.features]),
    )
    area = rows.area.fillna(rows.area.median())
    assert np.allclose(inputs.area, (area - area.mean()) / area.std(ddof=0), atol=1e-5)
    assert np.array_equal(inputs["area: missing"], rows.area.isna())
    assert np.array_equal(inputs["wood: oak"], rows.wood == "oak")
    assert np.array_equal(inputs["street: other"], rows.street.map(rows.street.value_counts()) < 3)
    assert {"roc.png", "precision_recall.png", "calibration.png"} < {
        path.name for path in (results.figures / "diagnostics").iterdir()
    }


def test_thousands_of_values_do_not_blow_up_the_width():
    rng = np.random.default_rng(0)
    town = [f"town {k}" for k in rng.integers(3000, size=30_000)]
    pd.DataFrame({"town": town, "x": rng.random(30_000), "label": np.arange(30_000) % 2}).to_csv(
        "t.csv"
    )
    assert len(fitted("data.source=t.csv", "train.max_iter=0").features) <= 103


def test_the_weekday_and_the_season_of_a_date_can_be_learnt():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(
        np.random.default_rng(0).integers(1500, size=600), "D"
    )
    frame = pd.DataFrame(
        {"day": days, "label": (days.day_of_week > 4) | days.month.isin([6, 7, 8])}
    )
    frame.to_csv("days.csv", index=False)
    model = fitted("data.source=days.csv", "train.optimizer=lbfgs", "train.lambda=0.1")
    said = model.predict(pd.read_csv("days.csv")).astype(str)
    assert np.mean(said == frame.label.astype(str)) > 0.97


def test_importance_goes_by_the_files_columns(houses):
    model = fitted(*NUMBERS, "train.optimizer=lbfgs")
    X = model.inputs(
        tl.load_dataset("houses.csv", None, "price", ignore_columns=["sold"]).X, "float32"
    )
    rises = permutation_importance(model, Examples(X, model.task.targets(houses.price.to_numpy())))
    ranked = sorted(rises, key=lambda name: -rises[name].mean())
    assert ranked[:2] == ["area", "wood"] and len(ranked) == 5


def test_a_model_that_has_learnt_nothing_says_so(houses):
    verdict = {found.kind: found for found in evaluated(*CLASSES, "train.lambda=1e6").verdict}
    assert "never predicts 'yes'" in verdict["never_predicted"].message


def test_a_model_that_has_learnt_gets_no_warning(houses):
    verdict = evaluated(*CLASSES, "model.threshold=f1").verdict
    assert {found.severity for found in verdict} == {"note"}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ([*NUMBERS, "model.threshold=0.3"], "two classes"),
        ([*NUMBERS, "train.class_weight=balanced"], "needs classes"),
        ([*CLASSES, "model.threshold=auc"], "f1, accuracy"),
    ],
)
def test_a_key_that_does_not_suit_the_task_is_refused(houses, overrides, message):
    with pytest.raises(tl.InputError, match=message):
        fitted(*overrides)


@pytest.mark.parametrize("row", [0, 1, 2, 3])
def test_a_huge_cell_is_named_in_whichever_split_it_falls(houses, row):
    houses.assign(area=houses.area.mask(houses.index == row, 1e200)).to_csv(
        "houses.csv", index=False
    )
    with pytest.raises(tl.InputError, match=rf"row {row + 2} has 1e\+200 for area"):
        fitted(*CLASSES)


def test_a_huge_cell_is_named_at_prediction(houses):
    with pytest.raises(tl.InputError, match=r"example 1 has 1e\+60 for area"):
        fitted(*CLASSES).predict(houses.assign(area=1e60), force=True)


def test_a_regressions_sweep_ranks_by_the_chosen_metric(houses):
    swept = "train.lambda=1e4,0.1,0.11", "sweep.metric=mae", "sweep.jobs=1", "sweep.folds=2"
    done = in_process("sweep", *NUMBERS, *swept, "train.max_iter=20", "--out", "out")
    rows = read_csv(Path("out/summary.csv"))
    errors = [float(row["validation_mae_mean"]) for row in rows]
    assert errors == sorted(errors) and "validation mae" in done.stdout
    assert [row["too_close_to_call"] for row in rows] == ["False", "True", "False"]
    assert read_json(Path("out/best/metrics.json"))["test"]["r2"] > 0.7


def test_the_titanic_gives_a_submission():
    train, test = (shared(f"inputs/public/titanic-{part}.csv") for part in ("train", "test"))
    fitted(f"data.source={train}", "data.label_column=Survived").save("model.npz")
    printed = pd.read_csv(
        io.StringIO(in_process("predict", "model.npz", test, "--submission").stdout)
    )
    assert list(printed) == ["PassengerId", "Survived"] and len(printed) == 418
    assert np.mean(printed.Survived == (pd.read_csv(test).Sex == "female")) > 0.85


def test_names_in_any_script_are_told_apart():
    assert short("猫") != short("犬") and short("été λ") == "été λ"
    assert short("\U0010fffd") == "‹10FFFD›"


def test_a_column_of_many_values_survives_the_refit_and_onnx(without_pictures):
    rng = np.random.default_rng(0)
    shop = rng.permutation(6000) % 500
    y = np.where((rng.random(500) < 0.5)[shop] ^ (rng.random(6000) < 0.07), "yes", "no")
    frame = pd.DataFrame({"shop": [f"s{k}" for k in shop], "x": rng.random(6000), "label": y})
    frame.to_csv("shops.csv", index=False)
    folder, _ = untracked_run("data.source=shops.csv", "train.max_iter=20")
    said = (model := tl.load_model(folder.model)).predict(frame)
    assert np.mean(said == y) > 0.9
    assert in_onnx(model, frame)[0].tolist() == said.tolist()
