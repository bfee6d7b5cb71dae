"""Columns that name or count the rows. In a file sorted by class, they give the label away."""

import re

import numpy as np

from thetalab.base.arrays import Array
from thetalab.data.columns import PIXEL_NAME, Column
from thetalab.data.tables.cells import Cells

ID_WORDS = {"id", "uid", "uuid", "guid", "rowid", "rownames", "rowname"}
# These name measurements too, so the values have to agree.
NUMBERING_WORDS = {"no", "nr", "num", "number", "#", "index", "idx", "row", "key", "code"}
NUMBERING_WORDS |= {"serial", "obs", "record", "ticket", "invoice", "ref", "nummer", "numéro"}
# In a series, these count up as a row number does, and are still measurements.
TIME_WORDS = {"year", "yr", "month", "week", "day", "hour", "time", "age", "date", "timestamp"}

CONTACTS = {"email", "mail", "phone", "telephone", "tel", "telefon", "mobile", "fax", "ssn", "iban"}
CONTACTS |= {"address", "surname", "lastname", "firstname", "fullname"}
_EMAIL = r"[^@\s]+@[^@\s]+\.\w+>?"
_PHONE = r"\+\d{1,3}[ -]?\(?\d[\d ()-]{7,}|\(?\d{3}\)?[ .-]\d{3}[.-]\d{4}|0\d{1,4}[ /-]\d[\d -]{5,}"
FEW_ROWS = 10  # in fewer, a measurement may count up by chance
FEW_VALUES = 20  # an id with no more values than this, such as region_id, is a category's code
MOSTLY = 0.9  # leaves room for some rows that were entered twice
COINCIDENCES = 10  # so many repeats were to be expected of a measurement; none has odds of e^-10


def words_of(name: str) -> list[str]:
    """ "customerID" and "customer_id" both give customer and id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return re.findall(r"[^\W\d_]+|#", spaced.lower())


def is_named_like_an_id(column: Column) -> bool:
    words = words_of(column.name)
    return bool(words) and (words[0] in ID_WORDS or words[-1] in ID_WORDS | NUMBERING_WORDS)


def names_people(cells: Cells, column: Column) -> bool:
    """Addresses and phone numbers must not end up in a model, which is shared more widely."""
    some = (cells if cells.texts is not None else cells.take(slice(200)).spelt()).some()
    contacts = sum(bool(re.search(f"{_EMAIL}$|^(?:{_PHONE})$", text[-80:])) for text in some)
    last = [word for word in words_of(column.name) if word not in NUMBERING_WORDS][-1:]
    long = sum(len(text) > 6 and not re.fullmatch(r"\d+\.\d+", text) for text in some)
    return 2 * contacts > len(some) or (long > FEW_VALUES and bool(CONTACTS.intersection(last)))


def named_id(column: Column, distinct: int, rows: int) -> str | None:
    """Why its name makes this column of text or whole numbers an id, if it does."""
    words = words_of(column.name) or [""]
    if distinct >= MOSTLY * rows and (is_named_like_an_id(column) or words == ["unnamed"]):
        return "it identifies rows"
    if ID_WORDS & {words[0], words[-1]} and distinct > max(FEW_VALUES, rows / 50):
        return "it is an id that repeats"
    return None


def numeric_id(column: Column, values: Array) -> str | None:
    """Why this column of numbers is an id, if it is one."""
    if PIXEL_NAME.fullmatch(column.name):
        return None
    if column.name == "rownames" or (column.name == "Unnamed: 0" and _are_whole(values)):
        return "it identifies rows"  # pandas' index, which starts again where frames were joined
    head = values[:500]
    named = is_named_like_an_id(column)
    if not named and len(np.unique(head)) < MOSTLY**2 * len(head):
        return None
    name = column.name.lower()
    bare = name in ("index", "row", "unnamed: 0") or words_of(column.name)[-1:] == ["id"]
    if not (bare or (_are_whole(head) and _are_whole(values))):
        return None
    values = values[~np.isnan(values)] if values.dtype.kind == "f" else values
    rows = len(values)
    distinct = rows if (values[1:] > values[:-1]).all() else len(np.unique(values))
    if reason := named_id(column, distinct, rows):
        return reason
    if rows < FEW_ROWS or distinct < MOSTLY * rows or TIME_WORDS & set(words_of(column.name)):
        return None
    steps = np.diff(values := values.astype(float))
    step = np.median(steps)
    leads = column.position == 0
    if step and np.mean(steps == step) >= MOSTLY and (abs(step) == 1 or leads):
        return "it counts the rows"
    span = np.ptp(values) + 1
    if distinct == rows and (span == rows or rows * rows / (2 * span) >= COINCIDENCES):
        return "its whole numbers never repeat, though they lie close together"
    if leads and not column.named and rows >= 3 * FEW_ROWS and np.mean(steps > 0) >= MOSTLY**2:
        return "it comes first, and its whole numbers rise from row to row"
    return None


def rises_all_along(column: Column, values: Array) -> bool:
    """Whether these are whole numbers that only rise, or only fall, as ids with wide gaps do."""
    if len(values) < 3 * FEW_ROWS or column.unit or TIME_WORDS & set(words_of(column.name)):
        return False
    later, earlier = values[1:], values[:-1]
    return bool((later > earlier).all() or (later < earlier).all()) and _are_whole(values)


def _are_whole(values: Array) -> bool:
    return values.dtype.kind != "f" or bool((np.isnan(values) | (values == np.floor(values))).all())
