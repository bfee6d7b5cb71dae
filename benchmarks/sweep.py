"""How long the default tracked sweep takes, against its floor and against another checkout.

The floor is its 12 trainings, run bare on one core, and halved for two cores. Each sweep starts in
a folder that has MLflow's store and the prepared data from one run, and no finished trial.

    python benchmarks/sweep.py --against ../released
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from timing import seconds

THETALAB = "from thetalab.cli.main import main; main()"
BARE = """
import time
import numpy as np
import thetalab as tl
digits = tl.load_dataset("digits")
rows = np.random.default_rng(0).permutation(5000)[:3500]
X, Y = digits.X[rows], np.eye(10)[digits.y[rows].astype(int) % 10]
began = time.perf_counter()
for hidden in (25, 50, 100):
    for l2 in (0.1, 0.3, 1, 3):
        tl.train(X, Y, (400, hidden, 10), l2, max_iter=200, dtype="float32")
print(time.perf_counter() - began)
"""


def python(checkout: Path, folder: Path, *arguments: str, **more: str) -> str:
    """Run Python with one checkout's source, and return what it prints."""
    unset = ("MLFLOW_TRACKING_URI", "PYTHONDONTWRITEBYTECODE")
    env = {key: value for key, value in os.environ.items() if key not in unset} | more
    env["PYTHONPATH"] = str(checkout / "src")
    command = [sys.executable, "-c", *arguments]
    return subprocess.check_output(command, cwd=folder, env=env, text=True, stderr=subprocess.PIPE)


def time_sweep(checkout: Path, scratch: Path, is_first: bool) -> float:
    """Return the wall time of the default sweep in a new folder."""
    folder = Path(mkdtemp(dir=scratch))
    if not is_first:
        python(checkout, folder, THETALAB, "run", "train.max_iter=1")
    took = seconds(lambda: python(checkout, folder, THETALAB, "sweep"))
    shutil.rmtree(folder)
    return took


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="another checkout of thetalab")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--first", action="store_true", help="start with no store and no data")
    arguments = parser.parse_args()
    ours = Path(__file__).resolve().parents[1]
    checkouts = {"this": ours}
    if arguments.against:
        checkouts["other"] = arguments.against.resolve()

    times: dict[str, list[float]] = {name: [] for name in ("floor", *checkouts)}
    with TemporaryDirectory() as scratch:
        for _ in range(arguments.rounds):
            bare = python(ours, Path(scratch), BARE, OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
            times["floor"].append(float(bare) / 2)
            for name, checkout in checkouts.items():
                times[name].append(time_sweep(checkout, Path(scratch), arguments.first))
    took = {name: statistics.median(each) for name, each in times.items()}
    print(f"The floor: {took['floor']:.1f} s")
    for name in checkouts:
        print(f"{checkouts[name]}: {took[name]:.1f} s, {took[name] / took['floor']:.2f} floors")
    if arguments.against:
        print(f"This checkout takes {took['this'] / took['other']:.2f} of the other's time.")


if __name__ == "__main__":
    main()
