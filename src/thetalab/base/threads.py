"""Running pieces of work on several threads, with BLAS held to one thread within each.

BLAS's own threads speed up only matrix products, and their number changes the rounding. Here the
results come back in order, so their sum is the same on any number of threads.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController, threadpool_limits

T = TypeVar("T")
R = TypeVar("R")


class _Blas:
    """The BLAS libraries, and a count of the callers that hold them to one thread.

    The limit applies to the whole process, so only the last caller to finish may lift it.
    """

    def __init__(self) -> None:
        self.libraries = ThreadpoolController().select(user_api="blas")
        self.lock = threading.Lock()
        self.limit = ExitStack()
        self.users = 0
        self.threads = 0
        self.fallback_threads = os.cpu_count() or 1
        """How many threads to use if BLAS cannot say, as is the case with Apple's Accelerate."""


_blas = cache(_Blas)


@contextmanager
def borrow_blas_threads() -> Iterator[int]:
    """Hold BLAS to one thread, and give the number that it was allowed before."""
    blas = _blas()
    with blas.lock:
        if not blas.users:
            allowed = [library.num_threads for library in blas.libraries.lib_controllers]
            blas.threads = min(allowed, default=blas.fallback_threads)
            blas.limit.enter_context(blas.libraries.limit(limits=1))
        blas.users += 1
    try:
        yield blas.threads
    finally:
        with blas.lock:
            blas.users -= 1
            if not blas.users:
                blas.limit.close()


@contextmanager
def limited_to(threads: int) -> Iterator[None]:
    """Limit this process to so many threads, as a worker that shares the machine must."""
    blas = _blas()
    before = blas.fallback_threads
    blas.fallback_threads = threads
    try:
        with threadpool_limits(threads):
            yield
    finally:
        blas.fallback_threads = before


def in_threads(
    function: Callable[[T], R], items: Sequence[T], is_worth_it: bool = True
) -> Iterator[R]:
    """Map a function over items, on as many threads as BLAS was allowed.

    A call from within one of those threads stays on that thread.
    """
    with borrow_blas_threads() as allowed:
        is_within = threading.current_thread().name.startswith(__name__)
        is_shared = is_worth_it and min(allowed, len(items)) > 1 and not is_within
        yield from (_pool(allowed, os.getpid()).map if is_shared else map)(function, items)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Return this process's pool. A forked child needs its own, as it inherits no threads."""
    return ThreadPoolExecutor(threads, __name__)
