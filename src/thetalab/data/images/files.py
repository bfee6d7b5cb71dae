"""Picture files as arrays."""

import warnings
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError, features

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError

SUFFIXES = {
    *(".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pbm", ".pgm", ".ppm"),
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".avif", ".heic", ".heif"),
}
HEIC_BRANDS = (b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1")
MAX_PIXELS = 120_000_000
WORKING_SIDE = 640
DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, Image.DecompressionBombError)


def open_picture(path: Path) -> Array:
    try:
        with path.open("rb") as file:
            return read_picture(file)
    except (OSError, InputError) as error:
        raise InputError(f"{path} cannot be read as a picture: {error}") from None


def read_picture(file: BinaryIO) -> Array:
    """The upright picture as height × width × 3, from 0 to 1, with transparency filled in."""
    try:
        with _opened(file) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise ValueError(f"it is past the limit of {MAX_PIXELS:,} pixels")
            opened.draft(None, (WORKING_SIDE, WORKING_SIDE))
            picture = ImageOps.exif_transpose(opened)
        if picture.mode.startswith(("I", "F")):  # Pillow would clip these at 255, not scale them
            deep = np.nan_to_num(np.asarray(picture, np.float32)).clip(0)
            white = next((top for top in (1, 255, 4095) if deep.max() <= top), 65535)
            picture = Image.fromarray((deep * (255 / white)).clip(0, 255).round().astype(np.uint8))
        picture = picture.convert("RGBA")
        picture.thumbnail((WORKING_SIDE, WORKING_SIDE), Image.Resampling.BOX)
    except UnidentifiedImageError:
        raise InputError("it is damaged, or in no format that Pillow knows") from None
    except DAMAGE as error:
        raise InputError(str(error)) from None

    colour, alpha = np.split(np.asarray(picture, np.float32) / 255, [3], axis=2)
    visible = colour[alpha[..., 0] > alpha.max() / 2]
    if alpha.min() == 1 or not len(visible):
        return colour * alpha
    if len(visible) > alpha.size / 2 and np.ptp(visible, axis=0).max() > 0.2:
        paper = np.median(visible, axis=0)  # a sheet with clear corners or margins
    else:
        paper = np.full(3, visible.mean() < 0.5)  # bare ink: put it on what contrasts
    filled: Array = colour * alpha + paper * (1 - alpha)
    return filled


def _opened(file: BinaryIO) -> Image.Image:
    """By its contents: a phone's HEIC is often renamed .jpg."""
    head = file.read(32)
    if head[4:8] == b"ftyp" and head[8:12] in HEIC_BRANDS and b"avif" not in head:
        try:
            from pillow_heif import register_heif_opener
        except ImportError:
            raise InputError("HEIC needs the extra `heic`: pip install pillow-heif") from None
        register_heif_opener()
    elif head[4:11] == b"ftypavi" and not features.check("avif"):
        raise InputError("AVIF needs a newer Pillow: pip install --upgrade pillow")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        return Image.open(file)


def grey(picture: Array) -> Array:
    """Brightness, from 0 to 255."""
    brightness: Array = (255 * picture @ [0.299, 0.587, 0.114]).round()
    return brightness


def shrink(image: Array, height: int, width: int) -> Array:
    """A grey image at another size."""
    picture = Image.fromarray(image.astype(np.float32))
    return np.asarray(picture.resize((width, height), Image.Resampling.HAMMING))
