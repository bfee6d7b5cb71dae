"""A model's scores on each split."""

from collections.abc import Mapping

import numpy as np

from thetalab.base.arrays import Array
from thetalab.config.schema import Config
from thetalab.model.model import Model
from thetalab.model.scoring import answers_of, scores_of
from thetalab.network.backprop import penalty
from thetalab.network.examples import class_factors
from thetalab.runs.prepared import Prepared
from thetalab.tasks.metrics import Answers, Scores

Parts = Mapping[str, Array]
"""The rows of each split."""


def score(
    model: Model, config: Config, data: Prepared, parts: Parts, with_intervals: bool
) -> tuple[Scores, dict[str, Answers]]:
    """Each split's metrics and answers. Only the training split's cost includes the penalty."""
    scores: Scores = {}
    answers, dtype = {}, config.train.dtype
    train = model.examples(data.dataset, parts["train"], dtype)
    factors = class_factors(train, model.task.class_weights(config.train.class_weight))
    for split, rows in parts.items():
        examples = train if split == "train" else model.examples(data.dataset, rows, dtype)
        said = answers_of(model, examples.reweighted(factors), train.Y, data.splits.units[rows])
        scores[split] = scores_of(said, model.task.kind, with_intervals and split != "train")
        answers[split] = said
    weights = train.reweighted(factors).weights
    m = len(train.Y) if weights is None else float(weights.sum())
    each = ([theta.astype(float) for theta in thetas] for thetas in model.networks)
    scores["train"]["unpenalised_cost"] = scores["train"]["cost"]
    scores["train"]["cost"] += float(np.mean([penalty(t, config.train.l2, m) for t in each]))
    return scores, answers
