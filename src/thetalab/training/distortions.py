"""Data augmentation: random warps, rotations, stretches, shears, shifts and mirrors of images."""

import math
from functools import cache
from typing import Self

import numpy as np

from thetalab.base.arrays import Array, ImageLayout, Matrix
from thetalab.base.errors import InputError
from thetalab.training.options import TrainOptions

KEYS = ("warp", "rotation", "stretch", "shear", "shift", "mirror")
SHARED_BY = 16  # images in a batch that get the same distortion: fewer is more varied, and slower
SMOOTHNESS = 0.16  # a warp's bumps are this fraction of the image wide: less would tear strokes
BUMPS = 12  # along each side of a warp


def keys_in_use(options: TrainOptions) -> list[str]:
    """List the options that ask for a distortion."""
    return [key for key in KEYS if getattr(options, key)]


class Distortions:
    """Distorts a batch of images at random, grey or in colour: `distortions(X, rng)`.

    A distortion is a map that says where each pixel of the new image comes from. A pixel's
    channels move together.
    """

    def __init__(self, image: ImageLayout, options: TrainOptions) -> None:
        self._image = image
        self._options = options
        self._last = np.array([[image.height - 1], [image.width - 1]], np.float32)
        places = np.indices((image.height, image.width), np.float32)
        self._places = image.to_rows(places) - self._last / 2  # y and x, from the middle
        self._strides = (image.width, 1) if image.order == "C" else (1, image.height)

    @classmethod
    def asked_for(cls, options: TrainOptions, image: ImageLayout | None, n: int) -> Self | None:
        """Return the distortions that the options ask for, of n inputs, or None."""
        used = keys_in_use(options)
        if not used:
            return None
        if image is None or image.height * image.width * image.channels != n:
            raise InputError(
                f"{used[0]} distorts images, but the size of these {n:,} inputs as an image is "
                f"unknown or does not fit. Give it as image_shape, or turn {used[0]} off"
            )
        return cls(image, options)

    def __call__(self, X: Array, rng: np.random.Generator) -> Array:
        """Return a distorted copy of X, which has one image in each row."""
        m, n = X.shape
        channels = self._image.channels
        count = math.ceil(m / SHARED_BY)
        matrix = self._interpolation(self._sources(count, rng))
        pixels = matrix.shape[0]
        # Image i gets distortion i % count. The channels of the images that share a distortion
        # become columns of one matrix product.
        padded = np.pad(X, ((0, -m % count), (0, 0))) if m % count else X
        columns = padded.reshape(-1, pixels, channels).swapaxes(0, 1).reshape(pixels, -1)
        moved: Array = (matrix @ columns).reshape(pixels, -1, channels)
        return moved.swapaxes(0, 1).reshape(-1, n)[:m]

    def _sources(self, count: int, rng: np.random.Generator) -> Array:
        """Draw distortions, as the y and x that each pixel comes from: count × 2 × pixels."""
        options = self._options
        angle, tall, wide, slant, side, *moves = rng.uniform(-1, 1, (7, count))
        angle *= math.radians(options.rotation)
        linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        linear[1] += options.shear * slant * linear[0]
        linear[0] *= 1 + options.stretch * tall
        linear[1] *= 1 + options.stretch * wide
        if options.mirror:
            linear[1] *= np.copysign(1, side)
        sources: Array = linear.transpose(2, 0, 1).astype(np.float32) @ self._places
        # Shifts are whole pixels, so that a shift alone blurs nothing.
        sources += self._last / 2 + np.round(options.shift * np.transpose(moves))[:, :, None]
        if options.warp:
            heights = options.warp * rng.standard_normal((2 * count, BUMPS, BUMPS), np.float32)
            warps = _bumps(self._image.height) @ heights @ _bumps(self._image.width).T
            sources += self._image.to_rows(warps).reshape(sources.shape)
        return sources

    def _interpolation(self, sources: Array) -> Matrix:
        """Return the sparse matrix that reads pixels at `sources`, by bilinear interpolation.

        It has one block for each distortion. Beyond the image's edge, the edge pixels repeat.
        """
        from scipy.sparse import csr_array

        count, _, pixels = sources.shape
        sources = np.clip(sources, 0, self._last)
        corner = np.minimum(np.floor(sources), np.maximum(self._last - 1, 0))
        top, left = corner.swapaxes(0, 1)
        y, x = (sources - corner).swapaxes(0, 1)
        down, right = (self._strides * (self._last[:, 0] > 0)).tolist()
        first = (top * down + left * right).astype(np.int32)
        first += pixels * np.arange(count, dtype=np.int32)[:, None]
        neighbours = np.stack([first + step for step in (0, right, down, down + right)], axis=-1)
        weights = np.stack([(1 - y) * (1 - x), (1 - y) * x, y * (1 - x), y * x], axis=-1)
        starts = np.arange(0, neighbours.size + 1, 4, dtype=np.int32)
        return csr_array((weights.ravel(), neighbours.ravel(), starts), (first.size, first.size))


@cache
def _bumps(side: int) -> Array:
    """Return Gaussian bumps along a side, scaled so that random heights give variance 1."""
    distances = np.linspace(0, 1, side)[:, None] - np.linspace(-0.075, 1.075, BUMPS)
    bumps = np.exp(-((distances / SMOOTHNESS) ** 2) / 2)
    return np.asarray(bumps / np.linalg.norm(bumps, axis=1, keepdims=True), np.float32)
