"""Finding a column that all but gives the label by itself."""

import numpy as np

from thetalab.base.arrays import Array, dense
from thetalab.data.columns import Column, Role, features
from thetalab.data.dataset import Dataset, warn

MIN_ROWS, MAX_ROWS, MAX_COLUMNS = 30, 5000, 250
# The share of the label's variation that a column may leave unexplained, and still be suspect.
# One wrong label in 60 leaves 0.07. The iris's petal width, an honest feature, leaves 0.09.
SUSPECT = {"classification": 0.075, "regression": 0.005}


def warn_of_leaks(dataset: Dataset) -> None:
    """Sort the rows by a column. If neighbours then nearly always agree, it gives the label."""
    y, (m, width) = dataset.y, dataset.X.shape
    if y is None or dataset.image or m < MIN_ROWS or not 1 < width <= MAX_COLUMNS:
        return
    # Ties fall in this order.
    rows = np.random.default_rng(0).choice(m, min(m, MAX_ROWS), replace=False)
    regression = dataset.task == "regression"
    y = y[rows] if regression else np.unique(y[rows], return_inverse=True)[1]
    if np.ptp(y) == 0 or (not regression and np.sort(np.bincount(y))[:-1].sum() < 10):
        return
    columns = features(dataset.columns) or [
        Column(str(j), j, Role.number, named=False) for j in range(width)
    ]
    X = dense(dataset.X[rows], "looking for leaks")
    left = [_unexplained(X[:, j], y, c.role, regression) for j, c in enumerate(columns)]
    suspects = [j for j in np.argsort(left) if left[j] <= SUSPECT[dataset.task]]
    if len(suspects) > max(2, len(columns) / 2):
        return  # an easy problem
    for column in (columns[j] for j in suspects[:3]):
        how = f": {column.override('ignored')}" if dataset.columns else ""
        doubt = "If it is not known at the time of prediction, leave it out"
        warn(f"{column.heading} alone all but gives the label. {doubt}{how}")


def _unexplained(x: Array, y: Array, role: Role, regression: bool) -> float:
    order = np.argsort(x, kind="stable")
    x, y = np.nan_to_num(x[order].astype(float), nan=np.inf), y[order]
    tied = x[1:] == x[:-1]
    neighbours = tied if role is Role.category or tied.mean() > 0.9 else np.ones_like(tied)
    if neighbours.mean() < 0.5:
        return 1.0
    if regression:
        y = y / np.abs(y).max()
        return float(np.mean(np.diff(y)[neighbours] ** 2) / (2 * y.var()))
    shares = np.bincount(y) / len(y)
    changes = np.count_nonzero(np.diff(y)[neighbours])
    borders = 0 if neighbours is tied else len(shares) - 1  # between one class and the next
    if borders > len(y) / 5:
        return 1.0
    return float((changes - borders) / neighbours.sum() / (1 - shares @ shares))
