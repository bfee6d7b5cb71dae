"""What one column of the training file holds: numbers, dates, categories, or nothing to learn."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow.compute as pc

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import Column, Role
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import kind_of
from thetalab.data.tables import dates, numbers
from thetalab.data.tables.categories import gaps_among_words, merge_spellings
from thetalab.data.tables.cells import Cells, Table
from thetalab.data.tables.dates import DAY_FIRST, MONTH_FIRST, SHORT_YEAR_FIRST, read_dates
from thetalab.data.tables.identifiers import is_named_like_an_id, named_id, names_people, numeric_id
from thetalab.data.tables.numbers import FEW_VALUES, are_typos, typo_error

MAX_CATEGORIES = 10_000  # the commonest; a model stores their names
MAIN_UNIT = 0.9  # of the rows; with fewer in one unit, the others cannot just be dropped
PLAINLY_YEAR_FIRST = 4  # times closer together
_MAY_BE_A_DATE = re.compile(r"\d\d?\D{3,24}\d{2,4}|\D{3,20}(19|20)\d\d")


class DayOrMonthError(InputError):
    """Dates fit both orders. Another column may still settle it."""


@dataclass(frozen=True)
class Typed:
    """`values` is its column of X. A column that is left out as an id or a constant has it too."""

    column: Column
    values: Array | None = None
    warning: str = ""
    remark: str = ""
    """What a run should tell of it, besides its role."""

    def but(self, **changes: Any) -> "Typed":
        return replace(self, column=replace(self.column, **changes))


def infer(table: Table, position: int, role: Role | None, options: ReadOptions) -> Typed:
    """The column in the `role` that it was given, or else in the one that its cells suggest."""
    cells, column = table.cells[position], table.column(position, Role.number)
    if role is None and kind_of(cells.text(0)) == "gap" and count_gaps(cells) == len(cells):
        return Typed(replace(column, role=Role.ignored, missing=len(cells), note="it is empty"))
    if role in (None, Role.number) and numbers.is_boolean(cells):
        column = replace(column, boolean=True, plain=False, note="yes or no, as 1 or 0")
        return _counted(column, numbers.read_booleans(cells))

    forced, doubt, many = role is not None, "", False
    looks, date_format = set() if forced else _looks(cells), options.date_format or ""
    if not forced and "date" not in looks and names_people(cells, column):
        return Typed(column).but(role=Role.id, missing=count_gaps(cells), note="it names people")
    if "number" in looks and _are_compact_dates(cells, column, date_format):
        looks, forced = {"date"}, True
    elif looks - {"gap"} == {"number"} and _are_padded_codes(cells, column):
        looks = set()
    may_be_measured = role is Role.number or (not forced and looks & {"word", "date"})
    if may_be_measured and (measured := _measures(table, column, options)):
        return measured
    if role is Role.number or looks & {"number", "amount"}:
        read = numbers.table_numbers(table, position, options)
        if not (wrong := read.wrong).any():
            return _numbers(table, column, read, forced)
        if forced or are_typos(cells, wrong, is_named_like_an_id(column)):
            raise typo_error(table, column, wrong, "a number")
        values = read.values[np.isfinite(read.values)]
        if len(values) > wrong.sum() and not is_named_like_an_id(column):
            doubt = f"{column.heading} is mostly numbers, but is taken as text: {wrong.sum():,} "
            row, many = int(wrong.argmax()), len(np.unique(values)) > FEW_VALUES
            doubt += f"cells are not, such as '{cells.text(row)[:60]}' in row {table.lines[row]}"
    is_dated = role is Role.date or "date" in looks or (looks and date_format)
    if is_dated and (dated := _dates(table, column, date_format, forced)):
        return dated
    words = _words(cells.spelt(), column, forced)
    return replace(words, warning=doubt) if many else replace(words, remark=doubt or words.remark)


def count_gaps(cells: Cells) -> int:
    if cells.texts is None:
        return int(np.isnan(cells.values).sum()) if cells.values.dtype.kind == "f" else 0
    return int(cells.counts[gaps_among_words(cells)].sum())


def _looks(cells: Cells) -> set[str]:
    if cells.texts is None:
        return {"number"}
    kinds: set[str] = set(map(kind_of, some := cells.some()))
    foreign = filter(_MAY_BE_A_DATE.fullmatch, some[:5] if "word" in kinds else ())
    return kinds | {kind_of(dates.in_english(text)) for text in foreign}


def _are_compact_dates(cells: Cells, column: Column, date_format: str) -> bool:
    """Whether these are all dates in a format of digits alone, and so no numbers."""
    if not re.fullmatch("(%[A-Za-z])+", date_format):
        first = next(filter(None, map(cells.text, range(min(len(cells), 100)))), "")
        if not re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", first) or is_named_like_an_id(column):
            return False
        date_format = "%Y%m%d"
    elif len(cells.text(0)) != len(datetime(2000, 1, 1).strftime(date_format)):
        return False
    return not read_dates(cells, date_format).wrong.any()


def _are_padded_codes(cells: Cells, column: Column) -> bool:
    """02116 is a postcode, but 07 may be a month."""
    padded = r"0\d+" if is_named_like_an_id(column) else r"0\d{3,}"
    if cells.texts is None or not cells.matching(padded).any():
        return False
    return bool((cells.matching(r"\d+") | gaps_among_words(cells)).all())


def _measures(table: Table, column: Column, options: ReadOptions) -> Typed | None:
    """None unless its numbers have one unit, or are times."""
    cells = table.cells[column.position]
    if cells.texts is None or not numbers.looks_measured(cells) or is_named_like_an_id(column):
        return None
    kinds = set(map(kind_of, cells.some()))
    if (times := numbers.read_times(cells)) and not times.wrong.any():
        is_dated = kinds <= {"date", "gap"} and not read_dates(cells).wrong.any()
        column = replace(column, unit=times.units[0], plain=False, note="times, as hours")
        return None if is_dated else _counted(column, times.values)
    if "word" not in kinds:
        return None
    read, units = numbers.read_measures(cells, table.decimal, options.decimal is not None)
    named, distinct = units[units != ""], len(np.unique(read.values))
    are_bare = 2 * len(named) < np.isfinite(read.values).sum()
    if not 0 < len(read.units) <= 3 or are_bare or distinct < 3:
        return None
    if read.wrong.any():
        if distinct > FEW_VALUES and are_typos(cells, read.wrong):
            raise typo_error(table, column, read.wrong, "a number")
        return None
    main, *others = read.units
    if others and (distinct <= FEW_VALUES or len(main) == len(others[0]) == 1):
        return None  # a few kinds of thing, or seats such as 12A
    if np.mean(named == main) < MAIN_UNIT:
        raise _mixed(column, read.units)
    note = "; ".join(
        [f"the unit {main} is dropped", *map("values in {} become gaps".format, others)]
    )
    typed = _counted(column, np.where(np.isin(units, others), np.nan, read.values))
    typed = typed.but(decimal=read.decimal, unit=main, gaps=tuple(others), plain=False, note=note)
    return replace(typed, remark=f"in {column.heading}, {note}" if others else "")


def _mixed(column: Column, units: tuple[str, ...]) -> InputError:
    return InputError(
        f"{column.heading} mixes {' and '.join(units)}. Convert it to one unit, or leave it out: "
        f"{column.override('ignored')}"
    )


def _counted(column: Column, values: Array) -> Typed:
    missing = int(np.isnan(values).sum()) if values.dtype.kind == "f" else 0
    return Typed(replace(column, missing=missing), values)


def _numbers(table: Table, column: Column, read: numbers.Numbers, forced: bool) -> Typed:
    if len(numbers.currencies(read.units)) > 1:
        raise _mixed(column, read.units)
    unit = read.units[0] if read.units else ""
    note, typed = f"the sign {unit} is dropped" if unit else "", _counted(column, read.values)
    if read.doubtful and not table.decimal:
        note = f"""the comma in '{read.doubtful}' groups thousands, unless data.decimal="','\""""
        typed = replace(typed, remark=f"in {column.heading}, {note}")
    typed = typed.but(decimal=read.decimal, unit=unit, plain=read.plain, note=note)
    if not forced and not unit and (reason := numeric_id(column, read.values)):
        return typed.but(role=Role.id, note=reason)
    return typed


