"""Where the store is, what MLflow is told before it loads, and its UI: links, and the server."""

import os
import re
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path, PurePath
from urllib.parse import quote, unquote, urlencode

import psutil

from thetalab.base.errors import InputError
from thetalab.base.files import outputs, root, write_text

DEFAULT_PORT = 5000
ALL_RUNS = "thetalab"  # the key of the saved view of a whole experiment
ARTIFACTS = "mlartifacts"
LOCK_PATIENCE = 3  # seconds; the UI and other runs hold the database for a few hundredths
QUIET = {
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",  # whatever fails is raised, and we report it
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",  # the outbox retries, and makes nobody wait
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "8",
}
NO_CALLS_OUTSIDE = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
_USER = re.compile(r"(?<=://)[^:/]*(?::(.*))?@", re.DOTALL)
_SECRET = re.compile(r"(?i)(?:[?&;]|%3B)\w*(?:pass|pwd|token|secret|key)\w*(?:=|%3D)([^&]*)")
HOST = "127.0.0.1"


def configure_mlflow() -> None:
    """It reads these as it is imported."""
    os.environ.update(QUIET | dict(os.environ) | NO_CALLS_OUTSIDE)


def database() -> Path | None:
    """The SQLite file, unless MLFLOW_TRACKING_URI names a server or another database."""
    uri = os.environ.get("MLFLOW_TRACKING_URI")
    if not uri:
        return root() / "mlflow.db"
    if not uri.startswith("sqlite:///"):
        return None
    from sqlalchemy import make_url

    # From the project's root: DVC runs every stage there, or in a copy that it then deletes.
    return (root() / Path(make_url(uri).database or "mlflow.db").expanduser()).resolve()


def sqlite_uri(path: PurePath) -> str:
    """SQLAlchemy 2.1 decodes %20 in a path and 2.0 does not, so it is left to do the quoting."""
    from sqlalchemy import URL, make_url

    uri = URL.create("sqlite", database=path.as_posix()).render_as_string()
    if make_url(uri).database != path.as_posix():
        raise InputError(f"this SQLAlchemy cannot open {path}: upgrade it, or rename the folder")
    return uri


def file_uri(path: PurePath) -> str:
    """MLflow refuses a host, so a network share's goes in the path: file:////host/share."""
    return re.sub(r"^file://(?=[^/])", "file:////", path.as_uri())


def tracking_uri() -> str:
    return sqlite_uri(path) if (path := database()) else os.environ["MLFLOW_TRACKING_URI"]


def experiment_name() -> str:
    return os.environ.get("MLFLOW_EXPERIMENT_NAME") or "thetalab"


def is_served() -> bool:
    """Whether the store has a UI of its own."""
    return os.environ.get("MLFLOW_TRACKING_URI", "").startswith(("http://", "https://"))


def shown() -> str:
    """The store, for messages."""
    return str(database() or _USER.sub("", _SECRET.sub("", tracking_uri())).partition("?")[0])


def without_password(message: str) -> str:
    """A library that misreads the address may quote any piece of a password, so each is hidden."""
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    secrets = "/".join([*_SECRET.findall(uri), *_USER.findall(_SECRET.sub("", uri))])
    pieces = set(re.split(r"[\W_]+", f"{secrets}/{unquote(secrets)}")) - {""}
    for piece in sorted(pieces, key=len, reverse=True):
        message = re.sub(f"(?i){piece}" if len(piece) > 2 else rf"(?i)\b{piece}\b", "***", message)
    return message


def require_unlocked() -> None:
    """MLflow would wait in silence for a locked database, 20 seconds for each statement."""
    if (path := database()) and path.exists():
        with closing(sqlite3.connect(path, LOCK_PATIENCE, isolation_level=None)) as connection:
            connection.execute("BEGIN EXCLUSIVE")


def port_file() -> Path:
    """Holds the port that `thetalab ui` last used, for the links that other commands print."""
    return outputs() / "ui-port"


def page(path: str, **query: str) -> str:
    """A page's address within the UI. Without the workflow type, it is for language models."""
    return f"#/{path}?{urlencode(query | {'workflowType': 'machine_learning'}, safe='{}')}"


def view_page(experiment: str, view: str = ALL_RUNS, mode: str = "TABLE") -> str:
    return page(f"experiments/{experiment}/runs", viewStateShareKey=view, compareRunsMode=mode)


def run_page(experiment: str, run: str, tab: str) -> str:
    return page(f"experiments/{experiment}/runs/{run}/{tab}")


def registered_page(name: str, version: str) -> str:
    return page(f"models/{quote(name)}/versions/{version}")


def link(page: str) -> str:
    if is_served():
        return f"{shown().rstrip('/')}/{page}"
    port = port_file().read_text().strip() if port_file().exists() else ""
    return f"http://127.0.0.1:{port if port.isdecimal() else DEFAULT_PORT}/{page}"


def shown_link(page: str) -> str:
    """For a message."""
    return link(page) + ("" if is_served() else " (once `thetalab ui` runs)")


@contextmanager
def serving(port: int | None) -> Iterator[subprocess.Popen[bytes]]:
    """The server, once it answers. Without a port, on the first free one.

    Open the store first: the server itself would create it unsafely.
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
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError):
        return False
    return port > 0


def answers(port: int) -> bool:
    connection = HTTPConnection(HOST, port, timeout=2)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()


def _stop(server: subprocess.Popen[bytes]) -> None:
    """`mlflow server` runs the real server as a child, and does not always take it down."""
    with suppress(psutil.NoSuchProcess):
        for process in psutil.Process(server.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.terminate()
    server.terminate()
    server.wait()
