"""A folder of pictures, with one subfolder for each class."""

import re
from pathlib import Path

import numpy as np

from thetalab.base.arrays import ImageLayout
from thetalab.base.errors import InputError
from thetalab.data.dataset import Dataset, note
from thetalab.data.formats.limits import check_shape
from thetalab.data.images import SUFFIXES, has_colour, read_image, to_pixels
from thetalab.data.labels import labels_from_text
from thetalab.data.options import ReadOptions

KEEP_UP_TO = 64  # pictures of one size, no larger than this, keep it
SIDE = 28
COLOURED = 0.05  # of the pictures, for all to be read in colour
SPLITS = {"train": "train|learn", "validation": "val|dev", "test": "test"}


def read_folder(folder: Path, options: ReadOptions) -> Dataset:
    like = options.expected.image if options.expected else None
    shape = (like.height, like.width) if like else options.shape
    found = [
        (path, group.name, split)
        for split, root in _splits(folder).items()
        for group in _subfolders(root)
        for path in _files(group)
    ]
    pictures = [each for each in found if each[0].suffix.lower() in SUFFIXES]
    if {split for _, _, split in pictures} != set(_splits(folder)):
        raise InputError("it must hold one subfolder of pictures for each class")
    paths, names, splits = zip(*pictures, strict=True)
    check_shape([len(paths), *(shape or (SIDE, SIDE))])
    sizes, images, coloured = set(), [], 0
    for image in map(read_image, paths):
        sizes.add(size := image.shape[:2])
        coloured += has_colour(image)
        height, width = shape or (size if max(size) <= KEEP_UP_TO else (SIDE, SIDE))
        images.append(to_pixels(image, height, width, 3))
    height, width = images[0].shape[:2] if shape or len(sizes) == 1 else (SIDE, SIDE)
    channels = like.channels if like else 3 if coloured > COLOURED * len(paths) else 1
    X = np.array([to_pixels(image / 255, height, width, channels).ravel() for image in images])

    if channels == 3:
        note("the pictures have colour, so each pixel gives three inputs")
    if sizes != {(height, width)}:
        note(f"pictures resized to {height} × {width}; data.image_shape sets another size")
    if skipped := [path.name for path, _, _ in found if path.suffix.lower() not in SUFFIXES]:
        note(f"files skipped, as not pictures: {len(skipped)}, such as {skipped[0]}")
    y, layout = labels_from_text(np.array(names)), ImageLayout(height, width, "C", channels)
    validation, test = splits.count("validation"), splits.count("test")
    return Dataset(X, y, image=layout, validation_rows=validation, test_rows=test)


def _splits(folder: Path) -> dict[str, Path]:
    """Subfolders are splits, and not classes, if the same classes are under each."""
    inner = {child: {group.name for group in _subfolders(child)} for child in _subfolders(folder)}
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


def _subfolders(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if p.is_dir() and not _hidden(p.name))


def _files(folder: Path) -> list[Path]:
    shown = (p for p in folder.rglob("*") if not any(map(_hidden, p.relative_to(folder).parts)))
    return sorted(path for path in shown if path.is_file())


def _hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "Thumbs.db")
