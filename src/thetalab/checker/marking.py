"""Checking the work of one student or a whole class, and giving each function a mark."""

import re
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from joblib import cpu_count

from thetalab.base.errors import InputError
from thetalab.base.progress import bar
from thetalab.checker.checking import NO_FUNCTIONS, Section, check_file, overall
from thetalab.checker.exercises import EXERCISES, FUNCTIONS, plain_name
from thetalab.checker.judgement import Judgement
from thetalab.checker.submissions import (
    EXERCISE_NAME,
    functions_in,
    solutions_in,
    students_in,
    unpacked,
)

Work = dict[str, list[Section]]
"""One student's report: the sections for each file name, and for missing functions under ""."""

MISSING = Judgement("missing", ("It is missing: none of the files defines it.",))


class Mark(NamedTuple):
    """The verdict on one of a student's functions: a row of the marks file."""

    student: str
    file: str
    function: str
    verdict: str
    mistakes: list[str]


def check_class(path: Path, seconds: float, expected: Collection[str] | None) -> dict[str, Work]:
    """Check a student's file, folder or zip, or a class's folder or zip of those, by student.

    `expected` names the exercises or functions that each student owes. If it is None, a student
    owes all of each exercise that they have begun.
    """
    works: dict[str, Work] = {}
    running = []
    with TemporaryDirectory() as scratch, bar("Files") as show:
        pool = ThreadPoolExecutor(cpu_count())
        try:
            for student, place in students_in(path, Path(scratch)):
                work = works.setdefault(student, {})
                try:
                    for name, file in _files(unpacked(place, Path(scratch))).items():
                        running.append((work, name, pool.submit(_check, file, seconds)))
                except InputError as error:
                    work[place.name] = [_cannot_run("", error)]
            if not running:
                raise InputError(f"{path} {NO_FUNCTIONS}")
            for done, (work, name, future) in enumerate(running, start=1):
                work[name] = future.result()
                show(done, len(running), name)
        finally:
            pool.shutdown(cancel_futures=True)
    for work in works.values():
        _set_aside_copies(work)
        work[""] = [Section(name, {"": MISSING}, name) for name in _missing(work, expected)]
    return {student: works[student] for student in sorted(works, key=str.casefold)}


def _files(place: Path) -> dict[str, Path]:
    """Return a student's solution files, by their names within the student's folder."""
    home = place if place.is_dir() else place.parent
    files = {file.relative_to(home).as_posix(): file for file in solutions_in(place)}
    if not files:
        raise InputError("It has none of the course's functions.")
    return files


def _check(file: Path, seconds: float) -> list[Section]:
    try:
        return list(check_file(file, seconds))
    except InputError as error:
        return [_cannot_run(name, error) for name in functions_in(file)]


def _cannot_run(function: str, error: InputError) -> Section:
    return Section(function, {"": Judgement("cannot be run", (str(error),))}, function)


def _set_aside_copies(work: Work) -> None:
    """Where several files define a function, leave it unmarked in all but the likeliest home."""
    defined = {file: [each.function for each in work[file] if each.function] for file in work}

    def claim(file: str, function: str) -> tuple[int, ...]:
        """Rank a file as the function's home. An earlier element outweighs all the later ones."""
        stem = Path(file).stem
        return (
            not re.search(r"(?i)ex(ercise)?[ _-]?2", file),  # which has another `predict`
            plain_name(stem) == function.lower(),
            bool(EXERCISE_NAME.fullmatch(stem)),
            len(defined[file]),
        )

    for file, sections in work.items():
        for i, (title, _, function) in enumerate(sections):
            for rival in work:
                if function in defined[rival] and claim(rival, function) > claim(file, function):
                    sections[i] = Section(f"Note: {title} is not marked here, as {rival} has it.")


def _missing(work: Work, expected: Collection[str] | None) -> list[str]:
    """Return the functions that the student owes, and that none of their files defines."""
    found = {section.function for sections in work.values() for section in sections}
    if expected is None:
        written = found - {"predict"}  # exercise 4 supplies it, so it does not show that 3 is begun
        expected = [name for name in EXERCISES if written.intersection(EXERCISES[name])]
    owed = {function for name in expected for function in EXERCISES.get(name, [name])}
    return [function for function in FUNCTIONS if function in owed - found]


def marks_of(student: str, work: Work) -> Iterator[Mark]:
    """Yield a mark for each function. A wrong one's mistakes start with those of its helpers."""
    for file, sections in work.items():
        helpers = (section for section in sections if section.function is None)
        causes = [f"{each.title}: {mistake}" for each in helpers for mistake in _mistakes(each)]
        for section in sections:
            if section.function is not None:
                verdict = overall([section])
                mistakes = [] if verdict == "right" else causes + _mistakes(section)
                yield Mark(student, file, section.function, verdict, mistakes)


def _mistakes(section: Section) -> list[str]:
    faults = (each for each in section.judgements.values() if each.verdict != "waiting")
    return list(dict.fromkeys(mistake for fault in faults for mistake in fault.mistakes))
