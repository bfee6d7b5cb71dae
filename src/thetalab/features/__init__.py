"""Preprocessing: the steps that turn raw features into the network's inputs.

Each step is one class, which fits itself, applies itself and is stored. Its ONNX form is made by
tracing `apply`. This module holds what all the steps share, and steps.py runs them in order.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from annotated_types import Ge

from thetalab.base.arrays import Array, Matrix
from thetalab.base.errors import InputError
from thetalab.data.schema import Schema
from thetalab.features.graph import Graph, Traced

Kind = Literal["number", "date", "category", "flag"]


@dataclass(frozen=True, slots=True)
class Feature:
    """One column of the matrix between two steps. `source` is the column of raw X that it is from.

    A date is in days, and a category is an index into its `levels`. The kind "flag" is for any
    column that a step adds, such as a one-hot input: it is near 0 and 1 already, and is not scaled.
    """

    name: str
    kind: Kind
    source: int
    levels: tuple[str, ...] = ()

    def derived(self, what: str) -> "Feature":
        """Describe a column that a step makes from this one."""
        return Feature(f"{self.name}: {what}", "flag", self.source)


@dataclass(frozen=True)
class Numbered(Sequence[Feature]):
    """Features with no names, each made when it is asked for: sparse data may have millions."""

    numbers: range

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, j: Any) -> Any:
        return Feature(f"feature {self.numbers[j]}", "number", self.numbers[j] - self.numbers[0])


@dataclass(frozen=True)
class TrainingRows:
    """The training rows after the earlier steps, which is what a step is fitted on.

    `matrix()` applies those steps, which takes time and memory, so call it only if need be.
    """

    schema: Schema
    features: Sequence[Feature]
    matrix: Callable[[], Matrix]

    def positions(self, *kinds: Kind) -> Array:
        """List the columns of these kinds."""
        if isinstance(self.features, Numbered):
            return np.arange(len(self.features) if "number" in kinds else 0)
        return np.flatnonzero([feature.kind in kinds for feature in self.features])


class Stored:
    """A frozen dataclass that is stored as JSON and arrays. Its fields' names are a file format."""

    kind: ClassVar[str]

    def store(self, prefix: str, arrays: dict[str, Array]) -> dict[str, Any]:
        """Return its plain fields, and put those that are arrays into `arrays`."""
        own = {key: value for key, value in vars(self).items() if isinstance(value, np.ndarray)}
        arrays |= {prefix + key: value for key, value in own.items()}
        return {"kind": self.kind} | {k: v for k, v in vars(self).items() if k not in own}


def restore(
    kinds: Iterable[type[Stored]], plain: dict[str, Any], prefix: str, arrays: Mapping[str, Array]
) -> Any:
    """Undo `Stored.store`, for whichever of the classes `kinds` was stored."""
    fields = {k: tuple(v) if isinstance(v, list) else v for k, v in plain.items() if k != "kind"}
    fields |= {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
    return {kind.kind: kind for kind in kinds}[plain["kind"]](**fields)


@dataclass(frozen=True, kw_only=True)
class StepOptions:
    """How features become the network's inputs"""

    scaling: Literal["auto", "none", "pixels", "standard", "maxabs", "robust"] = "auto"
    """How the features are scaled: `auto`, `none`, `pixels`, `standard`, `maxabs` or
    [`robust`](../explanation/method.md)."""
    deskew: bool = False
    """Whether to straighten and centre each image, using its moments."""
    bins: Annotated[int, Ge(0)] = 0
    """How many [quantile bins](../explanation/method.md) to add for each numeric feature, or 0."""


class Step(Stored, ABC):
    """One step of preprocessing, from a float64 matrix with one example a row to another."""

    only_moves_pixels: ClassVar[bool] = False
    """If so, the rows are still images on the same scale, and later steps are fitted without it."""

    @property
    def keeps_zeros(self) -> bool:
        """Whether `apply` also takes a sparse matrix, and gives one."""
        return False

    @classmethod
    def fit(cls, rows: TrainingRows, options: StepOptions) -> Self | None:
        """Fit the step, or return None if the options or the features leave it nothing to do."""
        return None

    @abstractmethod
    def apply(self, X: Any) -> Any:
        """Transform some rows. X is an array, or a `Traced` stand-in for one."""

    def outputs(self, features: Sequence[Feature]) -> Sequence[Feature]:
        """Describe the columns that come out, given those that go in."""
        return features

    @abstractmethod
    def describe(self) -> str:
        """Tell the user what it does, or nothing if that is not worth a mention."""

    def to_onnx(self, g: Graph, X: str) -> str:
        """Add the nodes that do what `apply` does, and return the name of their output."""
        return str(self.apply(Traced(g, X)).name)

    def affine(self) -> tuple[Array, Array]:
        """Return the offset and scale of a step that is (x - offset) / scale, or refuse."""
        raise InputError(f"Theta matrices cannot express '{self.describe()}'")
