"""scikit-learn's y as a network's targets Y, and the outputs as such a y again."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import column_or_1d

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.tasks.task import Classification, Regression


def both_classes(z: Array) -> Array:
    """Two classes share one sigmoid output: the first one's logit is minus the second's."""
    return np.hstack([-z, z]) if z.shape[1] == 1 else z


class Classes:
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
        """A vector of labels, or for several labels at once a matrix of 0 and 1."""
        y = column_or_1d(y, warn=True) if y.ndim == 1 or y.shape[1] == 1 else y
        check_classification_targets(y)
        is_indicator = type_of_target(y) == "multilabel-indicator" and np.isin(y, (0, 1)).all()
        if y.ndim == 2 and not is_indicator:
            raise InputError("a y with several columns must hold only 0 and 1")
        return np.asarray(y)

    def encode(self, y: Array) -> Array:
        if y.shape[1:] != ((self.units,) if self.multilabel else ()):
            raise InputError(f"y has the shape {y.shape}, unlike the y of the first fit")
        if self.multilabel:
            return y.astype(bool)
        if len(unknown := y[(units := self._task.encode(y)) < 0]):
            raise InputError(f"y has the label {unknown[0]}, but the classes are {self.classes}")
        return self._task.targets(units)[:, -self.units :]

    def decode(self, z: Array) -> Array:
        if self.multilabel:
            return (z > 0).astype(int)
        return np.asarray(self.classes[both_classes(z).argmax(axis=1)])

    def class_weight(self, given: Mapping[Any, float] | str | None) -> list[float] | str | None:
        if given is not None and self.multilabel:
            raise InputError("class_weight needs one label an example: use sample_weight instead")
        if not isinstance(given, Mapping):
            return given
        classes = self.classes.tolist()
        # A fold may lack a class, so a spare key is a mistake only if a class has no weight.
        if (unknown := set(given) - set(classes)) and set(classes) - set(given):
            raise InputError(f"class_weight names {unknown.pop()!r}, but the classes are {classes}")
        return [given.get(label, 1.0) for label in classes]


class Numbers:
    """Y is y standardised."""

    def __init__(self, y: Array, weights: Array | None, output: str) -> None:
        self._task, self._shape, self.units = Regression.of(y, weights), y.shape[1:], y[0].size

    @staticmethod
    def as_y(y: Any) -> Array:
        return np.asarray(y, float)

    def encode(self, y: Array) -> Array:
        if y[0].size != self.units:
            raise InputError(f"y has the shape {y.shape}, unlike the y of the first fit")
        return self._task.targets(y)

    def decode(self, z: Array) -> Array:
        return self._task.decide(z).reshape(len(z), *self._shape)
