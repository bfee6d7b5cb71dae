"""How well a model does on labelled examples, which columns it relies on, and why it said that."""

import math
from dataclasses import replace
from itertools import starmap
from typing import Any

import numpy as np

from thetalab.base.arrays import Array, Matrix, is_sparse
from thetalab.data.columns import features
from thetalab.features.steps import features_after
from thetalab.model.model import Model, mean_logits
from thetalab.network.activations import ACTIVATIONS
from thetalab.network.backprop import backward, forward
from thetalab.network.examples import Examples
from thetalab.tasks.intervals import interval
from thetalab.tasks.metrics import METRICS, Answers, metrics_of
from thetalab.tasks.task import Classification

# Permutation importance predicts ROWS × REPEATS rows for each column.
ROWS, REPEATS = 2000, 5
MAX_CELLS = 10**7  # rows × classes of a later file, to hold all its probabilities
MAX_COLUMNS = 100  # of more, only those with the largest weights are tried
STEPS = 50  # on the way from the average row
NUDGE = 1e-5  # of a logit, for the slope of the last few operations


def answers_of(model: Model, examples: Examples, Y_train: Array, units: Array) -> Answers:
    """The training targets give the baseline. `units` tells which examples are independent."""
    z = model.logits(examples.X).astype(float)
    with np.errstate(all="ignore"):
        costs = model.network.costs(z, examples.Y)
    if examples.weights is not None and examples.weights.any():
        costs *= examples.weights / examples.weights.mean()
    answers = model.task.answers(z, model.network.output, examples.Y, Y_train)
    return replace(answers, costs=costs, units=units)


def scores_of(answers: Answers, task: str, with_intervals: bool) -> dict[str, float]:
    """Those that have a meaning on these examples."""
    scores = {}
    for metric in metrics_of(task):
        scores[metric.name] = metric.of(answers)
        if with_intervals and math.isfinite(scores[metric.name]):
            ends = interval(metric, answers)
            scores |= {f"{metric.name}_low": ends[0], f"{metric.name}_high": ends[1]}
    return {name: value for name, value in scores.items() if math.isfinite(value)}


def scores_on(model: Model, X: Matrix, rows: Array, y: Array) -> dict[str, float]:
    """For some raw rows of a later file, and their encoded labels. It has no baseline."""
    if len(rows) < 2 or len(rows) * model.task.units > MAX_CELLS:
        return {}
    examples = Examples(model.inputs(X, model.thetas[0].dtype, rows), model.task.targets(y), None)
    scores = scores_of(answers_of(model, examples, examples.Y, rows), model.task.kind, True)
    return {name: value for name, value in scores.items() if not name.startswith("baseline")}


def permutation_importance(model: Model, examples: Examples) -> dict[str, Array]:
    """By the name of each of the file's columns, the rise of the task's loss in each repeat.

    Each input comes from one column, so shuffling a column's inputs together shuffles it.
    """
    rng, metric = np.random.default_rng(0), METRICS[model.task.loss]
    rows = np.sort(rng.permutation(len(examples.Y))[:ROWS])
    X, Y = examples.X[rows], examples.Y[rows]

    def loss(X: Matrix) -> float:
        return metric.of(model.task.answers(model.logits(X), model.network.output, Y, Y))

    sources = np.array([feature.source for feature in model.features])
    sizes = np.bincount(sources, np.square(model.thetas[0][:, 1:]).sum(axis=0))
    unshuffled, rises, raw = loss(X), {}, features_after((), model.schema)
    repeats = REPEATS if len(Y) * X.shape[1] < 200_000 else 2
    for source in np.sort(np.argsort(-sizes)[:MAX_COLUMNS]).tolist():
        orders = (rng.permutation(len(Y)) for _ in range(repeats))
        losses = [loss(_shuffled(X, sources == source, order)) for order in orders]
        rises[raw[source].name] = np.array(losses) - unshuffled
    return rises


def _shuffled(X: Any, columns: Array, order: Array) -> Matrix:
    """A copy of X in which the chosen columns have their rows in this order."""
    if is_sparse(X):
        X = X.tocoo(copy=True)
        moved = columns[X.col]
        X.row[moved] = np.argsort(order)[X.row[moved]]
        return X.tocsr()
    X = X.copy()
    X[:, columns] = X[:, columns][order]
    return X


def shares(model: Model, X: Array) -> Array:
    """For raw rows, each column's share of the output's change from that of the average row.

    These are integrated gradients: the inputs go in a straight line from that row to this one, and
    backpropagation tells how much of each change in the output is due to each input.

    The output is a regression's answer, the positive class's probability or, of more than two
    classes, the probability of the answer.
    """
    inputs, task = model.inputs(X, float), model.task
    start = np.zeros(inputs.shape[1]) if model.average is None else model.average
    about = task.decide(model.logits(inputs), model.network.output)
    if isinstance(task, Classification) and task.units == 2:
        about[:] = task.positive
    way = (start + (step + 0.5) / STEPS * (inputs - start) for step in range(STEPS))
    each = (inputs - start) * sum(_gradient(model, point, about) for point in way) / STEPS
    totals = np.zeros(X.shape)
    np.add.at(totals.T, [feature.source for feature in model.features], each.T)
    return totals


def reasons(model: Model, X: Array, count: int) -> list[list[str]]:
    """Each row's weightiest column, then each row's second, and so on, as `age = 61 (+0.12)`."""
    each = np.vstack([shares(model, X[i : i + ROWS]) for i in range(0, len(X), ROWS)])
    names = [feature.name for feature in features_after((), model.schema)]
    spelt = [c.spell(X[:, j]) for j, c in enumerate(features(model.schema.columns))] or X.T
    spec = "+.3f" if model.task.labels else "+,.4g" if np.abs(each).max() < 1000 else "+,.0f"

    def reason(i: int, j: int) -> str:
        return f"{names[j]} = {str(spelt[j][i]) or 'missing'} ({each[i, j]:{spec}})"

    return [list(starmap(reason, enumerate(rank))) for rank in np.argsort(-abs(each)).T[:count]]


def _gradient(model: Model, inputs: Array, about: Array) -> Array:
    """Of each row's output, with respect to its inputs."""
    g, output = ACTIVATIONS[model.network.activation], model.network.output
    passes = [forward(thetas, inputs, g) for thetas in model.networks]
    logits = [a.pop() for a in passes]

    def value() -> Array:
        z = mean_logits(logits, output)
        if model.task.labels:
            return np.asarray(model.probabilities(z)[np.arange(len(z)), about])
        return model.task.decide(z, output)

    gradient, here = np.zeros(inputs.shape), value()
    for thetas, a, z in zip(model.networks, passes, logits, strict=True):
        delta = np.empty(z.shape)
        for k in range(z.shape[1]):
            z[:, k] += NUDGE
            delta[:, k] = (value() - here) / NUDGE
            z[:, k] -= NUDGE
        gradient += backward(thetas, a, delta, g)[0] @ thetas[0][:, 1:]
    return gradient
