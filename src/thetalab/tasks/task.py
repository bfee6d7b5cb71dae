"""The two tasks: how labels become targets, and what the outputs mean.

Labels are first encoded, as one number each: a class's output unit, or the quantity itself.
`headline` names the metric that ranks a task's models, and `loss` the one that shows small changes.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import match_labels
from thetalab.data.dataset import Dataset
from thetalab.data.images.pixels import COURSE_LAYOUT
from thetalab.data.labels import MAX_CLASSES
from thetalab.features.step import Graph, Stored
from thetalab.tasks.metrics import Answers


@dataclass(frozen=True)
class Classification(Stored):
    """An output for each of `labels`, which people see as `names`. The largest is the answer.

    With a `threshold`, the `positive` class is the answer from that probability up.
    """

    kind, headline, loss = "classification", "accuracy", "log_loss"
    labels: tuple[Any, ...]
    names: tuple[str, ...]
    threshold: float | None = None

    @classmethod
    def fit(cls, dataset: Dataset, rows: Array, options: Any) -> Self:
        labels = np.unique(np.asarray(dataset.y)).tolist()
        if not 2 <= len(labels) <= MAX_CLASSES:
            raise InputError(
                f"training needs 2 to {MAX_CLASSES:,} classes, and its labels name {len(labels):,}"
            )
        if options.zero_last and labels[0] == 0:
            labels = [*labels[1:], 0]
        ten_is_zero = dataset.image == COURSE_LAYOUT and labels == list(range(1, 11))
        return cls(tuple(labels), tuple(str(k % 10 if ten_is_zero else k) for k in labels))

    @property
    def units(self) -> int:
        return len(self.labels)

    @property
    def positive(self) -> int:
        """Of two classes, the unit of the one that sorts last, as in scikit-learn: 1, or yes."""
        return self.labels.index(max(self.labels))

    def output(self, configured: str) -> str:
        return configured

    def describe(self) -> str:
        return f"{self.units:,} classes"

    def strata(self, encoded: Array) -> Array:
        """The kind of each row, which a fold or a sample must have its share of."""
        return encoded

    def encode(self, y: Array) -> Array:
        """-1 for a class that the task lacks."""
        units, distinct = {label: k for k, label in enumerate(self.labels)}, np.unique(y)
        return np.array([units.get(k, -1) for k in distinct.tolist()])[distinct.searchsorted(y)]

    def recognise(self, y: Array) -> Array:
        """As `encode`, for labels from another file, which may spell them otherwise."""
        spellings = {name: k for k, name in enumerate(self.names)}
        spellings |= {str(label): k for k, label in enumerate(self.labels)}
        if sorted(self.names) == list("0123456789"):
            spellings.setdefault("10", spellings["0"])  # as the course's files spell it
        return np.array([*spellings.values(), -1])[match_labels(y.tolist(), list(spellings))]

    def decode(self, encoded: Array) -> Array:
        return np.asarray(np.array(self.labels)[encoded])

    def class_weights(self, given: Mapping[str, float] | str | None) -> list[float] | str | None:
        """`train.class_weight`, in the order of the outputs."""
        if not isinstance(given, Mapping):
            return given
        weights = {self._unit(name, "train.class_weight"): given[name] for name in given}
        return [weights.get(k, 1.0) for k in range(self.units)]

    def _unit(self, name: object, key: str) -> int:
        if (unit := self.recognise(np.array([name]))[0]) < 0:
            classes = ", ".join(self.names[:20])
            raise InputError(f"{key} names the class '{name}', but the classes are {classes}")
        return int(unit)

    def targets(self, encoded: Array) -> Array:
        return np.asarray(encoded[:, None] == np.arange(self.units))

    def decide(self, z: Array, output: str) -> Array:
        """The encoded answer for each row of logits."""
        if self.threshold is None:
            return np.asarray(z.argmax(axis=1))
        p = self.probabilities(z.astype(float), output)[:, self.positive]
        return np.where(p >= self.threshold, self.positive, 1 - self.positive)

    def answers(self, z: Array, output: str, Y: Array, Y_train: Array) -> Answers:
        """What logits z say, beside the targets Y. The training targets give the baseline."""
        commonest, p = Y_train.sum(axis=0).argmax(), self.probabilities(z.astype(float), output)
        return Answers(Y.argmax(axis=1), self.decide(z, output), commonest, p, self.positive)

    @staticmethod
    def probabilities(z: Array, output: str) -> Array:
        """The outputs for logits z, scaled so that each row sums to 1."""
        log_h = -np.logaddexp(0, -z) if output == "sigmoid" else z
        h = np.exp(log_h - log_h.max(axis=1, keepdims=True))
        return np.asarray(h / h.sum(axis=1, keepdims=True))

    def to_onnx(self, g: Graph, z: str, output: str) -> dict[str, tuple[Any, ...]]:
        """The graph's outputs, each with its type and the shape of a row."""
        kind = object if isinstance(self.labels[0], str) else np.int64
        log_h = g.op("Neg", g.op("Softplus", g.op("Neg", z))) if output == "sigmoid" else z
        shares = g.op("Softmax", log_h, axis=1, name="probabilities")
        unit = g.op("ArgMax", z, axis=1, keepdims=0)
        if self.threshold is not None:
            reached = g.op("GreaterOrEqual", g.columns(shares, self.positive), self.threshold)
            yes, no = (g.constant(k, np.int64) for k in (self.positive, 1 - self.positive))
            unit = g.op("Where", reached, yes, no)
        label = g.op("Gather", g.constant(self.labels, kind), unit, name="label")
        return {label: (kind,), shares: (np.float32, self.units)}


