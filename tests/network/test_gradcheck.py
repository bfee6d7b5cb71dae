import numpy as np
import pytest

import thetalab as tl
from thetalab.network import objective
from thetalab.network.activations import ACTIVATIONS
from thetalab.network.backprop import cost_and_gradient
from thetalab.network.gradcheck import course_check, quick_check
from thetalab.network.objective import Network

DEEP = Network((400, 25, 25, 10), "sigmoid", "sigmoid")


@pytest.mark.parametrize("l2", [0, 3])
def test_the_courses_check_passes(l2):
    assert course_check(l2).relative_difference < 1e-9


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("output", ["sigmoid", "softmax"])
@pytest.mark.parametrize("layers", [(784, 300, 10), (4, 2), (1, 1, 2), (30, *[8] * 12, 3)])
def test_a_right_gradient_passes_at_any_size(layers, activation, output):
    assert quick_check(Network(layers, activation, output)).passed


def second(gradient, thetas):
    return tl.roll(gradient, [thetas[0].shape[1] - 1, *map(len, thetas)])[1]


def test_a_penalised_bias_is_found(monkeypatch):
    def wrong(thetas, examples, l2, m, *rest):
        cost, gradient = cost_and_gradient(thetas, examples, l2, m, *rest)
        second(gradient, thetas)[:, 0] += l2 / m * thetas[1][:, 0]
        return cost, gradient

    monkeypatch.setattr(objective, "cost_and_gradient", wrong)
    assert quick_check(DEEP).wrong == course_check(3).wrong == ("layer 2 biases",)
    assert course_check(0).passed


def test_a_dropped_sigmoid_gradient_is_found(monkeypatch):
    dropped = ACTIVATIONS["sigmoid"]._replace(slope=lambda a: 1)
    monkeypatch.setitem(ACTIVATIONS._built_in, "sigmoid", dropped)
    assert {name[:7] for name in quick_check(DEEP).wrong} == {"layer 1", "layer 2"}
    assert not course_check(0).passed


def test_a_transposed_block_is_found_though_the_courses_check_misses_it(monkeypatch):
    def wrong(thetas, examples, l2, m, *rest):
        cost, gradient = cost_and_gradient(thetas, examples, l2, m, *rest)
        if (Delta := second(gradient, thetas)).shape == (25, 26):
            Delta[:, 1:] = Delta[:, 1:].T.copy()
        return cost, gradient

    monkeypatch.setattr(objective, "cost_and_gradient", wrong)
    assert quick_check(DEEP).wrong == ("layer 2 weights",)
    assert course_check(3).passed


def test_any_function_can_be_checked():
    x = np.array([1.0, 2.0])
    assert tl.check_gradient(lambda x: (x @ x, 2 * x), x).passed
    check = tl.check_gradient(lambda x: (x @ x, x), x)
    assert not check.passed and check.relative_difference == pytest.approx(1 / 3)
    assert not tl.check_gradient(lambda x: (x @ x, x * np.nan), x).passed


def test_a_students_function_may_use_columns_and_is_told_which_part_is_wrong():
    rng = np.random.default_rng(0)
    f = tl.Objective(rng.normal(size=(5, 3)), np.eye(5, 3), (3, 5, 3), 1, "float64")
    x = rng.normal(size=(38, 1))

    def right(column):
        cost, gradient = f(column[:, 0])
        return np.array([[cost]]), gradient[:, None]

    def wrong(column):
        cost, gradient = right(column)
        gradient[20:23] += 0.1
        return cost, gradient

    assert tl.check_gradient(right, x).passed
    assert tl.check_gradient(wrong, x, layers=(3, 5, 3)).wrong == ("layer 2 biases",)
    assert tl.check_gradient(wrong, x).wrong == ()
    with pytest.raises(tl.InputError, match="38"):
        tl.check_gradient(right, x, layers=(3, 4, 3))
