"""Independent problems, minimised side by side as if they were one."""

from collections.abc import Mapping, Sequence

import numpy as np

from thetalab.optimize.base import Optimizer, StopReason


class Separate(Optimizer):
    """An iteration advances every part once. The cost is their sum, and `x` interleaves theirs."""

    def __init__(self, parts: Sequence[Optimizer]) -> None:
        self._each = parts
        self.stop_reason = ""
        self._gather()

    def advance(self) -> None:
        for part in self._each:
            if not part.stop_reason:
                part.advance()
        self._gather()

    def _gather(self) -> None:
        self.x = np.column_stack([part.x for part in self._each]).ravel()
        self.cost = sum(part.cost for part in self._each)
        self.evaluations = sum(part.evaluations for part in self._each)
        reasons = {part.stop_reason for part in self._each}
        if all(reasons):
            self.stop_reason = reasons.pop() if len(reasons) == 1 else StopReason.LINE_SEARCH_FAILED

    def _parts(self) -> Mapping[str, Optimizer]:
        return {str(i): part for i, part in enumerate(self._each)}
