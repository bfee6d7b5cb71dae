"""A run's verdict: what its scores mean, and what puts them in doubt."""

from collections.abc import Iterator, Mapping

import numpy as np

from thetalab.base.errors import listed
from thetalab.base.findings import Finding
from thetalab.config.schema import Config, ModelConfig, TrainConfig
from thetalab.model.model import Model
from thetalab.runs.fitted import Fitted
from thetalab.runs.prepared import Prepared
from thetalab.runs.threshold import threshold_for
from thetalab.tasks.intervals import GAP
from thetalab.tasks.metrics import METRICS, Answers, Scores
from thetalab.tasks.task import Classification, Task


def verdict(
    config: Config,
    data: Prepared,
    fitted: Fitted,
    scores: Scores,
    answers: dict[str, Answers],
    left_out: Mapping[str, int],
) -> list[Finding]:
    """Judge a run: first its score, then any caveats, and then what else there is to say.

    `left_out` counts the rows of each split that were not scored, since the model had seen them.
    """
    model = fitted.model
    judged = answers[scores.last_split]
    return [
        Finding("score", _score(model.task, scores, judged)),
        *(found for found in data.dataset.findings if found.severity == "caveat"),
        *_seen_rows(model, answers, left_out),
        *_threshold(config, model, "validation" in scores),
        *_against_linear(model.task, scores[scores.last_split]),
        *_refit(fitted),
        *_failures(model.task, scores, judged),
        *_advice(config, model),
    ]


def _score(task: Task, scores: Scores, answers: Answers) -> str:
    """State the score. For a rare class that is not accuracy, which would flatter the model."""
    split = scores.last_split
    if not task.is_rare:
        text = f"The {split} {task.headline} is {scores.show(task.headline)}."
    elif "average_precision" in scores[split]:  # there are two classes, and the split has both
        positive = task.names[task.positive]
        text = (
            f"On the {split} split, the model catches {scores.show('recall')} of the "
            f"'{positive}' rows, with an AUC of {scores.show('auc')}. Of the rows that it flags, "
            f"{scores.show('precision')} are '{positive}', against "
            f"{np.mean(answers.actual == task.positive):.2%} of all rows."
        )
    else:
        text = (
            f"The {split} log_loss is {scores.show('log_loss')}, "
            f"and the balanced accuracy {scores.show('balanced_accuracy')}."
        )
    if f"{task.headline}_low" in scores[split]:
        text += " Brackets hold 95% intervals."
    return text


def _seen_rows(
    model: Model, answers: dict[str, Answers], left_out: Mapping[str, int]
) -> Iterator[Finding]:
    """Say where the scores are not, or may not be, of new rows."""
    for split, count in left_out.items():
        remaining = len(answers[split].actual) if split in answers else 0
        if count:
            message = (
                f"{count:,} of the {count + remaining:,} {split} rows are copies of rows that the "
                "model, or its initial weights, were trained on. They are left out of the scores."
            )
            yield Finding("seen_rows", message, "caveat", key=f"data.{split}")
    if len(answers) == 1:
        message = "No new rows were held out, so the score does not say how it does on new data."
        yield Finding("nothing_held_out", message, "caveat", key="data.test")
    elif model.fingerprint and not model.fingerprint.is_complete:
        message = (
            "The initial weights have no record of the rows that they were trained on. They may "
            "have seen the held-out rows, and then the scores are too good."
        )
        yield Finding("unrecorded_weights", message, "caveat", key="train.initial_weights")


def _threshold(config: Config, model: Model, has_validation: bool) -> Iterator[Finding]:
    """Say what the saved model's threshold is, and how it was chosen."""
    task = model.task
    aim = threshold_for(config, model)
    if not isinstance(task, Classification) or aim is None:
        return
    if task.threshold is None:
        message = "No threshold could be tuned, because the held-out rows are all of one class."
        yield Finding("no_threshold", message, "warning", key="model.threshold")
        return
    name = task.names[task.positive]
    message = f"The answer is '{name}' from a probability of {task.threshold:.4g} up."
    if isinstance(aim, str):
        optimistic = "the validation split, so validation scores are slightly optimistic"
        rows = optimistic if has_validation else "held-out training rows"
        message += f" The threshold was tuned for {aim} on {rows}."
    if config.model.threshold is None:
        message += (
            " To catch more, set model.threshold=recall:0.8; to flag a tenth of the rows, top:0.1."
        )
    yield Finding("threshold", message, key="model.threshold")


