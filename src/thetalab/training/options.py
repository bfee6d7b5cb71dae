"""The options of a training with their defaults, and a description of its inputs' layout.

The first line of each group's docstring is its heading in params.yaml. The docstring under a key is
its entry in docs/reference/parameters.md, so links in it start from that folder.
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
    """λ, the strength of the L2 penalty on the weights. In Python it is called `l2`."""
    max_iter: Annotated[Whole, Field(ge=0)] = 50
    """MaxIter, the number of iterations: line searches for `cg` and `lbfgs`, and passes over the
    training rows for the other optimisers. With 0, the initial weights are only evaluated."""


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Start:
    """The optimiser, and where it starts"""

    optimizer: str = "cg"
    """`cg` (the course's conjugate gradient), `lbfgs`, `sgd`, `adam`, or
    [one of your own](../how-to/own-pieces.md). [The method](../explanation/method.md#optimisers)
    describes the first four."""
    dtype: Literal["float32", "float64"] = "float32"
    """The precision of training. `float32` is about twice as fast as `float64`."""
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 0
    """Seeds the initial weights, the mini-batches and the choice of rows for `train.fraction`."""
    epsilon: NonNegative | Literal["auto"] | None = None
    """The initial weights are uniform in ±ε. `auto` is √(6/(inputs + units)), or √(6/inputs) for
    ReLU. `null` is the course's 0.12 for sigmoids, and otherwise `auto`. One-vs-all starts from
    zeros. Setting 0 shows why a network must not: its hidden units all stay the same."""


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Stopping:
    """Stopping early"""

    tol: NonNegative = 0.0
    """If above 0, stop once `train.patience` iterations lower the cost by less than this."""
    early_stopping: bool = False
    """Stop once the validation cost has not fallen for `train.patience` iterations, and keep the
    weights that had the lowest validation cost."""
    patience: Count = 10
    """The number of iterations that `train.tol` and `train.early_stopping` wait for."""
    holdout: Annotated[Number, Field(ge=0, le=0.5)] = 0.0
    """With early stopping: the fraction of the training rows that each member sets aside to stop
    on, in place of the validation split."""


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Overfitting:
    """Against overfitting, with any optimiser"""

    members: Annotated[Count, Field(le=100)] = 1
    """The number of networks in [an ensemble](../explanation/method.md#ensembles)."""
    label_smoothing: Fraction = 0.0
    """The fraction of each target that is spread evenly over all the classes."""
    handwriting: Annotated[Whole, Field(ge=0, le=100_000)] = 0
    """The number of [synthetic handwritten digits](../explanation/method.md#image-augmentation) to
    add to the training images."""


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class MiniBatches:
    """Mini-batches and the learning rate, for sgd and adam"""

    learning_rate: Positive | None = None
    """`null` is 0.1 for `sgd` and 0.003 for `adam`, and three times that with the sigmoid
    activation."""
    schedule: Literal["constant", "inverse", "exponential", "adaptive", "cosine"] = "constant"
    """How the learning rate changes. `inverse` divides it by the square root of the pass's number.
    `exponential` multiplies it by `train.decay` after each pass. `adaptive` halves it after each
    pass that sets no new lowest cost. `cosine` warms up and then falls to 0."""
    schedule_length: Count | None = None
    """The number of passes that the `cosine` schedule lasts. Training stops at its end."""
    decay: Annotated[Number, Field(gt=0, le=1)] = 0.9
    """The factor by which the `exponential` schedule multiplies the rate after each pass."""
    batch_size: Count | Literal["full", "auto"] = 200
    """The number of rows in a mini-batch. `full` is all of them. `auto` is an eighth of them, but
    at least 32 and at most 256."""
    cost_rows: Count | None = None
    """Estimate the cost curve, and the cost that training reports, from this many rows. Finding
    the cost on all of them adds a third to each pass. With `null`, the final cost is exact, and the
    curve uses [a sample](../explanation/method.md#the-cost-curve-of-mini-batches)."""
    momentum: Fraction = 0.9
    """The momentum of `sgd`, or Adam's β₁."""
    nesterov: bool = False
    """Use Nesterov's momentum with `sgd`."""
    beta2: Fraction = 0.999
    """Adam's β₂, the decay of its running mean of squared gradients."""


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Regularisation:
    """Regularisation and reparametrisation, for sgd and adam"""

    weight_decay: NonNegative = 0.0
    """Decoupled weight decay, as in AdamW: before each step, the weights shrink by the fraction
    learning rate × `weight_decay`. The biases do not."""
    averaging: Fraction = 0.0
    """If above 0, the model is a running average of the weights, and each step keeps at most this
    fraction of the old average."""
    dropout: Fraction = 0.0
    """The probability that a hidden unit is dropped, for each example of each batch."""
    input_dropout: Fraction = 0.0
    """The probability that an input is dropped, for each example of each batch."""
    directions: Count | None = None
    """Train the first layer on this many principal components of the inputs, which is faster. The
    [stored model](../explanation/method.md#reparametrisations) takes the inputs themselves."""
    gates: NonNegative = 0.0
    """If above 0, each input gets [a learnt scale](../explanation/method.md#reparametrisations),
    with an L1 penalty of this strength, which switches useless inputs off."""
    linear_path: bool = False
    """For regression with ReLU, fit ridge regression first, and train the network on
    [its residuals](../explanation/method.md#reparametrisations). For classification, start the
    output biases at the classes' frequencies."""


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Augmentation:
    """Image augmentation, for sgd and adam"""

    warp: NonNegative = 0.0
    """The standard deviation, in pixels, of a smooth random displacement of each image."""
    rotation: Annotated[Number, Field(ge=0, le=180)] = 0.0
    """Rotate each image by up to this many degrees, either way."""
    stretch: Fraction = 0.0
    """Change each image's height and width by up to this fraction."""
    shear: NonNegative = 0.0
    """Slant each image sideways by up to this many pixels for each pixel of height."""
    shift: NonNegative = 0.0
    """Move each image by up to this many pixels along each axis, rounded to whole pixels."""
    mirror: bool = False
    """Swap left and right in half of the images."""


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class TrainOptions(Augmentation, Regularisation, MiniBatches, Overfitting, Stopping, Start, Course):
    """Every option of a training. A dataclass takes its bases' fields from last to first."""

    @property
    def descends(self) -> bool:
        """Whether the optimiser takes mini-batch steps, as SGD and Adam do."""
        return self.optimizer not in ("cg", "lbfgs")

    def but(self, **changes: Any) -> "TrainOptions":
        """Return a copy with changes. `dataclasses.replace` fails on the config's subclass."""
        own = {field.name: getattr(self, field.name) for field in fields(TrainOptions)}
        return TrainOptions(**own | changes)


def train_options(**options: Any) -> TrainOptions:
    """Validate options that were given in Python, where `dtype` may be a NumPy type."""
    if not isinstance(options.get("dtype", ""), str):
        options["dtype"] = np.dtype(options["dtype"]).name
    return base.checked(TrainOptions, options, [field.name for field in fields(TrainOptions)])


@dataclasses.dataclass(frozen=True)
class InputLayout:
    """What some options need to know about the columns and rows of X."""

    image: ImageLayout | None = None
    """Given if the inputs are pixels, all on one scale."""
    digits: Callable[[Array, Array], tuple[Array, Array]] | None = None
    """Given for images like MNIST's. It encodes synthetic images and their digits as X and Y."""
    unclipped: range = range(0)
    """The columns of the unclipped copies that robust scaling adds, for a linear path to use."""
    bins: int = 0
    """How many of the last inputs encode quantile bins. A linear path does not use those."""
    held_out: Sequence[Array] = ()
    """For each member, the rows that `holdout` sets aside. By default they are stratified."""
