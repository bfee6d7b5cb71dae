"""More images to train on: distortions of those given, and digits written by a simulated pen."""

import math
from typing import Self

import numpy as np

from thetalab.base.arrays import Array, ImageLayout
from thetalab.base.errors import InputError
from thetalab.training.options import TrainOptions

KEYS = ("warp", "rotation", "stretch", "shear", "shift", "mirror")
SHARED_BY = 16  # images in a batch that get the same distortion: fewer is more varied, and slower
SMOOTHNESS = 0.16  # the width of a warp's bumps, as a share of the image's: less would tear strokes
BUMPS = 12  # along each side
# Each pair of figures is a point: x rightwards, then y downwards. A curve runs through the
# points of a stroke, and a comma starts another stroke.
PATHS = {
    0: (
        "40 12 05 18 49 88 95 82 50 30",
        "50 21 04 07 39 69 97 93 71 40",
        "40 12 05 18 49 88 95 82 40, 81 18",
    ),
    1: (
        "14 42 60, 60 69",
        "32 60, 60 69",
        "22 50, 50 59, 19 99",
        "31 50, 50 59, 29 89",
    ),
    2: (
        "12 30 60 82 65 09, 09 99",
        "12 40 71 74 48 19 07 26 58 99",
        "01 40 81 83 45 17 09, 09 99",
    ),
    3: (
        "11 40 71 73 34, 34 75 87 59 08",
        "10 80, 80 34, 34 75 87 59 08",
        "10 60 82 64 24, 24 75 97 69 09",
    ),
    4: (
        "60 06, 06 96, 60 69",
        "50 06, 06 96, 63 69",
        "10 05, 05 85, 80 89",
        "20 13 05, 05 95, 71 69",
    ),
    5: (
        "20 90, 20 14, 14 53 85 87 59 08",
        "10 80, 10 14, 14 64 96 88 49 09",
        "80 30 12 34 75 87 59 08",
    ),
    6: (
        "70 31 05 18 49 88 86 54 16",
        "60 23 16 29 69 87 65 35 17",
        "81 50 12 05 18 49 88 96 64 05",
    ),
    7: (
        "00 90, 90 39",
        "00 80, 80 39, 25 95",
        "10 80, 80 64 59, 34 94",
        "02 00, 00 90, 90 54 49",
    ),
    8: (
        "81 50 11 23 65 87 59 18 16 54 73 81",
        "44 12 20 60 82 44, 44 16 18 49 88 86 44",
        "24 12 30 70 82 74 24, 24 06 08 49 88 96 74",
    ),
    9: (
        "81 50 11 03 35 74 81, 81 85 78 49 08",
        "81 50 11 03 35 74 81, 81 89",
        "82 60 21 13 44 82, 82 75 39",
        "93 64 24 02 20 70 93 87 59 19",
    ),
}
WIDTHS = (0.45, 1.1)  # shares of the height
PENS = (0.10, 0.15)  # likewise
SHAKE = 0.05  # how far a point strays, likewise
BOX = 20 / 28  # the share of its frame that one of MNIST's digits fills
CENTRE = 14.5 / 28  # where MNIST puts a digit's centre of mass
STEPS = 20  # dabs of the pen from one point to the next


