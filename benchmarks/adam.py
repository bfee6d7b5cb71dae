"""The time to 97.5% on MNIST's test set with 100 ReLU units and Adam, against MLPClassifier.

python benchmarks/adam.py MNIST_FOLDER

Both use their default rate and batch size, in float32 on one thread. Scoring is not timed.
"""

import sys
import time
import warnings
from itertools import count

import numpy as np
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits
from timing import seconds

import thetalab as tl

GOAL, MAX_PASSES, LAYERS = 0.975, 40, (784, 100, 10)
mnist = tl.load_dataset("mnist", path=sys.argv[1])
X, test_X = np.split(mnist.X / np.float32(255), [60_000])
y, test_y = np.split(mnist.y, [60_000])


def ours(seed: int) -> tuple[float, int]:
    reached, began = np.inf, time.perf_counter()

    def good_enough(step: object) -> bool:
        nonlocal reached, began
        so_far = time.perf_counter() - began
        first, second = tl.roll(step.params, LAYERS)
        z = np.maximum(test_X @ first[:, 1:].T + first[:, 0], 0) @ second[:, 1:].T + second[:, 0]
        if np.mean(z.argmax(axis=1) == test_y) >= GOAL:
            reached = so_far
        began = time.perf_counter() - so_far
        return reached < np.inf

    options = {"activation": "relu", "output": "softmax", "optimizer": "adam", "seed": seed}
    Y = y[:, None] == np.arange(10)
    result = tl.train(X, Y, LAYERS, max_iter=MAX_PASSES, callback=good_enough, **options)
    return reached, len(result.costs)


def theirs(seed: int, **options: float) -> tuple[float, int]:
    """The passes are counted first, so that one plain fit can be timed."""
    model = MLPClassifier(random_state=np.random.RandomState(seed), **options)
    for passes in count(1):
        if model.partial_fit(X, y, classes=range(10)).score(test_X, test_y) >= GOAL:
            break
        if passes == MAX_PASSES:
            return np.inf, passes
    model = MLPClassifier(random_state=seed, max_iter=passes, **options)
    return seconds(lambda: model.fit(X, y)), passes


def main() -> None:
    runs = [(ours(s), theirs(s), theirs(s, learning_rate_init=0.003)) for s in range(5)]
    names = "thetalab", "MLPClassifier", "MLPClassifier at thetalab's rate"
    for name, (median, passes) in zip(names, np.median(runs, axis=0), strict=True):
        print(f"{name}: {median:.1f} s, {passes:.0f} passes")


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
