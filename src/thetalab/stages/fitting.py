"""One configured training, with its checkpoints. The train stage and sweep trials both use it."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, zip_longest
from pathlib import Path

import numpy as np

from thetalab.config import Config
from thetalab.data.prepared import Prepared
from thetalab.data.readers.npz import read_npz
from thetalab.errors import InputError
from thetalab.files import csv_text, digest, write_arrays, write_json, write_text
from thetalab.model import Model
from thetalab.network.parameters import Array, roll
from thetalab.project import cache_folder, code_digest
from thetalab.stages.problem import examples_for, network_for, used_splits
from thetalab.stages.results import Results
from thetalab.training import Result, Step, Training

SNAPSHOT_AT = (1, 3, 10, 30, 100, 300, 1000)
SNAPSHOT_UNITS = 100
TRAINING_CODE = (
    *("network", "optimize", "training.py", "settings.py", "model.py", "data/splits.py"),
    *("stages/fitting.py", "stages/problem.py"),
)

log = logging.getLogger(__name__)


def path_key(config: Config, data_digest: str, initial: Array | None) -> str:
    """Trainings with the same key take the same steps, however many each of them makes."""
    values = config.flat("model", "train")
    del values["train.max_iter"], values["train.checkpoint_seconds"]
    start = None if initial is None else initial.tobytes()
    return digest(values, data_digest, start, code_digest(*TRAINING_CODE))


def checkpoint_path(key: str) -> Path:
    return cache_folder() / "checkpoints" / f"{key[:24]}.npz"


@dataclass(frozen=True)
class Trained:
    model: Model
    result: Result
    seconds: float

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
        }
        write_json(results.training, summary)


def write_costs(path: Path, costs: list[float], validation_costs: list[float]) -> None:
    columns = {"cost": costs} | ({"validation_cost": validation_costs} if validation_costs else {})
    rows = ((i, *row) for i, row in zip(count(1), zip_longest(*columns.values())))
    write_text(path, csv_text([("iteration", *columns), *rows]))


class Fit:
    """Picks up from `checkpoint`, if there is one that has not passed `train.max_iter`."""

    def __init__(
        self, config: Config, data: Prepared, initial: Array | None, checkpoint: Path | None
    ) -> None:
        self._config, self._schema, self._checkpoint = config, data.schema, checkpoint
        self._network = network_for(config.model, data.schema)
        self.splits = used_splits(config.train, data)
        self.examples = examples_for(config.train, self.splits, data.schema)
        self.snapshots: dict[str, Array] = {}
        """The first layer's Θ at a few iterations."""
        began = time.perf_counter()
        train, validation = self.examples["train"], self.examples.get("validation")
        self.training = Training(self._network, train, validation, config.train, initial)
        self._seconds = time.perf_counter() - began
        self._saved_at = time.monotonic()
        if checkpoint and checkpoint.exists():
            self._resume(checkpoint)

    def run(self, max_iter: int, on_step: Callable[[Step, bool], None] | None = None) -> Trained:
        """Train up to `max_iter`. `on_step` also learns whether a checkpoint was just written."""
        began = time.perf_counter() - self._seconds

        def callback(step: Step) -> None:
            self._seconds = time.perf_counter() - began
            if step.iteration in SNAPSHOT_AT:
                theta = roll(step.params, self._network.layers)[0]
                self.snapshots[f"iteration_{step.iteration:04}"] = theta[:SNAPSHOT_UNITS].copy()
            saved = self._save_if_due()
            if on_step:
                on_step(step, saved)

        result = self.training.run(max_iter, callback)
        parameters = self._config.flat("model", "train") | {"train.max_iter": max_iter}
        del parameters["train.checkpoint_seconds"]
        thetas = tuple(roll(result.params, self._network.layers))
        return Trained(
            Model(thetas, self._network, self._schema, parameters), result, self._seconds
        )

    def discard_checkpoint(self) -> None:
        if self._checkpoint:
            self._checkpoint.unlink(missing_ok=True)

    def _save_if_due(self) -> bool:
        waited = time.monotonic() - self._saved_at
        if not self._checkpoint or waited < self._config.train.checkpoint_seconds:
            return False
        state = self.training.state() | self.snapshots | {"seconds": self._seconds}
        write_arrays(self._checkpoint, {name: np.asarray(value) for name, value in state.items()})
        self._saved_at = time.monotonic()
        return True

    def _resume(self, checkpoint: Path) -> None:
        try:
            state = read_npz(checkpoint)
        except InputError as error:
            log.warning("%s is of no use, so training starts afresh: %s", checkpoint, error)
            return
        if len(state["costs"]) <= self._config.train.max_iter:
            self.training.restore(state)
            self.snapshots = {k: v for k, v in state.items() if k.startswith("iteration_")}
            self._seconds = float(state["seconds"])
            log.info("Resuming from the checkpoint at iteration %d", len(state["costs"]))
