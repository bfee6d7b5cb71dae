"""Which of a table's columns is the label, and that column as y."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import LABEL_NAMES, PIXEL_NAME, Column, Role
from thetalab.data.dataset import note, warn
from thetalab.data.labels import FEW_CLASSES, for_task
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import GAPS, NUMBER_GAPS, kind_of
from thetalab.data.tables.categories import merge_spellings
from thetalab.data.tables.cells import Cells, Table, find_column
from thetalab.data.tables.identifiers import FEW_ROWS, is_named_like_an_id, numeric_id, words_of
from thetalab.data.tables.numbers import Numbers, is_boolean, read_numbers, table_numbers

SURE_NAMES = {"label", "labels", "target"}  # the other LABEL_NAMES name features too
# These never choose the label. They only show that another choice would be a guess.
OUTCOMES = {"survived", "survival", "died", "dead", "churn", "churned", "exited", "attrition"}
OUTCOMES |= {"default", "fraud", "spam", "purchased", "bought", "returned", "clicked", "approved"}
OUTCOMES |= {"admit", "admitted", "passed", "result", "response", "diagnosis", "quality", "grade"}
OUTCOMES |= {"price", "cost", "charges", "sales", "salary", "revenue", "profit", "rating", "score"}
TRAITS = {"sex", "gender", "race", "city", "state", "country", "region", "name", "smoker"}
FEW_VALUES = 30
SAMPLE = 300  # rows
MAX_LABEL = 200  # characters
ALSO_CLASSES = {"na", "none", "null", "nan", "nat", "-", "--"}  # Namibia, no finding, a minus…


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
    return {i: role for i, role in table.declared.items() if role == Role.weight} | roles


def _label_columns(table: Table, given: str | int | None) -> list[str | int | None]:
    """FIRST..LAST stands for a run of one-hot columns."""
    first, dots, last = str(given).partition("..")
    if given is None or not dots or find_column(given, table.names, len(table.cells)) is not None:
        return [given]
    start, end = (table.find(column, "label_column") for column in (first, last))
    return [*range(start, end + 1)] or [given]


def choose_label(table: Table, free: list[int]) -> int | None:
    """One of the `free` columns. None if they are all pixels."""
    columns = [table.column(i, Role.label) for i in free]
    others = [c for c in columns if not (c.named and _is_pixel(c)) and not _is_id(table, c)]
    if not others and all(PIXEL_NAME.fullmatch(c.name) or _is_id(table, c) for c in columns):
        return None
    names = {c.name.lower() for c in columns}
    label_names = LABEL_NAMES - ({"y"} if "x" in names else set())
    named = [c for c in others if c.name.lower() in label_names]
    if not named and table.usual_label in free:
        return table.usual_label

    if named:
        candidates = named + (_rivals_of_name(table, named[0], others) if len(named) == 1 else [])
    elif texts := [c for c in others if _is_text(table.cells[c.position])]:
        rivals = [*filter(_is_outcome, others), others[-1]]
        if len(texts) == 1:
            rivals = _rivals_of_text(table, texts[0], others)
        candidates = sorted({*texts, *rivals}, key=lambda column: column.position)
    else:
        candidates = others if sum(c.named and _is_pixel(c) for c in columns) > 1 else []
    if len(candidates) == 1:
        return candidates[0].position
    raise InputError(_question(table, candidates, free))


def label_positions(table: Table, roles: dict[int, Role], options: ReadOptions) -> list[int]:
    """The label's column, or its one-hot columns, or none."""
    free = [i for i in range(len(table.cells)) if i not in roles]
    at = sorted(i for i, role in roles.items() if role is Role.label)
    try:
        if not (at or options.labels) and (chosen := choose_label(table, free)) is not None:
            at = [chosen]
    except InputError as doubt:
        if options.need_label:
            raise
        warn(str(doubt))
    if len(at) == 1 and (run := _one_hot(table, at[0], free)):
        raise InputError(
            f"the label, {table.column(at[0], Role.label).heading}, is one of {len(run)} one-hot "
            f"columns, so the others would give it away. {_as_one_label(run)}"
        )
    return at


def _one_hot(table: Table, position: int, free: list[int]) -> list[int]:
    """The run of three or more one-hot columns that this one is in, or else an empty list."""
    numeric = [i for i in (*free, position) if table.cells[i].texts is None]
    values = {i: table.cells[i].values for i in numeric}
    if (cells := table.cells[position]).texts is not None and cells.matching(r"[01](\.0*)?").all():
        values[position] = cells.matching("1.*")[cells.values]

    def is_flag(i: int) -> bool:
        return i in values and bool(np.isin(values[i], (0, 1)).all())

    if not is_flag(position) or len(values[position]) < 10:
        return []
    for directions in ((-1, 1), (1, -1)):
        total, run = values[position].astype(int), [position]
        for step in directions:
            i = position + step
            while not total.all() and is_flag(i) and (total + values[i]).max() == 1:
                total, run, i = total + values[i].astype(int), [*run, i], i + step
        if total.all() and len(run) >= 3:
            return sorted(run)
    return []


