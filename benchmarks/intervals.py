"""How often the 95% intervals hold the truth, and how often equal settings are told apart."""

import numpy as np

from thetalab.tasks.intervals import gap, interval
from thetalab.tasks.metrics import METRICS, Answers

ROUNDS, ROWS = 1000, 600
rng = np.random.default_rng(0)


def draw(rows: int, each: int, classes: bool, models: int = 1) -> list[Answers]:
    """Equally good models on the same rows. `each` rows share a subject, and its luck."""
    units = np.arange(rows) // each
    signal, luck = rng.normal(size=rows), rng.normal(size=rows)[units]
    truth = signal + (luck + rng.normal(size=rows)) / 2
    guesses = signal + rng.normal(size=(models, rows)) / 3
    if not classes:
        return [Answers(truth, guess, 0, units=units) for guess in guesses]
    each_p = (1 / (1 + np.exp(1 - 2 * guess)) for guess in guesses)
    actual = (truth > 0.5).astype(int)
    return [
        Answers(actual, (p > 0.5).astype(int), 0, np.column_stack([1 - p, p]), units=units)
        for p in each_p
    ]


for name in ("accuracy", "log_loss", "auc", "f1", "rmse", "mae", "r2"):
    metric = METRICS[name]
    classes = metric.task == "classification"
    true = metric.of(draw(2_000_000, 1, classes)[0])
    for each in (1, 10):
        ends = np.array([interval(metric, draw(ROWS, each, classes)[0]) for _ in range(ROUNDS)])
        pairs = ([{(0, 0): a} for a in draw(ROWS, each, classes, 2)] for _ in range(ROUNDS))
        gaps = np.array([gap(metric, *pair)[1:] for pair in pairs])
        held, apart = (ends[:, 0] <= true) & (true <= ends[:, 1]), gaps.prod(axis=1) > 0
        print(
            f"{name}, {each} rows a subject: {held.mean():.1%} hold, {apart.mean():.1%} told apart"
        )
