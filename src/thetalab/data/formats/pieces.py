"""Join several files, or a folder of them, into one table."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError, listed, naming
from thetalab.base.findings import Finding
from thetalab.data.columns import name_key
from thetalab.data.formats.header import cell_kind
from thetalab.data.formats.limits import check_table
from thetalab.data.formats.readers import format_of
from thetalab.data.options import ReadOptions
from thetalab.data.tables.cells import Cells
from thetalab.data.tables.table import Table

# If more than this fraction of rows repeat within their own file, then equal rows in two files may
# be a coincidence, and are no sign that the files overlap.
COMMON_REPEATS = 0.1
_PARTITION = re.compile(r"([^/=]+)=([^/]*)/")


def read_pieces(paths: Mapping[str, Path], options: ReadOptions) -> Table:
    """Read tables, given by the names to show for them, and put their rows below one another."""
    names = list(paths)
    pieces: list[Table] = []
    for path in paths.values():
        with naming(path):
            file_format = format_of(path)
            if not file_format.is_table:
                raise InputError("it is not a table, so it cannot be joined with other files")
            piece = file_format.read(path, options).without_blank_columns()
            pieces.append(_aligned(piece, pieces[0] if pieces else piece, names[0]))
            check_table(sum(map(len, pieces)), len(piece.cells))

    file_index = np.repeat(range(len(pieces)), list(map(len, pieces)))
    table = replace(
        pieces[0],
        cells=list(map(_concatenated, zip(*(piece.cells for piece in pieces), strict=True))),
        lines=np.concatenate([piece.lines for piece in pieces]),
        decimal=_common_decimal_mark(pieces, names),
        files=np.char.encode(names)[file_index],
        numbers=np.concatenate([np.arange(len(piece)) + 1 for piece in pieces]),
        findings=tuple(
            replace(found, message=f"in {names[i]}, {found.message}")
            for i, piece in enumerate(pieces)
            for found in piece.findings
        ),
    )
    for column, values in _partitions(names).items():
        if table.names and column not in table.names:
            table.names.append(column)
            table.cells.append(Cells.of(values).take(file_index))
    return table if options.expected else _without_shared_rows(table, file_index)


def _partitions(names: list[str]) -> pd.DataFrame:
    """Return a row for each file, with a column for each of its folders named like month=4."""
    found = [{key: unquote(value) for key, value in _PARTITION.findall(name)} for name in names]
    return pd.DataFrame(found).replace("__HIVE_DEFAULT_PARTITION__", "")


def _common_decimal_mark(pieces: list[Table], names: list[str]) -> str | None:
    """Return the pieces' decimal mark, or refuse them if they were read with different marks."""
    marks = [piece.decimal for piece in pieces]
    if "," not in marks:
        return "." if "." in marks else None
    for name, piece in zip(names, pieces, strict=True):
        if piece.decimal == "." or "decimal_in_doubt" in (found.kind for found in piece.findings):
            raise InputError(
                f"{names[marks.index(',')]} has decimal commas, and {name} seems to have decimal "
                "points. Save every file in the same way or, if the points group thousands, set "
                "data.decimal"
            )
    return ","


def _aligned(piece: Table, first: Table, first_name: str) -> Table:
    """Put a piece's columns in the order of the first piece's, or say why it does not fit."""
    wanted = _headings(first)
    found = _headings(piece)
    for verb, names in (("lacks", wanted.keys() - found), ("has the extra", found.keys() - wanted)):
        if names:
            raise InputError(
                f"it {verb} column {listed(sorted(names))}, unlike {first_name}. "
                "Give every file the same header"
            )
    for name, position in wanted.items():
        ours = _kinds(first.cells[position])
        theirs = _kinds(piece.cells[found[name]])
        if ours and theirs and ours.isdisjoint(theirs):
            raise InputError(
                f"its column {name} holds {min(theirs)}s, and in {first_name} that column holds "
                f"{min(ours)}s. Write the column in the same way in every file"
            )
    return replace(piece, cells=[piece.cells[found[name]] for name in wanted])


def _headings(table: Table) -> dict[str, int]:
    """Return each column's position, by its name or, if it has none, by that position."""
    names = table.names or [""] * len(table.cells)
    positions = {repr(name_key(name) or i): i for i, name in enumerate(names)}
    if len(positions) < len(names):
        raise InputError("two of its columns have one name, so they cannot be matched. Rename one")
    return positions


def _kinds(cells: Cells) -> set[str]:
    """Return which of "number", "date" and "word" a sample of the cells holds."""
    return set(map(cell_kind, cells.sample if len(cells) else ()))


def _concatenated(parts: tuple[Cells, ...]) -> Cells:
    """Join the pieces of one column: as numbers if they all are, and otherwise as text."""
    if all(part.texts is None for part in parts):
        return Cells(np.concatenate([part.values for part in parts]))
    spelt = [part.spelt() for part in parts]
    coded = pa.concat_arrays([part.texts for part in spelt]).dictionary_encode()
    # For each part, the new code of each of its old codes.
    codes = np.split(np.asarray(coded.indices), np.cumsum([len(part.texts) for part in spelt]))
    exact = np.full(len(coded.dictionary), np.nan)
    values = []
    for part, new in zip(spelt, codes, strict=False):
        values.append(new[part.values])
        if part.exact is not None:
            exact[new] = part.exact
    return Cells(np.concatenate(values), coded.dictionary, exact, parts[0].verbatim)


def _without_shared_rows(table: Table, file_index: Array) -> Table:
    """Leave out the rows that an earlier file has too. Copies within one file all stay."""
    # A column without a name holds row numbers, which may start again in each file.
    named = [
        cells.values for i, cells in enumerate(table.cells) if not table.names or table.names[i]
    ]
    hashes = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(named))), index=False)
    # A row's second copy in one file is shared only if an earlier file has a second copy too.
    copy_number = hashes.groupby([file_index, hashes]).cumcount()
    is_shared: Array = pd.concat([hashes, copy_number], axis=1).duplicated().to_numpy()
    if not is_shared.any():
        return table

    first = table.place(int(is_shared.argmax()), 0).rpartition(", column")[0]
    message = f"{is_shared.sum():,} rows, such as {first}, are in an earlier file too"
    if (copy_number > 0).mean() > COMMON_REPEATS:
        message += (
            ". They are all kept, since rows often repeat within one file as well. "
            "If the files overlap, add a column that identifies each row"
        )
        finding = Finding("equal_rows_kept", message, "warning")
    else:
        table = table.take(~is_shared)
        finding = Finding("shared_rows", f"{message}, and are counted once")
    return replace(table, findings=(*table.findings, finding))
