"""What the scripts in pipeline/ run. Imports wait until Ctrl-C gives no traceback."""

import os
import threading
import time
from pathlib import Path

from thetalab.base.errors import InputError
from thetalab.base.processes import has_ended, owner
from thetalab.cli.console import interrupt, reporting


def stage(name: str) -> None:
    with reporting():
        if "DVC_STAGE" in os.environ:
            threading.Thread(target=_end_with, args=(owner(),), daemon=True).start()
        from thetalab.pipeline import STAGES, run_stage
        from thetalab.runs.folder import RunFolder

        if name not in STAGES:
            raise InputError(f"the stages are {', '.join(STAGES)}, and not {name!r}")
        run_stage(name, folder := RunFolder(Path("results")))
        if name == "evaluate":
            from thetalab.cli.run import print_scores

            print_scores(folder)
        elif name == "tune" and (folder / "tune/summary.csv").exists():
            from thetalab.cli.sweep import print_leaderboard

            print_leaderboard(RunFolder(folder / "tune"))


def _end_with(dvc: str) -> None:
    """Or else the stage would write into the next run's results."""
    while not has_ended(dvc):
        time.sleep(0.2)
    interrupt()
