"""Adjusting a classifier that was trained on dated rows to the period that follows them.

Every later row is treated as if it fell on the last training day. So the model's probabilities
would all follow the luck of its last few days, such as a storm among late flights. Both functions
correct that by asking the model about its latest rows as if they were yet to come.
"""

from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Array
from thetalab.data.columns import Role, features
from thetalab.data.dataset import Dataset
from thetalab.model.model import Model, relative_weights
from thetalab.runs.prepared import Prepared
from thetalab.tasks.task import Classification
from thetalab.tasks.thresholds import tuned_threshold

FOUR_CENTURIES = 146_097  # days, after which the weekday and the time of year are the same again
RECENT = 0.15  # of the training period: less would follow luck, and more would lag behind a trend
PRIOR_ROWS = 10  # of each class, taken to need no correction, so that a few rows cannot cause one


def recalibrated(model: Model, data: Prepared, train: Array) -> Model:
    """Shift the output biases, so that the probabilities match the latest class frequencies."""
    if not (model.task.labels and len(np.unique(data.splits.blocks[train])) > 1):
        return model
    _, recent = data.splits.hold_out(train, RECENT, 0)
    examples = model.examples(_postponed(data.dataset), recent, model.dtype)
    weights = relative_weights(examples)
    observed = weights @ examples.Y
    expected = weights @ model.answers(examples).probabilities
    change = np.zeros_like(model.thetas[-1])
    change[:, 0] = np.log((observed + PRIOR_ROWS) / (expected + PRIOR_ROWS))
    networks = tuple((*thetas[:-1], thetas[-1] + change) for thetas in model.networks)
    return replace(model, networks=networks)


def flagging_as_many(model: Model, scored: Model, data: Prepared, held_out: Array) -> Model:
    """Give a refitted model the threshold at which it flags as many rows as the scored one did."""
    task = model.task
    assert isinstance(task, Classification)
    reported = scored.answers(scored.examples(data.dataset, held_out, model.dtype))
    flagged = np.mean(reported.predicted == task.positive)
    if not 0 < flagged < 1:
        return model
    rows = data.splits.refit_rows
    examples = model.training_examples(_postponed(data.dataset), rows, model.dtype)
    answers = model.answers(examples.take(np.isin(rows, held_out)))
    return replace(model, task=replace(task, threshold=tuned_threshold(f"top:{flagged}", answers)))


def _postponed(dataset: Dataset) -> Dataset:
    """Move every date far beyond the training period."""
    is_date = np.array([column.role is Role.date for column in features(dataset.columns)])
    return replace(dataset, X=dataset.X + FOUR_CENTURIES * is_date) if is_date.any() else dataset
