"""The two tasks: how labels become targets, and what the outputs mean.

Labels are first encoded, as one number each: a class's output unit, or the quantity itself.
`headline` names the metric that ranks a task's models, and `loss` the one that shows small changes.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, cast

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import match_labels
from thetalab.data.dataset import Dataset
from thetalab.data.images import COURSE_LAYOUT
from thetalab.data.labels import MAX_CLASSES
from thetalab.features import Graph, Stored
from thetalab.tasks.metrics import Answers

KEPT_ERRORS = 1999  # of more held-out rows, a regression keeps evenly spaced ranks
RARER = 0.35  # of two classes, one with a smaller share of the rows is the one that is looked for
RARE = 0.4  # of an even share. Below it, accuracy can be won by never predicting the class


@dataclass(frozen=True, kw_only=True)
class TaskOptions:
    """What the labels mean"""

    positive: str | None = None
    """Of two classes, [the one that you are looking for](scores.md)."""
    label_scale: Literal["linear", "log"] = "linear"
    """For a regression: `linear`, or `log` to train on the logarithm of the label."""
    zero_last: bool = False
    """Whether the output for the label 0 comes last, as it does in the course."""


def shares(z: Array, output: str) -> Array:
    """The outputs for logits z, scaled so that each row sums to 1."""
    log_h = -np.logaddexp(0, -z) if output == "sigmoid" else z
    h = np.exp(log_h - log_h.max(axis=1, keepdims=True))
    return np.asarray(h / h.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Classification(Stored):
    """An output for each of `labels`, which people see as `names`. The largest is the answer.

    With a `threshold`, the `positive` class is the answer from that probability up.
    """

    kind, loss = "classification", "log_loss"
    labels: tuple[Any, ...]
    names: tuple[str, ...]
    threshold: float | None = None
    wanted: int | None = None
    """The unit of the positive class, if that was chosen."""
    is_rare: bool = False
    """Whether some class is."""
    factors: tuple[float, ...] = ()
    """Any weights that the classes had in training. Probabilities are freed of them."""

    @classmethod
    def fit(cls, dataset: Dataset, rows: Array, options: TaskOptions) -> Self:
        distinct, counts = np.unique(np.asarray(dataset.y), return_counts=True)
        labels, rarest = distinct.tolist(), counts.min() / counts.sum()
        if not 2 <= len(labels) <= MAX_CLASSES:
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
        is_clear = len(labels) == 2 and rarest < RARER
        return replace(task, wanted=labels.index(distinct[counts.argmin()]) if is_clear else None)

    @property
    def headline(self) -> str:
        return self.loss if self.is_rare else "accuracy"

    @property
    def units(self) -> int:
        return len(self.labels)

    @property
    def positive(self) -> int:
        """Of two classes, the wanted one's unit, or else that of the last in order: 1, or yes."""
        return self.labels.index(max(self.labels)) if self.wanted is None else self.wanted

    def output(self, configured: str) -> str:
        return configured

    def describe(self) -> str:
        positive = f", of which '{self.names[self.positive]}' is the positive one"
        return f"{self.units:,} classes{positive if self.units == 2 else ''}"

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

    def spelt(self, encoded: Array) -> Array:
        return np.take(np.array(self.names, object), encoded)

    def targets(self, encoded: Array) -> Array:
        return np.asarray(encoded[:, None] == np.arange(self.units))

    def decide(self, z: Array, output: str) -> Array:
        """The encoded answer for each row of logits."""
        if self.threshold is None:
            return np.asarray(z.argmax(axis=1))
        p = self.probabilities(z, output)[:, self.positive]
        return np.where(p >= self.threshold, self.positive, 1 - self.positive)

    def taught_by(self, scored: Any) -> Self:
        """After a refit: with what only held-out rows could teach the model that was scored."""
        return replace(self, threshold=scored.threshold)

    def answers(self, z: Array, output: str, Y: Array, Y_train: Array) -> Answers:
        """What logits z say, beside the targets Y. The training targets give the baseline."""
        return Answers(
            actual=Y.argmax(axis=1),
            predicted=self.decide(z, output),
            baseline=Y_train.sum(axis=0).argmax(),
            probabilities=self.probabilities(z, output),
            positive=self.positive,
            labels=np.array(self.labels),
        )

    def probabilities(self, z: Array, output: str) -> Array:
        p = shares(z.astype(float), output) / (self.factors or 1)
        return np.asarray(p / p.sum(axis=1, keepdims=True))

    def to_onnx(self, g: Graph, z: str, output: str) -> dict[str, tuple[Any, ...]]:
        """The graph's outputs, each with its type and the shape of a row."""
        kind = object if isinstance(self.labels[0], str) else np.int64
        log_h = g.op("Neg", g.op("Softplus", g.op("Neg", z))) if output == "sigmoid" else z
        log_h = g.op("Sub", log_h, np.log(self.factors)) if self.factors else log_h
        p = g.op("Softmax", log_h, axis=1, name="probabilities")
        unit = g.op("ArgMax", z, axis=1, keepdims=0)
        if self.threshold is not None:
            reached = g.op("GreaterOrEqual", g.columns(p, self.positive), self.threshold)
            yes, no = (g.constant(k, np.int64) for k in (self.positive, 1 - self.positive))
            unit = g.op("Where", reached, yes, no)
        label = g.op("Gather", g.constant(self.labels, kind), unit, name="label")
        return {label: (kind,), p: (np.float32, self.units)}


