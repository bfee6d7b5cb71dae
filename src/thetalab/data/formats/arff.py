"""Weka's ARFF: a line that declares each column, then rows much like a CSV file's.

SciPy's reader takes neither text nor sparse rows, and liac-arff takes no dates.
"""

import io
import re

import numpy as np

from thetalab.base.errors import InputError
from thetalab.data.columns import Role
from thetalab.data.formats.delimited import as_cells, parse
from thetalab.data.formats.limits import check_shape, check_width
from thetalab.data.formats.text import TextFile
from thetalab.data.options import ReadOptions
from thetalab.data.tables.cells import Table
from thetalab.data.tables.tidying import tidied

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_VALUE = re.compile(rf"{_QUOTED}|[^\s,{{}}%](?:[^,\t{{}}]*[^\s,{{}}])?|%.*")
_ENTRY = re.compile(rf"(\d{{1,9}})\s+({_QUOTED}|[^\s,}}]+)")
_NUMERIC = ("numeric", "real", "integer")


def read_arff(file: TextFile, options: ReadOptions) -> Table:
    names, kinds = [], []
    with file.open() as text:
        skipped = 0
        for line in map(str.strip, text):
            skipped += 1
            if line.lower().startswith("@data"):
                break
            if found := _ATTRIBUTE.match(line):
                names.append(_unquoted(found[1]))
                kinds.append(found[2])
        if any(kind.lower().startswith("relational") for kind in kinds):
            raise InputError("it has relational attributes, which are not one value for each row")
        check_width(len(names))
        check_shape([file.lines, len(names)])
        # What a sparse row leaves out is 0, or the first of the declared values.
        zeros = [(_VALUE.findall(kind) or ["?"])[0] if kind[:1] == "{" else "0" for kind in kinds]
        rows = [_row(line.strip(), zeros, n) for n, line in enumerate(text, skipped + 1)]
    if not (names and any(rows)):
        raise InputError("the ARFF file has no attributes, or no rows after @data")

    spelt = {i for i, kind in enumerate(kinds) if not kind.lower().startswith(_NUMERIC)}
    body = io.StringIO("\n".join(rows) + "\n")
    table = Table(
        as_cells(parse(len(names), spelt, spelt, skipped, filepath_or_buffer=body)),
        names,
        np.arange(len(rows)) + skipped + 1,
        ".",
        declared={i: Role.category for i, kind in enumerate(kinds) if kind[:1] == "{"},
        usual_label=len(names) - 1,
        notes=file.notes,
    )
    return tidied(table, options.expected)


def _row(line: str, zeros: list[str], number: int) -> str:
    """The line as a row of CSV."""
    if line.startswith("{"):
        entries = {int(i): value for i, value in _ENTRY.findall(line)}
        if max(entries, default=0) >= len(zeros):
            raise InputError(
                f"row {number} has a value for attribute {max(entries)}, past the last"
            )
        values = [entries.get(i, zero) for i, zero in enumerate(zeros)]
    else:
        values = [value for value in _VALUE.findall(line) if not value.startswith("%")]
        values = line.split() if len(values) == 1 < len(zeros) else values
    if values and len(values) != len(zeros):
        raise InputError(f"row {number} has {len(values)} values for {len(zeros)} attributes")
    quoted = (v if v[0] not in "'\"" else _for_csv(_unquoted(v)) for v in values)
    return ",".join(quoted)


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if text[0] in "'\"" else text


def _for_csv(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
