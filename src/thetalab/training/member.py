"""One network's training: an optimiser with its stopping rules, and its best weights so far."""

import math
from collections.abc import Mapping

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.network.objective import Objective
from thetalab.optimize.base import Optimizer, Resumable, StopReason
from thetalab.optimize.descent import Descent
from thetalab.training.batches import Folded
from thetalab.training.optimizers import OPTIMIZERS
from thetalab.training.options import InputLayout, TrainOptions


class Member(Resumable):
    def __init__(
        self,
        f: Objective,
        validation: Objective | None,
        settings: TrainOptions,
        initial: Array | None,
        about: InputLayout,
    ) -> None:
        self._f, self._validation, self._settings = f, validation, settings
        self._optimizer = OPTIMIZERS[settings.optimizer].start(f, initial, settings, about)
        if not math.isfinite(self._optimizer.cost):
            raise InputError(
                "the cost is not finite at the start: the initial weights or the features are "
                f"too large for {settings.dtype}, or hold NaN. Scale the features."
            )
        self.costs: list[float] = []
        self.best_params, self.best_cost = self._optimizer.x, self._optimizer.cost
        self.best_iteration = 0
        self.validation_cost = self.best_validation_cost = math.inf

    @property
    def optimizer(self) -> Optimizer:
        return self._optimizer

    def advance(self) -> None:
        self._optimizer.advance()
        params, cost = self._optimizer.x, self._optimizer.cost
        self.costs.append(cost)
        improved = True
        if self._validation:
            self.validation_cost = self._validation.cost(params)
            improved = self.validation_cost < self.best_validation_cost
            self.best_validation_cost = min(self.best_validation_cost, self.validation_cost)
        if improved or not self._settings.early_stopping:
            self.best_params, self.best_cost, self.best_iteration = params, cost, len(self.costs)

    def reason_to_stop(self) -> str:
        patience, tol = self._settings.patience, self._settings.tol
        if len(self.costs) - self.best_iteration >= patience:
            return StopReason.EARLY_STOPPING
        recent = self.costs[-patience - 1 :]
        if tol and len(recent) > patience and recent[0] - min(recent) < tol:
            return StopReason.CONVERGED
        return self._optimizer.stop_reason

    def iterations_left(self, goal: int) -> int:
        """A guess. Early stopping seldom comes sooner than this."""
        left, settings = goal - len(self.costs), self._settings
        return min(left, 3 * settings.patience) if settings.early_stopping else left

    def travels(self, cells: int) -> bool:
        """Whether its X is small enough to copy, and only its state changes as it trains."""
        return self._f.X.size <= cells and isinstance(self._optimizer, Descent | Folded)

    def final_cost(self) -> float:
        """J of the best weights: on all the examples, unless `cost_rows` asks for fewer."""
        rough = isinstance(self._optimizer, Folded if self.best_iteration else Folded | Descent)
        exact = rough and not self._settings.cost_rows
        return self._f.cost(self.best_params) if exact else self.best_cost

    def _parts(self) -> Mapping[str, Optimizer]:
        return {"optimizer": self._optimizer}
