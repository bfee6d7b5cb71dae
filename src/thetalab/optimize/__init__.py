"""Minimisers of any smooth function, which know nothing of networks: what they have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import Any, TypeAlias

import numpy as np

from thetalab.base.arrays import Array

Function: TypeAlias = Callable[[Array], tuple[float, Array]]
"""x → (cost, gradient). The gradient is a new array each time."""


class StopReason(StrEnum):
    """Why a training ended."""

    MAX_ITER = "max_iter"
    CONVERGED = "converged"
    LINE_SEARCH_FAILED = "line_search_failed"
    SCHEDULE_ENDED = "schedule_ended"
    EARLY_STOPPING = "early_stopping"
    CALLBACK = "callback"


class Resumable:
    """An object that can be saved and restored.

    Its state is its public attributes, which are all numbers or arrays, and its parts' states.
    """

    def _parts(self) -> Mapping[str, "Resumable"]:
        return {}

    def _own(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def state(self, prefix: str = "") -> dict[str, Any]:
        """Return the whole state as one flat mapping, with `prefix` before each name."""
        state = {prefix + name: value for name, value in self._own().items()}
        for name, part in self._parts().items():
            state |= part.state(f"{prefix}{name}.")
        return state

    def restore(self, state: Mapping[str, Any], prefix: str = "") -> None:
        """Go back to a state, whose values may have become arrays in a file."""
        for name, old in self._own().items():
            value = np.array(state[prefix + name])
            setattr(self, name, value if isinstance(old, np.ndarray) else value.tolist())
        for name, part in self._parts().items():
            part.restore(state, f"{prefix}{name}.")


class Optimizer(Resumable, ABC):
    """Moves downhill one iteration at a time.

    It is never told how many iterations there will be, so a short run is exactly the
    beginning of a longer one. `x` is replaced, never changed in place: callers may keep it.
    """

    x: Array
    cost: float
    evaluations: int = 0
    stop_reason: str = ""
    """Empty for as long as another iteration can help."""

    @abstractmethod
    def advance(self) -> None:
        """Make one iteration."""
