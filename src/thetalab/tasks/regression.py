"""Regression: a linear output, trained on squared error towards a standardised target."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.dataset import Dataset
from thetalab.features.graph import Graph, Port
from thetalab.tasks.metrics import Answers
from thetalab.tasks.task import Task


@dataclass(frozen=True, eq=False)
class Regression(Task):
    """An output z stands for z · scale + offset. So λ and the costs do not depend on y's unit."""

    kind, headline, loss = "regression", "rmse", "rmse"
    labels = names = ()
    offset: Array
    scale: Array

    @classmethod
    def fit(cls, dataset: Dataset, train: Array, options: Any) -> Self:
        return cls.of(np.asarray(dataset.y)[train])

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def of(cls, y: Array, weights: Array | None = None) -> Self:
        Y = y.reshape(len(y), -1).astype(float)
        offset = np.average(Y, axis=0, weights=weights)
        scale = np.sqrt(np.average((Y - offset) ** 2, axis=0, weights=weights))
        if not np.isfinite(scale).all():
            raise InputError(
                f"the label {Y.flat[np.abs(Y).argmax()]:g} is too large to compute with"
            )
        return cls(offset, np.where(scale > 1e-14 * np.abs(offset), scale, 1))

    @property
    def units(self) -> int:
        return len(self.scale)

    def output(self, configured: str) -> str:
        return "linear"

    def describe(self) -> str:
        return "regression, on a standardised label"

    def encode(self, y: Array) -> Array:
        return y.astype(float)

    def strata(self, encoded: Array) -> Array:
        return np.zeros(len(encoded), int)

    def class_weights(self, given: Mapping[str, float] | str | None) -> None:
        if given is not None:
            raise InputError("train.class_weight needs classes, and this is a regression")

    def targets(self, encoded: Array) -> Array:
        return np.asarray((encoded.reshape(len(encoded), -1) - self.offset) / self.scale)

    def decide(self, z: Array, output: str = "linear") -> Array:
        y: Array = z * self.scale + self.offset
        return y[:, 0] if self.units == 1 else y

    def decode(self, encoded: Array) -> Array:
        return encoded

    def answers(self, z: Array, output: str, Y: Array, Y_train: Array) -> Answers:
        return Answers(self.decide(Y), self.decide(z), self.decide(Y_train).mean())

    def to_raw(self, theta: Array) -> Array:
        """The last layer's Θ with the scaling folded in, so that its outputs are in y's unit."""
        weights = theta * self.scale[:, None]
        return np.column_stack([weights[:, 0] + self.offset, weights[:, 1:]])

    def from_raw(self, theta: Array) -> Array:
        shifted = np.column_stack([theta[:, 0] - self.offset, theta[:, 1:]])
        return np.asarray(shifted / self.scale[:, None])

    def to_onnx(self, g: Graph, z: str, output: str) -> list[Port]:
        g.dtype = np.float64  # a large offset would swallow float32's digits
        y = g.op("Add", g.op("Mul", g.numbers(z), self.scale), self.offset)
        return [Port(g.op("Identity", g.reshape(y, -1), name="label"), np.float64)]
