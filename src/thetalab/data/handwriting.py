"""Finds the digit in a photo or a drawing, and makes it look like one of MNIST's.

`normalise_digit` takes four steps:

1. Measure each pixel's contrast with the paper, which may be ruled or unevenly lit.
2. Keep the digit's strokes, and drop the scanner's edge, dust and other writing.
3. Bring the pen to the width of MNIST's pens.
4. Fit the digit into MNIST's box, and centre it by its mass.
"""

import numpy as np
from PIL import Image
from scipy import ndimage

from thetalab.base.arrays import Array

WINDOW = 5  # a mark this many pens wide is a shadow or the table; less would hollow out blots
FAINTEST = 0.025  # ink's least contrast. The blocks of a blank JPEG stay below it
FLAT = 0.01  # the contrast within plain paper: two grey levels
GRAINS = 5  # how many times the paper's grain a mark must stand out
CLEAR_WIN = 1.4  # a fine line is about twice as strong as its own fringes; a thick one ties
FINE_FIRST = 0.1  # favours a pen over a band of shadow. At 0.2 a broad pen's edges would win
TILTS = np.linspace(-0.12, 0.12, 49)  # the slopes of ruled lines, up to 7° either way
FRAME = 28  # the side of MNIST's images
BOX = 20  # the side of the box that MNIST fits each digit into
PENS = (0.11, 0.16)  # the widths of most of MNIST's pens, as fractions of the box
FINE = 160  # the side, in pixels, at which the pen's width is changed
SPECK = 0.02  # a stroke's least fraction of the ink. Less would keep dust; more lose the bar of a 5
WIDEST = 1.3  # width over height: 99 in 100 of MNIST's digits are narrower
REACH = 0.3  # how far from the digit a separate stroke may lie, as a fraction of its size


def find_ink(picture: Array) -> tuple[Array, float] | None:
    """Return each pixel's contrast with the paper, and the pen's width; or None if it is blank."""
    if np.ptp(picture, axis=(0, 1)).max() < FAINTEST:
        return None
    contrast, pen = _on_plain_paper(picture) or _on_uneven_paper(picture)
    if min(contrast.shape) > 12 * pen:  # in a closer crop, a digit's own bars may look like rules
        rules = np.maximum(_rules(contrast), _rules(contrast.T).T)
        contrast = np.maximum(contrast - rules, np.minimum(contrast, np.median(contrast)))

    # The lower quantiles are paper even where a bold digit fills the picture.
    low, level = np.quantile(contrast, [0.1, 0.4])
    floor = max(FAINTEST / 2, GRAINS * (level - low))
    ink = contrast - level
    if ink.max() <= max(FAINTEST, 1.5 * floor):
        return None
    return np.where(ink > floor, ink, 0), pen


def _shade(picture: Array) -> Array:
    """Return the brightness or, for two colours of one brightness, the channel that parts them."""
    shade = picture.mean(axis=2)
    ranges = np.ptp(picture, axis=(0, 1))
    return shade if np.ptp(shade) > ranges.max() / 4 else picture[..., ranges.argmax()]


