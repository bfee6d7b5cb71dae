"""A run's scores, beside the linear model's; the files that list its answers; and its verdict."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import listed
from thetalab.base.files import csv_text, write_text
from thetalab.config.schema import Config, ModelConfig, TrainConfig
from thetalab.data.columns import features
from thetalab.data.dataset import Dataset, as_text
from thetalab.model.model import Model
from thetalab.model.scoring import answers_of, scores_of
from thetalab.network.backprop import penalty
from thetalab.network.examples import class_factors
from thetalab.runs.fitting import Fitted, Rows, fit, rows_for, threshold_for
from thetalab.runs.folder import RunFolder
from thetalab.runs.prepared import Prepared
from thetalab.tasks.intervals import GAP, gap
from thetalab.tasks.metrics import METRICS, Answers, Scores
from thetalab.tasks.task import Classification, Regression

LINEAR = {"model.kind": "one_vs_all", "train.optimizer": "lbfgs", "train.max_iter": 100}
LINEAR_LAMBDAS = (1, 10, 100)  # one must suit any table, or the network would win too easily
LINEAR_ROWS = 20_000  # that λ is chosen on: with more, it hardly matters
LIKE_THE_NETWORK = ("model.threshold", "train.class_weight", "train.fraction", "train.seed")
MISTAKES = 100
EACH_PROBABILITY_UP_TO = 100  # classes
LONG_TAIL = 2.0  # times further that the top twentieth is from the median than the bottom one
FEW = 0.8  # of the largest class's rows. A class with more gains nothing from a weight
WARNING = "Warning: "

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
    model = fit(linear, data, rows).model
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
        model = fit(config, data, Rows(rows.train, train[:0])).model
        examples = model.examples(data.dataset, rows.validation, config.train.dtype)
        return METRICS[model.task.loss].of(answers_of(model, examples, examples.Y, rows.validation))

    return min(configs, key=loss)


def write_per_class(folder: RunFolder, model: Model, answers: dict[str, Answers]) -> None:
    rows: list[Any] = [("split", "class", "precision", "recall", "examples")]
    for split, said in answers.items() if model.task.names else ():
        rows += [(split, *row) for row in zip(model.task.names, *said.per_class(), strict=True)]
    write_text(folder / "per_class.csv", csv_text(rows))


def write_predictions(
    folder: RunFolder, model: Model, dataset: Dataset, parts: Parts, answers: dict[str, Answers]
) -> None:
    """predictions.csv has every held-out row, and mistakes.csv the worst, with their features."""
    held_out = [split for split in parts if split != "train"]
    if not held_out:
        for name in ("predictions.csv", "mistakes.csv"):
            write_text(folder / name, "row,split,label,answer\n")
        return
    rows = np.concatenate([parts[split] for split in held_out])
    splits = np.repeat(held_out, [len(parts[split]) for split in held_out])
    said, names = Answers.joined([answers[split] for split in held_out]), model.task.names
    spelt = model.task.spelt
    columns = [("row", rows + 1 if dataset.numbers is None else dataset.numbers[rows])]
    columns += [("split", splits), ("label", spelt(said.actual)), ("answer", spelt(said.predicted))]
    columns += [(name, as_text(text[rows])) for name, text in (dataset.cells or {}).items()]
    if 0 < len(names) <= EACH_PROBABILITY_UP_TO:
        shares = said.probabilities.round(6).T
        columns += [(f"probability_{name}", p) for name, p in zip(names, shares, strict=True)]
    order, worst = np.argsort(rows), said.worst()[:MISTAKES]
    write_text(folder / "predictions.csv", _csv([(name, a[order]) for name, a in columns]))
    columns = [(name, a[worst]) for name, a in columns]
    if dataset.is_table:
        X = dataset.X[rows[worst]]
        columns += [(c.name, c.spell(X[:, j])) for j, c in enumerate(features(dataset.columns))]
    write_text(folder / "mistakes.csv", _csv(columns))


def _csv(columns: list[tuple[str, Array]]) -> str:
    cells = zip(*(values.tolist() for _, values in columns), strict=True)
    return csv_text([[name for name, _ in columns], *cells])


def verdict(
    config: Config, fitted: Fitted, scores: Scores, answers: dict[str, Answers]
) -> list[str]:
    """Sentences, the score first."""
    model = fitted.model
    split = next(name for name in ("test", "validation", "train") if name in scores)
    each, said = scores[split], answers[split]
    lines = _score(model, split, each, said)
    if split == "train":
        lines.append("No data was held out, so this does not say how it will do on new data.")
    else:
        lines[0] += " Brackets hold 95% intervals." if "(" in lines[0] else ""
    lines += _threshold(config, model, "validation" in scores) + _linear(model, each)
    if rows := fitted.summary.get("refitted"):
        lines.append(
            f"These scores are of a model trained on {fitted.summary['rows']:,} rows. The saved "
            f"model was then trained on all {rows:,}, the held-out ones too (train.refit)."
        )
    lines += [WARNING + line for line in _warnings(config, model, split, each, said)]
    return lines + _advice(config, model, answers["train"])


def _score(model: Model, split: str, each: dict[str, float], said: Answers) -> list[str]:
    def value(name: str) -> str:
        return METRICS[name].in_scores(each)

    if not model.task.is_rare:
        return [f"Its {split} {model.task.headline} is {value(model.task.headline)}."]
    if "auc" not in each or "recall" not in each:
        return [
            f"Its {split} log_loss is {value('log_loss')}, "
            f"and its balanced accuracy {value('balanced_accuracy')}."
        ]
    name, share = model.task.names[said.positive], said.of_positive()[0].mean()
    return [
        f"On the {split} split it catches {value('recall')} of the '{name}' rows, "
        f"with an AUC of {value('auc')}.",
        f"Of the rows that it flags, {value('precision')} are '{name}', "
        f"against {share:.2%} of all rows.",
    ]


def _threshold(config: Config, model: Model, has_validation: bool) -> list[str]:
    task, aim = model.task, threshold_for(config, model)
    if not isinstance(task, Classification) or aim is None:
        return []
    name = task.names[task.positive]
    if task.threshold is None:
        return [f"{WARNING}no threshold could be tuned: the held-out rows are all of one class."]
    line = f"The answer is '{name}' from a probability of {task.threshold:.4g} up."
    if isinstance(aim, str):
        flattered = "the validation split, which it flatters"
        line += f" That threshold was tuned for {aim} on "
        line += f"{flattered if has_validation else 'held-out training rows'}."
    if config.model.threshold is None:
        line += " To catch more, set model.threshold=recall:0.8;"
        line += " to flag a tenth of the rows, top:0.1."
    return [line]


def _linear(model: Model, each: dict[str, float]) -> list[str]:
    if "linear_gap" not in each:
        return []
    loss, low, high = METRICS[model.task.loss], each["linear_gap_low"], each["linear_gap_high"]
    outcome = "is better than" if low > 0 else "is worse than" if high < 0 else "ties with"
    kind = "logistic" if model.task.labels else "ridge"
    return [
        f"The network {outcome} the linear model ({kind} regression): its {loss.name} is "
        f"{loss.show(each[loss.name])} against {loss.show(each[f'linear_{loss.name}'])}, a lead of "
        f"{loss.show(each['linear_gap'])} ({loss.show(low)} to {loss.show(high)})."
    ]


def _warnings(
    config: Config, model: Model, split: str, each: dict[str, float], said: Answers
) -> list[str]:
    task, lines = model.task, []
    name = "accuracy" if task.labels else "rmse"
    is_constant = METRICS[name].sign * (each[name] - each[f"baseline_{name}"]) <= 0
    # A model can rank the rows well, and still lose to one answer in accuracy.
    auc = each.get("auc_low", each.get("auc", 0.5 if np.ptp(said.actual) else 1))
    if is_constant and auc <= 0.5:
        lines.append(
            f"on the {split} split the model is no better than the baseline of always giving the "
            f"{'commonest class' if task.labels else 'mean'}. Check the columns with `thetalab "
            "inspect`; then try a higher train.lambda if the training score is much better, or "
            "else a lower one and more train.max_iter."
        )
    if task.labels and len(never := np.setdiff1d(said.actual, said.predicted)):
        names = listed([f"'{task.names[k]}'" for k in never])
        remedy = _remedy(config, said, never)
        lines.append(f"on the {split} split, the model never predicts {names}.{remedy}")
    return lines


def _remedy(config: Config, said: Answers, never: Array) -> str:
    """For the classes that are never predicted, if that may be for want of rows."""
    sizes = said.per_class()[2]
    if sizes[never].min() >= FEW * sizes.max():
        return ""
    if len(sizes) == 2 and said.positive in never and config.model.threshold != "recall:0.8":
        return " Try model.threshold=recall:0.8, or bring more examples."
    if not config.train.class_weight:
        return " Try train.class_weight=balanced, or bring more examples."
    return " Bring more examples."


def _advice(config: Config, model: Model, train: Answers) -> list[str]:
    lines, first = [], model.thetas[0]
    if len(model.thetas) > 1 and len(first) > 1 and not np.ptp(first, axis=0).any():
        lines.append(
            f"All {len(first)} hidden units are identical. They started with equal weights, so "
            "each got the same gradient at every step. A random start (train.epsilon above 0) "
            "breaks that symmetry."
        )
    if isinstance(model.task, Regression) and not model.task.log and train.actual.min() > 0:
        low, middle, high = np.quantile(train.actual, [0.05, 0.5, 0.95])
        if high - middle > LONG_TAIL * (middle - low):
            lines.append("The label has a long tail: data.label_scale=log may lower its mape.")
    if model.schema.columns and (config.model, config.train) == (ModelConfig(), TrainConfig()):
        lines.append(
            "These settings are for the course's digits. For a table, try experiment=table."
        )
    return lines
