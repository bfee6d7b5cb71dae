"""Giving a database the tables that the installed MLflow expects, without putting it at risk.

MLflow creates and migrates its tables in place, and an interruption leaves them broken. So a
SQLite store is migrated as a copy, and any other database is left to its administrator.
"""

import glob
import shutil
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

import mlflow.db
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from thetalab.base.errors import InputError, log
from thetalab.base.files import TEMPORARY, replacing
from thetalab.tracking.address import sqlite_file
from thetalab.tracking.reach import connect

MIGRATIONS = Path(mlflow.__file__).parent / "store" / "db_migrations"


def bring_up_to_date(uri: str) -> None:
    """Create or migrate a SQLite store. Refuse any other database that needs a migration."""
    path = sqlite_file(uri)
    if path and not (path.exists() and path.stat().st_size):
        return _migrate(path)
    if not _is_outdated(uri):
        return
    if not path:
        raise InputError(
            f"the database has the tables of an MLflow older than {mlflow.__version__}. Install "
            "the version that its other users have, or back it up and run `mlflow db upgrade` on it"
        )
    kept = path.with_name(f"{path.name}.before-{mlflow.__version__}")
    with replacing(kept) as temporary:
        shutil.copy(path, temporary)
    _migrate(path)
    log.warning(
        f"{path} has been migrated to MLflow {mlflow.__version__}, and older versions cannot open "
        f"it now. The file as it was is kept as {kept.name}"
    )


def _is_outdated(uri: str) -> bool:
    """Whether an older MLflow made the tables. Those of a newer MLflow are refused."""
    with connect(uri) as connection:
        revision = MigrationContext.configure(connection).get_current_revision()
    newest, *older = [step.revision for step in ScriptDirectory(MIGRATIONS).walk_revisions()]
    if revision not in (None, newest, *older):
        raise InputError(
            f"the database was written by an MLflow newer than the installed {mlflow.__version__}. "
            "Run `pip install --upgrade mlflow`, or go back to the file mlflow.db.before-VERSION "
            "that thetalab keeps when it migrates a store"
        )
    return revision in older


def _migrate(path: Path) -> None:
    """Run MLflow's migrations on a copy of the file, if there is one, and then replace the file.

    The copy is in memory, since the migrations would wait for the disk a thousand times.
    """
    for remains in path.parent.glob(f"{TEMPORARY}{glob.escape(path.name)}*"):
        remains.unlink()
    name = f"file:{uuid.uuid4().hex}?mode=memory&cache=shared"
    with closing(sqlite3.connect(name, uri=True)) as memory, replacing(path) as temporary:
        if path.exists():
            with closing(sqlite3.connect(path)) as old:
                old.backup(memory)
        mlflow.db.commands(["upgrade", f"sqlite:///{name}&uri=true"], standalone_mode=False)
        mlflow.MlflowClient(f"sqlite:///{name}&uri=true")  # which adds the default experiment
        with closing(sqlite3.connect(temporary)) as new:
            memory.backup(new)
        if path.exists():
            shutil.copymode(path, temporary)