def _dates(table: Table, column: Column, date_format: str, forced: bool) -> Typed | None:
    cells = table.cells[column.position]
    if not date_format and (odds := dates.year_first_odds(cells)) > 1:
        if odds < PLAINLY_YEAR_FIRST:
            raise InputError(
                f"in {column.heading}, '{cells.some()[0]}' may have its year first or last. Say "
                f"which with data.date_format={SHORT_YEAR_FIRST}, {DAY_FIRST} or {MONTH_FIRST}"
            )
        date_format = SHORT_YEAR_FIRST
    read = read_dates(cells, date_format, compact=forced)
    if read.wrong.any():
        first = cells.text(int(read.wrong.argmax()))
        # 1999-00 is a season. But 31/04/2024 among dates is a mistake, however many there are.
        misdated = kind_of(first) == "date" and len(first) > len("1999-00")
        mostly = np.isfinite(read.values).sum() > read.wrong.sum() / (4 if date_format else 1)
        if not (forced or (mostly and misdated) or are_typos(cells, read.wrong)):
            return None
        like = f" like {read.format}" if read.format else ""
        raise typo_error(table, column, read.wrong, f"a date{like}")
    if read.doubtful is not None:
        raise DayOrMonthError(
            f"{table.first_of(read.doubtful, column.position)}, and no row shows "
            f"whether the day or the month comes first. Say which with data.date_format={DAY_FIRST}"
            f" or data.date_format={MONTH_FIRST}"
        )
    note = {DAY_FIRST: "day first", MONTH_FIRST: "month first"}.get(read.format, read.format)
    column = replace(column, role=Role.date, date_format=read.format, plain=False, note=note)
    return _counted(replace(column, first_year=read.first_year), read.values)


