"""Find a table's header, and where its examples start, from its first rows.

The rows further down show what each column holds, and the rows at the top are compared with them.
Each rule here is one sentence of docs/reference/data-files.md.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import dropwhile, islice, takewhile
from typing import Literal, NamedTuple

from thetalab.base.errors import InputError
from thetalab.base.findings import Finding
from thetalab.data.columns import LABEL_NAMES, name_key
from thetalab.data.formats.limits import check_table
from thetalab.data.options import ReadOptions
from thetalab.data.schema import Schema
from thetalab.data.spelling import kind_of

SAMPLE_ROWS = 300  # enough for titles, a header, and each common category to show itself
KIND_CELLS = 20  # a column's kind is that of most of so many cells
ROWS_PER_CATEGORY = 5  # in a column with so many rows for each value, a new value is a surprise
# A header may just number its columns. That takes 3 cells if it starts at 0, but 6 if it starts
# at 1, because 1, 2, 3 could well be an example.
SHORTEST_COUNT = {0: 3, 1: 6}
CERTAIN_COUNT = 12  # so many cells do not count up by chance


class Row(NamedTuple):
    """One row of a file, cut into cells."""

    line: int
    """How many lines come before it."""
    cells: list[str]


class Layout(NamedTuple):
    """Where a table's examples start, and what its columns are called."""

    lines_before: int
    """How many lines come before the first example."""
    names: list[str] | None
    """One for each column, and "" where the header has none. None if there is no header."""
    sample: list[tuple[str, ...]]
    """Each column's cells in the first examples."""
    findings: tuple[Finding, ...]


Look = Literal[
    "value",  # a number among numbers, a date among dates, or text that occurs again
    "missing",  # a mark such as NA
    "label name",  # a name for the label, such as "class"
    "misfit",  # anything else in a column of numbers or dates
    "new category",  # text that does not occur again, in a column of a few categories
    "no sign",  # an empty cell, or text that does not occur again, like the rest of its column
]
"""What a cell looks like, beside the cells further down its column."""


def first_rows(rows: Iterable[Row]) -> list[Row]:
    """Return the rows by which a table is judged: the first that are not empty."""
    first = list(islice((row for row in rows if any(row.cells)), SAMPLE_ROWS))
    if not first:
        raise InputError("it is empty")
    return first


def usual_width(rows: list[Row]) -> int:
    """Return the commonest number of cells in a row. In a tie, the later rows win."""
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def find_layout(rows: list[Row], options: ReadOptions) -> Layout:
    """Divide a table's `first_rows` into titles, header rows and examples."""
    body = _Body(rows, options)
    examples = list(dropwhile(body.is_title, rows)) or rows
    headings = takewhile(body.is_heading, filter(body.is_wide, rows))
    header = None if options.header is False else max(headings, key=body.rank, default=None)
    top = header or examples[0]

    findings = []
    if options.header is None and body.could_be_either(top):
        taken, other = ("the header", "false") if header else ("data, not as a header", "true")
        message = (
            f"row {top.line + 1}, which starts with {', '.join(top.cells[:4])}, is taken as "
            f"{taken}. data.header={other} changes that"
        )
        findings.append(Finding("header_in_doubt", message, key="data.header"))

    names = None
    width = body.width
    if header or options.header:
        below = rows[rows.index(top) + 1 :]
        subheaders = list(takewhile(body.is_subheader, below))
        examples = below[len(subheaders) :]
        if not examples:
            raise InputError("it has no rows below its header")
        for row in subheaders:
            message = f"row {row.line + 1} is taken as more of the header, and skipped"
            findings.append(Finding("subheader", message))
        names = body.names(top, subheaders, examples)
        width = len(names)
    elif top is not rows[0]:
        message = f"what stands above row {top.line + 1} is taken as a title"
        findings.append(Finding("title", message))
    sample = list(zip(*(padded(row.cells, width) for row in examples), strict=True))
    return Layout(examples[0].line, names, sample, tuple(findings))


def trained_values(trained: Schema | None) -> set[str]:
    """Return the categories that a later file's training file had, as `name_key` spells them."""
    columns = trained.columns if trained else ()
    values = {name_key(value) for column in columns for value in column.categories}
    return values | {"yes", "no"} if any(column.boolean for column in columns) else values


def padded(cells: list[str], width: int) -> list[str]:
    """Cut a row to this width, or fill it up with empty cells."""
    return cells[:width] + [""] * (width - len(cells))


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    """Tell apart the columns that one heading spans, by the cells below the heading."""
    lower = padded(lower, len(upper))
    names = [name or below for name, below in zip(upper, lower, strict=True)]
    counts = Counter(names)
    heading = ""
    for i, name in enumerate(upper):
        heading = name or heading
        if lower[i] and counts[names[i]] > 1:
            names[i] = f"{heading} {lower[i]}".strip()
    return names


def cell_kind(cell: str) -> str:
    """Return "number", "date", "word" or "gap". An amount of money is a number here."""
    return kind_of(cell).replace("amount", "number")


def _is_numbering(row: Row) -> bool:
    """Whether its numbers count up, as pandas names columns, or are years in order."""
    numbers = [cell for cell in row.cells if kind_of(cell) == "number"]
    for start, shortest in SHORTEST_COUNT.items():
        if numbers == [str(start + i) for i in range(max(shortest, len(numbers)))]:
            return True
    years = sorted({cell for cell in numbers if re.fullmatch(r"(18|19|20)\d\d", cell)})
    return len(years) > 1 and years in (numbers, numbers[::-1])


