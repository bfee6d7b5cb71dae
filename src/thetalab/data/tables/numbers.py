"""Reading text as numbers: amounts, measures, times and truth values.

Each distinct text is read once, so the arrays here have one entry for each of `Cells.texts`.
"""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thetalab.base.arrays import Array
from thetalab.data.spelling import BOOLEANS, DIGITS, NUMBER_GAPS, SIGN, UNIT, amount
from thetalab.data.tables.cells import Cells, remembered

HOURS = "h:mm"
MINUTES = "m:ss"
CLOCKS = (HOURS, MINUTES)
"""As a column's unit, these say how 12:30 is read. Either way, the value is in hours."""

SAME_CURRENCY = {
    "USD": "$",
    "US$": "$",
    "EUR": "€",
    "GBP": "£",
    "JPY": "¥",
    "￥": "¥",
    "INR": "₹",
    "Rs": "₹",
}
MULTIPLES = (
    {"k": 1e3, "K": 1e3, "M": 1e6},
    {"B": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12},
    {"mg": 1e-3, "g": 1, "kg": 1e3},
    {"mm": 1e-3, "cm": 1e-2, "m": 1, "km": 1e3},
)

# A cell's "template" is its text with the digits taken out: $# for $12.50. A column has few
# templates, so each can be read in Python, while Arrow reads the digits.
_HOLE = "\a"  # stands for the digits, and is in no real cell
_MEASURE = r"(?:[^\W\d_]|[°'\"/])(?:[^\W\d_]|[ ./°^]){0,14}[23]?"
_TEMPLATE = re.compile(rf"{amount(_HOLE)}|{SIGN}?{_HOLE}\s*{_MEASURE}")
_CLOCK = re.compile(
    r"(?:(\d+) days?,? )?(\d{1,3})(?::|\.(?=\d\d\.))([0-5]\d(?:\.\d$)?)"
    r"(?:[:.]([0-5]\d(?:\.\d+)?))? ?([ap])?\.?m?\.?"
)
_SPANS = ("d|days?", "h|hrs?|hours?|std", "m|mins?|minutes?", "s|secs?|seconds?")
_DURATION = re.compile("".join(rf"(?:(\d+(?:\.\d+)?) ?(?:{words})\.?,? ?)?" for words in _SPANS))


@dataclass(frozen=True)
class Numbers:
    """What each text of a column says, if it is read as a number."""

    values: Array
    """NaN where the text is no number."""
    templates: Array
    """The number of each text's template. `units` has the unit of each template."""
    units: tuple[str, ...] = ("",)
    plain: bool = False
    """Whether all are spelt as a programming language spells them."""


@remembered
def read_numbers(cells: Cells, decimal: str) -> Numbers:
    """Read each text as a number with that decimal mark, and perhaps with a unit."""
    texts = pc.if_else(cells.among(NUMBER_GAPS), "nan", cells.narrow)
    if decimal == ".":
        with suppress(pa.ArrowInvalid):
            values = np.asarray(texts.cast(pa.float64()))
            return Numbers(values, np.zeros(len(values), np.int8), plain=True)

    texts = pc.replace_substring_regex(texts, "[.,]-", "")  # 100,- is a round sum
    digits = pc.extract_regex(texts, f"(?P<digits>{DIGITS[decimal]})").field(0)
    digits = pc.replace_substring_regex(digits, rf"[^\deE{decimal}+-]", "")
    digits = pc.ascii_lpad(pc.replace_substring(digits, ",", "."), 1, "0")
    coded = pc.replace_substring_regex(texts, DIGITS[decimal], _HOLE, max_replacements=1)
    coded = coded.dictionary_encode()
    signs, units = zip(*map(_read_template, coded.dictionary.to_pylist()), strict=True)
    templates = np.asarray(coded.indices)
    values = np.asarray(digits.cast(pa.float64())) * np.take(signs, templates)
    # A later DataFrame may have True and False where the training file had 1 and 0.
    values[cells.among({"true"})] = 1
    values[cells.among({"false"})] = 0
    return Numbers(values, templates, units)


