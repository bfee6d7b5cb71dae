"""A drawn or photographed digit, made to look like MNIST's."""

import numpy as np
from scipy import ndimage

from thetalab.base.arrays import Array
from thetalab.data.images.files import shrink
from thetalab.data.images.ink import find_ink

FRAME, BOX = 28, 20  # MNIST fits each digit into a 20-pixel box, within a 28-pixel frame
PENS = (0.11, 0.16)  # the widths of most of MNIST's pens, as shares of the box
FINE = 160  # the side at which the pen is changed
SPECK = 0.02  # of the digit's ink. Less would keep dust; more would lose the bar of a 5
WIDEST = 1.3
REACH = 0.3  # of the digit's size: how far from it a separate stroke may lie


def normalise_digit(picture: Array) -> Array | None:
    """28 × 28, white on black from 0 to 1, fitted and centred as MNIST's. None if it is blank."""
    found = find_ink(picture)
    if found is None:
        return None
    ink = _with_usual_pen(_digit(*found))
    height, width = (max(1, round(side * BOX / max(ink.shape))) for side in ink.shape)
    digit = shrink(ink, height, width).clip(0)
    frame = np.zeros((FRAME, FRAME))
    frame[:height, :width] = digit / digit.max()
    shift = np.round(FRAME / 2 - np.array(ndimage.center_of_mass(frame)))
    centred: Array = ndimage.shift(frame, shift.clip(0, (FRAME - height, FRAME - width)), order=0)
    return centred


def lies_on_its_side(digit: Array) -> bool:
    """Whether it is wider, for its height, than 99 in 100 of MNIST's digits."""
    height, width = digit[_box(digit > digit.max() / 3)].shape
    return bool(width > WIDEST * height)


def _digit(ink: Array, pen: float) -> Array:
    """The digit alone, from 0 to 1: without the scanner's edge, dust or other writing."""
    ink = _without_edges(ink)
    marks, masses = _marks(ink, ink > ink.max() / 4, pen)
    full = np.quantile(ink[marks == masses.argmax()], 0.8)

    marks, masses = _marks(ink, ink > full / 4, pen)
    kept = marks == masses.argmax()
    peaks = ndimage.maximum(ink, marks, np.arange(len(masses)))
    strokes = (masses > SPECK * masses.max()) & (peaks > full / 2)
    while True:
        size = max(ink[_box(kept)].shape)
        near = ndimage.maximum_filter(kept, 2 * round(REACH * size + pen) + 1)
        joining = np.unique(marks[near & ~kept & strokes[marks]])
        if not len(joining):
            break
        kept |= np.isin(marks, joining)

    kept = ndimage.binary_dilation(kept, np.ones((3, 3)))
    ink = np.pad(np.where(kept, ink, 0)[_box(kept)], 1)
    # A pen presses unevenly: measure each stroke against its own darkest part.
    darkest = ndimage.maximum_filter(ink, 2 * round(pen / 2) + 1).clip(full / 3, None)
    return np.asarray(ink / darkest)


def _marks(ink: Array, inked: Array, pen: float) -> tuple[Array, Array]:
    """Numbers for the separate marks, 0 for paper, and how much each weighs."""
    bridged = ndimage.maximum_filter(inked, max(1, round(pen)))  # over a dry pen's gaps
    marks = ndimage.label(bridged, np.ones((3, 3)))[0] * inked
    return marks, np.bincount(marks.ravel(), (inked * ink**2).ravel())


def _without_edges(ink: Array) -> Array:
    """Less a frame, and what comes in from the edge, if a fair mark stands clear of them."""
    inner = np.zeros(ink.shape, bool)
    inner[1:-1, 1:-1] = True
    for share in (0, 1 / 4):  # faint marks first; then strong ones, which faint ones may join
        marks = ndimage.label(ink > share * ink.max(), np.ones((3, 3)))[0]
        spans = enumerate(ndimage.find_objects(marks), start=1)
        frames = [n for n, box in spans if ink[box].size > 0.75 * ink.size]
        outer = np.isin(marks, [*marks[~inner], *frames]) & (marks > 0)
        clear = np.where(outer, 0, marks)
        masses = np.bincount(clear.ravel(), (ink * (clear > 0)).ravel())
        if not masses.any():
            continue
        size = max(ink[_box(clear == masses.argmax())].shape)
        band = max(1, round(min(ink.shape) / 12))
        deep = (ink * outer)[band:-band, band:-band].sum()
        if size > min(ink.shape) / 8 and masses.max() > deep / 2:
            return np.where(ndimage.binary_dilation(outer), 0, ink)
    return ink


def _with_usual_pen(ink: Array) -> Array:
    """Cropped, with a pen that is too fine or too broad brought to the nearest of MNIST's."""
    zoom = FINE / max(ink.shape)
    if zoom < 1:  # or a hairline would fade as it shrinks
        ink = ndimage.maximum_filter(ink, round(1 / zoom))
    ink = ndimage.zoom(ink, zoom, order=1 if zoom < 1 else 3, mode="grid-constant", grid_mode=True)
    inked = np.pad(ink > min(0.45, ink.max() / 2), FINE // 8)
    depth = ndimage.distance_transform_edt(inked)
    spine = inked & (depth == ndimage.maximum_filter(depth, 3))
    pen, size = 2 * np.median(depth[spine]) - 1, max(inked[_box(inked)].shape)
    usual = np.clip(pen / size, *PENS)
    growth = (usual * size - pen) / (1 - usual) / 2  # on each side, which grows the box too
    if growth >= 0:
        inked = ndimage.distance_transform_edt(~inked) <= growth
    else:  # thin parts keep their middle
        middle = ndimage.distance_transform_edt(~spine) <= pen / 2 + growth
        inked = (depth > -growth) | (inked & middle)
    return np.asarray(inked[_box(inked)], float)


def _box(mask: Array) -> tuple[slice, slice]:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
