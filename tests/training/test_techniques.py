from copy import deepcopy

import numpy as np
import psutil
import pytest
from sklearn.linear_model import RidgeCV
from support import blobs, command_of
from threadpoolctl import threadpool_limits

import thetalab as tl
from thetalab.base.arrays import ImageLayout
from thetalab.base.errors import DivergenceError
from thetalab.network import backprop
from thetalab.network.architecture import Network
from thetalab.network.examples import Examples
from thetalab.training import crew
from thetalab.training import train as loop
from thetalab.training.batches import Batches
from thetalab.training.gradcheck import batch_check
from thetalab.training.holdout import held_out_rows
from thetalab.training.linear_path import PENALTIES, ridge
from thetalab.training.member import Member
from thetalab.training.options import InputLayout, TrainOptions

X, y, Y = blobs()
LAYERS = (4, 8, 6, 3)
ADAM = {"optimizer": "adam", "dtype": "float64"}
TERMS = {"dropout": 0.3, "input_dropout": 0.2, "gates": 0.01, "directions": 3, "linear_path": True}
EVERYTHING = TERMS | {"weight_decay": 0.1, "averaging": 0.9, "warp": 0.3, "mirror": True}
EVERYTHING |= {"schedule": "cosine", "schedule_length": 12, "batch_size": "auto"}
EVERYTHING |= {"members": 3, "holdout": 0.2, "early_stopping": True, "patience": 3}


def outputs(params, layers, X, activation="relu"):
    return Network(layers, activation, "linear").values(tl.roll(params, layers), X)


@pytest.mark.parametrize(
    ("activation", "output"), [("sigmoid", "sigmoid"), ("tanh", "softmax"), ("relu", "linear")]
)
def test_the_gradient_check_covers_every_term(activation, output):
    smoothing = 0 if output == "linear" else 0.1
    settings = TrainOptions(**ADAM, **TERMS, label_smoothing=smoothing)
    assert batch_check(Network((30, 20, 10, 3), activation, output), settings).passed


def test_the_check_finds_errors_that_pass_through_dropped_units(monkeypatch):
    right = backprop.backward
    monkeypatch.setattr(backprop, "backward", lambda *arguments: right(*arguments[:-1]))
    check = batch_check(Network((4, 8, 3), "relu", "softmax"), TrainOptions(dropout=0.5))
    assert check.wrong == ("layer 1 weights", "layer 1 biases")


def test_dropout_keeps_the_mean_and_adds_the_known_variance():
    # One linear unit on inputs of 1, with weights of 1: its output is Σ mask, and 2J its square.
    f = tl.Objective(np.ones((20_000, 5)), np.full(20_000, 5), (5, 1), 0, output="linear")
    batches = Batches(f, TrainOptions(input_dropout=0.2, batch_size="full"), InputLayout())
    cost, gradient = batches.on_batch(np.float32([0, 1, 1, 1, 1, 1]), np.arange(f.m), 1)
    assert gradient[0] == pytest.approx(0, abs=0.03)
    assert 2 * cost == pytest.approx(5 * 0.2 / 0.8, rel=0.03)


def test_the_batches_of_a_pass_average_to_the_gradient_of_j():
    weights = np.arange(90) % 4
    f = tl.Objective(X, Y, LAYERS, 3, "float64", sample_weight=weights)
    batches = Batches(f, TrainOptions(batch_size=30), InputLayout())
    x, rows = batches.start(None), np.split(np.arange(batches.m), [30, 60])
    total = sum(batches.batch_gradient(x, part).copy() for part in rows)
    assert total * 30 / batches.m == pytest.approx(f(x)[1], abs=1e-12)


def test_decay_the_cosine_schedule_and_averaging_follow_their_rules():
    f = tl.Objective(X, Y, LAYERS, 0, "float64")
    x = mean = start = np.sin(np.arange(115))
    is_weight = tl.unroll(
        [np.ones_like(t) * (np.arange(t.shape[1]) > 0) for t in tl.roll(x, LAYERS)]
    )
    v = s = 0
    for t in range(1, 61):
        done, g = (t - 0.5) / 60, f(x)[1]
        rate = 0.05 * min(20 * done, np.cos(np.pi * done / 2) ** 2)
        v, s = 0.9 * v + 0.1 * g, 0.999 * s + 0.001 * g * g
        step = v / (1 - 0.9**t) / (np.sqrt(s / (1 - 0.999**t)) + 1e-8)
        x = x - rate * (step + 0.3 * is_weight * x)
        kept = min(0.8, t / (t + 4))
        mean = kept * mean + (1 - kept) * x
    options = {"schedule": "cosine", "schedule_length": 60, "weight_decay": 0.3, "averaging": 0.8}
    options |= {"learning_rate": 0.05, "batch_size": "full", "max_iter": 99}
    result = tl.train(X, Y, LAYERS, 0, initial=start, **ADAM, **options)
    assert result.params == pytest.approx(mean, abs=1e-10)
    assert (len(result.costs), result.stop_reason) == (60, "schedule_ended")


