"""What a sweep concludes from given answers. benchmarks/effects.py does this with real networks."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from support import read_csv, write_table

from thetalab.sweep.effects import effects_of
from thetalab.sweep.plan import Planner
from thetalab.sweep.ranking import Outcome, compared, ranked
from thetalab.sweep.space import Space
from thetalab.sweep.summary import write_effects
from thetalab.sweep.verdict import verdict
from thetalab.tasks.metrics import Answers

GRID = "model.hidden=5,10", "train.lambda=1,2,3,4"


@cache
def planned(*axes):
    write_table(Path("table.csv"))
    space = Space(["data.source=table.csv", *axes])
    return space, Planner().trials(space.points())


def outcome(trial, accuracy, difficulty=None):
    """A trial that gets the easiest rows right. By default, all trials find the same ones easy."""
    difficulty = (np.arange(1000) + 0.5) / 1000 if difficulty is None else difficulty
    right = (difficulty < accuracy).astype(int)
    answers = Answers(np.ones_like(right), right, 0, units=np.arange(len(right)))
    return Outcome.of(trial, {"validation": {"accuracy": right.mean(), "cost": 1}}, answers)


def settings_of(axes, accuracies):
    """An accuracy of None is a failed trial."""
    pairs = zip(planned(*axes)[1], np.ravel(accuracies), strict=True)
    return compared(outcome(t, a) if a else Outcome(t, error="it diverged") for t, a in pairs)


def findings(axes, accuracies, failures=0):
    """The verdict's findings by their kinds. Of several, the first."""
    settings = settings_of(axes, accuracies)
    found = verdict(planned(*axes)[0], settings, effects_of(settings), {}, failures)
    return {each.kind: next(f for f in found if f.kind == each.kind) for each in found}


def test_repeats_are_averaged_and_a_small_difference_is_too_close_to_call():
    axes = "train.lambda=1,2,3", "train.seed=0,1"
    winner, second, third = settings_of(axes, [0.93, 0.95, 0.96, 0.89, 0.85, 0.87])
    assert (winner.name, winner.best) == ("lambda=1", planned(*axes)[1][1])
    assert (winner.mean(), winner.spread("validation_accuracy")) == pytest.approx(
        (0.94, 0.02 / 2**0.5)
    )
    assert winner.margin() == pytest.approx(1.96 * (0.94 * 0.06 / 1000) ** 0.5, rel=0.1)
    assert (second.gap.size, third.gap.size) == pytest.approx((0.015, 0.08))
    assert second.is_close and not third.is_close


def test_a_tie_goes_to_the_lower_cost_however_the_means_are_rounded():
    trials = planned("train.lambda=1,2", "train.seed=0,1")[1]
    scores = [(0.1, 9), (0.2, 9), (0.15, 1), (0.15, 1)]  # in floating point, 0.1 + 0.2 > 0.3
    outcomes = [
        Outcome.of(trial, {"validation": {"accuracy": accuracy, "cost": cost}})
        for trial, (accuracy, cost) in zip(trials, scores, strict=True)
    ]
    assert ranked(outcomes)[0].name == "lambda=2"


def test_an_effect_is_the_mean_difference_from_the_best_value():
    settings = settings_of(GRID, [[0.80, 0.81, 0.80, 0.79], [0.90, 0.90, 0.89, 0.89]])
    write_effects(Path("effects.csv"), effects_of(settings), {}, settings[0].metric)
    rows = read_csv(Path("effects.csv"))
    effects = {(row["key"], row["value"]): float(row["effect"]) for row in rows}
    assert list(effects.values()) == pytest.approx([-0.095, 0, -0.005, 0, -0.01, -0.015])
    assert all(float(r["low"]) <= float(r["effect"]) <= float(r["high"]) for r in rows)


def test_the_verdict_leads_with_the_axis_that_matters():
    found = findings(GRID, [[0.8, 0.801, 0.8, 0.8], [0.9, 0.9, 0.9, 0.9]])
    assert list(found)[:2] == ["effect", "no_effect"]
    assert found["effect"].message == (
        "Hidden size matters most: 10 beats 5 by 9.98 points (8.12 to 11.83)."
    )
    assert found["no_effect"].message.startswith("λ makes no clear difference among 1, 2, 3, 4")


