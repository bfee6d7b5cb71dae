"""The check step: report what was decided or is suspected about a table. It changes nothing."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.findings import Finding, Severity
from thetalab.data.columns import Column, Role, features, label_key
from thetalab.data.labels import are_whole
from thetalab.data.options import ReadOptions
from thetalab.data.tables import left_out, numbers
from thetalab.data.tables.categories import match_texts
from thetalab.data.tables.cells import PIXELS_FROM, Cells, count_distinct
from thetalab.data.tables.headings import is_named_code, is_named_time
from thetalab.data.tables.kinds import far_codes
from thetalab.data.tables.parse import parse
from thetalab.data.tables.table import Table

MOST = 10  # findings of one kind; `thetalab inspect` shows every column


def check_training_table(
    table: Table, columns: list[Column], X: Array, options: ReadOptions
) -> list[Finding]:
    """Report what was decided about the training table's columns, and what is suspected."""
    findings = [found for column in columns for found in _decisions(table, column, options)]
    if X.shape[1] < PIXELS_FROM:
        for column, values in zip(features(columns), X.T, strict=True):
            findings += _unreadable_cells(table, column)
            if column.role is Role.number:
                findings += _suspicions(column, values[: left_out.LOOKED_AT])
    return _first_few(findings)


def check_later_table(table: Table, used: list[Column], X: Array) -> list[Finding]:
    """Report the cells of a later table that the model cannot use as they are."""
    findings: list[Finding] = []
    for column, values in zip(used, X.T, strict=True):
        findings += _unreadable_cells(table, column)
        is_bare = column.unit == "%" and "%" not in "".join(table[column].sample)
        if is_bare and 0 < np.abs(np.nan_to_num(values)).max() < 1:
            message = "looks like fractions, but the model was trained on percentages: 12% is 12"
            findings.append(_about(column, "fractions", message, "warning", None))
    return _first_few(findings)


def _about(
    column: Column,
    kind: str,
    message: str,
    severity: Severity = "note",
    key: str | None = "data.roles",
) -> Finding:
    """Return a finding whose message begins with the column's name."""
    return Finding(kind, f"{column.heading} {message}", severity, column.name, key)


def _first_few(findings: Iterable[Finding]) -> list[Finding]:
    """Keep only the first few findings of each kind."""
    counts = Counter[str]()
    kept = []
    for finding in findings:
        counts[finding.kind] += 1
        if counts[finding.kind] <= MOST:
            kept.append(finding)
    return kept


def _decisions(table: Table, column: Column, options: ReadOptions) -> Iterator[Finding]:
    """Report a column that was left out, and values that were changed, though nobody asked."""
    cells = table[column]
    if column.role in (Role.id, Role.ignored):
        if column.note:
            role = "number" if cells.texts is None else "category"
            keep = f". {column.override(role)} keeps it" if cells.sample else ""
            yield _about(column, "left_out", f"is left out: {column.note}{keep}")
        return
    if column.gaps and options.missing == "auto":
        marks = " and ".join(f"'{mark}'" for mark in column.gaps)
        message = f"has {marks} taken as missing. data.missing lists the marks, and [] means none"
        yield _about(column, "missing_mark", message, key="data.missing")
    if cells.texts is None:
        return
    if column.categories and not column.plain:
        yield from _spellings(cells, column)
    elif (
        not table.decimal and column.role is Role.number and (cell := numbers.doubtful_comma(cells))
    ):
        message = f"""has '{cell}', whose comma groups thousands unless data.decimal="','\""""
        yield _about(column, "thousands", message, key="data.decimal")


def _spellings(cells: Cells, column: Column) -> Iterator[Finding]:
    """Report spellings that were merged or nearly were, and classes that may be missing labels."""
    values = column.categories
    codes = match_texts(cells, values)
    for text, code in zip(cells.texts.to_pylist(), codes, strict=True):
        if code >= 0 and text != values[code]:
            message = f"has spellings such as '{values[code]}' and '{text}', which are one value"
            keep = f". {column.override('category')} keeps them apart" if column.is_feature else ""
            yield _about(column, "merged_spellings", message + keep)
            break
    if len(set(map(label_key, values))) < len(values):
        message = "has values that differ only in case. Spell them alike if they mean the same"
        yield _about(column, "case_matters", message, key=None)
    if column.role is Role.label and {"na", "nan", "null"} & set(map(str.lower, values)):
        message = "has NA or null as a class. If that marks missing labels, set data.missing"
        yield _about(column, "missing_as_class", message, "warning", "data.missing")


def _unreadable_cells(table: Table, column: Column) -> Iterator[Finding]:
    """Report unknown values of a category, and cells that became missing values."""
    if not column.tolerates_words:
        return
    wrong = parse(table, column).wrong
    if wrong.any():
        example = table[column].text(wrong.argmax())[:60]
        where = f"in {wrong.sum():,} of {len(wrong):,} rows, such as '{example}'"
        if column.lenient:
            yield _about(column, "not_a_number", f"has no number {where}. Those count as missing")
        else:
            message = f"has a value that the model does not know {where}"
            yield _about(column, "unknown_value", message, "warning", None)


def _suspicions(column: Column, values: Array) -> Iterator[Finding]:
    """Report numbers that stay as they are, though they may be an id or mark missing values."""
    is_distinct = count_distinct(values) >= max(left_out.FEW_ROWS, left_out.MOSTLY * len(values))
    may_count = is_distinct and are_whole(values) and not is_named_time(column)
    if may_count and (is_named_code(column) or np.mean(np.diff(values) > 0) > 0.75):
        message = f"is a feature, but may be an id. If it is one, set {column.override('id')}"
        yield _about(column, "may_be_an_id", message)
    for code in far_codes(values, r"-9+|9{4,}|-\d+00|-3276[78]"):
        message = (
            f"repeats {code}, far from its other values. If that marks missing values, "
            f"set data.missing=[{code}]"
        )
        yield _about(column, "may_be_missing", message, "warning", "data.missing")
