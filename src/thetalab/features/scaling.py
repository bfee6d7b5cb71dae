"""Steps that put numbers on one scale, spread them over bins, or set digits upright."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from thetalab.base.arrays import Array, ImageLayout, Matrix, dense, is_sparse, row_chunks
from thetalab.base.errors import InputError
from thetalab.data.images import TINY, UNIT_RANGE, moment_basis, moments
from thetalab.features import Feature, Step, StepOptions, TrainingRows
from thetalab.features.graph import Graph, Traced

BOUND = 3.0  # in interquartile ranges; beyond about this, all values are merely large
REACH = 2.0  # a value this many training ranges past either end is more likely a typing error
HEIGHT = 0.4  # of a ramp. Higher ones learn sharp turns sooner, and noise too
MAX_RAMPS = 2000  # in all, since each costs as much to train as a feature
NARROWEST = 1e-4  # of a feature's range: float32 could not find its place in a narrower bin


@dataclass(frozen=True, eq=False)
class Scale(Step):
    """Each number x becomes (x - offset) / scale."""

    kind = "scale"
    method: str
    offset: Array
    scale: Array

    @classmethod
    def fit(cls, rows: TrainingRows, options: StepOptions) -> Self | None:
        method = options.scaling
        white = rows.schema.white
        numbers = rows.positions("number", "date")
        if method == "auto" and rows.schema.image and rows.matrix().min() >= UNIT_RANGE[0] * white:
            method = "none" if white == 1 else "pixels"
        elif method == "auto":
            method = "maxabs" if is_sparse(rows.matrix()) else "standard"
        if method in ("none", "robust") or not len(numbers):
            return None
        offset, scale = (0, white) if method == "pixels" else _measure(rows.matrix(), method)
        scaled = np.isin(np.arange(len(rows.features)), numbers)
        return cls(method, np.where(scaled, offset, 0.0), np.where(scaled & (scale > 0), scale, 1))

    @property
    def keeps_zeros(self) -> bool:
        return not self.offset.any()

    def apply(self, X: Any) -> Matrix:
        if is_sparse(X):
            return type(X)((X.data / self.scale[X.indices], X.indices, X.indptr), X.shape)
        return (X - self.offset) / self.scale

    def describe(self) -> str:
        return {
            "pixels": f"pixels divided by {self.scale.max():g}",
            "maxabs": "features divided by their largest sizes in the training split",
            "standard": "features standardised by the training split's means and deviations",
        }[self.method]

    def affine(self) -> tuple[Array, Array]:
        return self.offset, self.scale


def _measure(X: Matrix, method: str) -> tuple[Any, Any]:
    """Find each column's offset and scale, for the method "maxabs" or "standard"."""
    least, most = (dense(end, method).astype(float) for end in (X.min(axis=0), X.max(axis=0)))
    if method == "maxabs":
        return 0, np.maximum(-least, most)
    mean = X.mean(axis=0, dtype=float)
    squares = sum(((X[rows] - mean) ** 2).sum(axis=0) for rows in row_chunks(X))
    return mean, np.where(most > least, np.sqrt(squares / X.shape[0]), 0)


@dataclass(frozen=True, eq=False)
class Robust(Step):
    """A feature becomes z = (x - median) / interquartile range, squashed smoothly to within ±3.

    Squashing would hide a label that grows in proportion to a feature with a long tail. So each of
    the `numbers`, which are the features with more than two values, also adds an unsquashed column,
    its "tail": (x - median) / standard deviation, clipped to `lowest` and `highest`.
    """

    kind = "robust"
    median: Array
    spread: Array
    numbers: Array
    deviation: Array
    lowest: Array
    highest: Array

    @classmethod
    def fit(cls, rows: TrainingRows, options: StepOptions) -> Self | None:
        if options.scaling != "robust":
            return None
        figures = np.array([_robust_figures(column.astype(float)) for column in rows.matrix().T])
        median, spread, *rest = figures.T.copy()
        numbers = np.flatnonzero(rest[0])
        return cls(median, spread, numbers, *(figure[numbers] for figure in rest))

    def apply(self, X: Array) -> Any:
        centred = X - self.median
        z = (centred / self.spread).clip(-1e9, 1e9)  # z² must fit in float32
        squashed = z / np.sqrt(1 + z * z / BOUND**2)
        if not self.numbers.size:
            return squashed
        tails = centred[:, self.numbers].clip(self.lowest, self.highest) / self.deviation
        return np.hstack([squashed, tails])

    def outputs(self, features: Sequence[Feature]) -> list[Feature]:
        return [*features, *(features[j].derived("with its tail") for j in self.numbers)]

    def describe(self) -> str:
        return "features scaled by the training split's medians and quartiles"


