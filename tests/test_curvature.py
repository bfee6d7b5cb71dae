"""The preconditioner's tuned constants, held by the iterations that L-BFGS needs to a cost."""

from functools import cache

import numpy as np
import pytest
from sklearn.datasets import load_digits

import thetalab as tl
from thetalab.optimize import lbfgs


@pytest.fixture(autouse=True)
def count_every_iteration(monkeypatch):
    monkeypatch.setattr(lbfgs, "ITERATIONS", 0)


@cache
def problem(name):
    """The arguments of `train`, a cost to reach, and the iterations allowed for it."""
    if name == "deep":
        X, y = load_digits(return_X_y=True)
        return (X / 16, np.eye(10)[y], (64, 30, 20, 10), 0.1), 0.378, 26
    if name == "course":
        digits = tl.load_dataset("digits")
        return (digits.X[::2], np.eye(10)[digits.y[::2]], (400, 25, 10), 1), 0.4735, 23
    # A convex problem whose labels depend on weak directions as much as on strong ones.
    n = {"faint": 40, "wide": 300, "wider": 1100}[name]
    rng = np.random.default_rng(0)
    white = rng.normal(size=(1500, min(n, 300)))
    y = white[:, :100].sum(axis=1) + 5 * rng.normal(size=1500) > 0
    spread = np.geomspace(1, 0.01, 40) if name == "faint" else np.geomspace(10, 0.05, 300)
    X = white * spread @ np.linalg.qr(rng.normal(size=(n, len(spread)))).Q.T
    arguments = (X, y, (n, 1), 0.01 if name == "faint" else 100 if name == "wider" else 1)
    least = tl.train(*arguments, optimizer="lbfgs", dtype="float64", max_iter=150).cost
    return arguments, 1.0001 * least, {"faint": 55, "wide": 20, "wider": 12}[name]


def iterations(name):
    arguments, goal, allowed = problem(name)
    options = {"optimizer": "lbfgs", "max_iter": allowed + 10, "callback": lambda s: s.cost < goal}
    return np.mean([len(tl.train(*arguments, seed=seed, **options).costs) for seed in (0, 1)])


@pytest.mark.parametrize("name", ["course", "deep", "faint", "wide", "wider"])
def test_lbfgs_reaches_a_cost_within_its_iterations(name):
    assert iterations(name) <= problem(name)[2]
