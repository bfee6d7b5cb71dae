"""Turning a table into a data set: the steps in order, for the training file and for a later one.

A "later" table is one that is read by the training file's columns: a validation or test file, or
rows to be predicted.
"""

from dataclasses import replace

import numpy as np

from thetalab.base.errors import InputError
from thetalab.base.findings import Finding
from thetalab.data.columns import Column, Role, features
from thetalab.data.dataset import Dataset
from thetalab.data.options import ReadOptions
from thetalab.data.schema import Schema
from thetalab.data.tables.check import check_later_table, check_training_table
from thetalab.data.tables.dates import as_strptime
from thetalab.data.tables.dependence import find_dependence, group_names
from thetalab.data.tables.kinds import new_column
from thetalab.data.tables.label_column import with_label
from thetalab.data.tables.label_values import read_labels
from thetalab.data.tables.matching import find_columns, plain_columns, with_file_spelling
from thetalab.data.tables.parse import parse_features, parse_weights
from thetalab.data.tables.propose import given_roles, propose_columns
from thetalab.data.tables.table import Table

NAMING_ROLES = (Role.id, Role.group)  # such columns tell the user which row a prediction is for


def to_dataset(table: Table, options: ReadOptions) -> Dataset:
    """Turn a table into a data set. With `options.expected`, it is a later table."""
    if not (len(table) and table.cells):
        raise InputError("it is empty")
    options = replace(options, date_format=as_strptime(options.date_format))
    if options.expected:
        return _later_dataset(table, options.expected, options)
    return _training_dataset(table.without_blank_columns(), options)


def _training_dataset(table: Table, options: ReadOptions) -> Dataset:
    """Decide every column's role, and then parse and check the table."""
    findings = list(table.findings)
    roles = given_roles(table, options)
    try:
        roles = with_label(table, roles, may_choose=not options.labels)
    except InputError as doubt:
        if options.need_label:
            raise
        findings.append(Finding("label_in_doubt", str(doubt), "warning", key="data.label_column"))
    positions = sorted(i for i, role in roles.items() if role is Role.label)
    label_columns = [new_column(table, i, Role.label, options) for i in positions]
    labels = read_labels(table, label_columns, options)
    findings += labels.findings

    if table.numbers is None:
        table = replace(table, numbers=np.arange(len(table)) + 1)
    lost = table.lines[~labels.present]
    if labels.y is not None and len(lost):
        message = f"rows with no label are left out: {len(lost):,}, beginning with row {lost[0]}"
        findings.append(Finding("missing_label", message))
        table = table.take(labels.present)

    columns = propose_columns(table, roles, labels, options)
    columns, times = find_dependence(table, columns, labels.y, roles, options)
    data = _parsed(table, columns)
    findings += check_training_table(table, columns, data.X, options)
    naming = [column for column in columns if column.shown_role in NAMING_ROLES]
    return replace(
        data,
        y=labels.y,
        label_column=label_columns[0].key if label_columns else None,
        findings=tuple(findings),
        columns=tuple(columns),
        times=times,
        cells={column.name: table[column].as_bytes() for column in naming[:2]},
        encoding=table.encoding,
    )


def _later_dataset(table: Table, expected: Schema, options: ReadOptions) -> Dataset:
    """Find the training file's columns in a later table, and then parse and check it.

    Rows without a label stay, and `labelled` marks the others.
    """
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
    if options.weight_column is None:
        columns = [column for column in columns if column.role is not Role.weight]
    columns = with_file_spelling(table, columns, options)

    data = _parsed(table, columns)
    used = features(columns)
    if not expected.columns and np.isnan(data.X.max()):
        row, j = np.argwhere(np.isnan(data.X))[0]
        raise InputError(f"{table.place(row, used[j].position)} is missing its value")

    label_columns = [c for c in columns if c.role is Role.label and not options.labels]
    labels = read_labels(table, label_columns, options)
    if labels.y is not None:
        y = np.zeros(len(table), labels.y.dtype)
        y[labels.present] = labels.y
        data = replace(data, y=y, labelled=None if labels.present.all() else labels.present)
    kept = {c.position: c.name for c in columns if c.shown_role in NAMING_ROLES}
    for name in options.keep:
        position = table.find(name, "--keep")
        kept.setdefault(position, table.column(position, Role.id).name)
    return replace(
        data,
        label_column=expected.label_column,
        findings=(*table.findings, *check_later_table(table, used, data.X)),
        columns=expected.columns,
        cells={name: table.cells[position].as_text() for position, name in kept.items()},
    )


def _parsed(table: Table, columns: list[Column]) -> Dataset:
    """Parse the features, the weights and the subjects of a training table or a later one."""
    used = features(columns)
    weights = (parse_weights(table, c) for c in columns if c.role is Role.weight)
    groups = (group_names(table, c) for c in columns if c.shown_role is Role.group)
    return Dataset(
        X=parse_features(table, used),
        weights=next(weights, None),
        groups=next(groups, None),
        feature_names=tuple(column.name for column in used) if table.names else None,
        files=table.files,
        lines=table.lines,
        numbers=table.numbers,
    )
