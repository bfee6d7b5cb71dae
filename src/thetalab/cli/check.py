"""thetalab check"""

import re
from argparse import ArgumentParser, Namespace
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from thetalab.base.errors import InputError
from thetalab.base.files import csv_text, write_text
from thetalab.base.ownership import output_file
from thetalab.base.progress import printable
from thetalab.checker.exercises import EXERCISES, check_file
from thetalab.checker.judges import Finding, Verdict
from thetalab.checker.marking import Mark, mark_all
from thetalab.cli.console import FORCE, print_table, say
from thetalab.report.tables import Cell, Table

EPILOG = """It runs FILE, with all your permissions: check only code that you trust.
The exit status is 0 if it is right, 1 if it is wrong, and 2 if it cannot be run.
For a folder, it is 0 if all is right, and otherwise 1."""
COMMONEST = 10
_PLACE = re.compile(r"^(In .*?|\S+, line \d+): ")
LOOKS: dict[Verdict, tuple[str, str]] = {
    "right": ("✓", "green"),
    "wrong": ("✗", "bold red"),
    "not written yet": ("·", "yellow"),
    "waiting": ("·", "dim"),
    "cannot be run": ("✗", "bold red"),
}


def check_arguments(parser: ArgumentParser) -> None:
    parser.epilog, add = EPILOG, parser.add_argument
    add("file", type=Path, metavar="FILE", help="a .py, .ipynb or .m file; or a folder or zip")
    add("--timeout", type=float, default=10, metavar="SECONDS", help="for each call")
    add("--out", type=Path, metavar="FILE.csv", help="write a row for each function")
    add("--force", action="store_true", help=FORCE)


def check(arguments: Namespace) -> int:
    if not arguments.timeout > 0:
        raise InputError("--timeout must be a number of seconds above 0")
    path, out = arguments.file, arguments.out
    if not (out or path.is_dir() or path.suffix.lower() == ".zip"):
        return _check_one(path, arguments.timeout)
    with output_file(out, filter(Path.is_file, [path]), arguments.force) if out else nullcontext():
        marks = mark_all(path, arguments.timeout)
        if out:
            rows = ((*mark[:4], " ".join(" ".join(mark.mistakes).split())) for mark in marks)
            write_text(out, csv_text([(*Mark._fields[:4], "mistake"), *rows]))
    _show_class(marks)
    return int(any(mark.verdict != "right" for mark in marks))


def _show_class(marks: list[Mark]) -> None:
    functions = [name for name in EXERCISES if any(mark.function == name for mark in marks)]
    students: dict[str, dict[str, str]] = {mark.student: {} for mark in marks}
    for mark in sorted(marks, key=lambda mark: mark.verdict != "right"):  # of two, the worse shows
        students[mark.student][mark.function] = mark.verdict
    rows = [
        [Cell(student), *(Cell(each.get(name) or each.get("", "–")) for name in functions)]
        for student, each in students.items()
    ]
    print_table(Table(["student", *functions], rows))
    made = ((m, _PLACE.sub("", said).partition("\n")[0]) for m in marks for said in m.mistakes)
    once_each = dict.fromkeys((mark.student, mark.function, said) for mark, said in made)
    counts = Counter(each[1:] for each in once_each)
    say("\nThe commonest mistakes, by how many students made them:" if counts else "\nAll right.")
    for (function, said), count in counts.most_common(COMMONEST):
        say(f"{count:5}  {function}{': ' * bool(function)}{said}")


def _check_one(path: Path, seconds: float) -> int:
    console = Console(highlight=False)
    verdicts = set()
    for title, findings, _ in check_file(path, seconds):
        console.print(Text(printable(title), "bold" if findings else "yellow"), soft_wrap=True)
        for step, finding in findings.items():
            _show(console, step, finding)
            verdicts.add(finding.verdict)
    if verdicts == {"right"}:
        console.print("All right.", style="bold green")
        return 0
    return 2 if "cannot be run" in verdicts and "wrong" not in verdicts else 1


def _show(console: Console, step: str, finding: Finding) -> None:
    mark, style = LOOKS[finding.verdict]
    heading = f"{step}: {finding.verdict}" if step else finding.verdict
    console.print(Text(f"  {mark} {heading}", style))
    for line in map(printable, filter(None, (*finding.mistakes, finding.details))):
        if console.is_terminal:
            console.print(Padding(Text(line), (0, 0, 0, 6), expand=False))
        else:
            print("      " + line.replace("\n", "\n      "))