def _rim(image: Array) -> Array:
    """Return the pixels along the four edges."""
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def _on_plain_paper(picture: Array) -> tuple[Array, float] | None:
    """Measure the contrast and the pen of a drawing on one flat colour. For others, give None."""
    shade = _shade(picture)
    light = shade > (shade.min() + shade.max()) / 2
    corners = light[[0, 0, -1, -1], [0, -1, 0, -1]]
    bare = light if corners.mean() + _rim(light).mean() > 1 else ~light
    contrast = np.abs(picture - np.median(picture[bare], axis=0)).max(axis=2)
    flat = contrast < FLAT
    surrounded = _rim(flat).mean() > 0.97 and flat.mean() > 0.5
    two_tones = np.median(contrast[~bare]) > 0.8 * contrast.max()  # a shadow is paler than ink
    spans = not bare.all(axis=0).any() and not bare.all(axis=1).any()
    solid = ndimage.minimum_filter(~bare, max(bare.shape) // 3 + 1, mode="constant").any()
    cropped_close = two_tones and spans and not solid and (flat.mean() > 0.5 or bare.mean() < 0.8)
    if not (surrounded or cropped_close):
        return None
    contrast = np.pad(contrast, max(contrast.shape) // 4 + 1 if cropped_close else 1)
    # A stroke's width is twice its area over its outline.
    area = contrast.sum() / np.hypot(*np.gradient(contrast)).sum()
    return contrast, max(2.0, 2 * float(area))


def _on_uneven_paper(picture: Array) -> tuple[Array, float]:
    """Measure the contrast and the pen of a photo, against the paper round each pixel."""
    picture, pen = _dark_on_light(picture)
    picture = ndimage.gaussian_filter(picture, (pen / 8, pen / 8, 0))
    # Closing paints over whatever is dark and narrow, and leaves a shadow's edge where it is.
    # What is dark at the picture's edge is taken to go on beyond it.
    half = round(WINDOW * pen / 2)
    wider = np.pad(picture, ((half, half), (half, half), (0, 0)), "edge")
    paper = ndimage.grey_closing(wider, (2 * half + 1, 2 * half + 1, 1))[half:-half, half:-half]
    brightness = np.maximum(paper.max(axis=2), 0.25)
    return np.sqrt(np.square(paper - picture).mean(axis=2)) / brightness, pen


def _dark_on_light(picture: Array) -> tuple[Array, float]:
    """Return the picture, inverted if its ink is lighter than its paper, and the pen's width."""
    shade = _shade(picture)
    y, x = (side // 14 for side in shade.shape)  # a scanner's dark edge is no stroke
    (dark, dark_pen), (light, light_pen) = _strongest_lines(shade[y : -y or None, x : -x or None])
    rim = _rim(shade)
    paper = np.median(rim)
    if max(dark, light) > CLEAR_WIN * min(dark, light):
        inverted = light > dark
    else:  # trust an even rim to be paper; under uneven light, expect a dark pen
        inverted = np.mean(np.abs(rim - paper) < np.ptp(shade) / 8) > 0.6 and shade.mean() > paper
    return (1 - picture, light_pen) if inverted else (picture, dark_pen)


def _strongest_lines(shade: Array) -> list[tuple[float, float]]:
    """Find the strength and width of the clearest dark lines, and of the clearest light ones.

    Blurred by σ, a line of width 2σ curves the brightness most sharply across it, and twice
    as sharply as an edge of the same contrast does.
    """
    found: tuple[list[tuple[float, float]], ...] = ([], [])
    zoom = 1
    while not found[0] or max(shade.shape) >= 16:
        for sigma in (1, 1.4):
            yy, xy, xx = (
                sigma**2 * ndimage.gaussian_filter(shade - shade.mean(), sigma, order)
                for order in ((2, 0), (1, 1), (0, 2))
            )
            # The greatest and the least curvature are mean ± spread.
            mean = (yy + xx) / 2
            spread = np.hypot((yy - xx) / 2, xy)
            for lines, curvature in zip(found, (spread + mean, spread - mean), strict=True):
                strongest = np.sort(curvature, axis=None)[-max(shade.shape) // 2 :]
                pen = 2 * sigma * zoom
                lines.append((float(strongest.mean()) / pen**FINE_FIRST, pen))
        shade = ndimage.uniform_filter(shade, 2)[1::2, 1::2]
        zoom *= 2
        if min(shade.shape) < 2:
            break
    return [max(lines) for lines in found]


def _rules(contrast: Array) -> Array:
    """Return the contrast of the ruling: two or more parallel lines from side to side."""
    height, width = contrast.shape
    rows = np.arange(height)[:, None]
    columns = np.arange(width)
    near = ndimage.maximum_filter1d(contrast, 3, axis=0)
    sample = columns[:: max(1, width // 48)]

    def profile(tilt: float) -> Array:
        """For the line at this tilt through each row, a low and a usual contrast along it."""
        tilted = (rows + np.round(tilt * (sample - width / 2)).astype(int)).clip(0, height - 1)
        return np.sort(near[tilted, sample], axis=1)[:, [len(sample) // 8, len(sample) * 2 // 3]]

    tilt = max(TILTS, key=lambda tilt: np.square(profile(tilt)[:, 0]).sum())
    least, usual = (profile(tilt) - np.median(near)).T
    ruled = least > np.maximum(FAINTEST, usual / 3)
    if ndimage.label(ruled)[1] < 2:
        return np.zeros_like(contrast)
    rules = ndimage.maximum_filter1d(np.where(ruled, 1.2 * usual, 0), 3)
    level = (rows - np.round(tilt * (columns - width / 2)).astype(int)).clip(0, height - 1)
    return np.asarray(rules[level])


def normalise_digit(picture: Array) -> Array | None:
    """Return the digit as MNIST would have it, 28 × 28 from 0 to 1; or None if it is blank."""
    found = find_ink(picture)
    if found is None:
        return None
    ink = _with_usual_pen(_digit(*found))
    height, width = (max(1, round(side * BOX / max(ink.shape))) for side in ink.shape)
    shrunk = Image.fromarray(ink.astype(np.float32)).resize(
        (width, height), Image.Resampling.HAMMING
    )
    digit = np.asarray(shrunk).clip(0)
    frame = np.zeros((FRAME, FRAME))
    frame[:height, :width] = digit / digit.max()
    shift = np.round(FRAME / 2 - np.array(ndimage.center_of_mass(frame)))
    centred: Array = ndimage.shift(frame, shift.clip(0, (FRAME - height, FRAME - width)), order=0)
    return centred


def lies_on_its_side(digit: Array) -> bool:
    """Tell whether a digit is wider, for its height, than nearly all of MNIST's."""
    height, width = digit[_box(digit > digit.max() / 3)].shape
    return bool(width > WIDEST * height)


def _digit(ink: Array, pen: float) -> Array:
    """Crop to the digit, from 0 to 1: the heaviest mark, and the strokes that lie near it."""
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
    """Number the separate marks, with 0 for paper. Return those numbers, and each mark's mass."""
    bridged = ndimage.maximum_filter(inked, max(1, round(pen)))  # over a dry pen's gaps
    marks = ndimage.label(bridged, np.ones((3, 3)))[0] * inked
    return marks, np.bincount(marks.ravel(), (inked * ink**2).ravel())


def _without_edges(ink: Array) -> Array:
    """Erase a frame and whatever touches the edge, if a large enough mark stands clear of them."""
    inner = np.zeros(ink.shape, bool)
    inner[1:-1, 1:-1] = True
    for fraction in (0, 1 / 4):  # faint marks first; then strong ones, which faint ones may join
        marks = ndimage.label(ink > fraction * ink.max(), np.ones((3, 3)))[0]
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
    """Thicken or thin the strokes to the nearest of MNIST's pens, and crop to them."""
    zoom = FINE / max(ink.shape)
    if zoom < 1:  # or a hairline would fade as it shrinks
        ink = ndimage.maximum_filter(ink, round(1 / zoom))
    ink = ndimage.zoom(ink, zoom, order=1 if zoom < 1 else 3, mode="grid-constant", grid_mode=True)
    inked = np.pad(ink > min(0.45, ink.max() / 2), FINE // 8)
    depth = ndimage.distance_transform_edt(inked)
    spine = inked & (depth == ndimage.maximum_filter(depth, 3))
    pen = 2 * np.median(depth[spine]) - 1
    size = max(inked[_box(inked)].shape)
    usual = np.clip(pen / size, *PENS)
    growth = (usual * size - pen) / (1 - usual) / 2  # on each side, which grows the box too
    if growth >= 0:
        inked = ndimage.distance_transform_edt(~inked) <= growth
    else:  # thin parts keep their middle
        middle = ndimage.distance_transform_edt(~spine) <= pen / 2 + growth
        inked = (depth > -growth) | (inked & middle)
    return np.asarray(inked[_box(inked)], float)


def _box(mask: Array) -> tuple[slice, slice]:
    """Return the smallest rectangle that holds all of a mask."""
    rows = np.flatnonzero(mask.any(axis=1))
    columns = np.flatnonzero(mask.any(axis=0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
