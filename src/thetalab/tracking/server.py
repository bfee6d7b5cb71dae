"""The local MLflow server that `thetalab ui` runs."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from thetalab.base.errors import InputError
from thetalab.base.files import write_text
from thetalab.tracking.address import registry_uri, tracking_uri
from thetalab.tracking.links import DEFAULT_PORT, port_file

HOST = "127.0.0.1"


@contextmanager
def serving(port: int | None) -> Iterator[subprocess.Popen[bytes]]:
    """Start the server, and wait until it answers. Without a port, take the first free one.

    Open the store first: the server itself would create or migrate it unsafely.
    """
    ports = range(DEFAULT_PORT, DEFAULT_PORT + 20) if port is None else [port]
    free = next(filter(_is_free, ports), None)
    if free is None:
        raise InputError(f"port {ports[0]} is in use or not allowed: choose another with --port")
    # One worker and no job runner start in a third of the time, and a sixth of the memory.
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(free)]
    command += ["--workers", "1", "--no-serve-artifacts", "--uvicorn-opts", "--log-level error"]
    settings = {
        "MLFLOW_BACKEND_STORE_URI": tracking_uri(),
        "MLFLOW_REGISTRY_STORE_URI": registry_uri(),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "PYTHONWARNINGS": "ignore",  # of MLflow's own deprecations
    }
    quiet = subprocess.DEVNULL
    server = subprocess.Popen(command, env=os.environ | settings, stdin=quiet, stdout=quiet)
    try:
        while not answers(free):
            if server.poll() is not None:
                raise InputError(f"MLflow's server stopped with exit status {server.returncode}")
            time.sleep(0.1)
        write_text(port_file(), f"{free}\n")
        yield server
    finally:
        _stop(server)


def _is_free(port: int) -> bool:
    """Tell whether a server could listen on this port."""
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError):
        return False
    return port > 0


def answers(port: int) -> bool:
    """Tell whether a server on this machine is ready. MLflow's listens only once it has loaded."""
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _stop(server: subprocess.Popen[bytes]) -> None:
    """End the server and its children. `mlflow server` does not always end them itself."""
    with suppress(psutil.NoSuchProcess):
        for process in psutil.Process(server.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.terminate()
    server.terminate()
    server.wait()
