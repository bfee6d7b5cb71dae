"""Other commands that run at the same time: waiting for their locks, and knowing if they live."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from thetalab.base.digests import digest
from thetalab.base.errors import log

CLOCK_SLACK = 2  # seconds by which a process's start may seem to move when the clock is set


@contextmanager
def holding(path: Path, doing: str) -> Iterator[None]:
    """Hold a lock, after waiting for it. The system frees a lock when its holder dies.

    `doing` tells the user what the other command is doing, if this one has to wait.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        taken = lock.acquire(timeout=1)
    except Timeout:
        log.info("Waiting for another command, which is %s", doing)
        taken = lock.acquire()
    with taken:
        yield


@cache
def owner() -> str:
    """Name this process or, in a stage, the DVC process that runs all the stages.

    A process id may be used again, so the name also holds the machine and the start time.
    """
    process = psutil.Process()
    with suppress(psutil.Error):
        for parent in process.parents() if "DVC_STAGE" in os.environ else ():
            process = parent
            if "DVC_STAGE" not in parent.environ():  # a shell may stand between
                break
    return f"{_machine()}:{process.pid}:{process.create_time():.0f}"


def has_ended(name: str) -> bool:
    """Tell whether the process that `owner` named has ended. On another machine, assume not."""
    try:
        machine, pid, started = name.split(":")
        if machine != _machine():
            return False
        process = psutil.Process(int(pid))
        is_another = abs(process.create_time() - int(started)) > CLOCK_SLACK
        return bool(is_another or process.status() == psutil.STATUS_ZOMBIE)
    except (psutil.Error, ValueError):
        return True


def _machine() -> str:
    return digest(socket.gethostname())[:8]
