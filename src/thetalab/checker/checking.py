"""Check every one of the course's functions that one file defines."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from thetalab.base.errors import InputError
from thetalab.checker.conventions import attempt_with, examine
from thetalab.checker.exercises import FUNCTIONS, SIGMOID, course_name
from thetalab.checker.judgement import Judgement, Verdict
from thetalab.checker.student import Student, student_for

NO_FUNCTIONS = f"has none of the course's functions: {', '.join(FUNCTIONS)}"


class Section(NamedTuple):
    """A part of the report: a function's name with the judgement on each step, or else a note.

    A note has its text as the `title`, and no judgements.
    """

    title: str
    judgements: Mapping[str, Judgement] = {}
    function: str | None = None
    """The course's name for the function. It is None for a note, which gets no mark, and "" for a
    submission that cannot be opened."""
    file: str = ""
    """When a class is marked: the file's name within its student's folder."""

    @property
    def mistakes(self) -> list[str]:
        """What is wrong with the function, with each mistake said once."""
        faults = (each for each in self.judgements.values() if each.verdict != "waiting")
        return list(dict.fromkeys(mistake for fault in faults for mistake in fault.mistakes))


def overall(sections: Iterable[Section]) -> Verdict:
    """Return one verdict for the sections: "right", "wrong", "cannot run" or "missing"."""
    verdicts = {each.verdict for section in sections for each in section.judgements.values()}
    if verdicts in ({"right"}, {"missing"}):
        return verdicts.pop()
    return "cannot run" if "cannot run" in verdicts and "wrong" not in verdicts else "wrong"


def check_file(path: Path, seconds: float) -> Iterator[Section]:
    """Yield a section for each function in the file. `seconds` is the limit for each call."""
    with closing(student_for(path, seconds)) as student:
        student.start()
        # The student's own spelling of each function that the file defines or imports.
        spellings = {course_name(name): name for name in student.reachable}
        defined = [name for name in FUNCTIONS if name in map(course_name, student.own)]
        if not defined:
            raise InputError(f"{path.name} {NO_FUNCTIONS}")
        helpers = {helper for name in defined for helper in FUNCTIONS[name].helpers}
        for name in sorted(helpers & FUNCTIONS.keys() - spellings.keys()):
            if name.encode() in path.read_bytes():
                yield Section(f"Note: {name} is yours to write. Ours stands in for it here.")

        # The functions that are right only if labels count from 0, and only if they count from 1.
        counting_from: list[list[str]] = [[], []]
        for name in defined:
            theirs = spellings[name]
            function = FUNCTIONS[name]
            attempt = examine(student, theirs, function)
            if attempt.is_wrong:
                for helper in function.helpers:
                    if helper in spellings and helper not in defined:
                        attempt.judgements |= _blame(student, spellings[helper])
            yield Section(theirs, attempt.judgements, name)
            if attempt.is_right and "first_label" in function.free:
                first = attempt.conventions.first_label
                other_way = attempt.conventions._replace(first_label=1 - first)
                if not attempt_with(student, theirs, function, other_way).is_right:
                    counting_from[first].append(theirs)

    from_0, from_1 = map(" and ".join, counting_from)
    if from_0 and from_1:
        yield Section(
            f"Note: the labels count from 0 in {from_0}, but from 1 in {from_1}. "
            "Mind that when you compare."
        )
    elif from_0 and not student.has_flat_vectors:  # in Octave
        yield Section("Note: its labels count from 0. In the course's .mat they are 1 to 10.")


def _blame(student: Student, helper: str) -> dict[str, Judgement]:
    """Judge a helper. If it is wrong, return that as one more step of the calling function."""
    attempt = examine(student, helper, FUNCTIONS.get(course_name(helper), SIGMOID))
    mistakes = tuple(f"{helper}: {each}" for each in Section("", attempt.judgements).mistakes)
    step = f"{helper}, which may be the cause"
    return {step: Judgement("wrong", mistakes)} if attempt.is_wrong else {}
