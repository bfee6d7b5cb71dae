"""The options of a training with their defaults, and what it can be told of its inputs.

The first line of each group's docstring is its heading in params.yaml.
"""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from thetalab.base import options as base
from thetalab.base.arrays import Array, ImageLayout
from thetalab.base.options import STRICT_KEYS, Count, Fraction, NonNegative, Number, Positive, Whole


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Course:
    """The course's λ and MaxIter"""

    l2: NonNegative = 1.0
    max_iter: Annotated[Whole, Field(ge=0)] = 50


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Start:
    """The optimiser, and where it starts"""

    optimizer: Literal["cg", "lbfgs", "sgd", "adam"] = "cg"
    dtype: Literal["float32", "float64"] = "float32"
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 0
    epsilon: NonNegative | Literal["auto"] | None = None


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Stopping:
    """Stopping early"""

    tol: NonNegative = 0.0
    early_stopping: bool = False
    patience: Count = 10
    holdout: Annotated[Number, Field(ge=0, le=0.5)] = 0.0


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Overfitting:
    """Against overfitting, with any optimiser"""

    members: Annotated[Count, Field(le=100)] = 1
    label_smoothing: Fraction = 0.0
    handwriting: Annotated[Whole, Field(ge=0, le=100_000)] = 0


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Steps:
    """The steps of sgd and adam"""

    learning_rate: Positive | None = None
    schedule: Literal["constant", "inverse", "exponential", "adaptive", "cosine"] = "constant"
    schedule_length: Count | None = None
    decay: Annotated[Number, Field(gt=0, le=1)] = 0.9
    batch_size: Count | Literal["full", "auto"] = 200
    cost_rows: Count | None = None
    momentum: Fraction = 0.9
    nesterov: bool = False
    beta2: Fraction = 0.999


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Aids:
    """Aids for sgd and adam"""

    weight_decay: NonNegative = 0.0
    averaging: Fraction = 0.0
    dropout: Fraction = 0.0
    input_dropout: Fraction = 0.0
    directions: Count | None = None
    gates: NonNegative = 0.0
    linear_path: bool = False


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Distorting:
    """Distortions of images, for sgd and adam"""

    warp: NonNegative = 0.0
    rotation: Annotated[Number, Field(ge=0, le=180)] = 0.0
    stretch: Fraction = 0.0
    shear: NonNegative = 0.0
    shift: NonNegative = 0.0
    mirror: bool = False


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class TrainOptions(Distorting, Aids, Steps, Overfitting, Stopping, Start, Course):  # last first
    """The manual explains each one, as `train.NAME`; `l2` is `train.lambda` there."""

    @property
    def descends(self) -> bool:
        """Whether it steps through batches, and does not search along lines."""
        return self.optimizer in ("sgd", "adam")

    def but(self, **changes: Any) -> "TrainOptions":
        """A copy with changes. `dataclasses.replace` fails on the config's subclass."""
        own = {field.name: getattr(self, field.name) for field in fields(TrainOptions)}
        return TrainOptions(**own | changes)


def train_options(**options: Any) -> TrainOptions:
    if not isinstance(options.get("dtype", ""), str):
        options["dtype"] = np.dtype(options["dtype"]).name
    return base.checked(TrainOptions, options, [field.name for field in fields(TrainOptions)])


@dataclasses.dataclass(frozen=True)
class InputLayout:
    image: ImageLayout | None = None
    """Given if the inputs are pixels, all on one scale."""
    digits: Callable[[Array, Array], tuple[Array, Array]] | None = None
    """Given for images like MNIST's: upright images from 0 to 1, and their digits → X and Y."""
    tails: range = range(0)
    """The inputs that keep long tails. With a linear path, the network never sees them."""
    ramps: int = 0
    """How many of the last inputs are ramps across bins, which a linear path leaves alone."""
    held_out: Sequence[Array] = ()
    """For each member, the rows that `holdout` sets aside. By default they are dealt by target."""
