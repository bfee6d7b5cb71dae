"""The linear model, which a network on a table has to beat."""

import math

import numpy as np

from thetalab.base.arrays import Array
from thetalab.config.schema import Config
from thetalab.evaluation.scores import Parts, score
from thetalab.model.scoring import answers_of
from thetalab.runs.fitting import Rows, fit_rows, rows_for
from thetalab.runs.prepared import Prepared
from thetalab.tasks.intervals import GAP, gap
from thetalab.tasks.metrics import METRICS, Answers, Scores

LINEAR = {"model.kind": "one_vs_all", "train.optimizer": "lbfgs", "train.max_iter": 100}
LINEAR_LAMBDAS = (1, 10, 100)  # one must suit any table, or the network would win too easily
LINEAR_ROWS = 20_000  # that λ is chosen on: with more, it hardly matters
LIKE_THE_NETWORK = ("model.threshold", "train.class_weight", "train.fraction", "train.seed")


def linear_scores(
    config: Config, data: Prepared, network: dict[str, Answers], parts: Parts
) -> Scores:
    """The course's logistic or ridge regression on the same rows, and how far behind it is."""
    written = config.as_written()
    alike = {k: v for k, v in written.items() if k in LIKE_THE_NETWORK or k.startswith("data.")}
    values = alike | LINEAR | {"data.scaling": "auto", "data.bins": 0}
    tried = [Config.of(values | {"train.lambda": l2}) for l2 in LINEAR_LAMBDAS]
    rows = rows_for(tried[0], data)
    linear = tried[0] if len(rows.train) > LINEAR_ROWS else _best_of(tried, data, rows.train)
    model = fit_rows(linear, data, rows).model
    (scores, answers), loss = score(model, linear, data, parts, True), METRICS[model.task.loss]
    found: Scores = {}
    for split, each in scores.items():
        shown = (name for name in each if "baseline" not in name and "cost" not in name)
        found[split] = {f"linear_{name}": each[name] for name in shown}
        behind = gap(loss, {(0, 0): answers[split]}, {(0, 0): network[split]})
        if split != "train" and all(map(math.isfinite, behind)):
            found[split] |= zip((f"linear_{name}" for name in GAP), behind, strict=True)
    return found


def _best_of(configs: list[Config], data: Prepared, train: Array) -> Config:
    if len(np.unique(data.splits.blocks[train])) < 2:
        return configs[0]
    rows = Rows(*data.splits.hold_out(train, 0.25, 0))

    def loss(config: Config) -> float:
        model = fit_rows(config, data, Rows(rows.train, train[:0])).model
        examples = model.examples(data.dataset, rows.validation, config.train.dtype)
        return METRICS[model.task.loss].of(answers_of(model, examples, examples.Y, rows.validation))

    return min(configs, key=loss)
