"""Which process a run belongs to, and whether that is still at work."""

import os
import socket
from contextlib import suppress
from functools import cache

import psutil

from thetalab.base.files import digest

CLOCK_SLACK = 2  # seconds by which a process's start may seem to move when the clock is set


@cache
def owner() -> str:
    """This process or, in a stage, the DVC that runs it and the later ones.

    A number alone may pass to another process, so the name also holds the machine and the start.
    """
    process = psutil.Process()
    with suppress(psutil.Error):
        for parent in process.parents() if "DVC_STAGE" in os.environ else ():
            process = parent
            if "DVC_STAGE" not in parent.environ():  # a shell may stand between
                break
    return f"{_machine()}:{process.pid}:{process.create_time():.0f}"


def has_ended(name: str) -> bool:
    """Of another machine's process, nobody here can say so."""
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