def _against_linear(task: Task, scores: dict[str, float]) -> Iterator[Finding]:
    """Say whether the network beats the linear model, by the paired test."""
    if "linear_gap" not in scores:
        return
    linear = f"linear model ({'logistic' if task.labels else 'ridge'} regression)"
    lead, low, high = (scores[f"linear_{name}"] for name in GAP)
    figures = (-lead, -high, -low) if high < 0 else (lead, low, high)
    by = "{} ({} to {}).".format(*map(METRICS[task.loss].show, figures))
    if high < 0:
        message = f"The {linear} is better: its {task.loss} is lower by {by}"
        yield Finding("loses_to_linear", message)
    elif low > 0:
        message = f"The network is better than the {linear}: its {task.loss} is lower by {by}"
        yield Finding("beats_linear", message)
    else:
        message = f"The network ties with the {linear}: its lead in {task.loss} is {by}"
        yield Finding("ties_linear", message)


def _refit(fitted: Fitted) -> Iterator[Finding]:
    """Say that the saved model is not the one that was scored, if it is not."""
    summary = fitted.summary
    if summary.refitted:
        message = (
            f"These scores are of a model trained on {summary.rows:,} rows. The saved model was "
            f"then trained on all {summary.refitted:,}, the held-out ones too (train.refit)."
        )
        yield Finding("refit", message, key="train.refit")


def _failures(task: Task, scores: Scores, answers: Answers) -> Iterator[Finding]:
    """Warn of a model that has learnt nothing, or nothing of some class."""
    split = scores.last_split
    found = scores[split]
    name = "accuracy" if task.labels else "rmse"
    lead = METRICS[name].sign * (found[name] - found[f"baseline_{name}"])
    # A model can rank the rows well, and still lose in accuracy to one answer for all.
    auc = found.get("auc_low", found.get("auc", 0.5 if np.ptp(answers.actual) else 1))
    if lead <= 0 and auc <= 0.5:
        message = (
            f"On the {split} split the model is no better than the baseline of always giving "
            f"the {'commonest class' if task.labels else 'mean'}. Check the columns with `thetalab "
            "inspect`. Then try a higher train.lambda if the training score is much better, or "
            "else a lower one and more train.max_iter."
        )
        yield Finding("no_better_than_baseline", message, "warning", key="train.lambda")
    never = np.setdiff1d(answers.actual, answers.predicted)
    if task.labels and len(never):
        names = listed([f"'{task.names[k]}'" for k in never])
        message = f"On the {split} split, the model never predicts {names}."
        sizes = np.bincount(answers.actual)
        if sizes[never].min() < 0.8 * sizes.max():  # a larger class gains nothing from a weight
            message += " Try train.class_weight=balanced or, for two classes, model.threshold=f1."
        yield Finding("never_predicted", message, "warning")


def _advice(config: Config, model: Model) -> Iterator[Finding]:
    """Point out settings that are likely to do better."""
    first = model.thetas[0]
    if len(model.thetas) > 1 and len(first) > 1 and not np.ptp(first, axis=0).any():
        message = (
            f"All {len(first)} hidden units are identical. They started with equal weights, so "
            "each got the same gradient at every step. A random start (train.epsilon above 0) "
            "breaks that symmetry."
        )
        yield Finding("identical_units", message, key="train.epsilon")
    if model.schema.columns and (config.model, config.train) == (ModelConfig(), TrainConfig()):
        message = "These settings are for the course's digits. For a table, try experiment=table."
        yield Finding("settings_for_digits", message)
