"""Checking every one of the course's functions that one file defines."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from thetalab.base.errors import InputError
from thetalab.checker.conventions import attempt_with, examine
from thetalab.checker.exercises import FUNCTIONS, SIGMOID, plain_name
from thetalab.checker.judgement import Judgement
from thetalab.checker.student import student_for

NO_FUNCTIONS = f"has none of the course's functions: {', '.join(FUNCTIONS)}"


class Section(NamedTuple):
    """A part of the report: a function's name with the judgement on each step, or else a note.

    A note has its text as the `title`, and no judgements.
    """

    title: str
    judgements: Mapping[str, Judgement] = {}
    function: str | None = None
    """The course's name for the function. It is None for a note or a helper, which get no mark,
    and "" for a submission that cannot be opened."""


def overall(sections: Iterable[Section]) -> str:
    """Return one verdict for the sections: "right", "wrong", "cannot run" or "missing"."""
    verdicts = {each.verdict for section in sections for each in section.judgements.values()}
    if verdicts in ({"right"}, {"missing"}):
        return verdicts.pop()
    return "cannot run" if "cannot be run" in verdicts and "wrong" not in verdicts else "wrong"


def check_file(path: Path, seconds: float) -> Iterator[Section]:
    """Yield a section for each function in the file. `seconds` is the limit for each call."""
    with student_for(path, seconds) as student:
        # The student's name for each of the course's functions that the file defines.
        own = {name: theirs for name in FUNCTIONS if (theirs := _spelling(name, student.own))}
        if not own:
            raise InputError(f"{path.name} {NO_FUNCTIONS}")
        for note in student.notes:
            yield Section(f"Note: this line failed, and the check went on without it.\n{note}")
        helpers = {helper for name in own for helper in FUNCTIONS[name].helpers}
        for name in sorted(helpers & FUNCTIONS.keys()):
            if not _spelling(name, student.reachable) and name.encode() in path.read_bytes():
                yield Section(f"Note: {name} is yours to write. Ours stands in for it here.")

        suspects: set[str] = set()  # the helpers of the functions that are wrong
        from_0 = []  # the functions that are right only if labels count from 0
        from_1 = []
        for name, theirs in own.items():
            function = FUNCTIONS[name]
            attempt = examine(student, theirs, function)
            yield Section(theirs, attempt.judgements, name)
            if not attempt.is_right and not attempt.crash:
                suspects.update(function.helpers)
            if attempt.is_right and "first_label" in function.free:
                counting_from_0 = attempt.conventions._replace(first_label=0)
                if attempt.conventions == counting_from_0:  # 1 was tried first, and failed
                    from_0.append(theirs)
                elif not attempt_with(student, theirs, function, counting_from_0).is_right:
                    from_1.append(theirs)

        for name in sorted(suspects - own.keys()):
            if theirs := _spelling(name, student.reachable):
                attempt = examine(student, theirs, FUNCTIONS.get(name, SIGMOID))
                if not attempt.is_right and not attempt.crash:
                    yield Section(f"{theirs}, which may be the cause", attempt.judgements)

    if from_0 and from_1:
        yield Section(
            f"Note: the labels count from 0 in {' and '.join(from_0)}, but from 1 in "
            f"{' and '.join(from_1)}. Mind that when you compare."
        )
    elif from_0 and not student.has_flat_vectors:  # in Octave
        yield Section("Note: its labels count from 0. In the course's .mat they are 1 to 10.")


def _spelling(name: str, names: list[str]) -> str:
    """Return the one of `names` that stands for the course's `name`, or "" if none does."""
    alike = (other for other in names if plain_name(other) == name.lower())
    return name if name in names else next(alike, "")
