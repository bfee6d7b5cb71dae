"""Proposing what one column holds, and how it is spelt: numbers, dates or a category.

Each proposal is tried with `parse`. Where the cells allow two readings, the user is asked.
"""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import Column, Role
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import LOST_BY_PANDAS, kind_of
from thetalab.data.tables import dates, numbers
from thetalab.data.tables.categories import distinct_values, missing_words
from thetalab.data.tables.cells import PIXELS_FROM, Cells, count_distinct, spell
from thetalab.data.tables.headings import is_named_code, is_named_id
from thetalab.data.tables.parse import parse, unreadable
from thetalab.data.tables.table import Table

FEW_VALUES = 20  # with no more distinct numbers than this, a category can say all that they do
MAX_CATEGORIES = 10_000  # the commonest are kept, because a model stores their names
RARE_UNIT = 0.1  # of the rows; more of them in another unit would be too many to lose
_COMPACT = r"(19|20)\d\d[01]\d[0-3]\d"
_MAY_BE_FOREIGN = r"\d\d?\D{3,24}\d{2,4}|\D{3,20}(19|20)\d\d"
ORDER_NAMES = {dates.DAY_FIRST: "day first", dates.MONTH_FIRST: "month first"}


def new_column(table: Table, position: int, role: Role, options: ReadOptions) -> Column:
    """Return a column of which nothing is decided but the marks that `data.missing` lists."""
    marks = () if options.missing == "auto" else tuple(map(spell, options.missing))
    return replace(table.column(position, role), gaps=marks)


def propose_kind(table: Table, column: Column, role: Role | None, options: ReadOptions) -> Column:
    """Return the column as numbers, dates or a category: in the given role, or the one that fits.

    A category's values are not listed yet, since the column may still be left out.
    """
    cells = table[column]
    given = role is not None
    if role in (None, Role.number) and numbers.is_boolean(cells):
        return replace(column, boolean=True, plain=False, note="yes or no, as 1 or 0")
    if not given and (is_named_id(column) or _are_padded_codes(cells)):
        role = Role.category
    found = None
    if role is Role.date or (role is None and looks_like_dates(cells, options.date_format)):
        found = _as_dates(table, column, given, options)
    if role in (None, Role.number):
        found = found or as_numbers(table, column, given, options)
    return found or replace(column, role=Role.category)


def with_categories(table: Table, column: Column, exact: bool = False) -> Column:
    """Return the column as a category with its values listed. With `exact`, none are merged."""
    cells = table[column].spelt()
    missing = missing_words(cells)
    values = distinct_values(
        cells, cells.counts * ~missing, exact or cells.verbatim, MAX_CATEGORIES
    )
    lost = (k for k, value in enumerate(values) if value in LOST_BY_PANDAS)
    return replace(
        column,
        role=Role.category,
        note=f"{len(values):,} values",
        categories=values,
        blank=None if missing.any() else next(lost, None),
        plain=False,
    )


def _are_padded_codes(cells: Cells) -> bool:
    """Say whether these are codes such as the postcode 02116. But 07 may be a month."""
    if cells.texts is None or not all(map(str.isdecimal, cells.sample)):
        return False
    return bool(cells.matching(r"0\d{3,}").any())


def looks_like_dates(cells: Cells, date_format: str | None) -> bool:
    """Say whether most of a sample of the cells are dates, in any spelling or in that format."""
    sample = cells.sample
    if date_format and sample:
        # strptime would read the number 1234 by %y%m%d too.
        digits = len(re.sub("%Y", "1970", date_format))
        fitting = [text if len(text) == digits or not text.isdecimal() else "" for text in sample]
        if np.isfinite(dates.with_format(fitting, date_format)).mean() > 0.5:
            return True
    if all(re.fullmatch(_MAY_BE_FOREIGN, text) for text in sample[:5]):
        sample = list(map(dates.in_english, sample))
    dated = [text for text in sample if kind_of(text) == "date" or re.fullmatch(_COMPACT, text)]
    return 2 * len(dated) > len(sample)