def test_one_ruinous_setting_does_not_hide_another_axiss_effect():
    settings = settings_of(GRID, [[0.8, 0.8, 0.8, 0.1], [0.9, 0.9, 0.9, 0.1]])
    assert effects_of(settings)["model.hidden"][0].is_clear


def test_a_value_gains_nothing_from_the_failure_of_its_worst_setting():
    settings = settings_of(GRID, [[0.8, 0.8, 0.8, None], [0.85, 0.85, 0.85, 0.1]])
    assert effects_of(settings)["model.hidden"][0].best == "10"


def test_it_says_where_the_best_value_depends_on_another_axis():
    found = findings(GRID, [[0.9, 0.9, 0.9, 0.7], [0.8, 0.8, 0.8, 0.85]])
    assert "hidden may depend on train.lambda: where that is 4, 10 beats 5" in (
        found["interaction"].message
    )


def test_effects_that_only_differ_in_size_are_no_interaction():
    assert "interaction" not in findings(GRID, [[0.9, 0.8, 0.7, 0.6], [0.95, 0.9, 0.85, 0.8]])


@pytest.mark.parametrize(("seeds", "is_doubted"), [("0", True), ("0,1,2", False)])
def test_an_effect_is_doubted_where_luck_cannot_be_measured(seeds, is_doubted):
    accuracies = np.repeat([0.8, 0.9], 1 if is_doubted else 3)
    found = findings(("model.hidden=5,10", f"train.seed={seeds}"), accuracies)
    assert (found["effect"].severity == "caveat") == is_doubted
    assert ("check it with train.seed=0,1,2" in found["effect"].message) == is_doubted


def test_the_cheapest_setting_that_is_not_clearly_worse_is_named():
    found = findings(("model.hidden=5,10,20",), [0.8, 0.899, 0.9])
    assert "is hidden=10. It takes 51% of the work" in found["cheapest"].message


@pytest.mark.parametrize("others", ["train.seed=0,1,2", "train.lambda=1,2,3,4"])
def test_an_axis_with_no_effect_seldom_matters_though_luck_outweighs_the_rows(others):
    _, trials = planned("model.hidden=5,10,20", others)
    rng = np.random.default_rng(0)
    claims = 0
    for _ in range(100):
        rows = rng.random(500)
        lucks = {trial.path: rng.normal(0.8, 0.04) for trial in trials}
        settings = ranked(outcome(trial, lucks[trial.path], rows) for trial in trials)
        claims += any(effect.is_clear for effect in effects_of(settings)["model.hidden"])
    assert claims <= 8


def test_a_winner_that_lacks_its_failed_repeats_is_said_to():
    found = findings(("train.lambda=1,2", "train.seed=0,1"), [0.95, None, 0.9, 0.9], failures=1)
    assert found["partial_winner"].message.startswith("Only 1 of the winner's 2 trials finished")


@pytest.mark.parametrize(
    ("axis", "accuracies", "further"),
    [
        ("model.hidden=25,50,100", [0.8, 0.85, 0.9], "model.hidden=100,200,400"),
        ("train.lambda=0.1,1,10", [0.9, 0.85, 0.8], "train.lambda=0.1,0.01,0.001"),
        ("model.hidden=25,50,100", [0.8, 0.9, 0.85], None),
        ("model.hidden=25,50,100", [0.8, 0.899, 0.9], None),
        ("train.fraction=0.25,0.5,1", [0.8, 0.85, 0.9], None),
    ],
)
def test_a_clear_gain_at_an_edge_gives_the_command_that_looks_further(axis, accuracies, further):
    found = findings((axis,), accuracies)
    assert (found["further"].message.split()[-1] if "further" in found else None) == further


@pytest.mark.parametrize("secret", ["hunter2", "hunter2,hunter3"])
def test_no_secret_of_the_users_reaches_the_verdict(secret):
    found = findings(("model.hidden=25,50,100", f"+db.password={secret}"), [0.8, 0.85, 0.9])
    assert "further" in found
    assert not any("hunter" in finding.message for finding in found.values())
