import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageDraw, ImageOps
from scipy import ndimage

import thetalab as tl
from thetalab.data.formats.picture import read_image
from thetalab.data.handwriting import PENS, lies_on_its_side, normalise_digit

SEVEN = [(110, 70), (200, 70), (140, 230)]


def drawn(*strokes, pen=12, ink="black", paper="white"):
    picture = Image.new("RGB", (320, 300), paper)
    for points in strokes:
        ImageDraw.Draw(picture).line(points, ink, pen, "curve")
    return picture


def seen(picture):
    return normalise_digit(np.asarray(picture, np.float32) / 255)


def likeness(a, b):
    return np.corrcoef(*(ndimage.gaussian_filter(image, 1).ravel() for image in (a, b)))[0, 1]


@pytest.mark.parametrize(("suffix", "kind"), [("jfif", "JPEG"), ("avif", "AVIF"), ("HEIC", "HEIF")])
def test_phones_and_browsers_formats_are_read_alone_and_in_a_folder(tmp_path, suffix, kind):
    pytest.importorskip("pillow_heif").register_heif_opener()
    for name in "ab":
        (tmp_path / name).mkdir()
        drawn(SEVEN).save(path := tmp_path / name / f"seven.{suffix}", kind)
    assert likeness(normalise_digit(read_image(path)), seen(drawn(SEVEN))) > 0.97
    assert tl.load_dataset(tmp_path).X.shape == (2, 784)


def test_a_file_that_is_no_picture_says_what_heic_needs(tmp_path):
    (tmp_path / "photo.jpg").write_bytes(b"\0\0\0\x18ftypheic")
    with pytest.raises(tl.InputError, match="photo.jpg .* pip install pillow-heif"):
        read_image(tmp_path / "photo.jpg")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_turned_as_pillow_turns_it(tmp_path, kind, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    drawn(SEVEN).save(tmp_path / "seven", kind, exif=exif)
    with Image.open(tmp_path / "seven") as stored:
        upright = np.asarray(ImageOps.exif_transpose(stored))
    assert np.array_equal((255 * read_image(tmp_path / "seven")).round(), upright)


@pytest.mark.parametrize("mode", ["L", "RGBA", "I;16"])
def test_an_uncompressed_tiff_on_its_side_is_set_upright(tmp_path, mode):
    upright = drawn(SEVEN)
    stored = upright.rotate(90, expand=True).convert("L").convert(mode)
    stored.save(tmp_path / "seven.tif", tiffinfo={ExifTags.Base.Orientation: 6})
    assert np.array_equal(255 * read_image(tmp_path / "seven.tif"), upright)


@pytest.mark.parametrize("tag", [ExifTags.Base.XResolution, ExifTags.Base.ResolutionUnit])
def test_a_rotated_jpeg_is_read_though_another_tag_is_mistyped(tmp_path, tag):
    entries = struct.pack("<HHIHxx", ExifTags.Base.Orientation, 3, 1, 6)
    entries += struct.pack("<HHI4s", tag, 2, 3, b"72")  # text, where a number belongs
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)
    drawn(SEVEN).rotate(90, expand=True).save(tmp_path / "seven.jpg", exif=exif)
    assert likeness(normalise_digit(read_image(tmp_path / "seven.jpg")), seen(drawn(SEVEN))) > 0.97


@pytest.mark.parametrize("pen", [1, 3, 20, 45])
def test_any_pen_becomes_one_of_mnists(pen):
    width = seen(drawn([(160, 60), (160, 240)], pen=pen)).sum() / 20 / 20
    assert PENS[0] - 0.03 < width < PENS[1] + 0.03


@pytest.mark.parametrize(
    ("ink", "paper"),
    [("yellow", "white"), ("red", "blue"), ("white", "navy"), ("#f0f0f0", "#fafafa")],
)
def test_any_two_colours_give_the_same_digit(ink, paper):
    assert likeness(seen(drawn(SEVEN, ink=ink, paper=paper)), seen(drawn(SEVEN))) > 0.99


@pytest.mark.parametrize("gap", [2, 12])
def test_a_separate_stroke_is_kept_and_dust_and_a_frame_are_not(gap):
    body, bar = [(120, 90), (115, 140), (190, 170), (120, 230)], [(150, 70), (210, 70)]
    whole = seen(drawn(body, bar))
    assert likeness(whole, seen(drawn(body))) < 0.9
    frame = [(gap, gap), (319 - gap, gap), (319 - gap, 299 - gap), (gap, 299 - gap), (gap, gap)]
    assert likeness(whole, seen(drawn(body, bar, [(30, 270), (33, 273)], frame))) > 0.99


def test_a_digit_on_its_side_is_noticed():
    assert not lies_on_its_side(seen(drawn(SEVEN)))
    assert lies_on_its_side(seen(drawn(SEVEN).rotate(90, expand=True)))


@pytest.mark.parametrize("grain", [0, 2, 8])
def test_bare_paper_is_blank_under_any_light(tmp_path, grain):
    light = np.linspace(140, 230, 400)[:, None, None] * np.ones((400, 300, 3))
    light += np.random.default_rng(0).normal(0, grain, light.shape)
    Image.fromarray(light.clip(0, 255).astype(np.uint8)).save(tmp_path / "paper.jpg")
    assert normalise_digit(read_image(tmp_path / "paper.jpg")) is None


@given(st.integers(1, 40), st.integers(1, 40), st.floats(0, 1), st.integers(0, 99))
def test_any_picture_gives_a_digit_or_is_blank(height, width, share, seed):
    dots = np.random.default_rng(seed).random((height, width, 1)) < share
    digit = normalise_digit(np.repeat(dots, 3, axis=2).astype(np.float32))
    assert digit is None or (digit.shape, digit.min(), digit.max()) == ((28, 28), 0, 1)
