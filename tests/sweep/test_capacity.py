"""A sweep's share of the memory and the cores."""

import logging
import multiprocessing
from contextlib import closing
from pathlib import Path

import pytest
from support import write_table
from threadpoolctl import ThreadpoolController

import thetalab as tl
from thetalab.base import threads
from thetalab.sweep import plan
from thetalab.sweep.space import Space
from thetalab.sweep.workers import LocalWorkers


def test_only_as_many_run_as_memory_holds_and_more_are_refused(monkeypatch, caplog):
    write_table(Path("table.csv"))
    monkeypatch.setattr(plan, "memory_limit", lambda: int(3.5 * plan.PROCESS))
    trials = plan.Planner().trials(Space(["data.source=table.csv", "train.lambda=1,2,3"]).points())
    caplog.set_level(logging.INFO, "thetalab")
    assert plan.jobs_that_fit(trials, 8, is_chosen=False) == 2 and "only 2 of" in caplog.text
    assert plan.jobs_that_fit(trials, 2, is_chosen=True) == 2
    with pytest.raises(tl.InputError, match=r"3 of these .* 0.6 GiB .* 0.5. Set sweep.jobs=2"):
        plan.jobs_that_fit(trials, 8, is_chosen=True)


def test_a_worker_keeps_to_its_share_where_blas_cannot_be_asked(monkeypatch):
    blas = threads._Blas()
    blas.libraries = ThreadpoolController().select(user_api="none")  # as with Accelerate
    blas.otherwise = 8
    monkeypatch.setattr(threads, "_blas", lambda: blas)
    with threads.limited_to(3), threads.borrow_blas_threads() as allowed:
        assert allowed == 3


def test_workers_start_before_any_thread_can_change_the_environment():
    before = set(multiprocessing.active_children())
    with closing(LocalWorkers(2)) as workers:
        workers.start(2)
        assert len(set(multiprocessing.active_children()) - before) == 2
