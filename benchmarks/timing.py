"""Timing that a noisy machine cannot bias: the rivals take turns, and medians are compared."""

import statistics
import time
from collections.abc import Callable


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def in_turns(rivals: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    times = [{name: seconds(work) for name, work in rivals.items()} for _ in range(rounds)]
    return {name: statistics.median(row[name] for row in times) for name in rivals}
