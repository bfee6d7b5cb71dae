"""Resize and measure stacks of grey images."""

import numpy as np

from thetalab.base.arrays import Array, ImageLayout

COURSE_LAYOUT = ImageLayout(20, 20, "F")
UNIT_RANGE = (-0.5, 1.5)  # pixels of 0 to 1, with room for the overshoot of resizing
TINY = 1e-6  # keeps a blank image, or a level line, from dividing by zero


def white_level(X: Array) -> float:
    """Guess the raw value of a white pixel: 1, 255, or else the brightest that there is."""
    brightest = float(X.max())
    if brightest <= UNIT_RANGE[1]:
        return 1.0
    return 255.0 if 64 < brightest <= 255 else brightest


def resize(images: Array, height: int, width: int) -> Array:
    """Resize grey images as the course's digits were: bicubic, antialiased, edges repeated."""
    _, old_height, old_width = images.shape
    resized: Array = _resampling(old_height, height) @ images @ _resampling(old_width, width).T
    return resized


def _resampling(old: int, new: int) -> Array:
    """Return the new × old matrix that resizes one axis, by Keys's cubic kernel with a = -0.5."""
    widening = max(1.0, old / new)
    reach = int(2 * widening) + 1
    taps = np.arange(-reach, old + reach)
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    t = np.abs(centres[:, None] - taps) / widening
    near = 1.5 * t**3 - 2.5 * t**2 + 1
    far = -0.5 * t**3 + 2.5 * t**2 - 4 * t + 2
    weights = np.select([t <= 1, t < 2], [near, far])
    matrix = np.zeros((new, old))
    np.add.at(matrix.T, taps.clip(0, old - 1), (weights / weights.sum(axis=1, keepdims=True)).T)
    return matrix


def moment_basis(height: int, width: int) -> Array:
    """Return 1, y, x, y² and xy for each pixel, measured from the middle: (height · width) × 5."""
    y, x = np.indices((height, width)).reshape(2, -1) - [[(height - 1) / 2], [(width - 1) / 2]]
    return np.column_stack([np.ones_like(y), y, x, y * y, x * y])


def moments(images: Array) -> tuple[Array, Array, Array]:
    """Return each grey image's centre of mass y and x, from the middle, and its slant dx/dy."""
    m, height, width = images.shape
    mass, *sums = (images.clip(0).reshape(m, -1) @ moment_basis(height, width)).T
    y, x, yy, xy = np.array(sums) / np.maximum(mass, TINY)
    return y, x, (xy - x * y) / (yy - y * y + TINY)


def rim(image: Array) -> Array:
    """Return the pixels along the four edges."""
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def look_like_mnist(images: Array) -> bool:
    """Tell whether these are light marks on black, each centred by mass as MNIST's digits are."""
    images = images[:1000].astype(float)
    _, height, width = images.shape
    y, x, _ = moments(images)
    centred = np.mean(np.hypot(y, x) < 0.055 * height) > 0.95
    has_black_rim = rim(images.T).mean() < 0.03 * images.max()  # the foot of a 7 may reach it
    return bool(height == width >= 14 and centred and has_black_rim)