def _as_one_label(run: list[int]) -> str:
    return f"To take them together as the label, set data.label_column={run[0]}..{run[-1]}"


def _question(table: Table, candidates: list[Column], free: list[int]) -> str:
    if not candidates and free and (run := _one_hot(table, free[-1], free)):
        return f"its last {len(run)} columns are one-hot. {_as_one_label(run)}"
    likely = sorted(candidates, key=lambda c: (not _is_outcome(c), c is not candidates[-1]))[:6]
    shown = " or ".join(c.name for c in candidates if c in likely)
    return (
        f"cannot tell which column holds the labels{f': {shown}' if shown else ''}"
        f"{', or another' if len(candidates) > len(likely) else ''}. "
        "Give its name or position (0 is the first, -1 the last) as data.label_column"
    )


def _rivals_of_name(table: Table, chosen: Column, columns: list[Column]) -> list[Column]:
    """A passenger's `class` or a product's `category` need not be the label."""
    if chosen.name.lower() in SURE_NAMES:
        return []
    last = columns[-1]
    if chosen is last:
        return [c for c in columns[:1] if _is_outcome(c) and _has_few(table, c, 2)]
    rivals = [c for c in (columns[0], last) if c is not chosen and _is_outcome(c)]
    return rivals or ([last] if chosen is not columns[0] and _has_few(table, last) else [])


def _rivals_of_text(table: Table, chosen: Column, columns: list[Column]) -> list[Column]:
    """The only column of text is taken as the label if it stands at an end, as labels do."""
    others = [c for c in columns if c is not chosen]
    if not others:
        return []
    if TRAITS & set(words_of(chosen.name)):
        flags = [c for c in others[:1] if _has_few(table, c, 2)]
        at_the_other_end = flags if chosen is columns[-1] else others[-1:]
        return list(filter(_is_outcome, others)) or at_the_other_end
    if chosen is columns[-1]:
        if _is_outcome(chosen):
            return []
        return [c for c in others if _is_outcome(c) and _has_few(table, c, 2)]
    last = others[-1]
    if chosen is not columns[0] or (_is_outcome(last) and not _is_outcome(chosen)):
        return [last]
    few = [c for c in others[-100:] if _has_few(table, c)]
    return [last] if last in few and 2 * len(few) <= len(others[-100:]) + 1 else []


def _is_pixel(column: Column) -> bool:
    return bool(PIXEL_NAME.fullmatch(column.name)) or column.name.isdecimal()


def _is_outcome(column: Column) -> bool:
    return bool((OUTCOMES | SURE_NAMES) & set(words_of(column.name)))


def _is_id(table: Table, column: Column) -> bool:
    """Whether it is too various to be classes, and no quantity either."""
    cells = table.cells[column.position]
    if column.name.lower() in LABEL_NAMES:
        return False
    if cells.texts is None:
        worth_a_look = column.position == 0 or is_named_like_an_id(column)
        return worth_a_look and numeric_id(column, cells.values) is not None
    if len(cells.texts) == len(cells) and (is_named_like_an_id(column) or "Unnamed" in column.name):
        return True
    distinct = len(cells.texts)
    various = distinct > max(FEW_VALUES, len(cells) / 2) or distinct == len(cells) >= FEW_ROWS
    return various and _is_text(cells)


def _is_text(cells: Cells) -> bool:
    if cells.texts is None or len(cells.texts) < 2:
        return False
    kinds = [kind_of(text) for text in cells.texts.take(cells.values[:SAMPLE]).to_pylist()]
    return 2 * kinds.count("word") > len(kinds) - kinds.count("gap")


