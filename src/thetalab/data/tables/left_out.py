"""The only reasons to leave a column out unasked. Each costs nothing, or protects people."""

import re
from enum import StrEnum

import numpy as np
import pyarrow.compute as pc

from thetalab.base.arrays import Array
from thetalab.data.columns import PIXEL_NAME, Column, Role
from thetalab.data.labels import are_whole
from thetalab.data.spelling import kind_of
from thetalab.data.tables.categories import missing_words
from thetalab.data.tables.cells import Cells, count_distinct
from thetalab.data.tables.headings import (
    NUMBERING,
    PEOPLE,
    heading_is,
    is_named_code,
    is_named_time,
    words_of,
)

# The next two are for a heading's words, run together.
_PRIVATE_TEXT = (
    rf"({PEOPLE}|contact|owner|first|last|full|given|middle|sur|nick)+name"
    "|.*(password|passwd|pwd|address|iban)"
)
_PRIVATE_DIGITS = (
    rf"({PEOPLE}|contact|home|work|cell|mobile)*"
    "(phone|telephone|telefon|tel|mobile|fax|ssn|passport)(number|num|no|nr)?"
)
# Under any heading, these are counts or measurements, such as how often a mail says "address".
_QUANTITY = re.compile(r"-?\d{1,3}([.,]\d+(e-?\d+)?)?")
_EMAIL = r"[^@\s]@[\w-]+\.[A-Za-z]{2}"
_PHONE = (
    r"\+\d{1,3}[ -]\(?\d[\d ()-]{7,}|\(?\d{3}\)?[ .-]\d\d\d?[.-]\d{4}|0\d{1,4}[ /-]\d[\d -]{5,}"
)

FEW_ROWS = 10  # in fewer, values may differ or count up by chance
ENOUGH_ROWS = 30  # to tell that a column follows the label
MOSTLY = 0.9  # leaves room for a few rows that were entered twice
LOOKED_AT = 5000  # rows; more would take longer, and show nothing new


class Reason(StrEnum):
    """Why a column is left out. The value is what the user is told."""

    empty = "it is empty"
    constant = "it is constant"
    free_text = "it is free text"
    private = "it is private"
    identifier = "it identifies rows"
    counter = "it numbers the rows"
    alias = "it is the label under another name"

    @property
    def role(self) -> Role:
        """The role of a column that is left out for this reason."""
        names_rows = self in (Reason.private, Reason.identifier, Reason.counter)
        return Role.id if names_rows else Role.ignored


def is_private(cells: Cells, column: Column) -> bool:
    """Say whether the column holds people's names, addresses, numbers or passwords.

    Those must not end up in a model, which is shared more widely than its data.
    """
    sample = cells.sample
    if all(map(_QUANTITY.fullmatch, sample)):
        return False
    has_many_digits = any(len(re.findall(r"\d", text)) >= 7 for text in sample[:5])
    if has_many_digits and heading_is(_PRIVATE_DIGITS, column):
        return True
    if len(sample) > 2 and heading_is(_PRIVATE_TEXT, column):
        return True
    emails = [text for text in sample if re.search(_EMAIL, text[:1000])]
    phones = [text for text in sample if re.fullmatch(_PHONE, text) and kind_of(text) != "date"]
    return len(emails) > len(sample) / 10 or len(phones) > len(sample) / 2


def useless_text(cells: Cells, column: Column) -> Reason | None:
    """Return why nothing can be learnt from these values of a category, if that is so."""
    if cells.texts is None:
        return Reason.identifier if count_distinct(cells.values) >= MOSTLY * len(cells) else None
    filled = ~missing_words(cells)
    distinct = filled.sum()
    is_prose = pc.mean(pc.count_substring(cells.texts[:1000], " ")).as_py() >= 2
    if is_prose and distinct >= max(FEW_ROWS, cells.counts[filled].sum() * 0.75):
        return Reason.free_text
    is_long = len(cells) >= FEW_ROWS or is_named_code(column) or column.name == "Unnamed: 0"
    return Reason.identifier if is_long and distinct >= MOSTLY * len(cells) else None


def counts_rows(values: Array, column: Column, y: Array | None = None) -> bool:
    """Say whether these whole numbers count the rows. Years, ages and amounts never do.

    They must run from 0 or 1, or be consecutive under a heading like OrderNumber. Given the
    classes y, it is enough that they are sorted or consecutive, and put the classes in blocks.
    """
    if column.unit or is_named_time(column) or PIXEL_NAME.fullmatch(column.name):
        return False
    if column.name == "Unnamed: 0":  # pandas' index, which starts again where frames were joined
        return are_whole(values)
    head = values[:LOOKED_AT]
    if not are_whole(head) or count_distinct(head) < MOSTLY * len(head):
        return False
    least = float(values.min())
    are_consecutive = float(values.max()) - least < 1.6 * len(values)  # some rows may be gone
    rises = values[1:] > values[:-1]
    is_only_numbering = heading_is(f"({NUMBERING})+(number)?", column)  # "No." or "Row Number"
    is_named = is_named_code(column) or heading_is(".*(id|no)", column)  # such as ORDERNO
    if is_named and (are_consecutive or is_only_numbering):
        return True
    if len(values) >= FEW_ROWS and are_consecutive and rises.mean() > MOSTLY and least in (0, 1):
        return True
    may_count = are_consecutive or rises.all() or not rises.any()
    if y is None or y.dtype.kind == "f" or len(y) < ENOUGH_ROWS or not may_count:
        return False
    y = y[np.argsort(values)]  # in this order, does each class make one block?
    return bool(0 < np.count_nonzero(y[1:] != y[:-1]) == len(np.unique(y)) - 1)


def is_the_label(values: Array, column: Column, y: Array, label: Column) -> bool:
    """Say whether the column is the label under another name.

    For classes, that is a one-to-one recoding. For a quantity, it is a copy, or a rising or falling
    function of it whose heading says so, as logwage does of wage.
    """
    step = 1 + len(y) // LOOKED_AT
    x = values[::step]
    known = ~np.isnan(x)
    if known.sum() < max(ENOUGH_ROWS, MOSTLY * len(x)) or column.role is Role.date:
        return False
    x = x[known].astype(float)
    y = y[::step][known]
    if y.dtype.kind != "f":
        pairs = set(zip(x.tolist(), y.tolist(), strict=True))
        return 1 < count_distinct(x) == len(np.unique(y)) == len(pairs) < len(y) / 2
    shorter, longer = sorted((column.name, label.name), key=len)
    in_name = shorter.lower() in (longer.lower() if len(shorter) > 2 else words_of(longer))
    if not in_name:
        return np.array_equal(x, y)
    # Either may have been rounded more than the other, but a few bands are no alias.
    is_monotone = any((np.diff(y[np.lexsort([y, way * x])]) >= 0).all() for way in (1, -1))
    return is_monotone and count_distinct(x) >= FEW_ROWS