def test_smoothed_labels_are_what_a_converged_network_predicts():
    options = {"output": "softmax", "label_smoothing": 0.3, "dtype": "float64"}
    result = tl.train(np.eye(3), np.eye(3), (3, 3), 0, optimizer="lbfgs", **options)
    h = np.exp(outputs(result.params, (3, 3), np.eye(3)))
    assert h / h.sum(axis=1) == pytest.approx(0.1 + 0.7 * np.eye(3), abs=1e-5)


@pytest.mark.parametrize("hidden", [(9,), (9, 8, 7)])
def test_the_plain_network_computes_what_was_trained(hidden):
    f = tl.Objective(X + 5, Y, (4, *hidden, 3), 0, "float64", activation="relu", output="linear")
    settings = TrainOptions(gates=1e-300, directions=3, linear_path=True, batch_size="full")
    batches = Batches(f, settings, InputLayout(ramps=2))
    x = np.random.default_rng(0).normal(size=batches.start(None).size)
    line = ridge(X[:, :2], f.Y, np.ones(90))[0]
    variance = np.mean((Y - line[:, 0] - X[:, :2] @ line[:, 1:].T) ** 2)
    trained = batches.on_batch(x, np.arange(90), 1)[0]
    assert f.cost(batches.plain(x)) == pytest.approx(trained * variance, rel=1e-9)


@pytest.mark.parametrize("n", [20, 70])
def test_the_linear_path_is_scikit_learns_ridge_regression(n):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(3, size=(60, n)), rng.uniform(0.2, 2, 60)
    y = X[:, 0] + rng.normal(size=60)
    theirs = RidgeCV(PENALTIES).fit(X, y, weights / weights.mean())
    assert PENALTIES[0] < theirs.alpha_ < PENALTIES[-1]
    assert ridge(X, y[:, None], weights)[0][0] == pytest.approx(
        np.r_[theirs.intercept_, theirs.coef_]
    )


def test_a_linear_path_follows_a_line_far_beyond_the_examples():
    far, layers = np.array([[30.0, 0, 0, 0]]), (4, 16, 1)
    options = {"activation": "relu", "output": "linear", "weight_decay": 1, **ADAM}
    with_path, without = (
        outputs(tl.train(X, X[:, 0], layers, 0, linear_path=on, **options).params, layers, far)
        for on in (True, False)
    )
    assert with_path.item() == pytest.approx(30, rel=0.01) != without.item()


def test_gates_shut_out_inputs_that_say_nothing():
    noisy = np.c_[X, np.random.default_rng(5).normal(size=(90, 20))]
    options = {"gates": 0.03, "learning_rate": 0.02, "max_iter": 150, "averaging": 0.9}
    result = tl.train(noisy, Y, (24, 8, 3), 0, weight_decay=0.3, **ADAM, **options)
    sizes = np.linalg.norm(tl.roll(result.params, (24, 8, 3))[0][:, 1:], axis=0)
    assert np.median(sizes[4:]) < 0.01 * sizes[:4].max()


def start(**options):
    settings = TrainOptions(optimizer="adam", **EVERYTHING | options)
    network = Network((4, 9, 8, 3), "relu", "linear")
    return loop.Training(
        network, Examples(X, Y), None, settings, layout=InputLayout(ImageLayout(2, 2))
    )


def test_a_checkpoint_resumes_exactly_and_a_seed_repeats():
    whole = start().run(12)
    for cut in (1, 5):
        first, second = start(), start()
        assert np.array_equal(first.run(cut).costs, whole.costs[:cut])
        second.restore({key: np.asarray(value) for key, value in first.state().items()})
        resumed = second.run(12)
        assert np.array_equal(resumed.params, whole.params)
        assert np.array_equal(resumed.validation_costs, whole.validation_costs)
    others = [*whole.members, *start(seed=1).run(12).members]
    assert len({member.tobytes() for member in others}) == 6


def test_members_on_threads_give_the_same_result(monkeypatch):
    with threadpool_limits(1):
        alone = start().run(4)
    monkeypatch.setattr(crew, "THREADED_FROM", 0)
    with threadpool_limits(2):
        assert np.array_equal(start().run(4).params, alone.params)


@pytest.fixture
def steps_here(monkeypatch):
    """Workers start after the first iteration. This lists the iterations that they do not make."""
    steps, advance, before = [], Member.advance, psutil.Process().children()
    monkeypatch.setattr(crew, "WORKERS_FROM", 0)
    monkeypatch.setattr(Member, "advance", lambda self: (steps.append(self), advance(self)))
    yield steps
    assert set(psutil.Process().children()) <= set(before)


