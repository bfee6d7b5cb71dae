"""Handing a batch of trials to the workers, and keeping each finished one in the cache."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from queue import Empty, SimpleQueue

from thetalab.base.digests import write_checksummed
from thetalab.base.processes import holding
from thetalab.runs import cache
from thetalab.runs.checkpoints import Checkpoint
from thetalab.sweep.job import Job
from thetalab.sweep.plan import Trial, trial_code
from thetalab.sweep.ranking import Outcome
from thetalab.sweep.workers import Workers
from thetalab.tracking.live import EVERY


class Batch:
    """Trials that start to run as soon as this is made. Iterate over it for their outcomes.

    A thread feeds each worker, so slow logging in the driver holds up no training.
    """

    def __init__(self, trials: list[Trial], workers: Workers) -> None:
        self.underway: dict[int, Trial] = {}
        """The trial that each busy worker is training."""
        self._left = len(trials)
        self._workers = workers
        self._ended: SimpleQueue[Outcome | Exception] = SimpleQueue()
        self._waiting: SimpleQueue[list[Trial]] = SimpleQueue()
        paths = defaultdict(list)
        for trial in sorted(trials, key=lambda trial: trial.work):
            if cache.is_valid(trial.folder.path):
                self._ended.put(Outcome.of_finished(trial))
            else:
                paths[trial.path].append(trial)
        self.reused = self._ended.qsize()
        for path in sorted(paths.values(), key=lambda path: -path[-1].work):  # the longest first
            self._waiting.put(path)
        busy = min(workers.slots, len(paths))
        workers.start(busy)
        for slot in range(busy):
            threading.Thread(target=self._feed, args=(slot,), daemon=True).start()

    def __iter__(self) -> Iterator[Outcome | None]:
        """Yield outcomes as they come, the reused ones first. A second with none yields None."""
        while self._left:
            try:
                outcome = self._ended.get(timeout=EVERY)
            except Empty:
                yield None
                continue
            if isinstance(outcome, Exception):
                raise outcome
            self._left -= 1
            yield outcome

    def _feed(self, slot: int) -> None:
        """Keep one worker busy until no training is left."""
        try:
            while True:
                self._follow(self._waiting.get_nowait(), slot)
        except Empty:
            return
        except Exception as error:  # such as a full disk: the driver's thread raises it
            self._ended.put(error)

    def _follow(self, path: list[Trial], slot: int) -> None:
        """Run one training, which stops at the MaxIter of each of these trials in turn."""
        state = None
        for done, trial in enumerate(path):
            self.underway[slot] = trial
            job = Job(trial.config, trial.rows, trial_code(), state)
            result = self._workers.run(slot, job, trial)
            del self.underway[slot]
            if isinstance(result, str):
                for failed in path[done:]:
                    self._ended.put(Outcome(failed, error=result))
                return
            with holding(cache.entry("trials", ".lock"), "keeping a trial"):
                if not cache.is_valid(trial.folder.path):  # another sweep may just have kept it
                    write_checksummed(trial.folder.path, result.files)
            state = result.state
            if trial is path[-1]:
                cache.discard(*(Checkpoint(each.path, each.config).folder for each in path))
            self._ended.put(Outcome.of_finished(trial))
