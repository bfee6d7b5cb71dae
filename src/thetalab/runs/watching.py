"""Showing a long training as it goes: in live.html, in costs.csv, and as a run in MLflow."""

import base64
import io
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from thetalab.base.errors import log
from thetalab.base.files import remove, write_text
from thetalab.base.ownership import Manifest
from thetalab.config.schema import Config
from thetalab.figures.scores import draw_costs
from thetalab.runs.fitted import write_costs
from thetalab.runs.fitting import Progress, Watch
from thetalab.runs.folder import LIVE_PAGE, Curves, RunFolder
from thetalab.runs.prepared import Prepared
from thetalab.runs.records import so_far, started_alone
from thetalab.tracking.live import EVERY, LiveRun
from thetalab.tracking.record import status_after

WORTH_WATCHING = 4.0  # seconds: a shorter training would be over before MLflow had loaded
REDRAW = 2.0  # seconds between two drawings of the page, at least
TRAINING = "Training"
ENDINGS = {None: "Finished", "KILLED": "Interrupted", "FAILED": "Failed"}
PAGE = """<!doctype html>
<meta charset="utf-8"><title>thetalab: cost {cost:.4g}</title>
<h2 style="font-family: sans-serif"><span id="state">{state}</span>
at iteration {iteration}: cost {cost:.6g}</h2>
<img alt="The cost curve" src="data:image/png;base64,{picture}">
"""
# A training that is killed outright cannot say so, and then the page has to notice by itself.
WHILE_TRAINING = """<meta http-equiv="refresh" content="3">
<script>if (Date.now() > {expires:.0f}) state.textContent = "Stopped"</script>
"""


@contextmanager
def watching(config: Config, data: Prepared, folder: RunFolder) -> Iterator[Watch]:
    """Yield the function to call after each iteration, and at the end show how training ended."""
    remove(folder / LIVE_PAGE)
    watcher = _Watcher(config, data, folder)
    status = None
    try:
        yield watcher.watch
    except BaseException as error:
        status = status_after(error)
        raise
    finally:
        watcher.end(status)


class _Watcher:
    def __init__(self, config: Config, data: Prepared, folder: RunFolder) -> None:
        self._config = config
        self._data = data
        self._folder = folder
        self._began = time.monotonic()
        self._iterations = 0
        self._run: LiveRun | None = None
        self._next_log = self._began + EVERY
        self._drawn: Progress | None = None
        self._next_drawing = self._began + config.train.checkpoint_seconds

    def watch(self, progress: Progress) -> None:
        self._iterations += 1
        now = time.monotonic()
        if now > self._next_log:
            self._next_log = now + EVERY
            self._log(progress.curves(), (now - self._began) / self._iterations)
        if now >= self._next_drawing:
            if self._drawn is None:
                page = (self._folder / LIVE_PAGE).resolve().as_uri()
                log.info("Watch the cost curve at %s", page)
            self._drawn = progress
            interval = max(REDRAW, self._config.train.checkpoint_seconds)
            self._draw(progress.curves(), TRAINING, interval)
            self._next_drawing = time.monotonic() + interval

    def end(self, status: str | None) -> None:
        if self._drawn:
            self._draw(self._drawn.curves(), ENDINGS[status], 0)
        if self._run:
            self._run.end(status)

    def _log(self, curves: Curves, seconds_each: float) -> None:
        """Send the curves to MLflow, if enough of the training is left to make that worthwhile."""
        iterations_left = self._config.train.max_iter - len(curves["cost"])
        if self._run:
            self._run.record = so_far(self._run.record, curves)
        elif seconds_each * iterations_left > WORTH_WATCHING:
            self._run = LiveRun(so_far(started_alone(self._config, self._data.about), curves))

    def _draw(self, curves: Curves, state: str, interval: float) -> None:
        """Write the page. `interval` is the number of seconds until it will be written again."""
        costs = curves["cost"]
        picture = io.BytesIO()
        draw_costs(None, costs, curves["validation_cost"]).figure.savefig(picture)
        encoded = base64.b64encode(picture.getvalue()).decode()
        page = PAGE.format(state=state, iteration=len(costs), cost=costs[-1], picture=encoded)
        if state == TRAINING:
            patience = 10 + 3 * (interval + np.ptp(curves["time"][-2:]))
            page += WHILE_TRAINING.format(expires=1000 * (time.time() + patience))

        folder = self._folder
        with suppress(OSError):  # watching must never end a training
            Manifest(folder.path).expect([LIVE_PAGE])
            write_text(folder / LIVE_PAGE, page)
            if not folder.model.exists():  # or else costs.csv belongs to that earlier model
                Manifest(folder.path).expect([folder.costs.name])
                write_costs(folder.costs, curves)
