"""A file's sparse matrix: how large it may be, and whether it stays sparse."""

import math
from collections.abc import Sequence
from typing import Any

from thetalab.base.arrays import MAX_FILLED, Matrix
from thetalab.base.errors import InputError
from thetalab.data.formats.limits import check_shape

MAX_SIDE = 5_000_000
SMALL = 10_000_000  # cells. So few take little memory, and dense columns can be centred
FULL = 0.1  # from this share of non-zeros, dense products are the quicker


def check_sparse(shape: Sequence[int], stored: int) -> None:
    """Each row and column costs memory too, so a few values may not stand for very many."""
    if max(shape) > max(MAX_SIDE, stored):
        raise InputError(
            f"it declares a sparse matrix of {shape[0]:,} × {shape[1]:,}, and the limit is "
            f"{MAX_SIDE:,} a side"
        )
    if min(shape) > stored:
        check_shape(shape)


def settled(matrix: Any) -> Matrix:
    """One of SciPy's sparse arrays, made dense if it is small or well filled."""
    check_sparse(matrix.shape, matrix.nnz)
    if matrix.format != "coo":
        matrix.check_format(full_check=True)  # wild indices would be written out of bounds
    if math.prod(matrix.shape) <= min(max(SMALL, matrix.nnz / FULL), MAX_FILLED):
        return matrix.toarray()
    return matrix.tocsr()
