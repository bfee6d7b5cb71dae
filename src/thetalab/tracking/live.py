"""Showing a training in MLflow while it runs."""

import threading
from contextlib import suppress
from dataclasses import replace

from thetalab.base.errors import log
from thetalab.tracking.links import run_page, shown_link
from thetalab.tracking.outbox import Outbox
from thetalab.tracking.record import Record

EVERY = 1.0  # seconds between looks at the record
FAREWELL = 2.0  # seconds to wait, after Ctrl-C, for the run to show as KILLED


class LiveRun(threading.Thread):
    """A thread that logs its `record` whenever that is replaced, so that training never waits."""

    def __init__(self, record: Record) -> None:
        super().__init__(daemon=True)
        self.record = record
        self._ended = threading.Event()
        self.start()

    def run(self) -> None:
        outbox = Outbox()
        if not outbox.flush():
            return
        shown = self.record
        outbox.show(shown)
        if ids := outbox.find(shown.key):
            log.info("Watch it in MLflow: %s", shown_link(run_page(*ids, "model-metrics")))
        while not self._ended.wait(EVERY):
            if self.record is not shown:
                shown = self.record
                outbox.show(shown)
        outbox.flush()

    def end(self, status: str | None) -> None:
        """Stop the thread. With no status the run stays RUNNING, until `track` adds the results."""
        if status:
            with suppress(OSError):
                Outbox().post(replace(self.record, status=status), {})
        self._ended.set()
        self.join(FAREWELL if status else None)
