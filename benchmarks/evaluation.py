"""One evaluation against its two large matrix products, on two cores, and as the rows grow.

python benchmarks/evaluation.py [MNIST_FOLDER]
"""

import sys
import tracemalloc
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits
from timing import in_turns

import thetalab as tl

LAYERS = (400, 25, 10)


def against_the_products(X: np.ndarray, Y: np.ndarray) -> None:
    results = [tl.train(X, Y, LAYERS, seed=seed) for seed in range(5)]
    print(
        f"50 iterations of cg: median cost {np.median([r.cost for r in results]):.3f}, "
        f"at most {max(r.evaluations for r in results)} evaluations"
    )
    objective, flat = tl.Objective(X, Y, LAYERS), results[0].params
    W = np.ascontiguousarray(tl.roll(flat, LAYERS)[0][:, 1:].T)
    z, Delta = X @ W, W.copy()
    rivals = {
        "evaluation": partial(objective, flat),
        "products": lambda: (np.matmul(X, W, out=z), np.matmul(X.T, z, out=Delta)),
    }
    ours, theirs = in_turns(rivals, 500).values()
    print(f"An evaluation: {1e3 * ours:.2f} ms, {ours / theirs:.2f} times its two large products")


def two_cores(name: str, X: np.ndarray, Y: np.ndarray, hidden: int, max_iter: int) -> None:
    def train(threads: int) -> None:
        with threadpool_limits(threads):
            tl.train(X, Y, (X.shape[1], hidden, 10), optimizer="lbfgs", max_iter=max_iter)

    rounds = 3 if len(X) > 10_000 else 15
    one, two = in_turns({"one": partial(train, 1), "two": partial(train, 2)}, rounds).values()
    print(f"{name}, {hidden} units: two cores are {one / two:.2f} times as fast as one")


def as_rows_grow(X: np.ndarray, Y: np.ndarray) -> None:
    for m in (6_000, 60_000, 600_000):
        rows = np.arange(m) % len(X)
        big, targets = X[rows], Y[rows]
        tracemalloc.start()
        flat = tl.train(big, targets, LAYERS, optimizer="lbfgs", max_iter=3).params
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        (time,) = in_turns({"": partial(tl.Objective(big, targets, LAYERS), flat)}, 9).values()
        print(f"{m:,} rows: {1e6 * time / m:.2f} µs a row, {peak / 1e6:.0f} MB beyond X and Y")


def main() -> None:
    digits = tl.load_dataset("digits")
    X, Y = digits.X.astype(np.float32), np.eye(10, dtype=np.float32)[digits.y]
    with threadpool_limits(1):
        against_the_products(X, Y)
        as_rows_grow(X, Y)
    two_cores("500 digits", X[::10], Y[::10], 25, 50)
    two_cores("5,000 digits", X, Y, 25, 50)
    if len(sys.argv) > 1:
        mnist = tl.load_dataset("mnist", path=sys.argv[1])
        X, Y = mnist.X[:60_000] / np.float32(255), np.eye(10, dtype=np.float32)[mnist.y[:60_000]]
        two_cores("MNIST", X, Y, 100, 20)


if __name__ == "__main__":
    main()
