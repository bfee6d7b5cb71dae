"""The training file's table as a data set. Here each column gets its role, once and for all."""

from collections import Counter
from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError, listed
from thetalab.data.columns import PIXEL_NAME, Column, Role
from thetalab.data.dataset import Dataset, note, warn
from thetalab.data.labels import MAX_CLASSES
from thetalab.data.options import ReadOptions
from thetalab.data.tables.cells import PIXELS_FROM, Table, each_column, spell
from thetalab.data.tables.dates import DAY_FIRST, MONTH_FIRST
from thetalab.data.tables.dependence import find_dependence, group_names
from thetalab.data.tables.identifiers import TIME_WORDS, rises_all_along, words_of
from thetalab.data.tables.inference import DayOrMonthError, Typed, count_gaps, infer
from thetalab.data.tables.labels import given_roles, label_positions, labelled_rows
from thetalab.data.tables.numbers import gap_marks

LISTED = 10  # columns, in notes of one kind
FEWEST_ROWS, LOOKED_AT = 30, 5000  # to tell that a column is the label


def infer_schema(table: Table, options: ReadOptions) -> Dataset:
    table = table.without_blank_columns()
    roles = given_roles(table, options)
    table = table.without(marks := _gap_marks(table, roles, options))
    at, all_lines = label_positions(table, roles, options), table.lines
    table, y = labelled_rows(table, at, options)

    typed = _typed_columns(table, roles | dict.fromkeys(at, Role.label), options)
    for i in at:
        typed[i] = _as_label(typed[i], y, len(all_lines) - len(table), guessed=i not in roles)
        typed[i] = typed[i].but(decimal=table.decimal or ".")
    typed = reconsider(typed, y, roles, options)
    typed = [t.but(gaps=(*t.column.gaps, *marks.get(i, ()))) for i, t in enumerate(typed)]
    dependence = find_dependence(table, typed, y, roles, options)
    if (group := dependence.group) is not None:
        why = "its rows stay on one side of each split"
        typed[group] = typed[group].but(role=Role.group, categories=(), note=why)
    _report(typed)

    used = [t for t in typed if t.column.is_feature]
    naming = [t.column for t in typed if t.column.role in (Role.id, Role.group)]
    weights = [t for t in typed if t.column.role is Role.weight]
    return Dataset(
        X=as_one_matrix([t.values for t in used if t.values is not None]),
        y=y,
        weights=weights_of(table, weights[0].column, weights[0].values) if weights else None,
        feature_names=tuple(t.column.name for t in used) if table.names else None,
        label_column=(table.names and table.names[at[0]]) or at[0] if at else None,
        columns=tuple(t.column for t in typed),
        groups=None if group is None else group_names(table, group),
        times=dependence.times,
        split_reason=dependence.reason,
        numbers=all_lines.searchsorted(table.lines) + 1,
        cells={c.name: table.cells[c.position].as_bytes() for c in naming[:2]},
        lines=table.lines,
        encoding=table.encoding,
    )


def _gap_marks(
    table: Table, roles: dict[int, Role], options: ReadOptions
) -> dict[int, tuple[str, ...]]:
    """What each column has in place of missing values."""
    every = range(len(table.cells))
    if options.missing != "auto":
        return dict.fromkeys(every, tuple(map(spell, options.missing)))
    free = [i for i in every if roles.get(i) in (None, Role.number, Role.label)]
    free = free if len(every) < PIXELS_FROM else []
    found = each_column(lambda i: gap_marks(table.cells[i], table.decimal), free, len(table))
    marks = {i: each for i, each in zip(free, found, strict=True) if each}
    for each in dict.fromkeys(marks.values()):
        names = [table.column(i, Role.number).name for i in marks if marks[i] == each]
        how = "data.missing=[] keeps it, and data.missing lists others"
        note(f"{' and '.join(each)} is taken for a missing value in {listed(names, LISTED)}. {how}")
    return marks


def as_one_matrix(columns: list[Array]) -> Array:
    """Integers if all the columns are. Wide tables of bytes stay so, in an eighth of the room."""
    dtype: type = np.float64
    if all(c.dtype.kind == "i" or (c.dtype.itemsize < 8 and c.dtype.kind == "u") for c in columns):
        wide = len(columns) >= PIXELS_FROM
        are_bytes = wide and all(0 <= int(np.bitwise_or.reduce(c)) < 256 for c in columns)
        dtype = np.uint8 if are_bytes else np.int64
    X: Array = np.empty((len(columns[0]), len(columns)), dtype, order="F")
    each_column(lambda j: np.copyto(X[:, j], columns[j], "unsafe"), range(len(columns)), len(X))
    return X


def weights_of(table: Table, column: Column, values: Array | None) -> Array | None:
    if values is not None and (wrong := ~(values >= 0)).any():
        place = table.place(int(wrong.argmax()), column.position)
        raise InputError(f"the weight in {place} is missing or negative")
    return values


def _typed_columns(table: Table, roles: dict[int, Role], options: ReadOptions) -> list[Typed]:
    def one(i: int, options: ReadOptions) -> Typed:
        role = roles.get(i)
        if role is Role.weight:
            return infer(table, i, Role.number, options).but(role=role)
        if role is None or table.column(i, role).is_feature:
            return infer(table, i, role or table.declared.get(i), options)
        return Typed(replace(table.column(i, role), missing=count_gaps(table.cells[i])))

    def or_doubt(i: int) -> Typed | DayOrMonthError:
        try:
            return one(i, options)
        except DayOrMonthError as doubt:
            return doubt

    results = each_column(or_doubt, range(len(table.cells)), len(table))
    formats = {t.column.date_format for t in results if isinstance(t, Typed)}
    orders = list(formats & {DAY_FIRST, MONTH_FIRST})

    def settled(i: int, doubt: DayOrMonthError) -> Typed:
        if len(orders) != 1:
            raise doubt
        typed = one(i, replace(options, date_format=orders[0]))
        return typed.but(note=f"{typed.column.note}, as the other dates are")

    return [t if isinstance(t, Typed) else settled(i, t) for i, t in enumerate(results)]