def _read_template(template: str) -> tuple[float, str]:
    """Return the number's sign and its unit. The sign is NaN if no number is written so."""
    sign = -1 if re.search("[(\u2212-]", template) else 1
    unit = unit_key(re.sub(rf"{_HOLE}|{SIGN}|[()\s]", "", template))
    return (sign, unit) if _TEMPLATE.fullmatch(template) else (np.nan, "")


def choose_decimal(cells: Cells, usual: str) -> str:
    """Return the `usual` decimal mark, unless the other mark reads more of the cells."""

    def unread(mark: str) -> int:
        wrong = np.isnan(read_numbers(cells, mark).values) & ~cells.among(NUMBER_GAPS)
        return int(cells.counts[wrong].sum())

    other = "," if usual == "." else "."
    return other if unread(usual) and unread(other) < unread(usual) else usual


def doubtful_comma(cells: Cells) -> str:
    """Return a cell such as 1,234, if nothing in the column shows what its comma means."""
    commas = cells.matching("[^$£]*,[^$£]*")  # dollars and pounds group with commas
    if not commas.any() or choose_decimal(cells, ".") != "." or choose_decimal(cells, ",") != ",":
        return ""
    is_read = np.isfinite(read_numbers(cells, ".").values[commas]).all()
    return cells.texts[commas.argmax()].as_py() if is_read else ""


def is_money_or_percent(unit: str) -> bool:
    """Say whether the unit is a currency or %, and no measure such as kg."""
    return bool(re.fullmatch(UNIT, unit))


def unit_key(unit: str) -> str:
    """Return what the spellings of one unit share: KG and kg, year and years, 1st and 4th."""
    if is_money_or_percent(unit) or len(unit) == 1:
        return SAME_CURRENCY.get(unit, unit)
    key = re.sub(r"[.^]", "", unit).replace("²", "2").replace("³", "3").lower()
    return "th" if key in ("st", "nd", "rd") else re.sub("(?<=..)s$", "", key)


def conversion(unit: str, target: str) -> float:
    """Return the factor from `unit` to `target`, or NaN if there is none.

    A bare number is taken to be in the target's unit, and a bare target takes any currency.
    """
    if unit in ("", SAME_CURRENCY.get(target, target)):
        return 1
    if not target and unit != "%" and is_money_or_percent(unit):
        return 1
    factors = (sizes[unit] / sizes[target] for sizes in MULTIPLES if {unit, target} <= set(sizes))
    return next(factors, np.nan)


def clock_unit(cells: Cells) -> str:
    """Return HOURS or MINUTES if most cells are times of day or durations, and otherwise ""."""
    texts = [text.lower() for text in cells.sample]
    clocks = list(filter(None, map(_CLOCK.fullmatch, texts)))
    spans = filter(None, map(_DURATION.fullmatch, texts))
    has_spans = any(sum(map(bool, span.groups())) > 1 for span in spans)  # 5 m may be metres
    if 2 * len(clocks) <= len(texts) and not has_spans:
        return ""
    # 59:30 beside 1:02:10 is minutes and seconds.
    is_race = any(c[4] for c in clocks) and any(int(c[2]) > 24 and not c[4] for c in clocks)
    return MINUTES if is_race else HOURS


@remembered
def read_times(cells: Cells, unit: str) -> Array:
    """Read each text as a time of day or a duration, in hours. Any other text gives NaN."""
    return np.array([_hours(text.lower(), unit) for text in cells.narrow.to_pylist()])


def _hours(text: str, unit: str) -> float:
    """Read one time or duration. Both patterns capture days, hours, minutes and seconds."""
    found = _CLOCK.fullmatch(text) or _DURATION.fullmatch(text)
    if not (text and found):
        return np.nan
    days, hours, minutes, seconds = (float(part or 0) for part in found.groups()[:4])
    if found.re is _CLOCK and found[5]:
        hours = hours % 12 + (12 if found[5] == "p" else 0)
    total = 24 * days + hours + minutes / 60 + seconds / 3600
    return total / 60 if unit == MINUTES and found.re is _CLOCK and not found[4] else total


def is_boolean(cells: Cells) -> bool:
    """Say whether the column has only the words of one pair, such as yes and no."""
    if cells.texts is None or len(cells.texts) > 100:
        return False
    words = {text.lower() for text in cells.sample}
    has_letters = any(word.isalpha() for word in words)
    return has_letters and any(words <= true | false for true, false in BOOLEANS)
