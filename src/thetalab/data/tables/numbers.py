"""A column's cells as numbers, and whether those that are none are slips or mean text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import Column, Role
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import AMOUNT, NUMBER_GAPS, PLAIN, UNIT, decimal_mark
from thetalab.data.tables.cells import Cells, Table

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
SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£"}
SIGNS |= {"JPY": "¥", "￥": "¥", "INR": "₹", "Rs": "₹"}
TRUE, FALSE = (set().union(*side) for side in zip(*BOOLEANS, strict=True))
_BEYOND_A_SCALE = r"\pL[\pL ]{2,}|\d+ ?(\+|or more)|[<>] ?\d+"  # 4, 6, rotary; or 0, 1, 2+
TYPO_SHARE = 0.05  # with more words than this among numbers, they are codes, as tickets are
HANDFUL = 10  # of distinct numbers, which are as well taken for a category
FEW_VALUES = 20  # so few make a category, however short the table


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
    return has_letters and any(words <= true | false for true, false in BOOLEANS)


def read_booleans(cells: Cells) -> Array:
    """1 and 0. Any other word is like a category that training never met, and becomes a gap."""
    if cells.texts is None:
        return cells.values
    return np.select([cells.among(TRUE), cells.among(FALSE)], [1.0, 0.0], np.nan)[cells.values]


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
