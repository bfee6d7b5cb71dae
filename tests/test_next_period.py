"""A model of dated rows does in the next period what its run reported.

benchmarks/next_period.py measures the same on real tables.
"""

from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from support import evaluated, fitted

from thetalab.model.export import export

QUICK = "experiment=table", "train.members=2", "train.max_iter=20", "train.averaging=0.9"


def deliveries(days, storm, rows_a_day=50):
    """About a tenth are late. In a storm, many more are."""
    rng = np.random.default_rng(days[0])
    day = np.repeat(days, rows_a_day)
    km = rng.normal(size=len(day))
    late = rng.random(len(day)) < 1 / (1 + np.exp(2.8 - km - 2 * np.isin(day, storm)))
    date = pd.Timestamp("2021-01-01") + pd.to_timedelta(day, "D")
    return pd.DataFrame({"date": date, "km": km.round(4), "label": late.astype(int)})


APRIL = deliveries(range(90, 120), storm=())


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("dated")):
        deliveries(range(90), storm=range(87, 90)).to_csv("dated.csv", index=False)
        return evaluated("data.source=dated.csv", *QUICK)


def test_the_saved_model_flags_as_many_rows_as_were_reported(run):
    flagged = run.fitted.model.predict(APRIL).mean()
    assert flagged == pytest.approx(run.answers["test"].predicted.mean(), rel=0.25)


def test_a_storm_on_the_last_days_does_not_set_the_level_of_the_probabilities(run):
    p = run.fitted.model.predict_proba(APRIL)[:, 1]
    assert p.mean() < 2 * APRIL.label.mean()


def test_three_months_teach_the_week_but_not_the_year(run):
    names = [feature.name for feature in run.model.features]
    assert "date: sine of week" in names and "date: sine of year" not in names


def test_a_trend_is_not_carried_beyond_the_last_day(run):
    model = run.fitted.model
    much_later = APRIL.assign(date=APRIL.date + pd.Timedelta(weeks=500))
    assert model.predict_proba(much_later) == pytest.approx(model.predict_proba(APRIL), abs=1e-5)


@pytest.fixture
def orders():
    """Two dates, and a column that only counts time."""
    rng = np.random.default_rng(0)
    ordered = pd.Timestamp("2010-01-01") + pd.to_timedelta(np.arange(0, 3000, 10), "D")
    wait = rng.integers(1, 60, 300)
    sent = ordered + pd.to_timedelta(wait, "D")
    columns = {"ordered": ordered, "sent": sent, "year": ordered.year, "price": rng.random(300)}
    frame = pd.DataFrame(columns | {"label": wait + rng.random(300)})
    frame[:200].to_csv("orders.csv", index=False)
    return frame[200:].drop(columns="label")


def test_a_later_rows_dates_and_year_move_back_together(orders):
    model = fitted("data.source=orders.csv", "data.scaling=none", "train.max_iter=0")
    days = orders[["ordered", "sent"]].to_numpy("datetime64[D]").astype(float)
    X = np.column_stack([days, orders.year, orders.price])
    ordered, sent, year, price = model.inputs(X, float).T[:4]
    assert ordered.max() <= days.min() and np.array_equal(sent - ordered, np.diff(days)[:, 0])
    assert year == pytest.approx(1970 + ordered / 365.25, abs=1.1)
    assert np.array_equal(price, orders.price)


def test_onnx_holds_the_trend_too(orders, tmp_path):
    model = fitted("data.source=orders.csv", "train.max_iter=20")
    export(model, tmp_path / "model.onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession("model.onnx")
    days = {k: orders[[k]].to_numpy("datetime64[D]").astype(float) for k in ("ordered", "sent")}
    inputs = days | {k: orders[[k]].to_numpy(float) for k in ("year", "price")}
    assert session.run(["label"], inputs)[0] == pytest.approx(model.predict(orders), rel=1e-3)
