"""The propose step: give each column of a table a role, from its cells and the user's keys."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from thetalab.base.errors import InputError
from thetalab.data.columns import PIXEL_NAME, Column, Role, features
from thetalab.data.options import ReadOptions
from thetalab.data.tables import left_out
from thetalab.data.tables.categories import missing_words
from thetalab.data.tables.cells import Cells, each_column
from thetalab.data.tables.kinds import new_column, propose_kind, with_categories
from thetalab.data.tables.label_values import Labels
from thetalab.data.tables.left_out import Reason
from thetalab.data.tables.parse import parse
from thetalab.data.tables.table import Table, find_column

KINDS = {Role.weight: Role.number, Role.group: Role.category}  # how those roles are parsed
# These stay if there is nothing else to learn from: 1, 2, 3, … is then the x of a curve.
SPARED_IF_ALONE = (Reason.counter, Reason.alias)


def given_roles(table: Table, options: ReadOptions) -> dict[int, Role]:
    """Return the roles that the user's keys give, by the column's position.

    The keys for one role, such as `data.label_column`, win over `data.roles`.
    """
    roles: dict[int, Role] = {i: role for i, role in table.declared.items() if role is Role.weight}
    roles |= {table.find(name, "a column in data.roles"): r for name, r in options.roles.items()}
    roles |= {table.find(c, "data.ignore_columns"): Role.ignored for c in options.ignore_columns}
    if options.weight_column is not None:
        roles[table.find(options.weight_column, "data.weight_column")] = Role.weight
    if options.label_column is not None:
        roles |= dict.fromkeys(_label_positions(table, options.label_column), Role.label)
    for role in (Role.weight, Role.group):
        if list(roles.values()).count(role) > 1:
            raise InputError(f"only one column can have the role {role}. Correct data.roles")
    return roles


def _label_positions(table: Table, given: str | int) -> range:
    """Find the columns that `data.label_column` names. FIRST..LAST is a run of one-hot columns."""
    is_one = find_column(given, table.names, len(table.cells)) is not None
    ends = [
        table.find(end, "data.label_column")
        for end in ([given] if is_one else str(given).split(".."))
    ]
    return range(min(ends), max(ends) + 1)


def propose_columns(
    table: Table, roles: dict[int, Role], labels: Labels, options: ReadOptions
) -> list[Column]:
    """Propose each column. Those in `roles` get the role that the user gave them."""
    propose = partial(_propose, table, roles, labels, options)
    proposals = each_column(propose, range(len(table.cells)), len(table))
    useful = features(column for column, reason in proposals if not reason)
    # A full matrix of numbers keeps its shape: it may be images, or have to fit given weights.
    is_matrix = all(column.role is Role.number and not column.missing for column in useful)
    keeps_shape = is_matrix or options.shape or all(PIXEL_NAME.fullmatch(c.name) for c in useful)

    columns = []
    for column, reason in proposals:
        if reason is Reason.constant and column.role is Role.number and keeps_shape:
            column = replace(column, note="it is constant, so nothing is learnt from it")
        elif reason and (useful or reason not in SPARED_IF_ALONE):
            column = replace(column, role=reason.role, note=reason.value, categories=(), blank=None)
        columns.append(column)

    names = Counter(column.name for column in features(columns))
    if not names:
        reasons = [
            f"{column.heading} is left out: {reason}" for column, reason in proposals if reason
        ]
        raise InputError("; ".join(["it has no columns of features", *reasons[:10]]))
    name, count = names.most_common(1)[0]
    if count > 1:
        raise InputError(f"more than one column is named '{name}'. Rename one")
    return columns


def _propose(
    table: Table, roles: dict[int, Role], labels: Labels, options: ReadOptions, position: int
) -> tuple[Column, Reason | None]:
    """Return one column, and the reason to leave it out if there is one."""
    given = roles.get(position)
    if given is Role.label:
        return next(label for label in labels.columns if label.position == position), None
    column = new_column(table, position, Role.number, options)
    cells = table[column]
    is_private = given in (None, Role.group) and left_out.is_private(cells, column)
    if given in (Role.id, Role.ignored) or is_private or not (given or cells.sample):
        reason = None if given else Reason.private if is_private else Reason.empty
        return replace(column, role=given or Role.ignored, missing=_count_missing(cells)), reason

    kind = KINDS.get(given, given) if given else table.declared.get(position)
    column = propose_kind(table, column, kind, options)
    if column.role is Role.category:
        if not kind and (reason := left_out.useless_text(cells, column)):
            return replace(column, missing=_count_missing(cells)), reason
        column = with_categories(table, column, exact=given is Role.category)
    values = parse(table, column).values
    column = replace(column, missing=int(np.isnan(values).sum()))
    if given:
        return replace(column, role=Role.weight) if given is Role.weight else column, None

    # One value beside missing ones is no constant, but a box that is ticked or not.
    if not column.missing and values.min() == values.max():
        return column, Reason.constant
    if column.role is Role.number and left_out.counts_rows(values, column, labels.y):
        return column, Reason.counter
    if labels.y is None or PIXEL_NAME.fullmatch(column.name):
        return column, None
    is_alias = left_out.is_the_label(values, column, labels.y, labels.columns[0])
    return column, Reason.alias if is_alias else None


def _count_missing(cells: Cells) -> int:
    """Count the missing values of a column that is not parsed."""
    missing = cells.empty() if cells.texts is None else cells.counts[missing_words(cells)]
    return int(missing.sum())
