"""Where a table's rows start, from its first ones: below any titles, and a header or not."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache

from thetalab.base.errors import InputError
from thetalab.data.columns import LABEL_NAMES, name_key
from thetalab.data.dataset import note
from thetalab.data.formats.limits import check_table
from thetalab.data.options import ReadOptions
from thetalab.data.schema import Schema
from thetalab.data.spelling import Kind, kind_of

SAMPLE_ROWS = 300
SURELY_COUNTING = 12  # so many cells do not read 0, 1, 2, … by chance


@dataclass(frozen=True)
class Row:
    line: int
    """How many lines come before it."""
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    lines_before: int
    """How many lines come before the first example."""
    names: list[str] | None
    """One for each column, and "" where the header has none."""
    sample: list[list[str]]
    """The first examples' cells, all rows padded to one length."""
    width: int
    """How many cells most rows have."""


def usual_width(rows: list[Row]) -> int:
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def find_layout(rows: list[Row], options: ReadOptions) -> Layout:
    """`rows` are the first that hold anything."""
    if not rows:
        raise InputError("it is empty")
    check_table(1, width := usual_width(rows))
    body = _Body(rows, width, options)
    headers: list[int] = []
    first = len(rows)
    for i, row in enumerate(rows):
        is_header = options.header is not False and body.is_header(row.cells, not headers)
        if is_header or (i - 1 in headers and body.is_subheader(row.cells, i - 2 in headers)):
            headers.append(i)
        elif not body.is_title(row.cells):
            first = i
            break
    if not headers and first == len(rows):
        first = 0
    if options.header and not headers:
        headers = [first]

    names = None
    if headers:
        naming = headers[:2] + [i for i in headers[2:] if _mostly_filled(rows[i].cells)]
        chosen = max(naming, key=lambda i: body.merit(rows[i].cells))
        first, names = headers[-1] + 1, list(rows[chosen].cells)
        if more := rows[chosen + 1 : first]:
            names = _joined(names, more[0].cells)
        for row in more:
            note(f"row {row.line + 1} is taken as more of the header, and skipped")
        if names[0] != "#":
            names[0] = names[0].removeprefix("#").strip()  # numpy.savetxt comments its header out
        elif len(names) > width:
            del names[0]
    if not (sample := [row.cells for row in rows[first:]]):
        raise InputError("it has no rows below its header")

    top = rows[chosen if headers else first]
    if options.header is None and body.could_be_either(top.cells, bool(headers)):
        shown = ", ".join(top.cells[:4]) + (", …" if top.cells[4:] else "")
        taken, other = ("the header", "false") if headers else ("data, not as a header", "true")
        note(f"row {top.line + 1} ({shown}) is taken as {taken}. data.header={other} changes that")
    elif not headers and first:
        note(f"what stands above row {top.line + 1} is taken as a title")
    if names and len(names) == width - 1 and body.used[-1] == width - 1:
        names = _with_row_names(names, sample)
    width = max(map(len, [names or [], *sample]))
    names, *sample = (row + [""] * (width - len(row)) for row in [names or [], *sample])
    return Layout(rows[first].line, names if headers else None, sample, body.width)


def _mostly_filled(cells: list[str]) -> bool:
    return 2 * sum(map(bool, cells)) > len(cells)


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    """A heading that spans several columns is repeated over them, or is over the first alone."""
    lower = lower + [""] * len(upper)
    names = [name or below for name, below in zip(upper, lower, strict=False)]
    counts, heading = Counter(names), ""
    for i, name in enumerate(upper):
        heading = name or heading
        if lower[i] and counts[names[i]] > 1:
            names[i] = f"{heading} {lower[i]}".strip()
    return names


def _with_row_names(names: list[str], sample: list[list[str]]) -> list[str]:
    """R gives its row names no heading."""
    cells = [row[0] for row in sample]
    are_words = any(kind_of(cell) in ("word", "date") for cell in cells)
    if not are_words and (len(set(cells)) < len(cells) or not all(map(str.isdecimal, cells))):
        width = len(names)
        raise InputError(f"its header names {width} columns, but its rows have {width + 1}")
    return ["", *names]


def _are_years(cells: list[str]) -> bool:
    numbers = [cell for cell in cells if kind_of(cell) == "number"]
    years = [cell for cell in numbers if re.fullmatch(r"(18|19|20)\d\d", cell)]
    return len(numbers) > 1 and sorted(set(years)) in (numbers, numbers[::-1])


