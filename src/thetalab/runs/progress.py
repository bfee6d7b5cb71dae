"""A training that is under way, as checkpoints, progress bars and the live page see it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from thetalab.base.arrays import Array
from thetalab.network.objective import Network
from thetalab.network.parameters import roll
from thetalab.runs.fitted import State
from thetalab.runs.folder import SNAPSHOT_AT, Curves
from thetalab.training.train import Iteration, Training, TrainResult

SNAPSHOT_UNITS = 100  # more would not fit in a picture


@dataclass
class Progress:
    """A training that is under way, with its clock and its snapshots."""

    training: Training
    times: list[float] = field(default_factory=list)
    """When each iteration ended."""
    seconds: float = 0.0
    snapshots: dict[str, Array] = field(default_factory=dict)
    """The first layer's Θ at a few iterations."""

    @property
    def pace(self) -> float:
        """The mean number of seconds that an iteration has taken."""
        return self.seconds / len(self.times)

    def run(self, network: Network, max_iter: int, watch: "Watch | None") -> TrainResult:
        """Train up to `max_iter` iterations, and call `watch` after each."""
        began = time.perf_counter() - self.seconds

        def after(step: Iteration) -> None:
            self.seconds = time.perf_counter() - began
            self.times.append(round(time.time(), 3))
            if step.iteration in SNAPSHOT_AT:
                theta = roll(np.atleast_2d(step.params)[0], network.layers)[0]
                self.snapshots[f"iteration_{step.iteration:04}"] = theta[:SNAPSHOT_UNITS].copy()
            if watch:
                watch(self)

        return self.training.run(max_iter, after)

    def curves(self) -> Curves:
        """Return a copy of the cost curves so far."""
        return Curves(
            cost=list(self.training.costs),
            validation_cost=list(self.training.validation_costs),
            time=list(self.times),
        )

    def state(self) -> State:
        """Return all that `restore` needs to carry on from here."""
        clock = {"seconds": self.seconds, "times": self.times}
        return self.training.state() | self.snapshots | clock

    def restore(self, state: State) -> None:
        """Go back to where `state` was taken."""
        self.training.restore(state)
        self.snapshots = {key: state[key] for key in state if key.startswith("iteration_")}
        self.seconds = float(state["seconds"])
        self.times = np.array(state["times"]).tolist()


Watch = Callable[[Progress], None]
