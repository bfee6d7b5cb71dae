"""Text for the terminal, and progress bars on standard error."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from thetalab.base.errors import log

Show = Callable[[int, int, str], None]
"""Takes the amount done, the total and a note."""


def printable(text: str) -> str:
    """Escape control characters, so that a class or file name cannot steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


@contextmanager
def bar(title: str) -> Iterator[Show]:
    """Yield a function that shows a progress bar. It shows only where thetalab's log does."""
    from rich import progress
    from rich.console import Console

    shown = progress.Progress(
        title,
        progress.BarColumn(24),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=Console(stderr=True, soft_wrap=True),
        refresh_per_second=4,  # each refresh takes time from the training
        disable=not log.isEnabledFor(logging.INFO),
    )
    task = shown.add_task("")

    def show(done: int, total: int, note: str) -> None:
        shown.update(task, completed=done, total=total, description=printable(note))
        shown.start()  # only now, so that refused input shows no bar

    try:
        yield show
    finally:
        if shown.live.is_started:
            shown.stop()
