"""Read Weka's ARFF: a line that declares each column, then rows much like a CSV file's.

SciPy's reader takes neither text nor sparse rows, and liac-arff takes no dates.
"""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from thetalab.base.errors import InputError
from thetalab.data.columns import Role
from thetalab.data.formats.limits import check_table
from thetalab.data.formats.text import Text
from thetalab.data.options import ReadOptions
from thetalab.data.tables.cells import Cells
from thetalab.data.tables.table import Table

# The parts of a line. A value may be in single or double quotation marks, with \ as an escape.
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_VALUE = re.compile(rf"{_QUOTED}|[^\s,{{}}](?:[^,\t{{}}]*[^\s,{{}}])?")
_ENTRY = re.compile(rf"(\d{{1,9}})\s+({_QUOTED}|[^\s,}}]+)")  # a sparse row's index and value
_COMMENT = re.compile(rf"({_QUOTED})|%.*")
_WEIGHT = re.compile(r"(?<=\S)[\s,]*\{\s*([\d.eE+-]+)\s*\}$")
_DATE_CODES = {  # Java's, with those of strptime
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"},
    **{"dd": "%d", "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "mm": "%M", "ss": "%S"},
    **{"SSS": "%f", "a": "%p", "EEE": "%a", "Z": "%z", "'T'": "T"},
}


def read_arff(path: Path, options: ReadOptions) -> Table:
    """Read an ARFF file as a dense table. Its last attribute is the usual label."""
    text = Text.of(path, options)
    bare = (_COMMENT.sub(r"\1", line).strip() for line in text.lines())
    lines = ((number, line) for number, line in enumerate(bare, start=1) if line)
    names = []
    kinds = []
    for _, line in lines:
        if line.lower().startswith("@data"):
            break
        if found := _ATTRIBUTE.match(line):
            names.append(_unquoted(found[1]))
            kinds.append(found[2])
    if any(kind.lower().startswith("relational") for kind in kinds):
        raise InputError("it has relational attributes, which are not one value for each row")
    check_table(text.content.count(b"\n"), len(names))
    # What a sparse row leaves out is 0, or the first of the declared values.
    zeros = [(_VALUE.findall(kind) or ["?"])[0] if kind[:1] == "{" else "0" for kind in kinds]
    rows = {number: _row(line, zeros, number) for number, line in lines}
    if not (names and rows):
        raise InputError("the ARFF file has no attributes, or no rows after @data")
    *columns, weights = zip(*rows.values(), strict=True)
    cells = list(map(_cells, columns, kinds))
    label = len(names) - 1
    declared = {i: Role.category for i, kind in enumerate(kinds) if kind[:1] == "{"}
    if set(weights) != {"1"}:
        declared[len(names)] = Role.weight
        names.append("{weight}")
        cells.append(_cells(weights, "numeric"))
    return Table(
        cells,
        names,
        np.array(list(rows)),
        decimal=".",
        declared=declared,
        usual_label=label,
        encoding=text.encoding,
        findings=text.findings,
    )


def _row(line: str, zeros: list[str], number: int) -> list[str]:
    """Return the values of a dense or sparse row, and then its weight."""
    weight = _WEIGHT.search(line)
    line = line[: weight.start()] if weight else line
    if line.startswith("{"):
        values = list(zeros)
        for index, value in _ENTRY.findall(line):
            if int(index) >= len(zeros):
                raise InputError(f"row {number} has a value for attribute {index}, past the last")
            values[int(index)] = value
    else:
        values = _VALUE.findall(line)
        values = line.split() if len(values) == 1 < len(zeros) else values
    if len(values) != len(zeros):
        raise InputError(f"row {number} has {len(values)} values for {len(zeros)} attributes")
    values = ["" if value == "?" else _unquoted(value) for value in values]
    return [*values, weight[1] if weight else "1"]


def _cells(values: tuple[str, ...], kind: str) -> Cells:
    """Make a column. Dates are rewritten from their declared format to ISO's."""
    if declared := re.fullmatch(r"(?i)date\s+(.+)", kind):
        java = _unquoted(declared[1])
        pattern = re.sub(r"'T'|([A-Za-z])\1*", lambda code: _DATE_CODES.get(code[0], code[0]), java)
        dates = pd.to_datetime(values, format=pattern, errors="coerce", utc=True)
        values = tuple(np.where(dates.isna(), values, dates.strftime("%Y-%m-%d %H:%M:%S")))
    cells = Cells.of_arrow(pa.chunked_array([values], pa.string()))
    return replace(cells, verbatim=kind[:1] == "{")


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if text[0] in "'\"" else text
