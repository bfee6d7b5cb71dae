"""Why a model gave its answer for a row: each column's contribution, by integrated gradients."""

from itertools import starmap

import numpy as np

from thetalab.base.arrays import Array
from thetalab.data.columns import features
from thetalab.features.steps import features_after
from thetalab.model.model import Model, mean_logits
from thetalab.network.activations import ACTIVATIONS
from thetalab.network.backprop import backward, forward

STEPS = 50  # on the way from the average row
NUDGE = 1e-5  # of a logit, to find the slope of the operations that follow the networks


def reasons(model: Model, X: Array, count: int) -> list[list[str]]:
    """List each row's most influential column, then each row's second, and so on.

    A reason reads `age = 61 (+0.12)`.
    """
    each = contributions(model, X)
    names = [feature.name for feature in features_after((), model.schema)]
    values = [c.spell(X[:, j]) for j, c in enumerate(features(model.schema.columns))] or X.T

    def reason(i: int, j: int) -> str:
        for_quantity = "+,.4g" if abs(each[i, j]) < 1000 else "+,.0f"
        spec = "+.3f" if model.task.labels else for_quantity
        return f"{names[j]} = {str(values[j][i]) or 'missing'} ({each[i, j]:{spec}})"

    return [list(starmap(reason, enumerate(rank))) for rank in np.argsort(-abs(each)).T[:count]]


def contributions(model: Model, X: Array) -> Array:
    """Divide among the columns the difference between each raw row's output and the average row's.

    The inputs move in a straight line from the average row to this one, and backpropagation tells
    how much of each change in the output is due to each input.

    The output is a regression's answer, the positive class's probability or, with more than two
    classes, the probability of the answer.
    """
    inputs = model.inputs(X, float)
    start = np.zeros(inputs.shape[1]) if model.average is None else model.average
    classes = model.decide(model.logits(inputs))
    if model.task.units == 2:
        classes[:] = model.task.positive
    path = (start + (step + 0.5) / STEPS * (inputs - start) for step in range(STEPS))
    by_input = (inputs - start) * sum(_gradient(model, point, classes) for point in path) / STEPS
    by_column = np.zeros(X.shape)
    np.add.at(by_column.T, [feature.source for feature in model.features], by_input.T)
    return by_column


def _gradient(model: Model, inputs: Array, classes: Array) -> Array:
    """Differentiate each row's output, or its probability of its class, by its inputs."""
    g = ACTIVATIONS[model.network.activation]
    passes = [forward(thetas, inputs, g)[0] for thetas in model.networks]
    logits = [z[-1] for z in passes]

    def output() -> Array:
        z = mean_logits(logits, model.network.output)
        if model.task.labels:
            return np.asarray(model.probabilities(z)[np.arange(len(z)), classes])
        return model.decide(z)

    gradient = np.zeros(inputs.shape)
    unmoved = output()
    for thetas, z in zip(model.networks, passes, strict=True):
        delta: Array = np.empty(z[-1].shape)
        for k in range(delta.shape[1]):
            z[-1][:, k] += NUDGE
            delta[:, k] = (output() - unmoved) / NUDGE
            z[-1][:, k] -= NUDGE
        gradient += backward(thetas, z, delta, g)[0] @ thetas[0][:, 1:]
    return gradient
