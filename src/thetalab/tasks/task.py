"""The two tasks: how labels become targets, and what the outputs mean.

A label goes through three forms. As the user gave it, it is a class or a quantity. `encode` makes
it one number: the class's output unit, or the quantity itself. `targets` makes it a row of Y.
`decide` leads back from the network's logits to the encoded label, and `decode` from there.

Both tasks have the same methods. `headline` names the metric that ranks a task's models, and
`loss` the one that shows small changes.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, cast

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError, listed
from thetalab.data.columns import match_labels
from thetalab.data.dataset import Dataset
from thetalab.data.images import COURSE_LAYOUT
from thetalab.data.labels import MAX_CLASSES
from thetalab.features import Stored
from thetalab.features.graph import Graph

RARER = 0.35  # of two classes, one with a smaller fraction of the rows is the positive one
RARE = 0.4  # of the mean class's size. Below it, never predicting the class can win on accuracy


@dataclass(frozen=True, kw_only=True)
class TaskOptions:
    """What the labels mean"""

    positive: str | None = None
    """Of two classes, [the one that you are looking for](scores.md)."""
    label_scale: Literal["linear", "log"] = "linear"
    """For a regression: `linear`, or `log` to train on the logarithm of the label."""
    zero_last: bool = False
    """Whether the output for the label 0 comes last, as it does in the course."""


def probabilities_of(z: Array, output: str, factors: Any = 1) -> Array:
    """Turn logits z into outputs, divide them by `factors`, and scale each row to sum to 1."""
    log_h = -np.logaddexp(0, -z) if output == "sigmoid" else z
    h = np.exp(log_h - log_h.max(axis=1, keepdims=True)) / factors
    return np.asarray(h / h.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Classification(Stored):
    """The task of choosing a class. There is one output unit for each, and the largest wins.

    `labels` are the classes as the data has them, and `names` as they are shown: the course's label
    10 is named 0. With a `threshold`, the `positive` class is the answer from that probability up.
    """

    kind = "classification"
    loss = "log_loss"
    labels: tuple[Any, ...]
    names: tuple[str, ...]
    threshold: float | None = None
    wanted: int | None = None
    """The unit of the positive class, if that was chosen."""
    is_rare: bool = False
    """Whether any class is rare."""
    factors: tuple[float, ...] = ()
    """Any weights that the classes had in training. Probabilities are divided by them again."""

    @classmethod
    def fit(cls, dataset: Dataset, rows: Array, options: TaskOptions) -> Self:
        """Find the classes among all the labels, and choose the positive one."""
        distinct, counts = np.unique(np.asarray(dataset.y), return_counts=True)
        labels = distinct.tolist()
        rarest = counts.min() / counts.sum()
        if len(labels) > MAX_CLASSES:
            raise InputError(f"training needs 2 to {MAX_CLASSES:,} classes, not {len(labels):,}")
        if options.label_scale == "log":
            raise InputError("data.label_scale=log is for a quantity, and these labels are classes")
        if options.positive is not None and len(labels) > 2:
            raise InputError(f"data.positive is for two classes, and there are {len(labels):,}")
        if options.zero_last and labels[0] == 0:
            labels = [*labels[1:], 0]
        ten_is_zero = dataset.image == COURSE_LAYOUT and labels == list(range(1, 11))
        names = tuple(str(k % 10 if ten_is_zero else k) for k in labels)
        task = cls(tuple(labels), names, is_rare=bool(rarest < RARE / len(labels)))
        if options.positive is not None:
            return replace(task, wanted=task._unit(options.positive, "data.positive"))
        if len(labels) == 2 and rarest < RARER:
            return replace(task, wanted=labels.index(distinct[counts.argmin()]))
        return task

    @property
    def headline(self) -> str:
        return self.loss if self.is_rare else "accuracy"

    @property
    def units(self) -> int:
        return len(self.labels)

    @property
    def positive(self) -> int:
        """The positive class's unit. Unless one was chosen, it is the last class: 1, or yes."""
        return self.labels.index(max(self.labels)) if self.wanted is None else self.wanted

    def output(self, configured: str) -> str:
        """Name the output function, given the value of `model.output`."""
        return configured

    def describe(self) -> str:
        positive = f", of which '{self.names[self.positive]}' is the positive one"
        return f"{self.units:,} classes{positive if self.units == 2 else ''}"

    def encode(self, y: Any) -> Array:
        """Give each label's output unit, or -1 for a class that the task lacks.

        A later file may spell a class in another way, such as "Yes" for "yes" or 1.0 for 1.
        """
        spellings = {name: k for k, name in enumerate(self.names)}
        spellings |= {str(label): k for k, label in enumerate(self.labels)}
        if sorted(self.names) == list("0123456789"):
            spellings.setdefault("10", spellings["0"])  # as the course's files spell it
        distinct = np.unique(y)
        units = np.array([*spellings.values(), -1])[match_labels(distinct, list(spellings))]
        return np.asarray(units[distinct.searchsorted(y)])

    def decode(self, encoded: Array) -> Array:
        """Give the label of each output unit."""
        return np.asarray(np.array(self.labels)[encoded])

    def class_weights(self, given: Mapping[str, float] | str | None) -> list[float] | str | None:
        """Put the weights of `train.class_weight` in the order of the outputs."""
        if not isinstance(given, Mapping):
            return given
        weights = {self._unit(name, "train.class_weight"): given[name] for name in given}
        return [weights.get(k, 1.0) for k in range(self.units)]

    def _unit(self, name: object, key: str) -> int:
        """Find the class that a key names."""
        (unit,) = self.encode([name])
        if unit < 0:
            classes = listed(self.names, 20)
            raise InputError(f"{key} names the class '{name}', but the classes are {classes}")
        return int(unit)

    def spelt(self, encoded: Array) -> Array:
        """Write encoded labels as people read them."""
        return np.take(np.array(self.names, object), encoded)

    def targets(self, encoded: Array) -> Array:
        """Make Y, with one true value in each row."""
        return np.asarray(encoded[:, None] == np.arange(self.units))

    def decide(self, z: Array, output: str) -> Array:
        """Choose the encoded answer for each row of logits."""
        if self.threshold is None:
            return np.asarray(z.argmax(axis=1))
        p = self.probabilities(z, output)[:, self.positive]
        return np.where(p >= self.threshold, self.positive, 1 - self.positive)

    def taught_by(self, scored: Any) -> Self:
        """After a refit, take the scored model's threshold, which needed held-out rows."""
        return replace(self, threshold=scored.threshold)

    def probabilities(self, z: Array, output: str) -> Array:
        """Turn logits into probabilities, undoing any class weights."""
        return probabilities_of(z.astype(float), output, self.factors or 1)

    def to_onnx(self, g: Graph, log_h: str) -> dict[str, tuple[Any, ...]]:
        """Add the graph's outputs, given the logarithms of the output units' values.

        Return each output's type, and the shape of its rows.
        """
        kind = object if isinstance(self.labels[0], str) else np.int64
        unweighted = g.op("Sub", log_h, np.log(self.factors or 1))
        p = g.op("Softmax", unweighted, axis=1, name="probabilities")
        unit = g.op("ArgMax", log_h, axis=1, keepdims=0)
        if self.threshold is not None:
            reached = g.op("GreaterOrEqual", g.columns(p, self.positive), self.threshold)
            yes = g.constant(self.positive, np.int64)
            no = g.constant(1 - self.positive, np.int64)
            unit = g.op("Where", reached, yes, no)
        label = g.op("Gather", g.constant(self.labels, kind), unit, name="label")
        return {label: (kind,), p: (np.float32, self.units)}