class _Body:
    """What a table's columns hold further down, and the rules that compare a row with them."""

    def __init__(self, rows: list[Row], options: ReadOptions) -> None:
        self.width = usual_width(rows)
        check_table(1, self.width)
        self.full_rows = [row.cells for row in rows if len(row.cells) == self.width]
        # values(i) counts how often column i has each cell.
        self.values = cache(lambda i: Counter(cells[i].lower() for cells in self.full_rows))

        self.kinds = {0: "word"}
        """The kind of each column that holds anything, in the second half of the rows."""
        later = self.full_rows[len(self.full_rows) // 2 :]
        for i, column in enumerate(zip(*later, strict=True)):
            if filled := list(filter(None, column))[:KIND_CELLS]:
                kinds = [kind for kind in map(cell_kind, filled) if kind != "gap"]
                self.kinds[i] = max(kinds, key=kinds.count, default="word")

        trained = options.expected or Schema(0, None, None, None)
        given = [options.label_column, trained.label_column, *options.roles]
        named = {name_key(name) for name in given if isinstance(name, str)}
        self.label_names = named | LABEL_NAMES - {"y"}  # y could be a value, for yes
        self.trained_names = set(map(name_key, trained.feature_names or ()))
        self.trained_values = trained_values(trained)

    def rank(self, row: Row) -> tuple[bool, int]:
        """Rank a possible header: first by whether it has known names, then by all its names."""
        return self.has_known_names(row), len(set(row.cells[1:]) - {""})

    def names(self, header: Row, subheaders: list[Row], examples: list[Row]) -> list[str]:
        """Return a name for each column, or "" where the header has none."""
        names = self.without_comment_sign(header)
        if subheaders:
            names = _joined(names, subheaders[0].cells)
        if len(names) == self.width - 1 == max(self.kinds):  # R gives its row names no heading
            numbers = {row.cells[0] for row in examples if row.cells[0].isdecimal()}
            if self.kinds[0] == "number" and len(numbers) < len(examples):
                raise InputError(
                    f"its header names {len(names)} columns, but its rows have {self.width}"
                )
            return ["", *names]
        return padded(names, max([self.width, *(i + 1 for i, name in enumerate(names) if name)]))

    def without_comment_sign(self, row: Row) -> list[str]:
        """Return its cells without the # that numpy.savetxt writes before a header."""
        first, *others = row.cells
        if first == "#":
            return others if len(others) >= self.width else row.cells
        return [first.removeprefix("#").strip(), *others]

    def is_wide(self, row: Row) -> bool:
        """Tell whether the row fills most columns, or all but the first, as R's header does."""
        first, *others = cells = row.cells
        if first.startswith("#") and len(self.without_comment_sign(row)) != self.width:
            return False
        is_filled = (all(others) and not first) or sum(map(bool, cells)) > len(self.kinds) / 2
        return is_filled and len(cells) >= max(self.kinds)

    def is_title(self, row: Row) -> bool:
        """Tell whether it is neither wide nor an example."""
        return not self.is_wide(row) and (row.cells[0].startswith("#") or self.is_heading(row))

    def is_heading(self, row: Row) -> bool:
        """Tell whether it is unlike the examples below it."""
        if self.has_known_names(row):
            return True
        if _is_numbering(row):
            recurring = [row.cells[i] for i in self.columns_of(row) if self.recurs(row, i)]
            is_example = recurring == row.cells or "word" in map(kind_of, recurring)
            return len(row.cells) >= CERTAIN_COUNT or not is_example
        looks = self.looks(row)
        is_all_text = set(self.kinds.values()) == {"word"}
        unlike = looks["new category" if is_all_text else "misfit"]
        return unlike >= looks["value"] + looks["missing"]

    def is_subheader(self, row: Row) -> bool:
        """Tell whether it is more of the header, such as units."""
        if self.looks(row)["value"] or self.full_rows.count(row.cells) > 1:
            return False
        return self.oddities(row) >= (2 if self.is_wide(row) else 1)  # one could be a typing error

    def could_be_either(self, row: Row) -> bool:
        """Tell whether it has the signs of both a header and an example, or of neither."""
        if self.has_trained_names(row):
            return False
        if _is_numbering(row):
            return len(row.cells) < CERTAIN_COUNT
        return bool(self.oddities(row)) == ("value" in self.looks(row))

    def has_known_names(self, row: Row) -> bool:
        """Tell whether it names the label, or most of the features of the training file."""
        return "label name" in self.looks(row) or self.has_trained_names(row)

    def has_trained_names(self, row: Row) -> bool:
        named = self.trained_names.intersection(map(name_key, row.cells))
        return len(named) > len(self.trained_names) / 2

    def oddities(self, row: Row) -> int:
        """Count the cells that an example would hardly have."""
        looks = self.looks(row)
        return looks["misfit"] + looks["label name"] + looks["new category"]

    def columns_of(self, row: Row) -> set[int]:
        """Return the columns that hold anything further down, as far as this row reaches."""
        return self.kinds.keys() & range(len(row.cells))

    def looks(self, row: Row) -> Counter[Look]:
        return Counter(self.look(row, i) for i in self.columns_of(row))

    def look(self, row: Row, i: int) -> Look:
        cell = row.cells[i]
        kind = cell_kind(cell)
        if kind == "gap":
            return "missing" if cell else "no sign"
        if kind == self.kinds[i] != "word" or self.recurs(row, i):
            return "value"
        if name_key(cell) in self.label_names:
            return "label name"
        if self.kinds[i] != "word":
            return "misfit"
        has_categories = len(self.values(i)) * ROWS_PER_CATEGORY <= len(self.full_rows)
        return "new category" if has_categories else "no sign"

    def recurs(self, row: Row, i: int) -> bool:
        """Tell whether the column has this cell in a different row too, or had it in training."""
        cell = row.cells[i]
        copies = self.full_rows.count(row.cells)  # a header may be repeated whole
        return self.values(i)[cell.lower()] > copies or name_key(cell) in self.trained_values
