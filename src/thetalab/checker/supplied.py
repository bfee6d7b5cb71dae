"""Our own versions of the functions that solutions call, for where a folder lacks them."""

from typing import Any

import numpy as np

from thetalab.checker.reference import g, slope


def linearRegCostFunction(X: Any, y: Any, theta: Any, lambda_: float = 0.0) -> tuple[Any, Any]:
    """Return the cost and the gradient of regularised linear regression."""
    errors = X @ np.ravel(theta) - np.ravel(y)
    weights = np.append(0, np.ravel(theta)[1:])
    J = (errors @ errors + lambda_ * weights @ weights) / (2 * len(X))
    return J, (errors @ X + lambda_ * weights) / len(X)


def trainLinearReg(*arguments: Any, lambda_: float = 0.0, maxiter: int = 0) -> Any:
    """Return the theta that fits X, y and λ. One Python edition passes the cost function first."""
    X, y, l2, *_ = *arguments[callable(arguments[0]) :], lambda_
    shrink = np.sqrt(l2) * np.eye(X.shape[1])[1:]
    return np.linalg.pinv(np.vstack([X, shrink])) @ np.append(y, np.zeros(len(shrink)))


SUPPLIED = {
    "sigmoid": g,
    "sigmoidGradient": slope,
    "linearRegCostFunction": linearRegCostFunction,
    "trainLinearReg": trainLinearReg,
}
