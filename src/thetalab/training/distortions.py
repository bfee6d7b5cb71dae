"""Random distortions of images, drawn afresh for each batch (Simard, Steinkraus and Platt 2003)."""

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
                f"{used[0]} distorts images, so it needs their size (image_shape), and pixels that "
                "are all on one scale (not scaling=standard)"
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
