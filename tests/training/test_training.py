import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from support import blobs

import thetalab as tl
from thetalab.network.examples import Examples
from thetalab.network.objective import Network
from thetalab.optimize import lbfgs
from thetalab.training.options import TrainOptions
from thetalab.training.train import Training

OPTIMIZERS = ["cg", "lbfgs", "sgd", "adam"]
X, y, Y = blobs()
LAYERS = (4, 6, 3)


def accuracy(params, layers, data):
    z = Network(layers, "sigmoid", "sigmoid").values(tl.roll(params, layers), data.X)
    return np.mean(z.argmax(axis=1) == data.y)


def test_fifty_iterations_do_what_the_courses_do(digits):
    layers = (400, 25, 10)
    results = [tl.train(digits.X, np.eye(10)[digits.y], layers, seed=seed) for seed in range(5)]
    assert np.median([result.cost for result in results]) <= 0.5
    assert max(result.evaluations for result in results) <= 90
    scores = [accuracy(result.params, layers, digits) for result in results]
    assert np.median(scores) == pytest.approx(0.953, abs=0.01)
    assert {(len(result.costs), result.stop_reason) for result in results} == {(50, "max_iter")}


def test_lbfgs_reaches_in_sixty_iterations_what_the_course_does_in_four_hundred(digits):
    Y, layers = np.eye(10)[digits.y], (400, 25, 10)
    result = tl.train(digits.X, Y, layers, optimizer="lbfgs", max_iter=60)
    assert result.cost < 0.325
    exact = tl.Objective(digits.X, Y, layers, 1, "float64").cost(result.params)
    assert result.cost == pytest.approx(exact, rel=1e-6)


def test_a_head_start_gives_lbfgs_a_lower_cost_and_no_poorer_minimum(digits, monkeypatch):
    # With the whole λ on a sample, this network's weights would all go to 0, and stay there.
    arguments = digits.X, np.eye(10)[digits.y], (400, 25, 25, 10), 10
    rehearsed = tl.train(*arguments, optimizer="lbfgs", max_iter=60)
    monkeypatch.setattr(lbfgs, "ITERATIONS", 0)
    plain = tl.train(*arguments, optimizer="lbfgs", max_iter=60)
    assert rehearsed.costs[9] < plain.costs[17] and rehearsed.cost < 1.01 * plain.cost


def test_a_head_start_leaves_trained_weights_and_early_stopping_alone(monkeypatch):
    X, _, Y = blobs(2000)
    trained = tl.train(X, Y, (4, 8, 3), optimizer="lbfgs", max_iter=100).params

    def both():
        for options in ({"initial": trained}, {"early_stopping": True, "validation": (X, Y)}):
            yield tl.train(X, Y, (4, 8, 3), optimizer="lbfgs", max_iter=3, **options).params

    rehearsed = list(both())
    monkeypatch.setattr(lbfgs, "ITERATIONS", 0)
    assert np.array_equal(rehearsed, list(both()))


def test_converged_one_vs_all_has_the_known_cost_and_accuracy(digits):
    options = {"optimizer": "lbfgs", "dtype": "float64", "max_iter": 300}
    result = tl.train(digits.X, np.eye(10)[digits.y], (400, 10), 0.1, **options)
    assert result.cost == pytest.approx(0.4161386846, abs=1e-9)
    assert accuracy(result.params, (400, 10), digits) == 0.9646


@pytest.mark.parametrize("optimizer", ["cg", "lbfgs"])
def test_one_vs_all_is_scikit_learns_logistic_regression(optimizer):
    result = tl.train(X, Y, (4, 3), 2, optimizer=optimizer, dtype="float64", max_iter=500)
    for theta, column in zip(tl.roll(result.params, (4, 3))[0], Y.T, strict=True):
        theirs = LogisticRegression(C=1 / 2, solver="newton-cholesky", tol=1e-12).fit(X, column)
        assert theta == pytest.approx(np.r_[theirs.intercept_, theirs.coef_[0]], abs=1e-6)
    assert result.stop_reason == "converged"


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("hidden", [(), (8,)])
def test_a_short_run_and_a_restored_one_take_the_long_runs_steps(digits, optimizer, hidden):
    examples = Examples(digits.X[::10], np.eye(10)[digits.y[::10]])
    network = Network((400, *hidden, 10), "sigmoid", "sigmoid")

    def start():
        return Training(
            network.objective(examples, 1, "float32"), examples, TrainOptions(optimizer=optimizer)
        )

    whole = start().run(45)
    for cut in (4, 37):
        first, second = start(), start()
        assert np.array_equal(first.run(cut).costs, whole.costs[:cut])
        second.restore(first.state())
        resumed = second.run(45)
        assert np.array_equal(resumed.params, whole.params)
        assert np.array_equal(resumed.validation_costs, whole.validation_costs)
        assert resumed.evaluations == whole.evaluations


CANCER = load_breast_cancer()
AWKWARD = {
    "unscaled": (CANCER.data, np.eye(2)[CANCER.target], 1),
    "constant": (np.c_[X, np.full(90, 7), np.zeros(90)], Y, 1),
    "collinear": (np.c_[X, X, 3 * X], Y, 0.1),
    "more features than rows": (np.random.default_rng(0).normal(size=(30, 3000)), Y[:30], 1),
    "no penalty": (X, Y, 0),
    "two rows": (X[:2], Y[:2], 0),
    "all zero": (np.zeros((30, 300)), Y[:30], 1),
}


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("hidden", [(), (10,)])
def test_lbfgs_keeps_up_with_cg_on_awkward_data(name, hidden):
    X, Y, l2 = AWKWARD[name]
    layers = (X.shape[1], *hidden, Y.shape[1])
    ours, cg = (tl.train(X, Y, layers, l2, optimizer=o, max_iter=60) for o in ("lbfgs", "cg"))
    assert ours.cost <= 1.02 * cg.cost + 0.01


