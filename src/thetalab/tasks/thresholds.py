"""What `model.threshold` may be, and the search for the threshold that meets its aim."""

import re
from typing import Any

import numpy as np

from thetalab.tasks.metrics import Answers, count_reaching


def as_threshold(value: Any) -> float | str:
    """Parse the value of `model.threshold`: a probability, or what to tune the threshold for."""
    found = re.fullmatch(r"(?:(recall|top):)?([01]?\.?\d+(?:e-\d+)?)", str(value))
    if found and float(found[2]) > 0 and (float(found[2]) < 1 or found[0] == "recall:1"):
        return str(value) if found[1] else float(value)
    if value not in ("accuracy", "balanced_accuracy", "f1"):
        raise ValueError("a probability, f1, accuracy, balanced_accuracy, recall:0.8 or top:0.1")
    return str(value)


def tuned_threshold(aim: str, answers: Answers) -> float:
    """Find the threshold that best meets the aim. Of equally good ones, take the nearest to a half.

    It lies midway between two examples' probabilities.
    """
    name, _, fraction = aim.partition(":")
    is_positive, p = answers.of_positive()
    distinct = np.unique([0, *p, 1])
    thresholds = np.append((distinct[1:] + distinct[:-1]) / 2, 0.5)
    positives = is_positive.sum()
    flagged = count_reaching(p, thresholds)
    caught = count_reaching(p[is_positive], thresholds)
    wanted = float(fraction or 0)
    merit = {  # each rises and falls with what it is named for
        "accuracy": 2 * caught - flagged,
        "balanced_accuracy": caught * len(p) - flagged * positives,
        "f1": caught / np.maximum(flagged + positives, 1),
        "recall": np.where(caught >= wanted * positives, -flagged, -np.inf),
        "top": -np.abs(flagged - wanted * len(p)),
    }[name]
    return float(thresholds[np.lexsort([np.abs(thresholds - 0.5), -merit])[0]])
