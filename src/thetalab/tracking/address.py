"""Where MLflow's store is, according to the project's folder and MLflow's environment variables."""

import os
import re
from pathlib import Path, PurePath
from urllib.parse import unquote

from thetalab.base.errors import InputError
from thetalab.base.paths import root

ARTIFACTS = "mlartifacts"
QUIET = {
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",  # whatever fails is raised, and we report it
}
NO_CALLS_OUTSIDE = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
_USER = re.compile(r"(?<=://)[^:/]*(?::(.*))?@", re.DOTALL)
_SECRET = re.compile(r"(?i)(?:[?&;]|%3B)\w*(?:pass|pwd|token|secret|key)\w*(?:=|%3D)([^&]*)")


def configure_mlflow() -> None:
    """Make MLflow quiet and turn off its telemetry. It reads these settings as it is imported."""
    os.environ.update(QUIET | dict(os.environ) | NO_CALLS_OUTSIDE)


def tracking_uri() -> str:
    """Return the store's address: MLFLOW_TRACKING_URI, or else the project's mlflow.db."""
    return _absolute(os.environ.get("MLFLOW_TRACKING_URI") or "sqlite:///")


def registry_uri() -> str:
    """Return the address of the model registry: MLFLOW_REGISTRY_URI, or else the store of runs."""
    return _absolute(os.environ.get("MLFLOW_REGISTRY_URI") or tracking_uri())


def _absolute(uri: str) -> str:
    """Give a SQLite address the absolute path of its file. Other addresses stay as they are."""
    path = sqlite_file(uri)
    return sqlite_uri(path) if path else uri


def database() -> Path | None:
    """Return the store's SQLite file, unless the store is a server or another database."""
    uri = os.environ.get("MLFLOW_TRACKING_URI")
    return sqlite_file(uri) if uri else root() / "mlflow.db"


def sqlite_file(uri: str) -> Path | None:
    """Return the file that a SQLite address names.

    A relative path counts from the project's root, since DVC may run a stage in a temporary copy.
    """
    if not uri.startswith("sqlite:///"):
        return None
    from sqlalchemy import make_url

    return (root() / Path(make_url(uri).database or "mlflow.db").expanduser()).resolve()


def sqlite_uri(path: PurePath) -> str:
    """Return the address of a SQLite file. SQLAlchemy's versions quote differently."""
    from sqlalchemy import URL, make_url

    uri = URL.create("sqlite", database=path.as_posix()).render_as_string()
    if make_url(uri).database != path.as_posix():
        raise InputError(f"this SQLAlchemy cannot open {path}: upgrade it, or rename the folder")
    return uri


def file_uri(path: PurePath) -> str:
    """Return a folder's address. MLflow refuses a host, so a share is file:////host/share."""
    return re.sub(r"^file://(?=[^/])", "file:////", path.as_uri())


def artifact_root() -> str | None:
    """Return where a new experiment is to keep its files. None leaves the choice to the server."""
    if not is_database(tracking_uri()):
        return None
    path = database()
    own_folder = (path.parent if path else root()) / ARTIFACTS
    return os.environ.get("MLFLOW_DEFAULT_ARTIFACT_ROOT") or file_uri(own_folder)


def is_database(uri: str) -> bool:
    """Tell whether MLflow opens this address as a SQL database."""
    return uri.startswith(("sqlite", "postgresql", "mysql", "mssql"))


def is_served() -> bool:
    """Tell whether the store is an MLflow server, which has a UI of its own."""
    return os.environ.get("MLFLOW_TRACKING_URI", "").startswith(("http://", "https://"))


def shown(uri: str | None = None) -> str:
    """Return an address without its user and password, for messages. By default, the store's."""
    path = sqlite_file(uri) if uri else database()
    if path:
        return str(path)
    return _USER.sub("", _SECRET.sub("", uri or tracking_uri())).partition("?")[0]


def without_password(message: str) -> str:
    """Hide every piece of the stores' passwords. A library that misreads one may quote any."""
    secrets = []
    for variable in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
        uri = os.environ.get(variable, "")
        secrets += _SECRET.findall(uri) + _USER.findall(_SECRET.sub("", uri))
    text = "/".join(secrets)
    pieces = set(re.findall(r"[^\W_]+", f"{text}/{unquote(text)}"))
    for piece in sorted(pieces, key=len, reverse=True):
        pattern = piece if len(piece) > 2 else rf"\b{piece}\b"
        message = re.sub(pattern, "***", message, flags=re.IGNORECASE)
    return message
