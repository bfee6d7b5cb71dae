"""Finding X and y among a file's named arrays: by name, or by shape where only one pair fits."""

import math
import re
from typing import Literal

import numpy as np

from thetalab.base.arrays import Array, ImageLayout, Matrix, dense, is_sparse
from thetalab.base.errors import InputError, listed
from thetalab.data.columns import Role
from thetalab.data.dataset import Dataset, note
from thetalab.data.joining import with_part
from thetalab.data.labels import as_labels
from thetalab.data.options import ReadOptions

X_NAMES = ("x", "data", "images", "features", "inputs", "fea")
Y_NAMES = ("y", "labels", "label", "target", "targets", "gnd")
PARTS = {
    "train": "_?train(ing)?_?",
    "validation": r"(_|\b|(?<=^[xy]))(val(id(ation)?)?|cv|dev)(_|\b|(?=[xy]$))",
    "test": "_?test(ing)?_?",
}


def from_variables(
    variables: dict[str, Matrix], options: ReadOptions, order: Literal["C", "F"]
) -> Dataset:
    """`order` is how the file's own language flattens an image."""
    arrays = {name: a for name, a in variables.items() if _cells(a) and a.dtype.kind in "biufUS"}
    parts = {split: _part(arrays, word) for split, word in PARTS.items()}
    held_out = {split: parts[split] for split in ("validation", "test") if len(parts[split]) > 1}
    claimed = {name for part in parts.values() for name in part.values()}
    main = parts["train"] if len(parts["train"]) > 1 else {n: n for n in arrays if n not in claimed}
    if not (held_out and main):
        pieces = [*parts["validation"].items(), *parts["test"].items()]
        lone = {name for plain, name in pieces if plain.lower() in X_NAMES + Y_NAMES}
        unused = sorted(lone) if _named(arrays, X_NAMES) and options.label_column is None else []
        main, held_out = {name: name for name in arrays if name not in unused}, {}

    def read(part: dict[str, str]) -> Dataset:
        return _one_part({plain: arrays[name] for plain, name in part.items()}, options, order)

    dataset = read(main)
    for split, part in held_out.items():
        more = read(part)
        if dataset.y is None or more.y is None or more.X.shape[1] != dataset.X.shape[1]:
            raise InputError(f"its training and {split} parts do not match: {_listing(arrays)}")
        dataset = with_part(dataset, more, split, respell=False)
    used = {name for part in (main, *held_out.values()) for name in part.values()}
    if others := sorted(set(arrays) - used):
        note(f"not used: {', '.join(others)}")
    return dataset


def _part(arrays: dict[str, Matrix], word: str) -> dict[str, str]:
    """The names of one part's arrays, by their plain names: x for x_train, trainX and train.x."""
    pattern = re.compile(word, re.IGNORECASE)
    return {pattern.sub("", name): name for name in arrays if pattern.search(name)}


def _one_part(arrays: dict[str, Matrix], options: ReadOptions, order: Literal["C", "F"]) -> Dataset:
    weights = None
    if options.weight_column is not None:
        name = _demand(arrays, options.weight_column, "weight_column")
        weights = dense(arrays.pop(name), "weight_column").ravel()
    given = {
        role: _demand(arrays, name, "an array in roles") for name, role in options.roles.items()
    }
    y_name = given.get(Role.label) or _named(arrays, Y_NAMES)
    if options.label_column is not None:
        y_name = _demand(arrays, options.label_column, "label_column")
    others = {name: a for name, a in arrays.items() if name != y_name}
    x_name = given.get(Role.number) or _named(others, X_NAMES)
    x_name = x_name or _lone_matrix(others, arrays.get(y_name or ""))
    if x_name is None:
        raise InputError(
            f"cannot tell which array is X, among {_listing(arrays)}. Say which with "
            '"data.roles={NAME:number}", and which holds the labels with data.label_column=NAME'
        )
    X = arrays[x_name]
    others.pop(x_name, None)

    if y_name is None and options.labels is None:
        vectors = [name for name, a in others.items() if _is_vector(a) and _cells(a) > 1]
        fitting = [name for name in vectors if _cells(others[name]) in X.shape[:1]]
        fitting = fitting or [name for name in vectors if _cells(others[name]) in X.shape]
        if len(fitting) > 1 or (vectors and not fitting):
            raise InputError(
                f"cannot tell which array holds one label for each example: {_listing(arrays)}. "
                'Name it with data.label_column=NAME, and X with "data.roles={NAME:number}"'
            )
        y_name = next(iter(fitting), None)
    y = None if y_name is None or options.labels else _labels(dense(arrays[y_name], "y"), X)

    # Examples run along the first axis, unless only the last one matches the labels.
    if y is not None:
        runs_last = X.ndim > 1 and X.shape[0] != len(y) == X.shape[-1]
    else:
        starts_square = X.ndim == 3 and X.shape[0] == X.shape[1] != X.shape[2]
        runs_last = not options.labels and order == "F" and starts_square
    if runs_last:
        X = X.T if is_sparse(X) else np.moveaxis(X, -1, 0)
    X = X if is_sparse(X) else np.atleast_1d(X)
    if y is not None and len(y) != X.shape[0]:
        raise InputError(f"there are {X.shape[0]} examples but {len(y)} labels")
    if len(sides := [side for side in X.shape[1:] if side > 1]) == 2:
        image = ImageLayout(sides[0], sides[1], order)
        return Dataset(image.to_rows(X.reshape(len(X), *sides)), y, weights, image=image)
    return Dataset(X.reshape(X.shape[0], math.prod(sides)), y, weights)


def _labels(y: Array, X: Matrix) -> Array:
    if y.ndim == 2 and not _is_vector(y) and y.dtype.kind in "biuf":
        rows = y if len(y) in X.shape else y.T
        if np.isin(rows, (0, 1)).all() and (rows.sum(axis=1) == 1).all():
            return as_labels(rows.argmax(axis=1))  # one-hot
    return as_labels(y)


def _named(arrays: dict[str, Matrix], names: tuple[str, ...]) -> str | None:
    for wanted in names:
        found = [name for name in arrays if name.rpartition(".")[2].lower() == wanted]
        fitting = [name for name in found if _is_vector(arrays[name]) == (names is Y_NAMES)]
        if found := fitting or found:
            return found[0] if len(found) == 1 else None
    return None


def _demand(arrays: dict[str, Matrix], name: str | int, option: str) -> str:
    found = str(name) if name in arrays else _named(arrays, (str(name).lower(),))
    if found is None:
        raise InputError(f"{option} is {name!r}, but the file has {_listing(arrays)}")
    return found


def _lone_matrix(arrays: dict[str, Matrix], y: Matrix | None) -> str | None:
    numeric = [name for name, a in arrays.items() if a.dtype.kind in "biuf"]
    found = [name for name in numeric if not _is_vector(arrays[name])] or numeric
    if len(found) > 1 and y is not None:
        found = [name for name in found if _cells(y) in arrays[name].shape]
    return found[0] if len(found) == 1 else None


def _cells(array: Matrix) -> int:
    return math.prod(array.shape)


def _is_vector(array: Matrix) -> bool:
    return _cells(array) == max(array.shape, default=1)


def _listing(arrays: dict[str, Matrix]) -> str:
    largest = sorted(arrays, key=lambda name: -_cells(arrays[name]))
    shown = [f"{name} ({' × '.join(map(str, arrays[name].shape))})" for name in largest]
    return listed(shown, 30) or "no numeric arrays"
