"""The linear model, which a network on a table has to beat."""

import math

import numpy as np

from thetalab.base.arrays import Array
from thetalab.config.schema import Config
from thetalab.evaluation.scores import Parts, score
from thetalab.runs.fitting import Rows, fit_rows, rows_for
from thetalab.runs.prepared import Prepared
from thetalab.tasks.intervals import GAP, gap
from thetalab.tasks.metrics import METRICS, Answers, Scores

LINEAR = {"model.kind": "one_vs_all", "train.optimizer": "lbfgs", "train.max_iter": 100}
LINEAR_LAMBDAS = (1, 10, 100)  # one must suit any table, or the network would win too easily
LINEAR_ROWS = 20_000  # that λ is chosen on: with more, it hardly matters
LINEAR_CLASSES = 100  # with more, its four trainings would take far longer than the network's
LIKE_THE_NETWORK = ("model.threshold", "train.class_weight", "train.fraction", "train.seed")


def add_linear_scores(
    scores: Scores, network: dict[str, Answers], config: Config, data: Prepared, parts: Parts
) -> None:
    """Score logistic or ridge regression on the same rows, and find how far behind it is.

    Its figures are added to the network's `scores`. `network` holds the network's answers.
    """
    written = config.as_written()
    alike = {k: v for k, v in written.items() if k in LIKE_THE_NETWORK or k.startswith("data.")}
    values = alike | LINEAR | {"data.scaling": "auto", "data.bins": 0}
    candidates = [Config.of(values | {"train.lambda": l2}) for l2 in LINEAR_LAMBDAS]
    rows = rows_for(candidates[0], data)
    linear = _best_of(candidates, data, rows.train)
    model = fit_rows(linear, data, rows).model
    linear_scores, answers = score(model, linear, data, parts, with_intervals=True)
    for split, each in linear_scores.items():
        if split != "train":
            loss = METRICS[model.task.loss]
            behind = gap(loss, {(0, 0): answers[split]}, {(0, 0): network[split]})
            if math.isfinite(behind.low):
                each |= zip(GAP, behind, strict=True)
        shown = (name for name in each if "baseline" not in name and "cost" not in name)
        scores[split] |= {f"linear_{name}": each[name] for name in shown}


def _best_of(candidates: list[Config], data: Prepared, train: Array) -> Config:
    """Choose λ on a quarter of the training rows, unless they are very many or too few."""
    if len(train) > LINEAR_ROWS or len(np.unique(data.splits.blocks[train])) < 2:
        return candidates[0]
    rows = Rows(*data.splits.hold_out(train, 0.25, 0))

    def loss(config: Config) -> float:
        model = fit_rows(config, data, Rows(rows.train, train[:0])).model
        examples = model.examples(data.dataset, rows.validation, config.train.dtype)
        return METRICS[model.task.loss].of(model.answers(examples))

    return min(candidates, key=loss)


def has_linear_rival(config: Config, data: Prepared) -> bool:
    """Say whether a run is compared with the linear model."""
    classes = data.encoder(config).task.units
    return data.dataset.is_table and config.model.kind == "network" and classes <= LINEAR_CLASSES