def _as_dates(table: Table, column: Column, given: bool, options: ReadOptions) -> Column | None:
    """Return the column as dates, or None if they turn out to be numbers, seasons or times."""
    cells = table[column].spelt()
    orders = [options.date_format] if options.date_format else dates.possible_orders(cells)
    column = replace(column, role=Role.date, date_format=orders[0], plain=False)
    wrong = parse(table, column).wrong
    if wrong.any():
        may_be_other = cells.matching(r"\d+|\d{4}[-/]\d\d").any() or numbers.clock_unit(cells)
        if may_be_other and not given:
            return None
        raise _ask_about(table, column, wrong)
    order = one_order(table, column, orders)
    return replace(
        column,
        date_format=order,
        first_year=dates.choose_first_year(cells, order),
        note=ORDER_NAMES.get(order, order),
    )


def one_order(table: Table, column: Column, orders: list[str]) -> str:
    """Return the only possible order of a date's parts, or the one that other columns show."""
    if len(orders) == 1:
        return orders[0]
    dated = (cells.spelt() for cells in table.cells if looks_like_dates(cells, None))
    shown = {found[0] for found in map(dates.possible_orders, dated) if len(found) == 1}
    fitting = shown.intersection(orders)
    if len(fitting) == 1:
        return fitting.pop()
    raise InputError(
        f"{column.heading} has dates such as '{table[column].sample[0]}', and no row shows the "
        "order of the day, month and year. Write them like 2024-12-31, or say which order it is "
        f"with data.date_format={' or '.join(orders)}"
    )


def as_numbers(table: Table, column: Column, given: bool, options: ReadOptions) -> Column | None:
    """Return the column as numbers, or None if it is better taken as a category.

    If the user has `given` it the role, cells that are no numbers become missing values.
    """
    cells = table[column]
    column = replace(column, decimal=table.decimal or column.decimal)
    if cells.texts is not None:
        numeric = [t for t in cells.sample if re.match(r"\W*\d", t) or kind_of(t) == "amount"]
        if not given and 2 * len(numeric) < max(len(cells.sample), 1):
            return None
        column = _with_spelling(table, column, options)
    if options.missing == "auto" and len(table.cells) < PIXELS_FROM:
        column = replace(column, gaps=(*column.gaps, *_missing_marks(table, column)))

    parsed = parse(table, column)
    # Two values such as "36 months" and "60 months" name kinds, and other kinds may follow.
    is_measure = column.unit and not numbers.is_money_or_percent(column.unit)
    if not parsed.wrong.any():
        return None if is_measure and not given and count_distinct(parsed.values) < 3 else column
    if given and column.role is not Role.label and not parsed.wrong.all():
        return replace(column, lenient=True)
    if given or cells.texts is None or _are_typos(cells, column, parsed.values, parsed.wrong):
        raise _ask_about(table, column, parsed.wrong)
    return None


def _with_spelling(table: Table, column: Column, options: ReadOptions) -> Column:
    """Find the decimal mark and the unit of a column whose numbers are written as text."""
    cells = table[column]
    clock = column.unit if column.unit in numbers.CLOCKS else numbers.clock_unit(cells)
    if clock:
        return replace(column, unit=clock, plain=False, note="times, as hours")
    # In a file that commas separate, a decimal comma would be most unusual.
    if not table.decimal and table.separator != "," and (cell := numbers.doubtful_comma(cells)):
        raise InputError(
            f"'{cell}' in {column.heading} may have a decimal comma or a thousands separator. "
            """Say which with data.decimal="','" or data.decimal=."""
        )
    decimal = options.decimal or numbers.choose_decimal(cells, column.decimal)
    read = numbers.read_numbers(cells, decimal)
    column = replace(column, decimal=decimal, plain=read.plain)
    signs = "".join(cells.sample)
    # pandas would read whole numbers such as 12.345 as fractions. See frames.py.
    if decimal == "," and "." in signs and "," not in signs:
        column = replace(column, least_grouped=float(np.fmin.reduce(np.abs(read.values))))
    return _with_unit(cells, column, read)


