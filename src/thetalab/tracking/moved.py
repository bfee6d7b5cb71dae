"""Following a SQLite store whose folder has moved. MLflow keeps absolute paths in it.

MLflow has no public interface for this, so this is the one place that writes to its tables. If they
have changed, earlier runs' files are not found, and nothing else is lost.
"""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from thetalab.base.errors import log
from thetalab.tracking.address import ARTIFACTS, file_uri

LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def follow_move(database: Path, locations: Iterable[str]) -> None:
    """Point the experiments that look for mlartifacts/ elsewhere at the one beside the database."""
    folder = database.parent / ARTIFACTS
    if not folder.is_dir():
        return
    for old in set(locations) - {file_uri(folder)}:
        if old.startswith("file:") and old.endswith(f"/{ARTIFACTS}"):
            _replace_location(database, old, file_uri(folder))


def _replace_location(database: Path, old: str, new: str) -> None:
    try:
        with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
            # Some versions of Python drop two of a network share's slashes as MLflow joins paths.
            for spelling in {old, old.replace("file:////", "file://")}:
                for table, column in LOCATIONS:
                    connection.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                        f"WHERE instr({column} || '/', :old || '/') = 1",
                        {"old": spelling, "new": new},
                    )
    except sqlite3.Error as error:
        log.warning("%s still looks for its runs' files in %s (%s)", database, old, error)
