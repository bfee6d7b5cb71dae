"""A folder of pictures, with one subfolder for each class."""

from pathlib import Path

import numpy as np

from thetalab.base.arrays import ImageLayout
from thetalab.base.errors import InputError
from thetalab.data.dataset import Dataset
from thetalab.data.formats.limits import check_shape
from thetalab.data.images.files import SUFFIXES, grey, read_image, shrink
from thetalab.data.labels import labels_from_text

KEEP_UP_TO = 64  # pictures of one size, no larger than this, keep it
SIDE = 28


def read_folder(folder: Path, shape: tuple[int, int] | None) -> Dataset:
    parts = {child.name.lower().removesuffix("ing"): child for child in _subfolders(folder)}
    roots = [parts["train"], parts["test"]] if set(parts) == {"train", "test"} else [folder]
    if len(roots) == 1 and "train" in parts and _subfolders(parts["train"]):
        raise InputError(f"it holds splits, not classes: name {parts['train']} instead")
    found = [
        [(path, group.name) for group in _subfolders(root) for path in _files(group)]
        for root in roots
    ]
    pictures = [[pair for pair in part if pair[0].suffix.lower() in SUFFIXES] for part in found]
    if not all(pictures):
        raise InputError("it must hold one subfolder of pictures for each class")
    paths, names = zip(*(pair for part in pictures for pair in part), strict=True)

    sizes, images = set(), []
    for path in paths:
        check_shape([len(paths), *(shape or (SIDE, SIDE))])
        image = grey(read_image(path))
        sizes.add(image.shape)
        if shape or max(image.shape) > KEEP_UP_TO:
            image = shrink(image, *(shape or (SIDE, SIDE)))
        images.append(image.round().astype(np.uint8))
    height, width = images[0].shape if shape or len(sizes) == 1 else (SIDE, SIDE)
    X = np.array([shrink(image, height, width).round().ravel() for image in images], np.uint8)

    notes = []
    if sizes != {(height, width)}:
        notes.append(f"pictures resized to {height} × {width}; data.image_shape sets another size")
    if skipped := [
        path for part in found for path, _ in part if path.suffix.lower() not in SUFFIXES
    ]:
        notes.append(f"files skipped, as not pictures: {len(skipped)}, such as {skipped[0].name}")
    return Dataset(
        X,
        labels_from_text(np.array(names)),
        image=ImageLayout(height, width),
        test_rows=len(pictures[1]) if len(roots) == 2 else 0,
        notes=tuple(notes),
    )


def _subfolders(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if p.is_dir() and not _hidden(p.name))


def _files(folder: Path) -> list[Path]:
    shown = (p for p in folder.rglob("*") if not any(map(_hidden, p.relative_to(folder).parts)))
    return sorted(path for path in shown if path.is_file())


def _hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "Thumbs.db")
