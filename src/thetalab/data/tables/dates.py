"""A column's cells as days since 1970. pandas parses them, once the order of the parts is known."""

import math
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.spelling import MONTH_NAMED, NUMBER_GAPS, TIME, YEAR_FIRST, YEAR_LAST
from thetalab.data.tables.cells import Cells

DAY_FIRST, MONTH_FIRST, SHORT_YEAR_FIRST = "%d/%m/%Y", "%m/%d/%Y", "%y-%m-%d"
LANGUAGES = "de de_AT fr es pt it nl sv da nb fi pl cs ro hu tr id ru uk el en"
LATEST = 40  # a column whose years of two digits end later than this is of the last century
_PARTS = r"^(\d+)[-/.] ?(\d+)[-/.] ?(\d+)"


@dataclass(frozen=True)
class Dates:
    """`values` has NaN for the gaps, and for the rows that are `wrong`: no date, and no gap."""

    values: Array
    wrong: Array
    format: str = ""
    doubtful: Array | None = None
    """The rows such as 03/04/2024, if no other tells whether the day or the month is first."""
    first_year: int = 1969


def read_dates(
    cells: Cells, date_format: str = "", compact: bool = False, first_year: int | None = None
) -> Dates:
    """`date_format` is tried first. Failing that, it still says whether the day comes first.

    With `compact`, 20240311 is a date too. Without `first_year`, years of two digits go in the
    century that keeps the column together.
    """
    cells = cells.spelt()
    gaps = cells.among(NUMBER_GAPS)
    days = np.full(len(gaps), np.nan)
    if date_format:
        days[~gaps] = _days(cells.texts.filter(~gaps), date_format)
    used = date_format if np.isfinite(days).any() else ""

    def unread(pattern: str) -> tuple[Array, Any]:
        fits = np.isnan(days)
        fits = fits & cells.matching(pattern) if (fits & ~gaps).any() else fits & ~gaps
        return fits, cells.texts.filter(fits)

    fits, texts = unread(YEAR_FIRST + (r"|\d{8}|\d{4}" if compact else ""))
    days[fits] = _parse(texts)
    fits, texts = unread(MONTH_NAMED)
    days[fits] = _parse(_with_century(texts))

    fits, texts = unread(r".*\pL{3}.*\d.*")
    if fits.any():
        texts = pa.array(list(map(in_english, texts.to_pylist())))
        known = np.asarray(pc.match_substring_regex(texts, f"^(?:{MONTH_NAMED})$"))
        days[np.flatnonzero(fits)[known]] = _parse(_with_century(texts.filter(known)))
    fits, texts = unread(YEAR_LAST)
    doubtful = None
    if fits.any():
        orders = [order] if (order := _order(date_format)) else [DAY_FIRST, MONTH_FIRST]
        readings = {order: _year_last(texts, order) for order in orders}
        read = {order: cells.counts[fits] @ np.isfinite(r) for order, r in readings.items()}
        best = max(orders, key=read.__getitem__)
        days[fits], used = readings[best], used or best
        if len(orders) == 2 and read[DAY_FIRST] == read[MONTH_FIRST]:
            differs = np.zeros(len(gaps), bool)
            differs[fits] = np.abs(readings[DAY_FIRST] - readings[MONTH_FIRST]) > 0
            doubtful = differs[cells.values] if differs.any() else None
    short = np.isfinite(days) & ~np.asarray(pc.match_substring_regex(cells.texts, r"\d{4}"))
    if short.any():
        days[short], first_year = _in_one_century(days[short], first_year)
    wrong = np.isnan(days) & ~gaps
    return Dates(days[cells.values], wrong[cells.values], used, doubtful, first_year or 1969)


def _in_one_century(days: Array, first_year: int | None) -> tuple[Array, int]:
    months = np.floor(days).astype("datetime64[D]").astype("datetime64[M]")
    years = months.astype(int) // 12 + 1970
    if first_year is None:
        seen = np.unique(years % 100)
        gaps = np.diff(seen, append=seen[0] + 100)
        last = int(seen[gaps.argmax()])
        first_year = last + (2000 if last <= LATEST else 1900) + int(gaps.max()) // 2 - 99
    moved = months + 12 * ((years - first_year) % 100 + first_year - years)
    shifts = moved.astype("datetime64[D]") - months.astype("datetime64[D]")
    return days + shifts.astype(int), first_year


def in_english(text: str) -> str:
    """With its month's name as MONTH_NAMED knows it: 1er août 2024, or 3 de mayo de 2024."""
    text = re.sub(r"(?<=\d)(er|º)\b| del?(?= )| ?[гр]\.$", "", text)
    return re.sub(r"[^\W\d]{3,}", lambda word: _months().get(word[0].lower(), word[0]), text)


