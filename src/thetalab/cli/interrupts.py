"""Ctrl-C and SIGTERM, which end a command wherever it happens to be.

Both raise KeyboardInterrupt. Python drops an exception that is raised in a finaliser, and some
libraries catch everything. So it is raised again until it is seen to be on its way out, and a
command that still lingers is ended outright.
"""

import _thread
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from thetalab.base.errors import causes

STATUS = 130
AGAIN_AFTER = 0.25  # seconds
GRACE = 15  # seconds for tidying up, such as marking a run KILLED


class _Stop:
    """A command's request to stop: whether a signal has made one, and whether it is over."""

    def __init__(self) -> None:
        self.is_asked = False
        self.is_over = False

    def on_signal(self, number: int, frame: object) -> None:
        if not self.is_asked:
            self.is_asked = True
            logging.disable()  # SQLAlchemy, for one, logs a traceback when it is cut short
            sys.unraisablehook = lambda dropped: None  # and Python prints one from a finaliser
            _thread.start_new_thread(self._insist, ())  # threading's locks may be held just now
        is_leaving = any(isinstance(e, KeyboardInterrupt) for e in causes(sys.exception()))
        # Only a second Ctrl-C cuts the tidying short.
        if not self.is_over and (number == signal.SIGINT or not is_leaving):
            raise KeyboardInterrupt

    def _insist(self) -> None:
        """Repeat the interruption until the command has ended, and at last end the process."""
        for _ in range(round(GRACE / AGAIN_AFTER)):
            time.sleep(AGAIN_AFTER)
            if not self.is_over:
                interrupt()
        os._exit(STATUS)


def interrupt() -> None:
    """Interrupt the main thread from another one, as SIGTERM would."""
    if sys.platform == "win32":
        _thread.interrupt_main(signal.SIGTERM)
    else:  # a real signal also ends a wait for a lock
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


@contextmanager
def interruptible() -> Iterator[None]:
    """Make sure that a signal ends the block with KeyboardInterrupt."""
    stop = _Stop()
    numbers = [signal.SIGTERM]
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as it is for a script's background job
        numbers.append(signal.SIGINT)
    if sys.platform == "win32":
        numbers.append(signal.SIGBREAK)

    before = {number: signal.signal(number, stop.on_signal) for number in numbers}
    try:
        yield
    except Exception as error:
        if stop.is_asked:  # an import or a library has made another error of it
            raise KeyboardInterrupt from error
        raise
    finally:
        stop.is_over = True
        if not stop.is_asked:
            for number, handler in before.items():
                signal.signal(number, handler)
