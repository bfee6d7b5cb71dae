import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from support import fitted, free_port, read_csv, read_json, running, runs, thetalab

ISOLATED = ["unshare", "--net"] + ["--map-root-user"] * (os.name == "posix" and os.geteuid() != 0)


def can_isolate():
    tools = shutil.which("unshare") and shutil.which("ip")
    return tools and subprocess.run([*ISOLATED, "true"], check=False).returncode == 0


@pytest.mark.skipif(
    "CI" not in os.environ and not can_isolate(),
    reason="Ray is tested only in a network namespace, which needs Linux's unshare and ip",
)
@pytest.mark.long
def test_a_sweep_survives_the_loss_of_a_node_and_contacts_nothing_outside(tmp_path):
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")  # skips the cloud metadata probe
    with TemporaryDirectory() as short:
        settings = {
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
            "RAY_TMPDIR": short,
            "HOME": str(tmp_path),
        }
        script = Path(__file__).with_name("ray_scenario.py")
        with running(*ISOLATED, sys.executable, script, **settings) as scenario:
            output, _ = scenario.communicate(timeout=400)
    assert scenario.returncode == 0, output
    assert read_json(Path("report.json")) == {"statuses": [0, 130], "tries_at_the_outside": 0}, (
        output
    )

    assert "Interrupted" in output
    statuses = Counter(run.info.status for run in runs(tmp_path / "driver"))
    assert statuses["FINISHED"] == 9 and "FAILED" not in statuses
    assert not list(Path("nodes").iterdir())
    best = max(
        read_csv(Path("driver/first/trials.csv")),
        key=lambda r: (r["validation_accuracy"], -float(r["validation_cost"])),
    )
    fitted(f"train.seed={best['train.seed']}", "train.max_iter=300").save("alone.npz")
    assert Path("alone.npz").read_bytes() == Path("driver/first/best/model.npz").read_bytes()


def test_an_address_where_no_cluster_answers_is_refused():
    done = thetalab("sweep", f"sweep.ray=127.0.0.1:{free_port()}", status=2)
    assert "no cluster answers" in done.stderr
