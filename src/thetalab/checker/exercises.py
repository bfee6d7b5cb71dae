"""The course's functions, finding how a student's expects to be called, and checking a file."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from thetalab.base.errors import InputError
from thetalab.checker import judges, regression
from thetalab.checker.judges import UNEXPLAINED, Attempt, Conventions, Fault, Finding, Z
from thetalab.checker.reference import Case, g, slope
from thetalab.checker.student import Crash, Student, student_for

CHOICES: dict[str, tuple[Any, ...]] = {
    "column_theta": (False, True),
    "column_y": (False, True),
    "first_label": (1, 0),
    "order": ("F", "C"),
}


class Exercise(NamedTuple):
    """`free` names the CHOICES that are the student's to make."""

    arguments: str
    steps: dict[str, Callable[[Attempt], Finding]]
    cases: tuple[Case, ...] = ()
    free: tuple[str, ...] = ()
    outputs: int = 1
    needs: tuple[str, ...] = ("sigmoid",)
    """Neighbours whose faults would show as this one's."""


def _curves(arguments: str, judge: Callable[[int, Attempt], Finding], outputs: int) -> Exercise:
    steps: Any = {"training error": partial(judge, 0), "validation error": partial(judge, 1)}
    return Exercise(arguments, steps, (), ("column_y",), outputs, ("linearRegCostFunction",))


COST_STEPS: dict[str, Callable[[Attempt], Finding]] = {
    "cost": judges.cost,
    "penalty": partial(judges.cost, added=True),
    "gradient": judges.gradient,
    "regularised gradient": partial(judges.gradient, added=True),
}
SIGMOID = Exercise("z", {"values": partial(judges.elementwise, g(Z), judges.SIGMOIDS)})
SLOPE = Exercise("z", {"values": partial(judges.elementwise, slope(Z), judges.SLOPES)})
# No two sizes of a case are equal, so a transposed matrix or a wrong divisor cannot pass.
EXERCISES = {
    "lrCostFunction": Exercise(
        "theta, X, y, lambda",
        COST_STEPS,
        (Case(7, 4, 0, 1, 2.5), Case(11, 6, 0, 1, 0.7)),
        ("column_theta", "column_y"),
        outputs=2,
    ),
    "oneVsAll": Exercise(
        "X, y, num_labels, lambda",
        {"training": judges.one_vs_all},
        (Case(40, 2, 0, 4, 4.0),),
        ("column_y", "first_label"),
        needs=("sigmoid", "lrCostFunction"),
    ),
    "predictOneVsAll": Exercise(
        "all_theta, X",
        {"predictions": judges.predictions},
        (Case(200, 3, 0, 5, 0), Case(150, 5, 0, 4, 0)),
        ("first_label",),
    ),
    "predict": Exercise(
        "Theta1, Theta2, X",
        {"predictions": judges.predictions},
        (Case(200, 3, 7, 5, 0), Case(150, 6, 9, 4, 0)),
        ("first_label",),
    ),
    "sigmoidGradient": SLOPE,
    "randInitializeWeights": Exercise("L_in, L_out", {"weights": judges.initial_weights}),
    "nnCostFunction": Exercise(
        "nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, lambda",
        COST_STEPS,
        (Case(11, 4, 6, 3, 2.5), Case(9, 7, 2, 5, 0.7)),
        tuple(CHOICES),
        outputs=2,
        needs=("sigmoid", "sigmoidGradient"),
    ),
    "linearRegCostFunction": Exercise(
        "X, y, theta, lambda",
        {step: partial(regression.cost_step, step) for step in regression.STEPS},
        free=("column_theta", "column_y"),
        outputs=2,
        needs=(),
    ),
    "polyFeatures": Exercise("X, p", {"powers": regression.powers}, (), ("column_y",), needs=()),
    "learningCurve": _curves("X, y, Xval, yval, lambda", regression.learning_curve, 2),
    "validationCurve": _curves("X, y, Xval, yval", regression.validation_curve, 3),
}


class Section(NamedTuple):
    """The findings on one function, by step. With none, the title is a note on the whole file."""

    title: str
    findings: dict[str, Finding]
    function: str = ""
    """The course's name for it, if it is one of the file's own."""


def check_file(path: Path, seconds: float) -> Iterator[Section]:
    """`seconds` is the limit for each call of the student's code."""
    with student_for(path, seconds) as student:
        own = {name: spelt for name in EXERCISES if (spelt := _spelling(name, student.own))}
        if not own:
            names = ", ".join(EXERCISES)
            raise InputError(f"{path.name} has none of the course's functions: {names}")
        for note in student.notes:
            yield Section(f"Note: this line failed, and the check went on without it.\n{note}", {})

        needed = {need for each in own for need in EXERCISES[each].needs}
        for name in sorted(needed & set(EXERCISES)):
            if not _spelling(name, student.reachable) and name.encode() in path.read_bytes():
                yield Section(f"Note: {name} is yours to write. Ours stands in for it here.", {})

        suspects: set[str] = set()
        counting: tuple[list[str], list[str]] = [], []  # labels from 0, and from 1 only
        for name, spelt in own.items():
            attempt = examine(student, spelt, exercise := EXERCISES[name])
            yield Section(spelt, attempt.findings, name)
            if not _is_right(attempt):
                suspects.update(() if attempt.crash else exercise.needs)
            elif "first_label" in exercise.free:
                from_0 = attempt.using._replace(first_label=0)
                if attempt.using == from_0 or not _is_right(_try(student, spelt, exercise, from_0)):
                    counting[attempt.using.first_label].append(spelt)

        for name in sorted(suspects - set(own)):
            if spelt := _spelling(name, student.reachable):
                attempt = examine(student, spelt, EXERCISES.get(name, SIGMOID))
                if not _is_right(attempt) and not attempt.crash:
                    yield Section(f"{spelt}, which may be the cause", attempt.findings)
    if all(counting):
        said = ", but from 1 in ".join(" and ".join(names) for names in counting)
        yield Section(f"Note: the labels count from 0 in {said}. Mind that when you compare.", {})
    elif counting[0] and not student.has_flat_vectors:
        yield Section("Note: its labels count from 0. In the course's .mat they are 1 to 10.", {})


