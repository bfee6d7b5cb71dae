"""Finding a model's columns in a later table: by name, or else by position. No role is decided."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from thetalab.base.errors import InputError, listed
from thetalab.data.columns import LABEL_NAMES, PIXEL_NAME, Column, Role, features, name_key
from thetalab.data.labels import MAX_CLASSES
from thetalab.data.options import ReadOptions
from thetalab.data.schema import Schema
from thetalab.data.tables.dates import possible_orders
from thetalab.data.tables.kinds import one_order
from thetalab.data.tables.label_column import choose_label, is_id
from thetalab.data.tables.label_values import one_hot_classes
from thetalab.data.tables.numbers import choose_decimal
from thetalab.data.tables.parse import parse
from thetalab.data.tables.table import Table


def find_columns(table: Table, columns: Sequence[Column], label: int | None = None) -> list[Column]:
    """Return every feature, and those other columns that are there, at their places in the table.

    `label` is the label's position, if the user gave it.
    """
    labels = [c for c in columns if c.role is Role.label]
    wanted = [c for c in columns if label is None or c not in labels]
    spare = [i for i in range(len(table.cells)) if i != label]
    names = {i: table.column(i, Role.ignored).name for i in spare}
    has_all_names = set(names.values()) >= {c.name for c in features(columns)}
    if table.names and (columns[0].named or has_all_names):
        found = _by_name(names, wanted)
    else:
        found = _by_position(table, wanted, spare)
    # The label may be there under a usual name, such as "target", in place of its own.
    if label is None and len(labels) < 2 and not any(c.role is Role.label for c in found):
        taken = {column.position for column in found}
        named = [i for i in spare if i not in taken and names[i].lower() in LABEL_NAMES]
        label = named[0] if len(named) == 1 else None
    if label is not None:
        own = labels[0] if len(labels) == 1 else table.column(label, Role.label)
        found.append(replace(own, position=label))
    return found


def with_file_spelling(table: Table, columns: list[Column], options: ReadOptions) -> list[Column]:
    """Return the columns with the table's own decimal mark and order of dates.

    A later file may have been saved by another program than the training file was. It is read in
    the training file's way unless it plainly shows otherwise, or the user says so.
    """
    marks = {column.decimal for column in columns if column.role is Role.number}

    def adapted(column: Column) -> Column:
        cells = table[column]
        if column.role is Role.date:
            order = options.date_format or column.date_format
            order = order or one_order(table, column, possible_orders(cells.spelt()))
            return replace(column, date_format=order)
        if column.role is not Role.number or cells.texts is None:
            return column
        usual = table.decimal if table.decimal and table.decimal not in marks else column.decimal
        return replace(column, decimal=options.decimal or choose_decimal(cells, usual))

    return list(map(adapted, columns))


def _by_name(names: dict[int, str], columns: list[Column]) -> list[Column]:
    """Match the columns to the table's headings, which `names` gives by position."""
    own = {column.name for column in columns}
    exact = {name: i for i, name in names.items()}
    similar = {name_key(name): i for i, name in names.items() if name not in own}
    counts = Counter(names.values())
    found = []
    missing = []
    for column in columns:
        position = exact.get(column.name, similar.get(name_key(column.name)))
        if column.is_feature and counts[column.name] > 1:
            raise InputError(f"more than one column is named '{column.name}'. Rename one")
        if position is not None:
            found.append(replace(column, position=position))
        elif column.is_feature:
            missing.append(column.name)
    if missing:
        raise InputError(
            f"it has {len(features(found))} of the model's {len(features(columns))} features: "
            f"no column is named {listed(missing)}"
        )
    return found


