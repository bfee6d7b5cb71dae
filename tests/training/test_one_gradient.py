"""Training uses one gradient, and the check before it finds a fault in any line of that."""

import inspect
from functools import reduce
from types import CodeType

import pytest
from support import blobs

import thetalab as tl
from thetalab.base.errors import GradientCheckError
from thetalab.network import activations, backprop, objective
from thetalab.network.objective import Network
from thetalab.training import batches, gradient_check
from thetalab.training.options import TrainOptions

DROPOUT = {"dropout": 0.3, "input_dropout": 0.2}
GATES = {"gates": 0.01}
FAULTS = [
    # The module, a piece of its source, the fault to put there, and a setting that runs that line.
    (backprop, "output_error(z[-1], examples, m", "output_error(2 * z[-1], examples, m", {}),
    (
        backprop,
        "backward(thetas, z, delta, units.g, masks)",
        "backward(thetas, z, delta, units.g)",
        DROPOUT,
    ),
    (backprop, "deltas[layer], a[layer])", "deltas[layer], z[layer])", DROPOUT),
    (backprop, "+= l2 / m * thetas", "+= 1.01 * l2 / m * thetas", {}),
    (backprop, "J + penalty(thetas, l2, m)", "J", {}),
    (backprop, "z[-1] += theta[:, 0]", "pass", {}),
    (backprop, "z[-1] += last[:, 0]", "pass", {}),
    (backprop, "_kept(g.apply(z[-1]), layer, masks)", "g.apply(z[-1])", DROPOUT),
    (backprop, "delta = h - examples.Y", "delta = examples.Y - h", {}),
    (backprop, "costs *= examples.weights", "pass", {}),
    (backprop, "delta *= examples.weights[:, None]", "pass", {}),
    (backprop, "delta /= m", "delta /= m - 1", {}),
    (backprop, "@ thetas[layer][:, 1:]", "@ thetas[layer][:, :-1]", {}),
    (backprop, "delta *= g.slope(z[layer])", "pass", {}),
    (backprop, "_kept(delta, layer, masks)", "delta", DROPOUT),
    (backprop, "np.ones(len(delta), delta.dtype) @ delta", "delta.mean(axis=0)", {}),
    (backprop, "= delta.T @ a", "= 1.01 * delta.T @ a", {"sparse": True}),
    (backprop, "np.matmul(delta.T, a,", "np.matmul(delta.T, a[::-1],", {}),
    (backprop, "l2 / (2 * m)", "l2 / m", {}),
    (backprop, "theta[:, 1:].ravel", "theta.ravel", {}),
    (activations, "slope = 1 - a", "slope = 1 + a", {}),
    (activations, "slope *= a", "pass", {}),
    (activations, "1 - a * a", "1 - a", {"activation": "tanh"}),
    (activations, "a > 0", "a >= 0", {"activation": "relu"}),
    (activations, "return sigmoid(z),", "return sigmoid(-z),", {}),
    (activations, "powers / total", "powers", {"output": "softmax"}),
    (activations, "sum(axis=1) / 2", "sum(axis=1)", {"output": "linear"}),
    (objective, "gradient += block_gradient", "gradient = block_gradient", {}),
    (objective, "cost += block_cost", "cost = block_cost", {}),
    (batches, "else gradient", "else 1.01 * gradient", {}),
    (batches, "gates = GATE_SPEED * position", "gates = position", GATES),
    (batches, "to_weights, self._first_weights(position)", "to_weights, to_weights", GATES),
    (batches, "penalty * np.sign(gates)", "penalty", GATES),
    (batches, "to_weights *= gates", "pass", GATES),
    (batches, "np.abs(gates).sum()", "gates.sum()", GATES),
    (batches, "GATE_SPEED * to_gates", "to_gates", GATES),
    (batches, "[:] *= GATE_SPEED * position", "[:] *= position", GATES),
]


def report(activation="sigmoid", output="sigmoid", sparse=False, **options):
    gradient_check._report.cache_clear()
    try:
        network = Network((6, 5, 4, 3), activation, output)
        return gradient_check.check_training(network, TrainOptions(**options), sparse)
    finally:
        gradient_check._report.cache_clear()


def functions_in(code):
    """The compiled functions and methods of a module."""
    for inner in code.co_consts:
        if isinstance(inner, CodeType) and "<" not in inner.co_qualname:
            yield from [inner] if inner.co_flags & inspect.CO_OPTIMIZED else functions_in(inner)


def plant(monkeypatch, module, right, wrong):
    """Edit the module's source, and put each function's new code in place of its old."""
    source = inspect.getsource(module)
    assert source.count(right) == 1
    for code in functions_in(compile(source.replace(right, wrong), module.__file__, "exec")):
        function = inspect.unwrap(reduce(getattr, code.co_qualname.split("."), module))
        if inspect.isfunction(function):
            monkeypatch.setattr(function, "__code__", code)


@pytest.mark.parametrize(
    ("module", "right", "wrong", "setting"), FAULTS, ids=[f[1] for f in FAULTS]
)
def test_a_fault_in_any_line_of_the_gradient_is_found(monkeypatch, module, right, wrong, setting):
    plant(monkeypatch, module, right, right)
    assert report(**setting).passed
    plant(monkeypatch, module, right, wrong)
    assert not report(**setting).passed


def test_the_message_names_the_wrong_part(monkeypatch):
    plant(monkeypatch, batches, "GATE_SPEED * to_gates", "to_gates")
    with pytest.raises(GradientCheckError, match=r"failed:\n  a batch, .*: wrong in the gates \("):
        report(**GATES).require_pass()


@pytest.mark.parametrize("optimizer", ["cg", "lbfgs", "sgd", "adam"])
@pytest.mark.parametrize("layers", [(200, 5, 3), (200, 3)])
def test_no_optimiser_moves_without_cost_and_gradient(monkeypatch, optimizer, layers):
    X, _, Y = blobs(90, 200)
    plant(
        monkeypatch,
        backprop,
        "penalty(thetas, l2, m), gradient",
        "penalty(thetas, l2, m), 0 * gradient",
    )
    start, end = (tl.train(X, Y, layers, optimizer=optimizer, max_iter=n).cost for n in (0, 3))
    assert end == pytest.approx(start, rel=0.02)  # the subspace of lbfgs changes the start a little
