"""A table as its file holds it: its columns of cells, their names, and each row's place."""

import re
from dataclasses import dataclass, field, replace

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError, listed
from thetalab.base.findings import Finding
from thetalab.data.columns import Column, Role, name_key
from thetalab.data.tables.cells import Cells


@dataclass(frozen=True)
class Table:
    """The columns of a file, as its reader found them."""

    cells: list[Cells]
    names: list[str] | None
    """One for each column, and "" where the header has none. None if there is no header."""
    lines: Array
    """Each row's place in the file, from 1, as an editor or a spreadsheet counts."""
    decimal: str | None = None
    """The decimal mark, if it was given or the first rows show it."""
    separator: str = ""
    declared: dict[int, Role] = field(default_factory=dict)
    """What the file itself says of its columns, as ARFF does."""
    usual_label: int | None = None
    """Where this kind of file keeps its label."""
    encoding: str | None = None
    na_is_gap: bool = False
    """Whether a bare NA is missing even in the label: so it is in R's files, which quote text."""
    findings: tuple[Finding, ...] = ()
    """What was decided while the file was read."""
    files: Array | None = None
    """If several files were joined: each row's file, as UTF-8. `lines` then restarts in each."""
    numbers: Array | None = None
    """If several files were joined: each row's number among its own file's examples, from 1."""

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, column: Column) -> Cells:
        """Return a column's cells, with its own marks of a missing value emptied."""
        cells = self.cells[column.position]
        return cells.without(column.gaps) if column.gaps else cells

    def take(self, rows: Array) -> "Table":
        """Return the table of those rows."""
        return replace(
            self,
            cells=[cells.take(rows) for cells in self.cells],
            lines=self.lines[rows],
            files=None if self.files is None else self.files[rows],
            numbers=None if self.numbers is None else self.numbers[rows],
        )

    def without_blank_columns(self) -> "Table":
        """Drop the columns with neither a name nor a value, as after a trailing separator."""
        named = self.names or [""] * len(self.cells)
        kept = [i for i, cells in enumerate(self.cells) if named[i] or not cells.is_blank()]
        return replace(
            self,
            cells=[self.cells[i] for i in kept],
            names=self.names and [self.names[i] for i in kept],
            declared={k: self.declared[i] for k, i in enumerate(kept) if i in self.declared},
        )

    def column(self, position: int, role: Role) -> Column:
        """Return a `Column` that has its name and that role, and nothing else decided."""
        if self.names is None:
            return Column(str(position), position, role, named=False)
        return Column(self.names[position] or f"Unnamed: {position}", position, role)  # as pandas

    def find(self, column: str | int, option: str) -> int:
        """Return the position of the column that the user's `option` names or numbers."""
        position = find_column(column, self.names, len(self.cells))
        if position is not None:
            return position
        names = listed(list(filter(None, self.names or ())), 30) or "without a header"
        raise InputError(
            f"{option} is {column!r}, but the columns are {names} "
            f"(numbered 0 to {len(self.cells) - 1})"
        )

    def place(self, row: int, position: int) -> str:
        """Say where a cell is, for a message."""
        file = "" if self.files is None else f" of {self.files[row].decode()}"
        return f"row {self.lines[row]}{file}, {self.column(position, Role.ignored).heading}"

    def first_of(self, rows: Array, position: int) -> str:
        """Say where the first of these rows' cells is, and what it holds."""
        row = int(rows.argmax())
        return f"{self.place(row, position)} is '{self.cells[position].text(row)[:60]}'"


def find_column(column: str | int, names: list[str] | None, width: int) -> int | None:
    """Return the position of a column that is given by name or by position, if just one fits.

    A number is a position before it is a name, and text is a name before it is a position.
    """
    if isinstance(column, int) and -width <= column < width:
        return column % width
    text = str(column)
    for key in (str, name_key):
        headings = [key(name or f"Unnamed: {i}") for i, name in enumerate(names or ())]
        if headings.count(key(text)) == 1:
            return headings.index(key(text))
    is_position = isinstance(column, str) and re.fullmatch(r"-?\d+", text)
    return find_column(int(text), None, width) if is_position else None
