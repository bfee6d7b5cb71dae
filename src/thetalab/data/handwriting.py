"""Find the digit in a photo or a drawing, and make it look like one of MNIST's.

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
from thetalab.data.images import rim

WINDOW = 5  # a mark this many pens wide is a shadow or the table; less would hollow out blots
FAINTEST = 0.025  # ink's least contrast. The blocks of a blank JPEG stay below it
FLAT = 0.01  # the contrast within plain paper: two grey levels
GRAINS = 5  # how many times the paper's grain a mark must stand out
MAX_BLUR = 1  # pixels. It smooths the grain, but more would close a broad pen's small loops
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


def normalise_digit(picture: Array) -> Array | None:
    """Return the digit as MNIST would have it, 28 × 28 from 0 to 1; or None if it is blank."""
    shade = _shade(picture)
    if np.ptp(shade) < FAINTEST / 2:
        return None
    shade, pen = _dark_on_light(_with_margin(shade))
    contrast = _contrast(shade, pen)
    if min(contrast.shape) > 12 * pen:  # in a closer crop, a digit's own bars may look like rules
        rules = np.maximum(_rules(contrast), _rules(contrast.T).T)
        contrast = np.maximum(contrast - rules, np.minimum(contrast, np.median(contrast)))

    # The lower quantiles are paper even where a bold digit fills the picture.
    low, level = np.quantile(contrast, [0.1, 0.4])
    floor = max(FAINTEST / 2, GRAINS * (level - low))
    ink = contrast - level
    if ink.max() <= max(FAINTEST, 1.5 * floor):
        return None
    ink = _without_edges(ink * (ink > floor))
    digit = _fitted(_with_usual_pen(_digit(ink, pen)), BOX).clip(0)

    room = FRAME - np.array(digit.shape)
    before = np.round(FRAME / 2 - np.array(ndimage.center_of_mass(digit))).astype(int).clip(0, room)
    return np.pad(digit / digit.max(), np.column_stack([before, room - before]))


def lies_on_its_side(digit: Array) -> bool:
    """Tell whether a digit is wider, for its height, than nearly all of MNIST's."""
    height, width = _cropped(digit > digit.max() / 3).shape
    return bool(width > WIDEST * height)


def _shade(picture: Array) -> Array:
    """Return the brightness or, for two colours of one brightness, the channel that parts them."""
    shade = picture.mean(axis=2)
    ranges = np.ptp(picture, axis=(0, 1))
    return shade if np.ptp(shade) > ranges.max() / 4 else picture[..., ranges.argmax()]


