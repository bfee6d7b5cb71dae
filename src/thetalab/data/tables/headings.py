"""What a column's heading says of it. The words are English, and none of them decides alone."""

import re

from thetalab.data.columns import Column

PEOPLE = "subject|patient|person|participant|respondent|user|customer|client|student|employee"
_ID = re.compile(rf"({PEOPLE}|order|sample|row|u|uu|gu)?id|rownames?")
# These name measurements too, such as a Reynolds number, so the values have to agree.
NUMBERING = "no|nr|num|#|index|idx|row|key|code|serial|obs|record|ticket|invoice|ref"
# In a series, these count up as a row number does, and are still measurements.
_TIME = re.compile("year|yr|month|week|day|hour|time(stamp)?|age|date|t|period|trend")


def words_of(name: str) -> list[str]:
    """Split a heading into lower-case words: "customerID" and "customer_id" give the same."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return re.findall(r"[^\W\d_]+|#", spaced.lower()) or [""]


def heading_is(pattern: str, column: Column) -> bool:
    """Say whether the heading's words, in lower case and run together, fit the pattern."""
    return bool(re.fullmatch(pattern, "".join(words_of(column.name))))


def is_named_id(column: Column) -> bool:
    """Say whether the heading plainly calls the column an id, as customerID or id_cliente does."""
    words = words_of(column.name)
    return bool(_ID.fullmatch(words[-1]) or (_ID.fullmatch(words[0]) and len(words) == 2))


def is_named_code(column: Column) -> bool:
    """Say whether the heading allows that the column holds codes, as Ticket or InvoiceNo does."""
    last = words_of(column.name)[-1]
    return bool(re.fullmatch(f"{NUMBERING}|.*number", last)) or is_named_id(column)


def is_named_time(column: Column) -> bool:
    """Say whether a word of the heading is one of time, such as year or age."""
    return any(map(_TIME.fullmatch, words_of(column.name)))
