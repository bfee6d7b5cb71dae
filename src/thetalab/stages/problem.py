"""The network and the weighted examples that a config and prepared data make together."""

import numpy as np

from thetalab.config import ModelConfig, TrainConfig
from thetalab.data.prepared import Prepared, Split
from thetalab.data.schema import Schema
from thetalab.data.splits import subsample
from thetalab.errors import InputError
from thetalab.network.architecture import Network
from thetalab.network.examples import Examples, class_factors
from thetalab.network.memory import check_memory


def network_for(model: ModelConfig, schema: Schema) -> Network:
    hidden = model.hidden if model.kind == "network" else ()
    layers = (schema.width, *hidden, len(schema.labels))
    check_memory(layers, "model.hidden")
    return Network(layers, model.activation, model.output)


def used_splits(train: TrainConfig, data: Prepared) -> dict[str, Split]:
    """The splits, with the training one cut down to `train.fraction`."""
    if train.fraction == 1:
        return data.splits
    whole = data.splits["train"]
    return data.splits | {"train": whole.take(subsample(whole.classes, train.fraction, train.seed))}


def examples_for(
    train: TrainConfig, splits: dict[str, Split], schema: Schema
) -> dict[str, Examples]:
    units = np.arange(len(schema.labels))
    plain = {
        name: Examples(s.X, s.classes[:, None] == units, s.weights) for name, s in splits.items()
    }
    factors = class_factors(plain["train"], class_weights(train, schema))
    return {name: examples.reweighted(factors) for name, examples in plain.items()}


def class_weights(train: TrainConfig, schema: Schema) -> list[float] | str | None:
    if not isinstance(given := train.class_weight, dict):
        return given
    if unknown := set(given) - {*schema.names, *map(str, schema.labels)}:
        raise InputError(
            f"train.class_weight names the class '{min(unknown)}', "
            f"but the classes are {', '.join(schema.names[:20])}"
        )
    pairs = zip(schema.names, schema.labels, strict=True)
    return [given.get(name, given.get(str(label), 1.0)) for name, label in pairs]
