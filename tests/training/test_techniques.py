import numpy as np
import pytest
from sklearn.linear_model import RidgeCV
from support import blobs
from threadpoolctl import threadpool_limits

import thetalab as tl
from thetalab.base.arrays import ImageLayout
from thetalab.network.examples import Examples
from thetalab.network.objective import Network
from thetalab.training import train as loop
from thetalab.training.batches import batches_for
from thetalab.training.gradient_check import batch_check
from thetalab.training.linear_path import PENALTIES
from thetalab.training.members import held_out_rows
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


def test_dropout_keeps_the_mean_and_adds_the_known_variance():
    # One linear unit on inputs of 1, with weights of 1: its output is Σ mask, and 2J its square.
    f = tl.Objective(np.ones((20_000, 5)), np.full(20_000, 5), (5, 1), 0, output="linear")
    batches = batches_for(f, TrainOptions(input_dropout=0.2, batch_size="full"), InputLayout())
    cost, gradient = batches.on_batch(
        np.float32([0, 1, 1, 1, 1, 1]), np.arange(f.m), np.random.default_rng(1)
    )
    assert gradient[0] == pytest.approx(0, abs=0.03)
    assert 2 * cost == pytest.approx(5 * 0.2 / 0.8, rel=0.03)


def test_the_batches_of_a_pass_average_to_the_gradient_of_j():
    weights = np.arange(90) % 4
    f = tl.Objective(X, Y, LAYERS, 3, "float64", sample_weight=weights)
    batches = batches_for(f, TrainOptions(batch_size=30), InputLayout())
    x, rows = batches.start(None), np.split(np.arange(batches.m), [30, 60])
    total = sum(batches.on_batch(x, part, None)[1] for part in rows)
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
    batches = batches_for(f, settings, InputLayout(bins=2))
    x = np.random.default_rng(0).normal(size=batches.start(None).size)
    variance = np.mean((Y - RidgeCV(PENALTIES).fit(X[:, :2], Y).predict(X[:, :2])) ** 2)
    trained = batches.on_batch(x, np.arange(90), 1)[0]
    assert f.cost(batches.plain(x)) == pytest.approx(trained * variance, rel=1e-9)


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
    objective = network.objective(Examples(X, Y), settings.l2, settings.dtype)
    return loop.Training(objective, None, settings, layout=InputLayout(ImageLayout(2, 2)))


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
    monkeypatch.setattr(loop, "THREADED_FROM", 0)
    with threadpool_limits(2):
        assert np.array_equal(start().run(4).params, alone.params)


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
    [rows] = held_out_rows(Examples(X, Y), TrainOptions(**options))
    changed = X.copy()
    changed[rows] += 1
    first, second = (tl.train(A, Y, LAYERS, **options) for A in (X, changed))
    assert first.params == pytest.approx(second.params, abs=1e-5)
    assert first.validation_costs[0] != second.validation_costs[0]


def test_members_take_turns_and_hold_out_every_class():
    settings = TrainOptions(members=5, holdout=0.2)
    shares = held_out_rows(Examples(X, Y), settings)
    assert sorted(np.concatenate(shares)) == list(range(90))
    assert {tuple(np.bincount(y[rows])) for rows in shares} == {(6, 6, 6)}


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
