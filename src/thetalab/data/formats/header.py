"""Find a table's header, and where its examples start, from its first rows.

The rows further down show what each column holds, and the rows at the top are compared with them.
Each rule here is one sentence of docs/reference/data-files.md.
"""

import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from itertools import dropwhile, takewhile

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


@dataclass(frozen=True)
class Row:
    """One row of a file, cut into cells."""

    line: int
    """How many lines come before it."""
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    """Where a table's examples start, and what its columns are called."""

    lines_before: int
    """How many lines come before the first example."""
    names: list[str] | None
    """One for each column, and "" where the header has none. None if there is no header."""
    sample: list[list[str]]
    """Each column's cells in the first examples."""
    findings: tuple[Finding, ...]


class Look(Enum):
    """What a cell looks like, beside the cells further down its column."""

    empty = auto()
    missing = auto()  # a mark such as NA
    value = auto()  # a number among numbers, a date among dates, or text that occurs again
    misfit = auto()  # anything else in a column of numbers or dates
    label_name = auto()  # a name for the label, such as "class"
    new_category = auto()  # text that does not occur again, in a column of a few categories
    free_text = auto()  # text that does not occur again, like the rest of its column


def usual_width(rows: list[Row]) -> int:
    """Return the commonest number of cells in a row. In a tie, the later rows win."""
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def find_layout(rows: list[Row], options: ReadOptions) -> Layout:
    """Divide a table's first non-empty rows into titles, header rows and examples."""
    if not rows:
        raise InputError("it is empty")
    body = _Body(rows, options)
    header = None if options.header is False else body.find_header()
    examples = list(dropwhile(body.is_title, rows)) or rows
    if options.header:
        header = header or examples[0]

    findings = []
    top = header or examples[0]
    if options.header is None and body.could_be_either(top):
        findings.append(_doubt(top, is_header=bool(header)))
    if not header:
        if top.line > rows[0].line:
            message = f"what stands above row {top.line + 1} is taken as a title"
            findings.append(Finding("title", message))
        return Layout(top.line, None, _columns(examples, body.width), tuple(findings))

    below = [row for row in rows if row.line > header.line]
    subheaders = list(takewhile(body.is_subheader, below))
    examples = below[len(subheaders) :]
    if not examples:
        raise InputError("it has no rows below its header")
    for row in subheaders:
        message = f"row {row.line + 1} is taken as more of the header, and skipped"
        findings.append(Finding("subheader", message))

    names = body.without_comment_sign(header)
    if subheaders:
        names = _joined(names, subheaders[0].cells)
    if len(names) == body.width - 1 == max(body.kinds):  # R gives its row names no heading
        _check_row_names(examples, len(names))
        names = ["", *names]
    width = max([body.width, *(i + 1 for i, name in enumerate(names) if name)])
    sample = _columns(examples, width)
    return Layout(examples[0].line, padded(names, width), sample, tuple(findings))


def padded(cells: list[str], width: int) -> list[str]:
    """Cut a row to this width, or fill it up with empty cells."""
    return cells[:width] + [""] * (width - len(cells))


def _columns(rows: list[Row], width: int) -> list[list[str]]:
    return list(map(list, zip(*(padded(row.cells, width) for row in rows), strict=True)))


def _doubt(row: Row, is_header: bool) -> Finding:
    taken, other = ("the header", "false") if is_header else ("data, not as a header", "true")
    message = (
        f"row {row.line + 1}, which starts with {', '.join(row.cells[:4])}, is taken as {taken}. "
        f"data.header={other} changes that"
    )
    return Finding("header_in_doubt", message, key="data.header")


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


