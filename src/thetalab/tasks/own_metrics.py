"""A user's own metrics, which join the table of built-in ones."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import warn_once
from thetalab.tasks.metrics import METRICS, Answers, Metric


def register_metric(
    name: str,
    function: Callable[[Array, Array], float],
    higher_is_better: bool,
    *,
    task: Literal["classification", "regression"] | None = None,
) -> None:
    """Add a metric, which every run then reports with its interval, and `sweep.metric` can name.

    Call it in the project's pipeline/plugins.py, where every command finds it.

    Args:
        name: What to call it. A built-in name cannot be taken.
        function: Given the true labels and the model's answers, returns a number, as scikit-learn's
            metrics do. Both are arrays of the labels as the data has them.
        higher_is_better: False for a loss or an error.
        task: The one kind of task that it suits. By default it is tried on both.

    Example:
        >>> from sklearn.metrics import cohen_kappa_score
        >>> tl.register_metric("kappa", cohen_kappa_score, True, task="classification")
    """

    def whole(answers: Answers) -> float:
        decode = answers.labels.take if answers.classes else np.copy
        try:
            return float(function(decode(answers.actual), decode(answers.predicted)))
        except Exception as error:  # a metric's fault must not cost the run its other scores
            warn_once(
                f"the metric {name} is left out, because its function raised {error!r}. If it "
                "is for another kind of task, say so with register_metric(..., task=...)"
            )
            return math.nan

    METRICS.add(name, Metric(name, task, 1 if higher_is_better else -1, ",.4g", whole=whole))
