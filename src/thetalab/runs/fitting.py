"""One configured training, with its checkpoints. The train stage and sweep trials both use it."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import count, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.code import code_digest
from thetalab.base.errors import InputError
from thetalab.base.files import csv_text, digest, write_json, write_text
from thetalab.config.sections import Config
from thetalab.model.model import Model, load_model
from thetalab.network.parameters import roll
from thetalab.optimize.base import StopReason
from thetalab.runs.about import about
from thetalab.runs.cache import Watched
from thetalab.runs.checkpoints import Checkpoints
from thetalab.runs.prepared import Prepared
from thetalab.runs.problem import examples_for, network_for, trained_model, used_splits
from thetalab.runs.results import Results
from thetalab.training.train import Iteration, Training, TrainResult

SNAPSHOT_AT = (1, 3, 10, 30, 100, 300, 1000)
SNAPSHOT_UNITS = 100

log = logging.getLogger(__name__)
_warn_once = cache(log.warning)


def path_key(config: Config, data_digest: str, initial: Array | None) -> str:
    """Trainings with the same key take the same steps, however many each of them makes."""
    values = _parameters(config)
    del values["train.max_iter"]
    start = None if initial is None else initial.tobytes()
    return digest(values, data_digest, start)


def checkpoints_for(key: str, goal: int, data: Watched) -> Checkpoints:
    return Checkpoints.of(key, code_digest(__name__), goal, data)


def require_trained_with(config: Config, results: Results) -> None:
    """The last guard before a run is logged: its model must say the same as its parameters."""
    results.require_sound_data()
    stored, wanted = load_model(results.model).parameters, _parameters(config)
    for key in sorted(stored.keys() & wanted.keys()):
        if digest(stored[key]) != digest(wanted[key]):
            raise InputError(
                f"{results.model} was trained with {key}={stored[key]}, and not {wanted[key]}, "
                "so it is not logged: train it again"
            )


def _parameters(config: Config) -> dict[str, Any]:
    values = config.flat("model", "train")
    del values["train.checkpoint_seconds"]
    return values


@dataclass(frozen=True)
class Trained:
    model: Model
    result: TrainResult
    seconds: float
    times: list[float]

    def save(self, results: Results) -> None:
        result = self.result
        self.model.save(results.model)
        write_costs(results.costs, result.costs.tolist(), result.validation_costs.tolist())
        summary = {
            "iterations": len(result.costs),
            "best_iteration": result.best_iteration,
            "evaluations": result.evaluations,
            "stop_reason": result.stop_reason,
            "seconds": round(self.seconds, 3),
            "times": self.times,
        }
        write_json(results.training, summary)


def write_costs(path: Path, costs: list[float], validation_costs: list[float]) -> None:
    columns = {"cost": costs} | ({"validation_cost": validation_costs} if validation_costs else {})
    rows = ((i, *row) for i, row in zip(count(1), zip_longest(*columns.values())))
    write_text(path, csv_text([("iteration", *columns), *rows]))


class Fit:
    """Picks up from the furthest of the `checkpoints` that has not passed their goal."""

    def __init__(
        self, config: Config, data: Prepared, initial: Array | None, checkpoints: Checkpoints | None
    ) -> None:
        self._config, self._plan, self.checkpoints = config, data.plan, checkpoints
        self._network = network_for(config.model, data.plan)
        self.splits = used_splits(config.train, data)
        self.examples = examples_for(config.train, self.splits, data.plan)
        self.snapshots: dict[str, Array] = {}
        """The first layer's Θ at a few iterations."""
        self.times: list[float] = []
        """When each iteration ended."""
        began = time.perf_counter()
        train, validation = self.examples["train"], self.examples.get("validation")
        known = about(data.plan, self.splits["train"])
        self.training = Training(self._network, train, validation, config.train, initial, known)
        self._seconds = time.perf_counter() - began
        self._saved_at = time.monotonic()
        if checkpoints:
            self._resume(checkpoints)

    def run(
        self, max_iter: int, on_step: Callable[[Iteration, bool], None] | None = None
    ) -> Trained:
        """Train up to `max_iter`. `on_step` also learns whether a checkpoint was just written."""
        result = self._train(max_iter, on_step, math.inf)
        parameters = _parameters(self._config) | {"train.max_iter": max_iter}
        model = trained_model(
            self._config.model, self._plan, result.members, self.examples, parameters
        )
        return Trained(model, result, self._seconds, self.times.copy())

    def advance(self, max_iter: int, seconds: float) -> bool:
        """Train for about so many seconds. True if there is more to do."""
        result = self._train(max_iter, None, time.monotonic() + seconds)
        return result.stop_reason == StopReason.CALLBACK and len(result.costs) < max_iter

    def curves(self) -> dict[str, list[float]]:
        costs, validation_costs = self.training.costs, self.training.validation_costs
        return {"cost": [*costs], "validation_cost": [*validation_costs], "time": [*self.times]}

    def _train(
        self, max_iter: int, on_step: Callable[[Iteration, bool], None] | None, deadline: float
    ) -> TrainResult:
        began = time.perf_counter() - self._seconds

        def callback(step: Iteration) -> bool:
            self._seconds = time.perf_counter() - began
            self.times.append(round(time.time(), 3))
            if step.iteration in SNAPSHOT_AT:
                theta = roll(np.atleast_2d(step.params)[0], self._network.layers)[0]
                self.snapshots[f"iteration_{step.iteration:04}"] = theta[:SNAPSHOT_UNITS].copy()
            saved = self._save_if_due()
            if on_step:
                on_step(step, saved)
            return time.monotonic() > deadline

        return self.training.run(max_iter, callback)

    def save_checkpoint(self) -> None:
        """A checkpoint is a convenience: training goes on without one."""
        if self.checkpoints:
            try:
                state = self.training.state() | self.snapshots
                self.checkpoints.save(state | {"seconds": self._seconds, "times": self.times})
            except OSError as error:
                _warn_once(
                    f"no checkpoint can be written in {self.checkpoints.folder}: {error.strerror}"
                )
        self._saved_at = time.monotonic()

    def _save_if_due(self) -> bool:
        waited = time.monotonic() - self._saved_at
        if not self.checkpoints or waited < self._config.train.checkpoint_seconds:
            return False
        self.save_checkpoint()
        return True

    def _resume(self, checkpoints: Checkpoints) -> None:
        usable = (
            state for state in checkpoints.states() if len(state["costs"]) <= checkpoints.goal
        )
        if state := max(usable, key=lambda state: len(state["costs"]), default=None):
            self.training.restore(state)
            self.snapshots = {k: v for k, v in state.items() if k.startswith("iteration_")}
            self._seconds, self.times = float(state["seconds"]), state["times"].tolist()
            log.info("Resuming from the checkpoint at iteration %d", len(state["costs"]))
