"""Where jobs run: in processes on this machine, or on an existing Ray cluster."""

import ipaddress
import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from dataclasses import replace
from multiprocessing import resource_tracker
from typing import TYPE_CHECKING, Any

from thetalab.base.errors import InputError

if TYPE_CHECKING:  # a worker sets itself up before NumPy loads
    from thetalab.sweep.job import Finished, Job
    from thetalab.sweep.plan import Trial

RETRIES = 2  # a trial that kills its node must not go on to kill them all
LOOK_EVERY = 5  # seconds between two checks that the cluster still has a node


class LocalWorkers:
    """Processes on this machine.

    Each slot has a pool of its own, since a pool gives up all its tasks when one worker dies.
    """

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self._pools: dict[int, ProcessPoolExecutor] = {}
        self._lock = threading.Lock()
        self._is_closed = False

    def start(self, busy: int) -> None:
        """Start so many workers, which share the cores. Call it before any other thread works.

        A process dies as it starts if another thread sets an environment variable just then.
        """
        from joblib import cpu_count  # which knows of containers' limits

        self._threads = max(1, cpu_count() // max(busy, 1))
        self._pools |= {slot: _pool() for slot in range(busy) if slot not in self._pools}

    def run(self, slot: int, job: "Job", trial: "Trial") -> "Finished | str":
        """Run a job in one slot, and wait for its result or for the cause of its failure."""
        from thetalab.runs.checkpoints import Checkpoint
        from thetalab.sweep.job import run_job

        job = replace(job, threads=self._threads, checkpoint=Checkpoint(trial.path, trial.config))
        try:
            return self._pools[slot].submit(run_job, job, trial.source).result()
        except BrokenProcessPool:
            with self._lock:
                if not self._is_closed:
                    self._pools[slot] = _pool()
            return "its worker died. The system may have ended it for want of memory"

    def close(self) -> None:
        """End the workers at once, even in the middle of a trial."""
        with self._lock:
            self._is_closed = True
            for process in multiprocessing.active_children():
                process.kill()


def _pool() -> ProcessPoolExecutor:
    """Start one worker."""
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _set_up)
    with ExitStack() as stack:
        # A child inherits the blocked signals, so Ctrl-C cannot reach it while Python starts.
        if sys.platform != "win32":
            resource_tracker.ensure_running()  # starting it later would unblock Ctrl-C again
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        pool.submit(int)  # the first task starts the process
    return pool


def _set_up() -> None:
    """Prepare a new worker. The driver alone answers Ctrl-C."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Apple's Accelerate reads this once, as NumPy loads it. Our own threads use the worker's share.
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
    threading.Thread(target=_end_with_driver, daemon=True).start()


def _end_with_driver() -> None:
    """End this worker when the driver ends. A driver that is killed outright cannot stop it."""
    if driver := multiprocessing.parent_process():
        driver.join()
        os._exit(1)


class RayWorkers:
    """Tasks on an existing Ray cluster."""

    def __init__(self, address: str, jobs: int | None) -> None:
        from thetalab.sweep.job import run_job

        self._ray = ray = _connect(address)
        self._cores = int(ray.cluster_resources().get("CPU", 0))
        self.slots = jobs or max(1, self._cores)
        self._task = ray.remote(num_cpus=1, max_retries=RETRIES)(run_job)
        self._shipped: dict[object, Any] = {}
        self._lock = threading.Lock()

    def start(self, busy: int) -> None:
        """The cluster's workers are running already."""

    def run(self, slot: int, job: "Job", trial: "Trial") -> "Finished | str":
        """Run a job on any node, and wait for its result or for the cause of its failure."""
        from thetalab.runs.addresses import lasting_model_file

        ray = self._ray
        weights = trial.config.train.initial_weights
        with self._lock:
            if trial.source not in self._shipped:
                self._shipped[trial.source] = ray.put(trial.data)
        job = replace(job, weights=lasting_model_file(weights).read_bytes() if weights else None)
        result = self._task.remote(job, self._shipped[trial.source])
        while not ray.wait([result], timeout=LOOK_EVERY)[0]:
            if self._cores and not ray.cluster_resources().get("CPU"):
                ray.cancel(result)
                return "its worker died, and the cluster has no other node with a CPU"
        try:
            finished: Finished | str = ray.get(result)
        except ray.exceptions.RayError as error:
            cause = f"{type(error).__name__}: {str(error).strip()[-300:]}"
            return f"its worker died or failed ({cause})"
        return finished

    def close(self) -> None:
        """Ray ends this driver's tasks when the process exits."""


Workers = LocalWorkers | RayWorkers


def _connect(address: str) -> Any:
    """Join the cluster at this address, and return the module `ray`."""
    if address != "auto" and _is_on_this_machine(address):
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # skips a probe of the outside
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
    try:
        import ray
    except ModuleNotFoundError:
        raise InputError("sweep.ray needs the extra `ray`: pip install ray") from None
    ours = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise InputError(f"sweep.ray: cannot join the cluster at {address}: {error}") from None
    except SystemExit:  # from the handler of SIGTERM that Ray puts in place of ours
        raise KeyboardInterrupt from None
    finally:
        signal.signal(signal.SIGTERM, ours)
    return ray


def _is_on_this_machine(address: str) -> bool:
    """Tell whether the head node is local. Refuse a silent address, which Ray would long retry."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal():
        raise InputError(f"sweep.ray must be auto, or the head node's HOST:PORT, not {address!r}")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), timeout=5) as connection:
            return ipaddress.ip_address(connection.getpeername()[0]).is_loopback
    except (OSError, OverflowError) as error:
        raise InputError(f"sweep.ray: no cluster answers at {address} ({error})") from None