def test_members_in_worker_processes_go_through_the_same_states(steps_here):
    def states(cores):
        training, seen = start(), []
        with threadpool_limits(cores):
            training.run(12, lambda step: seen.append(deepcopy(training.state())) or len(seen) == 8)
            assert len(steps_here) == 3 or cores == 1
            return seen, vars(training.run(12))

    np.testing.assert_equal(states(2), states(1))


def test_training_goes_on_when_its_workers_are_killed(steps_here):
    def kill(step):
        if step.iteration == 3:
            for child in psutil.Process().children():
                if crew.__name__ in command_of(child):
                    child.kill()

    options = {"members": 3, "max_iter": 40, **ADAM}
    with threadpool_limits(2):
        hit = tl.train(X, Y, LAYERS, callback=kill, **options)
    assert 3 < len(steps_here) <= 3 * 38
    with threadpool_limits(1):
        np.testing.assert_equal(vars(hit), vars(tl.train(X, Y, LAYERS, **options)))


def test_an_error_in_a_worker_is_raised_here(steps_here):
    options = {"optimizer": "sgd", "learning_rate": 1.5, "momentum": 0, "batch_size": "full"}
    with threadpool_limits(2), pytest.raises(DivergenceError, match="by iteration [2-9]"):
        tl.train(X / X.std() / 2, y, (4, 1), output="linear", members=2, **options)


def test_cost_rows_estimates_the_cost_and_changes_no_weight():
    X, _, Y = blobs(2000)
    exact, whole, sampled = (
        tl.train(X, Y, LAYERS, max_iter=3, cost_rows=rows, **ADAM) for rows in (None, 2000, 400)
    )
    np.testing.assert_allclose(sampled.params, exact.params, rtol=1e-9)
    np.testing.assert_allclose(whole.costs, exact.costs, rtol=1e-9)
    assert 1e-6 < abs(sampled.cost / exact.cost - 1) < 0.1
    assert sampled.cost == sampled.costs[-1]


@pytest.mark.parametrize("passes", [0, 1])
def test_plain_descent_reports_the_exact_cost_of_many_examples(passes):
    X, _, Y = blobs(12_000)
    result = tl.train(X, Y, LAYERS, max_iter=passes, **ADAM)
    assert result.cost == tl.Objective(X, Y, LAYERS, 1, "float64").cost(result.params)


def test_the_first_member_is_the_single_network_and_the_cost_is_exact():
    X, _, Y = blobs(1500)
    single, several = (
        tl.train(X, Y, LAYERS, members=n, dropout=0.1, max_iter=2, **ADAM) for n in (1, 3)
    )
    assert np.array_equal(several.members[0], single.params)
    f = tl.Objective(X, Y, LAYERS, 1, "float64")
    assert several.cost == pytest.approx(np.mean([f.cost(x) for x in several.members]))


@pytest.mark.parametrize("optimizer", ["lbfgs", "adam"])
def test_a_member_never_learns_from_the_rows_that_it_holds_out(optimizer):
    options = {"holdout": 0.2, "early_stopping": True, "max_iter": 1, "optimizer": optimizer}
    [rows] = held_out_rows(Examples(X, Y), TrainOptions(**options), None)
    changed = X.copy()
    changed[rows] += 1
    first, second = (tl.train(A, Y, LAYERS, **options) for A in (X, changed))
    assert first.params == pytest.approx(second.params, abs=1e-5)
    assert first.validation_costs[0] != second.validation_costs[0]


def test_members_take_turns_and_hold_out_every_class_and_whole_groups():
    settings = TrainOptions(members=5, holdout=0.2)
    shares = held_out_rows(Examples(X, Y), settings, None)
    assert sorted(np.concatenate(shares)) == list(range(90))
    assert {tuple(np.bincount(y[rows])) for rows in shares} == {(6, 6, 6)}
    groups = np.arange(90) // 9
    for rows in held_out_rows(Examples(X, Y), settings, groups):
        assert len(rows) == 18 and len(set(groups[rows])) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"optimizer": "cg", "dropout": 0.1}, "dropout cannot work with optimizer=cg.*line search"),
        ({"optimizer": "lbfgs", "weight_decay": 0.1}, "line search"),
        ({"optimizer": "cg", "averaging": 0.9}, "line search"),
        ({"schedule": "cosine"}, "needs schedule_length"),
        ({"rotation": 10}, "image_shape"),
        ({"rotation": 10, "image_shape": (3, 3)}, "image_shape"),
        ({"handwriting": 10}, "like MNIST"),
        ({"output": "linear", "label_smoothing": 0.1}, "for classes"),
        ({"output": "linear", "linear_path": True}, "relu"),
        ({"directions": 2, "initial": np.zeros(115)}, "throw part of them away"),
        ({"members": 2, "initial": np.zeros(115)}, "for each of them"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(options, message):
    with pytest.raises(tl.InputError, match=message):
        tl.train(X, Y, LAYERS, **ADAM | options)
