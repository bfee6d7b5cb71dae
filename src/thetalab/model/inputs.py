"""Turning rows that are given in Python into the raw features that a model was trained on.

The MLflow model and its server come through here too, and files through queries.py. Both end in
`check_rows`, so every route gives the same warnings and refusals.
"""

from typing import Any

import numpy as np

from thetalab.base.arrays import Matrix, is_sparse
from thetalab.base.errors import InputError, listed
from thetalab.base.findings import Finding, log_findings
from thetalab.data.columns import Role, features
from thetalab.data.drift import OUT_OF_RANGE, find_drift
from thetalab.data.schema import Schema, picture_row
from thetalab.model.pictures import as_pictures
from thetalab.network.examples import as_matrix


def raw_features(X: Any, schema: Schema, force: bool = False) -> Matrix:
    """Parse and check rows or pictures that were given in Python."""
    if pictures := as_pictures(X, schema):
        return np.vstack([picture_row(picture, schema) for picture in pictures])
    matrix = _parsed(X, schema)
    log_findings(check_rows(matrix, schema, force))
    return matrix


def check_rows(X: Matrix, schema: Schema, force: bool) -> list[Finding]:
    """Compare rows with the training rows. Refuse them if they are far outside, unless forced."""
    findings = list(find_drift(X, schema))
    refusals = [found.message for found in findings if found.kind == OUT_OF_RANGE]
    if refusals and not force:
        how = "To get answers all the same, add --force, or in Python force=True"
        raise InputError(". ".join([*refusals[:3], how]))
    return findings


def _parsed(X: Any, schema: Schema) -> Matrix:
    """Make a matrix of raw features. A table's cells are parsed, and plain numbers only checked."""
    if schema.columns and not _is_plain_matrix(X, schema):
        if is_sparse(X):
            raise InputError("the model takes a table with categories or dates, and X is sparse")
        from thetalab.data.tables.frames import frame_features  # pandas is slow to load

        matrix, findings = frame_features(_as_rows(X), schema.columns)
        log_findings(findings)
        return matrix
    if hasattr(X, "columns"):
        X = _by_name(X, schema)
    if schema.image and np.shape(X)[1:3] == (schema.image.height, schema.image.width):
        X = schema.image.to_rows(np.asarray(X))
    matrix = as_matrix(np.reshape(X, (1, -1)) if np.ndim(X) == 1 else X, "X")
    if matrix.shape[1] != schema.width:
        raise InputError(f"the model takes {schema.width} features, not {matrix.shape[1]}")
    return matrix


def _is_plain_matrix(X: Any, schema: Schema) -> bool:
    """Say whether X is just finite numbers, and the training table had nothing else."""
    if hasattr(X, "columns") or any(c.role is not Role.number for c in features(schema.columns)):
        return False
    if is_sparse(X):
        return True
    matrix = np.asarray(X)
    if matrix.dtype.kind not in "biuf" or np.isnan(matrix).any():
        return False
    # A matrix as wide as the whole training file still has its label or its ids among its columns.
    return len(schema.columns) == schema.width or matrix.shape[-1:] != (len(schema.columns),)


def _as_rows(X: Any) -> Any:
    """Make a table of a single row, given as a list, a dictionary or a Series."""
    if hasattr(X, "columns"):
        return X
    cells = X.values() if isinstance(X, dict) else X
    return [X] if all(np.ndim(c) == 0 and not isinstance(c, dict) for c in cells) else X


def _by_name(frame: Any, schema: Schema) -> Any:
    """Put a frame's columns in the model's order. Pixels and numbered columns go by position."""
    columns = {str(column).strip(): column for column in frame.columns}
    names = schema.feature_names or ()
    missing = [name for name in names if name not in columns]
    if names and not missing:
        return frame[[columns[name] for name in names]]
    if missing and not schema.image and not all(map(str.isdecimal, columns)):
        raise InputError(f"X has no column named {listed(missing)}")
    return frame