def test_the_callback_sees_each_step_and_can_stop():
    steps = []
    result = tl.train(X, Y, LAYERS, callback=lambda s: steps.append(s) or s.iteration == 3)
    assert [(s.iteration, s.cost) for s in steps] == list(enumerate(result.costs, start=1))
    assert np.array_equal(steps[-1].params, result.params) and result.stop_reason == "callback"
    assert tl.Objective(X, Y, LAYERS).cost(steps[0].params) == steps[0].cost


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_early_stopping_keeps_the_best_weights(optimizer):
    noise = np.random.default_rng(1).normal(size=(90, 30))
    layers, held_out = (30, 10, 3), (noise[45:], Y[45:])
    options = {"early_stopping": True, "patience": 5, "max_iter": 2000, "optimizer": optimizer}
    result = tl.train(noise[:45], Y[:45], layers, 0, validation=held_out, **options)
    assert result.stop_reason == "early_stopping"
    assert len(result.costs) == result.best_iteration + 5
    assert tl.Objective(*held_out, layers, 0).cost(result.params) == result.validation_costs.min()


@pytest.mark.parametrize(
    ("schedule", "share"),
    [
        ("constant", lambda t: 1),
        ("inverse", lambda t: t**-0.5),
        ("exponential", lambda t: 2 ** (1 - t)),
    ],
)
@pytest.mark.parametrize("method", ["momentum", "nesterov", "adam"])
def test_descent_follows_the_published_rules(method, schedule, share):
    f = tl.Objective(X, Y, LAYERS, 1, "float64")
    x = start = np.sin(np.arange(51))
    v = s = 0
    for t in range(1, 6):
        g, rate = f(x)[1], 0.05 * share(t)
        if method == "adam":
            v, s = 0.9 * v + 0.1 * g, 0.999 * s + 0.001 * g * g
            x = x - rate * v / (1 - 0.9**t) / (np.sqrt(s / (1 - 0.999**t)) + 1e-8)
        else:
            v = 0.9 * v - rate * g
            x = x + (0.9 * v - rate * g if method == "nesterov" else v)
    options = {"optimizer": "adam" if method == "adam" else "sgd", "nesterov": method == "nesterov"}
    options |= {"learning_rate": 0.05, "schedule": schedule, "decay": 0.5, "batch_size": "full"}
    result = tl.train(X, Y, LAYERS, initial=start, max_iter=5, dtype="float64", **options)
    assert result.params == pytest.approx(x, abs=1e-12)


def test_the_adaptive_schedule_tames_a_rate_that_is_too_high():
    options = {"optimizer": "sgd", "learning_rate": 10, "momentum": 0, "batch_size": 10}
    costs = [tl.train(X, Y, LAYERS, schedule=s, **options).cost for s in ("adaptive", "constant")]
    assert costs[0] < 0.9 * costs[1]


def test_a_key_that_the_optimiser_does_not_read_gets_a_warning(caplog):
    tl.train(X, Y, LAYERS, max_iter=1, optimizer="adam", learning_rate=0.5)
    assert not caplog.text
    tl.train(X, Y, LAYERS, max_iter=1, optimizer="cg", beta2=0.5)
    assert "beta2 has no effect with optimizer=cg: it is for adam" in caplog.text


def test_divergence_says_what_to_change():
    with pytest.raises(ValueError, match="diverged.*Lower learning_rate"):
        tl.train(X, Y, LAYERS, optimizer="sgd", learning_rate=1e6)


def test_balanced_classes_weigh_the_same():
    rows = np.r_[np.flatnonzero(y == 0)[:10], np.flatnonzero(y > 0)]
    by_row = np.where(y[rows] == 0, 70 / 30, 70 / 90)
    options = {"dtype": "float64", "max_iter": 5}
    balanced = tl.train(X[rows], Y[rows], LAYERS, class_weight="balanced", **options)
    weighted = tl.train(X[rows], Y[rows], LAYERS, sample_weight=by_row, **options)
    assert balanced.params == pytest.approx(weighted.params)


@pytest.mark.parametrize(
    ("options", "epsilon"),
    [({}, 0.12), ({"epsilon": "auto"}, (6 / 304) ** 0.5), ({"activation": "relu"}, (6 / 4) ** 0.5)],
)
def test_initial_weights_fill_their_range(options, epsilon):
    theta = tl.roll(tl.train(X, Y, (4, 300, 3), max_iter=0, **options).params, (4, 300, 3))[0]
    assert np.abs(theta).max() == pytest.approx(epsilon, rel=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"optimiser": "cg"}, "Did you mean optimizer"),
        ({"max_iter": -1}, "max_iter"),
        ({"initial": [0, 0]}, "51 parameters"),
        ({"initial": np.full(51, np.nan)}, "not finite"),
        ({"early_stopping": True}, "validation"),
        ({"layers": (4, 10**10, 3)}, "too large"),
        ({"class_weight": [-1, 1, 1]}, "not negative"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        tl.train(X, Y, **{"layers": LAYERS} | options)
