"""Join several files, or a folder of them, into one table."""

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
from thetalab.data.formats.limits import check_table
from thetalab.data.formats.readers import format_of
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import kind_of
from thetalab.data.tables.cells import Cells, Table

# Where this fraction of rows repeat within their own file, rows in two files are equal by chance.
COMMON_REPEATS = 0.1


def read_pieces(paths: Mapping[str, Path], options: ReadOptions) -> Table:
    """Read tables, given by the names to show for them, and put their rows below one another."""
    pieces: dict[str, Table] = {}
    for name, path in paths.items():
        with naming(path):
            piece = _read_piece(name, path, options)
            pieces[name] = _aligned(piece, *next(iter(pieces.items()), (name, piece)))
            check_table(sum(map(len, pieces.values())), len(piece.cells))

    tables = list(pieces.values())
    sizes = list(map(len, tables))
    table = replace(
        tables[0],
        cells=list(map(_concatenated, zip(*(piece.cells for piece in tables), strict=True))),
        lines=np.concatenate([piece.lines for piece in tables]),
        decimal=next(filter(None, (piece.decimal for piece in tables)), None),
        files=np.repeat(np.char.encode(list(pieces)), sizes),
        numbers=np.concatenate([np.arange(size) + 1 for size in sizes]),
        findings=tuple(
            replace(found, message=f"in {name}, {found.message}")
            for name, piece in pieces.items()
            for found in piece.findings
        ),
    )
    return table if options.expected else _without_shared_rows(table)


def _read_piece(name: str, path: Path, options: ReadOptions) -> Table:
    """Read one table. Each folder named like month=4 in its name gives it one more column."""
    file_format = format_of(path)
    if not file_format.is_table:
        raise InputError("it is not a table, so it cannot be joined with other files")
    table: Table = file_format.read(path, options).without_blank_columns()
    for folder in Path(name).parent.parts:
        column, equals, value = unquote(folder).partition("=")
        if equals and table.names and column not in table.names:
            texts = pa.array([value.replace("__HIVE_DEFAULT_PARTITION__", "")], pa.large_string())
            table.names.append(column)
            table.cells.append(Cells(np.zeros(len(table), np.int8), texts))
    return table


def _aligned(piece: Table, first_name: str, first: Table) -> Table:
    """Put a piece's columns in the order of the first piece's, or say why it does not fit."""
    wanted, found = _headings(first), _headings(piece)
    for verb, names in (("lacks", wanted.keys() - found), ("has the extra", found.keys() - wanted)):
        if names:
            raise InputError(
                f"it {verb} column {listed(sorted(names))}, unlike {first_name}. "
                "Give every file the same header"
            )
    if {piece.decimal, first.decimal} == {".", ","}:
        raise InputError(
            f"its decimal mark is '{piece.decimal}', and that of {first_name} is "
            f"'{first.decimal}'. Save every file in the same way"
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
        raise InputError("it has two columns of one name, so they cannot be matched. Rename one")
    return positions


def _kinds(cells: Cells) -> set[str]:
    """Return which of "number", "date" and "word" a sample of the cells holds."""
    if cells.texts is None:
        return set() if cells.is_blank() else {"number"}
    return {kind_of(text).replace("amount", "number") for text in cells.sample}


def _concatenated(parts: tuple[Cells, ...]) -> Cells:
    """Join the pieces of one column: as numbers if they all are, and otherwise as text."""
    if all(part.texts is None for part in parts):
        return Cells(np.concatenate([part.values for part in parts]))
    spelt = [part.spelt() for part in parts]
    starts = np.cumsum([0, *(len(part.texts) for part in spelt)])
    rows = np.concatenate([part.values + starts[i] for i, part in enumerate(spelt)])
    coded = pa.concat_arrays([part.texts for part in spelt]).dictionary_encode()
    codes = np.asarray(coded.indices)
    exact = None
    for i, part in enumerate(spelt):
        if part.exact is not None:
            exact = np.full(len(coded.dictionary), np.nan) if exact is None else exact
            exact[codes[starts[i] : starts[i + 1]]] = part.exact
    return Cells(codes[rows], coded.dictionary, exact, parts[0].verbatim)


def _without_shared_rows(table: Table) -> Table:
    """Leave out the rows that an earlier file has too. Copies within one file all stay."""
    # A column without a name holds row numbers, which may start again in each file.
    named = [
        cells.values for i, cells in enumerate(table.cells) if not table.names or table.names[i]
    ]
    hashes = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(named))), index=False)
    file_index = np.cumsum(table.numbers == 1)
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
