"""Telling whether two rows are the same, and whether a model was trained on a row."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, Self

import numpy as np

from thetalab.base.arrays import Array, Matrix, is_sparse, row_chunks
from thetalab.data.columns import Column, Role, features, label_key
from thetalab.data.schema import Schema

# Stored fingerprints depend on the next number and on every step of `row_hashes`.
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
CHUNK = 1 << 15  # cells, which then stay in the processor's cache
SHUFFLED_CELLS = 100_000  # that show whether rows can be equal by coincidence
MISLABELLED = 0.02  # the fraction of copies that may differ in their label
SHIFT = 0.1  # standard deviations by which coincidences may be commoner in a later file


def row_hashes(X: Matrix, columns: Sequence[Column] = ()) -> Array:
    """Give each row a 64-bit number, which two rows share only if all their values are equal.

    The type of the array does not matter, nor whether it is sparse. Missing values equal each
    other. With a table's `columns`, a category counts by its text and not by its code.

    >>> first, second, third = row_hashes(np.array([[1e18, 1], [1e18, 2], [1e18, 1]]))
    >>> bool(first == second), bool(first == third)
    (False, True)
    """
    keys = _mixed(np.arange(1, X.shape[1] + 1, dtype=np.uint64), GOLDEN) | 1
    if is_sparse(X):
        stored: Any = X
        totals = np.cumsum(_mixed(_bits(stored.data), keys[stored.indices]))
        return np.asarray(np.diff(np.insert(totals, 0, 0)[stored.indptr]))
    names = {j: _name_bits(c) for j, c in enumerate(features(columns)) if c.role is Role.category}
    hashes = np.empty(len(X), np.uint64)
    for rows in row_chunks(X, CHUNK):
        bits = _bits(X[rows])
        for j, table in names.items():
            bits[:, j] = table[np.nan_to_num(X[rows, j], nan=-2).astype(int)]
        hashes[rows] = _mixed(bits, keys).sum(axis=1)
    return hashes


def _bits(values: Array) -> Array:
    """Spell each value as 64 bits, in one way only. Zero has no bit set."""
    floats = np.add(values, 0.0, dtype=float)  # which turns -0 into 0
    floats[np.isnan(floats)] = np.nan
    bits = floats.view(np.uint64)
    if values.dtype == np.int64:  # a float drops the last digits of a very large integer
        bits += (values - floats.astype(np.int64)).view(np.uint64) * GOLDEN
    return bits


def _name_bits(column: Column) -> Array:
    """Hash a category's names. The last two places are for a missing value and an unknown one."""
    names = [*map(label_key, column.categories), "\0", ""]
    digests = (blake2b(name.encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), "<u8")


def _mixed(bits: Array, keys: Any) -> Array:
    """Scramble the bits, differently for each odd key. Zero stays zero, as sparse data needs."""
    mixed: Array = (bits ^ bits >> 32) * keys
    mixed ^= mixed >> 29
    return mixed


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """A record of the rows that a model was trained on, at 8 bytes a row. It holds no values."""

    hashes: Array
    """Those of the rows' features, sorted, each once. The labels have no part in them."""
    coincidence: float
    """How often a new row will equal a training row without being a copy of it."""
    is_complete: bool = True
    """False if training started from weights that came with no record of their rows."""

    @classmethod
    def of(cls, X: Matrix, y: Array, schema: Schema) -> Self:
        """Record the raw rows X. Their labels only help to tell what its repeated rows are."""
        each = _hashes(X, schema)
        hashes, counts = np.unique(each, return_counts=True)
        repeated = counts[counts > 1].sum()
        if not (repeated if is_sparse(X) else _can_coincide(X, y, each, schema)):
            return cls(hashes, 0.0)
        # One more is counted, since a coincidence may be too rare to have shown among these rows.
        return cls(hashes, float((repeated + 1) / (len(each) + 1)))

    def seen(self, X: Matrix, schema: Schema) -> Array:
        """Say for each raw row of X whether it is a copy of a recorded row.

        In a table with few distinct rows, new rows often equal old ones. No row is called a copy
        unless more of them match than coincidence explains.
        """
        matches = np.isin(_hashes(X, schema), self.hashes)
        deviation = math.sqrt(self.coincidence * (1 - self.coincidence))
        explained = self.coincidence + deviation * (SHIFT + 4 / math.sqrt(len(matches)))
        return np.asarray(matches & (matches.mean() > explained))

    def joined(self, other: "Fingerprint") -> "Fingerprint":
        """Record the rows of both."""
        return Fingerprint(
            np.union1d(self.hashes, other.hashes),
            max(self.coincidence, other.coincidence),
            self.is_complete and other.is_complete,
        )

    def arrays(self) -> dict[str, Any]:
        """Give the variables that stand for it in a model's .npz or .mat file."""
        return {
            "seen_rows": self.hashes,
            "seen_coincidence": self.coincidence,
            "seen_completely": float(self.is_complete),
        }

    @classmethod
    def among(cls, arrays: Mapping[str, Any]) -> Self | None:
        """Find the fingerprint among a file's variables, if it has one."""
        if "seen_rows" not in arrays:
            return None
        coincidence = arrays["seen_coincidence"].item()
        return cls(arrays["seen_rows"].ravel(), coincidence, bool(arrays["seen_completely"]))


UNRECORDED = Fingerprint(np.empty(0, np.uint64), 0.0, is_complete=False)
"""Stands for the rows behind weights that have no fingerprint, such as the course's."""


def _can_coincide(X: Array, y: Array, hashes: Array, schema: Schema) -> bool:
    """Say whether rows of X can be equal without being copies.

    They can if equal rows differ in their labels, as repeated trials do, or if values taken from
    unrelated rows sometimes make up a known row.
    """
    order = np.argsort(hashes)
    is_repeat = np.diff(hashes[order]) == 0
    if np.count_nonzero(np.diff(y[order])[is_repeat]) > MISLABELLED * is_repeat.sum():
        return True
    rng = np.random.default_rng(0)
    sample = X[rng.integers(len(X), size=1 + SHUFFLED_CELLS // X.shape[1])]
    return bool(np.isin(_hashes(rng.permuted(sample, axis=0), schema), hashes).any())


def _hashes(X: Matrix, schema: Schema) -> Array:
    """Hash the rows. Pixels are rounded first, since each reader scales them in its own way."""
    if schema.image and X.dtype == float:
        X = X.astype(np.float32)
    return row_hashes(X, schema.columns)
