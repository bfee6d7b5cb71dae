"""A photo or a drawing of a digit: finding its ink, and making it look like MNIST's."""

import numpy as np
from PIL import Image
from scipy import ndimage

from thetalab.base.arrays import Array

WINDOW = 5  # pen widths. Anything broader is a shadow or the table; less would hollow out blots
FAINTEST = 0.025  # of the paper's brightness. Below it lie the blocks of a blank JPEG
FLAT = 0.01  # two grey levels
GRAINS = 5  # how far above the paper's grain a mark must stand
CLEAR_WIN = 1.4  # a fine line outdoes its own fringes about twice over; a thick one ties
FINE_FIRST = 0.1  # favours a pen over a band of shadow. At 0.2 a broad pen's edges would win
TILTS = np.linspace(-0.12, 0.12, 49)  # of ruled lines, up to 7° either way
FRAME, BOX = 28, 20  # MNIST fits each digit into a 20-pixel box, within a 28-pixel frame
PENS = (0.11, 0.16)  # the widths of most of MNIST's pens, as shares of the box
FINE = 160  # the side at which the pen is changed
SPECK = 0.02  # of the digit's ink. Less would keep dust; more would lose the bar of a 5
WIDEST = 1.3
REACH = 0.3  # of the digit's size: how far from it a separate stroke may lie


def find_ink(picture: Array) -> tuple[Array, float] | None:
    """Each pixel's contrast with the paper round it, and the pen's width. None if it is blank."""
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
    return (np.where(ink > floor, ink, 0), pen) if ink.max() > max(FAINTEST, 1.5 * floor) else None


def _shade(picture: Array) -> Array:
    """Brightness or, for two colours of one brightness, the channel that tells them apart."""
    shade, ranges = picture.mean(axis=2), np.ptp(picture, axis=(0, 1))
    return shade if np.ptp(shade) > ranges.max() / 4 else picture[..., ranges.argmax()]


def _rim(image: Array) -> Array:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def _on_plain_paper(picture: Array) -> tuple[Array, float] | None:
    """For a drawing on one flat colour, which any other colour marks. None for anything else."""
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
    """The picture, inverted if its ink is the lighter, and the pen's width in pixels."""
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
    """The strength and width of the plainest dark lines, and of the plainest light ones.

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
            mean, spread = (yy + xx) / 2, np.hypot((yy - xx) / 2, xy)
            for lines, curvature in zip(found, (spread + mean, spread - mean), strict=True):
                strongest = np.sort(curvature, axis=None)[-max(shade.shape) // 2 :]
                pen = 2 * sigma * zoom
                lines.append((float(strongest.mean()) / pen**FINE_FIRST, pen))
        shade, zoom = ndimage.uniform_filter(shade, 2)[1::2, 1::2], 2 * zoom
        if min(shade.shape) < 2:
            break
    return [max(lines) for lines in found]


def _rules(contrast: Array) -> Array:
    """The paper's ruling: two or more parallel lines that run from one side to the other."""
    height, width = contrast.shape
    rows, columns = np.arange(height)[:, None], np.arange(width)
    near = ndimage.maximum_filter1d(contrast, 3, axis=0)
    sample = columns[:: max(1, width // 48)]

    def profile(tilt: float) -> Array:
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
    """28 × 28, white on black from 0 to 1, fitted and centred as MNIST's. None if it is blank."""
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
