"""How well a model does on labelled examples, its best threshold, and what it relies on."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from thetalab.base.arrays import Array, Matrix, is_sparse
from thetalab.base.errors import InputError
from thetalab.features.steps import features_after
from thetalab.model.model import Model
from thetalab.network.activations import OUTPUTS
from thetalab.network.examples import Examples
from thetalab.tasks.task import Classification
from thetalab.tasks.metrics import COST, METRICS, Answers, Scores, metrics_of, tuned_threshold

# Permutation importance predicts ROWS × REPEATS rows for each column.
ROWS, REPEATS = 2000, 5
MAX_COLUMNS = 100  # of more, only those with the largest weights are tried


def score(
    model: Model, examples: dict[str, Examples], l2: float
) -> tuple[Scores, dict[str, Answers]]:
    """Each split's metrics and answers. Only the training split's cost includes the penalty."""
    train = examples["train"]
    answers = {split: answers_of(model, part, train.Y) for split, part in examples.items()}
    scores: Scores = {}
    for split, said in answers.items():
        values = {metric.name: metric.of(said) for metric in metrics_of(model.task.kind)}
        scores[split] = {name: value for name, value in values.items() if not math.isnan(value)}

    m = len(train.Y) if train.weights is None else float(train.weights.sum())
    squares = sum(np.square(t[:, 1:], dtype=float).sum() for each in model.networks for t in each)
    scores["train"]["unpenalised_cost"] = scores["train"][COST.name]
    scores["train"][COST.name] += l2 / (2 * m) * float(squares) / len(model.networks)
    return scores, answers


def answers_of(model: Model, examples: Examples, Y_train: Array | None = None) -> Answers:
    """The training targets give the baseline; without them, the examples' own do."""
    Y_train = examples.Y if Y_train is None else Y_train
    z, output = model.logits(examples.X).astype(float), model.network.output
    terms = np.empty_like(z)
    with np.errstate(all="ignore"):
        OUTPUTS[output](z.copy(), examples.Y.astype(float), terms, np.empty_like(z))
    costs = terms.sum(axis=1)
    if examples.weights is not None:
        costs *= examples.weights / examples.weights.mean()
    return replace(model.task.answers(z, output, examples.Y, Y_train), costs=costs)


def with_threshold(
    model: Model, threshold: float | str | None, validation: Examples | None
) -> Model:
    """`threshold` is a probability, or the metric to tune one for on the validation examples."""
    if threshold is None or not isinstance(model.task, Classification):
        return model
    if isinstance(threshold, str):
        if validation is None:
            raise InputError(
                f"model.threshold={threshold} needs validation data, and there is none"
            )
        threshold = tuned_threshold(threshold, answers_of(model, validation))
    return replace(model, task=replace(model.task, threshold=threshold))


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