def _with_unit(cells: Cells, column: Column, read: numbers.Numbers) -> Column:
    """Give the column its commonest unit. Rare ones that do not convert mark missing values."""
    rows = Counter[str]()
    sizes = np.bincount(read.templates, cells.counts * np.isfinite(read.values))
    for unit, size in zip(read.units, sizes, strict=True):
        rows[unit] += size
    total = rows.total()
    bare = rows.pop("", 0)
    units = [unit for unit, size in rows.most_common() if size]
    # A few letters after bare numbers, as in 135, 136 and 136A, are no unit.
    if not units or not (numbers.is_money_or_percent(units[0]) or bare < total / 2):
        return column
    unit = column.unit or units[0]
    others = [other for other in units if np.isnan(numbers.conversion(other, unit))]
    is_measure = len(unit) > 1 and not numbers.is_money_or_percent(unit)
    are_rare = sum(rows[other] for other in others) < RARE_UNIT * total
    if is_measure and are_rare and len(cells.texts) > FEW_VALUES:
        column = replace(column, gaps=(*column.gaps, *others))
    return replace(column, unit=unit, note=f"in {unit}")


def _missing_marks(table: Table, column: Column) -> list[str]:
    """List what a column of numbers repeats in place of missing values.

    That is one word or sign with no digit, such as ***, and a code such as -999 among numbers that
    come nowhere near it.
    """
    parsed = parse(table, column)
    marks = []
    if parsed.wrong.sum() > 1 and table[column].texts is not None:
        word, *others = set(map(str.lower, table[column].take(parsed.wrong).texts.to_pylist()))
        is_one_word = not others and not re.search(r"\d", word)
        if is_one_word and count_distinct(parsed.values) > FEW_VALUES / 2:
            marks.append(word)
    return marks + far_codes(parsed.values, r"-99+(\.9+)?")


def far_codes(values: Array, pattern: str) -> list[str]:
    """List the column's extremes that fit the pattern, repeat, and stand far from all the rest.

    Far means that no other value is even a tenth of the way to them from 0.
    """
    ends = (np.fmin.reduce(values), np.fmax.reduce(values))
    codes = [end for end in ends if re.fullmatch(pattern, spell(end))]
    return [
        spell(code) for code in codes if 1 < np.sum(values == code) == np.sum(values / code >= 0.1)
    ]


def _are_typos(cells: Cells, column: Column, values: Array, wrong: Array) -> bool:
    """Say whether cells that are no numbers are mistakes, and not values of a category or a code.

    Among many distinct numbers they are mistakes. Among few, only a lone cell such as 3O is.
    """
    are_lettered = cells.matching(r"[A-Za-z]*\d+[A-Za-z]?|").all()  # such as the seat 12A
    if wrong.sum() >= 5 and (are_lettered or is_named_code(column)):
        return False
    is_lone = wrong.sum() == 1 and re.search(r"\d[^\W\d]|[^\W\d]\d", cells.text(wrong.argmax()))
    distinct = count_distinct(values)
    are_many = distinct > FEW_VALUES and 2 * distinct > count_distinct(cells.values[wrong])
    return bool(is_lone) or are_many


def _ask_about(table: Table, column: Column, wrong: Array) -> InputError:
    """Return the error that names the first wrong cell, and the ways to deal with it."""
    sentences = [unreadable(table, column, wrong), "Correct it, or empty it"]
    if column.role is Role.number:
        sentences.append(f"{column.override('number')} makes such cells missing values")
    if column.role is not Role.label:
        sentences.append(f"{column.override('category')} takes the column as text")
    if wrong[0] and not table.names:
        sentences.append("If that row is the header, set data.header=true")
    return InputError(". ".join(sentences))