def _has_few(table: Table, column: Column, most: int = FEW_VALUES) -> bool:
    cells = table.cells[column.position]
    values = cells.values[:: len(cells) // (10 * SAMPLE) + 1]
    distinct = np.unique(values[~np.isnan(values)])
    return 2 <= len(distinct) <= min(most, len(values) / 2) and (distinct % 1 == 0).all().item()


def unlabelled(cells: Cells, na_is_gap: bool = False) -> Array:
    """For each row, whether its label is missing. Only among words can "NA" name a class."""
    if cells.texts is None:
        return cells.empty()
    gaps = cells.among(NUMBER_GAPS)
    if gaps.any() and not is_boolean(cells):
        numbers = read_numbers(cells, None)
        if np.isfinite(numbers.values).sum() <= numbers.wrong.sum():
            gaps = cells.among(GAPS - ALSO_CLASSES | ({"na"} if na_is_gap else set()))
    return gaps[cells.values]


def labelled_rows(table: Table, at: list[int], options: ReadOptions) -> tuple[Table, Array | None]:
    """The rows that have a label, and their labels. A file with none at all is left whole."""
    if len(at) != 1:
        return table, one_hot_labels(table, at) if at else None
    if (missing := unlabelled(table.cells[at[0]], table.na_is_gap)).all():
        return table, None
    if count := missing.sum():
        first, table = table.lines[missing.argmax()], table.take(~missing)
        which = f"row {first} is" if count == 1 else f"{count:,} rows, from row {first} on, are"
        note(f"{which} left out: the label is missing")
    return table, read_labels(table, at[0], options)


def read_labels(table: Table, position: int, options: ReadOptions) -> Array:
    """The table has no rows that are `unlabelled`."""
    cells, task = table.cells[position], options.task
    if task == "auto" and table.declared.get(position) is Role.category:
        task = "classification"
    numbers = table_numbers(table, position, options)
    _refuse_typos(table, position, numbers, task == "regression")
    if task != "regression" and (not np.isfinite(numbers.values).all() or _are_codes(cells)):
        return _named_classes(table, position)
    y = for_task(numbers.values, task, table.column(position, Role.label).name)
    if y.dtype.kind == "f" or cells.texts is None:
        return y
    if numbers.units or (numbers.plain and y.dtype.kind == "U"):
        return _named_classes(table, position)  # as they were spelt: 1.50, and not 1.5
    if cells.matching(r"[+-]?\d{1,18}").all():
        return np.array(cells.texts.to_pylist()).astype(np.int64)[cells.values]  # past 2^53 too
    return y


def _are_codes(cells: Cells) -> bool:
    """Whether some would lose their spelling as numbers: 007, True, (1), or 25 digits."""
    pattern = r"[+-]?0\d+|(?i:true|false)|\(\d\)|\d{19,}"
    return cells.texts is not None and bool(cells.matching(pattern).any())


def _refuse_typos(table: Table, position: int, numbers: Numbers, all_numbers: bool) -> None:
    cells, wrong = table.cells[position], numbers.wrong
    if all_numbers:
        wrong = ~np.isfinite(numbers.values)
    elif wrong.any() and cells.texts is not None:
        many = len(np.unique(numbers.values[~wrong])) > max(FEW_CLASSES, len(cells) / 10)
        if not (many and wrong.mean() < 0.5):
            wrong = wrong & (cells.counts == 1)[cells.values] & (wrong.mean() < 0.1)
    if wrong.any():
        why = "regression needs" if all_numbers else "the others are"
        cell = table.first_of(wrong, position)
        raise InputError(f"the label in {cell}, which is not a number, as {why}")


def _named_classes(table: Table, position: int) -> Array:
    cells = table.cells[position].spelt()
    if (too_long := cells.matching(f"(?s).{{{MAX_LABEL}}}.+")).any():
        row = int(too_long[cells.values].argmax())
        raise InputError(f"the label in {table.place(row, position)} is too long")
    merged = merge_spellings(cells, np.zeros(len(cells.texts), bool))
    for name in (name for name in merged.names if name.lower() in ("na", "nan", "null")):
        warn(
            f"the label '{name}' is taken as a class. If it marks missing labels, empty those cells"
        )
    if merged.note:
        note(f"in the label, {merged.note}")
    return np.take(merged.names, merged.codes)


def as_one_hot(table: Table, positions: Sequence[int]) -> tuple[Array, Array]:
    """These columns as Y, and for each row whether it has anything but a single 1 among zeros."""
    Y = np.column_stack([read_numbers(table.cells[i], table.decimal).values for i in positions])
    return Y, ((Y == 1).sum(axis=1) != 1) | (np.count_nonzero(Y, axis=1) != 1)


def one_hot_labels(table: Table, positions: list[int]) -> Array:
    """The class of each row is the column that holds its 1: its name, or its place among them."""
    Y, wrong = as_one_hot(table, positions)
    if wrong.any():
        raise InputError(
            f"{len(positions)} columns are given as the label, so they must be one-hot, with a "
            f"single 1 in each row. Row {table.lines[wrong.argmax()]} is not"
        )
    names = [table.names[i] for i in positions] if table.names else range(len(positions))
    return np.asarray(np.take(names, Y.argmax(axis=1)))