def _by_position(table: Table, columns: list[Column], spare: list[int]) -> list[Column]:
    """Match the columns to the table's `spare` positions, by how many there are.

    The table may lack the label, the columns that were left out, or both.
    """
    unlabelled = [c for c in columns if c.role is not Role.label]
    labelled = [c for c in columns if c.is_feature or c.role is Role.label]
    layouts = list(dict.fromkeys(map(tuple, (columns, unlabelled, labelled, features(columns)))))
    filled = [i for i in spare if not table.cells[i].is_blank()]
    # A blank column is a feature with missing values, unless the file has too many columns.
    for present in (spare, [i for i in spare if filled and i <= filled[-1]], filled):
        fitting = [
            [replace(column, position=i) for column, i in zip(layout, present, strict=True)]
            for layout in layouts
            if len(layout) == len(present)
        ]
        if len(fitting) == 2:  # it lacks either the label or a lone id
            return fitting[1] if _has_its_classes(table, fitting[1]) else fitting[0]
        if fitting:
            return fitting[0]
    raise InputError(
        f"it has {len(spare)} columns, and nothing to match them by but their number. Give the "
        f"{len(columns)} columns of the training file, or just its {len(layouts[-1])} features"
        + (", or a header" if columns[0].named and not table.names else "")
    )


def _has_its_classes(table: Table, columns: list[Column]) -> bool:
    """Say whether the label is there, when the count of columns fits with it and without it."""
    label = next(column for column in columns if column.role is Role.label)
    if not label.categories:
        raise InputError(
            f"it has no header, and its {len(columns)} columns could be those of the training "
            "file without the label, or without the id. Add a header, or give --label-column"
        )
    codes = parse(table, replace(label, role=Role.category)).values
    return bool((codes >= 0).all())


def plain_columns(table: Table, expected: Schema, label: int | None) -> list[Column]:
    """Return the columns for a model of images or arrays, which stores no columns of its own.

    Its features are all numbers. The table may also have ids, a label and, beside named pixels,
    other columns, which are ignored.
    """
    names = expected.feature_names
    columns = [table.column(i, Role.number) for i in range(len(table.cells)) if i != label]
    pixels = [c for c in columns if PIXEL_NAME.fullmatch(c.name)]
    may_have_ids = len(columns) > expected.width + (1 if label is None and not table.names else 0)
    suspects = columns if table.names else columns[:1]
    ids = [c for c in suspects if may_have_ids and is_id(table[c], c)]
    found = [replace(column, role=Role.id) for column in ids]
    # Pixels are numbered in many ways, but always come in order.
    if table.names and names and not (pixels and all(map(PIXEL_NAME.fullmatch, names))):
        known = [Column(name, i, Role.number) for i, name in enumerate(names)]
        if isinstance(expected.label_column, str):
            known.append(Column(expected.label_column, len(known), Role.label))
        return [c for c in found if c.name not in names] + find_columns(table, known, label)

    free = [column for column in columns if column not in ids]
    if len(pixels) == expected.width:
        label_names = {*LABEL_NAMES, name_key(str(expected.label_column))}
        free = [c for c in free if PIXEL_NAME.fullmatch(c.name) or name_key(c.name) in label_names]
    labels = [label] if label is not None else _plain_labels(table, free, expected)
    found += [column for column in free if column.position not in labels]
    return found + [table.column(i, Role.label) for i in labels]


def _plain_labels(table: Table, free: list[Column], expected: Schema) -> list[int]:
    """Return the label's positions. Of the `free` columns, the model's width are its features."""
    positions = [column.position for column in free]
    extra = free[expected.width :]
    if 3 <= len(extra) <= MAX_CLASSES:
        with suppress(InputError):
            one_hot_classes(table, extra)
            return positions[expected.width :]
    if not extra:
        return [c.position for c in free if c.name.lower() in LABEL_NAMES - {"y"}][:1]
    if len(extra) == 1 and table.names is None and isinstance(expected.label_column, int):
        return [expected.label_column if expected.label_column in positions else positions[-1]]
    try:
        return choose_label(table, positions)
    except InputError:
        if len(extra) > 1:
            return []
        raise InputError(
            f"cannot tell which column holds the labels. It has {len(free)} columns, and the model "
            f"takes {expected.width}. Give its name or position (0 is the first, -1 the last) "
            "as --label-column"
        ) from None
