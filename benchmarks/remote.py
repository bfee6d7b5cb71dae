"""Count the requests that a default run makes to an MLflow server, which is started for it."""

import os
import socket
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from thetalab.tracking.address import NO_CALLS_OUTSIDE
from thetalab.tracking.server import answers

THETALAB = "from thetalab.cli.main import main; main()"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def run_against(port: int) -> None:
    env = os.environ | {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{port}"}
    command = [sys.executable, "-c", THETALAB, "run"]
    with TemporaryDirectory() as folder:
        subprocess.run(command, cwd=folder, env=env, capture_output=True, check=True)


def count_requests(folder: Path) -> Counter[str]:
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1", "--port", str(port)]
    env = os.environ | NO_CALLS_OUTSIDE | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    log = folder / "server.log"
    with log.open("w") as file:
        server = psutil.Popen(command, cwd=folder, env=env, stdout=file, stderr=file)
    try:
        while not answers(port) and server.poll() is None:
            time.sleep(0.2)
        run_against(port)
    finally:
        for process in [*server.children(recursive=True), server]:
            process.terminate()
    lines = [line for line in log.read_text().splitlines() if " /api/" in line]
    return Counter("uploads" if '"PUT ' in line else "others" for line in lines)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        print(f"A run's requests to a server: {dict(count_requests(Path(scratch)))}")
