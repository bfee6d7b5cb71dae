"""How well a model does on labelled examples, and which columns its score relies on."""

import math
from typing import Any

import numpy as np

from thetalab.base.arrays import Array, is_sparse
from thetalab.features.steps import features_after
from thetalab.model.model import Model
from thetalab.network.examples import Examples
from thetalab.tasks.intervals import interval
from thetalab.tasks.metrics import METRICS, Answers, metrics_of

# Permutation importance predicts ROWS × REPEATS rows for each column.
ROWS = 2000
REPEATS = 5
FEW_CELLS = 200_000  # of inputs. With more, two repeats save time and are steady enough
MAX_COLUMNS = 100  # of more, only those with the largest weights are tried


def scores_of(answers: Answers, task: str, with_intervals: bool) -> dict[str, float]:
    """Compute each metric that has a meaning on these answers."""
    scores = {}
    for metric in metrics_of(task):
        if not metric.sign and math.isnan(answers.baseline):  # a later file has no baseline
            continue
        scores[metric.name] = metric.of(answers)
        if with_intervals and math.isfinite(scores[metric.name]):
            low, high = interval(metric, answers)
            scores |= {f"{metric.name}_low": low, f"{metric.name}_high": high}
    return {name: value for name, value in scores.items() if math.isfinite(value)}


def permutation_importance(model: Model, examples: Examples) -> dict[str, Array]:
    """Measure, a few times for each of the file's columns, how much shuffling it raises the loss.

    Each input comes from one column, so shuffling a column's inputs together shuffles the column.
    """
    rng = np.random.default_rng(0)
    metric = METRICS[model.task.loss]
    rows = np.sort(rng.permutation(len(examples.Y))[:ROWS])
    X = examples.X[rows]
    Y = examples.Y[rows]

    def loss(X: Any) -> float:
        return metric.of(model.answers(Examples(X.tocsr() if is_sparse(X) else X, Y)))

    sources = np.array([feature.source for feature in model.features])
    sizes = np.bincount(sources, np.square(model.thetas[0][:, 1:]).sum(axis=0))
    unshuffled = loss(X)
    raw = features_after((), model.schema)
    rises = {}
    repeats = REPEATS if len(Y) * X.shape[1] < FEW_CELLS else 2
    shuffled = [X[rng.permutation(len(Y))] for _ in range(repeats)]
    for source in np.sort(np.argsort(-sizes)[:MAX_COLUMNS]).tolist():
        is_moved = sources == source
        kept = X * ~is_moved  # which suits sparse matrices as well as dense ones
        losses = [loss(kept + other * is_moved) for other in shuffled]
        rises[raw[source].name] = np.array(losses) - unshuffled
    return rises
