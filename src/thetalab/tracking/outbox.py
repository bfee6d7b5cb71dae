"""Every record goes to disk first and to MLflow second, so no crash or outage loses one."""

import logging
import os
import shutil
import time
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from thetalab.project import outputs
from thetalab.tracking.location import shown, tracking_uri, without_password
from thetalab.tracking.record import Record

if TYPE_CHECKING:
    from thetalab.tracking.store import Store

log = logging.getLogger(__name__)


class Outbox:
    def __init__(self) -> None:
        self._folder = outputs() / "pending"
        self._store: Store | None = None
        self._unreachable = False

    def send(self, record: Record, artifacts: dict[str, Path]) -> None:
        """Log this record, after any that are waiting. Of an outage, warn once and carry on."""
        record.save(self._folder / f"{time.time_ns()}-{os.getpid()}", artifacts)
        if not self._unreachable:
            self.flush()

    def flush(self) -> None:
        try:
            with FileLock(outputs() / "pending.lock"):
                self._deliver()
            self._unreachable = False
        except Exception as error:  # from MLflow, requests, SQLAlchemy or an artifact store
            if not self._unreachable:
                log.warning(
                    "Cannot reach or write to MLflow at %s (%s). "
                    "The results are kept in %s, and the next run will log them.",
                    *(shown(tracking_uri()), _cause(error), self._folder),
                )
            self._unreachable = True

    def find(self, *keys: str) -> tuple[str, list[str]] | None:
        """The experiment's id and the runs' ids, unless the records are still waiting."""
        if self._unreachable or self._store is None:
            return None
        runs = [self._store.find(key) for key in keys]
        return self._store.experiment_id, [run.info.run_id for run in runs if run]

    def _deliver(self) -> None:
        from thetalab.tracking.runs import log_record
        from thetalab.tracking.store import Store

        self._store = self._store or Store()
        for folder in sorted(self._folder.glob("[0-9]*")):
            if (folder / "record.json").exists():
                log_record(self._store, Record.load(folder), folder / "artifacts")
                (folder / "record.json").unlink()  # one step, whereas rmtree can be cut short
            shutil.rmtree(folder)


def _cause(error: BaseException) -> str:
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return without_password(" ".join(str(error).split()))[:300] or type(error).__name__
