"""Read a folder of pictures that has one subfolder for each class."""

import re
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from thetalab.base.arrays import Array, ImageLayout
from thetalab.base.errors import InputError
from thetalab.base.findings import Finding
from thetalab.base.listing import files_in, visible_in
from thetalab.data.dataset import Dataset
from thetalab.data.formats.limits import check_shape
from thetalab.data.formats.picture import SUFFIXES, read_image, to_pixels
from thetalab.data.labels import labels_from_text
from thetalab.data.options import ReadOptions
from thetalab.data.schema import picture_row

KEEP_UP_TO = 64  # pictures that are all of one size keep it, if no side is longer than this
USUAL_SIZE = (28, 28)  # for all other pictures
TINT = 8  # levels of 255 between a pixel's channels. Less is the noise of a compressed grey scan
NAMED = 20  # unreadable pictures that the error names
SPLITS = {"train": "train|learn", "validation": "val|dev", "test": "test"}


def read_folder(folder: Path, options: ReadOptions) -> Dataset:
    """Read the pictures as rows of bytes, each labelled by the class folder that it lies in."""
    parts = {split: _labelled(root) for split, root in _splits(folder).items()}
    paths, labels = zip(*chain(*parts.values()), strict=True)

    findings: list[Finding] = []
    if options.expected:  # a validation or test folder
        layout = options.expected.image
        X = np.vstack([picture_row(path, options.expected) for path in paths])
    else:
        X, layout = _read_pictures(paths, options)
        colour = "grey" if layout.channels == 1 else "colour"
        size = f"{layout.height} × {layout.width}"
        message = f"the pictures are read in {colour} (data.color), at {size} (data.image_shape)"
        findings.append(Finding("picture_layout", message))
    skipped = set(files_in(folder)) - set(paths)
    if skipped:
        message = (
            f"files that are not pictures in a class folder are left out: {len(skipped):,}, "
            f"such as {min(skipped)}"
        )
        findings.append(Finding("files_skipped", message))
    return Dataset(
        X,
        labels_from_text(np.array(labels)),
        image=layout,
        files=np.array(paths, str),
        validation_rows=len(parts.get("validation", ())),
        test_rows=len(parts.get("test", ())),
        findings=tuple(findings),
    )


def _labelled(folder: Path) -> list[tuple[Path, str]]:
    """List the pictures, each with the name of its class's subfolder."""
    found = [(path, group.name) for group in visible_in(folder) for path in pictures_in(group)]
    if not found:
        raise InputError(
            "it holds nothing to read. A folder must hold tables, or one subfolder of pictures "
            "for each class"
        )
    return found


def pictures_in(folder: Path) -> list[Path]:
    """List the pictures at any depth of a folder, in order of their paths."""
    return [path for path in files_in(folder) if path.suffix.lower() in SUFFIXES]


def read_each(
    paths: Sequence[Path], read: Callable[[Path], Array]
) -> tuple[dict[Path, Array], list[str]]:
    """Read the pictures that can be read. Return them, and a message for each of the others."""
    pictures: dict[Path, Array] = {}
    failures: list[str] = []
    for path in paths:
        try:
            pictures[path] = read(path)
        except InputError as error:
            failures.append(str(error))
    return pictures, failures


def _read_pictures(paths: Sequence[Path], options: ReadOptions) -> tuple[Array, ImageLayout]:
    """Read the pictures at one size, and in grey if none has colour or none is wanted."""
    size = options.shape or USUAL_SIZE
    check_shape([len(paths), *size])

    def read_small(path: Path) -> Array:
        picture = read_image(path, on_white=True)
        is_kept = not options.shape and max(picture.shape) <= KEEP_UP_TO
        height, width = picture.shape[:2] if is_kept else size
        return to_pixels(picture, ImageLayout(height, width, channels=3))

    pictures, failures = read_each(paths, read_small)
    if failures:
        advice = f"mend or remove the pictures that cannot be read ({len(failures):,}):"
        raise InputError("\n  ".join([advice, *failures[:NAMED]]))
    images = pictures.values()
    sizes = {image.shape[:2] for image in images}
    has_colour = options.color and any(np.ptp(image, axis=2).max() > TINT for image in images)
    height, width = sizes.pop() if len(sizes) == 1 else size
    layout = ImageLayout(height, width, channels=3 if has_colour else 1)
    return np.array([to_pixels(image / 255, layout).ravel() for image in images]), layout


def _splits(folder: Path) -> dict[str, Path]:
    """Find each split's folder. Subfolders are splits, and not classes, if they share classes."""
    inner = {
        child: {group.name for group in visible_in(child, "*/")}
        for child in visible_in(folder, "*/")
    }
    named = {
        split: child
        for split, pattern in SPLITS.items()
        for child in inner
        if re.search(pattern, child.name.lower()) and inner[child]
    }
    classes = inner[named["train"]] if "train" in named else set()
    if len(classes) > 1:
        return {split: child for split, child in named.items() if inner[child] & classes}
    if len(inner) > 1 and len(set.intersection(*inner.values())) > 1:
        raise InputError(
            f"{', '.join(child.name for child in inner)} each hold the same folders: are they "
            "splits? Then call them train, val and test, or give one as data.source"
        )
    return {"train": folder}