def _spelling(name: str, names: list[str]) -> str:
    """The course's name, or the student's for it: nn_cost_function is nnCostFunction."""
    alike = [other for other in names if other.replace("_", "").lower() == name.lower()]
    return name if name in alike else next(iter(alike), "")


def examine(student: Student, name: str, exercise: Exercise) -> Attempt:
    """The function under the conventions that suit it best."""

    def attempts(ways: Iterable[Conventions], exercise: Exercise) -> list[Attempt]:
        """Those made until one was right, the best first."""
        made: list[Attempt] = []
        for using in dict.fromkeys(ways):
            made.append(latest := _try(student, name, exercise, using))
            if _is_right(latest) or _is_hopeless(latest):
                return [latest]
        return sorted(made, key=_badness)

    free = [k for k in exercise.free if student.has_flat_vectors or not k.startswith("column")]
    choices = (dict(zip(free, way, strict=True)) for way in product(*(CHOICES[k] for k in free)))
    tried = attempts([Conventions(exercise.cases, **choice) for choice in choices], exercise)
    if not _is_lost(usual := tried[0]) or _is_hopeless(usual) or not exercise.cases:
        return usual

    # Shapes of vectors that crashed sooner than the best did are not the student's.
    shapes = {a.using[1:3] for a in tried if _badness(a)[:2] == _badness(usual)[:2]}
    first_step = exercise._replace(steps=dict([*exercise.steps.items()][:1]))
    for said, fixed in _assumptions(exercise, crashed=bool(usual.crash)):
        ways = [a.using._replace(**fixed) for a in tried if a.using[1:3] in shapes]
        if _is_hopeless(glimpse := attempts(ways, first_step)[0]):
            break
        if not _is_lost(glimpse):
            rest = attempts(ways, exercise)[0]
            assumed = Finding("wrong", (said,), "With that allowed for:")
            rest.findings = {"arguments": assumed, **rest.findings}
            return rest
    return usual


def _try(student: Student, name: str, exercise: Exercise, using: Conventions) -> Attempt:
    attempt, last = Attempt(partial(student.call, name, exercise.outputs), using), None
    student.changed.clear()
    for step, judge in exercise.steps.items():
        try:
            finding = judge(attempt)
        except Fault as fault:  # which is told once, though it spoils the next step too
            finding = Finding("waiting") if fault.finding == last else fault.finding
        except Crash as crash:
            said = f"The course calls it with ({exercise.arguments}), but {crash}."
            said = said if crash.kind == "arguments" else str(crash)
            attempt.crash, attempt.findings[""] = crash, Finding("cannot be run", (said,))
            return attempt
        attempt.findings[step] = last = finding
    if changed := " and ".join(exercise.arguments.split(", ")[i] for i in sorted(student.changed)):
        said = f"It overwrites the caller's {changed}, which spoils the next call."
        advice = "A NumPy slice or reshape is a view: change a copy."
        attempt.findings["side effects"] = Finding("wrong", (said,), advice)
    return attempt


def _is_right(attempt: Attempt) -> bool:
    return all(finding.verdict == "right" for finding in attempt.findings.values())


def _is_hopeless(attempt: Attempt) -> bool:
    """No other way of calling it would help."""
    return attempt.crash is not None and attempt.crash.kind != "other"


def _is_lost(attempt: Attempt) -> bool:
    first = next(iter(attempt.findings.values()))
    return bool(attempt.crash) or (first.verdict == "wrong" and first.doubt >= UNEXPLAINED)


def _badness(attempt: Attempt) -> tuple[Any, ...]:
    """Of two crashes, the later line got further, and so was called as it expects."""
    doubts = [finding.doubt for finding in attempt.findings.values()]
    return bool(attempt.crash), -attempt.crash.line if attempt.crash else 0, sum(doubts), doubts


def _assumptions(exercise: Exercise, crashed: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    """What a function may wrongly take for granted, and how to call it if it does."""
    usual = exercise.cases[0]

    def fixed_at(what: str, **sizes: Any) -> tuple[str, dict[str, Any]]:
        said = f"A size is fixed at {what}, and it fails on others. Take sizes from the arguments."
        return said, {"cases": (usual._replace(**sizes),)}

    many = max(usual.m, 23)  # so that each of ten classes has examples
    if usual.K > 1:
        yield fixed_at("10 classes", K=10, m=many)
        said = "It works only if X already has a column of ones. The bias unit is missing: add it."
        yield said, {"ones_in_X": True}
    if {"column_y", "first_label"} <= set(exercise.free):
        for first in (2, -1):
            said = f"The labels are off by one: it works only if they start at {first}, not 0 or 1."
            yield said, {"first_label": first}
        said = "It works only if y is already recoded as rows of 0s and 1s. It gets plain labels."
        yield said, {"recoded_y": True}
    if usual.hidden:
        yield fixed_at("25 hidden units", hidden=25)
    if crashed:
        course = {"n": 400, "hidden": usual.hidden and 25, "K": 10 if usual.K > 1 else usual.K}
        yield fixed_at("400 features", n=400)
        yield fixed_at("5000 examples", m=5000)
        yield fixed_at("400 features, 25 hidden units or 10 classes", m=many, **course)
        yield fixed_at("5000 examples, 400 features or 10 classes", m=5000, **course)
