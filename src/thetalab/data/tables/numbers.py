"""A column's cells as numbers: amounts, measures, times and truths; and gaps and slips in them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data import spelling
from thetalab.data.columns import Column, Role
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import AMOUNT, DIGITS, NUMBER_GAPS, PLAIN, UNIT, decimal_mark, kind_of
from thetalab.data.tables.cells import Cells, Table, spell

SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£"}
SIGNS |= {"JPY": "¥", "￥": "¥", "INR": "₹", "Rs": "₹"}
_BEYOND_A_SCALE = r"\pL[\pL ]{2,}|\d+ ?(\+|or more)|[<>] ?\d+"  # 4, 6, rotary; or 0, 1, 2+
TYPO_SHARE = 0.05  # with more words than this among numbers, they are codes, as tickets are
HANDFUL = 10  # of distinct numbers, which are as well taken for a category
FEW_VALUES = 20  # so few make a category, however short the table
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


@dataclass(frozen=True)
class Numbers:
    """`values` has NaN for the gaps, and for the rows that are `wrong`: no number, and no gap."""

    values: Array
    wrong: Array
    decimal: str = "."
    units: tuple[str, ...] = ()
    plain: bool = True
    doubtful: str = ""
    """A cell such as 1,234, if nothing in the column tells which mark its comma is."""


def read_numbers(cells: Cells, decimal: str | None, forced: bool = False) -> Numbers:
    """Read with the mark `decimal`, unless it is not `forced` and the other fits more cells."""
    mark = decimal or "."
    if cells.texts is None:
        values = cells.values
        if values.dtype.kind != "f":
            return Numbers(values, np.zeros(len(values), bool), mark)
        whole = mark == "." or bool((np.isnan(values) | (values == np.floor(values))).all())
        return Numbers(values, np.isinf(values), mark, plain=whole)

    gaps = cells.among(NUMBER_GAPS)
    held = np.zeros(len(gaps), bool) if cells.exact is None else ~np.isnan(cells.exact)
    first = int((gaps | held).argmin())
    plain = bool(gaps[first] | held[first]) or bool(re.fullmatch(PLAIN, cells.texts[first].as_py()))
    plain = plain and bool((gaps | held | cells.matching(PLAIN)).all())
    if plain and mark == ".":
        fits, doubtful = ~gaps & ~held, ""
    else:
        mark, fits, doubtful = _choose_mark(cells, held, mark, forced)
    texts = cells.texts.filter(fits)
    parsed = np.full(len(gaps), np.nan) if cells.exact is None else cells.exact.copy()
    units = () if plain else _units(texts)
    bare = texts if plain and mark == "." else _bare(texts, mark, units)
    parsed[fits] = pc.cast(pc.utf8_ltrim(bare, "+"), pa.float64())
    if not plain:
        parsed[cells.among({"true"})], parsed[cells.among({"false"})] = 1, 0
    wrong = ~gaps & ~np.isfinite(parsed)
    parsed[wrong] = np.nan
    plain = plain and mark == "."
    return Numbers(parsed[cells.values], wrong[cells.values], mark, units, plain, doubtful)


def table_numbers(table: Table, position: int, options: ReadOptions) -> Numbers:
    """A column's numbers, by its own decimal mark or else the table's. If neither shows, ask."""
    numbers = read_numbers(table.cells[position], table.decimal, options.decimal is not None)
    # In a file that commas separate, a decimal comma would be most unusual.
    in_doubt = numbers.doubtful and not table.decimal and table.separator != ","
    if in_doubt and numbers.wrong.mean() <= TYPO_SHARE:
        raise InputError(
            f"'{numbers.doubtful}' in {table.column(position, Role.number).heading} may have a "
            """decimal comma or a thousands separator. Say which with data.decimal="','" or """
            "data.decimal=."
        )
    return numbers


def _choose_mark(cells: Cells, held: Array, mark: str, forced: bool) -> tuple[str, Array, str]:
    other = "," if mark == "." else "."
    fits = cells.matching(AMOUNT[mark]) & ~held
    if forced:
        return mark, fits, ""
    some = cells.texts[:1000].filter(fits[:1000]).to_pylist()
    if (fits | held | cells.among(NUMBER_GAPS)).all() and decimal_mark(some):
        return mark, fits, ""
    rival = cells.matching(AMOUNT[other]) & ~held
    if cells.counts[rival].sum() > cells.counts[fits].sum():
        return other, rival, ""
    if (fits != rival).any():
        return mark, fits, ""
    commas = fits & cells.matching("[^$£]*,[^$£]*")  # dollars and pounds group with commas
    return mark, fits, cells.texts[commas.argmax()].as_py() if commas.any() else ""


def currencies(units: Iterable[str]) -> set[str]:
    """Those units, with a currency's sign and its code as one."""
    return {SIGNS.get(unit, unit) for unit in units}


