"""The queue of records in outputs/pending.

Every record goes to disk first and to MLflow second, so that no crash or outage loses one.
"""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from thetalab.base.errors import InputError, causes, log
from thetalab.base.files import replacing, write_text
from thetalab.base.paths import outputs
from thetalab.base.processes import holding
from thetalab.tracking import address
from thetalab.tracking.record import Artifacts, DamagedError, Record

if TYPE_CHECKING:
    from thetalab.tracking.store import Store

MAX_WARNINGS = 3  # a full disk under the artifacts fails each record in turn

Ids = tuple[str, str]
"""The ids of an experiment and of a run in it."""


def latest_file() -> Path:
    """Return the file that holds the key of the run or sweep that this project finished last."""
    return outputs() / "latest-run"


class Outbox:
    """Logs records in order. Those that cannot be logged now wait for the next command."""

    def __init__(self) -> None:
        self._folder = outputs() / "pending"
        self.store: Store | None = None
        self._unreachable = False
        self._refused: set[Path] = set()

    def send(self, record: Record, artifacts: Artifacts) -> None:
        """Log this record, after any that are waiting. An outage gets one warning."""
        self.post(record, artifacts)
        if not self._unreachable:
            self.flush()

    def post(self, record: Record, artifacts: Artifacts) -> None:
        """Put a record in the queue, without opening the store."""
        record.save(self._next_place(), artifacts)
        if record.status == "FINISHED" and not record.parent_key:
            write_text(latest_file(), record.key)

    def post_saved(self, folder: Path) -> None:
        """Put a copy of a saved record in the queue."""
        with replacing(self._next_place()) as temporary:
            shutil.copytree(folder, temporary, copy_function=shutil.copyfile)

    def _next_place(self) -> Path:
        """Name the next record's folder by a number, since a clock can repeat or go back."""
        last = max((int(path.name.partition("-")[0]) for path in self.waiting()), default=0)
        return self._folder / f"{last + 1:019}-{uuid.uuid4().hex[:8]}"

    def waiting(self) -> list[Path]:
        """List the folders of the records in the queue, the oldest first."""
        return sorted(self._folder.glob(f"{'[0-9]' * 19}-*"))

    def open(self) -> "Store":
        """Open the store or, if it is open, check that it is still there."""
        if self.store is None:
            address.configure_mlflow()
            from thetalab.tracking.store import Store

            self.store = Store()
        else:
            self.store.check()
        return self.store

    def flush(self) -> bool:
        """Log the records that are waiting. Return False if the store is out of reach."""
        try:
            store = self.open()
            with holding(outputs() / "pending.lock", "logging its runs"):
                for folder in self.waiting():
                    if folder not in self._refused:
                        self._deliver(store, folder)
            self._unreachable = False
        except Exception as error:  # from MLflow, requests, SQLAlchemy or an artifact store
            if not self._unreachable:
                log.warning(
                    "Cannot reach or write to MLflow at %s (%s). "
                    "The results are kept in %s, and the next run will log them.",
                    *(address.shown(), cause_of(error), self._folder),
                )
            self._unreachable = True
        return not self._unreachable

    def show(self, record: Record) -> None:
        """Log the progress of a run under way. If that fails, the record is dropped."""
        if self.store and not self._unreachable:
            from thetalab.tracking.log import log_record

            with suppress(Exception):
                self.store.check()
                log_record(self.store, record, None)

    def find(self, key: str) -> Ids | None:
        """Find the run of the record with this key, unless that record is still waiting."""
        with suppress(Exception):  # the store has only just gone, and nothing but a link is lost
            if self.store and not self._unreachable and (run := self.store.find(key)):
                return self.store.experiment_id, run.info.run_id
        return None

    def _deliver(self, store: "Store", folder: Path) -> None:
        """Log one record and remove it. If the store refuses only this one, the others go on."""
        from thetalab.tracking.log import log_record

        try:
            log_record(store, Record.load(folder), folder / "artifacts")
            shutil.rmtree(folder.rename(folder.with_name(f".{folder.name}")), ignore_errors=True)
        except DamagedError as error:
            aside = folder.rename(folder.with_name(f"damaged-{folder.name}"))
            log.warning(
                "A waiting record is damaged (%s), so it has been moved to %s", error, aside
            )
        except Exception as error:
            cause = cause_of(error)
            store.check()
            self._refused.add(folder)
            if len(self._refused) <= MAX_WARNINGS:
                log.warning("MLflow refused a run (%s). It stays in %s for later", cause, folder)


@contextmanager
def opened(create: bool = False) -> Iterator["Store"]:
    """Open the store and log what is waiting. Any error in the block becomes an `InputError`."""
    outbox = Outbox()
    path = address.database()
    if path and not (create or path.exists() or outbox.waiting()):
        raise InputError(f"no run has been logged here: {path} does not exist")
    try:
        store = outbox.open()
        outbox.flush()
        yield store
    except InputError:
        raise
    except Exception as error:  # from MLflow, requests, SQLAlchemy or an artifact store
        raise InputError(f"MLflow at {address.shown()}: {cause_of(error)}") from None


def cause_of(error: BaseException) -> str:
    """Describe the first cause of an error in one short line, without any password."""
    if isinstance(error, InputError):
        return str(error)
    *_, first = causes(error)
    if isinstance(first, KeyboardInterrupt):  # which some library has wrapped
        raise first
    return address.without_password(" ".join(str(first).split()))[:300] or type(first).__name__
