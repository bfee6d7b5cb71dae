"""Find out how a student's function expects to be called, by trying each way.

A function may count labels from 0 or from 1, for example, and both are right. So it is judged under
each combination of conventions, and the report is of the one that needs the fewest mistakes.
"""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from thetalab.checker.exercises import Function
from thetalab.checker.judgement import UNEXPLAINED, Attempt, Conventions, Fault, Judgement
from thetalab.checker.student import Crash, Student

CHOICES: dict[str, tuple[Any, ...]] = {
    "column_theta": (False, True),
    "column_y": (False, True),
    "first_label": (1, 0),
    "order": ("F", "C"),
}
# What a function may wrongly expect of its arguments, and the conventions that give it that.
WRONG_FORMS: dict[str, dict[str, Any]] = {
    "It works only if X already has a column of ones. The bias unit is missing: add it.": {
        "ones_in_X": True
    },
    "The labels are off by one: it works only if they start at 2, not 0 or 1.": {"first_label": 2},
    "The labels are off by one: it works only if they start at -1, not 0 or 1.": {
        "first_label": -1
    },
    "It works only if y is already recoded as rows of 0s and 1s. It gets plain labels.": {
        "recoded_y": True
    },
}
# The course's sizes, as fields of a `Case`. With 41 examples, each of ten classes has a few.
FIXED_SIZES: dict[str, Any] = {"10 classes": {"K": 10, "m": 41}, "25 hidden units": {"hidden": 25}}
FIXED_LARGE_SIZES: dict[str, Any] = {
    "400 features": {"n": 400},
    "5000 examples": {"m": 5000},
    "400 features, 25 hidden units or 10 classes": {"m": 41, "n": 400, "hidden": 25, "K": 10},
    "5000 examples, 400 features or 10 classes": {"m": 5000, "n": 400, "hidden": 25, "K": 10},
}


def examine(student: Student, name: str, function: Function) -> Attempt:
    """Judge the student's function `name` under the conventions that suit it best."""

    def attempts(ways: Iterable[Conventions], function: Function) -> list[Attempt]:
        """Try each way, and sort them from best to worst. Stop at one that is right or hopeless."""
        results = []
        for conventions in dict.fromkeys(ways):
            latest = attempt_with(student, name, function, conventions)
            if latest.is_right or _is_hopeless(latest):
                return [latest]
            results.append(latest)
        return sorted(results, key=_badness)

    ways = [Conventions(function.cases)]
    for field in function.free:
        # Octave has no flat vectors, so there a vector is always a column.
        if student.has_flat_vectors or not field.startswith("column"):
            ways = [way._replace(**{field: choice}) for way in ways for choice in CHOICES[field]]
    tried = attempts(ways, function)
    best = tried[0]
    if not _is_unexplained(best) or _is_hopeless(best) or not function.cases:
        return best

    # No convention explains it, so it may rest on a wrong assumption, such as 10 classes. To save
    # time, each assumption is tried on the first step alone, and only with those conventions that
    # crashed no earlier than the best one.
    likely = [each.conventions for each in tried if _lines_run(each) == _lines_run(best)]
    first_step = function._replace(steps=dict([*function.steps.items()][:1]))
    for mistake, changes in _assumptions(function, crashed=bool(best.crash)):
        ways = [conventions._replace(**changes) for conventions in likely]
        trial = attempts(ways, first_step)[0]
        if _is_hopeless(trial):
            break
        if not _is_unexplained(trial):
            whole = attempts(ways, function)[0]
            assumed = Judgement("wrong", (mistake,), "With that allowed for:")
            whole.judgements = {"arguments": assumed} | whole.judgements
            return whole
    return best


def attempt_with(
    student: Student, name: str, function: Function, conventions: Conventions
) -> Attempt:
    """Judge each step of the student's function, called in one way."""
    attempt = Attempt(partial(student.call, name, function.outputs), conventions)
    student.changed.clear()
    previous = None
    for step, judge in function.steps.items():
        try:
            judgement = judge(attempt)
        except Fault as fault:
            # A fault that spoils two steps in a row is reported only for the first.
            judgement = Judgement("waiting") if fault.judgement == previous else fault.judgement
        except Crash as crash:
            message = str(crash)
            if crash.kind == "arguments":
                message = f"The course calls it with ({function.arguments}), but {crash}."
            attempt.crash = crash
            attempt.judgements[""] = Judgement("cannot run", (message,))
            return attempt
        attempt.judgements[step] = previous = judgement
    if student.changed:
        changed = " and ".join(function.arguments.split(", ")[i] for i in sorted(student.changed))
        attempt.judgements["side effects"] = Judgement(
            "wrong",
            (f"It overwrites the caller's {changed}, which spoils the next call.",),
            "A NumPy slice or reshape is a view: change a copy.",
        )
    return attempt


def _is_hopeless(attempt: Attempt) -> bool:
    """Return whether it crashed in a way that no other convention would mend."""
    return attempt.crash is not None and attempt.crash.kind != "other"


def _is_unexplained(attempt: Attempt) -> bool:
    """Return whether it crashed, or its first step is wrong in no known way."""
    first, *_ = attempt.judgements.values()
    return bool(attempt.crash) or (first.verdict == "wrong" and first.complexity >= UNEXPLAINED)


def _lines_run(attempt: Attempt) -> float:
    """Return the line at which it crashed, or infinity if it ran to the end."""
    return attempt.crash.line if attempt.crash else math.inf


def _badness(attempt: Attempt) -> tuple[Any, ...]:
    """Return a key that sorts attempts: by how far they ran, and then by their mistakes."""
    complexities = [judgement.complexity for judgement in attempt.judgements.values()]
    return -_lines_run(attempt), sum(complexities), complexities


def _assumptions(function: Function, crashed: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield what a function may wrongly take for granted, and how to call it if it does."""
    usual = function.cases[0]
    yield from WRONG_FORMS.items()
    # The larger cases are slow, and a size such as theirs usually shows as a crash.
    for what, sizes in (FIXED_SIZES | FIXED_LARGE_SIZES if crashed else FIXED_SIZES).items():
        # A regression keeps its single output, and gets no hidden layer.
        case = usual._replace(**{k: size for k, size in sizes.items() if getattr(usual, k) > 1})
        said = f"A size is fixed at {what}, and it fails on others. Take sizes from the arguments."
        yield said, {"cases": (case,)}
