"""Check the work of one student or of a whole class, and note which functions are missing."""

import re
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from joblib import cpu_count

from thetalab.base.errors import InputError
from thetalab.base.progress import bar
from thetalab.checker.checking import NO_FUNCTIONS, Section, check_file
from thetalab.checker.exercises import EXERCISES, FUNCTIONS, course_name
from thetalab.checker.judgement import Judgement
from thetalab.checker.submissions import (
    EXERCISE_NAME,
    functions_in,
    solutions_in,
    students_in,
    unpacked,
)

Work = list[Section]
"""One student's report: the sections of all their files, and then their missing functions."""

MISSING = Judgement("missing", ("It is missing: none of the files defines it.",))


def check_class(path: Path, seconds: float, expected: Collection[str] | None) -> dict[str, Work]:
    """Check a student's file, folder or zip, or a class's folder or zip of those, by student.

    `expected` names the exercises or functions that each student owes. If it is None, a student
    owes all of each exercise that they have begun.
    """
    works: dict[str, Work] = {}
    running: dict[Future[Work], Work] = {}  # the report that each check will add to
    with TemporaryDirectory() as scratch, bar("Files") as show:
        pool = ThreadPoolExecutor(cpu_count())
        try:
            for student, place in students_in(path, Path(scratch)):
                work = works.setdefault(student, [])
                try:
                    home = unpacked(place, Path(scratch))
                    files = solutions_in(home)
                    if not files:
                        raise InputError("It has none of the course's functions.")
                    running |= {pool.submit(_check, file, home, seconds): work for file in files}
                except InputError as error:
                    work.append(_cannot_run("", error)._replace(file=place.name))
            if not running:
                raise InputError(f"{path} {NO_FUNCTIONS}")
            for done, (future, work) in enumerate(running.items(), start=1):
                work += future.result()
                show(done, len(running), "")
        finally:
            pool.shutdown(cancel_futures=True)
    return {
        student: [*_marked_once(works[student]), *_missing(works[student], expected)]
        for student in sorted(works, key=str.casefold)
    }


def _check(file: Path, home: Path, seconds: float) -> Work:
    """Check one file. `home` is the student's folder, or the file itself if it came alone."""
    try:
        sections = list(check_file(file, seconds))
    except InputError as error:
        sections = [_cannot_run(function, error) for function in functions_in(file)]
    name = file.name if file == home else file.relative_to(home).as_posix()
    return [section._replace(file=name) for section in sections]


def _cannot_run(function: str, error: InputError) -> Section:
    return Section(function, {"": Judgement("cannot run", (str(error),))}, function)


def _marked_once(work: Work) -> Iterator[Section]:
    """Yield the sections. If several files define a function, only the likeliest is marked."""

    def claim(section: Section) -> tuple[int, ...]:
        """Rank the file as its function's home. An earlier element outweighs all the later ones."""
        stem = Path(section.file).stem
        return (
            not re.search(r"(?i)ex(ercise)?[ _-]?2", section.file),  # which has another `predict`
            course_name(stem) == section.function,
            bool(EXERCISE_NAME.fullmatch(stem)),
            sum(other.file == section.file for other in work if other.function),
        )

    for section in work:
        best = max((other for other in work if other.function == section.function), key=claim)
        if section.function and claim(best) > claim(section):
            note = f"Note: {section.title} is not marked here, as {best.file} has it."
            yield Section(note, file=section.file)
        else:
            yield section


def _missing(work: Work, expected: Collection[str] | None) -> Work:
    """Return a section for each function that the student owes, and that no file defines."""
    found = {section.function for section in work}
    if expected is None:
        written = found - {"predict"}  # exercise 4 supplies it, so it does not show that 3 is begun
        expected = [name for name in EXERCISES if written.intersection(EXERCISES[name])]
    owed = {function for name in expected for function in EXERCISES.get(name, [name])}
    return [Section(name, {"": MISSING}, name) for name in FUNCTIONS if name in owed - found]
