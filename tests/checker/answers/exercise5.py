# ruff: noqa: F821 (trainLinearReg is one of the functions that the course supplies)
import numpy as np


def linearRegCostFunction(X, y, theta, lambda_):
    m, errors = len(y), X @ theta - y
    J = np.sum(errors**2) / (2 * m) + lambda_ * np.sum(theta[1:] ** 2) / (2 * m)
    grad = X.T @ errors / m
    grad[1:] += lambda_ * theta[1:] / m
    return J, grad


def polyFeatures(X, p):
    return np.column_stack([np.ravel(X) ** k for k in range(1, p + 1)])


def learningCurve(X, y, Xval, yval, lambda_):
    train, held_out = [], []
    for i in range(1, len(y) + 1):
        theta = trainLinearReg(X[:i], y[:i], lambda_)
        train.append(linearRegCostFunction(X[:i], y[:i], theta, 0)[0])
        held_out.append(linearRegCostFunction(Xval, yval, theta, 0)[0])
    return train, held_out


def validationCurve(X, y, Xval, yval):
    lambdas = [0, 0.1, 1, 10]
    thetas = [trainLinearReg(X, y, each) for each in lambdas]
    train = [linearRegCostFunction(X, y, t, 0.0)[0] for t in thetas]
    return lambdas, train, [linearRegCostFunction(Xval, yval, t, 0.0)[0] for t in thetas]
