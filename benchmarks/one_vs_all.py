"""Converged one-vs-all on one thread, against each of scikit-learn's solvers at its best."""

import warnings
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits
from timing import in_turns

import thetalab as tl

GOAL = 0.4161386846 + 1e-5
digits = tl.load_dataset("digits")
X, Y = digits.X.astype(np.float32), np.eye(10, dtype=np.float32)[digits.y]
exact_cost = tl.Objective(digits.X, Y, (400, 10), 0.1, "float64").cost


def ours() -> np.ndarray:
    options = {"optimizer": "lbfgs", "max_iter": 1000, "callback": lambda s: s.cost < GOAL - 1e-7}
    return tl.train(X, Y, (400, 10), 0.1, **options).params


def theirs(solver: str, tol: float) -> np.ndarray:
    """In float32, which is quicker. liblinear penalises the bias, unless that is scaled up."""
    model = LogisticRegression(C=10, solver=solver, tol=tol, max_iter=5000, intercept_scaling=30)
    return tl.unroll([[np.r_[model.fit(X, y).intercept_, model.coef_[0]] for y in Y.T]])


def main() -> None:
    assert exact_cost(ours()) < GOAL
    rivals = {"thetalab": ours}
    for solver in ("lbfgs", "newton-cg", "newton-cholesky", "liblinear"):
        tries = (partial(theirs, solver, tol) for tol in np.geomspace(1e-4, 1e-6, 9))
        if loosest := next((fit for fit in tries if exact_cost(fit()) < GOAL), None):
            rivals[solver] = loosest
        else:
            print(f"{solver} does not get there")
    for name, time in in_turns(rivals, 5).items():
        print(f"{name}: {time:.2f} s")


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
