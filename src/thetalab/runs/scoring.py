"""How well a model does on each split, and what the user should know of that."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.files import write_arrays, write_json
from thetalab.base.threads import borrow_blas_threads, in_order
from thetalab.figures.weights import draw_weights
from thetalab.model.model import Model
from thetalab.network.activations import OUTPUTS
from thetalab.network.examples import Examples
from thetalab.network.objective import block_rows
from thetalab.runs.results import Results
from thetalab.tasks.metrics import COST, Answers, Scores, metrics_of

ANSWERS = "answers.npz"


def score(results: Results, model: Model, examples: dict[str, Examples], l2: float) -> None:
    """All that a sweep's trial leaves. Its margins come from the validation split's answers."""
    _, answers = write_scores(results, model, examples, l2)
    write_arrays(results.folder / ANSWERS, vars(answers["validation"]))


def kept_answers(results: Results) -> Answers:
    with np.load(results.folder / ANSWERS) as arrays:
        return Answers(**{name: array[()] for name, array in arrays.items()})


def write_scores(
    results: Results, model: Model, examples: dict[str, Examples], l2: float
) -> tuple[Scores, dict[str, Answers]]:
    """Writes metrics.json and the hidden-layer picture."""
    scores: Scores = {}
    answers: dict[str, Answers] = {}
    metrics = [metric for metric in metrics_of(model.task.kind) if metric is not COST]
    for split, part in examples.items():
        answers[split], total, m = _answers(model, part, examples["train"].Y)
        penalty = l2 / 2 * _squares(model) if split == "train" else 0.0
        values = {COST.name: (total + penalty) / m}
        values |= {metric.name: metric.of(answers[split]) for metric in metrics}
        values |= {"unpenalised_cost": total / m} if split == "train" else {}
        scores[split] = {name: value for name, value in values.items() if not math.isnan(value)}
    write_json(results.metrics, scores)
    draw_weights(results.hidden_layer, model.thetas[0], model)
    return scores, answers


def _answers(model: Model, examples: Examples, Y_train: Array) -> tuple[Answers, float, float]:
    """Also the sum of the examples' costs, and of their weights.

    It goes in training's own blocks and precision, so that J is training's to the last digit.
    """
    size, output = block_rows(examples.X), model.network.output
    blocks = [slice(start, start + size) for start in range(0, len(examples.Y), size)]
    with borrow_blas_threads() as threads:
        tasks = (partial(model.logits, examples.X[rows]) for rows in blocks)
        z = np.concatenate(list(in_order(tasks, min(threads, len(blocks)), 2 * threads)))
    answers, terms = model.task.answers(z, output, examples.Y, Y_train), np.empty_like(z)
    weights = (
        np.ones(len(z), z.dtype) if examples.weights is None else examples.weights.astype(z.dtype)
    )
    with np.errstate(all="ignore"):
        OUTPUTS[output](z, examples.Y.astype(z.dtype), terms, np.empty_like(z))
        terms *= weights[:, None]
    total = float(np.cumsum([terms[rows].sum(dtype=float) for rows in blocks])[-1])
    m = float(weights.sum(dtype=float))
    return replace(answers, costs=terms.sum(axis=1, dtype=float) * (len(z) / m)), total, m


def _squares(model: Model) -> float:
    """The sum of the squared weights. An ensemble has its networks' mean."""
    each = [
        sum(np.einsum("ij,ij", t[:, 1:], t[:, 1:], dtype=float) for t in thetas)
        for thetas in model.networks
    ]
    return float(np.mean(each))
