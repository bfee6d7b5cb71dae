"""A run's verdict: what its scores mean, in sentences."""

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import listed
from thetalab.config.schema import Config, ModelConfig, TrainConfig
from thetalab.model.model import Model
from thetalab.runs.fitted import Fitted
from thetalab.runs.threshold import threshold_for
from thetalab.tasks.metrics import METRICS, Answers, Scores
from thetalab.tasks.task import Classification, Regression

LONG_TAIL = 2.0  # times further that the top twentieth is from the median than the bottom one
FEW = 0.8  # of the largest class's rows. A class with more gains nothing from a weight
WARNING = "Warning: "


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
    if rows := fitted.summary.refitted:
        lines.append(
            f"These scores are of a model trained on {fitted.summary.rows:,} rows. The saved "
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
