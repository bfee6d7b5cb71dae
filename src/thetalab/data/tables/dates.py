"""Reading text as dates, in days since 1970. pandas parses them, once their order is known.

Each distinct text is read once, so the arrays here have one entry for each of `Cells.texts`.
"""

import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import POSIX_YEAR
from thetalab.data.spelling import MONTH_NAMED, NUMBER_GAPS, TIME, YEAR_FIRST, YEAR_LAST
from thetalab.data.tables.cells import Cells, fitting, remembered

DAY_FIRST = "%d/%m/%Y"
MONTH_FIRST = "%m/%d/%Y"
SHORT_YEAR_FIRST = "%y-%m-%d"
LANGUAGES = "de de_AT fr es pt it nl sv da nb fi pl cs ro hu tr id ru uk el en"
# The days of a month, if they are read as years, have a standard deviation of nine years. Real
# years from 2001 on, which could be mistaken for days, have less than eight.
DAYS_AS_YEARS = 8 * 365
LATEST = 40  # a column whose two-digit years end later than this belongs to the last century


@remembered
def read_dates(cells: Cells, date_format: str, first_year: int) -> Array:
    """Read each text as a date. Any other text gives NaN.

    Args:
        cells: A column of text.
        date_format: A format of `strptime` to try first, or "". It also gives the order of the
            parts in dates such as 3.4.24. A spelling that leaves no doubt is always read.
        first_year: The first of the hundred years that two-digit years stand for.
    """
    days = np.full(len(cells.texts), np.nan)
    filled = ~cells.among(NUMBER_GAPS)
    readers: tuple[Callable[[Any], Array | float], ...] = (
        lambda texts: with_format(texts, date_format),
        lambda texts: _parse(texts, rf"{YEAR_FIRST}|\d{{8}}|\d{{4}}"),
        lambda texts: _parse(_in_iso_order(texts, date_format), YEAR_FIRST),
        lambda texts: _parse(_with_century(texts), MONTH_NAMED),
        lambda texts: _parse(_with_century(list(map(in_english, texts.to_pylist()))), MONTH_NAMED),
    )
    for read in readers:
        unread = filled & np.isnan(days)
        if unread.any():
            days[unread] = read(cells.narrow.filter(unread))
    if first_year != POSIX_YEAR or "%y" in date_format:
        short = _has_short_year(cells, days)  # these are moved by whole centuries
        months = _months_of(days[short])
        years = months.astype(int) // 12 + 1970
        moved = months + 12 * ((years - first_year) % 100 + first_year - years)
        days[short] += (moved.astype("M8[D]") - months.astype("M8[D]")).astype(int)
    return days


def possible_orders(cells: Cells) -> list[str]:
    """List the orders of day, month and year that read most of the cells, each differently.

    The one order is "" if the dates need none. Nearly any date such as 11/03/24 can be read with
    its year first, so that order is listed only if it brings the dates closer together. It is the
    only one if it brings them four times closer, and the last parts range as widely as days do.
    """

    def days(order: str) -> Array:
        return read_dates(cells, order, POSIX_YEAR)

    if (np.isfinite(days("")) | cells.among(NUMBER_GAPS)).all():
        return [""]
    orders = ("", DAY_FIRST, MONTH_FIRST, SHORT_YEAR_FIRST)
    read = {order: cells.counts @ np.isfinite(days(order)) for order in orders}
    best, *rivals = (order for order in orders if read[order] == max(read.values()))
    rivals = [r for r in rivals if not np.array_equal(days(r), days(best), equal_nan=True)]
    if SHORT_YEAR_FIRST in rivals:
        spread = np.nanstd(days(best))
        spread_if_first = np.nanstd(days(SHORT_YEAR_FIRST))
        if spread > max(4 * spread_if_first, DAYS_AS_YEARS):
            return [SHORT_YEAR_FIRST]
        if spread <= spread_if_first:
            rivals.pop()
    return [best, *rivals]


