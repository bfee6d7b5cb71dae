"""Digits written by a simulated pen, which `train.handwriting` adds to the training images.

They cover ways of writing that are rare in MNIST, such as a 7 with a bar or a 1 with a foot.
"""

import numpy as np

from thetalab.base.arrays import Array

# The ways to write each digit, on a grid of 10 × 10.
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
WIDTHS = (0.45, 1.1)  # the range of a digit's width, as fractions of its height
PENS = (0.10, 0.15)  # the range of the pen's width, likewise
SHAKE = 0.05  # how far a point strays from its place on the grid, likewise
BOX = 20 / 28  # the fraction of its frame that one of MNIST's digits fills
CENTRE = 14.5 / 28  # where MNIST puts a digit's centre of mass
STEPS = 20  # dabs of the pen from one point to the next


def drawn_digits(count: int, side: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draw the digits 0 to 9 in turn, sized and centred as MNIST's are.

    Returns:
        The upright images, count × side × side from 0 to 1, and the digit that each shows.
    """
    digits = np.arange(count) % 10
    images = [_draw(str(rng.choice(PATHS[digit])), side, rng) for digit in digits.tolist()]
    return np.reshape(images, (count, side, side)), digits


def _draw(path: str, side: int, rng: np.random.Generator) -> Array:
    """Draw one of the PATHS with a random shake, width, slant and pen."""
    # The grid is shaken, and not each stroke, so that strokes which meet still do.
    grid = np.indices((10, 10)).reshape(2, -1).T / 9 + rng.normal(0, SHAKE, (100, 2))
    strokes = [grid[list(map(int, stroke.split()))] for stroke in path.split(",")]
    x, y = np.vstack([_curve(points) for points in strokes]).T
    y = y + rng.uniform(-0.4, 0.4) * y * (1 - y)  # a higher or a lower waist
    x = rng.uniform(*WIDTHS) * x - rng.uniform(-0.1, 0.25) * y
    pen = rng.uniform(*PENS) * BOX * side

    # Fit the points into MNIST's box, and centre the ink that lies along them.
    points = np.column_stack([y, x])
    points *= (BOX * side - pen) / np.ptp(points, axis=0).max()
    lengths = np.hypot(*np.diff(points, axis=0, append=points[-1:]).T)
    lengths[STEPS - 1 :: STEPS] = 0  # the pen lifts between curves
    points += CENTRE * side - 0.5 - np.average(points, axis=0, weights=lengths)

    # A pixel is inked if it is within half a pen of some point. The edge is as soft as MNIST's.
    down, across = (np.square(np.arange(side)[:, None] - axis) for axis in points.T)
    distance = np.sqrt((down[:, None] + across).min(axis=2))
    return np.asarray(((pen / 2 - distance) / 1.2 + 0.5).clip(0, 1))


def _curve(points: Array) -> Array:
    """Return points along the Catmull–Rom spline that passes through the given ones."""
    from scipy.interpolate import CubicHermiteSpline

    knots = np.arange(len(points))
    spline = CubicHermiteSpline(knots, points, np.gradient(points, axis=0))
    return np.vstack(spline(knots[:-1, None] + np.linspace(0, 1, STEPS)))
