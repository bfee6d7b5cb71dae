"""Find X and y among a file's named arrays: by name, or by shape where only one pair fits."""

import math
import re
from collections.abc import Collection, Iterable
from itertools import product
from typing import Literal

import numpy as np

from thetalab.base.arrays import Array, ImageLayout, Matrix, dense, is_sparse
from thetalab.base.errors import InputError, listed
from thetalab.base.findings import Finding
from thetalab.data.columns import Role
from thetalab.data.dataset import Dataset
from thetalab.data.joining import with_part
from thetalab.data.labels import as_labels
from thetalab.data.options import ReadOptions

Arrays = dict[str, Matrix]
Order = Literal["C", "F"]

X_NAMES = ("x", "data", "images", "features", "inputs", "fea")
Y_NAMES = ("y", "labels", "label", "target", "targets", "gnd")
PARTS = {  # what marks an array's name as one split's, as in x_train, Xval and testY
    "train": "_?train(ing)?_?",
    "validation": r"(_|\b|(?<=^[xy]))(val(id(ation)?)?|cv|dev)(_|\b|(?=[xy]$))",
    "test": "_?test(ing)?_?",
}


def from_variables(variables: Arrays, options: ReadOptions, order: Order) -> Dataset:
    """Make a data set of X and y, and of any such pair as Xval and yval, or x_test and y_test.

    `order` is how the file's own language flattens an image.
    """
    arrays = {name: a for name, a in variables.items() if _cells(a) and a.dtype.kind in "biufUS"}
    others = dict(arrays)
    parts = {split: _take_pair(others, word) for split, word in PARTS.items()}
    training = parts.pop("train") or others
    if not training or not any(parts.values()):
        return _pair(arrays, options, order)

    dataset = _pair(training, options, order)
    for split, part in parts.items():
        if part:
            dataset = with_part(dataset, _pair(part, options, order), split, respell=False)
    return dataset


def _take_pair(arrays: Arrays, word: str) -> Arrays:
    """Remove one split's arrays, and return them: x_test and y_test come back as x and y.

    A single array with the `word` in its name is no pair, and stays where it is.
    """
    pattern = re.compile(word, re.IGNORECASE)
    names = list(filter(pattern.search, arrays))
    return {pattern.sub("", name): arrays.pop(name) for name in names if len(names) > 1}


def _pair(arrays: Arrays, options: ReadOptions, order: Order) -> Dataset:
    """Make a data set of one X and one y, and of weights if they are named."""
    weights = None
    if options.weight_column is not None:
        name = _demand(arrays, options.weight_column, "weight_column")
        weights = dense(arrays.pop(name), "weight_column").ravel()
    x_name, y_name = _choose(arrays, options)
    X = arrays[x_name]
    y = None if y_name is None or options.labels else _labels(dense(arrays[y_name], "y"), X)

    # Examples run along the first axis, unless only the last one matches the labels.
    if y is not None:
        runs_last = X.ndim > 1 and X.shape[0] != len(y) == X.shape[-1]
    else:
        starts_square = X.ndim == 3 and X.shape[0] == X.shape[1] != X.shape[2]
        runs_last = not options.labels and order == "F" and starts_square
    if runs_last:
        X = X.T if is_sparse(X) else np.moveaxis(X, -1, 0)
    m, *sides = X.shape or (1,)
    if y is not None and len(y) != m:
        raise InputError(f"there are {m} examples but {len(y)} labels")
    sides = [side for side in sides if side > 1]
    image = ImageLayout(sides[0], sides[1], order) if len(sides) == 2 else None
    rows = image.to_rows(X.reshape(m, *sides)) if image else X.reshape(m, math.prod(sides))
    unused = [name for name in arrays if name not in (x_name, y_name)]
    finding = Finding("unused_arrays", f"these arrays are not used: {listed(unused)}")
    return Dataset(rows, y, weights, image=image, findings=(finding,) if unused else ())


def _choose(arrays: Arrays, options: ReadOptions) -> tuple[str, str | None]:
    """Return the names of X and y: those that are given, or the usual ones, or the only fit."""
    given = {role: [_demand(arrays, name, "roles")] for name, role in options.roles.items()}
    if options.label_column is not None:
        given[Role.label] = [_demand(arrays, options.label_column, "label_column")]
    ys = given.get(Role.label) or _named(arrays, Y_NAMES)
    numeric = [name for name in arrays if arrays[name].dtype.kind in "biuf" and name not in ys]
    xs = given.get(Role.number) or _named(numeric, X_NAMES) or numeric
    xs = [name for name in xs if not _is_vector(arrays[name])] or xs
    if len(xs) == len(ys) == 1:
        return xs[0], ys[0]

    vectors = [name for name, a in arrays.items() if _is_vector(a) and _cells(a) > 1]
    ys = ys or [name for name in vectors if name not in xs]
    if len(xs) == 1 and (options.labels or not ys):
        return xs[0], None
    for axes in (1, None):  # the examples usually run along the first axis, but may along another
        pairs = [(x, y) for x, y in product(xs, ys) if _cells(arrays[y]) in arrays[x].shape[:axes]]
        if len(pairs) == 1:
            return pairs[0]
    raise InputError(
        f"cannot tell which array is X and which holds its labels, among {_listing(arrays)}. "
        'Name X with "data.roles={NAME:number}", and the labels with data.label_column=NAME'
    )


def _labels(y: Array, X: Matrix) -> Array:
    """Return the labels as a vector. A one-hot matrix gives the position of each 1."""
    if y.ndim == 2 and not _is_vector(y):
        rows = y if len(y) in X.shape else y.T
        if np.isin(rows, (0, 1)).all() and (rows.sum(axis=1) == 1).all():
            return as_labels(rows.argmax(axis=1))
    return as_labels(y)


def _named(names: Collection[str], wanted: Iterable[str]) -> list[str]:
    """Find the names that match the first possible one of `wanted`, in any case and any struct."""
    for key in wanted:
        if found := [name for name in names if name.rpartition(".")[2].lower() == key]:
            return found
    return []


def _demand(arrays: Arrays, name: str | int, option: str) -> str:
    """Find the array that a key names, or say which arrays there are."""
    found = [str(name)] if name in arrays else _named(arrays, [str(name).lower()])
    if len(found) != 1:
        raise InputError(f"{option} names {name!r}, but the file has {_listing(arrays)}")
    return found[0]


def _cells(array: Matrix) -> int:
    return math.prod(array.shape)


def _is_vector(array: Matrix) -> bool:
    return _cells(array) == max(array.shape, default=1)


def _listing(arrays: Arrays) -> str:
    shown = [f"{name} ({' × '.join(map(str, array.shape))})" for name, array in arrays.items()]
    return listed(shown, 30) or "no numeric arrays"
