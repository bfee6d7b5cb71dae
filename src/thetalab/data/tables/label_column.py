"""Which of a table's columns is the label, if the user has not said. In doubt, they are asked."""

import re

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError, listed
from thetalab.data.columns import LABEL_NAMES, PIXEL_NAME, Column, Role
from thetalab.data.spelling import kind_of
from thetalab.data.tables import left_out
from thetalab.data.tables.cells import Cells
from thetalab.data.tables.headings import is_named_code, is_named_id
from thetalab.data.tables.table import Table

SURE_NAMES = {"label", "labels", "target"}  # the other LABEL_NAMES name features too
# Such a heading never chooses the label. It only shows that another choice would be a guess.
_OUTCOME = re.compile("price|cost|sales|salary|income|revenue|profit|rating|score|result", re.I)


def with_label(table: Table, roles: dict[int, Role], may_choose: bool) -> dict[int, Role]:
    """Return the user's roles, with the label among them if the table has one."""
    free = [i for i in range(len(table.cells)) if i not in roles]
    labels = [i for i, role in roles.items() if role is Role.label]
    if may_choose and not labels:
        labels = choose_label(table, free)
    if len(labels) == 1:
        _refuse_one_hot(table, labels[0], free)
    return roles | dict.fromkeys(labels, Role.label)


def choose_label(table: Table, free: list[int]) -> list[int]:
    """List the label's position, which is one of the `free` ones. Pixels alone have none.

    It is the column that is named like a label; or else the one where this kind of file keeps it,
    the only one that is no pixel, or the only one of text. The user is asked if that column is
    in the middle, or if the one at the other end could be the label too.
    """
    columns = [table.column(i, Role.label) for i in free]
    has_x = any(c.name.lower() == "x" for c in columns)
    label_names = LABEL_NAMES - {"y"} if has_x else LABEL_NAMES
    named = [c for c in columns if c.name.lower() in label_names]
    if len(named) == 1 and named[0].name.lower() in SURE_NAMES:
        return [named[0].position]
    others = [c for c in columns if not _is_pixel(c) and not is_id(table[c], c)]
    if not others and not any(c.name.isdecimal() for c in columns):
        return []
    if not named and table.usual_label in free:
        return [table.usual_label]
    if len(others) == 1 and sum(map(_is_pixel, columns)) > 1:
        return [others[0].position]

    candidates = named or [c for c in others if _is_text(table[c])]
    if len(candidates) == 1:
        candidates += _rivals(table, candidates[0], others)
    if len(candidates) == 1:
        return [candidates[0].position]
    if not candidates:
        _refuse_one_hot(table, free[-1], free)
    either = " or ".join(c.name for c in columns if c in candidates[-6:]) or listed(
        [c.name for c in columns]
    )
    raise InputError(
        f"cannot tell which column holds the labels: {either}. "
        "Give its name or position (0 is the first, -1 the last) as data.label_column"
    )


def _rivals(table: Table, chosen: Column, columns: list[Column]) -> list[Column]:
    """Return the column at the other end, if it could as well be the label as the chosen one."""
    rival = columns[0] if chosen is columns[-1] else columns[-1]
    if rival is chosen:
        return []
    whole = [c for c in columns if table[c].texts is None and table[c].values.dtype.kind != "f"]
    stands_out = rival is columns[-1] and (chosen is not columns[0] or whole == [rival])
    is_flag = _as_flags(table, rival.position) is not None
    return [rival] if stands_out or is_flag or _OUTCOME.search(rival.name) else []


def _refuse_one_hot(table: Table, position: int, free: list[int]) -> None:
    """Refuse a label that is one of three or more one-hot columns, since the rest give it away."""
    flags = _as_flags(table, position)
    if flags is None or len(table) < left_out.FEW_ROWS:
        return
    # Take in neighbours on both sides, while no row gets a second 1. A column beyond the run may
    # happen to fit on one side, so each side has its turn to go first.
    for directions in ((-1, 1), (1, -1)):
        total = flags
        run = [position]
        for step in directions:
            i = position + step
            while i in free and not total.all():
                more = _as_flags(table, i)
                if more is None or (total & more).any():
                    break
                total = total | more
                run.append(i)
                i += step
        if total.all() and len(run) >= 3:
            raise InputError(
                f"{table.column(position, Role.label).heading} is one of {len(run)} one-hot "
                "columns, so the others would give it away. To take them together as the label, "
                f"set data.label_column={min(run)}..{max(run)}"
            )


def is_id(cells: Cells, column: Column) -> bool:
    """Say whether the column only names or numbers the rows, and so is neither label nor pixel."""
    if column.name.lower() in LABEL_NAMES:
        return False
    if is_named_id(column) or _is_text(cells):
        return left_out.useless_text(cells, column) is not None
    if cells.texts is None:
        return left_out.counts_rows(cells.values, column)
    return column.name == "Unnamed: 0" or (is_named_code(column) and cells.counts.max() == 1)


def _is_pixel(column: Column) -> bool:
    return column.named and (column.name.isdecimal() or bool(PIXEL_NAME.fullmatch(column.name)))


def _is_text(cells: Cells) -> bool:
    """Say whether the column has two values or more, and most of them are words."""
    kinds = list(map(kind_of, cells.sample))
    return len(kinds) > 1 and 2 * kinds.count("word") > len(kinds)


def _as_flags(table: Table, position: int) -> Array | None:
    """Return which rows hold 1, if the column has nothing but 0 and 1."""
    cells = table.cells[position]
    if cells.texts is None:
        return cells.values == 1 if np.isin(cells.values, (0, 1)).all() else None
    are_flags = set(cells.sample) <= {"0", "1", "0.0", "1.0"}
    return cells.matching("1.*")[cells.values] if are_flags else None
