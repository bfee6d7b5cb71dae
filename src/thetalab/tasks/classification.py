"""Classification: an output for each class, and the largest one is the answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import match_labels
from thetalab.data.dataset import Dataset
from thetalab.data.images.pixels import COURSE_LAYOUT
from thetalab.data.labels import MAX_CLASSES
from thetalab.features.graph import Graph, Port
from thetalab.tasks.metrics import Answers
from thetalab.tasks.task import Task


@dataclass(frozen=True)
class Classification(Task):
    """With a `threshold`, the `positive` class is the answer from that probability up."""

    kind, headline, loss = "classification", "accuracy", "log_loss"
    labels: tuple[Any, ...]
    names: tuple[str, ...]
    threshold: float | None = None

    @classmethod
    def fit(cls, dataset: Dataset, train: Array, options: Any) -> Self:
        labels, image = np.unique(np.asarray(dataset.y)).tolist(), dataset.image
        if not 2 <= len(labels) <= MAX_CLASSES:
            raise InputError(
                f"training needs 2 to {MAX_CLASSES:,} classes, and its labels name {len(labels):,}"
            )
        if options.zero_last and labels[0] == 0:
            labels = [*labels[1:], 0]
        ten_is_zero = image == COURSE_LAYOUT and labels == list(range(1, 11))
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
        return encoded

    def encode(self, y: Array) -> Array:
        """Each label's output unit, or -1 for a class that the task lacks."""
        units = {label: k for k, label in enumerate(self.labels)}
        distinct = np.unique(y)  # asking it for the inverse too would sort all of y
        places = np.array([units.get(label, -1) for label in distinct.tolist()])
        return np.asarray(places[distinct.searchsorted(y)])

    def recognise(self, y: Array) -> Array:
        spellings = {name: k for k, name in enumerate(self.names)}
        spellings |= {str(label): k for k, label in enumerate(self.labels)}
        if sorted(self.names) == list("0123456789"):
            spellings.setdefault("10", spellings["0"])  # as the course's files spell it
        places = match_labels(y.tolist(), list(spellings))
        return np.array([*spellings.values(), -1])[places]

    def class_weights(self, given: Mapping[str, float] | str | None) -> list[float] | str | None:
        if not isinstance(given, Mapping):
            return given
        units = dict(zip(given, self.recognise(np.array(list(given))), strict=True))
        if unknown := [name for name in given if units[name] < 0]:
            raise InputError(
                f"train.class_weight names the class '{unknown[0]}', "
                f"but the classes are {', '.join(self.names[:20])}"
            )
        weights = {units[name]: weight for name, weight in given.items()}
        return [weights.get(k, 1.0) for k in range(len(self.labels))]

    def targets(self, encoded: Array) -> Array:
        return np.asarray(encoded[:, None] == np.arange(len(self.labels)))

    def decide(self, z: Array, output: str) -> Array:
        if self.threshold is None:
            return np.asarray(z.argmax(axis=1))
        p = self.probabilities(z.astype(float), output)[:, self.positive]
        return np.where(p >= self.threshold, self.positive, 1 - self.positive)

    def answers(self, z: Array, output: str, Y: Array, Y_train: Array) -> Answers:
        commonest, probabilities = (
            Y_train.sum(axis=0).argmax(),
            self.probabilities(z.astype(float), output),
        )
        return Answers(
            Y.argmax(axis=1), self.decide(z, output), commonest, probabilities, self.positive
        )

    def decode(self, encoded: Array) -> Array:
        return np.asarray(np.array(self.labels)[encoded])

    @staticmethod
    def probabilities(z: Array, output: str) -> Array:
        """The outputs for logits z, scaled so that each row sums to 1."""
        log_h = -np.logaddexp(0, -z) if output == "sigmoid" else z
        h: Array = np.exp(log_h - log_h.max(axis=1, keepdims=True))
        h /= h.sum(axis=1, keepdims=True)
        return h

    def to_onnx(self, g: Graph, z: str, output: str) -> list[Port]:
        kind = object if isinstance(self.labels[0], str) else np.int64
        log_h = g.op("Neg", g.op("Softplus", g.op("Neg", z))) if output == "sigmoid" else z
        shares = g.op("Softmax", log_h, axis=1, name="probabilities")
        unit = g.op("ArgMax", z, axis=1, keepdims=0)
        if self.threshold is not None:
            reached = g.op("GreaterOrEqual", g.columns(shares, self.positive), self.threshold)
            yes, no = (g.constant(k, np.int64) for k in (self.positive, 1 - self.positive))
            unit = g.op("Where", reached, yes, no)
        label = g.op("Gather", g.constant(self.labels, kind), unit, name="label")
        return [Port(label, kind), Port(shares, np.float32, (self.units,))]
