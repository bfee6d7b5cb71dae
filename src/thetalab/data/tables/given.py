"""The roles that the user gave, by position."""

from collections import Counter

from thetalab.base.errors import InputError
from thetalab.data.columns import Role
from thetalab.data.options import ReadOptions
from thetalab.data.tables.cells import Table, find_column


def given_roles(table: Table, options: ReadOptions) -> dict[int, Role]:
    wishes: list[tuple[str | int | None, Role, str]] = [
        *((c, Role.label, "label_column") for c in _label_columns(table, options.label_column)),
        (options.weight_column, Role.weight, "weight_column"),
        *((column, Role.ignored, "ignore_columns") for column in options.ignore_columns),
        *((column, role, "a column in roles") for column, role in options.roles.items()),
    ]
    roles: dict[int, Role] = {}
    for column, role, option in wishes:
        if column is not None and roles.setdefault(i := table.find(column, option), role) != role:
            heading = table.column(i, role).heading
            raise InputError(f"{heading} is given two roles: {roles[i]} and {role}")
    counts = Counter(roles.values())
    if several := [role for role in (Role.weight, Role.group) if counts[role] > 1]:
        raise InputError(f"only one column can have the role {several[0]}")
    return roles


def _label_columns(table: Table, given: str | int | None) -> list[str | int | None]:
    """FIRST..LAST stands for a run of one-hot columns."""
    first, dots, last = str(given).partition("..")
    if given is None or not dots or find_column(given, table.names, len(table.cells)) is not None:
        return [given]
    start, end = (table.find(column, "label_column") for column in (first, last))
    return [*range(start, end + 1)] or [given]
