from pathlib import Path

import numpy as np
import pytest
from support import write_table

import thetalab as tl
from thetalab.sweep import plan
from thetalab.sweep.plan import Planner
from thetalab.sweep.space import Space


def space(*overrides):
    return Space(overrides)


def trials(*overrides):
    if not Path("table.csv").exists():
        write_table(Path("table.csv"), m=3000)
    found = space("data.source=table.csv", *overrides)
    return Planner().trials(found.extremes() if found.is_search else found.points())


@pytest.mark.parametrize(
    ("override", "values"),
    [
        ("model.hidden=range(5,20,5)", ["5", "10", "15"]),
        ("model.hidden=[5],[5,3]", ["5", "[5,3]"]),
        ("train.lambda=1e-4,1", ["0.0001", "1"]),
        ("data=glob(*,exclude=mnist)", ["digits", "fashion"]),
        ("data.deskew=true,false", ["true", "false"]),
        ("data.source='a b.csv',c.csv", ["a b.csv", "c.csv"]),
    ],
)
def test_hydras_syntax(override, values):
    assert [
        value for point in space(override).points() for value in point.values.values()
    ] == values


def test_the_default_grid_and_named_sweeps_give_way_to_the_command_line():
    assert len(space().points()) == 36
    assert list(space("model.hidden=7").axes) == ["train.lambda", "train.max_iter"]
    assert {
        p.config.train.max_iter for p in space("sweep=lambda", "train.max_iter=9").points()
    } == {9}
    assert "model.hidden" not in space("model.kind=one_vs_all").axes
    assert space("sweep=search").is_search
    assert "train.weight_decay" in space("experiment=table").axes


@pytest.mark.parametrize(
    ("key", "whole"), [("train.members", True), ("data.bins", True), ("train.lambda", False)]
)
def test_a_search_knows_whole_numbers_by_the_keys_type(key, whole):
    tried = []

    def record(proposed):
        tried.extend(float(point.values[key]) for (point,) in proposed)
        return [0.0] * len(proposed)

    space(f"{key}=interval(2,9)", "sweep.trials=4").search(record)
    assert len(tried) == 4 and all(value.is_integer() for value in tried) == whole


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["train.lambda=1,-1"], "train.lambda"),
        (["train.lambda=interval(-1,1)"], "train.lambda"),
        (["train.lambda=tag(log,interval(0,1))"], "above 0"),
        (["model.hidden=5,9999999999"], "too large"),
        (["train.seed=range(10000000000)"], "limit is 5,000"),
        (["train.seed=range(100)", "model.hidden=range(1,100)"], "9,900 trials"),
        (["train.seed=range(0)"], "no values"),
        (["sweep.jobs=1,2"], "cannot be swept"),
        (["train.seed=0,1", "sweep.folds=2000"], "too few examples"),
    ],
)
def test_a_bad_sweep_is_refused_before_it_runs(overrides, message):
    with pytest.raises(tl.InputError, match=message):
        trials(*overrides)


def test_a_trials_key_follows_its_data_and_code_and_not_its_sweep(monkeypatch):
    (key,) = {trial.key for trial in trials("train.lambda=1,1.0")}
    assert key in {trial.key for trial in trials("model.hidden=25,50", "sweep.jobs=1")}
    with monkeypatch.context() as patch:
        patch.setattr(plan, "code_digest", lambda *more: "edited")
        assert key != trials("train.lambda=1,2")[0].key
    write_table(Path("table.csv"), m=2999)
    assert key != trials("train.lambda=1,2")[0].key


def test_folds_hold_out_each_row_once_and_fit_their_own_steps():
    folds = trials("train.lambda=1,1.0", "sweep.folds=3")
    data, held_out = folds[0].data, np.concatenate([fold.rows.validation for fold in folds])
    assert sorted([*held_out, *data.splits.test]) == list(range(3000))
    for fold in folds:
        inputs = data.encoder(fold.config, fold.rows.train).inputs(data.dataset.X, float)
        assert inputs[fold.rows.train].mean(axis=0) == pytest.approx(0, abs=1e-9)


def test_rows_are_spared_for_validation_where_the_recipe_has_none():
    rows = trials("data.validation=0")[0].rows
    assert len(rows.validation) == 510 and not set(rows.validation) & set(rows.train)


def test_fractions_that_come_to_the_same_number_of_rows_are_trained_once():
    planned = trials("train.fraction=0.0001,0.0002,0.5", "train.seed=0,1")
    assert [trial.values["train.fraction"] for trial in planned] == ["0.0001"] * 2 + ["0.5"] * 2


def test_a_regression_is_not_ranked_by_a_cost_in_each_trials_own_unit():
    (trial,) = trials("data.label_column=length", "train.lambda=1,1.0", "sweep.metric=cost")
    assert trial.metric.name == "rmse"


def test_a_project_can_name_its_own_default_sweep():
    assert "train.fraction" in space("sweep.default=learning_curve").axes