class Distortions:
    """``distortions(X, rng)`` for images with one in each row of X."""

    def __init__(self, image: ImageLayout, options: TrainOptions) -> None:
        self._image, self._options = image, options
        self._last = np.array([[image.height - 1], [image.width - 1]], np.float32)
        places = np.indices((image.height, image.width), np.float32)
        self._places = self._image.to_rows(places) - self._last / 2  # y and x, from the middle
        self._strides = (image.width, 1) if image.order == "C" else (1, image.height)
        self._bumps = _bumps(image.height), _bumps(image.width)

    @classmethod
    def asked_for(cls, options: TrainOptions, image: ImageLayout | None, n: int) -> Self | None:
        if not (used := [key for key in KEYS if getattr(options, key)]):
            return None
        if image is None or image.height * image.width != n:
            raise InputError(
                f"{used[0]} distorts grey images, so it needs their size (image_shape), and pixels "
                "that are all on one scale (not scaling=standard)"
            )
        return cls(image, options)

    def __call__(self, X: Array, rng: np.random.Generator) -> Array:
        (m, n), kinds = X.shape, math.ceil(len(X) / SHARED_BY)
        padded = np.pad(X, ((0, -m % kinds), (0, 0))) if m % kinds else X
        # Image i gets distortion i % kinds. Those that share one become columns of one product.
        columns = padded.reshape(-1, kinds * n).T
        return self._resample(columns, self._sources(kinds, rng)).T.reshape(-1, n)[:m]

    def _sources(self, kinds: int, rng: np.random.Generator) -> Array:
        """For each distortion, the y and x that each pixel comes from: kinds × 2 × n."""
        s = self._options
        angle, tall, wide, slant, side, *moves = rng.uniform(-1, 1, (7, kinds))
        angle *= math.radians(s.rotation)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        turn[1] += s.shear * slant * turn[0]
        turn[0] *= 1 + s.stretch * tall
        turn[1] *= (1 + s.stretch * wide) * (np.copysign(1, side) if s.mirror else 1)
        sources: Array = turn.transpose(2, 0, 1).astype(np.float32) @ self._places
        # Whole pixels, so that a shift alone blurs nothing.
        sources += self._last / 2 + np.round(s.shift * np.transpose(moves))[:, :, None]
        if s.warp:
            heights = s.warp * rng.standard_normal((2 * kinds, BUMPS, BUMPS), np.float32)
            down, across = self._bumps
            sources += self._image.to_rows(down @ heights @ across.T).reshape(sources.shape)
        return sources

    def _resample(self, columns: Array, sources: Array) -> Array:
        """Bilinear interpolation, as a sparse matrix. Beyond the edge, the edge pixels go on."""
        from scipy.sparse import csr_array

        kinds, _, n = sources.shape
        sources = np.clip(sources, 0, self._last)
        corner = np.minimum(np.floor(sources), np.maximum(self._last - 1, 0))
        (y, x), (top, left) = (sources - corner).swapaxes(0, 1), corner.swapaxes(0, 1)
        down, right = (self._strides * (self._last[:, 0] > 0)).tolist()
        first = (top * down + left * right).astype(np.int32)
        first += n * np.arange(kinds, dtype=np.int32)[:, None]
        pixels = np.stack([first + step for step in (0, right, down, down + right)], axis=-1)
        shares = np.stack([(1 - y) * (1 - x), (1 - y) * x, y * (1 - x), y * x], axis=-1)
        starts = np.arange(0, pixels.size + 1, 4, dtype=np.int32)
        matrix = csr_array((shares.ravel(), pixels.ravel(), starts), shape=(kinds * n, kinds * n))
        return np.asarray(matrix @ columns)


def _bumps(side: int) -> Array:
    """Gaussian bumps along a side, scaled so that random heights give each place variance 1."""
    distances = np.linspace(0, 1, side)[:, None] - np.linspace(-0.075, 1.075, BUMPS)
    bumps = np.exp(-((distances / SMOOTHNESS) ** 2) / 2)
    return np.asarray(bumps / np.linalg.norm(bumps, axis=1, keepdims=True), np.float32)


def drawn_digits(count: int, side: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Upright images, count × side × side from 0 to 1 and placed as MNIST's; and their digits."""
    digits = np.arange(count) % 10
    images = [_draw(str(rng.choice(PATHS[digit])), side, rng) for digit in digits.tolist()]
    return np.reshape(images, (count, side, side)), digits


def _draw(path: str, side: int, rng: np.random.Generator) -> Array:
    # One place for each point of the grid, so that strokes which meet still do.
    grid = np.indices((10, 10)).reshape(2, -1).T / 9 + rng.normal(0, SHAKE, (100, 2))
    strokes = [grid[list(map(int, stroke.split()))] for stroke in path.split(",")]
    x, y = np.vstack([_curve(points) for points in strokes]).T
    y = y + rng.uniform(-0.4, 0.4) * y * (1 - y)  # a higher or a lower waist
    x = rng.uniform(*WIDTHS) * x - rng.uniform(-0.1, 0.25) * y
    pen = rng.uniform(*PENS) * BOX * side
    points = np.column_stack([y, x])
    points *= (BOX * side - pen) / np.ptp(points, axis=0).max()
    lengths = np.hypot(*np.diff(points, axis=0, append=points[-1:]).T)
    lengths[STEPS - 1 :: STEPS] = 0
    points += CENTRE * side - 0.5 - np.average(points, axis=0, weights=lengths)
    down, across = (np.square(np.arange(side)[:, None] - axis) for axis in points.T)
    distance = np.sqrt((down[:, None] + across).min(axis=2))
    return np.asarray(((pen / 2 - distance) / 1.2 + 0.5).clip(0, 1))  # with MNIST's soft edge


def _curve(points: Array) -> Array:
    """Points along the Catmull–Rom spline through these."""
    p = np.vstack([2 * points[0] - points[1], points, 2 * points[-1] - points[-2]])
    t = np.linspace(0, 1, STEPS)[:, None] ** np.arange(4)
    weights = t @ [[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]] / 2
    return np.vstack([weights @ p[i : i + 4] for i in range(len(points) - 1)])
