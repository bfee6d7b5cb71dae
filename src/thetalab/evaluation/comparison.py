"""Whether a new model is better than an old one, and where it is worse."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.findings import Finding
from thetalab.data.columns import Role
from thetalab.data.drift import by_column
from thetalab.evaluation.pairing import Paired
from thetalab.tasks.intervals import Difference, gap, interval
from thetalab.tasks.metrics import METRICS, Answers, Metric
from thetalab.tasks.task import Task

FEWEST_ROWS = 30  # with fewer, a 95% interval misses the truth far more than once in twenty
MOST_VALUES = 20  # of a numeric column, to look at one by one. With more, its quartiles are used
MOST_WEAKNESSES = 10
FEWEST_OF_A_CLASS = 10  # rows, for their mean probabilities to say anything
SWAPPED = 0.25  # of mean probability. A weak model confuses similar classes, but by less than this
# Two trainings by one recipe really differ a little, and more so on a part of the rows. So a
# difference counts only beyond these fractions of the old model's error.
MARGIN = 0.01
MARGIN_ON_A_PART = 0.1


class Outcome(StrEnum):
    better = "better"
    worse = "worse"
    too_close = "too close to call"
    not_judged = "not judged"


@dataclass(frozen=True)
class Comparison:
    """The outcome for the new model, and the sentences that explain it."""

    outcome: Outcome
    verdict: str
    rows: str = ""
    """Which rows the models were scored on."""
    scores: str = ""
    """Both scores, and their difference with its interval."""
    weaknesses: tuple[Finding, ...] = ()
    """The classes, and the values of columns, on which the new model is clearly worse."""

    @property
    def lines(self) -> list[str]:
        weaknesses = [found.message for found in self.weaknesses]
        return [line for line in (self.rows, self.scores, self.verdict, *weaknesses) if line]


def default_metric(task: Task) -> str:
    """Name the metric that a comparison goes by, unless the user chooses one.

    For a rare class it is not the log loss, by which a model that has learnt wrong labels can win
    merely by being unsure.
    """
    return "auc" if task.is_rare else task.headline


def judge(pair: Paired, metric: Metric, are_labels_trusted: bool = True) -> Comparison:
    """Compare the answers by a paired test at the 5% level.

    Labels are not trusted if they come from the data that the new model was trained on.
    """
    if len(pair.new.actual) < FEWEST_ROWS:
        return Comparison(
            Outcome.not_judged,
            "Nothing is judged: too few rows are fair to both models. A comparison needs "
            f"{FEWEST_ROWS} labelled rows that neither was trained on, and there are "
            f"{len(pair.new.actual)}.",
        )
    lead = _lead(metric, pair.old, pair.new)
    if not math.isfinite(lead.low):
        why = f"the rows have too few classes, groups or times to give {metric.name} an interval"
        return Comparison(Outcome.not_judged, f"Nothing is judged: {why}.")
    change = metric.sign * lead.size
    low, high = sorted([metric.sign * lead.low, metric.sign * lead.high])
    scores = (
        f"{metric.name}: {_both(metric, pair.old, pair.new)}. The difference is "
        f"{change:+{metric.spec}} (95% interval {low:+{metric.spec}} to {high:+{metric.spec}})."
    )
    margin = MARGIN * _error(metric, pair.old)
    outcome = Outcome.too_close
    if lead.high < -margin:
        outcome = Outcome.worse
        verdict = "The new model is worse."
    elif lead.low <= 0 <= lead.high:
        verdict = "It is too close to call."
    elif lead.low <= margin:
        why = f"the difference may be under {MARGIN:.0%} of the old model's error"
        verdict = f"It is too close to call: {why}."
    elif doubt := _doubt(pair, metric, are_labels_trusted):
        outcome = Outcome.not_judged
        verdict = f"Nothing is judged: {doubt}."
    else:
        outcome = Outcome.better
        verdict = "The new model is better."
    return Comparison(outcome, verdict, pair.about, scores, _weaknesses(pair, metric))


def _error(metric: Metric, answers: Answers) -> float:
    """Measure how far a score is from perfect: from 1 for an accuracy, and from 0 for a loss."""
    return abs(metric.of(answers) - max(metric.sign, 0))


def _lead(metric: Metric, old: Answers, new: Answers, rivals: int = 1) -> Difference:
    """Find how far the new model is ahead, with that lead's interval."""
    lead = gap(metric, {(0, 0): old}, {(0, 0): new}, rivals)
    # Accuracy moves by whole rows. Without this continuity correction, winning four rows to none
    # would count as proof, though equal models do that once in sixteen.
    row = 1 / len(new.actual) if metric.name == "accuracy" else 0
    return Difference(lead.size, lead.low - row, lead.high + row)


