"""Proposing how a table's rows depend on one another: by time, or by the subject they are about.

Held-out rows must be as new to the model as later rows will be, so this decides the split. A wrong
guess here makes the scores cautious, and takes no feature away.
"""

import re
from dataclasses import dataclass, replace

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import Column, Role, features, label_key
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import GAPS
from thetalab.data.tables.cells import PIXELS_FROM, Cells, Table
from thetalab.data.tables.kinds import looks_like_dates, propose_kind, with_categories
from thetalab.data.tables.left_out import PEOPLE, TIME_WORDS, is_named_id, words_of
from thetalab.data.tables.parse import parse

FEWEST_TIMES = 10  # distinct dates; fewer cannot be cut into splits of the right size
FEWEST_SUBJECTS = 15  # fewer values are more likely kinds of thing, which will be met again
ROWS_EACH = 1.5  # with fewer rows to a subject, a random split hardly leaks
UNEVEN = 0.6  # the sizes' deviation over their mean, beyond which values are kinds, not subjects
LOOKED_AT = 20_000  # rows; more would take longer, and show nothing new
NO_EVENT = re.compile(
    "birth|born|dob|geb|naiss|due|deadline|expir"
)  # how a word of the heading begins


@dataclass(frozen=True)
class Dependence:
    """The columns that divide the rows. With neither, the split is random."""

    time: Column | None = None
    subject: Column | None = None


def propose_dependence(
    table: Table,
    columns: list[Column],
    y: Array | None,
    roles: dict[int, Role],
    options: ReadOptions,
) -> Dependence:
    """Choose the columns of times and of subjects. `roles` are those that the user gave."""
    time = _time_column(table, columns, options)
    subject = next((c for c in columns if roles.get(c.position) is Role.group), None)
    is_by_time = options.split == "time" or (time and options.time_column is not None)
    may_guess = options.split != "random" and not is_by_time and len(columns) < PIXELS_FROM
    if not subject and may_guess and y is not None:
        free = [column for column in columns if column.position not in roles]
        subject = _subject_column(table, free, features(columns), y)
        if subject and time and _are_met_again(table, subject, time):
            subject = None
    if options.split == "time" and not time:
        raise InputError("data.split=time needs a column of dates. Name it with data.time_column")
    if options.split == "group" and not subject:
        raise InputError("data.split=group needs a column of subjects. Set data.roles.NAME=group")
    return Dependence(time, subject)


def as_subject(cells: Cells, column: Column) -> Column:
    """Return the column of subjects as a category. A private one stays out of the model."""
    if not column.is_feature:
        return replace(column, role=Role.group, subject=True)
    return replace(with_categories(cells, column), missing=column.missing, subject=True)


def group_names(table: Table, column: Column) -> Array:
    """Return each row's group. A row that has none is a group of its own."""
    cells = table.cells[column.position].spelt()
    groups = np.array(list(map(label_key, cells.texts.to_pylist())), object)[cells.values]
    alone = cells.among(GAPS)[cells.values]
    groups[alone] = [f" {row}" for row in np.flatnonzero(alone)]  # no key starts with a space
    return groups


def _time_column(table: Table, columns: list[Column], options: ReadOptions) -> Column | None:
    """Return the column that the user named, or the date that sorts the file, or its first date."""

    def typed(column: Column) -> Column:
        """A column that is no feature has not been looked at yet."""
        return (
            column
            if column.is_feature
            else propose_kind(table, replace(column, role=Role.number), None, options)
        )

    def days(column: Column) -> Array:
        return parse(table.cells[column.position], column).values[:: 1 + len(table) // LOOKED_AT]

    def is_sorted(column: Column) -> bool:
        steps = np.diff(days(column))
        return bool(max(np.mean(steps >= 0), np.mean(steps <= 0)) > 0.9)

    if options.split in ("random", "group"):
        return None
    if options.time_column is not None:
        named = typed(columns[table.find(options.time_column, "time_column")])
        if named.role is Role.category:
            raise InputError(f"data.time_column is {named.heading}, which has no dates or numbers")
        return named
    if options.split == "time":
        columns = [typed(c) for c in columns if looks_like_dates(table.cells[c.position], None)]
    events = [
        column
        for column in columns
        if column.role is Role.date
        and column.missing <= len(table) / 10
        and not any(map(NO_EVENT.match, words_of(column.name)))
        and len(np.unique(days(column))) >= FEWEST_TIMES
    ]
    return max(events, key=is_sorted, default=None)


def _are_met_again(table: Table, subject: Column, time: Column) -> bool:
    """Say whether most of the latest rows are of subjects that had rows before."""
    subjects = table.cells[subject.position].values
    times = parse(table.cells[time.position], time).values
    is_late = times > np.nanquantile(times, 0.85, method="lower")
    return bool(2 * np.isin(subjects[is_late], subjects[~is_late]).sum() >= is_late.sum())


def _subject_column(
    table: Table, free: list[Column], used: list[Column], y: Array
) -> Column | None:
    """Return the column that names subjects, if one of the `free` columns does.

    Of several, it is a named one, and then the one with the largest groups, which may hold the
    others' groups.
    """
    ranks = {}
    for column in free:
        values = table.cells[column.position].values[:LOOKED_AT]
        words = words_of(column.name)
        is_other = column.unit or column.role not in (Role.number, Role.category, Role.id)
        if is_other or TIME_WORDS.intersection(words) or (np.nan_to_num(values) % 1).any():
            continue
        _, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
        is_named = is_named_id(column) or column.role is Role.id
        is_named |= bool(re.fullmatch(f"({PEOPLE})(no|number|code)?", "".join(words)))
        are_many = len(sizes) >= FEWEST_SUBJECTS / (2 if is_named else 1)
        if not are_many or sizes.mean() < ROWS_EACH or sizes.max() > len(values) / 5:
            continue
        if is_named or (
            sizes.std() < UNEVEN * sizes.mean() and _recur(table, column, codes, used, y)
        ):
            ranks[column] = (is_named, -len(sizes))
    return max(ranks, key=ranks.__getitem__, default=None)


def _recur(table: Table, column: Column, codes: Array, used: list[Column], y: Array) -> bool:
    """Say whether the values behave as subjects do, though the heading does not call them so.

    Their rows come in blocks, or each has one value of another column, such as a height. Numbers
    must come in blocks, and are no subjects if the label follows them.
    """
    sizes = np.bincount(codes)
    in_blocks = np.count_nonzero(np.diff(codes)) < 1.1 * len(sizes)
    if column.role is Role.number:
        y = y[:LOOKED_AT]
        means = np.bincount(codes, y if y.dtype.kind == "f" else y == y[0]) / sizes
        return bool(in_blocks and np.mean(np.diff(means) ** 2) >= means.var())

    def is_fixed(other: Column) -> bool:
        values = np.nan_to_num(table.cells[other.position].values[:LOOKED_AT])
        each = np.empty(len(sizes), values.dtype)
        each[codes] = values
        return bool((each[codes] == values).all() and 2 < len(np.unique(each)) < len(each))

    return bool(in_blocks) or any(map(is_fixed, used))
