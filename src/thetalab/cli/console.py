"""Results on standard output, messages on standard error, and errors as exit statuses."""

import atexit
import errno
import gc
import io
import logging
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import TYPE_CHECKING, NoReturn, TextIO

from thetalab.base.csv_files import csv_text
from thetalab.base.errors import GradientCheckError, InputError, log
from thetalab.base.progress import printable
from thetalab.cli.interrupts import STATUS, interruptible

if TYPE_CHECKING:
    from thetalab.report.tables import Row

A_RUN = "a results folder, an MLflow run's id, a DVC experiment's name or models:/NAME@ALIAS"
A_MODEL = f"a model.npz, a .mat of Thetas, {A_RUN}"
FORCE = "replace files there that thetalab did not write"
FREE_SOME = ". Free some space, as `thetalab clean` does, and run the command again"
ADVICE: dict[int | None, str] = {
    errno.ENOSPC: FREE_SOME,
    errno.EDQUOT: FREE_SOME,
    # Windows gives this error for a file that is in use, too.
    errno.EACCES: ". Check its permissions, and close it if Excel or another program has it open",
}


def say(text: str, file: TextIO | None = None) -> None:
    """Print a line, with any control characters escaped."""
    print(printable(text), file=file, flush=True)


def print_table(table: "list[Row]", file: TextIO | None = None) -> None:
    """Print a table, under the headings of its first row."""
    import rich.table
    from rich import box
    from rich.console import Console

    shown = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, name in enumerate(table[0] if table else ()):
        shown.add_column(printable(name), justify="right" if place else "left", overflow="fold")
    for row in table:
        shown.add_row(*map(printable, row.values()))
    console = Console(file=file, markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 1000
    console.print(shown)


def print_csv(rows: Iterable[Iterable[object]]) -> None:
    """Print rows as CSV, a thousand at a time."""
    rows = iter(rows)
    while text := csv_text(islice(rows, 1000)):
        sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
    sys.stdout.flush()


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        say(prefix + record.getMessage(), sys.stderr)


@contextmanager
def reporting() -> Iterator[None]:
    """Show what thetalab logs, and end on a user's error with a message and no traceback."""
    # By default, a quarter of the time that libraries take to load goes on collecting garbage.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    log.handlers = [_Messages()]
    log.propagate = False
    log.setLevel(logging.INFO)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would give a pipe its ANSI code page
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        with interruptible():
            try:
                yield
            finally:
                sys.stdout.flush()  # where a full disk can still be reported
    except KeyboardInterrupt:
        _end("Interrupted. The same command carries on from here.", STATUS)
    except BrokenPipeError:  # as after `| head`
        _drop_output()
    except InputError as error:
        _end(f"Error: {error}", 2)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _end(f"Error: {where}{error.strerror or error}{ADVICE.get(error.errno, '')}", 2)
    except MemoryError:
        _end("Error: this machine's memory is too small: lower model.hidden, or use less data", 2)
    except GradientCheckError as error:
        _end(f"Error: {error}", 1)


def _end(message: str, status: int) -> NoReturn:
    """Print a last message and exit, even if the disk is too full for any output."""
    with suppress(OSError):
        say(message, sys.stderr)
    try:
        sys.stdout.flush()
    except OSError:
        _drop_output()
    sys.exit(status)


def _drop_output() -> None:
    """Discard the rest of standard output, or Python would try to write it again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
