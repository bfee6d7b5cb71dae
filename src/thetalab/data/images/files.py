"""Image files as arrays."""

import io
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from thetalab.base.arrays import Array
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