def _check_row_names(examples: list[Row], named: int) -> None:
    """Refuse a header that is one name short, unless the first column could be R's row names."""
    cells = [row.cells[0] for row in examples]
    are_row_numbers = len(set(cells)) == len(cells) and all(map(str.isdecimal, cells))
    if not are_row_numbers and {"word", "date"}.isdisjoint(map(kind_of, cells)):
        raise InputError(f"its header names {named} columns, but its rows have {named + 1}")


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
        self.rows = rows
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
        self.label_names = (LABEL_NAMES - {"y"}) | {
            name_key(n) for n in given if isinstance(n, str)
        }
        self.trained_names = set(map(name_key, trained.feature_names or ()))
        self.trained_values = {name_key(value) for c in trained.columns for value in c.categories}
        if any(column.boolean for column in trained.columns):
            self.trained_values |= {"yes", "no"}

    def find_header(self) -> Row | None:
        """Return the row with the most names, of the wide rows above the first wide example."""
        wide = filter(self.is_wide, self.rows)
        return max(takewhile(self.is_heading, wide), key=self.count_names, default=None)

    def count_names(self, row: Row) -> tuple[int, int]:
        """Rank a possible header: by its names of the label and features, then by all its names."""
        keys = list(map(name_key, row.cells))
        expected = (self.label_names | self.trained_names).intersection(keys)
        return len(expected), len(set(keys[1:]) - {""})

    def without_comment_sign(self, row: Row) -> list[str]:
        """Return its cells without the # that numpy.savetxt writes before a header."""
        first, *others = row.cells
        if first == "#":
            return others if len(others) >= self.width else row.cells
        return [first.removeprefix("#").strip(), *others]

    def is_wide(self, row: Row) -> bool:
        """Whether the row fills most columns, or all but the first, as R's header does."""
        if row.cells[0].startswith("#") and len(self.without_comment_sign(row)) != self.width:
            return False
        lacks_only_first = not row.cells[0] and all(row.cells[1:])
        is_filled = lacks_only_first or sum(map(bool, row.cells)) > len(self.kinds) / 2
        return is_filled and len(row.cells) >= max(self.kinds)

    def is_title(self, row: Row) -> bool:
        """Whether it is neither wide nor an example."""
        return not self.is_wide(row) and (row.cells[0].startswith("#") or self.is_heading(row))

    def is_heading(self, row: Row) -> bool:
        """Whether it is unlike the examples below it."""
        looks = self.looks(row)
        if looks[Look.label_name] or self.has_trained_names(row):
            return True
        if _is_numbering(row):
            cells = enumerate(row.cells[: self.width])
            recurring = [cell for i, cell in cells if self.recurs(row, i)]
            is_example = recurring == row.cells or "word" in map(kind_of, recurring)
            return len(row.cells) >= CERTAIN_COUNT or not is_example
        is_all_text = set(self.kinds.values()) == {"word"}
        unlike = looks[Look.new_category if is_all_text else Look.misfit]
        return unlike >= looks[Look.value] + looks[Look.missing]

    def is_subheader(self, row: Row) -> bool:
        """Whether it is more of the header, such as units. One odd cell could be a typing error."""
        looks = self.looks(row)
        if looks[Look.value] or self.full_rows.count(row.cells) > 1:
            return False
        return self.count_oddities(looks) >= (2 if self.is_wide(row) else 1)

    def could_be_either(self, row: Row) -> bool:
        """Whether it has the signs of both a header and an example, or of neither."""
        if self.has_trained_names(row):
            return False
        if _is_numbering(row):
            return len(row.cells) < CERTAIN_COUNT
        looks = self.looks(row)
        return bool(self.count_oddities(looks)) == bool(looks[Look.value])

    def has_trained_names(self, row: Row) -> bool:
        """Whether it names most of the features of the training file."""
        named = self.trained_names.intersection(map(name_key, row.cells))
        return len(named) > len(self.trained_names) / 2

    @staticmethod
    def count_oddities(looks: Counter[Look]) -> int:
        return looks[Look.misfit] + looks[Look.label_name] + looks[Look.new_category]

    def looks(self, row: Row) -> Counter[Look]:
        return Counter(self.look(row, i) for i in self.kinds if i < len(row.cells))

    def look(self, row: Row, i: int) -> Look:
        cell = row.cells[i]
        kind = cell_kind(cell)
        if kind == "gap":
            return Look.missing if cell else Look.empty
        if kind == self.kinds[i] != "word" or self.recurs(row, i):
            return Look.value
        if name_key(cell) in self.label_names:
            return Look.label_name
        if self.kinds[i] != "word":
            return Look.misfit
        has_categories = len(self.values(i)) * ROWS_PER_CATEGORY <= len(self.full_rows)
        return Look.new_category if has_categories else Look.free_text

    def recurs(self, row: Row, i: int) -> bool:
        """Whether the column has this cell in a different row too, or had it in training."""
        cell = row.cells[i]
        copies = self.full_rows.count(row.cells)  # a header may be repeated whole
        return self.values(i)[cell.lower()] > copies or name_key(cell) in self.trained_values
