"""Learning quickly whether a store can be used.

MLflow itself tries for minutes, in silence. That suits a store that is slow or busy, but not one
that is down. So thetalab asks once with short limits, and then leaves the waiting to MLflow.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

import mlflow
import sqlalchemy

from thetalab.tracking.address import is_database, sqlite_file

LOCK_PATIENCE = 3  # seconds; the UI and other runs hold the database for a few hundredths
PATIENCE = 5  # seconds for a server to answer one small question
SHORT_LIMITS = {
    "MLFLOW_HTTP_REQUEST_TIMEOUT": str(PATIENCE),
    # At once, and after two seconds, by when a limit on requests has usually lifted.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_BACKOFF_JITTER": "0",
}


def require_reachable(uri: str) -> None:
    """Raise the library's own error if the store is down, or if another program has locked it."""
    if path := sqlite_file(uri):
        if path.exists():
            connection = sqlite3.connect(path, timeout=LOCK_PATIENCE, isolation_level=None)
            with closing(connection):
                connection.execute("BEGIN EXCLUSIVE")
    elif is_database(uri):
        connect(uri).close()
    else:
        with restored_environment():
            os.environ.update(SHORT_LIMITS | dict(os.environ))
            mlflow.MlflowClient(uri, uri).search_experiments(max_results=1)


def connect(uri: str) -> sqlalchemy.Connection:
    """Connect to a database, in one short attempt."""
    option = "connect_timeout" if uri.startswith(("postgresql", "mysql")) else "timeout"
    engine = sqlalchemy.create_engine(
        uri, poolclass=sqlalchemy.NullPool, connect_args={option: PATIENCE}
    )
    return engine.connect()


@contextmanager
def restored_environment() -> Iterator[None]:
    """Undo whatever the block does to the environment variables."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
