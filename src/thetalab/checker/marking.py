"""A whole class's work: whose each file is, and a mark for each function in it."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

from joblib import cpu_count

from thetalab.base.errors import InputError
from thetalab.base.progress import bar
from thetalab.checker.exercises import EXERCISES, Section, check_file

SUFFIXES = (".py", ".ipynb", ".m")
MAX_UNPACKED = 500 << 20  # bytes of code, and of zips within, in one zip
_DEFINITION = re.compile(rb'(?m)(?:^|")[ \t]*(?:def\s+|function\s*(?:[^=(\n]*=[\s.]*)?)(\w+)\s*\(')
_EXERCISE = re.compile(r"(?i).*(?<![a-z])(ex|exercise|week|assignment|hw|homework|lab)[ _-]?\d+\W*")


class Mark(NamedTuple):
    student: str
    file: str
    function: str
    verdict: str
    mistakes: tuple[str, ...] = ()


def mark_all(path: Path, seconds: float) -> list[Mark]:
    """`path` is a student's file, folder or zip, or a class's folder or zip of those."""
    with TemporaryDirectory() as scratch, bar("Files") as show:
        work, marks = [], []
        for student, place in _students(path, Path(scratch)):
            try:
                folder = _unpacked(place, Path(scratch))
                if not (files := _solutions(folder)):
                    raise InputError("it has none of the course's functions")
                home = folder if folder.is_dir() else folder.parent
                work += [(student, file, home) for file in files]
            except InputError as error:
                marks.append(Mark(student, place.name, "", "cannot run", (str(error),)))
        if not work:
            raise InputError(f"{path} has none of the course's functions: {', '.join(EXERCISES)}")
        pool = ThreadPoolExecutor(cpu_count())
        try:
            results = pool.map(partial(_marks, seconds), *zip(*work, strict=True))
            for done, found in enumerate(results, start=1):
                marks += found
                show(done, len(work), found[0].student)
        finally:
            pool.shutdown(cancel_futures=True)
    return sorted(marks, key=lambda mark: mark.student.casefold())


def _students(path: Path, scratch: Path) -> Iterator[tuple[str, Path]]:
    """Two files with one function, or subfolders not named after exercises, make it a class."""
    folder = _unpacked(path, scratch)
    entries = [p for p in sorted(folder.glob("[!.]*")) if not p.name.startswith("__")]
    loose = [p for p in entries if p.is_file() and _functions(p)]
    packed = [p for p in entries if p.is_dir() or p.suffix.lower() == ".zip"]
    others = [p for p in packed if not _EXERCISE.fullmatch(p.stem)]
    has_others = any(p.is_file() or _solutions(p) for p in others)
    repeats = max(Counter(name for file in loose for name in _functions(file)).values(), default=0)
    are_parts = (len(loose) > 1 and repeats == 1) or any(p.stem in EXERCISES for p in loose)
    if are_parts or not (has_others or repeats > 1 or sum(map(Path.is_file, packed)) > 1):
        yield path.resolve().name if path.is_dir() else path.stem, folder
    else:
        yield from ((p.name if p.is_dir() else p.stem, p) for p in sorted([*packed, *loose]))


def _unpacked(path: Path, scratch: Path) -> Path:
    """A course site may also give each student a folder with a zip in it."""
    if path.is_dir() and len(inner := list(path.glob("*.zip"))) == 1 and not _solutions(path):
        path = inner[0]
    if path.suffix.lower() != ".zip" or path.is_dir():
        return path
    folder = Path(mkdtemp(dir=scratch))
    try:
        with zipfile.ZipFile(path) as archive:
            wanted = (*SUFFIXES, ".zip")
            kept = [each for each in archive.infolist() if each.filename.lower().endswith(wanted)]
            if sum(member.file_size for member in kept) > MAX_UNPACKED:
                raise ValueError(f"it unpacks to more than {MAX_UNPACKED >> 20} MiB")
            archive.extractall(folder, kept)
    except Exception as error:  # damage shows as any of a dozen errors of zipfile's and zlib's
        raise InputError(f"{path.name} cannot be unpacked: {error}") from None
    only = [child for child in folder.iterdir() if not child.name.startswith("__")]
    return only[0] if len(only) == 1 and only[0].is_dir() else folder


def _solutions(path: Path) -> list[Path]:
    inner = (p.relative_to(path) for p in sorted(path.rglob("*")))
    shown = [path / p for p in inner if not any(part.startswith((".", "__")) for part in p.parts)]
    return list(filter(_functions, shown if path.is_dir() else [path]))


def _functions(path: Path) -> list[str]:
    """Those of the course's that the file seems to define. It may not even parse."""
    if path.suffix.lower() not in SUFFIXES or not path.is_file():
        return []
    names = [path.stem, *map(bytes.decode, _DEFINITION.findall(path.read_bytes()))]
    keys = {name.replace("_", "").lower() for name in names}
    return [name for name in EXERCISES if name.lower() in keys]


def _marks(seconds: float, student: str, file: Path, folder: Path) -> list[Mark]:
    name = file.relative_to(folder).as_posix()
    try:
        sections = list(check_file(file, seconds))
    except InputError as error:
        return [Mark(student, name, each, "cannot run", (str(error),)) for each in _functions(file)]
    causes = [f"{s.title}: {said}" for s in sections if not s.function for said in _mistakes(s)]
    marks = []
    for section in (section for section in sections if section.function):
        verdicts = {finding.verdict for finding in section.findings.values()}
        cannot_run = "cannot be run" in verdicts and "wrong" not in verdicts
        verdict = "right" if verdicts == {"right"} else "cannot run" if cannot_run else "wrong"
        mistakes = () if verdict == "right" else (*causes, *_mistakes(section))
        marks.append(Mark(student, name, section.function, verdict, mistakes))
    return marks


def _mistakes(section: Section) -> list[str]:
    faults = (finding for finding in section.findings.values() if finding.verdict != "waiting")
    return list(dict.fromkeys(said for finding in faults for said in finding.mistakes))
