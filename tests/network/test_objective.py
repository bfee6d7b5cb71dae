import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neural_network import MLPClassifier
from support import FIXTURES, blobs, read_json
from threadpoolctl import threadpool_limits

import thetalab as tl
from thetalab.network.parameters import count
from thetalab.training.batches import Batches
from thetalab.training.options import InputLayout, TrainOptions

LAYERS = st.lists(st.integers(1, 5), min_size=2, max_size=5)


def one_example_at_a_time(X, Y, thetas, l2):
    """The lecture notes' algorithm, with none of thetalab's code."""
    cost, Deltas = 0.0, [np.zeros_like(theta) for theta in thetas]
    for x, y in zip(X, Y, strict=True):
        a = [x]
        for theta in thetas:
            a.append(1 / (1 + np.exp(-theta @ np.r_[1, a[-1]])))
        cost -= np.sum(y * np.log(a[-1]) + (1 - y) * np.log(1 - a[-1]))
        delta = a[-1] - y
        for layer in reversed(range(len(thetas))):
            Deltas[layer] += np.outer(delta, np.r_[1, a[layer]])
            delta = thetas[layer][:, 1:].T @ delta * a[layer] * (1 - a[layer])
    for theta, Delta in zip(thetas, Deltas, strict=True):
        cost += l2 / 2 * np.sum(theta[:, 1:] ** 2)
        Delta[:, 1:] += l2 * theta[:, 1:]
    return cost / len(X), np.concatenate([Delta.T.ravel() for Delta in Deltas]) / len(X)


@pytest.mark.parametrize(
    "case", read_json(FIXTURES / "cost-gradient.json"), ids=lambda c: c["name"]
)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-12), ("float32", 1e-5)])
def test_cost_and_gradient_are_octaves_and_pytorchs(case, dtype, tolerance):
    objective = tl.Objective(case["X"], case["Y"], case["layers"], case["l2"], dtype)
    cost, gradient = objective(case["params"])
    assert cost == pytest.approx(case["cost"], rel=tolerance)
    assert gradient == pytest.approx(case["gradient"], rel=tolerance, abs=tolerance)
    assert objective.cost(case["params"]) == cost


@given(LAYERS, st.integers(1, 6), st.floats(0, 10), st.integers(0, 1000))
def test_any_network_agrees_with_a_loop_over_examples(layers, m, l2, seed):
    rng = np.random.default_rng(seed)
    X, Y = rng.normal(size=(m, layers[0])), rng.integers(2, size=(m, layers[-1]))
    flat = rng.uniform(-1, 1, count(layers))
    cost, gradient = tl.Objective(X, Y, layers, l2, "float64")(flat)
    expected = one_example_at_a_time(X, Y, tl.roll(flat, layers), l2)
    assert cost == pytest.approx(expected[0], rel=1e-10)
    assert gradient == pytest.approx(expected[1], abs=1e-11)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
@pytest.mark.parametrize("output", ["sigmoid", "softmax"])
def test_cost_is_scikit_learns_loss(activation, output):
    X, y, Y = blobs()
    weights = np.linspace(0.5, 2, len(X))
    theirs = MLPClassifier(
        (5, 4), activation.replace("sigmoid", "logistic"), solver="lbfgs", alpha=2, random_state=0
    )
    theirs.set_params(max_iter=5).fit(X, y if output == "softmax" else Y, weights)
    pairs = zip(theirs.intercepts_, theirs.coefs_, strict=True)
    flat = tl.unroll([np.column_stack([b, W.T]) for b, W in pairs])
    options = {"activation": activation, "output": output, "sample_weight": weights}
    objective = tl.Objective(X, Y, (4, 5, 4, 3), 2, "float64", **options)
    assert objective(flat)[0] == pytest.approx(theirs.loss_, rel=1e-12)
    assert tl.check_gradient(objective, flat, step=1e-6).passed


