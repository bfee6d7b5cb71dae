"""A few of rounds.py's rounds, and a disk that really fills."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import call, write_table

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it forks, and sends POSIX's signals")

QUICK = [f"run/{fault}" for fault in ("kill", "double", "damage", "damage_live", "fill", "clean")]
QUICK += ["sweep/kill", "sweep/damage", "dvc/orphan"]


@pytest.mark.long
def test_after_any_fault_a_rerun_is_clean_and_no_finished_run_is_wrong():
    done = call(sys.executable, Path(__file__).with_name("rounds.py"), *QUICK)
    assert f"{len(QUICK)} rounds, 0 failed" in done.stdout


def test_a_full_disk_is_named_and_costs_nothing_once_there_is_room():
    write_table(Path("table.csv"))
    Path("disk").mkdir()
    mounted = ["unshare", "--mount", "--map-root-user", "sh", "-ec"]
    mount = "mount -t tmpfs -o size=40k none disk"
    if sys.platform != "linux" or subprocess.run([*mounted, mount], capture_output=True).returncode:
        pytest.skip("this machine does not let a test mount a small disk")
    run = "thetalab run data.source=table.csv train.max_iter=2 --out disk/out"
    script = f"{mount}; {run} || echo status $?; mount -o remount,size=9m disk; {run}"
    done = call(*mounted, script)
    assert "status 2" in done.stdout and "In MLflow" in done.stderr
    assert "No space left on device" in done.stderr and "Error: disk/out/" in done.stderr
    assert "Resuming from the checkpoint at iteration 2" in done.stderr