@dataclass(frozen=True, eq=False)
class Regression(Stored):
    """A linear output z stands for z · scale + offset. So λ and the costs have no unit.

    With `log`, that is the label's logarithm.
    """

    kind, headline, loss, is_rare = "regression", "rmse", "rmse", False
    labels = names = cast(tuple[Any, ...], ())
    offset: Array
    scale: Array
    log: bool = False
    errors: Array = field(default_factory=lambda: np.empty(0))
    """The sizes of its errors on held-out rows, in rising order, before any exponential."""

    @classmethod
    def fit(cls, dataset: Dataset, rows: Array, options: TaskOptions) -> Self:
        y, log = np.asarray(dataset.y), options.label_scale == "log"
        if options.positive is not None:
            raise InputError("data.positive is for two classes, and this label is a quantity")
        if log and y.min() <= 0:
            raise InputError(f"data.label_scale=log needs labels above 0, and one is {y.min():g}")
        return replace(cls.of(np.log(y[rows]) if log else y[rows]), log=log)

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
        return f"regression, on {'the logarithm of the' if self.log else 'a standardised'} label"

    def encode(self, y: Array) -> Array:
        return y.astype(float)

    recognise = decode = encode

    def spelt(self, encoded: Array) -> Array:
        """Without the digits that are only rounding."""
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
        return replace(self, errors=scored.errors * scored.scale / self.scale)

    def with_errors(self, held_out: Answers) -> Self:
        sizes = np.abs(self.targets(held_out.actual) - self.targets(held_out.predicted))[:, 0]
        ranks = np.linspace(0, len(sizes), min(len(sizes), KEPT_ERRORS) + 1)[1:].round()
        return replace(self, errors=np.sort(sizes)[ranks.astype(int) - 1])

    def bounds(self, z: Array, share: float) -> tuple[Array, Array]:
        """Conformal: a new row's error is as likely to have any rank among the held-out ones."""
        if (rank := math.ceil(share * (len(self.errors) + 1))) > len(self.errors):
            raise InputError(
                f"an interval for {share:g} of the rows needs the errors of "
                f"{math.ceil(share / (1 - share)):,} held-out rows, and the model has "
                f"{len(self.errors):,}. Ask for less, or train it again with rows held out"
            )
        return self.decide(z - self.errors[rank - 1]), self.decide(z + self.errors[rank - 1])

    def answers(self, z: Array, output: str, Y: Array, Y_train: Array) -> Answers:
        return Answers(self.decide(Y), self.decide(z), self.decide(Y_train).mean())

    def to_onnx(self, g: Graph, z: str, output: str) -> dict[str, tuple[Any, ...]]:
        g.dtype = np.float64  # a large offset would swallow float32's digits
        y = g.op("Add", g.op("Mul", g.numbers(z), self.scale), self.offset)
        label = g.op("Exp" if self.log else "Identity", g.reshape(y, -1), name="label")
        return {label: (np.float64,)}


Task = Classification | Regression
TASKS: dict[str, type[Task]] = {"classification": Classification, "regression": Regression}
