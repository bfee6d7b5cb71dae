"""Numbers with a unit of measure, times of day and durations; and marks for a missing number."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from thetalab.base.arrays import Array
from thetalab.data.spelling import DIGITS, NUMBER_GAPS, kind_of
from thetalab.data.tables.cells import Cells, spell
from thetalab.data.tables.numbers import HANDFUL, Numbers, read_numbers

HOURS, MINUTES = "h:mm", "m:ss"  # as units: how 12:30 is read. Either way it becomes hours
_NUMBER = f"[+\u2212-]?(?:{'|'.join(DIGITS.values())})"
_MEASURE = re.compile(rf"({_NUMBER})?\s*((?:[^\W\d_]|[°'\"/])(?:[^\W\d_]|[ ./°^]){{0,14}}[23]?)?")
_CLOCK = re.compile(
    r"(?:(\d+) days?,? )?(\d{1,3})(?::|\.(?=\d\d\.))([0-5]\d)"
    r"(?:[:.]([0-5]\d(?:\.\d+)?))? ?([ap])?\.?m?\.?"
)
_SPANS = ("d|days?", "h|hrs?|hours?|std", "m|mins?|minutes?", "s|secs?|seconds?")
_IN_HOURS = np.array([24, 1, 1 / 60, 1 / 3600])
_DURATION = re.compile("".join(rf"(?:(\d+(?:\.\d+)?) ?(?:{words})\.?,? ?)?" for words in _SPANS))
_NINES = re.compile(r"-?9{2,}(\.9+)?|-9|-3276[78]")


def looks_measured(cells: Cells) -> bool:
    """Whether most of its texts start with a number."""
    some = [text for text in cells.some() if kind_of(text) != "gap"]
    return sum(bool(re.match(r"[+\u2212-]?\.?\d", text)) for text in some) > 0.8 * len(some)


def read_times(cells: Cells, unit: str = "") -> Numbers | None:
    """In hours. Without a `unit`, None unless it is plainly a column of times or durations."""
    if not unit and not any(_is_time(text.lower()) for text in cells.some()):
        return None
    texts = [text.lower() for text in cells.texts.to_pylist()]
    clocks = [found for found in map(_CLOCK.fullmatch, texts) if found]
    # 59:30 beside 1:02:10 is minutes and seconds.
    is_race = any(c[4] for c in clocks) and any(int(c[2]) > 24 and not c[4] for c in clocks)
    unit = unit or (MINUTES if is_race else HOURS)
    hours = np.array([_hours(text, unit) for text in texts])
    wrong = np.isnan(hours) & ~cells.among(NUMBER_GAPS)
    return Numbers(hours[cells.values], wrong[cells.values], units=(unit,), plain=False)


def _is_time(text: str) -> bool:
    """5 m alone may be metres."""
    duration = _DURATION.fullmatch(text)
    return bool(_CLOCK.fullmatch(text) or (duration and sum(map(bool, duration.groups())) > 1))


def _hours(text: str, unit: str) -> float:
    if clock := _CLOCK.fullmatch(text):
        parts = np.array([float(part or 0) for part in clock.groups()[:4]])
        parts[1] = parts[1] % 12 + 12 * (clock[5] == "p") if clock[5] else parts[1]
        total = float(parts @ _IN_HOURS)
        return total / 60 if unit == MINUTES and not clock[4] else total
    if text and (duration := _DURATION.fullmatch(text)):
        return float([float(part or 0) for part in duration.groups()] @ _IN_HOURS)
    return np.nan


def read_measures(cells: Cells, decimal: str | None, forced: bool) -> tuple[Numbers, Array]:
    """The numbers, with their units from the commonest down; and each row's unit, or ""."""
    texts = cells.texts.to_pylist()
    parts = [None if kind_of(text) == "gap" else _MEASURE.fullmatch(text) for text in texts]
    units = np.array([unit_key(found[2] or "") if found else "" for found in parts], object)
    counts: Counter[str] = Counter()
    for found, unit, rows in zip(parts, units, cells.counts, strict=True):
        counts[unit] += rows if found and found[1] and unit else 0
    known = tuple(unit for unit, rows in counts.most_common() if rows)
    # A unit with no number before it is a gap.
    each = zip(parts, units, texts, strict=True)
    bare = [(f[1] or ("" if unit in known else text)) if f else text for f, unit, text in each]
    numbers = read_numbers(replace(cells, texts=pa.array(bare, pa.large_string())), decimal, forced)
    return replace(numbers, units=known + numbers.units, plain=False), units[cells.values]


def unit_key(unit: str) -> str:
    """What spellings of one unit share: KG and kg, year and years, 1st and 4th."""
    key = re.sub(r"[ .^]", "", unit).replace("²", "2").replace("³", "3")
    key = key if len(key) == 1 else key.lower()
    return "th" if key in ("st", "nd", "rd") else key.removesuffix("s") if len(key) > 2 else key


def gap_marks(cells: Cells, decimal: str | None) -> tuple[str, ...]:
    """What this column of numbers has in place of missing ones: a word or sign, or a code."""
    if cells.texts is None:
        return _far_code(cells.values)
    kinds = Counter(map(kind_of, cells.some()))
    if cells.verbatim or kinds["word"] > 2 or not (kinds["number"] or kinds["amount"]):
        return ()
    odd = cells.matching(r"\D+|-\d+([.,]\d+)?|99+([.,]\d+)?") & ~cells.among(NUMBER_GAPS)
    if not (cells.counts[odd] > 1).any():
        return ()
    numbers = read_numbers(cells, decimal)
    words = {cells.texts[i].as_py().lower() for i in np.unique(cells.values[numbers.wrong])[:9]}
    is_mark = len(words) == 1 and not re.search(r"\d", min(words)) and numbers.wrong.sum() > 1
    if is_mark and len(np.unique(numbers.values)) > HANDFUL + 1:
        return (*words, *_far_code(numbers.values))
    return () if words else _far_code(numbers.values)


def _far_code(values: Array) -> tuple[str, ...]:
    """One value that repeats, is spelt as such codes are, and lies far outside all the others."""
    for code in map(float, (np.fmin.reduce(values), np.fmax.reduce(values))):
        is_nines = bool(_NINES.fullmatch(spell(code)))
        if not (is_nines or (code <= -200 and code % 100 == 0)) or np.sum(values == code) < 2:
            continue
        others = np.unique(values[(values != code) & ~np.isnan(values)])
        if len(others) <= (1 if is_nines and code <= -99 else HANDFUL):
            continue
        distance = np.abs(others - code).min()
        if distance > 2 * np.ptp(others) or (code <= -99 and others[0] >= 0):
            return (spell(code),)
    return ()
