"""Reading pictures, and resizing and measuring arrays of pixels."""

import io
import os
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from thetalab.base.arrays import Array, ImageLayout
from thetalab.base.errors import InputError

Picture: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Array
"""A file's path, a file's contents, a PIL image, or an array of pixels with any channels last."""

SUFFIXES = {
    *(".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pbm", ".pgm", ".ppm"),
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".avif", ".heic", ".heif"),
}
MAX_PIXELS = 120_000_000
WORKING_SIDE = 640  # larger pictures are shrunk as they are read; a pen's line still shows
DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, Image.DecompressionBombError)
UNKNOWN = "it is damaged, or in no format that Pillow knows (for HEIC: pip install pillow-heif)"
COURSE_LAYOUT = ImageLayout(20, 20, "F")
UNIT_RANGE = (-0.5, 1.5)  # pixels of 0 to 1, with room for the overshoot of resizing
TINY = 1e-6  # keeps a blank image, or a level line, from dividing by zero


def read_image(source: Picture, on_white: bool = False) -> Array:
    """Read a picture as height × width × 3, from 0 to 1, upright and with no transparency.

    Transparent parts get the colour of a drawing's paper. With `on_white` they become white,
    which keeps the outline of an object that was cut out.
    """
    try:
        image = _upright(_decode(source))
    except DAMAGE as error:
        reason = UNKNOWN if isinstance(error, UnidentifiedImageError) else error
        raise InputError(f"{name_of(source)} cannot be read as a picture: {reason}") from None
    pixels = np.asarray(image, np.float32) / 255
    return _on_paper(pixels, on_white) if image.mode == "RGBA" else pixels


def name_of(source: Picture) -> str:
    """Return what messages call a picture."""
    return str(source) if isinstance(source, str | os.PathLike) else "The input"


def _decode(source: Picture) -> Image.Image:
    if isinstance(source, Image.Image):
        return source
    if isinstance(source, np.ndarray):
        if source.ndim < 2 or source.shape[2:] not in ((), (1,), (3,), (4,)):
            raise ValueError(
                f"its shape is {source.shape}. Give height × width × 1, 3 or 4 channels"
            )
        return _from_array(source)
    with suppress(ImportError):
        from pillow_heif import register_heif_opener

        register_heif_opener()
    # Given a path, Pillow maps an uncompressed TIFF, and reads a rotated one as stripes.
    file = io.BytesIO(source) if isinstance(source, bytes) else Path(source).expanduser().open("rb")
    with file, warnings.catch_warnings(action="ignore"):
        image = Image.open(file)
        if image.width * image.height > MAX_PIXELS:
            raise ValueError(f"it is past the limit of {MAX_PIXELS:,} pixels")
        image.draft(None, (WORKING_SIDE, WORKING_SIDE))  # a JPEG decodes faster at a smaller size
        image.load()
        image.getexif()  # a TIFF reads its tags from the file, which is about to close
    return image


def _from_array(pixels: Array) -> Image.Image:
    """Make an 8-bit image. Of other types, white is the first usual top value that fits."""
    if pixels.dtype != np.uint8:
        pixels = np.nan_to_num(pixels.astype(np.float32)).clip(0)
        white = next((top for top in (1, 255, 4095) if pixels.max() <= top + 0.5), 65535)
        pixels = (pixels * (255 / white)).clip(0, 255).round().astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


def _upright(image: Image.Image) -> Image.Image:
    """Return an RGB or RGBA copy, turned as its orientation tag says, within WORKING_SIDE."""
    image.load()  # a TIFF turns itself as it loads, and drops the tag
    orientation = image.getexif().get(ExifTags.Base.Orientation)
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255, and not scale them
        image = _from_array(np.asarray(image))
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.info.clear()  # turning it would write the other tags again, and fail on a mistyped one
    image.getexif()[ExifTags.Base.Orientation] = orientation
    ImageOps.exif_transpose(image, in_place=True)
    image.thumbnail((WORKING_SIDE, WORKING_SIDE), Image.Resampling.BOX)
    return image


def _on_paper(pixels: Array, on_white: bool) -> Array:
    """Fill in the transparent parts of RGBA pixels."""
    colour, alpha = np.split(pixels, [3], axis=2)
    visible = colour[alpha[..., 0] > alpha.max() / 2]
    if alpha.min() == 1 or not len(visible):
        return np.asarray(colour * alpha)
    if on_white:
        paper = np.full(3, visible.mean() < 0.95)  # but white ink must not vanish
    elif len(visible) > alpha.size / 2 and np.ptp(visible, axis=0).max() > 0.2:
        paper = np.median(visible, axis=0)  # a sheet with clear corners or margins
    else:
        paper = np.full(3, visible.mean() < 0.5)  # bare ink: put it on what contrasts
    return np.asarray(colour * alpha + paper * (1 - alpha))


def to_pixels(picture: Array, layout: ImageLayout) -> Array:
    """Stretch what `read_image` gave to a layout's size, as bytes, grey or in colour.

    Training and every route of prediction go through this function.
    """
    image = Image.fromarray((255 * picture).round().astype(np.uint8))
    image = image.resize((layout.width, layout.height), Image.Resampling.HAMMING)
    return np.asarray(image.convert("L") if layout.channels == 1 else image)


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
    return bool(height == width >= 14 and centred and rim(images.T).mean() < 0.01 * images.max())
