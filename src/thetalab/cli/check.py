"""thetalab check"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from thetalab.base.errors import InputError
from thetalab.checker.findings import Finding, Verdict
from thetalab.checker.report import check_file
from thetalab.cli.console import printable

EPILOG = """It runs FILE, with all your permissions: check only code that you trust.
The exit status is 0 if it is right, 1 if it is wrong, and 2 if it cannot be run."""
LOOKS: dict[Verdict, tuple[str, str]] = {
    "right": ("✓", "green"),
    "wrong": ("✗", "bold red"),
    "not written yet": ("·", "yellow"),
    "waiting": ("·", "dim"),
    "cannot be run": ("✗", "bold red"),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = EPILOG
    parser.add_argument("file", type=Path, metavar="FILE", help="a .py, .ipynb or .m file")
    parser.add_argument(
        "--timeout", type=float, default=10, metavar="SECONDS", help="for each call"
    )


def main(arguments: Namespace) -> int:
    if not arguments.timeout > 0:
        raise InputError("--timeout must be a number of seconds above 0")
    console = Console(highlight=False)
    verdicts = set()
    for title, findings in check_file(arguments.file, arguments.timeout):
        console.print(Text(printable(title), "bold" if findings else "yellow"), soft_wrap=True)
        for finding in findings:
            _show(console, finding)
            verdicts.add(finding.verdict)
    if verdicts == {"right"}:
        console.print("All right.", style="bold green")
        return 0
    return 2 if "cannot be run" in verdicts and "wrong" not in verdicts else 1


def _show(console: Console, finding: Finding) -> None:
    mark, style = LOOKS[finding.verdict]
    heading = f"{finding.step}: {finding.verdict}" if finding.step else finding.verdict
    console.print(Text(f"  {mark} {heading}", style))
    for line in map(printable, filter(None, finding.lines)):
        if console.is_terminal:
            console.print(Padding(Text(line), (0, 0, 0, 6), expand=False))
        else:
            print("      " + line.replace("\n", "\n      "))
