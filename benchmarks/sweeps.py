"""A whole sweep, from an empty folder, against its bare trainings and Hydra's multirun."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from threadpoolctl import threadpool_limits
from timing import in_turns, seconds

import thetalab as tl

GRID = "model.hidden=25,50,100", "train.lambda=0.1,0.3,1,3", "train.max_iter=50,100,200"
digits = tl.load_dataset("digits")
rows = np.arange(5000) % 10 < 7
X, Y = digits.X[rows].astype(np.float32), np.eye(10, dtype=np.float32)[digits.y[rows]]


def bare() -> None:
    with threadpool_limits(1):
        for hidden, l2, max_iter in product((25, 50, 100), (0.1, 0.3, 1, 3), (50, 100, 200)):
            tl.train(X, Y, (400, hidden, 10), l2, max_iter=max_iter)


def command(*arguments: str) -> tuple[float, float]:
    """Its seconds, and the driver's peak memory in MB."""
    program, began, peak = Path(sys.executable).with_name("thetalab"), time.perf_counter(), 0
    env = {key: value for key, value in os.environ.items() if key != "MLFLOW_TRACKING_URI"}
    with TemporaryDirectory() as folder:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        driver = psutil.Popen([program, *arguments], cwd=folder, env=env, **quiet)
        while driver.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, driver.memory_info().rss)
            time.sleep(0.1)
        assert driver.wait() == 0
        return time.perf_counter() - began, peak / 1e6


def main() -> None:
    ours, theirs = in_turns({"sweep": lambda: command("sweep", *GRID), "bare": bare}, 3).values()
    print(f"The sweep: {ours:.1f} s, {ours / theirs:.2f} of the bare trainings' {theirs:.1f} s")
    print(f"Hydra's multirun: {seconds(lambda: command('run', '--multirun', *GRID)):.1f} s")
    for seeds in (1, 10):
        took, peak = command("sweep", *GRID, f"train.seed=range({seeds})")
        print(
            f"{36 * seeds} trials: {took / 36 / seeds:.2f} s each; the driver holds {peak:.0f} MB"
        )


if __name__ == "__main__":
    main()
