"""The probability from which a model of two classes answers with the positive one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Array
from thetalab.config.schema import Config
from thetalab.model.encoder import Encoder
from thetalab.model.model import Model
from thetalab.model.scoring import answers_of
from thetalab.network.examples import Examples
from thetalab.tasks.metrics import Answers, tuned_threshold
from thetalab.tasks.task import Classification


def threshold_for(config: Config, encoder: Encoder) -> float | str | None:
    """Return the threshold, or the name of what to tune it for.

    A rare class is almost never the likelier one, so its threshold is tuned without being asked.
    """
    is_needed = encoder.task.is_rare and encoder.task.units == 2 and not config.train.class_weight
    return config.model.threshold or ("f1" if is_needed else None)


def with_threshold(
    model: Model,
    config: Config,
    examples: Examples,
    validation: Examples | None,
    held_out: Sequence[Array],
) -> Model:
    """Give a model its threshold, tuned on the validation rows and on each member's holdout."""
    threshold = threshold_for(config, model)
    if threshold is None or not isinstance(model.task, Classification):
        return model
    if isinstance(threshold, str):
        unseen = [
            (replace(model, networks=(thetas,)), examples.take(rows))
            for thetas, rows in zip(model.networks, held_out, strict=False)
        ]
        if validation:
            unseen.append((model, validation))
        if not unseen:
            return model
        answers = Answers.joined(
            [answers_of(member, part, examples.Y, np.empty(0, int)) for member, part in unseen]
        )
        if not np.ptp(answers.actual):
            return model
        threshold = tuned_threshold(threshold, answers)
    return replace(model, task=replace(model.task, threshold=threshold))
