"""Read a picture, from a file or from memory, and bring it to the size of a model's input."""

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


def to_bytes(pixels: Array) -> Array:
    """Turn values from 0 to 1 into levels from 0 to 255."""
    return np.asarray((255 * pixels.clip(0, 1)).round(), np.uint8)


def name_of(source: Picture) -> str:
    """Return what messages call a picture."""
    return str(source) if isinstance(source, str | os.PathLike) else "The input"


def _decode(source: Picture) -> Image.Image:
    """Make a PIL image of any kind of picture, within the limit on its size."""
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
    """Make an 8-bit image. Unless the array holds bytes, guess whether white is 1, 255 or more."""
    if pixels.dtype != np.uint8:
        pixels = np.nan_to_num(pixels.astype(np.float32))
        white = next((top for top in (1, 255, 4095) if pixels.max() <= top + 0.5), 65535)
        pixels = to_bytes(pixels / white)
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
    image = Image.fromarray(to_bytes(picture))
    image = image.resize((layout.width, layout.height), Image.Resampling.HAMMING)
    return np.asarray(image.convert("L") if layout.channels == 1 else image)
