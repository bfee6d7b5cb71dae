"""Find the students in a folder or zip, and the files that hold their solutions."""

import re
import zipfile
from pathlib import Path
from tempfile import mkdtemp

from thetalab.base.errors import InputError
from thetalab.base.listing import files_in, visible_in
from thetalab.checker.exercises import FUNCTIONS, course_name
from thetalab.checker.student import SUFFIXES

MAX_UNPACKED = 500 << 20  # bytes of code, and of zips within, in one zip
EXERCISE_NAME = re.compile(
    r"(?i).*(?<![a-z])(ex|exercise|week|assignment|hw|homework|lab)[ _-]?\d+\W*"
)
"""Matches the name of a file or folder that is named after an exercise, and not a student."""
# Finds the name after Python's `def` or Octave's `function`, also in a notebook's JSON strings.
_DEFINITION = re.compile(rb'(?m)(?:^|")[ \t]*(?:def\s+|function\s*(?:[^=(\n]*=[\s.]*)?)(\w+)\s*\(')


def students_in(path: Path, scratch: Path) -> list[tuple[str, Path]]:
    """Return each student's name with their file, folder or zip. `path` may be one student's.

    The folder is one student's if its files are the parts of one solution, such as predict.m and
    oneVsAll.m. Otherwise it is a class's if it has any of these:

    - a subfolder or zip that is not named after an exercise, such as ann/ but not ex4/;
    - two files that define the same function, such as ann.py and bob.py;
    - several zips.
    """
    folder = unpacked(path, scratch)
    entries = visible_in(folder)
    loose = list(filter(functions_in, entries))
    packed = [entry for entry in entries if entry.is_dir() or entry.suffix.lower() == ".zip"]

    defined = [name for file in loose for name in functions_in(file)]
    has_repeats = len(set(defined)) < len(defined)
    has_function_files = any(course_name(file.stem) in FUNCTIONS for file in loose)
    are_parts = has_function_files or (len(loose) > 1 and not has_repeats)
    named_freely = (entry for entry in packed if not EXERCISE_NAME.fullmatch(entry.stem))
    has_students = any(entry.is_file() or solutions_in(entry) for entry in named_freely)
    has_several_zips = sum(map(Path.is_file, packed)) > 1
    if are_parts or not (has_students or has_repeats or has_several_zips):
        return [(_name(path), folder)]
    return [(_name(entry), entry) for entry in packed + loose]


def _name(path: Path) -> str:
    return path.resolve().name if path.is_dir() else path.stem


def unpacked(path: Path, scratch: Path) -> Path:
    """Return the folder that a zip unpacks to, or any other path as it is.

    A folder that holds one zip and no solutions stands for that zip, as course sites make them.
    """
    zips = list(path.glob("*.zip"))
    if len(zips) == 1 and not solutions_in(path):
        path = zips[0]
    if path.suffix.lower() != ".zip" or path.is_dir():
        return path
    folder = Path(mkdtemp(dir=scratch), path.stem)  # so that ex4.zip can import from ex4
    try:
        with zipfile.ZipFile(path) as archive:
            wanted = (*SUFFIXES, ".zip")
            kept = [each for each in archive.infolist() if each.filename.lower().endswith(wanted)]
            if sum(member.file_size for member in kept) > MAX_UNPACKED:
                raise ValueError(f"it unpacks to more than {MAX_UNPACKED >> 20} MiB")
            archive.extractall(folder, kept)
    except Exception as error:  # damage shows as any of a dozen errors of zipfile's and zlib's
        raise InputError(f"{path.name} cannot be unpacked: {error}") from None
    inside = visible_in(folder)
    return inside[0] if len(inside) == 1 and inside[0].is_dir() else folder


def solutions_in(path: Path) -> list[Path]:
    """Return the files, at or below `path`, that seem to define any of the course's functions."""
    return list(filter(functions_in, [path, *files_in(path)]))


def functions_in(path: Path) -> list[str]:
    """Return the course's functions that a file seems to define, even if it does not parse."""
    if path.suffix.lower() not in SUFFIXES or not path.is_file():
        return []
    names = [path.stem, *map(bytes.decode, _DEFINITION.findall(path.read_bytes()))]
    return [name for name in FUNCTIONS if name in map(course_name, names)]
