"""Progress bars, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from thetalab.cli.console import printable

if TYPE_CHECKING:
    from thetalab.training.train import Iteration


@contextmanager
def bar(title: str) -> Iterator[Callable[[int, int, str], None]]:
    """Gives a function of the amount done, the total and a note."""
    columns = title, BarColumn(24), MofNCompleteColumn(), TimeElapsedColumn()
    note = TextColumn("{task.description}", markup=False)
    progress = Progress(*columns, note, console=Console(stderr=True, soft_wrap=True))
    task = progress.add_task("")

    def show(done: int, total: int, text: str) -> None:
        progress.update(task, completed=done, total=total, description=printable(text))
        progress.start()  # only now, so that refused input shows no bar

    try:
        yield show
    finally:
        if progress.live.is_started:
            progress.stop()


@contextmanager
def training_bar(max_iter: int) -> Iterator[Callable[["Iteration"], None]]:
    with bar("Training") as show:
        yield lambda step: show(step.iteration, max_iter, f"cost {step.cost:.4f}")
