"""A table's columns: the role of each, and all that it takes to read its cells again."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from thetalab.base.arrays import Array

LABEL_NAMES = {"label", "labels", "class", "target", "y", "digit", "species", "category", "outcome"}
PIXEL_NAME = re.compile(r"(pixel|pix|px)[ _.]?\d+(_\d+)?|\d+x\d+", re.IGNORECASE)

_NUMBER = re.compile(r"[+-]?(\d{1,30}\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)
_PADDED = re.compile(r"[+-]?0\d")
_FULL_STOP = re.compile(r"(?<=\w[^\W\d])\.$")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\ufeff"))
_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


class Role(StrEnum):
    label = "label"
    number = "number"
    category = "category"
    date = "date"
    id = "id"
    group = "group"
    weight = "weight"
    ignored = "ignored"


FEATURE_ROLES = (Role.number, Role.category, Role.date)


@dataclass(frozen=True)
class Column:
    """One column of the training file. `position` counts from 0, as the keys do."""

    name: str
    """Its heading. In a file with no header, its position; then `named` is false."""
    position: int
    role: Role
    missing: int = 0
    note: str = ""
    named: bool = True
    categories: tuple[str, ...] = ()
    """A category's values, in the order of their codes; a label's classes."""
    blank: int | None = None
    """The code of the category "None". pandas reads that as a gap, so a gap stands for it."""
    decimal: str = "."
    unit: str = ""
    """What its numbers were in: a currency, %, a measure such as kg, or a clock's h:mm."""
    gaps: tuple[str, ...] = ()
    """Its own marks of a missing value, such as -999."""
    first_year: int = 1969
    """Of the hundred that years of two digits stand for."""
    boolean: bool = False
    plain: bool = True
    """Whether pandas.read_csv gives its numbers as numbers, apart from the marks of gaps."""
    date_format: str = ""
    """Empty where the dates left no doubt: the year came first, or the month had its name."""
    summary: tuple[float, ...] = ()
    """Of its values in a model's training rows. See drift.py."""
    missing_fraction: float = 1.0
    """Of a model's training rows. Models before format 4 do not know it."""

    @property
    def is_feature(self) -> bool:
        return self.role in FEATURE_ROLES

    @property
    def heading(self) -> str:
        return f"column '{self.name}'" if self.named else f"column {self.position}"

    def spell(self, values: Array) -> Array:
        """A feature's values in X as people read them. A gap is empty."""

        def text(x: float) -> str:
            if self.role is Role.category:
                return (x >= 0 and self.categories[int(x)]) or "other"
            if self.role is Role.date:
                return str(np.datetime64(round(x * 86400), "s")).removesuffix("T00:00:00")
            return f"{x:.15g}" if values.dtype == float else f"{x:.7g}"

        return np.array(["" if np.isnan(x) else text(x) for x in values.tolist()], object)

    def override(self, role: str) -> str:
        """The setting that gives it another role, spelt so that any shell and Hydra take it."""
        simple = re.fullmatch(r"[A-Za-z_][\w.-]*", self.name, re.ASCII)
        reserved = self.name.lower() in ("null", "true", "false", "inf", "nan")
        return f'"data.roles={{{self.name if simple and not reserved else self.position}:{role}}}"'

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Column":
        parts: dict[str, Any] = {
            "role": Role(plain["role"]),
            "categories": tuple(plain["categories"]),
            **{name: tuple(plain.get(name, ())) for name in ("summary", "gaps")},
        }
        return cls(**plain | parts)


def features(columns: Iterable[Column]) -> list[Column]:
    """The columns of X, in its order."""
    return [column for column in columns if column.is_feature]


def name_key(name: str) -> str:
    """What two spellings of one heading share."""
    return re.sub(
        r"[\s_]+", " ", unicodedata.normalize("NFC", name).translate(_INVISIBLE).strip().casefold()
    )


def label_key(value: object) -> str:
    """What the spellings of one class or category share.

    "OAK", "oak " and "oak." agree, and so do 1, 1.0 and "1.00". "a" and "A" differ, as do "007"
    and "7".
    """
    text = " ".join(unicodedata.normalize("NFKC", str(value)).translate(_INVISIBLE).split())
    key = text if len(text) == 1 else _FULL_STOP.sub("", text.casefold())
    return key if _PADDED.match(key) else _by_value(key)


def match_labels(values: Iterable[object], known: Sequence[object]) -> Array:
    """Each value's index in `known`, or -1.

    What pandas or another export made of a value is matched too, where only one fits:
    7 for "007", True for "yes", and "1.5" for "1,5".
    """
    exact = {str(label): k for k, label in enumerate(known)}
    keys = {label_key(label): k for k, label in enumerate(known)}
    loose: dict[str, int] = {}
    for key, k in keys.items():
        loose[_loosely(key)] = -1 if _loosely(key) in loose else k

    def find(value: object) -> int:
        key = label_key(value)
        return keys[key] if key in keys else loose.get(_loosely(key), -1)

    texts = list(map(str, values))
    found = {text: exact[text] if text in exact else find(text) for text in set(texts)}
    return np.array([found[text] for text in texts], dtype=int)


def _by_value(key: str) -> str:
    if not _NUMBER.fullmatch(key):
        return key
    if key.lstrip("+-").isdecimal():
        return str(int(key))
    return repr(float(key) + 0.0).removesuffix(".0")


def _loosely(key: str) -> str:
    return _TRUTHS.get(key) or _by_value(key.replace(",", "."))