def _both(metric: Metric, old: Answers, new: Answers) -> str:
    return f"old {metric.show(metric.of(old))}, new {metric.show(metric.of(new))}"


def _doubt(pair: Paired, metric: Metric, are_labels_trusted: bool) -> str | None:
    """Say why the new model's lead may come from wrong labels, if there is a sign of that.

    Wrong labels are in its held-out rows too. If all are random, it learns nothing from them. If
    some are, it learns to answer nearer to the average. If they are swapped or in another unit,
    the old model does far worse on them than a guess.
    """
    name, guess, far_worse = ("auc", 0.5, 0.4) if pair.task.labels else ("r2", 0, -1)
    score = METRICS[name].of(pair.new)
    low, _ = interval(METRICS[name], pair.new)
    if score - guess <= 2 * (score - low):  # so wide a margin that luck never clears it
        return "the new model does not clearly beat a constant answer. Check its labels"
    if are_labels_trusted:
        return None
    remedy = "Compare the models on a file whose labels you trust"
    if interval(METRICS[name], pair.old)[1] < far_worse or _has_swapped_classes(pair.old):
        return (
            "the old model does far worse than a constant answer, or takes one class for another, "
            f"so these labels may be swapped or in another unit. {remedy}"
        )
    if _lead(metric, _as_cautious(pair.old, pair.new), pair.new).low <= MARGIN * _error(
        metric, pair.old
    ):
        return (
            "the new model leads only by answering nearer to the average, as it would if some of "
            f"its labels were wrong. {remedy}"
        )
    return None


def _has_swapped_classes(old: Answers) -> bool:
    """Say whether a class gets a far higher probability on another class's rows than on its own.

    Among many classes, swapping two leaves the AUC high, and swapping all leaves it near a guess's.
    """
    classes = [k for k in old.classes if np.sum(old.actual == k) >= FEWEST_OF_A_CLASS]
    means = np.array([old.probabilities[old.actual == k].mean(axis=0)[classes] for k in classes])
    return bool(np.any(means - np.diag(means) > SWAPPED))


def _as_cautious(old: Answers, new: Answers) -> Answers:
    """Shrink the old model's outputs towards their mean, until they vary no more than the new's."""
    field = "probabilities" if old.classes else "predicted"
    outputs = vars(old)[field]
    mean = outputs.mean(axis=0)
    old_spread = outputs.std(axis=0).sum()
    new_spread = vars(new)[field].std(axis=0).sum()
    if old_spread <= new_spread:
        return old
    return replace(old, **{field: mean + (outputs - mean) * new_spread / old_spread})


def _weaknesses(pair: Paired, metric: Metric) -> tuple[Finding, ...]:
    """Test each part of the rows, so strictly that all tests together err about once in twenty."""
    by_row = metric if metric.terms else METRICS[pair.task.loss]
    parts = list(_parts(pair))
    found = []
    for part in parts:
        # Within one class, the accuracy is that class's recall.
        measure = by_row if part.column else METRICS["accuracy"]
        old = pair.old.take(part.rows)
        new = pair.new.take(part.rows)
        margin = MARGIN_ON_A_PART * _error(measure, pair.old)
        if _lead(measure, old, new, rivals=2 * len(parts)).high < -margin:
            message = (
                f"It is clearly worse {part.words} ({len(part.rows):,} rows). "
                f"{measure.name if part.column else 'recall'}: {_both(measure, old, new)}."
            )
            found.append(Finding("worse_on_part", message, "warning", part.column))
    return tuple(found[:MOST_WEAKNESSES])


@dataclass(frozen=True)
class _Part:
    """The rows of one class, or those with some values of one column."""

    words: str
    rows: Array
    column: str | None = None


def _parts(pair: Paired) -> Iterator[_Part]:
    """Divide the rows by class, and by each column's values or else its quartiles."""
    for rows in _groups(pair.new.actual) if pair.task.labels else ():
        yield _Part(f"on the class '{pair.task.names[pair.new.actual[rows[0]]]}'", rows)
    for column, values in by_column(pair.X, pair.columns):
        keys = values
        if column.role is not Role.category and len(np.unique(values)) > MOST_VALUES:
            keys = np.nanquantile(values, [0.25, 0.5, 0.75, 1]).searchsorted(values)
        for rows in _groups(keys):
            ends = column.spell(np.unique([values[rows].min(), values[rows].max()]))
            words = f"where {column.heading} is {' to '.join(ends) or 'missing'}"
            yield _Part(words, rows, column.name)


def _groups(keys: Array) -> list[Array]:
    """List the rows that share each key, if they are enough to be judged."""
    _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return [np.flatnonzero(places == k) for k in np.flatnonzero(counts >= FEWEST_ROWS)]