def _with_margin(shade: Array) -> Array:
    """Add paper round a two-tone drawing that is cropped close. Return others as they are."""
    light = shade > (shade.min() + shade.max()) / 2
    corners = light[[0, 0, -1, -1], [0, -1, 0, -1]]
    inked = ~light if corners.mean() + rim(light).mean() > 1 else light
    paper = np.median(shade[~inked])
    contrast = abs(shade - paper)
    two_tones = np.median(contrast[inked]) > 0.8 * contrast.max()  # a shadow is paler than ink
    # A close crop has ink in every row and column, but no block as thick as a dark background.
    spans = inked.any(axis=0).all() and inked.any(axis=1).all()
    solid = ndimage.minimum_filter(inked, max(inked.shape) // 3 + 1, mode="constant").any()
    is_clean = np.median(contrast) < FLAT or inked.mean() > 0.2  # and not ruled paper
    if two_tones and spans and is_clean and not solid:
        return np.pad(shade, max(shade.shape) // 4 + 1, constant_values=paper)
    return shade


def _contrast(shade: Array, pen: float) -> Array:
    """Measure how much darker each pixel is than the paper round it."""
    shade = ndimage.gaussian_filter(shade, min(pen / 8, MAX_BLUR))
    # Closing paints over whatever is dark and narrow, and leaves a shadow's edge where it is.
    # What is dark at the picture's edge is taken to go on beyond it.
    half = round(WINDOW * pen / 2)
    paper = ndimage.grey_closing(np.pad(shade, half, "edge"), 2 * half + 1)[half:-half, half:-half]
    contrast: Array = (paper - shade) / paper.clip(0.25)
    return contrast


def _dark_on_light(shade: Array) -> tuple[Array, float]:
    """Return the picture, inverted if its ink is lighter than its paper, and the pen's width."""
    y, x = (side // 14 for side in shade.shape)  # a scanner's dark edge is no stroke
    (dark, dark_pen), (light, light_pen) = _strongest_lines(shade[y : -y or None, x : -x or None])
    paper = np.median(rim(shade))
    if max(dark, light) > CLEAR_WIN * min(dark, light):
        inverted = light > dark
    else:  # trust an even rim to be paper; under uneven light, expect a dark pen
        is_even = np.mean(abs(rim(shade) - paper) < np.ptp(shade) / 8) > 0.6
        inverted = is_even and shade.mean() > paper
    return (1 - shade, light_pen) if inverted else (shade, dark_pen)


def _strongest_lines(shade: Array) -> list[tuple[float, float]]:
    """Find the strength and width of the clearest dark lines, and of the clearest light ones.

    Blurred by σ, a line of width 2σ curves the brightness most sharply across it, and twice
    as sharply as an edge of the same contrast does.
    """
    dark = []
    light = []
    longest = max(*shade.shape, 16)
    for pen in 2 ** np.arange(1, np.log2(longest / 5), 0.5):
        small = _fitted(shade, longest * 2 / pen)  # at a size where this pen is 2 pixels wide
        curvature = np.sort(ndimage.gaussian_laplace(small - small.mean(), 1), axis=None)
        length = max(small.shape) // 2 + 1
        dark.append((curvature[-length:].mean() / pen**FINE_FIRST, pen))
        light.append((-curvature[:length].mean() / pen**FINE_FIRST, pen))
    return [max(dark), max(light)]


def _fitted(image: Array, side: float) -> Array:
    """Resize a grey image so that its longer side has this many pixels."""
    size = [max(1, round(each * side / max(image.shape))) for each in image.T.shape]
    return np.asarray(Image.fromarray(image.astype(np.float32)).resize(size))


def _rules(contrast: Array) -> Array:
    """Return the contrast of the ruling: two or more parallel lines from side to side."""
    height, width = contrast.shape
    near = ndimage.maximum_filter1d(contrast, 3, axis=0)
    sample = np.arange(0, width, max(1, width // 48))

    def lines(tilt: float, columns: Array) -> Array:
        """For the line at this tilt through each row, the row that it has in each column."""
        rise: Array = np.round(tilt * (columns - width / 2)).astype(int)
        return (np.arange(height)[:, None] + rise).clip(0, height - 1)

    def profile(tilt: float) -> Array:
        """For each of those lines, a low and a usual contrast along it."""
        return np.quantile(near[lines(tilt, sample), sample], [1 / 8, 2 / 3], axis=1)

    # A rule is dark all along, so even its low contrast stands out.
    tilt = max(TILTS, key=lambda tilt: np.square(profile(tilt)[0]).sum())
    least, usual = profile(tilt) - np.median(near)
    ruled = least > np.maximum(FAINTEST, usual / 3)
    ruled &= ndimage.label(ruled)[1] > 1  # a single line may be part of the digit
    rules: Array = ndimage.maximum_filter1d(1.2 * usual * ruled, 3)
    return rules[lines(-tilt, np.arange(width))]


def _without_edges(ink: Array) -> Array:
    """Erase a frame and whatever touches the edge, if a large enough mark stands clear of them."""
    band = min(ink.shape) // 12 + 1
    for fraction in (0, 1 / 4):  # faint marks first; then strong ones, which faint ones may join
        inked = ink > fraction * ink.max()
        marks = _marks(inked)
        boxes = enumerate(ndimage.find_objects(marks), start=1)
        frames = [n for n, box in boxes if ink[box].size > 0.75 * ink.size]
        outer = inked & np.isin(marks, [*rim(marks), *frames])
        clear = _heaviest(ink, marks * ~outer)
        reaching_in = (ink * outer)[band:-band, band:-band].sum()
        if ink[clear].sum() > reaching_in / 2 and max(_cropped(clear).shape) > min(ink.shape) / 8:
            return np.where(ndimage.binary_dilation(outer), 0, ink)
    return ink


def _digit(ink: Array, pen: float) -> Array:
    """Keep the heaviest mark and the strokes that lie near it, with values from 0 to 1."""
    # Full ink is as dark as most of the heaviest mark.
    full = np.quantile(ink[_heaviest(ink, _marks(ink > ink.max() / 4, pen))], 0.8)
    marks = _marks(ink > full / 4, pen)
    main = _heaviest(ink, marks)
    masses = _masses(ink, marks)
    # A stroke is a mark that is neither faint nor a speck.
    strokes = np.isin(marks, marks[ink > full / 2]) & (masses > SPECK * masses.max())[marks]
    groups = _marks(strokes, REACH * max(_cropped(main).shape) + pen)
    ink = ink * ndimage.maximum_filter(groups == groups[main].max(), 3)
    # A pen presses unevenly: measure each stroke against its own darkest part.
    darkest = ndimage.maximum_filter(ink, 2 * round(pen / 2) + 1).clip(full / 3)
    return np.pad(_cropped(ink / darkest), 1)


def _marks(inked: Array, gap: float = 1) -> Array:
    """Number the separate marks, with 0 for paper. Parts that lie within a `gap` are one mark."""
    bridged = ndimage.maximum_filter(inked, round(gap))
    marks: Array = ndimage.label(bridged, np.ones((3, 3)))[0] * inked
    return marks


def _masses(ink: Array, marks: Array) -> Array:
    """Weigh each numbered mark. Squaring the ink favours a pen over a pale stain."""
    return np.bincount(marks.ravel(), np.ravel(ink**2 * (marks > 0)))


def _heaviest(ink: Array, marks: Array) -> Array:
    """Return the mask of the heaviest numbered mark, which is empty if there is none."""
    mask: Array = marks == max(1, _masses(ink, marks).argmax())
    return mask


def _with_usual_pen(ink: Array) -> Array:
    """Thicken or thin the strokes to the nearest of MNIST's pens, and crop to them."""
    zoom = FINE / max(ink.shape)
    ink = ndimage.maximum_filter(ink, round(1 / zoom))  # or a hairline would fade as it shrinks
    ink = ndimage.zoom(ink, zoom, mode="grid-constant", grid_mode=True)
    inked = np.pad(ink > min(0.45, ink.max() / 2), FINE // 8)
    depth = ndimage.distance_transform_edt(inked)
    # The spine runs along the middle of each stroke, so its depth is half the pen's width.
    spine = inked & (depth == ndimage.maximum_filter(depth, 3))
    pen = 2 * np.median(depth[spine]) - 1
    size = max(_cropped(inked).shape)
    usual = np.clip(pen / size, *PENS)
    growth = (usual * size - pen) / (1 - usual) / 2  # on each side, which grows the box too
    if growth >= 0:
        return _cropped(ndimage.distance_transform_edt(~inked) <= growth)
    middle = ndimage.distance_transform_edt(~spine) <= pen / 2 + growth  # which thin parts keep
    return _cropped((depth > -growth) | (inked & middle))


def _cropped(image: Array) -> Array:
    """Cut an image down to the smallest rectangle that holds all that is not 0."""
    (box,) = ndimage.find_objects(np.uint8(image > 0))
    return np.asarray(image[box])
