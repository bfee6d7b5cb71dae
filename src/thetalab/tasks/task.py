"""What every task knows: how targets are encoded, and what the outputs mean."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from thetalab.base.arrays import Array
from thetalab.base.parts import Part
from thetalab.data.dataset import Dataset
from thetalab.features.graph import Graph, Port
from thetalab.tasks.metrics import Answers


class Task(Part, ABC):
    headline: ClassVar[str]
    """The metric that ranks its models, unless another is chosen."""
    loss: ClassVar[str]
    """The metric that shows small changes best."""
    labels: tuple[Any, ...]
    names: tuple[str, ...]
    """`labels` are any classes as given, in the order of the outputs; people see `names`."""

    @classmethod
    @abstractmethod
    def fit(cls, dataset: Dataset, train: Array, options: Any) -> Self:
        """`train` holds the numbers of the training rows."""

    @property
    @abstractmethod
    def units(self) -> int: ...

    @abstractmethod
    def output(self, configured: str) -> str:
        """The output layer's kind, given `model.output`."""

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def encode(self, y: Array) -> Array:
        """One number for each label, as the splits store it."""

    def recognise(self, y: Array) -> Array:
        """As `encode`, for labels from another file, which may spell them otherwise."""
        return self.encode(y)

    @abstractmethod
    def strata(self, encoded: Array) -> Array:
        """The kind of each row, which a fold or a sample must have its share of."""

    @abstractmethod
    def class_weights(self, given: Mapping[str, float] | str | None) -> list[float] | str | None:
        """`train.class_weight`, in the order of the outputs."""

    @abstractmethod
    def targets(self, encoded: Array) -> Array:
        """The matrix Y that the outputs are trained towards."""

    @abstractmethod
    def decide(self, z: Array, output: str) -> Array:
        """The encoded answer for each row of output logits."""

    @abstractmethod
    def decode(self, encoded: Array) -> Array: ...

    @abstractmethod
    def answers(self, z: Array, output: str, Y: Array, Y_train: Array) -> Answers:
        """What logits z say, beside the targets Y. The training targets give the baseline."""

    @abstractmethod
    def to_onnx(self, g: Graph, z: str, output: str) -> Sequence[Port]:
        """The graph's outputs."""
