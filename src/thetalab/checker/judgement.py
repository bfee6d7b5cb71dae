"""What a judge is given and what it returns, and the comparisons that all judges share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from thetalab.base.arrays import Array
from thetalab.checker.reference import Case, Made, agree, with_ones
from thetalab.checker.student import Crash

Verdict = Literal["right", "wrong", "not written yet", "waiting", "cannot run", "missing"]
"""A step is "waiting" if it cannot be judged until an earlier step's fault is put right."""

UNEXPLAINED = 3  # the complexity of numbers that match no mistake: worse than two known mistakes
NO_MATCH = "The numbers match no mistake that the checker knows."


class Judgement(NamedTuple):
    """The verdict on one step of a function, such as its cost or its gradient."""

    verdict: Verdict
    mistakes: tuple[str, ...] = ()
    details: str = ""
    complexity: int = 0
    """How many mistakes it takes to explain the numbers. The simplest explanation is believed."""


RIGHT = Judgement("right")


class Fault(Exception):
    """Ends the judging of a step with a verdict that is not "right"."""

    def __init__(
        self,
        mistake: str,
        details: str = "",
        verdict: Verdict = "wrong",
        complexity: int = UNEXPLAINED,
    ) -> None:
        self.judgement = Judgement(verdict, (mistake,), details, complexity)


class Conventions(NamedTuple):
    """One way to call a function: on which cases, and with its arguments in which form."""

    cases: tuple[Case, ...]
    column_theta: bool = True
    column_y: bool = True
    first_label: int = 1
    order: Literal["F", "C"] = "F"
    """Whether matrices are unrolled by columns (F) or by rows (C)."""
    ones_in_X: bool = False
    """Whether X comes with a column of ones. A function that needs this is wrong."""
    recoded_y: bool = False
    """Whether y comes as one-hot rows. A function that needs this is wrong too."""

    def X(self, X: Array) -> Array:
        """Return the inputs as the function expects them."""
        return with_ones(X) if self.ones_in_X else X

    def labels(self, y: Array) -> Array:
        """Return labels that count from 0 as the function expects them."""
        return np.eye(y.max() + 1)[y] if self.recoded_y else self.y(y) + self.first_label

    def y(self, y: Array) -> Array:
        """Return a value for each example, flat or as a column."""
        return y[:, None] if self.column_y else y


@dataclass
class Attempt:
    """One function, called under one set of conventions, with what has been learnt so far."""

    call: Callable[..., list[Any]]
    conventions: Conventions
    judgements: dict[str, Judgement] = field(default_factory=dict)
    crash: Crash | None = None
    """Why it could not be run, if it could not."""
    answers: dict[Case, list[Any]] = field(default_factory=dict)
    """What the function returned, so that the later steps need not call it again."""
    cost_mistakes: Made = ()
    """The mistakes found in the cost, which the penalty and the gradient may share."""
    gradient_mistakes: dict[int, Made] = field(default_factory=dict)
    """The mistakes found in each layer's gradient, which its regularised gradient may share."""

    @property
    def is_right(self) -> bool:
        return set(self.judgements.values()) == {RIGHT}

    @property
    def is_wrong(self) -> bool:
        """Whether it ran to the end, and is not right."""
        return not (self.is_right or self.crash)


def numbers(value: Any, name: str, shape: tuple[int, ...] = (), hint: str = "") -> Array:
    """Return a function's result as an array, or raise a Fault that says why it cannot be one.

    It must be finite and, if a `shape` is given, have that shape apart from sides of length 1.
    """
    if value is None:
        raise Fault(f"It returns no {name}.", verdict="not written yet")
    if isinstance(value, str):
        raise Fault(f"It returns a {value} where the numbers of {name} should be.")
    if not np.isfinite(value).all():
        causes = "Look for a division by 0, or the log of 0 or less, as when a sigmoid is missing."
        raise Fault(f"There is NaN or Inf in {name}, or a complex number.", causes)
    seen: Array = np.squeeze(value).astype(float)
    if shape and seen.shape != np.empty(shape).squeeze().shape:
        found, wanted = (" × ".join(map(str, sides)) or "1" for sides in (seen.shape, shape))
        raise Fault(f"The {name} has the wrong shape. {hint}", f"It is {found}, not {wanted}.")
    return seen


def require_written(seen: Any, mistake: str) -> None:
    """Raise a Fault if the result is all zeros, which is what the course's blank files return."""
    if not np.any(seen):
        raise Fault(mistake, verdict="not written yet")


def compare(
    seen: Array,
    right: Array,
    known: dict[str, Array],
    details: str = "",
    are_alike: Callable[[Array, Array], bool] = agree,
) -> Judgement:
    """Judge a result by the right one, and by the result of each known mistake."""
    if are_alike(seen, right):
        return RIGHT
    require_written(seen, "It is 0 everywhere.")
    for mistake, result in known.items():
        if are_alike(seen, result):
            raise Fault(mistake, details, complexity=1)
    raise Fault(NO_MATCH, details)
