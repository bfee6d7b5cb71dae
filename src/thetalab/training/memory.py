"""Whether a training fits in memory, found before any of that memory is asked for."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from thetalab.base.arrays import Matrix, is_sparse
from thetalab.base.errors import InputError
from thetalab.network.objective import BLOCK_ROWS, block_rows
from thetalab.network.parameters import count, describe
from thetalab.training.batches import batch_rows
from thetalab.training.optimizers import OPTIMIZERS
from thetalab.training.options import TrainOptions

BUFFERS = 6  # numbers held for each unit and each row of a block: z, a, δ and temporary copies
CGROUP_LIST = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


def memory_needed(layers: Sequence[int], options: TrainOptions, X: Matrix | None = None) -> int:
    """Estimate the most bytes that a training holds at once, with its examples X."""
    rows = 0 if X is None else X.shape[0]
    block = BLOCK_ROWS if X is None else block_rows(X)
    if options.descends:
        block = max(block, batch_rows(options, rows))
    vectors = OPTIMIZERS[options.optimizer].vectors * count(layers)
    buffers = BUFFERS * block * sum(layers[1:])
    # A sparse matrix holds an index beside each value.
    inputs = 2 * X.size if X is not None and is_sparse(X) else rows * layers[0]
    data = inputs + rows * layers[-1]
    return np.dtype(options.dtype).itemsize * (options.members * (vectors + buffers) + data)


def memory_limit() -> int:
    """Find the bytes that this process may use: the machine's, or its container's if fewer."""
    return min(_limits())


def check_memory(layers: Sequence[int], options: TrainOptions, X: Matrix | None = None) -> None:
    """Refuse a training that would not fit in memory."""
    needed = memory_needed(layers, options, X)
    limit = memory_limit()
    if needed > limit:
        what = f"{options.members} of them" if options.members > 1 else "it"
        on = "" if X is None else f" on {X.shape[0]:,} examples"
        raise InputError(
            f"a {describe(layers)} network is too large. Training {what} with {options.optimizer}"
            f"{on} needs about {needed / 2**30:,.1f} GiB of memory, and there are "
            f"{limit / 2**30:,.1f}. Choose fewer hidden units (model.hidden)"
        )


def _limits() -> Iterator[int]:
    """List the machine's memory, and the limits of `ulimit -v` and of Linux's control groups."""
    yield psutil.virtual_memory().total
    if os.name == "posix":
        import resource

        soft, _ = resource.getrlimit(resource.RLIMIT_AS)
        if soft != resource.RLIM_INFINITY:
            yield soft
    for line in CGROUP_LIST.read_text().splitlines() if CGROUP_LIST.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller in ("", "memory"):  # versions 2 and 1
            own = Path(path.lstrip("/"))
            file = "memory.limit_in_bytes" if controller else "memory.max"
            for group in (own, *own.parents):
                with suppress(OSError, ValueError):  # not mounted here, or "max"
                    yield int((CGROUPS / controller / group / file).read_text())
