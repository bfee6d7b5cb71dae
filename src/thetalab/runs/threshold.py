"""The probability from which a model of two classes answers with the positive one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Array
from thetalab.config.schema import Config
from thetalab.model.encoder import Encoder
from thetalab.model.model import Model
from thetalab.network.examples import Examples
from thetalab.tasks.metrics import Answers
from thetalab.tasks.task import Classification
from thetalab.tasks.thresholds import tuned_threshold


def threshold_for(config: Config, encoder: Encoder) -> float | str | None:
    """Return the threshold, or the name of what to tune it for.

    A rare class is almost never the likelier one, so its threshold is tuned without being asked.
    """
    is_needed = encoder.task.is_rare and encoder.task.units == 2 and not config.train.class_weight
    return config.model.threshold or ("f1" if is_needed else None)


def member_holdouts(
    model: Model, examples: Examples, held_out: Sequence[Array]
) -> Iterator[tuple[Model, Examples]]:
    """Pair each member of an ensemble with the training examples that it held out."""
    for thetas, rows in zip(model.networks, held_out, strict=False):
        yield replace(model, networks=(thetas,)), examples.take(rows)


def with_threshold(model: Model, config: Config, unseen: Iterable[tuple[Model, Examples]]) -> Model:
    """Give a model its threshold. It is tuned on each model's answers for its `unseen` examples."""
    threshold = threshold_for(config, model)
    if threshold is None or not isinstance(model.task, Classification):
        return model
    if isinstance(threshold, str):
        parts = [each.answers(examples) for each, examples in unseen]
        if not parts or not np.ptp(Answers.joined(parts).actual):
            return model
        threshold = tuned_threshold(threshold, Answers.joined(parts))
    return replace(model, task=replace(model.task, threshold=threshold))
