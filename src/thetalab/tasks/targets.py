"""How the estimators turn scikit-learn's y into a network's targets Y, and its outputs into y."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import column_or_1d

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.tasks.task import Classification, Regression


def both_classes(z: Array) -> Array:
    """Return a logit for each class. If two share one output, the first's is minus the second's."""
    return np.hstack([-z, z]) if z.shape[1] == 1 else z


class Classes:
    """The encoding of a classifier's labels: one output for each class, or one for two classes."""

    def __init__(self, y: Array, weights: Array | None, output: str) -> None:
        if output == "linear":
            raise InputError("output must be sigmoid or softmax. For numbers: NeuralNetRegressor")
        self.multilabel = y.ndim == 2
        self.classes = np.arange(y.shape[1]) if self.multilabel else np.unique(y)
        if len(self.classes) < 2:
            raise InputError(f"y has only one class, {y[0]}: a classifier needs two or more")
        is_one_output = len(self.classes) == 2 and output == "sigmoid" and not self.multilabel
        self.units = 1 if is_one_output else len(self.classes)
        self._task = Classification(tuple(self.classes.tolist()), names=())

    @staticmethod
    def as_y(y: Any) -> Array:
        """Return y as a vector of labels or, for several labels in a row, a matrix of 0 and 1."""
        y = column_or_1d(y, warn=True) if y.ndim == 1 or y.shape[1] == 1 else y
        check_classification_targets(y)
        is_indicator = type_of_target(y) == "multilabel-indicator" and np.isin(y, (0, 1)).all()
        if y.ndim == 2 and not is_indicator:
            raise InputError("a y with several columns must hold only 0 and 1")
        return np.asarray(y)

    def encode(self, y: Array) -> Array:
        """Return the targets Y for these labels."""
        if y.shape[1:] != ((self.units,) if self.multilabel else ()):
            raise InputError(f"y has the shape {y.shape}, unlike the y of the first fit")
        if self.multilabel:
            return y.astype(bool)
        units = self._task.encode(y)
        unknown = y[units < 0]
        if len(unknown):
            raise InputError(f"y has the label {unknown[0]}, but the classes are {self.classes}")
        return self._task.targets(units)[:, -self.units :]

    def decode(self, z: Array) -> Array:
        """Return the labels that these logits predict."""
        if self.multilabel:
            return (z > 0).astype(int)
        return np.asarray(self.classes[both_classes(z).argmax(axis=1)])

    def class_weight(self, given: Mapping[Any, float] | str | None) -> list[float] | str | None:
        """Return `class_weight` in the order of the classes. "balanced" and None are kept."""
        if given is not None and self.multilabel:
            raise InputError("class_weight needs one label an example: use sample_weight instead")
        if not isinstance(given, Mapping):
            return given
        classes = self.classes.tolist()
        # A fold may lack a class, so a spare key is a mistake only if a class has no weight.
        unknown = set(given) - set(classes)
        if unknown and set(classes) - set(given):
            raise InputError(f"class_weight names {unknown.pop()!r}, but the classes are {classes}")
        return [given.get(label, 1.0) for label in classes]


class Numbers:
    """The encoding of a regressor's y, which is standardised. It has the methods of `Classes`."""

    def __init__(self, y: Array, weights: Array | None, output: str) -> None:
        self._task = Regression.of(y, weights)
        self._shape = y.shape[1:]
        self.units = y[0].size

    @staticmethod
    def as_y(y: Any) -> Array:
        return np.asarray(y, float)

    def encode(self, y: Array) -> Array:
        if y[0].size != self.units:
            raise InputError(f"y has the shape {y.shape}, unlike the y of the first fit")
        return self._task.targets(y)

    def decode(self, z: Array) -> Array:
        return self._task.decide(z).reshape(len(z), *self._shape)
