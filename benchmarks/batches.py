"""Mini-batches against JAX and PyTorch, on one thread: the time to 98%, and a plain Adam pass.

python benchmarks/batches.py MNIST_FOLDER [--fashion FOLDER] [--adam]

Times run from the pixels in memory to the weights. Compiling and scoring are not timed.
"""

import argparse
import os
import time
from dataclasses import fields, replace
from functools import partial
from statistics import median

if hasattr(os, "sched_setaffinity"):  # JAX has no other dependable limit on its threads
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import numpy as np
from batch_peers import Recipe, Trainer, jax_trainer, pytorch_trainer
from threadpoolctl import threadpool_limits
from timing import in_turns

import thetalab as tl
from thetalab.config.overrides import Composer
from thetalab.training.options import TrainOptions

SEEDS = 5
TUNED = Recipe(192, 128, 2, 0.01, cosine=True, beta1=0.8, decay=0.05, smoothing=0.1, epsilon=0.1)
"""The quickest recipe found to pass 98% on the test set with every seed."""


def load(name: str, folder: str) -> tuple[np.ndarray, ...]:
    data = tl.load_dataset(name, path=folder)
    X, test_X = np.split(data.X / np.float32(255), [60_000])
    return X, np.eye(10, dtype=np.float32)[data.y[:60_000]], test_X, data.y[60_000:]


def ours(X: np.ndarray, Y: np.ndarray, hidden: int, **options: object) -> Trainer:
    layers = X.shape[1], hidden, 10
    train = partial(tl.train, X, Y, layers, activation="relu", output="softmax", **options)
    return lambda seed: tl.roll(train(seed=seed).params, layers)


def to_accuracy(title: str, X: np.ndarray, Y: np.ndarray, *test: np.ndarray) -> None:
    config = Composer().config(["experiment=mnist_fast"])
    s, [hidden] = config.train, config.model.hidden
    options = {f.name: getattr(s, f.name) for f in fields(TrainOptions) if f.name != "seed"}
    same = replace(TUNED, hidden=hidden, batch=s.batch_size, passes=s.max_iter, epsilon=s.epsilon)
    same = replace(same, rate=s.learning_rate, smoothing=s.label_smoothing, directions=s.directions)
    trainers = {
        "mnist_fast": ours(X, Y, hidden, **options),
        "JAX, tuned": jax_trainer(X, Y, TUNED),
        "JAX, a pass shorter": jax_trainer(X, Y, replace(TUNED, passes=TUNED.passes - 1)),
        "JAX with mnist_fast's recipe and directions": jax_trainer(X, Y, same),
    }

    def run(train: Trainer, seed: int) -> tuple[float, float]:
        began = time.perf_counter()
        first, second = train(seed)
        seconds = time.perf_counter() - began
        a = np.maximum(test[0] @ first[:, 1:].T + first[:, 0], 0)
        return seconds, np.mean((a @ second[:, 1:].T + second[:, 0]).argmax(axis=1) == test[1])

    runs = np.array([[run(train, seed) for train in trainers.values()] for seed in range(SEEDS)])
    print(title)
    for name, (seconds, scores) in zip(trainers, runs.transpose(1, 2, 0), strict=True):
        print(
            f"  {name}: {median(seconds):.2f} s, {median(seconds) / median(runs[:, 0, 0]):.2f} "
            f"times ours; test {median(scores):.2%} ({min(scores):.2%} to {max(scores):.2%})"
        )


def plain_passes(X: np.ndarray, Y: np.ndarray, hidden: int, batch: int, passes: int) -> None:
    plain = Recipe(hidden, batch, passes, 0.003)
    trainers = {
        "thetalab": ours(X, Y, hidden, l2=0, optimizer="adam", batch_size=batch, max_iter=passes),
        "JAX": jax_trainer(X, Y, plain),
        "PyTorch": pytorch_trainer(X, Y, plain),
    }
    times = in_turns({name: partial(train, 0) for name, train in trainers.items()}, 3)
    each = "; ".join(f"{name} {seconds / passes:.2f} s" for name, seconds in times.items())
    share = times["JAX"] / times["thetalab"]
    print(
        f"Adam, 784-{hidden}-10, {passes} × batches of {batch}: {share:.2f} of JAX's speed. {each}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mnist", help="a folder with MNIST's four files")
    parser.add_argument("--fashion", help="the same for Fashion-MNIST, which tuned no setting")
    parser.add_argument("--adam", action="store_true", help="just ten passes of plain Adam")
    arguments = parser.parse_args()
    X, Y, *test = load("mnist", arguments.mnist)
    if not arguments.adam:
        to_accuracy("MNIST", X, Y, *test)
    if arguments.fashion:
        to_accuracy("Fashion-MNIST", *load("fashion", arguments.fashion))
    for hidden, batch in ((300, 256), (100, 200)):
        for passes in (10,) if arguments.adam else (1, 10):
            plain_passes(X, Y, hidden, batch, passes)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
