from pathlib import Path

import numpy as np
import pytest
from support import write_table

import thetalab as tl
from thetalab.sweep import plan
from thetalab.sweep.plan import Planner
from thetalab.sweep.ranking import Outcome, compared, verdict
from thetalab.sweep.space import Space
from thetalab.tasks.metrics import Answers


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
    assert space("sweep=search").axes["model.hidden"].whole
    assert "train.weight_decay" in space("experiment=table").axes


@pytest.mark.parametrize(
    ("key", "whole"), [("train.members", True), ("data.bins", True), ("train.lambda", False)]
)
def test_a_search_knows_whole_numbers_by_the_keys_type(key, whole):
    assert space(f"{key}=interval(1,9)").axes[key].whole == whole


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


def outcome(trial, accuracy):
    """Of 1,000 rows, the same ones are hard for every trial."""
    right = np.arange(1000) < 1000 * accuracy
    answers = Answers(np.ones(1000, int), right.astype(int), 0, units=np.arange(1000))
    return Outcome.of(trial, {"validation": {"accuracy": accuracy, "cost": 1}}, answers)


def test_repeats_are_averaged_and_a_small_gap_is_too_close_to_call():
    accuracies = [0.93, 0.95, 0.96, 0.89, 0.85, 0.87]
    planned = trials("train.lambda=1,2,3", "train.seed=0,1")
    winner, second, third = compared(map(outcome, planned, accuracies))
    assert (winner.name, winner.best) == ("lambda=1", planned[1])
    assert (winner.mean(), winner.spread()) == pytest.approx((0.94, 0.02 / 2**0.5))
    assert winner.margin() == pytest.approx(1.96 * (0.94 * 0.06 / 1000) ** 0.5, rel=0.1)
    assert (second.gap[0], third.gap[0]) == pytest.approx((0.015, 0.08))
    assert second.is_close and not third.is_close


def test_a_winner_that_lacks_its_failed_repeats_is_said_to():
    lucky, failed, *others = trials(*(axes := ("train.lambda=1,2", "train.seed=0,1")))
    outcomes = [outcome(lucky, 0.95), Outcome(failed, error="it diverged")]
    settings = compared([*outcomes, *(outcome(trial, 0.9) for trial in others)])
    assert "Only 1 of the best's 2 trials finished" in verdict(space(*axes), settings, {}, 1)[-1]


@pytest.mark.parametrize(
    ("axis", "accuracies", "further"),
    [
        ("model.hidden=25,50,100", [0.8, 0.85, 0.9], "model.hidden=100,200,400"),
        ("train.lambda=0.1,1,10", [0.9, 0.85, 0.8], "train.lambda=0.1,0.01,0.001"),
        ("model.hidden=25,50,100", [0.8, 0.9, 0.85], None),
        ("model.hidden=25,50,100", [0.898, 0.899, 0.9], None),
        ("train.fraction=0.25,0.5,1", [0.8, 0.85, 0.9], None),
    ],
)
def test_a_clear_trend_to_an_edge_gives_the_command_that_looks_further(axis, accuracies, further):
    last = verdict(space(axis), compared(map(outcome, trials(axis), accuracies)), {}, 0)[-1]
    assert last.endswith(f" {further}") if further else "further" not in last
