"""Image files as arrays, and arrays of pixels at other sizes."""

import io
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from thetalab.base.arrays import Array, ImageLayout
from thetalab.base.errors import InputError

SUFFIXES = {
    *(".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pbm", ".pgm", ".ppm"),
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".avif", ".heic", ".heif"),
}
MAX_PIXELS = 120_000_000
WORKING_SIDE = 640
DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, Image.DecompressionBombError)
UNKNOWN = "it is damaged, or in no format that Pillow knows (for HEIC: pip install pillow-heif)"
TINT = 0.1  # how far apart a pixel's channels must be: JPEG's noise on a grey scan stays below
COURSE_LAYOUT = ImageLayout(20, 20, "F")
UNIT_RANGE = (-0.5, 1.5)  # pixels of 0 to 1, with room for the overshoot of resizing


def read_image(source: Path | bytes) -> Array:
    """The upright image as height × width × 3, from 0 to 1, with transparency filled in."""
    try:
        colour, alpha = np.split(_decoded(source) / 255, [3], axis=2)
    except DAMAGE as error:
        name = source if isinstance(source, Path) else "The drawing"
        why = UNKNOWN if isinstance(error, UnidentifiedImageError) else error
        raise InputError(f"{name} cannot be read as a picture: {why}") from None
    visible = colour[alpha[..., 0] > alpha.max() / 2]
    if alpha.min() == 1 or not len(visible):
        return colour * alpha
    if len(visible) > alpha.size / 2 and np.ptp(visible, axis=0).max() > 0.2:
        paper = np.median(visible, axis=0)  # a sheet with clear corners or margins
    else:
        paper = np.full(3, visible.mean() < 0.5)  # bare ink: put it on what contrasts
    return np.asarray(colour * alpha + paper * (1 - alpha))


def _decoded(source: Path | bytes) -> Array:
    with suppress(ImportError):
        from pillow_heif import register_heif_opener

        register_heif_opener()
    file = source if isinstance(source, Path) else io.BytesIO(source)
    with warnings.catch_warnings(action="ignore"), Image.open(file) as opened:
        if opened.width * opened.height > MAX_PIXELS:
            raise ValueError(f"it is past the limit of {MAX_PIXELS:,} pixels")
        opened.draft(None, (WORKING_SIDE, WORKING_SIDE))
        image, orientation = opened.copy(), opened.getexif().get(ExifTags.Base.Orientation)
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255, not scale them
        deep = np.nan_to_num(np.asarray(image, np.float32)).clip(0)
        white = next((top for top in (1, 255, 4095) if deep.max() <= top), 65535)
        image = Image.fromarray((deep * (255 / white)).clip(0, 255).round().astype(np.uint8))
    image = image.convert("RGBA")
    image.info.clear()  # turning it would write the other tags again, and fail on a mistyped one
    image.getexif()[ExifTags.Base.Orientation] = orientation
    ImageOps.exif_transpose(image, in_place=True)
    image.thumbnail((WORKING_SIDE, WORKING_SIDE), Image.Resampling.BOX)
    return np.asarray(image, np.float32)


def has_colour(image: Array) -> bool:
    return bool(np.mean(np.ptp(image, axis=2) > TINT) > 0.01)


def to_pixels(image: Array, height: int, width: int, channels: int = 1) -> Array:
    """Bytes, at another size: height × width of brightness, or height × width × 3."""
    planes = [grey(image)] if channels == 1 else 255 * np.moveaxis(image, 2, 0)
    pixels = np.dstack([shrink(plane, height, width) for plane in planes]).round().clip(0, 255)
    return (pixels[..., 0] if channels == 1 else pixels).astype(np.uint8)


def grey(image: Array) -> Array:
    return np.asarray(255 * image @ [0.299, 0.587, 0.114]).round()


def shrink(plane: Array, height: int, width: int) -> Array:
    image = Image.fromarray(plane.astype(np.float32))
    return np.asarray(image.resize((width, height), Image.Resampling.HAMMING))


def white_level(X: Array) -> float:
    """The raw value of a white pixel."""
    brightest = float(X.max())
    if brightest <= UNIT_RANGE[1]:
        return 1.0
    return 255.0 if 64 < brightest <= 255 else brightest


def resize(images: Array, height: int, width: int) -> Array:
    """Bicubic resizing with antialiasing and replicated edges, as made the course's digits."""
    _, old_height, old_width = images.shape
    resized: Array = _resampling(old_height, height) @ images @ _resampling(old_width, width).T
    return resized


def _resampling(old: int, new: int) -> Array:
    """The new × old matrix that resizes one axis, from Keys's cubic kernel with a = -0.5."""
    widening = max(1.0, old / new)
    reach = int(2 * widening) + 1
    taps = np.arange(-reach, old + reach)
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    t = np.abs(centres[:, None] - taps) / widening
    near, far = 1.5 * t**3 - 2.5 * t**2 + 1, -0.5 * t**3 + 2.5 * t**2 - 4 * t + 2
    weights = np.select([t <= 1, t < 2], [near, far])
    matrix = np.zeros((new, old))
    np.add.at(matrix.T, taps.clip(0, old - 1), (weights / weights.sum(axis=1, keepdims=True)).T)
    return matrix


def moment_basis(height: int, width: int) -> Array:
    """1, y, x, y² and xy for each pixel, measured from the middle: (height · width) × 5."""
    y, x = np.indices((height, width)).reshape(2, -1) - [[(height - 1) / 2], [(width - 1) / 2]]
    return np.column_stack([np.ones_like(y), y, x, y * y, x * y])


TINY = 1e-6  # keeps a blank image, or a level line, from dividing by zero


def moments(images: Array) -> tuple[Array, Array, Array]:
    """Each image's centre of mass y and x, from the middle, and its slant dx/dy."""
    m, height, width = images.shape
    mass, *sums = (images.clip(0).reshape(m, -1) @ moment_basis(height, width)).T
    y, x, yy, xy = np.array(sums) / np.maximum(mass, TINY)
    return y, x, (xy - x * y) / (yy - y * y + TINY)


def look_like_mnist(images: Array) -> bool:
    """Whether these are light marks on black, each centred by mass as MNIST's digits are."""
    images = images[:1000].astype(float)
    _, height, width = images.shape
    y, x, _ = moments(images)
    edges = np.concatenate([images[:, 0], images[:, -1], images[:, :, 0], images[:, :, -1]], axis=1)
    centred = np.mean(np.hypot(y, x) < 0.055 * height) > 0.95
    return bool(height == width >= 14 and centred and edges.mean() < 0.01 * images.max())