def _units(texts: Any) -> tuple[str, ...]:
    signs = pc.unique(pc.ascii_trim(texts, "0123456789.,+-() '")).to_pylist()
    return tuple(sorted({unit for sign in signs for unit in re.findall(UNIT, sign)}))


def _bare(texts: Any, mark: str, units: tuple[str, ...]) -> Any:
    """Amounts in the spelling of a programming language."""
    group = "," if mark == "." else "."
    changes = dict.fromkeys(
        [*sorted(units, key=len, reverse=True), *f") '’\u00a0\u202f{group}"], ""
    )
    changes |= {"(": "-", "\u2212": "-"} | ({mark: "."} if mark != "." else {})
    everything = texts.buffers()[2].to_pybytes() if len(texts) else b""
    for old, new in changes.items():
        if old.encode() in everything:
            texts = pc.replace_substring(texts, old, new)
    if pc.any(pc.ends_with(texts, "-")).as_py():
        texts = pc.replace_substring_regex(pc.replace_substring(texts, ".-", ""), "^(.+)-$", r"-\1")
    return pc.if_else(pc.equal(texts, "-"), "0", texts) if units else texts


def is_boolean(cells: Cells) -> bool:
    if cells.texts is None or len(cells.texts) > 100:
        return False
    words = {text.lower() for text in cells.texts.to_pylist()} - NUMBER_GAPS
    has_letters = any(word.isalpha() for word in words)
    return has_letters and any(words <= true | false for true, false in spelling.BOOLEANS)


def read_booleans(cells: Cells) -> Array:
    """1 and 0. Any other word is like a category that training never met, and becomes a gap."""
    if cells.texts is None:
        return cells.values
    sides = [cells.among(spelling.TRUE), cells.among(spelling.FALSE)]
    return np.select(sides, [1.0, 0.0], np.nan)[cells.values]


def are_typos(cells: Cells, wrong: Array, codes: bool = False) -> bool:
    """Whether the cells that do not parse are slips, and not values of a category or a code."""
    if cells.texts is None:
        return True
    odd = np.bincount(cells.values[wrong], minlength=len(cells.texts))
    good = (odd == 0) & ~cells.among(NUMBER_GAPS)
    slips, right = odd.sum(), cells.counts[good].sum()
    if slips >= right or (codes and not cells.matching(r".*[.,]\d.*")[good].any()):
        return False
    if good.sum() <= FEW_VALUES and odd.max() > max(1, right / 200):
        return False
    if good.sum() <= HANDFUL < right / 2 and cells.matching(_BEYOND_A_SCALE)[odd > 0].all():
        return False
    if slips >= 5 and cells.matching(r"\d+|[A-Za-z]+\d+|\d+[A-Za-z]")[good | (odd > 0)].all():
        return False  # codes, such as 135, 136 and 136A
    one_mark = good.sum() > FEW_VALUES and np.count_nonzero(odd) <= 3  # as "<0.5" is
    return bool(slips <= max(1, TYPO_SHARE * (slips + right)) or one_mark)


def typo_error(table: Table, column: Column, wrong: Array, what: str) -> InputError:
    more = f" (the first of {wrong.sum():,} such cells)" if wrong.sum() > 1 else ""
    header = ". If that row is the header, set data.header=true" if wrong[0] else ""
    return InputError(
        f"{table.first_of(wrong, column.position)}, which is not {what}{more}. Correct it "
        f"or empty it, or give the column another role: {column.override('category')} or "
        f"{column.override('ignored')}{'' if table.names else header}"
    )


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
        if not len(others := values[(values != code) & ~np.isnan(values)].astype(float)):
            continue
        low, high = others.min(), others.max()
        is_far = max(low - code, code - high) > 2 * (high - low) or (code <= -99 and low >= 0)
        if is_far and len(np.unique(others)) > (1 if is_nines and code <= -99 else HANDFUL):
            return (spell(code),)
    return ()
