"""Finding the training file's columns in another table: by name, or else by position."""

from collections import Counter
from collections.abc import Sequence

from thetalab.base.errors import InputError
from thetalab.data.columns import LABEL_NAMES, PIXEL_NAME, Column, Role, features, name_key
from thetalab.data.labels import MAX_CLASSES
from thetalab.data.schema import Schema
from thetalab.data.tables.categories import read_categories
from thetalab.data.tables.cells import Table
from thetalab.data.tables.identifiers import named_id, numeric_id
from thetalab.data.tables.label_choice import choose_label
from thetalab.data.tables.labels import as_one_hot

Places = dict[Column, int]
"""Where each of the model's columns is in the table."""


def find_columns(table: Table, columns: Sequence[Column], label: int | None = None) -> Places:
    """Every feature, and whichever of the other columns are there. `label` is the user's word."""
    labels = [c for c in columns if c.role is Role.label]
    wanted = [c for c in columns if label is None or c not in labels]
    spare = [i for i in range(len(table.cells)) if i != label]
    names = {table.column(i, Role.ignored).name for i in spare} if table.names else set()
    if table.names and (columns[0].named or names >= {c.name for c in features(columns)}):
        places = _by_name(table, wanted, spare)
    else:
        places = _by_position(table, wanted, spare)
    if label is None and table.names and len(labels) < 2 and not places.keys() & set(labels):
        taken = set(places.values())
        named = [i for i in spare if i not in taken and table.names[i].lower() in LABEL_NAMES]
        label = named[0] if len(named) == 1 else None
    if label is not None:
        places[labels[0] if len(labels) == 1 else table.column(label, Role.label)] = label
    return places


def _by_name(table: Table, columns: list[Column], spare: list[int]) -> Places:
    names = {i: table.column(i, Role.ignored).name for i in spare}
    exact, keyed = ({key(name): i for i, name in names.items()} for key in (str, name_key))
    counts, own = Counter(names.values()), {c.name for c in columns}
    places = {}
    for column in columns:
        if counts[column.name] > 1 and column.is_feature:
            raise InputError(f"more than one column is named '{column.name}'")
        if column.name in exact:
            places[column] = exact[column.name]
        elif (i := keyed.get(name_key(column.name))) is not None and names[i] not in own:
            places[column] = i
    if missing := [c.name for c in features(columns) if c not in places]:
        width = len(features(columns))
        raise InputError(
            f"it has {width - len(missing)} of the model's {width} features: "
            f"no column is named {', '.join(missing[:8])}"
        )
    return places


def _by_position(table: Table, columns: list[Column], spare: list[int]) -> Places:
    """The training file's columns, with or without the label and those that were left out."""
    unlabelled = [c for c in columns if c.role is not Role.label]
    labelled = [c for c in columns if c.is_feature or c.role is Role.label]
    layouts = list(dict.fromkeys(map(tuple, (columns, unlabelled, labelled, features(columns)))))
    filled = [i for i in spare if not table.cells[i].is_blank()]
    # A blank column is a feature with gaps, unless the file has more columns than the model.
    for present in (spare, [i for i in spare if filled and i <= filled[-1]], filled):
        fitting = [dict(zip(c, present, strict=True)) for c in layouts if len(c) == len(present)]
        if len(fitting) == 2:
            return _with_label_or_not(table, *fitting)
        if fitting:
            return fitting[0]
    sizes = f"{len(columns)} columns of the training file, or just its {len(layouts[-1])} features"
    raise InputError(
        f"it has {len(spare)} columns, and nothing to match them by but their number. "
        f"Give the {sizes}" + (", or a header" if columns[0].named and not table.names else "")
    )


def _with_label_or_not(table: Table, without: Places, labelled: Places) -> Places:
    """As many columns were left out as the label has, so the count fits both."""
    column, position = next(pair for pair in labelled.items() if pair[0].role is Role.label)
    if not column.categories:
        raise InputError(
            f"it has no header, and its {len(labelled)} columns could be those of the training "
            "file without the label, or without the id. Add a header, or give --label-column"
        )
    return labelled if (read_categories(table.cells[position], column) >= 0).all() else without


def plain_columns(table: Table, expected: Schema, label: int | None) -> Places:
    """For a model that stores no columns: of images or arrays. Its features are all numbers."""
    names = expected.feature_names
    pixels = {name for name in table.names or () if PIXEL_NAME.fullmatch(name)}
    columns = [table.column(i, Role.id) for i in range(len(table.cells)) if i != label]
    ids = {c: c.position for c in columns if c.named and _is_id(table, c)}
    # Pixels are numbered in many ways, but always come in order.
    if table.names and names and not (pixels and all(map(PIXEL_NAME.fullmatch, names))):
        known = [Column(name, i, Role.number) for i, name in enumerate(names)]
        if isinstance(expected.label_column, str):
            known.append(Column(expected.label_column, len(known), Role.label))
        places = find_columns(table, known, label)
        return {c: i for c, i in ids.items() if i not in places.values()} | places

    if len(pixels) == expected.width:
        columns = [c for c in columns if c in ids or c.name in pixels or _may_be_label(c, expected)]
    if label is None and (hot := _one_hot_end(table, len(columns) - len(ids) - expected.width)):
        labels = {table.column(i, Role.label): i for i in hot}
        free = [c.position for c in columns[: -len(hot)] if c not in ids]
        return ids | {table.column(i, Role.number): i for i in free} | labels
    if len(columns) - len(ids) > expected.width + (label is None) and _is_id(table, columns[0]):
        ids[columns[0]] = columns[0].position
    if len(columns) - len(ids) < expected.width <= len(columns):
        ids = {}
    free = [c.position for c in columns if c not in ids]
    if label is None:
        label = _plain_label(table, free, expected)
    places = ids | {table.column(i, Role.number): i for i in free if i != label}
    return places if label is None else places | {table.column(label, Role.label): label}


def _may_be_label(column: Column, expected: Schema) -> bool:
    return name_key(column.name) in {*LABEL_NAMES, name_key(str(expected.label_column))}


def _one_hot_end(table: Table, count: int) -> range:
    """The last `count` columns, if they are one-hot."""
    last = range(len(table.cells) - count, len(table.cells))
    return last if 3 <= count <= MAX_CLASSES and not as_one_hot(table, last)[1].any() else range(0)


def _is_id(table: Table, column: Column) -> bool:
    cells = table.cells[column.position]
    if cells.texts is None:
        return numeric_id(column, cells.values) is not None
    return named_id(column, len(cells.texts), len(cells)) is not None


def _plain_label(table: Table, free: list[int], expected: Schema) -> int | None:
    if len(free) == expected.width:
        named = [i for i in free if table.names and table.names[i].lower() in LABEL_NAMES - {"y"}]
        return named[0] if named else None
    one_more = len(free) == expected.width + 1
    if one_more and table.names is None and isinstance(expected.label_column, int):
        return expected.label_column if expected.label_column in free else free[-1]
    try:
        return choose_label(table, free)
    except InputError:
        if not one_more:
            return None
        raise InputError(
            f"cannot tell which column holds the labels. It has {len(free)} columns, and the model "
            f"takes {expected.width}. Give its name or position (0 is the first, -1 the last) "
            "as --label-column"
        ) from None
