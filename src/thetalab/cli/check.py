"""`thetalab check`: its arguments, and how its results are shown and written."""

import re
import textwrap
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import groupby
from pathlib import Path

from rich.console import Console
from rich.text import Text

from thetalab.base.csv_files import csv_text
from thetalab.base.errors import InputError
from thetalab.base.files import write_text
from thetalab.base.ownership import output_file
from thetalab.base.progress import printable
from thetalab.checker.checking import Section, check_file, overall
from thetalab.checker.exercises import EXERCISES, FUNCTIONS
from thetalab.checker.marking import Work, check_class
from thetalab.cli.console import FORCE, print_table, say

EPILOG = """It runs FILE, with all your permissions: check only code that you trust.
The exit status is 0 if it is right, 1 if it is wrong, and 2 if it cannot be run.
For a folder, it is 0 if every function is there and right, and otherwise 1."""
COMMONEST = 10  # the number of mistakes that are listed for a class
UNWRAPPED = 1000  # the width for a pipe or a file, where lines should not be wrapped
INDENT = "      "
# What the count of a class's mistakes ignores: the quoted line of code below a message, and a
# prefix such as "In Theta1: " or "ex4.py, line 7: ".
CONTEXT = re.compile(r"^(In .*?|\S+, line \d+): |\n.*")
LOOKS = {
    "right": ("✓", "green"),
    "not written yet": ("·", "yellow"),
    "waiting": ("·", "dim"),
}
FAULTY = ("✗", "bold red")


def check_arguments(parser: ArgumentParser) -> None:
    parser.epilog = EPILOG
    add = parser.add_argument
    add(
        "file",
        type=Path,
        metavar="FILE",
        help="a .py, .ipynb or .m file; or a student's or a class's folder or zip",
    )
    add(
        "--timeout",
        type=float,
        default=10,
        metavar="SECONDS",
        help="the time limit for each call (default: 10)",
    )
    add(
        "--expect",
        action="append",
        choices=[*EXERCISES, *FUNCTIONS],
        metavar="NAME",
        help="ex3, ex4, ex5 or a function that each student must hand in; may be repeated "
        "(default: all of each exercise that the student has begun)",
    )
    add("--out", type=Path, metavar="FILE.csv", help="write a row for each student and function")
    add("--feedback", type=Path, metavar="DIR", help="write each student's report to DIR/NAME.txt")
    add("--force", action="store_true", help=FORCE)


def check(arguments: Namespace) -> int:
    """Check a file, a student or a class, and return the exit status."""
    path = arguments.file
    out = arguments.out
    feedback = arguments.feedback
    if not arguments.timeout > 0:
        raise InputError("--timeout must be a number of seconds above 0")
    expected = arguments.expect
    if not (path.is_dir() or path.suffix.lower() == ".zip"):
        if not (out or feedback or expected):
            return _check_one(path, arguments.timeout)
        expected = expected or []  # one file need not hold a whole exercise

    with output_file(out, filter(Path.is_file, [path]), arguments.force) if out else nullcontext():
        works = check_class(path, arguments.timeout, expected)
        # An earlier run's feedback folder may lie among the students, and look like one who handed
        # in nothing. Such a student's only report is filed under the folder's own name.
        if feedback and feedback.name in (each.file for each in works.get(feedback.name, ())):
            del works[feedback.name]
        if out:
            write_text(out, csv_text(_marks(works)))
    _show_class(works)
    for student, work in works.items() if feedback else ():
        file = feedback / f"{student}.txt"
        with output_file(file, (), arguments.force):
            write_text(file, "\n".join(_feedback(work)))
    return int(set(map(overall, works.values())) != {"right"})


def _check_one(path: Path, seconds: float) -> int:
    """Print each function's section as soon as it is judged, and return the exit status."""
    console = Console(highlight=False, soft_wrap=True)
    sections = []
    for section in check_file(path, seconds):
        sections.append(section)
        console.print(
            *_lines(section, console.width if console.is_terminal else UNWRAPPED), sep="\n"
        )
    verdict = overall(sections)
    if verdict == "right":
        console.print("All right.", style="bold green")
    return ["right", "wrong", "cannot run"].index(verdict)


def _lines(section: Section, width: int = UNWRAPPED) -> Iterator[Text]:
    """Yield a section's title, and then each step's verdict with its hints below it."""
    yield Text(printable(section.title), "bold" if section.judgements else "yellow")
    for step, (verdict, mistakes, details, _) in section.judgements.items():
        symbol, style = LOOKS.get(verdict, FAULTY)
        yield Text(f"  {symbol} {step}: {verdict}" if step else f"  {symbol} {verdict}", style)
        for hint in printable("\n".join([*mistakes, details])).splitlines():
            yield Text(textwrap.fill(hint, width, initial_indent=INDENT, subsequent_indent=INDENT))


def _marks(works: dict[str, Work]) -> Iterator[tuple[str, ...]]:
    """Yield the rows of the marks file."""
    yield "student", "file", "function", "verdict", "mistake"
    for student, work in works.items():
        for section in work:
            if section.function is not None:
                mistakes = " ".join(" ".join(section.mistakes).split())
                yield student, section.file, section.function, overall([section]), mistakes


def _feedback(work: Work) -> Iterator[str]:
    """Yield the lines that checking each of a student's files would print, and what is missing."""
    for file, sections in groupby(work, lambda section: section.file):
        yield f"== {file or 'Not handed in'} =="
        yield from (line.plain for section in sections for line in _lines(section))
        yield ""


def _show_class(works: dict[str, Work]) -> None:
    """Print a table of students by function, and the commonest mistakes."""
    marked = {section.function for work in works.values() for section in work}
    functions = [name for name in FUNCTIONS if name in marked]
    rows = []
    counts: Counter[str] = Counter()
    for student, work in works.items():
        rows.append({"student": student})
        for name in functions:
            # A function of "" stands for the whole submission, such as a damaged zip.
            sections = [section for section in work if section.function in (name, "")]
            rows[-1][name] = overall(sections) if sections else "–"
        made = {
            f"{section.function or 'A submission'}: {CONTEXT.sub('', mistake)}"
            for section in work
            for mistake in section.mistakes
        }
        counts.update(sorted(made))
    print_table(rows)
    say("\nThe commonest mistakes, by how many students made them:" if counts else "\nAll right.")
    for mistake, count in counts.most_common(COMMONEST):
        say(f"{count:5}  {mistake}")
