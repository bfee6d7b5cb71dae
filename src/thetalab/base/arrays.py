"""The types of dense and sparse arrays, and going through a large one in pieces."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from thetalab.base.errors import InputError

if TYPE_CHECKING:
    from scipy.sparse import csr_array
else:
    csr_array = Any

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Array | csr_array
"""Examples as rows. A sparse one has no `len`, and its `size` counts only the non-zeros."""

MAX_CELLS = 500_000_000  # of a dense array; MNIST has 55 million


def is_sparse(values: object) -> bool:
    """Tell whether it is a sparse matrix, without importing SciPy, which is slow to load."""
    return hasattr(values, "tocsr")


def dense(X: Matrix, needed_by: str) -> Array:
    """Return X with its zeros written out. If X is too large, the error names `needed_by`."""
    if not is_sparse(X):
        return X
    if math.prod(X.shape) > MAX_CELLS:
        raise InputError(
            f"{needed_by} needs dense data, and a sparse matrix of {X.shape[0]:,} × "
            f"{X.shape[1]:,} is too large to be made dense"
        )
    filled: Array = X.tocsr().toarray()  # type: ignore[union-attr]
    return filled


def stacked(parts: Sequence[Matrix]) -> Matrix:
    """Stack matrices one below the other. If any of them is sparse, so is the result."""
    if not any(map(is_sparse, parts)):
        return np.concatenate(parts)
    from scipy.sparse import csr_array, vstack

    return vstack(list(map(csr_array, parts)), format="csr")


def first_where(X: Any, test: Callable[[Array], Array]) -> tuple[int, int] | None:
    """Find the row and column of the first value that passes a test. 0 must fail the test."""
    if is_sparse(X):
        for at in np.flatnonzero(test(X.data))[:1]:
            return int(np.searchsorted(X.indptr, at, "right")) - 1, X.indices[at]
        return None
    for rows in row_chunks(X, 1 << 18):
        if (found := test(X[rows])).any():
            row, column = np.argwhere(found)[0]
            return rows.start + row, column
    return None


def row_chunks(X: Matrix, cells: int = 1 << 21) -> list[slice]:
    """Divide X into runs of rows, with about so many cells in each."""
    rows = max(1, cells // X.shape[1])
    return [slice(start, start + rows) for start in range(0, X.shape[0], rows)]


def as_counts(weights: Array) -> Array:
    """Return sample weights, scaled up if need be so that the nonzero ones average at least 1.

    The cost divides λ by the weights' sum, so weights that sum to 1 would let the penalty take
    over.
    """
    used = weights[weights > 0]
    return weights / min(1, used.mean()) if used.size else weights


@dataclass(frozen=True)
class ImageLayout:
    """How an upright image was flattened: row by row ("C") or column by column ("F")."""

    height: int
    width: int
    order: Literal["C", "F"] = "C"
    channels: int = 1
    """With 3, each pixel's red, green and blue stand together, and images have a last axis."""

    def to_images(self, X: Array) -> Array:
        """Turn m × n rows into m × height × width images."""
        colours = () if self.channels == 1 else (self.channels,)
        if self.order == "C":
            return X.reshape(-1, self.height, self.width, *colours)
        return X.reshape(-1, self.width, self.height, *colours).swapaxes(1, 2)

    def to_rows(self, images: Array) -> Array:
        """Flatten images into rows. It is the inverse of `to_images`."""
        return (images if self.order == "C" else images.swapaxes(1, 2)).reshape(len(images), -1)

    def transposed(self) -> "ImageLayout":
        """Return the layout that reads the same rows as images mirrored along their diagonal."""
        order: Literal["C", "F"] = "F" if self.order == "C" else "C"
        return ImageLayout(self.width, self.height, order, self.channels)
