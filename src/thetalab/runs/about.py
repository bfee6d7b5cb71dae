"""What training is told of prepared data, for distortions, a linear path and held-out shares."""

from functools import partial

import numpy as np

from thetalab.base.arrays import Array, ImageLayout
from thetalab.features.scaling import Bins
from thetalab.features.deskew import Deskew
from thetalab.features.scaling import Robust
from thetalab.features.scaling import Scale
from thetalab.features.step import Step
from thetalab.model.encoder import Encoder
from thetalab.runs.prepared import Split
from thetalab.tasks.task import Classification
from thetalab.training.options import InputLayout


def about(plan: Encoder, train: Split) -> InputLayout:
    image = plan.schema.image if all(map(_keeps_pixels, plan.steps)) else None
    square = image is not None and image.height == image.width
    classes = _digit_classes(plan) if square and plan.schema.like_mnist else None
    ramps = sum(len(step.features) for step in plan.steps if isinstance(step, Bins))
    tails = sum(len(step.numbers) for step in plan.steps if isinstance(step, Robust))
    end = train.X.shape[1] - ramps
    return InputLayout(
        image=ImageLayout(image.height, image.width, image.order) if image else None,
        digits=None if classes is None else partial(_as_examples, plan, classes, train.X.dtype),
        tails=range(end - tails, end),
        ramps=ramps,
        groups=train.groups,
    )


def _keeps_pixels(step: Step) -> bool:
    return isinstance(step, Deskew) or (isinstance(step, Scale) and step.method == "pixels")


def _digit_classes(plan: Encoder) -> Array | None:
    """The class of each digit, if the classes are the ten digits."""
    names = list(plan.task.names) if isinstance(plan.task, Classification) else []
    digits = list("0123456789")
    return np.array([names.index(digit) for digit in digits]) if sorted(names) == digits else None


def _as_examples(
    plan: Encoder, classes: Array, dtype: np.dtype, images: Array, digits: Array
) -> tuple[Array, Array]:
    assert plan.schema.image
    X = plan.schema.image.to_rows(images) * plan.schema.white
    return plan.inputs(X, dtype), plan.task.targets(classes[digits])