@dataclass(frozen=True, eq=False)
class Regression(Stored):
    """The task of predicting a quantity. Its methods mean the same as those of `Classification`.

    The label is standardised, so that λ and the costs do not depend on its unit of measurement: a
    linear output z stands for z · scale + offset. With `log`, that is the label's logarithm.
    """

    kind = "regression"
    headline = loss = "rmse"
    is_rare = False
    positive = 0
    labels = names = cast(tuple[Any, ...], ())
    offset: Array
    scale: Array
    log: bool = False
    errors: Array = field(default_factory=lambda: np.empty(0))
    """The sizes of its errors on held-out rows, in rising order and on the scale of z."""

    @classmethod
    def fit(cls, dataset: Dataset, rows: Array, options: TaskOptions) -> Self:
        """Standardise the labels of those rows, or their logarithms."""
        y = np.asarray(dataset.y)
        log = options.label_scale == "log"
        if options.positive is not None:
            raise InputError("data.positive is for two classes, and this label is a quantity")
        if log and y.min() <= 0:
            raise InputError(f"data.label_scale=log needs labels above 0, and one is {y.min():g}")
        return replace(cls.of(np.log(y[rows]) if log else y[rows]), log=log)

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def of(cls, y: Array, weights: Array | None = None) -> Self:
        """Standardise these labels, which may have several columns."""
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
        return f"regression, on {'the logarithm of the' if self.log else 'a standardised'} label"

    def encode(self, y: Any) -> Array:
        return np.asarray(y, float)

    decode = encode

    def spelt(self, encoded: Array) -> Array:
        """Round the quantities for printing, since their last digits are only rounding error."""
        return np.array([float(f"{y:.9g}") for y in encoded])

    def class_weights(self, given: Mapping[str, float] | str | None) -> list[float] | None:
        if given is not None:
            raise InputError("train.class_weight needs classes, and this is a regression")
        return None

    def targets(self, encoded: Array) -> Array:
        y = encoded.reshape(len(encoded), -1)
        return np.asarray(((np.log(y) if self.log else y) - self.offset) / self.scale)

    def decide(self, z: Array, output: str = "linear") -> Array:
        y: Array = z * self.scale + self.offset
        y = np.exp(y.clip(max=300)) if self.log else y
        return y[:, 0] if self.units == 1 else y

    def taught_by(self, scored: Any) -> Self:
        """After a refit, take the scored model's errors, which needed held-out rows."""
        return replace(self, errors=scored.errors * scored.scale / self.scale)

    def bounds(self, z: Array, level: float) -> tuple[Array, Array]:
        """Find the ends of each row's prediction interval, by conformal prediction.

        A new row's error is as likely to have any rank among the held-out errors as any other.
        """
        rank = math.ceil(level * (len(self.errors) + 1))
        if rank > len(self.errors):
            raise InputError(
                f"an interval for {level:g} of the rows needs the errors of "
                f"{math.ceil(level / (1 - level)):,} held-out rows, and the model has "
                f"{len(self.errors):,}. Ask for less, or train it again with rows held out"
            )
        error = self.errors[rank - 1]
        return self.decide(z - error), self.decide(z + error)

    def probabilities(self, z: Array, output: str) -> Array:
        """Return a matrix with no columns, since there are no classes."""
        return z[:, :0]

    def to_onnx(self, g: Graph, z: str) -> dict[str, tuple[Any, ...]]:
        g.dtype = np.float64  # a large offset would swallow float32's digits
        y = g.op("Add", g.op("Mul", g.numbers(z), self.scale), self.offset)
        label = g.op("Exp" if self.log else "Identity", g.reshape(y, -1), name="label")
        return {label: (np.float64,)}


Task = Classification | Regression
TASKS: dict[str, type[Task]] = {"classification": Classification, "regression": Regression}
