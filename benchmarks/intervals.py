"""How often the 95% intervals hold the truth, and how often equal models are told apart."""

import numpy as np

from thetalab.tasks.intervals import gap, interval
from thetalab.tasks.metrics import METRICS, Answers

ROUNDS = 1000
ROWS = 600
NAMES = "accuracy log_loss auc average_precision recall precision f1 rmse mae r2"
rng = np.random.default_rng(0)


def draw(rows: int, each: int, classes: bool, models: int = 1) -> list[Answers]:
    """Simulate equally good models on the same rows. `each` rows share a subject, and its luck."""
    subjects = np.arange(rows) // each
    signal = rng.normal(size=rows)
    luck = rng.normal(size=rows)[subjects]
    truth = signal + (luck + rng.normal(size=rows)) / 2
    guesses = signal + rng.normal(size=(models, rows)) / 3
    if not classes:
        return [Answers(truth, guess, 0, units=subjects) for guess in guesses]
    actual = (truth > 0.5).astype(int)
    return [
        Answers(actual, (p > 0.5).astype(int), 0, np.column_stack([1 - p, p]), units=subjects)
        for p in 1 / (1 + np.exp(1 - 2 * guesses))
    ]


for name in NAMES.split():
    metric = METRICS[name]
    classes = metric.task == "classification"
    true = metric.of(draw(2_000_000, 1, classes)[0])
    for each in (1, 10):
        ends = np.array([interval(metric, draw(ROWS, each, classes)[0]) for _ in range(ROUNDS)])
        pairs = ([{(0, 0): a} for a in draw(ROWS, each, classes, 2)] for _ in range(ROUNDS))
        differences = [gap(metric, *pair) for pair in pairs]
        held = np.mean((ends[:, 0] <= true) & (true <= ends[:, 1]))
        apart = np.mean([found.low > 0 or found.high < 0 for found in differences])
        print(f"{name}, {each} rows a subject: {held:.1%} hold, {apart:.1%} told apart")
