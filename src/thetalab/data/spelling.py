"""How people and spreadsheets spell missing values, truth values, numbers and dates.

The patterns serve both Python's `re`, for single cells, and Arrow's RE2, for whole columns.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

# The marks of a missing value, in lower case.
# They include all that pandas.read_csv takes for missing, so that a file and its DataFrame agree.
GAPS = {"", "?", "na", "n/a", "n.a.", "#n/a", "#na", "#n/a n/a", "<na>", "nan", "-nan", "nat"}
GAPS |= {"null", "none", "-", "--", "–", "—", r"\n", "1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan"}
LOST_BY_PANDAS = {"None", "NA"}  # which can be values of a category all the same
# These further marks count only among numbers and dates. Among words, they could be a category.
NUMBER_GAPS = GAPS | {".", "..", "missing", "unknown", "0000-00-00"}
NUMBER_GAPS |= {"#div/0!", "#value!", "#num!", "#ref!"}
# A column is boolean if all its words come from one row: "n", "t" and "f" together are not.
BOOLEANS = (
    ({"true", "yes", "1", "1.0"}, {"false", "no", "0", "0.0"}),
    ({"true", "yes", "y"}, {"false", "no", "n"}),
    ({"true", "t"}, {"false", "f"}),
    ({"on"}, {"off"}),
    ({"wahr", "ja"}, {"falsch", "nein"}),
    ({"vrai", "oui"}, {"faux", "non"}),
    ({"verdadero", "sí", "si"}, {"falso", "no"}),
)
TRUE, FALSE = (set().union(*side) for side in zip(*BOOLEANS, strict=True))

NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
"""For `str.translate`: full-width digits, signs and letters, to ordinary ones."""

SPACE = "[ \u00a0\u202f]"
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL"
CURRENCY = rf"(?:[A-Z]{{0,2}}[$€£¥￥₹₩₽₺₪₫₱₦₴฿¢]|{_CODES}|kr|Rs|zł|Kč)"
UNIT = f"(?:{CURRENCY}|%)"
SIGN = "[+\u2212-]"


def _digits(mark: str, group: str) -> str:
    """Return the pattern of a number without its sign. The longest spellings come first."""
    grouped = rf"[1-9]\d{{0,2}}(?:[{group} '’{SPACE[2:-1]}]\d{{3}})+"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if group == "," else ""
    return rf"(?:(?:{grouped}{lakhs}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"


def amount(digits: str) -> str:
    """Return the pattern of those digits with a sign, a currency or %, wherever people put them."""
    before = f"{CURRENCY}{SPACE}*"
    after = f"(?:{SPACE}*{UNIT})?"
    signed = f"(?:{SIGN}?(?:{before})?|{before}{SIGN}){digits}{after}"
    bracketed = rf"(?:{before})?\((?:{before})?{digits}{after}\)"  # an accountant's minus
    trailing = f"(?:{before})?{digits}-{after}"  # a mainframe's minus
    zero = f"{CURRENCY}{SPACE}*-|-{SPACE}*{CURRENCY}"  # Excel's
    return f"{signed}|{bracketed}|{trailing}|{zero}"


DIGITS = {".": _digits(".", ","), ",": _digits(",", ".")}
"""By decimal mark: the digits of a number, with or without grouped thousands."""

_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|GMT|[+-]\d\d:?\d*))?"
TIME = f"(?:(?:T|,? +){_CLOCK})?"
_MONTH = (
    "(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_WEEKDAY = "(?:(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:\d{4}|\d\d)"
YEAR_FIRST = rf"\d{{4}}(?:[-/.]\d{{1,2}}[-/.]\d{{1,2}}{TIME}|[-/]\d\d|\d{{4}}T\d{{4,6}}Z?)"
_DOTTED = r"\d{1,2}\. ?\d{1,2}\. ?\d{4}|\d\d\.\d\d\.\d\d"  # but 1.2.10 is a version
YEAR_LAST = rf"(?:\d{{1,2}}[-/]\d{{1,2}}[-/]{_YEAR}|{_DOTTED}){TIME}"
MONTH_NAMED = (
    rf"{_WEEKDAY}(?:{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}|{_MONTH}[-/ ]{_DAY},?[-/ ]{_YEAR}"
    rf"|{_MONTH},?[-/ ]\d{{4}}|\d{{4}}[-/ ]{_MONTH}(?:[-/ ]\d{{1,2}})?){TIME}"
)

Kind = Literal["gap", "number", "amount", "date", "word"]
_AMOUNTS = {mark: re.compile(amount(digits), re.ASCII) for mark, digits in DIGITS.items()}
_KINDS: dict[Kind, re.Pattern[str]] = {
    "number": re.compile(f"{SIGN}?(?:{'|'.join(DIGITS.values())})|(?i:true|false)", re.ASCII),
    "amount": re.compile("|".join(map(amount, DIGITS.values())), re.ASCII),
    "date": re.compile(f"{YEAR_FIRST}|{YEAR_LAST}|{MONTH_NAMED}", re.ASCII),
}


@lru_cache(maxsize=4096)
def kind_of(cell: str) -> Kind:
    """Say what one cell looks like. An amount has a currency or %, and a gap is missing."""
    cell = cell.translate(NARROW)
    if cell.isdecimal():
        return "number"
    if cell.lower() in NUMBER_GAPS:
        return "gap"
    fitting = (kind for kind, pattern in _KINDS.items() if pattern.fullmatch(cell))
    return next(fitting, "word") if len(cell) <= 100 else "word"


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark of most of these cells, or None if none shows it. 1,234 does not."""
    short = (cell for cell in cells if len(cell) <= 100)
    fitting = ([mark for mark in ".," if _AMOUNTS[mark].fullmatch(cell)] for cell in short)
    votes = [marks[0] for marks in fitting if len(marks) == 1]
    return max(".,", key=votes.count) if votes else None
