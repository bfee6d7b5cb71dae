"""Finding columns that give the label away."""

import numpy as np

from thetalab.base.arrays import Array, dense, is_sparse
from thetalab.base.errors import listed
from thetalab.base.findings import Finding
from thetalab.data.columns import Column, Role, features
from thetalab.data.dataset import Dataset

MIN_ROWS = 30
MIN_MINORITY = 10  # rows outside the largest class: fewer could be set apart by chance
MAX_ROWS = 5000  # a sample of so many shows a leak as well as more would
MAX_SPARSE_COLUMNS = 1000  # the fullest: a column that is nearly all zeros gives little away
# The fraction of the label's variation that a column may leave unexplained, and still be suspect.
# One wrong label in 60 leaves 0.07. The iris's petal width, an honest feature, leaves 0.09.
SUSPECT = {"classification": 0.075, "regression": 0.005}


def find_leaks(dataset: Dataset) -> list[Finding]:
    """Give a caveat, if any column alone predicts the label almost perfectly."""
    suspects = _suspects(dataset)
    if not suspects:
        return []
    first = suspects[0]
    names = listed([column.heading for column in suspects])
    verb, subject = ("each alone predict", "one") if suspects[1:] else ("alone predicts", "it")
    how = f": {first.override('ignored')}" if dataset.columns else ""
    message = (
        f"{names} {verb} the label almost perfectly, so the scores may come from a leak. "
        f"If {subject} is not known at the time of prediction, leave it out{how}"
    )
    return [Finding("leak", message, "caveat", first.name, "data.roles")]


def _suspects(dataset: Dataset) -> list[Column]:
    """List the columns that leave little of the label unexplained, the worst first."""
    m, width = dataset.X.shape
    if dataset.y is None or dataset.image or m < MIN_ROWS or width < 2:
        return []
    rows = np.random.default_rng(0).choice(m, min(m, MAX_ROWS), replace=False)  # shuffles ties too
    is_regression = dataset.task == "regression"
    y = dataset.y[rows] if is_regression else np.unique(dataset.y[rows], return_inverse=True)[1]
    if not np.ptp(y) or (not is_regression and len(y) - np.bincount(y).max() < MIN_MINORITY):
        return []
    X = dataset.X[rows]
    positions = np.arange(width)
    if is_sparse(X):
        positions = np.argsort(-(X != 0).sum(axis=0))[:MAX_SPARSE_COLUMNS]
        X = dense(X[:, positions], "looking for leaks")
    known = features(dataset.columns)
    columns = [
        known[j] if known else Column(str(j), j, Role.number, named=False)
        for j in map(int, positions)
    ]
    left = [_unexplained(x, y, column.role) for x, column in zip(X.T, columns, strict=True)]
    return [columns[j] for j in np.argsort(left) if left[j] <= SUSPECT[dataset.task]]


def _unexplained(x: Array, y: Array, role: Role) -> float:
    """Sort the rows by x, and compare how much neighbours' labels differ with how much any two do.

    For a category, or a number with few values, only rows with the same x are neighbours.
    """
    order = np.argsort(x, kind="stable")
    x = np.nan_to_num(x[order].astype(float), nan=np.inf)
    y = y[order]
    is_tied = x[1:] == x[:-1]
    is_discrete = role is Role.category or is_tied.mean() > 0.9
    neighbours = is_tied | (not is_discrete)
    if neighbours.mean() < 0.5:
        return 1.0
    if y.dtype.kind == "f":
        y = y / np.abs(y).max()  # so that the squares cannot overflow
        return float(np.mean(np.diff(y)[neighbours] ** 2) / (2 * y.var()))
    fractions = np.bincount(y) / len(y)
    borders = 0 if is_discrete else len(fractions) - 1  # where one class must give way to the next
    if borders > len(y) / 5:
        return 1.0
    changes = np.count_nonzero(np.diff(y)[neighbours]) - borders
    return float(changes / neighbours.sum() / (1 - fractions @ fractions))
