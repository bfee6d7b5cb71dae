"""Accuracy on pictures of digits: real drawings, and MNIST's test digits redrawn in many styles.

python benchmarks/drawings.py MODEL --real FOLDER    each file's name starts with its digit
python benchmarks/drawings.py MODEL --semeion semeion.data
python benchmarks/drawings.py MODEL --mnist FOLDER
"""

import argparse
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from scipy import ndimage

import thetalab as tl
from thetalab.data.formats.picture import read_image
from thetalab.data.schema import picture_row
from thetalab.model.pictures import doubt

PLAIN = ("dark on light", "light on dark", "transparent", "16-bit", "marker", "cropped")
PHOTOGRAPHED = ("photograph", "shadow", "ruled", "on a table", "chalk")
STYLES = (*PLAIN, "fine pen", "faint scan", *PHOTOGRAPHED)
ORIENTATION = 0x0112


def ink_for(digit: np.ndarray, style: str, rng: np.random.Generator) -> np.ndarray:
    """The digit at some size, somewhere on a larger sheet, from 0 to 1."""
    side = int(rng.integers(40, 160)) if style in PLAIN else 160
    mark = np.asarray(Image.fromarray(digit).resize((side, side), Image.Resampling.BICUBIC)) / 255
    if style == "marker":
        mark = ndimage.grey_dilation(mark, side // 14)
    elif style == "cropped":
        return mark[ndimage.find_objects((mark > 0.5).astype(int))[0]]
    elif style not in PLAIN:  # only the ridge of each stroke
        depth = ndimage.distance_transform_edt(mark > 0.4)
        mark = 1.0 * ((depth > 0) & (depth > 0.75 * ndimage.maximum_filter(depth, 9)))
    return np.pad(mark, rng.integers(side // 10, side // 3, (2, 2)))


def photographed(ink: np.ndarray, style: str, rng: np.random.Generator) -> np.ndarray:
    y, x = np.indices(ink.shape) / len(ink)
    paper, pen = np.ones((*ink.shape, 1)) * [235, 225, 200], [30, 50, 140]
    if style == "chalk":
        paper, pen = paper * [0.15, 0.3, 0.25], [220, 220, 220]
    elif style == "ruled":  # or squared
        tilt, gap, width = rng.uniform(-0.08, 0.08), rng.uniform(0.1, 0.25), 2 / len(ink)
        across, down = (y + tilt * x) % gap < width, (x - tilt * y) % gap < width
        paper[across | (down & (rng.random() < 0.5))] *= [0.55, 0.65, 0.9]
    elif style == "on a table":
        inside = np.array([y + 0.04 * x - 0.02, 1 - y, x - 0.03 * y, x.max() - x])
        paper[(inside < rng.uniform(0, 0.07, (4, 1, 1))).any(axis=0)] = [90, 60, 40]
    angle, softness = rng.uniform(0, 2 * np.pi), rng.uniform(0.005, 0.04)
    edge = (y - 0.5) * np.cos(angle) + (x - 0.5) * np.sin(angle) + 0.05 * np.sin(9 * x)
    shade = 1 / (1 + np.exp(edge / (0.3 if style == "photograph" else softness)))
    light = 1 - (0.5 if style == "shadow" else 0.25) * shade
    colours = light[..., None] * (ink[..., None] * pen + (1 - ink[..., None]) * paper)
    return ndimage.gaussian_filter(colours, (0.7, 0.7, 0)) + rng.normal(0, 4, colours.shape)


def redraw(digit: np.ndarray, style: str, rng: np.random.Generator, folder: Path) -> Path:
    ink, path, options = ink_for(digit, style, rng), folder / "digit.png", {}
    if style in PHOTOGRAPHED:  # and stored on its side, as phones do
        values = np.rot90(photographed(ink, style, rng))
        path, options = folder / "digit.jpg", {"exif": Image.Exif()}
        options["exif"][ORIENTATION] = 6
    elif style == "faint scan":  # small, with the scanner's dark edge
        small = Image.fromarray(ink.astype(np.float32)).resize((40, 40), Image.Resampling.BOX)
        values = 245 - 25 * np.asarray(small) + rng.normal(0, 0.7, (40, 40))
        values[:, rng.choice([0, -1])] -= 35
    elif style == "transparent":
        pen = np.ones((*ink.shape, 1)) * rng.choice([[0, 0, 0], [255, 255, 255], [200, 0, 0]])
        values = np.dstack([pen, 255 * ink])
    else:
        values = 255 * (ink if style == "light on dark" else 1 - ink)
    values = values.clip(0, 255).round()
    deep = style == "16-bit"
    stored = (10_000 + 200 * values).astype(np.uint16) if deep else values.astype(np.uint8)
    Image.fromarray(stored).save(path, **options)
    return path


def marks(model: tl.Model, pictures: Iterable[np.ndarray], labels: Iterable[int]) -> np.ndarray:
    """For each picture: whether the answer is right, and whether it is flagged as unsure."""
    found = []
    for picture, label in zip(pictures, labels, strict=True):
        row = picture_row(picture, model.schema)
        unsure = doubt(model, row, model.predict_proba(row)[0]) is not None
        found.append((model.predict(row)[0] == label, unsure))
    return np.array(found)


def real(model: tl.Model, folder: Path) -> np.ndarray:
    paths = sorted(folder.glob("[0-9]*"))
    return marks(model, map(read_image, paths), (int(path.name[0]) for path in paths))


def semeion(model: tl.Model, path: Path) -> np.ndarray:
    """Its digits were each stretched to fill 16 × 16, so they are drawn at a usual 3 to 4."""
    table = np.loadtxt(path)
    inks = (ndimage.zoom(np.pad(row[:256].reshape(16, 16), 4), (3, 2.25), order=1) for row in table)
    return marks(model, (np.dstack([1 - ink] * 3) for ink in inks), table[:, 256:].argmax(axis=1))


def accuracy(model: tl.Model, images: np.ndarray, labels: np.ndarray, style: str) -> float:
    rng = np.random.default_rng(0)
    with TemporaryDirectory() as folder:
        pictures = (read_image(redraw(image, style, rng, Path(folder))) for image in images)
        return float(marks(model, pictures, labels)[:, 0].mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    for name in ("model", "--real", "--semeion", "--mnist"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    model = tl.load_model(arguments.model)
    for measure in (real, semeion):
        if source := getattr(arguments, measure.__name__):
            right, unsure = measure(model, source).T
            print(
                f"{measure.__name__}: {right.sum()} of {len(right)} right; flagged as unsure: "
                f"{unsure[~right].sum()} of the wrong, and {unsure[right].sum()} of the right"
            )
    if arguments.mnist:
        mnist = tl.load_dataset("mnist", path=arguments.mnist)
        rows = slice(-mnist.test_rows, None, 100)
        for name in STYLES:
            score = accuracy(model, mnist.image.to_images(mnist.X[rows]), mnist.y[rows], name)
            print(f"{name:15}{score:.1%}")