def choose_first_year(cells: Cells, date_format: str) -> int:
    """Return the first of the hundred years that keep a column's two-digit years together."""
    days = read_dates(cells, date_format, POSIX_YEAR)
    years = np.unique((_months_of(days[_has_short_year(cells, days)]).astype(int) // 12 + 70) % 100)
    if not len(years):
        return POSIX_YEAR
    # On a dial of a hundred years, the longest pause lies between the last year and the first.
    pauses = np.diff(years, append=years[0] + 100)
    last = years[pauses.argmax()]
    return int(last + (2000 if last <= LATEST else 1900) + pauses.max() // 2 - 99)


def _has_short_year(cells: Cells, days: Array) -> Array:
    """Say for each text whether it is a date whose year has two digits."""
    return np.asarray(np.isfinite(days) & ~cells.matching(r".*\d{4}.*"))


def _months_of(days: Array) -> Array:
    return np.asarray(np.floor(days).astype("M8[D]").astype("M8[M]"))


def in_english(text: str) -> str:
    """Put the month's name into English, as in "1er août 2024" or "3 de mayo de 2024"."""
    text = re.sub(r"(?<=\d)(er|º)\b| del?(?= )| ?[гр]\.$", "", text)
    return re.sub(r"[^\W\d]{3,}", lambda word: _month_names().get(word[0].lower(), word[0]), text)


@cache
def _month_names() -> dict[str, str]:
    from babel.dates import get_month_names

    english = get_month_names("abbreviated", locale="en")
    return {
        name.lower().rstrip("."): english[month]
        for language in LANGUAGES.split()
        for width in ("abbreviated", "wide")
        for context in ("format", "stand-alone")
        for month, name in get_month_names(width, context, language).items()
    } | {"mrz": "Mar", "fevrier": "Feb", "aout": "Aug", "decembre": "Dec"}


def as_strptime(date_format: str | None) -> str:
    """Return the format as Python spells it. A spreadsheet's DD/MM/YYYY is accepted too."""
    if not date_format:
        return ""
    codes = {"yyyy": "%Y", "yy": "%y", "mmm": "%b", "mm": "%m", "dd": "%d"}
    spelt = re.sub("(?i)" + "|".join(codes), lambda part: codes[part[0].lower()], date_format)
    try:
        if "%y" not in spelt.lower():
            raise ValueError("it has no year")
        pd.to_datetime(["?"], format=spelt, errors="coerce")
    except (ValueError, re.error) as error:
        raise InputError(
            f"data.date_format is {date_format!r}, but {error}. Write it like {DAY_FIRST}"
        ) from None
    return spelt


def _in_iso_order(texts: Any, date_format: str) -> Any:
    """Rewrite dates such as 3.4.24 with the year first. The format gives the order of the parts."""
    order = "".join(re.findall("%([dmYy])", date_format))
    texts = pc.if_else(fitting(texts, YEAR_LAST), texts, "")
    parts = r"^(\d+)[-/.] ?(\d+)[-/.] ?(\d+)"
    if order == "ymd":
        return pc.replace_substring_regex(texts, parts, r"20\1-\2-\3")
    rewritten = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2"}.get(order.lower(), "")
    return pc.replace_substring_regex(_with_century(texts), parts, rewritten)


def _with_century(texts: Any) -> Any:
    """Give two-digit years the century that POSIX gives them: 1969 to 2068."""
    before = r"^((?:[A-Za-z]+,? )?(?:\d\d?[^\d:]+(?:\d\d?[-/. ]+)?|[A-Za-z.]+[-/ ]\d\d?[^\d:]+))"
    for century, years in (("19", r"69|[7-9]\d"), ("20", r"\d\d")):
        pattern = f"{before}({years})({TIME})$"
        texts = pc.replace_substring_regex(texts, pattern, rf"\1{century}\2\3")
    return texts


def _parse(texts: Any, pattern: str) -> Array:
    """Read the texts that fit the pattern, by the quickest parser that takes each."""
    with suppress(pa.ArrowInvalid):
        return _in_days(np.asarray(texts.cast(pa.timestamp("us"))))
    days = np.full(len(texts), np.nan)
    # Left to itself, pandas would take 2024-13-01 for the 13th of January.
    unread = fitting(texts, pattern) & ~fitting(texts, r"\d{4}[-/.](1[3-9]|[2-9]\d).*")
    with warnings.catch_warnings(action="ignore"):
        guessed = guess_datetime_format(texts[unread.argmax()].as_py())
    for date_format in ("ISO8601", guessed, "mixed"):
        days[unread] = with_format(texts.filter(unread), date_format)
        unread &= np.isnan(days)
    return days


def with_format(texts: Any, date_format: str | None) -> Array | float:
    """Read the texts by a format of `strptime`. Those that do not fit it give NaN."""
    if not date_format:
        return np.nan
    strings = np.asarray(texts, object)
    with warnings.catch_warnings(action="ignore"):
        times = pd.to_datetime(strings, format=date_format, errors="coerce", utc=True, cache=False)
    return _in_days(times.tz_localize(None).to_numpy().astype("M8[us]"))


def _in_days(moments: Array) -> Array:
    return np.asarray((moments - np.datetime64(0, "us")) / np.timedelta64(1, "D"))
