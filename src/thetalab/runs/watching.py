"""Showing a long training as it goes: in live.html, in costs.csv, and as a run in MLflow."""

import base64
import time
from contextlib import suppress
from typing import Self

from thetalab.base.errors import log
from thetalab.base.files import remove, write_text
from thetalab.base.ownership import record
from thetalab.config.schema import Config
from thetalab.figures.canvas import png_of
from thetalab.figures.scores import draw_costs
from thetalab.runs.fitted import write_costs
from thetalab.runs.folder import LIVE_PAGE, Curves, RunFolder
from thetalab.runs.prepared import Prepared
from thetalab.runs.progress import Progress
from thetalab.runs.records import so_far, started_alone
from thetalab.tracking.live import EVERY, LiveRun
from thetalab.tracking.record import status_after

WORTH_WATCHING = 4.0  # seconds: a shorter training would be over before MLflow had loaded
REDRAW = 2.0  # seconds between two drawings of the page, at least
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


class Watcher:
    """Shows one training. Call it after each iteration, within a `with` block."""

    def __init__(self, config: Config, data: Prepared, folder: RunFolder) -> None:
        self._config = config
        self._data = data
        self._folder = folder
        self._run: LiveRun | None = None
        self._drawn: Progress | None = None
        self._next_log = time.monotonic() + EVERY
        self._next_drawing = time.monotonic() + config.train.checkpoint_seconds

    def __enter__(self) -> Self:
        remove(self._folder / LIVE_PAGE)
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """Show how the training ended."""
        status = status_after(error) if error else None
        if self._drawn:
            self._draw(self._drawn.curves(), ENDINGS[status])
        if self._run:
            self._run.end(status)

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        if now > self._next_log:
            self._next_log = now + EVERY
            self._log(progress)
        if now >= self._next_drawing:
            if self._drawn is None:
                page = (self._folder / LIVE_PAGE).resolve().as_uri()
                log.info("Watch the cost curve at %s", page)
            self._drawn = progress
            interval = max(REDRAW, self._config.train.checkpoint_seconds)
            patience = 10 + 3 * (interval + progress.pace)
            script = WHILE_TRAINING.format(expires=1000 * (time.time() + patience))
            self._draw(progress.curves(), "Training", script)
            self._next_drawing = time.monotonic() + interval

    def _log(self, progress: Progress) -> None:
        """Send the curves to MLflow, if enough of the training is left to make that worthwhile."""
        curves = progress.curves()
        if self._run:
            self._run.record = so_far(self._run.record, curves)
        elif progress.pace * self._config.train.max_iter - progress.seconds > WORTH_WATCHING:
            self._run = LiveRun(so_far(started_alone(self._config, self._data.about), curves))

    def _draw(self, curves: Curves, state: str, script: str = "") -> None:
        """Write the page, and costs.csv unless that file belongs to an earlier model."""
        costs = curves["cost"]
        picture = png_of(draw_costs(None, costs, curves["validation_cost"]))
        encoded = base64.b64encode(picture).decode()
        page = PAGE.format(state=state, iteration=len(costs), cost=costs[-1], picture=encoded)
        folder = self._folder
        with suppress(OSError):  # watching must never end a training
            record(folder.path, {LIVE_PAGE: []})
            write_text(folder / LIVE_PAGE, page + script)
            if not folder.model.exists():
                record(folder.path, {"costs.csv": []})
                write_costs(folder.costs, curves)