class _Body:
    """What the rows further down look like. A header is a row that does not."""

    def __init__(self, rows: list[Row], width: int, options: ReadOptions) -> None:
        self.width, self.rows = width, [row.cells for row in rows if len(row.cells) == width]
        later = [row.cells for row in rows[len(rows) // 2 :] if len(row.cells) == width]
        self.kinds: dict[int, Kind] = {}
        """Of the columns that hold anything."""
        for i, cells in enumerate(zip(*(later or self.rows), strict=True)):
            if filled := [cell for cell in cells if cell][:20]:
                found = Counter(kind for kind in map(kind_of, filled) if kind != "gap")
                self.kinds[i] = max(found, key=found.__getitem__) if found else "gap"
        self.used = list(self.kinds) or [0]
        self.typed = [i for i, kind in self.kinds.items() if kind not in ("word", "gap")]
        self.values = cache(lambda i: Counter(row[i].lower() for row in self.rows))

        expected = options.expected or Schema(0, None, None, None)
        given = [options.label_column, expected.label_column, *options.roles]
        self.label_names = LABEL_NAMES | {name_key(n) for n in given if isinstance(n, str)}
        self.known_names = set(map(name_key, expected.feature_names or ()))
        self.known_values = {name_key(value) for c in expected.columns for value in c.categories}
        self.known_values |= {"yes", "no"} if any(c.boolean for c in expected.columns) else set()

    def _words(self, cells: list[str]) -> list[int]:
        return [i for i, cell in enumerate(cells) if cell and self.kinds.get(i) == "word"]

    def _recurs(self, cells: list[str], i: int) -> bool:
        """Whether other rows have this cell's text in its column."""
        known = name_key(cells[i]) in self.known_values
        return known or self.values(i)[cells[i].lower()] > max(1, self.rows.count(cells))

    def is_header(self, cells: list[str], first_chance: bool) -> bool:
        if re.fullmatch("sep=.?", cells[0], re.IGNORECASE) or len(cells) < self.used[-1]:
            return False
        keys = set(map(name_key, cells))
        if 2 * len(keys & self.known_names) > len(self.known_names) and first_chance:
            return True
        typed, words = self.typed, self._words(cells)
        recurring = [i for i in words if self._recurs(cells, i)]
        if not typed:
            names_a_label = bool(keys & self.label_names) and not recurring
            unheard = 2 * len(recurring) < len(words) or names_a_label
            return first_chance and unheard and not self.is_title(cells)
        if recurring and (not first_chance or len(recurring) == len(words) > 1):
            return False
        shift = self.width - len(cells) if self.used[-1] == len(cells) else 0
        kinds = dict(enumerate(map(kind_of, cells), shift))
        typed = [i for i in typed if i or (cells[0] and not shift)] or typed  # row names have none
        names = sum(kind not in ("gap", "number") for kind in kinds.values())
        misfits = sum(
            kinds.get(i) == "word" or (self.kinds[i], kinds.get(i)) == ("number", "date")
            for i in typed
        )
        if 2 * misfits > len(typed) and 2 * names >= min(len(self.used), 4):
            return True
        if not first_chance or sum(map(bool, cells)) < len(typed) - 1:
            return False
        if self._counts(cells):
            return (bool(words) and not recurring) or not self._fits(cells)
        if words and not recurring and _are_years(cells) and not self._fits(cells):
            return True
        label_names = self.label_names - {"y"}
        return any(
            name_key(cell) in label_names and kinds[i + shift] == "word" and i not in recurring
            for i, cell in enumerate(cells)
        )

    def merit(self, cells: list[str]) -> tuple[int, int]:
        """Of several header rows, the names are in the first that has the most of them."""
        keys = set(map(name_key, cells)) - {""}
        return len(keys & (self.label_names | self.known_names)), len(keys)

    def is_subheader(self, cells: list[str], is_third: bool) -> bool:
        """Such as a row of units, or of a survey's questions. It has no value of any column's."""
        kinds = dict(enumerate(map(kind_of, cells)))
        typed, words = [kinds.get(i, "gap") for i in self.typed], self._words(cells)
        if len(cells) < self.used[-1] or set(typed) - {"gap", "word"} or self.rows.count(cells) > 1:
            return False
        unheard = [i for i in words if not self._recurs(cells, i)]
        if any(re.fullmatch("(open-ended )?response", cells[i].lower()) for i in unheard):
            return True
        repeating = [i for i in words if 5 * len(self.values(i)) <= len(self.rows)]
        marks_a_few = is_third and not _mostly_filled(cells)  # as Orange marks the label
        return unheard == words and (marks_a_few or typed.count("word") + len(repeating) > 1)

    def is_title(self, cells: list[str]) -> bool:
        filled = [cell for cell in cells if cell]
        kinds = list(map(kind_of, filled))
        numbers, typed = len(kinds) - kinds.count("word"), len(self.typed)
        if filled[0].startswith("#") and len(filled) != self.width:
            return True
        if 2 * len(cells) < self.width and "word" in kinds:
            return True
        unnamed = 1 if not cells[0] and len(filled) > 1 else 0  # the column of row names
        if kinds[0] == "number" or len(filled) + unnamed >= len(self.used):
            return False
        if len(cells) == self.width and any(self._recurs(cells, i) for i in self._words(cells)):
            return False
        return numbers == 0 or 2 * numbers < typed or len(cells) < self.width - 1

    def could_be_either(self, cells: list[str], is_header: bool) -> bool:
        words, typed = self._words(cells), self.typed
        if self.known_names and is_header:
            return False
        if self._counts(cells):
            return len(cells) < SURELY_COUNTING
        named = any(name_key(cell) in self.label_names - {"y"} for cell in cells)
        repeating = [i for i in words if 2 * len(self.values(i)) <= len(self.rows)]
        if not is_header:
            return named or (bool(repeating) and not any(self._recurs(cells, i) for i in words))
        if typed:
            return not any(i < len(cells) and kind_of(cells[i]) != "number" for i in typed)
        return not named and not repeating

    def _counts(self, cells: list[str]) -> bool:
        """pandas names columns 0, 1, 2, … when nobody else has."""
        numbers = [cell for cell in cells if kind_of(cell) == "number"]
        counting = any(numbers == [str(start + i) for i in range(len(numbers))] for start in (0, 1))
        return counting and len(numbers) >= (3 if numbers[:1] == ["0"] else 6)

    def _fits(self, cells: list[str]) -> bool:
        """Whether these whole numbers are like the others in their columns."""
        if len(cells) >= SURELY_COUNTING or not cells[0]:
            return False
        for i in (i for i in self.typed if i < len(cells)):
            others = [row[i] for row in self.rows if row != cells and row[i]]
            if not (others and all(re.fullmatch("-?[0-9]{1,18}", c) for c in [cells[i], *others])):
                return False
            low, high = min(map(int, others)), max(map(int, others))
            if not 2 * low - high <= int(cells[i]) <= high + (high - low) // 2:
                return False
        return True
