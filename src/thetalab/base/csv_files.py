"""The CSV files that thetalab writes, which are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_NEGATIVE = re.compile(r"-([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    """Format rows as CSV, in which no text can pass for a spreadsheet's formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str):
        return cell
    cell = cell.replace("\r", " ")  # which the writer leaves unquoted, though it ends a row
    risky = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith("\t")
    return f"'{cell}" if risky and not _NEGATIVE.fullmatch(cell) else cell


def read_rows(path: Path) -> list[dict[str, str]]:
    """Read a file that `csv_text` made, as a dictionary for each row. A missing file has none."""
    if not path.exists():
        return []
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, restval=""))
    return [{k: re.sub(r"^'(?=\s*[=+@-])", "", str(v)) for k, v in row.items()} for row in rows]
