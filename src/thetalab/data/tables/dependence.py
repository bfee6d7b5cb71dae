"""Proposing how a table's rows depend on one another: by time, or by the subject they are about.

Held-out rows must be as new to the model as later rows will be, so this decides the split. A wrong
guess here makes the scores cautious, and takes no feature away.
"""

import re
from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import Column, Role, features, label_key
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import GAPS
from thetalab.data.tables.cells import PIXELS_FROM, count_distinct
from thetalab.data.tables.headings import PEOPLE, heading_is, is_named_id, is_named_time, words_of
from thetalab.data.tables.kinds import looks_like_dates, propose_kind, with_categories
from thetalab.data.tables.parse import parse
from thetalab.data.tables.table import Table

FEWEST_TIMES = 10  # distinct dates; fewer cannot be cut into splits of the right size
FEWEST_SUBJECTS = 15  # fewer values are more likely kinds of thing, which will be met again
ROWS_EACH = 1.5  # with fewer rows to a subject, a random split hardly leaks
# Subjects have similar numbers of rows, and kinds of thing do not. This bounds those numbers'
# standard deviation, as a fraction of their mean.
UNEVEN = 0.6
LOOKED_AT = 20_000  # rows; more would take longer, and show nothing new
# A date is not when the row happened, if a word of its heading begins with one of these.
NO_EVENT = re.compile("birth|born|dob|geb|naiss|due|deadline|expir")


def find_dependence(
    table: Table,
    columns: list[Column],
    y: Array | None,
    roles: dict[int, Role],
    options: ReadOptions,
) -> tuple[list[Column], Array | None]:
    """Mark the columns of times and of subjects, if there are any. `roles` are the user's.

    Returns:
        The columns, and each row's time if the latest rows may be held out.
    """
    columns = list(columns)
    split = "time" if options.split == "auto" and options.time_column is not None else options.split
    times = None
    if split in ("auto", "time") and (time := _time_column(table, columns, options)):
        times = parse(table, time).values
        columns[time.position] = replace(columns[time.position], orders_rows=True)
    elif split == "time":
        raise InputError("data.split=time needs a column of dates. Name it with data.time_column")

    subject = next((c for c in columns if roles.get(c.position) is Role.group), None)
    if not subject and split in ("auto", "group") and y is not None and len(columns) < PIXELS_FROM:
        subject = _subject_column(table, columns, roles, y)
        if subject and times is not None and _are_met_again(table[subject].values, times):
            subject = None
    if subject:
        # A private column of subjects divides the rows, but stays out of the model.
        is_used = subject.is_feature
        subject = with_categories(table, subject) if is_used else replace(subject, role=Role.group)
        columns[subject.position] = replace(subject, subject=True)
    elif split == "group":
        raise InputError("data.split=group needs a column of subjects. Set data.roles.NAME=group")
    return columns, times


def group_names(table: Table, column: Column) -> Array:
    """Return each row's group. A row that has none is a group of its own."""
    cells = table[column].spelt()
    groups = np.array(list(map(label_key, cells.texts.to_pylist())), object)[cells.values]
    alone = cells.among(GAPS)[cells.values]
    groups[alone] = [f" {row}" for row in np.flatnonzero(alone)]  # no key starts with a space
    return groups


def _time_column(table: Table, columns: list[Column], options: ReadOptions) -> Column | None:
    """Return the column that the user named, or the date that sorts the file, or its first date."""

    def typed(column: Column) -> Column:
        """Find what a column holds. For one that is no feature, that has not been done yet."""
        if column.is_feature:
            return column
        return propose_kind(table, replace(column, role=Role.number), None, options)

    if options.time_column is not None:
        named = typed(columns[table.find(options.time_column, "data.time_column")])
        if named.role is Role.category:
            raise InputError(f"data.time_column is {named.heading}, which has no dates or numbers")
        return named
    if options.split == "time":
        columns = [typed(c) for c in columns if looks_like_dates(table[c], None)]
    is_sorted = {}
    for column in columns:
        is_event = column.role is Role.date and not any(map(NO_EVENT.match, words_of(column.name)))
        if is_event and column.missing <= len(table) / 10:
            days = parse(table, column).values[:: 1 + len(table) // LOOKED_AT]
            steps = np.diff(days)
            if count_distinct(days) >= FEWEST_TIMES:
                is_sorted[column] = max(np.mean(steps >= 0), np.mean(steps <= 0)) > 0.9
    return max(is_sorted, key=is_sorted.__getitem__, default=None)


def _are_met_again(subjects: Array, times: Array) -> bool:
    """Say whether most of the latest rows are of subjects that had rows before."""
    is_late = times > np.nanquantile(times, 0.85, method="lower")
    return bool(2 * np.isin(subjects[is_late], subjects[~is_late]).sum() >= is_late.sum())


def _subject_column(
    table: Table, columns: list[Column], roles: dict[int, Role], y: Array
) -> Column | None:
    """Return the column that names subjects, among those to which the user gave no role.

    Of several, one whose heading says so comes first. Then the one with the fewest values does,
    since its groups may hold the others' groups, as schools hold pupils.
    """
    ranks = {}
    for column in columns:
        values = table[column].values[:LOOKED_AT]
        is_other = column.position in roles or column.role in (Role.date, Role.ignored)
        if is_other or column.unit or is_named_time(column) or (values % 1 > 0).any():
            continue
        _, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
        is_named = is_named_id(column) or column.role is Role.id
        is_named |= heading_is(f"({PEOPLE})(no|number|code)?", column)
        are_many = len(sizes) >= FEWEST_SUBJECTS / (2 if is_named else 1)
        if not are_many or sizes.mean() < ROWS_EACH or sizes.max() > len(values) / 5:
            continue
        are_even = sizes.std() < UNEVEN * sizes.mean()
        if is_named or (are_even and _behave_as_subjects(table, column, codes, columns, y)):
            ranks[column] = (is_named, -len(sizes))
    return max(ranks, key=ranks.__getitem__, default=None)


def _behave_as_subjects(
    table: Table, column: Column, codes: Array, columns: list[Column], y: Array
) -> bool:
    """Say whether a column's values are subjects, though its heading does not call them so.

    Text is, if its rows come in blocks, or if each value goes with one value of another column, as
    a person does with a height. Numbers must come in blocks, and the label must not follow them.
    """
    sizes = np.bincount(codes)
    in_blocks = np.count_nonzero(np.diff(codes)) < 1.1 * len(sizes)
    if column.role is Role.number:
        y = y[:LOOKED_AT]
        means = np.bincount(codes, y if y.dtype.kind == "f" else y == y[0]) / sizes
        # If the order of the numbers meant something, neighbours' means would be alike.
        return bool(in_blocks and np.mean(np.diff(means) ** 2) >= means.var())

    def is_fixed(other: Column) -> bool:
        values = np.nan_to_num(table[other].values[:LOOKED_AT])
        each = np.empty(len(sizes))
        each[codes] = values
        return np.array_equal(each[codes], values) and 2 < count_distinct(each) < len(each)

    return bool(in_blocks) or any(map(is_fixed, features(columns)))
