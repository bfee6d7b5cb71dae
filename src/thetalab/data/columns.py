"""A table's columns: the role of each, and all that it takes to read its cells again."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from thetalab.base.arrays import Array

LABEL_NAMES = {"label", "labels", "class", "target", "y", "digit", "species", "category", "outcome"}
PIXEL_NAME = re.compile(r"(pixel|pix|px)[ _.]?\d+(_\d+)?|\d+x\d+", re.IGNORECASE)

POSIX_YEAR = 1969  # the first of the years that %y stands for

_NUMBER = re.compile(r"[+-]?(\d{1,30}\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)
_PADDED = re.compile(r"[+-]?0\d")
_FULL_STOP = re.compile(r"(?<=\w[^\W\d])\.$")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\ufeff"))
_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


class Role(StrEnum):
    """What a column is for. `data.roles` takes these names."""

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
    """One column of the training file, with all that it takes to parse its cells again.

    Models store these fields by name.
    """

    name: str
    """Its heading. In a file with no header it is the position, and `named` is false."""
    position: int
    """Counted from 0, as the keys count."""
    role: Role
    missing: int = 0
    """How many of its values are missing."""
    note: str = ""
    """What `thetalab inspect` says of it."""
    named: bool = True
    categories: tuple[str, ...] = ()
    """A category's values, in the order of their codes; or a label's classes."""
    blank: int | None = None
    """The code that a missing value gets, or None. It is set where "None" or "NA" is a real value
    and no cell was missing, because pandas reads those words as missing."""
    decimal: str = "."
    unit: str = ""
    """What its numbers are in: a currency, %, a measure such as kg, or a clock's h:mm."""
    gaps: tuple[str, ...] = ()
    """Its own marks of a missing value, such as -999."""
    lenient: bool = False
    """Whether a cell that is no number counts as missing, because the user said it has numbers."""
    least_grouped: float | None = None
    """Its smallest absolute value, if its whole numbers group thousands as 12.345 does."""
    first_year: int = POSIX_YEAR
    """The first of the hundred years that two-digit years stand for."""
    boolean: bool = False
    """Whether it holds yes and no, or a similar pair of words, which are read as 1 and 0."""
    plain: bool = True
    """Whether its cells are bare numbers, with no unit or separator of thousands."""
    date_format: str = ""
    """The format of `strptime` that gives the order of a date's parts. It is empty where the dates
    left no doubt: the year came first, or the month had its name."""
    subject: bool = False
    """Whether it names the subjects, whose rows stay on one side of each split."""
    orders_rows: bool = False
    """Whether it gives the times by which the latest rows are held out."""
    summary: tuple[float, ...] = ()
    """A summary of its values in a model's training rows. See drift.py."""
    missing_fraction: float = 1.0
    """The fraction of a model's training rows that lack it. Models before format 4 say 1."""

    @property
    def is_feature(self) -> bool:
        """Whether X has a column for it."""
        return self.role in FEATURE_ROLES

    @property
    def shown_role(self) -> Role:
        """Its role as `data.roles` would give it: group, for a column of subjects."""
        return Role.group if self.subject else self.role

    @property
    def tolerates_words(self) -> bool:
        """Whether a cell that it cannot read is only reported, and not refused."""
        return self.role is Role.category or self.boolean or self.lenient

    @property
    def key(self) -> str | int:
        """How the `data.` keys name it: by its name, or by its position if it has none."""
        return self.name if self.named else self.position

    @property
    def heading(self) -> str:
        """How a message names it."""
        return f"column '{self.name}'" if self.named else f"column {self.position}"

    def spell(self, values: Array) -> Array:
        """Write a feature's values in X as people read them. A missing value is empty."""

        def text(x: float) -> str:
            if self.role is Role.category:
                return (x >= 0 and self.categories[int(x)]) or "other"
            if self.role is Role.date:
                return str(np.datetime64(round(x * 86400), "s")).removesuffix("T00:00:00")
            return f"{x:.15g}" if values.dtype == float else f"{x:.7g}"

        return np.array(["" if np.isnan(x) else text(x) for x in values.tolist()], object)

    def override(self, role: str) -> str:
        """Return the setting that gives it another role, spelt for any shell and for Hydra."""
        simple = re.fullmatch(r"[A-Za-z_][\w.-]*", self.name, re.ASCII)
        reserved = self.name.lower() in ("null", "true", "false", "inf", "nan")
        return f'"data.roles={{{self.name if simple and not reserved else self.position}:{role}}}"'


def features(columns: Iterable[Column]) -> list[Column]:
    """Return the columns of X, in its order."""
    return [column for column in columns if column.is_feature]


def name_key(name: str) -> str:
    """Return what two spellings of one heading share."""
    return re.sub(
        r"[\s_]+", " ", unicodedata.normalize("NFC", name).translate(_INVISIBLE).strip().casefold()
    )


def label_key(value: object) -> str:
    """Return what the spellings of one class or category share.

    "OAK", "oak " and "oak." agree, and so do 1, 1.0 and "1.00". "a" and "A" differ, as do "007"
    and "7".
    """
    text = " ".join(unicodedata.normalize("NFKC", str(value)).translate(_INVISIBLE).split())
    key = text if len(text) == 1 else _FULL_STOP.sub("", text.casefold())
    return key if _PADDED.match(key) else _by_value(key)


def match_labels(values: Iterable[object], known: Sequence[object]) -> Array:
    """Return each value's index in `known`, or -1.

    A value that is not there as it is spelt is looked for by its `label_key`, and then as pandas
    or another export may have changed it: 7 for "007", True for "yes", and "1.5" for "1,5". It
    gets -1 if it then fits several.
    """
    texts = list(map(str, values))
    found = {"": -1}  # a stored model has "" for each value that it does not use
    for spelling in (str, label_key, _loosely):
        keys = {text: spelling(text) for text in set(texts).difference(found)}
        places: dict[str, int] = {}
        for k, key in enumerate(map(spelling, known if keys else ())):
            places[key] = -1 if key in places else k
        found |= {text: places[key] for text, key in keys.items() if key in places}
    return np.array([found.get(text, -1) for text in texts], int)


def _by_value(key: str) -> str:
    """Spell a number in its shortest way. Other text stays as it is."""
    if not _NUMBER.fullmatch(key):
        return key
    if key.lstrip("+-").isdecimal():
        return str(int(key))
    return repr(float(key) + 0.0).removesuffix(".0")


def _loosely(value: object) -> str:
    """Return a key that is blind to leading zeros, the decimal mark, and yes against 1."""
    key = label_key(value)
    return _TRUTHS.get(key) or _by_value(key.replace(",", "."))
