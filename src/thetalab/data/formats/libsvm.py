"""LIBSVM's sparse rows, `label index:value …`, through scikit-learn."""

import re
from pathlib import Path

import numpy as np

from thetalab.base.errors import InputError
from thetalab.data.dataset import Dataset, warn
from thetalab.data.formats.arrays import settled
from thetalab.data.formats.limits import check_size, opened
from thetalab.data.labels import as_labels
from thetalab.data.options import ReadOptions
from thetalab.data.schema import Schema

_ROW = re.compile(rb"[-+\d.eE,]+(\s+qid:\d+)?(\s+\d+:[-+\d.eE]+)*\s*(#.*)?")
_CLOCK = re.compile(rb"\S+\s+\d\d?:\d\d\s*")
_SAY_0 = "write 0:0 after the first label of"


def is_libsvm(head: bytes) -> bool:
    lines = head.removeprefix(b"\xef\xbb\xbf").splitlines()
    if lines:  # the last may be cut
        lines[-1] = re.sub(rb"\s+\d+:?$", b"", lines[-1])
    rows = [row for line in lines if (row := line.strip()) and not row.startswith(b"#")]
    rows = rows[:5] + [row for row in rows if b":" in row][:1]  # a row of zeros is just its label
    indexed = any(b":" in row and not _CLOCK.fullmatch(row) for row in rows)
    return indexed and all(map(_ROW.fullmatch, rows))


def read_libsvm(path: Path, options: ReadOptions) -> Dataset:
    """Its columns count from 0 if the training file has an index 0, and otherwise from 1."""
    from scipy.sparse import csr_array
    from sklearn.datasets import load_svmlight_file

    check_size(path)
    try:
        with opened(path) as file:
            file.seek(3 if file.read(3) == b"\xef\xbb\xbf" else 0)
            X, y = load_svmlight_file(file, zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InputError(f"it looks like a LIBSVM file, but cannot be read: {error}") from None
    lowest, highest = (int(X.indices.min()), int(X.indices.max())) if X.nnz else (1, 0)
    expected = options.expected
    first = _first_index(lowest, highest, expected) if expected else min(lowest, 1)
    X.resize(len(y), first + expected.width if expected else highest + 1)
    X = X[:, first:]
    X = csr_array((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape)
    return Dataset(settled(X), as_labels(y), first_index=first)


def _first_index(lowest: int, highest: int, expected: Schema) -> int:
    """Nothing in a file says which it is."""
    if (first := expected.first_index) is None:
        first = min(lowest, 1)
        if first and highest < expected.width:
            warn(f"its indices are taken to start at 1. If they start at 0, {_SAY_0} it")
    elif lowest < first:
        raise InputError(
            "it has an index 0, but those of the training file started at 1. If both start at 0, "
            f"{_SAY_0} the training file, and train again"
        )
    if highest >= (end := first + expected.width):
        shifted = lowest > first == 0 and highest == end
        doubt = ". Does it count from 1? The training file counted from 0" if shifted else ""
        warn(f"indices past {end - 1} are left out: training never saw them{doubt}")
    return first
