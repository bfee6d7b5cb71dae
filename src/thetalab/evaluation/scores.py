"""A model's scores on each split."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean

from thetalab.base.arrays import Array
from thetalab.config.schema import Config
from thetalab.model.model import Model
from thetalab.model.scoring import scores_of
from thetalab.network.backprop import penalty
from thetalab.network.examples import class_factors
from thetalab.runs.prepared import Prepared
from thetalab.tasks.metrics import Answers, Scores

Parts = Mapping[str, Array]
"""The rows of each split."""


def score(
    model: Model, config: Config, data: Prepared, parts: Parts, with_intervals: bool
) -> tuple[Scores, dict[str, Answers]]:
    """Compute each split's metrics and answers. Only the training cost includes the penalty."""
    dtype = config.train.dtype
    train = model.examples(data.dataset, parts["train"], dtype)
    class_weights = class_factors(train, model.task.class_weights(config.train.class_weight))
    baseline = train.Y.sum(axis=0).argmax() if model.task.labels else model.decide(train.Y).mean()
    scores = Scores()
    answers = {}
    for split, rows in parts.items():
        examples = train if split == "train" else model.examples(data.dataset, rows, dtype)
        found = model.answers(examples.reweighted(class_weights))
        answers[split] = replace(found, baseline=baseline, units=data.splits.units[rows])
        scores[split] = scores_of(
            answers[split], model.task.kind, with_intervals and split != "train"
        )
    weights = train.reweighted(class_weights).weights
    m = len(train.Y) if weights is None else float(weights.sum())
    members = ([theta.astype(float) for theta in thetas] for thetas in model.networks)
    scores["train"]["unpenalised_cost"] = scores["train"]["cost"]
    scores["train"]["cost"] += fmean(penalty(thetas, config.train.l2, m) for thetas in members)
    return scores, answers
