"""What a score alone does not tell: that a model has learnt nothing, or has given up on a class."""

import logging

import numpy as np

from thetalab.config.sections import Config, ModelConfig, TrainConfig
from thetalab.model.model import Model
from thetalab.tasks.task import Classification
from thetalab.tasks.metrics import METRICS, Answers

log = logging.getLogger(__name__)


def advise(config: Config, model: Model, split: str, answers: Answers) -> None:
    task, metric = model.task, METRICS[model.task.headline]
    ours, constant = metric.of(answers), METRICS[f"baseline_{metric.name}"].of(answers)
    if metric.sign * (ours - constant) <= 0:
        log.warning(
            "The model is no better than the baseline of always giving the %s: its %s %s is %s, "
            "against %s. Check the columns with `thetalab inspect`; then try a higher train.lambda "
            "if the training score is much better, or else a lower one and more train.max_iter",
            "commonest class" if task.labels else "mean",
            *(split, metric.name, metric.show(ours), metric.show(constant)),
        )
    if isinstance(task, Classification):
        if len(never := np.setdiff1d(answers.actual, answers.predicted)):
            names = ", ".join(f"'{task.names[k]}'" for k in never[:8])
            log.warning(
                "On the %s split, the model never predicts the class %s%s. Try "
                "train.class_weight=balanced%s, or bring more examples",
                *(split, names, f" and {len(never) - 8} more" if len(never) > 8 else ""),
                " or model.threshold=f1" if task.units == 2 else "",
            )
        if task.threshold is not None:
            tuned = isinstance(config.model.threshold, str)
            log.info(
                "The answer is '%s' from a probability of %.4g up%s",
                *(task.names[task.positive], task.threshold),
                ". That was tuned on the validation split, whose scores it flatters"
                if tuned
                else "",
            )
    if model.schema.columns and (config.model, config.train) == (ModelConfig(), TrainConfig()):
        log.info(
            "These are the course's settings, for its digits. For a table, try experiment=table"
        )