@given(LAYERS)
def test_rolling_undoes_unrolling(layers):
    flat = np.arange(count(layers), dtype=float)
    assert np.array_equal(tl.unroll(tl.roll(flat, layers)), flat)


def test_unrolling_goes_column_by_column():
    assert tl.unroll([[[1, 3], [2, 4]], [[5, 6, 7]]]).tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert (count((400, 25, 10)), count((10, 10, 10, 1))) == (10_285, 231)


def test_sigmoid_and_its_gradient_hold_at_the_extremes():
    assert tl.sigmoid([-1000, 0, 1000]).tolist() == [0, 0.5, 1]
    assert tl.sigmoid_gradient(0) == 0.25
    assert tl.sigmoid_gradient(50) == pytest.approx(math.exp(-50), rel=1e-12, abs=0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_saturated_unit_costs_its_logit(dtype):
    cost, gradient = tl.Objective([[1.0]], [[1]], (1, 1), 0, dtype)([0, -1000])
    assert (cost, gradient.tolist()) == (1000, [-1, -1])


def test_a_weight_of_two_is_a_repeated_row():
    X, _, Y = blobs()
    times, flat = np.arange(len(X)) % 3, np.sin(np.arange(count((4, 5, 3))))
    weighted = tl.Objective(X, Y, (4, 5, 3), 1, "float64", sample_weight=times)(flat)
    repeated = tl.Objective(X.repeat(times, 0), Y.repeat(times, 0), (4, 5, 3), 1, "float64")(flat)
    assert weighted[0] == pytest.approx(repeated[0], rel=1e-13)
    assert weighted[1] == pytest.approx(repeated[1], abs=1e-13)


def test_batch_gradients_average_to_the_gradient():
    X, _, Y = blobs()
    objective = tl.Objective(X, Y, (4, 5, 3), 3, "float64", sample_weight=np.arange(1, 91))
    flat = np.sin(np.arange(count((4, 5, 3))))
    batches = Batches(objective, TrainOptions(optimizer="sgd", batch_size=30), InputLayout())
    parts = [batches.on_batch(flat, rows, None)[1] for rows in np.arange(90).reshape(3, 30)]
    assert np.mean(parts, axis=0) == pytest.approx(objective(flat)[1], abs=1e-13)


def test_float32_sums_stay_accurate_over_many_rows():
    X, _, Y = blobs(300_000)
    flat = np.sin(np.arange(count((4, 5, 3))))
    single, double = (tl.Objective(X, Y, (4, 5, 3), 1, t)(flat) for t in ("float32", "float64"))
    assert single[0] == pytest.approx(double[0], rel=3e-7)
    assert single[1] == pytest.approx(double[1], abs=1e-6)


def test_threads_change_no_bit_and_an_evaluation_copies_no_data(digits):
    X, Y = digits.X.astype(np.float32), np.eye(10, dtype=np.float32)[digits.y]
    objective, flat = tl.Objective(X, Y, (400, 25, 10)), np.sin(np.arange(10_285)) / 10
    with threadpool_limits(2):
        two = objective(flat)
    with threadpool_limits(1):
        tracemalloc.start()
        one = objective(flat)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert one[0] == two[0] and np.array_equal(one[1], two[1])
    assert peak < X.nbytes / 10


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[1, np.nan]]}, "NaN .* row 1, column 2"),
        ({"X": [[1, 2, 3]]}, r"X is \(1, 3\)"),
        ({"Y": [[2]]}, "0 and 1"),
        ({"l2": -1}, "l2"),
        ({"layers": (2, 0, 1)}, "above 0"),
        ({"dtype": "int8"}, "dtype"),
        ({"activation": "swish"}, "activation"),
        ({"output": "softmax"}, "softmax"),
        ({"sample_weight": [-1]}, "not negative"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        tl.Objective(**{"X": [[1, 2]], "Y": [[1]], "layers": (2, 1)} | change)
