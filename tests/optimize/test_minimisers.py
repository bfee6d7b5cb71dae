import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der

from thetalab.optimize.conjugate_gradient import ConjugateGradient
from thetalab.optimize.lbfgs import LBFGS
from thetalab.optimize.line_search import line_search

SCALES = np.geomspace(1, 1000, 8)
KNOWN = {
    "bowl": (lambda x: (SCALES @ (x - 1) ** 2, 2 * SCALES * (x - 1)), np.zeros(8)),
    "rosenbrock": (lambda x: (rosen(x), rosen_der(x)), np.array([-1.2, 1])),
    "barrier": (lambda x: (np.sum(x - np.log(x)), 1 - 1 / x), np.array([30.0, 0.01])),
}
METHODS = {"cg": ConjugateGradient, "lbfgs": lambda f, x: LBFGS(f, x, lambda *_: np.copy)}


def minimise(optimizer):
    costs = [optimizer.cost]
    while not optimizer.stop_reason and len(costs) < 2000:
        optimizer.advance()
        costs.append(optimizer.cost)
    return costs


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("problem", KNOWN)
def test_every_method_finds_every_minimum_without_going_uphill(method, problem):
    optimizer = METHODS[method](*KNOWN[problem])
    costs = minimise(optimizer)
    assert optimizer.x == pytest.approx(1, abs=1e-6)
    assert optimizer.stop_reason == "converged"
    assert costs == sorted(costs, reverse=True)


@pytest.mark.parametrize("method", METHODS)
def test_a_failed_search_keeps_the_best_finite_point(method):
    seen = []

    def cliff(x):
        seen.append(-x[0] if x[0] < 5 else np.nan)
        return seen[-1], -np.ones(1)

    optimizer = METHODS[method](cliff, np.ones(1))
    minimise(optimizer)
    assert optimizer.stop_reason == "line_search_failed"
    assert optimizer.cost == -optimizer.x[0] == np.nanmin(seen)
    assert optimizer.evaluations == len(seen) <= 41


@pytest.mark.parametrize("step", [1e-7, 1e-3, 10])
def test_the_step_meets_the_strong_wolfe_conditions(step):
    f, x = KNOWN["rosenbrock"]
    cost, gradient = f(x)
    line = ConjugateGradient(f, x)._line(-gradient)
    start = line(0)
    end, found = line_search(line, start, step, 0.01, 0.5, 1e-16)
    assert found
    assert rosen(x - end.step * gradient) <= cost + 0.01 * end.step * start.slope
    assert abs(rosen_der(x - end.step * gradient) @ gradient) <= -0.5 * start.slope
