"""Decide whether a sparse matrix stays sparse, and read LIBSVM's format."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import MAX_CELLS, Matrix
from thetalab.base.errors import InputError
from thetalab.base.findings import Finding
from thetalab.data.dataset import Dataset
from thetalab.data.formats.limits import check_shape, check_size, opened, refusing_damage
from thetalab.data.labels import as_labels
from thetalab.data.options import ReadOptions
from thetalab.data.schema import Schema

MAX_SIDE = 5_000_000
SMALL = 10_000_000  # a matrix of up to this many cells is made dense, so that it can be centred
FULL = 0.1  # from this fraction of non-zeros, dense products are the quicker
_ROW = re.compile(rb"[-+\d.eE,]+(\s+qid:\d+)?(\s+\d+:[-+\d.eE]+)*\s*(#.*)?")
_CLOCK = re.compile(rb"\S+\s+\d\d?:\d\d\s*")  # such as "3 12:30", a row of a table


def check_sparse(shape: Sequence[int], stored: int) -> None:
    """Refuse a matrix with far more rows or columns than values: each costs memory too."""
    if max(shape) > max(MAX_SIDE, stored):
        raise InputError(
            f"it declares a sparse matrix of {shape[0]:,} × {shape[1]:,}, and the limit is "
            f"{MAX_SIDE:,} a side"
        )
    if min(shape) > stored:
        check_shape(shape)


def dense_if_small(matrix: Any) -> Matrix:
    """Check one of SciPy's sparse arrays, and make it dense if it is small or well filled."""
    check_sparse(matrix.shape, matrix.nnz)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)  # wild indices would be written out of bounds
    if math.prod(matrix.shape) <= min(max(SMALL, matrix.nnz / FULL), MAX_CELLS):
        return matrix.toarray()
    from scipy.sparse import csr_array

    return csr_array(matrix)


def is_libsvm(head: bytes) -> bool:
    """Whether the start of a file has rows such as `1 3:0.5 7:2`."""
    whole = re.sub(rb"[ \t]+\d+:?\Z", b"", head)  # the last entry may be cut
    rows = [row for row in map(bytes.strip, whole.splitlines()) if row and not row.startswith(b"#")]
    rows = rows[:5] + [row for row in rows if b":" in row][:1]  # a row of zeros is just its label
    has_indices = any(b":" in row and not _CLOCK.fullmatch(row) for row in rows)
    return has_indices and all(map(_ROW.fullmatch, rows))


def read_libsvm(path: Path, options: ReadOptions) -> Dataset:
    """Read a LIBSVM file. Its indices start at 1, unless the training file has an index 0."""
    from sklearn.datasets import load_svmlight_file

    check_size(path)
    with refusing_damage("a LIBSVM file"), opened(path) as file:
        file.seek(3 if file.read(3) == b"\xef\xbb\xbf" else 0)  # past a byte order mark
        X, y = load_svmlight_file(file, zero_based=True)

    first = int(X.indices.min(initial=1))
    findings: list[Finding] = []
    if options.expected:
        first, findings = _like_training(first, X.shape[1] - 1, options.expected)
        X.resize(len(y), first + options.expected.width)
    X = X[:, first:]
    X.indices = X.indices.astype(np.int32)
    X.indptr = X.indptr.astype(np.int32)
    return Dataset(dense_if_small(X), as_labels(y), first_index=first).with_findings(*findings)


def _like_training(lowest: int, highest: int, trained: Schema) -> tuple[int, list[Finding]]:
    """Decide whether a later file counts its columns from 0 or from 1, and warn of any doubt.

    The format does not say. `lowest` and `highest` are the extremes of the indices in the file.
    """
    first = lowest if trained.first_index is None else trained.first_index
    last = first + trained.width - 1
    if lowest < first:
        raise InputError(
            "it has an index 0, but those of the training file started at 1. If both start at 0, "
            "write 0:0 after the first label of the training file, and train again"
        )
    if highest > last:
        message = f"indices past {last} are left out: training never saw them"
        if lowest > first:
            message += ". Does it count from 1? The training file counted from 0"
        return first, [Finding("unseen_indices", message, "warning")]
    if trained.first_index is None and first and highest < last:
        message = (
            "its indices are taken to start at 1. "
            "If they start at 0, write 0:0 after its first label"
        )
        return first, [Finding("first_index_in_doubt", message, "warning")]
    return first, []