def _words(cells: Cells, column: Column, forced: bool) -> Typed:
    gaps = gaps_among_words(cells)
    missing = int(cells.counts[gaps].sum())
    column = replace(column, role=Role.category, missing=missing, plain=False)
    filled, distinct = len(cells) - missing, int((~gaps).sum())
    # Merging spellings is slow, and among so many it cannot change what they are.
    merged = merge_spellings(cells, gaps) if forced or distinct <= MAX_CATEGORIES else None
    distinct = len(merged.names) if merged else distinct
    if not forced and (useless := _useless(cells, column, distinct, filled)):
        return Typed(replace(column, role=useless[0], note=useless[1]))

    merged = merged or merge_spellings(cells, gaps)
    names, codes = merged.names, merged.codes
    notes = [f"{len(names):,} values", merged.note]
    if len(names) > MAX_CATEGORIES:
        sizes = np.bincount(codes[codes >= 0])
        kept = np.sort(np.argsort(-sizes, kind="stable")[:MAX_CATEGORIES])
        recoded = np.full(len(names), -1)
        recoded[kept] = np.arange(len(kept))
        names, codes = [names[k] for k in kept], recoded[codes]
    values = codes.astype(np.float32)
    values[merged.codes < 0] = np.nan
    blank = next((k for k, name in enumerate(names) if name.lower() == "none"), None)
    note = "; ".join(filter(None, notes))
    column = replace(column, categories=tuple(names), blank=blank, note=note)
    return Typed(column, values, remark=merged.note and f"in {column.heading}, {merged.note}")


def _useless(cells: Cells, column: Column, distinct: int, filled: int) -> tuple[Role, str] | None:
    """The role of text that hardly repeats, and why it is left out."""
    if distinct > 1 and (reason := named_id(column, distinct, filled)):
        return Role.id, reason
    scattered = distinct > max(FEW_VALUES, filled / 2) or distinct == filled >= FEW_VALUES / 2
    if not scattered and distinct <= max(FEW_VALUES, filled / 10):
        return None
    spaces = pc.mean(pc.count_substring(cells.texts[:1000], " ")).as_py()
    if spaces >= (2 if scattered else 5):
        return Role.ignored, "it is free text"
    if distinct >= 0.9 * len(cells):
        return Role.id, "it identifies rows"
    if scattered:
        return Role.ignored, f"its text hardly repeats: {distinct:,} values in {filled:,} cells"
    return None
