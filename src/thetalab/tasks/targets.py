"""scikit-learn's y as a network's targets Y, and the outputs as such a y again."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import (
    column_or_1d,
)

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.tasks.task import Classification, Regression


def as_y(y: Any) -> Array:
    """A vector of labels, or for several labels at once a matrix of 0 and 1."""
    y = column_or_1d(y, warn=True) if y.ndim == 1 or y.shape[1] == 1 else y
    check_classification_targets(y)
    if y.ndim == 2 and (
        type_of_target(y) != "multilabel-indicator" or not np.isin(y, (0, 1)).all()
    ):
        raise InputError("a y with several columns must hold only 0 and 1")
    return np.asarray(y)


def both_classes(z: Array) -> Array:
    """Two classes share one sigmoid output: the first one's logit is minus the second's."""
    return np.hstack([-z, z]) if z.shape[1] == 1 else z


@dataclass(frozen=True, eq=False)
class Targets:
    classes: Array
    multilabel: bool
    units: int

    @classmethod
    def of(cls, y: Array, output: str) -> "Targets":
        if y.ndim == 2:
            return cls(np.arange(y.shape[1]), True, y.shape[1])
        classes = np.unique(y)
        if len(classes) < 2:
            raise InputError(f"y has only one class, {classes[0]}: a classifier needs two or more")
        return cls(classes, False, 1 if len(classes) == 2 and output == "sigmoid" else len(classes))

    def encode(self, y: Array) -> Array:
        if y.shape[1:] != ((self.units,) if self.multilabel else ()):
            raise InputError(f"y has the shape {y.shape}, unlike the y of the first fit")
        if self.multilabel:
            return y.astype(bool)
        units = self._task().encode(y)
        if units.min() < 0:
            raise InputError(
                f"y has the label {y[units < 0][0]}, but the classes are {self.classes}"
            )
        return self._task().targets(units)[:, -self.units :]

    def decode(self, z: Array) -> Array:
        if self.multilabel:
            return (z > 0).astype(int)
        labels: Array = self.classes[self._task().decide(both_classes(z), "sigmoid")]
        return labels

    def _task(self) -> Classification:
        return Classification(tuple(self.classes.tolist()), names=())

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


@dataclass(frozen=True, eq=False)
class Numbers:
    """scikit-learn's y as the standardised matrix Y. `shape` is that of one row of y."""

    task: Regression
    shape: tuple[int, ...]

    @property
    def units(self) -> int:
        return self.task.units

    def encode(self, y: Array) -> Array:
        if y[0].size != self.units:
            raise InputError(f"y has the shape {y.shape}, unlike the y of the first fit")
        return self.task.targets(y)

    def decode(self, z: Array) -> Array:
        return self.task.decide(z).reshape(len(z), *self.shape)
