"""Checking every one of the course's functions that one file defines."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from thetalab.base.errors import InputError
from thetalab.checker.conventions import attempt_with, examine
from thetalab.checker.exercises import FUNCTIONS, SIGMOID, plain_name
from thetalab.checker.judgement import Attempt, Judgement
from thetalab.checker.student import Student, student_for

NO_FUNCTIONS = f"has none of the course's functions: {', '.join(FUNCTIONS)}"


class Section(NamedTuple):
    """The judgements on one function, by step. Without any, the title is a note on the file."""

    title: str
    judgements: dict[str, Judgement]
    function: str | None = None
    """The course's name for the function, if it gets a mark. "" stands for the whole submission."""


def overall(sections: Iterable[Section]) -> str:
    """Return one verdict for the sections: "right", "wrong", "cannot run" or "missing"."""
    verdicts = {each.verdict for section in sections for each in section.judgements.values()}
    if verdicts in ({"right"}, {"missing"}):
        return verdicts.pop()
    return "cannot run" if "cannot be run" in verdicts and "wrong" not in verdicts else "wrong"


def check_file(path: Path, seconds: float) -> Iterator[Section]:
    """Yield a section for each function in the file. `seconds` is the limit for each call."""
    with student_for(path, seconds) as student:
        own = {name: spelt for name in FUNCTIONS if (spelt := _spelling(name, student.own))}
        if not own:
            raise InputError(f"{path.name} {NO_FUNCTIONS}")
        for note in student.notes:
            yield Section(f"Note: this line failed, and the check went on without it.\n{note}", {})
        needed = {need for name in own for need in FUNCTIONS[name].needs}
        for name in sorted(needed & FUNCTIONS.keys()):
            if not _spelling(name, student.reachable) and name.encode() in path.read_bytes():
                yield Section(f"Note: {name} is yours to write. Ours stands in for it here.", {})

        suspects: set[str] = set()
        counting_from: dict[int | None, list[str]] = {0: [], 1: [], None: []}
        for name, spelt in own.items():
            attempt = examine(student, spelt, FUNCTIONS[name])
            yield Section(spelt, attempt.judgements, name)
            if attempt.is_right:
                counting_from[_first_label(student, name, spelt, attempt)].append(spelt)
            elif not attempt.crash:
                suspects.update(FUNCTIONS[name].needs)

        for name in sorted(suspects - own.keys()):
            if spelt := _spelling(name, student.reachable):
                attempt = examine(student, spelt, FUNCTIONS.get(name, SIGMOID))
                if not attempt.is_right and not attempt.crash:
                    yield Section(f"{spelt}, which may be the cause", attempt.judgements)

    from_0, from_1, _ = map(" and ".join, counting_from.values())
    if from_0 and from_1:
        note = f"Note: the labels count from 0 in {from_0}, but from 1 in {from_1}."
        yield Section(f"{note} Mind that when you compare.", {})
    elif from_0 and not student.has_flat_vectors:
        yield Section("Note: its labels count from 0. In the course's .mat they are 1 to 10.", {})


def _first_label(student: Student, name: str, spelt: str, attempt: Attempt) -> int | None:
    """Return the label from which a right function counts, or None if 0 and 1 would both do."""
    if "first_label" not in FUNCTIONS[name].free:
        return None
    if attempt.using.first_label == 0:  # 1 was tried first, and failed
        return 0
    from_0 = attempt_with(student, spelt, FUNCTIONS[name], attempt.using._replace(first_label=0))
    return None if from_0.is_right else 1


def _spelling(name: str, names: list[str]) -> str:
    """Return the one of `names` that stands for the course's `name`, or "" if none does."""
    alike = (other for other in names if plain_name(other) == name.lower())
    return name if name in names else next(alike, "")
