"""What every step does. Each takes a float64 matrix with one example a row, and gives another."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np

from thetalab.base.arrays import Array, Matrix
from thetalab.base.errors import InputError
from thetalab.base.parts import Part
from thetalab.data.schema import Schema
from thetalab.features.graph import Graph

Kind = Literal["number", "date", "category", "flag", "bin"]


@dataclass(frozen=True, slots=True)
class Feature:
    """One column of the matrix between two steps.

    A date is in days, and a category is a code. A flag or a bin is made by a step, is already
    of the right size, and is not scaled.
    """

    name: str
    kind: Kind
    source: int
    """The raw feature that it comes from."""
    levels: tuple[str, ...] = ()
    """A category's names."""

    def derived(self, what: str, kind: Kind = "flag") -> "Feature":
        return Feature(f"{self.name}: {what}", kind, self.source)


@dataclass(frozen=True)
class Numbered(Sequence[Feature]):
    """Features with no names, each made when it is asked for: sparse data may have millions."""

    numbers: range

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, j: Any) -> Any:
        return Feature(f"feature {self.numbers[j]}", "number", self.numbers[j] - self.numbers[0])


def positions(features: Sequence[Feature], *kinds: Kind) -> Array:
    if isinstance(features, Numbered):
        return np.arange(len(features) if "number" in kinds else 0)
    return np.flatnonzero([feature.kind in kinds for feature in features])


@dataclass(frozen=True)
class Rows:
    """The training rows as a step finds them. `matrix()` costs time: call it only if need be."""

    schema: Schema
    features: Sequence[Feature]
    matrix: Callable[[], Matrix]


class Step(Part, ABC):
    keeps_units: ClassVar[bool] = False
    """It only moves pixels about, so the next step can be fitted on the rows as they were."""

    @property
    def keeps_zeros(self) -> bool:
        """Whether `apply` also takes a sparse matrix, and gives one."""
        return False

    @classmethod
    @abstractmethod
    def fit(cls, rows: Rows, options: Any) -> Self | None:
        """None if the options or the features leave the step nothing to do."""

    @abstractmethod
    def apply(self, X: Array) -> Array: ...

    def outputs(self, features: Sequence[Feature]) -> Sequence[Feature]:
        return features

    @abstractmethod
    def describe(self) -> str:
        """For the user. Empty if it is not worth a mention."""

    @abstractmethod
    def to_onnx(self, g: Graph, X: str) -> str: ...

    def affine(self) -> tuple[Array, Array]:
        """If the step is (x - offset) / scale, those two, which a first layer can take in."""
        raise InputError(f"Theta matrices cannot express '{self.describe()}'")