@dataclass(frozen=True, eq=False)
class Regression(Stored):
    """A linear output z stands for z · scale + offset. So λ and the costs have no unit."""

    kind, headline, loss = "regression", "rmse", "rmse"
    labels = names = cast(tuple[Any, ...], ())
    offset: Array
    scale: Array

    @classmethod
    def fit(cls, dataset: Dataset, rows: Array, options: Any) -> Self:
        return cls.of(np.asarray(dataset.y)[rows])

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def of(cls, y: Array, weights: Array | None = None) -> Self:
        Y = y.reshape(len(y), -1).astype(float)
        offset = np.average(Y, axis=0, weights=weights)
        scale = np.sqrt(np.average((Y - offset) ** 2, axis=0, weights=weights))
        if not np.isfinite(scale).all():
            raise InputError(f"the label {max(Y.flat, key=abs):g} is too large to compute with")
        return cls(offset, np.where(scale > 1e-14 * np.abs(offset), scale, 1))

    @property
    def units(self) -> int:
        return len(self.scale)

    def output(self, configured: str) -> str:
        return "linear"

    def describe(self) -> str:
        return "regression, on a standardised label"

    def strata(self, encoded: Array) -> Array:
        return np.zeros(len(encoded), int)

    def encode(self, y: Array) -> Array:
        return y.astype(float)

    recognise = decode = encode

    def class_weights(self, given: Mapping[str, float] | str | None) -> list[float] | None:
        if given is not None:
            raise InputError("train.class_weight needs classes, and this is a regression")
        return None

    def targets(self, encoded: Array) -> Array:
        return np.asarray((encoded.reshape(len(encoded), -1) - self.offset) / self.scale)

    def decide(self, z: Array, output: str = "linear") -> Array:
        y: Array = z * self.scale + self.offset
        return y[:, 0] if self.units == 1 else y

    def answers(self, z: Array, output: str, Y: Array, Y_train: Array) -> Answers:
        return Answers(self.decide(Y), self.decide(z), self.decide(Y_train).mean())

    def to_onnx(self, g: Graph, z: str, output: str) -> dict[str, tuple[Any, ...]]:
        g.dtype = np.float64  # a large offset would swallow float32's digits
        y = g.op("Add", g.op("Mul", g.numbers(z), self.scale), self.offset)
        return {g.op("Identity", g.reshape(y, -1), name="label"): (np.float64,)}


Task = Classification | Regression
TASKS: dict[str, type[Task]] = {"classification": Classification, "regression": Regression}
