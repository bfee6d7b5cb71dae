"""The network and the weighted examples that a config and prepared data make together."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.config.sections import ModelConfig, TrainConfig
from thetalab.data.splits import Splits
from thetalab.model.encoder import Encoder
from thetalab.model.model import Model
from thetalab.network.architecture import Network
from thetalab.network.examples import Examples, class_factors
from thetalab.network.parameters import roll
from thetalab.runs.prepared import Prepared, Split
from thetalab.tasks.task import Classification
from thetalab.tasks.metrics import tuned_threshold
from thetalab.training.memory import check_memory


def network_for(model: ModelConfig, plan: Encoder) -> Network:
    hidden = model.hidden if model.kind == "network" else ()
    layers = (len(plan.features), *hidden, plan.task.units)
    check_memory(layers, "model.hidden")
    if model.threshold is not None and len(plan.task.labels) != 2:
        raise InputError(f"model.threshold is for two classes, not for {plan.task.describe()}")
    return Network(layers, model.activation, plan.task.output(model.output))


def used_splits(train: TrainConfig, data: Prepared) -> dict[str, Split]:
    """The splits, with the training one cut down to `train.fraction`."""
    if train.fraction == 1:
        return data.splits
    whole = data.splits["train"]
    rows = np.arange(len(whole.y))
    blocks = rows if whole.groups is None else whole.groups
    rows = Splits(rows, rows, rows, whole.y, blocks).fraction(rows, train.fraction, train.seed)
    return data.splits | {"train": whole.take(rows)}


def examples_for(
    train: TrainConfig, splits: dict[str, Split], plan: Encoder
) -> dict[str, Examples]:
    plain = {name: Examples(s.X, plan.task.targets(s.y), s.weights) for name, s in splits.items()}
    factors = class_factors(plain["train"], plan.task.class_weights(train.class_weight))
    return {name: examples.reweighted(factors) for name, examples in plain.items()}


def trained_model(
    config: ModelConfig,
    plan: Encoder,
    members: Sequence[Array],
    examples: dict[str, Examples],
    parameters: dict[str, Any],
) -> Model:
    """The model of these unrolled networks, with its threshold set or tuned."""
    network, threshold = network_for(config, plan), config.threshold
    networks = tuple(tuple(roll(flat, network.layers)) for flat in members)
    model = Model(plan.schema, plan.steps, plan.task, network, networks, parameters)
    if threshold is None or not isinstance(plan.task, Classification):
        return model
    if isinstance(threshold, str):
        if (held_out := examples.get("validation")) is None:
            raise InputError(
                f"model.threshold={threshold} needs validation data, and there is none"
            )
        answers = plan.task.answers(
            model.logits(held_out.X), network.output, held_out.Y, held_out.Y
        )
        threshold = tuned_threshold(threshold, answers)
    return replace(model, task=replace(plan.task, threshold=threshold))