@cache
def _months() -> dict[str, str]:
    from babel.dates import get_month_names

    english = get_month_names("abbreviated", locale="en")
    return {
        name.lower().rstrip("."): english[month]
        for language in LANGUAGES.split()
        for width in ("abbreviated", "wide")
        for context in ("format", "stand-alone")
        for month, name in get_month_names(width, context, language).items()
    } | {"mrz": "Mar", "fevrier": "Feb", "aout": "Aug", "decembre": "Dec"}


def year_first_odds(cells: Cells) -> float:
    """Of dates such as 24-03-11: how much closer together they lie if the year comes first."""
    parts = [re.match(r"(\d\d)[-/.]\d\d.(\d\d)\b", text) for text in cells.spelt().some() if text]
    found = list(filter(None, parts))
    if not found or read_dates(cells, SHORT_YEAR_FIRST).wrong.any():
        return 0
    firsts, lasts = ({int(part[i]) for part in found} for i in (1, 2))
    if max(firsts) > 31:
        return math.inf
    odds = (max(lasts) - min(lasts) + 1) / (max(firsts) - min(firsts) + 1)
    return min(odds, 2) if firsts == {1} else odds  # the first of each month, or the year 2001


def as_strptime(date_format: str | None) -> str:
    """A format as Python spells it, from that or from a spreadsheet's DD/MM/YYYY."""
    if not (spelt := date_format):
        return ""
    if "%" not in spelt:
        for letters, code in (("yyyy", "%Y"), ("yy", "%y"), ("mmm", "%b"), ("mm?", "%m")):
            spelt = re.sub(f"(?<!%){letters}", code, spelt, flags=re.IGNORECASE)
        spelt = re.sub("dd?", "%d", spelt, flags=re.IGNORECASE)
    try:
        if not re.search("%[Yy]", spelt):
            raise ValueError("it has no year")
        pd.to_datetime(["?"], format=spelt, errors="coerce")
    except (ValueError, re.error) as error:
        how = f"Write it like {DAY_FIRST}"
        raise InputError(f"date_format is {date_format!r}, but {error}. {how}") from None
    return spelt


def _order(date_format: str) -> str | None:
    if date_format.startswith("%y"):
        return SHORT_YEAR_FIRST
    codes = "".join(re.findall("%([dmYy])", date_format)).lower()
    return {"dmy": DAY_FIRST, "mdy": MONTH_FIRST}.get(codes)


def _year_last(texts: Any, order: str) -> Array:
    if order == SHORT_YEAR_FIRST:
        return _parse(pc.replace_substring_regex(texts, _PARTS, r"20\1-\2-\3"))
    rewritten = r"\3-\2-\1" if order == DAY_FIRST else r"\3-\1-\2"
    texts = pc.replace_substring_regex(_with_century(texts), _PARTS, rewritten)
    return _parse(texts)


def _with_century(texts: Any) -> Any:
    """Any century will do for now, so this is that of POSIX: 1969 to 2068."""
    before = r"^((?:[A-Za-z]+,? )?(?:\d\d?[^\d:]+(?:\d\d?[-/. ]+)?|[A-Za-z.]+[-/ ]\d\d?[^\d:]+))"
    for century, years in (("19", r"69|[7-9]\d"), ("20", r"\d\d")):
        pattern = f"{before}({years})({TIME})$"
        texts = pc.replace_substring_regex(texts, pattern, rf"\1{century}\2\3")
    return texts


def _parse(texts: Any) -> Array:
    """Dates whose parts cannot be confused, by the quickest parser that takes each."""
    with suppress(pa.ArrowInvalid):
        return _in_days(np.asarray(texts.cast(pa.timestamp("us"))))
    days = _days(texts, "ISO8601")
    # Left to itself, pandas would take 2024-13-01 for the 13th of January.
    swapped = pc.match_substring_regex(texts, r"^\d{4}[-/.](1[3-9]|[2-9]\d|0+\b)")
    left = np.isnan(days) & ~np.asarray(swapped)
    if left.any():
        with warnings.catch_warnings(action="ignore"):
            guessed = guess_datetime_format(texts[left.argmax()].as_py())
        for date_format in filter(None, (guessed, "mixed")):
            days[left] = _days(texts.filter(left), date_format)
            left &= np.isnan(days)
    return days


def _days(texts: Any, date_format: str) -> Array:
    if not len(texts):
        return np.empty(0)
    strings = texts.to_numpy(zero_copy_only=False)
    with warnings.catch_warnings(action="ignore"):
        times = pd.to_datetime(strings, format=date_format, errors="coerce", utc=True, cache=False)
    return _in_days(times.tz_localize(None).to_numpy().astype("datetime64[us]"))


def _in_days(moments: Array) -> Array:
    return np.asarray((moments - np.datetime64(0, "us")) / np.timedelta64(1, "D"))
