"""The training file's table as a data set. Here each column gets its role, once and for all."""

from collections import Counter
from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import Column, Role
from thetalab.data.dataset import Dataset
from thetalab.data.labels import MAX_CLASSES, Labels
from thetalab.data.options import ReadOptions
from thetalab.data.tables.cells import PIXELS_FROM, Table, each_column, spell
from thetalab.data.tables.dates import DAY_FIRST, MONTH_FIRST
from thetalab.data.tables.dependence import find_dependence, group_names
from thetalab.data.tables.inference import DayOrMonthError, Typed, count_gaps, infer
from thetalab.data.tables.label_choice import choose_label, given_roles, refuse_part_of_one_hot
from thetalab.data.tables.labels import one_hot_labels, read_labels, unlabelled
from thetalab.data.tables.leaving_out import reconsider
from thetalab.data.tables.measures import gap_marks

LISTED = 10  # columns, in notes of one kind


def learn_table(table: Table, options: ReadOptions) -> Dataset:
    table = table.without_blank_columns()
    roles = {i: r for i, r in table.declared.items() if r is Role.weight} | given_roles(
        table, options
    )
    table, marks = _without_gap_marks(table, roles, options)
    free = [i for i in range(len(table.cells)) if i not in roles]
    given = [i for i, role in roles.items() if role is Role.label]
    guessed = not given and not options.labels
    at = sorted(given)
    try:
        if guessed and (chosen := choose_label(table, free)) is not None:
            at = [chosen]
    except InputError as doubt:
        if options.need_label:
            raise
        table = replace(table, warnings=(*table.warnings, str(doubt)))
    if len(at) == 1:
        refuse_part_of_one_hot(table, at[0], free)

    rows, all_lines = len(table), table.lines
    table, labels = labelled_rows(table, at, options)
    typed = _typed_columns(table, roles | dict.fromkeys(at, Role.label), options)
    for i in at:
        typed[i] = _as_label(typed[i], labels, rows - len(table), guessed)
        typed[i] = typed[i].but(decimal=table.decimal or ".")
    typed = reconsider(typed, labels, roles, options)
    for i, found in marks.items():
        typed[i] = typed[i].but(gaps=(*typed[i].column.gaps, *found))
    dependence = find_dependence(table, typed, labels.y if labels else None, roles, options)
    if (group := dependence.group) is not None:
        note = "its rows stay on one side of each split"
        typed[group] = typed[group].but(role=Role.group, categories=(), note=note)

    columns = tuple(t.column for t in typed)
    used = [t for t in typed if t.column.is_feature]
    _check_features([t.column for t in used], columns)
    naming = [column for column in columns if column.role in (Role.id, Role.group)]
    weights = [t for t in typed if t.column.role is Role.weight]
    return Dataset(
        X=as_one_matrix([t.values for t in used if t.values is not None]),
        y=labels.y if labels else None,
        weights=weights_of(table, weights[0].column, weights[0].values) if weights else None,
        feature_names=tuple(t.column.name for t in used) if table.names else None,
        label_column=(table.names and table.names[at[0]]) or at[0] if at else None,
        columns=columns,
        task=labels.task if labels else options.known_task or "classification",
        groups=None if group is None else group_names(table, group),
        times=dependence.times,
        split_reason=dependence.reason,
        numbers=all_lines.searchsorted(table.lines) + 1,
        cells={c.name: table.cells[c.position].as_bytes() for c in naming[:2]},
        notes=(
            *table.notes,
            *_notes(columns),
            *[t.remark for t in typed if t.remark][:LISTED],
            *(labels.notes if labels else ()),
        ),
        warnings=(
            *table.warnings,
            *(t.warning for t in typed if t.warning),
            *(labels.warnings if labels else ()),
        ),
        lines=table.lines,
    )


def _without_gap_marks(
    table: Table, roles: dict[int, Role], options: ReadOptions
) -> tuple[Table, dict[int, tuple[str, ...]]]:
    """The table with such cells emptied, and each column's marks."""
    if options.missing == "auto" and len(table.cells) >= PIXELS_FROM:
        return table, {}

    def of(i: int) -> tuple[str, ...]:
        if options.missing != "auto":
            return tuple(map(spell, options.missing))
        is_free = roles.get(i) in (None, Role.number, Role.label)
        return gap_marks(table.cells[i], table.decimal) if is_free else ()

    marks = {i: m for i, m in enumerate(each_column(of, range(len(table.cells)), len(table))) if m}
    cells = [each.without(marks[i]) if i in marks else each for i, each in enumerate(table.cells)]
    names: dict[str, list[str]] = {}
    for i, found in marks.items() if options.missing == "auto" else ():
        names.setdefault(" and ".join(found), []).append(table.column(i, Role.number).name)
    notes = (
        f"{mark} is taken for a missing value in {', '.join(each[:LISTED])}"
        f"{', …' if each[LISTED:] else ''}. data.missing=[] keeps it, and data.missing lists others"
        for mark, each in names.items()
    )
    return replace(table, cells=cells, notes=(*table.notes, *notes)), marks


def labelled_rows(table: Table, at: list[int], options: ReadOptions) -> tuple[Table, Labels | None]:
    """The rows that have a label, and their labels. A file with none at all is left whole."""
    if len(at) != 1:
        return table, one_hot_labels(table, at) if at else None
    missing = unlabelled(table.cells[at[0]], table.na_is_gap)
    if missing.all():
        return table, None
    if missing.any():
        first, count = table.lines[missing.argmax()], missing.sum()
        which = f"row {first} is" if count == 1 else f"{count:,} rows, from row {first} on, are"
        note = f"{which} left out: the label is missing"
        table = replace(table.take(~missing), notes=(*table.notes, note))
    return table, read_labels(table, at[0], options)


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

    results = list(enumerate(each_column(or_doubt, range(len(table.cells)), len(table))))
    typed = {i: result for i, result in results if isinstance(result, Typed)}
    doubts = {i: result for i, result in results if not isinstance(result, Typed)}
    orders = {t.column.date_format for t in typed.values()} & {DAY_FIRST, MONTH_FIRST}
    for i, doubt in doubts.items():
        if len(orders) != 1:
            raise doubt
        settled = one(i, replace(options, date_format=next(iter(orders))))
        typed[i] = settled.but(note=f"{settled.column.note}, as the other dates are")
    return [typed[i] for i in sorted(typed)]


def _as_label(typed: Typed, labels: Labels | None, missing: int, guessed: bool) -> Typed:
    if labels is None:
        return typed.but(note="it is empty")
    classes = labels.classes
    note = f"{len(classes):,} classes" if classes else "a quantity, for regression"
    note += ". data.label_column chooses another" if guessed else ""
    return typed.but(missing=missing, note=note, categories=classes[:MAX_CLASSES])


def _check_features(used: list[Column], columns: tuple[Column, ...]) -> None:
    if not used:
        raise InputError("; ".join(["it has no columns of features", *_notes(columns)]))
    if repeated := [name for name, count in Counter(c.name for c in used).items() if count > 1]:
        raise InputError(f"more than one column is named '{repeated[0]}'")


def _notes(columns: tuple[Column, ...]) -> list[str]:
    """On the columns that are left out, though the user did not ask for it."""
    left_out = [c for c in columns if c.role in (Role.id, Role.ignored) and c.note]
    notes = [f"{c.heading} left out: {c.note}" for c in left_out[:LISTED]]
    if left_out[LISTED:]:
        notes.append(
            f"{len(left_out[LISTED:]):,} more columns left out; `thetalab inspect` lists them"
        )
    return notes
