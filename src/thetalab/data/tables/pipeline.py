"""A table, to a data set: the steps in order, for the training file and for a later one."""

from dataclasses import replace

import numpy as np

from thetalab.base.errors import InputError
from thetalab.base.findings import Finding
from thetalab.data.columns import Column, Role, features
from thetalab.data.dataset import Dataset
from thetalab.data.options import ReadOptions
from thetalab.data.schema import Schema
from thetalab.data.tables.cells import Table
from thetalab.data.tables.check import check_later_table, check_training_table
from thetalab.data.tables.dates import as_strptime
from thetalab.data.tables.dependence import as_subject, group_names, propose_dependence
from thetalab.data.tables.kinds import new_column
from thetalab.data.tables.label_column import choose_label, refuse_one_hot
from thetalab.data.tables.label_values import Labels, read_labels
from thetalab.data.tables.matching import as_spelt_in, find_columns, plain_columns
from thetalab.data.tables.parse import parse, parse_features, parse_weights
from thetalab.data.tables.propose import given_roles, propose_columns


def to_dataset(table: Table, options: ReadOptions) -> Dataset:
    """Turn a table into a data set. With `options.expected`, it is a later table."""
    options = replace(options, date_format=as_strptime(options.date_format))
    if options.expected:
        return _later_dataset(table, options.expected, options)
    return _training_dataset(table.without_blank_columns(), options)


def _training_dataset(table: Table, options: ReadOptions) -> Dataset:
    roles = given_roles(table, options)
    labels = _training_labels(table, roles, options)
    if table.numbers is None:
        table = replace(table, numbers=np.arange(len(table)) + 1)
    if labels.y is not None and not labels.present.all():
        table = table.take(labels.present)
    columns = propose_columns(table, roles, labels, options)
    dependence = propose_dependence(table, columns, labels.y, roles, options)
    subject = dependence.subject
    time = dependence.time
    if subject:
        columns[subject.position] = as_subject(table.cells[subject.position], subject)
    if time:
        columns[time.position] = replace(columns[time.position], orders_rows=True)

    used = features(columns)
    X = parse_features(table, used)
    findings = check_training_table(table, columns, X)
    if options.missing != "auto":  # the user need not be told their own marks
        findings = [found for found in findings if found.kind != "missing_mark"]
    label = next(iter(labels.columns), None)
    weight = _having(columns, Role.weight)
    return Dataset(
        X=X,
        y=labels.y,
        weights=parse_weights(table, weight[0]) if weight else None,
        feature_names=tuple(column.name for column in used) if table.names else None,
        label_column=label if label is None else (table.names and table.names[label]) or label,
        findings=(*labels.findings, *findings),
        columns=tuple(columns),
        groups=group_names(table, subject) if subject else None,
        times=parse(table.cells[time.position], time).values if time else None,
        files=table.files,
        lines=table.lines,
        numbers=table.numbers,
        cells={c.name: table.cells[c.position].as_bytes() for c in _naming(columns)[:2]},
        encoding=table.encoding,
    )


def _training_labels(table: Table, roles: dict[int, Role], options: ReadOptions) -> Labels:
    """Find the label and read it. Without `options.need_label`, a doubt is only a finding."""
    free = [i for i in range(len(table.cells)) if i not in roles]
    positions = sorted(i for i, role in roles.items() if role is Role.label)
    findings = []
    if not (positions or options.labels):
        try:
            chosen = choose_label(table, free)
            positions = [] if chosen is None else [chosen]
        except InputError as doubt:
            if options.need_label:
                raise
            findings.append(
                Finding("label_in_doubt", str(doubt), "warning", key="data.label_column")
            )
    if len(positions) == 1:
        refuse_one_hot(table, positions[0], free)
    columns = [new_column(table, i, Role.label, options) for i in positions]
    labels = read_labels(table, columns, options)
    lost = table.lines[~labels.present]
    if labels.y is not None and len(lost):
        which = (
            f"row {lost[0]} is"
            if len(lost) == 1
            else f"{len(lost):,} rows, from row {lost[0]}, are"
        )
        findings.append(Finding("missing_label", f"{which} left out: the label is missing"))
    return replace(labels, findings=(*findings, *labels.findings))


def _later_dataset(table: Table, expected: Schema, options: ReadOptions) -> Dataset:
    """Read a later table. Rows without a label stay, and `labelled` marks the others."""
    filled = table.without_blank_columns()
    # Without a header, a blank column may be a feature whose values are all missing.
    if table.names or not expected.columns:
        table = filled
    label = None
    if options.label_column is not None:
        named = filled.cells[filled.find(options.label_column, "label_column")]
        label = table.cells.index(named)
    if expected.columns:
        columns = find_columns(table, expected.columns, label)
    else:
        columns = plain_columns(table, expected, label)
    columns = as_spelt_in(table, columns, options)
    used = features(columns)
    X = parse_features(table, used)
    if not expected.columns and X.dtype.kind == "f" and np.isnan(X).any():
        row, j = np.argwhere(np.isnan(X))[0]
        raise InputError(f"{table.place(row, used[j].position)} is missing its value")

    labels = read_labels(table, [] if options.labels else _having(columns, Role.label), options)
    y = labels.y
    is_partly_labelled = y is not None and not labels.present.all()
    if y is not None and is_partly_labelled:
        y = np.zeros(len(table), y.dtype)
        y[labels.present] = labels.y
    weight = _having(columns, Role.weight) if options.weight_column is not None else []
    subjects = [column for column in columns if column.shown_role is Role.group]
    kept = {column.position: column.name for column in _naming(columns)}
    for position in (table.find(name, "--keep") for name in options.keep):
        kept.setdefault(position, table.column(position, Role.id).name)
    return Dataset(
        X=X,
        y=y,
        weights=parse_weights(table, weight[0]) if weight else None,
        feature_names=tuple(column.name for column in used) if table.names else None,
        label_column=expected.label_column,
        findings=tuple(check_later_table(table, used, X)),
        columns=expected.columns,
        numbers=table.numbers,
        groups=group_names(table, subjects[0]) if subjects else None,
        files=table.files,
        lines=table.lines,
        labelled=labels.present if is_partly_labelled else None,
        cells={name: table.cells[position].as_text() for position, name in kept.items()},
    )


def _having(columns: list[Column], role: Role) -> list[Column]:
    return [column for column in columns if column.role is role]


def _naming(columns: list[Column]) -> list[Column]:
    """Return the columns that tell the user which row a prediction is for."""
    return [column for column in columns if column.shown_role in (Role.id, Role.group)]