def _as_label(typed: Typed, y: Array | None, missing: int, guessed: bool) -> Typed:
    if y is None:
        return typed.but(note="it is empty")
    classes = () if y.dtype.kind == "f" else tuple(map(str, np.unique(y)))
    what = f"{len(classes):,} classes" if classes else "a quantity, for regression"
    what += ". data.label_column chooses another" if guessed else ""
    return typed.but(missing=missing, note=what, categories=classes[:MAX_CLASSES])


def _report(typed: list[Typed]) -> None:
    """What was decided, though the user did not ask for it."""
    left_out = [t.column for t in typed if t.column.role in (Role.id, Role.ignored)]
    notes = [f"{column.heading} left out: {column.note}" for column in left_out if column.note]
    if more := len(notes[LISTED:]):
        notes[LISTED:] = [f"{more:,} more columns left out; `thetalab inspect` lists them"]
    if not (names := Counter(t.column.name for t in typed if t.column.is_feature)):
        raise InputError("; ".join(["it has no columns of features", *notes]))
    if repeated := [name for name, count in names.items() if count > 1]:
        raise InputError(f"more than one column is named '{repeated[0]}'")
    for text in (*notes, *[t.remark for t in typed if t.remark][:LISTED]):
        note(text)
    for text in (t.warning for t in typed if t.warning):
        warn(text)


def reconsider(
    typed: list[Typed], y: Array | None, given: dict[int, Role], options: ReadOptions
) -> list[Typed]:
    """Columns whose role was `given` keep it."""
    if y is not None:
        changes = np.count_nonzero(y[1:] != y[:-1]) if y.dtype.kind != "f" else 0
        if 0 < changes < len(y) / 10 and changes == len(np.unique(y)) - 1:
            typed = [t if t.column.position in given else _in_a_sorted_file(t) for t in typed]
        step = 1 + len(y) // LOOKED_AT
        ranks = np.unique(y[::step], return_inverse=True)[1]
        free = (t for t in typed if t.column.position not in given and len(ranks) >= FEWEST_ROWS)
        same = {t.column for t in free if _is_the_label(t, ranks, step, y.dtype.kind == "f")}
        if len(same) < sum(t.column.is_feature for t in typed):
            typed = [_as_alias(t) if t.column in same else t for t in typed]
    return _leave_out_constants(_spare_a_lone_feature(typed), given, options)


def _is_the_label(typed: Typed, y: Array, step: int, is_quantity: bool) -> bool:
    """Whether it is a one-to-one recoding of the classes, or a monotone function of a quantity."""
    column = typed.column
    if typed.values is None or column.role not in (Role.number, Role.category):
        return False
    x, k = typed.values[::step].astype(float), y.max() + 1
    if k < 2 or np.isnan(x).mean() > 0.1 or TIME_WORDS & set(words_of(column.name)):
        return False
    x, y = x[~np.isnan(x)], y[~np.isnan(x)]
    distinct = len(np.unique(x))
    if not is_quantity or column.role is Role.category:
        one = np.zeros(k)
        one[y] = x
        return bool(distinct == k <= len(x) / 2 and (one[y] == x).all())
    # Either may have been rounded more than the other.
    is_monotone = any((np.diff(y[np.lexsort([y, way * x])]) >= 0).all() for way in (1, -1))
    return bool(is_monotone and min(distinct, k) >= max(10, 0.5 * max(distinct, k)))


def _as_alias(typed: Typed) -> Typed:
    why = f"it is the label under another name. {typed.column.override(typed.column.role)} keeps it"
    return typed.but(role=Role.ignored, categories=(), note=why)


def _in_a_sorted_file(typed: Typed) -> Typed:
    column, values = typed.column, typed.values
    if column.role is Role.number and values is not None and rises_all_along(column, values):
        return typed.but(role=Role.id, note="it rises from row to row, in a file sorted by class")
    return typed


def _spare_a_lone_feature(typed: list[Typed]) -> list[Typed]:
    """With nothing else to learn from, 1, 2, 3, … is the x of a curve."""
    counters = [t for t in typed if t.column.role is Role.id and t.values is not None]
    if any(t.column.is_feature for t in typed) or not counters:
        return typed
    lone = counters[-1]
    if lone.column.note == "it identifies rows":
        return typed
    warn(f"{lone.column.heading} is the only feature, and looks like an id: {lone.column.note}")
    return [t.but(role=Role.number, note="") if t is lone else t for t in typed]


def _leave_out_constants(
    typed: list[Typed], given: dict[int, Role], options: ReadOptions
) -> list[Typed]:
    """A full matrix of numbers keeps its shape: it may be images, or have to fit given weights."""
    used = [t.column for t in typed if t.column.is_feature]
    is_matrix = all(c.role is Role.number and not c.missing for c in used)
    keep = is_matrix or options.shape or all(PIXEL_NAME.fullmatch(c.name) for c in used)

    def checked(t: Typed) -> Typed:
        if not t.column.is_feature or t.column.position in given or t.values is None:
            return t
        # One value and gaps is a flag: ticked or not.
        if t.column.missing or t.values.min() < t.values.max():
            return t
        if keep and t.column.role is Role.number:
            return t.but(note="it is constant, so nothing is learnt from it")
        return t.but(role=Role.ignored, note="it is constant", categories=())

    return list(map(checked, typed))