def _robust_figures(x: Array) -> tuple[float, ...]:
    """Compute the fields of `Robust` for one feature. With only two values, its deviation is 0."""
    least, lower, median, upper, most = np.quantile(x, [0, 0.25, 0.5, 0.75, 1])
    width = most - least
    if not _has_over_two_values(x):
        return median, width or 1, 0, 0, 0
    spread = upper - lower or np.median(np.abs(x[x != median] - median))
    deviation = width * np.std(x / width)  # so that the squares cannot overflow
    return median, spread, deviation, least - median - REACH * width, most - median + REACH * width


def _has_over_two_values(x: Array) -> bool:
    return bool(((x > x.min()) & (x < x.max())).any())


@dataclass(frozen=True, eq=False)
class Bins(Step):
    """Each number gains a ramp from 0 to 1 for each quantile bin (Gorishniy and others, 2022).

    A network is slow to learn a sharp turn in one input, which a tree finds at once. Any broken
    line with its corners at the quantiles is a weighted sum of ramps. Each field lists the ramps.
    """

    kind = "bins"
    features: Array
    starts: Array
    widths: Array
    means: Array

    @classmethod
    def fit(cls, rows: TrainingRows, options: StepOptions) -> Self | None:
        if not options.bins:
            return None
        X = rows.matrix()
        ramps = []
        # Of columns that order the rows alike, such as a number and its tail, one is enough.
        by_order: dict[int, int] = {}
        for j, x in enumerate(X.T):
            if _has_over_two_values(x):
                by_order.setdefault(hash(np.unique(x, return_inverse=True)[1].tobytes()), j)
        for j in by_order.values():
            x = X[:, j].astype(float)
            edges = _edges(x, min(options.bins, MAX_RAMPS // len(by_order)))
            for start, width in zip(edges, np.diff(edges) if len(edges) > 2 else (), strict=False):
                ramps.append((j, start, width, np.clip((x - start) / width, 0, 1).mean()))
        return cls(*map(np.array, zip(*ramps, strict=True))) if ramps else None

    def apply(self, X: Array) -> Array:
        ramps = ((X[:, self.features] - self.starts) / self.widths).clip(0, 1)
        return np.hstack([X, HEIGHT * (ramps - self.means)])

    def outputs(self, features: Sequence[Feature]) -> list[Feature]:
        counts = Counter(self.features)
        ramps = (features[j].derived(f"bin {k + 1}") for j in counts for k in range(counts[j]))
        return [*features, *ramps]

    def describe(self) -> str:
        return f"numbers spread over {len(self.features):,} quantile bins"


def _edges(x: Array, bins: int) -> Array:
    """Find the edges of quantile bins. A value that would fill many, such as 0, fills only one."""
    values, counts = np.unique(x, return_counts=True)
    ranks = np.cumsum(np.minimum(counts, max(1, len(x) // max(bins, 1))))
    edges = values[np.searchsorted(ranks, np.linspace(0, ranks[-1], bins + 1))]
    return np.asarray(edges[np.diff(edges, prepend=-np.inf) > NARROWEST * np.ptp(values)])


@dataclass(frozen=True)
class Deskew(ImageLayout, Step):
    """Each image is centred, and sheared so that its main axis is upright."""

    kind = "deskew"
    only_moves_pixels = True

    @classmethod
    def fit(cls, rows: TrainingRows, options: StepOptions) -> Self | None:
        if options.deskew and not (rows.schema.image and rows.schema.image.channels == 1):
            raise InputError("data.deskew needs images, in grey. data.image_shape gives their size")
        return cls(**vars(rows.schema.image)) if options.deskew else None

    def apply(self, X: Array) -> Array:
        from scipy.ndimage import affine_transform

        images = self.to_images(X)
        middle = (self.height - 1) / 2
        upright = np.empty(images.shape)
        for image, out, y, x, slant in zip(images, upright, *moments(images), strict=True):
            shear = [[1, 0], [slant, 1]]
            shift = y, x - slant * middle
            affine_transform(image, shear, shift, output=out, order=1, mode="grid-constant")
        return self.to_rows(upright)

    def describe(self) -> str:
        return "images deskewed"

    def to_onnx(self, g: Graph, X: str) -> str:
        """Add nodes that find the moments and sample the image, since SciPy cannot be traced."""
        height = self.height
        width = self.width
        basis = self.to_rows(moment_basis(height, width).T.reshape(5, height, width))
        ink = Traced(g, X).op("Relu", X)
        mass, *sums = (ink @ row[:, None] for row in basis)
        y, x, yy, xy = (total / np.maximum(mass, TINY) for total in sums)
        slant = (xy - x * y) / (yy - y * y + TINY)

        # Where each output pixel comes from, on GridSample's scale of -1 to 1.
        rows, columns = basis[1:3]
        sources = [(x + columns + slant * rows) * 2 / width, (y + rows) * 2 / height]
        step = -1 if self.order == "F" else 1  # an image flattened by columns is seen transposed
        shape = (height, width)[::step]
        grid = g.op("Concat", *(g.reshape(s.name, -1, *shape, 1) for s in sources[::step]), axis=3)
        return g.reshape(g.op("GridSample", g.reshape(X, -1, 1, *shape), grid), -1, height * width)
