"""One column's cells as the file holds them, before the column has a role."""

import math
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, wraps
from numbers import Real
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from thetalab.base.arrays import Array
from thetalab.data.spelling import NARROW, NUMBER_GAPS, kind_of

MANY_ROWS = 50_000  # from here on, threads and short cuts pay
PIXELS_FROM = 256  # columns; so wide a table is taken for images, and is looked at less closely
SAMPLE = 200  # texts that show what a column holds
MAX_ID = 80  # characters
MAX_WORD = 10  # bytes; no word that `Cells.among` looks for is longer
T = TypeVar("T")
Reader = TypeVar("Reader", bound=Callable[..., Any])


def remembered(read: Reader) -> Reader:
    """Make a function of some `Cells` keep its results in them.

    Proposing tries a reading, and parsing then asks for the same one. Do not change the result.
    """

    @wraps(read)
    def remembering(cells: "Cells", *arguments: Any) -> Any:
        key = (read, *arguments)
        if key not in cells.results:
            cells.results[key] = read(cells, *arguments)
        return cells.results[key]

    return cast(Reader, remembering)


@dataclass(frozen=True, eq=False)
class Cells:
    """One column of a table, as numbers or as text.

    Text is dictionary-encoded, so that each spelling is parsed once, however many rows have it.
    Some methods therefore answer for each text, and others for each row.
    """

    values: Array
    """For each row, its number (NaN if it is missing), or else its index in `texts`."""
    texts: Any = None
    """None for numbers, or else an Arrow array of texts, trimmed of spaces. An empty cell is "".
    A text may be listed twice."""
    exact: Array | None = None
    """Where a sheet or DataFrame mixes numbers and text: each text's number, or else NaN."""
    verbatim: bool = False
    """Whether the file declares its values, so that none is a missing mark or a misspelling."""
    are_seconds: bool = False
    """Whether the numbers are a DataFrame's durations, in seconds."""
    results: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)
    """See `remembered`."""

    @classmethod
    def of_arrow(cls, column: Any) -> "Cells":
        """Make the cells of an Arrow column."""
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            return cls(column.to_numpy())
        texts = column.cast(pa.large_string()).fill_null("").combine_chunks()
        # Timestamps hardly repeat, so looking for repeats would cost more than it saves.
        are_dates = len(texts) > MANY_ROWS and kind_of(texts[0].as_py()) == "date"
        if are_dates and len(texts[:MANY_ROWS].unique()) > 0.98 * MANY_ROWS:
            return cls(np.arange(len(texts), dtype=np.int32), pc.utf8_trim_whitespace(texts))
        coded = texts.dictionary_encode()
        codes = np.asarray(coded.indices).astype(np.min_scalar_type(-len(coded.dictionary) - 1))
        return cls(codes, pc.utf8_trim_whitespace(coded.dictionary))

    @classmethod
    def of(cls, column: Any) -> "Cells":
        """Make the cells of a pandas Series, or of a NumPy vector of anything."""
        column = pd.Series(column, copy=False)
        if column.dtype.kind == "m":
            return cls(column.dt.total_seconds().to_numpy(float, na_value=np.nan), are_seconds=True)
        if column.dtype.kind in "iuf":
            return cls(np.asarray(column))
        if isinstance(column.dtype, pd.StringDtype):
            return cls.of_arrow(pa.table([column], ["cells"])[0])
        try:
            codes, distinct = pd.factorize(column)
        except TypeError:  # lists and the like
            codes, distinct = pd.factorize(column.map(str))
        entries = list(distinct.astype(str) if distinct.dtype.kind == "M" else distinct)
        if (codes < 0).any():
            entries.append("")  # a missing value has the code -1, so it becomes this last one
        texts = list(map(spell, entries))
        exact = np.array(list(map(_as_number, entries)))
        if np.isnan(exact).sum() == texts.count(""):  # all that is there is a number
            return cls(exact[codes])
        trimmed = pc.utf8_trim_whitespace(pa.array(texts, pa.large_string()))
        return cls(codes % len(texts), trimmed, None if np.isnan(exact).all() else exact)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def counts(self) -> Array:
        """How many rows have each text."""
        return np.bincount(self.values, minlength=len(self.texts))

    @cached_property
    def sample(self) -> list[str]:
        """A few texts that are not missing, to look at before a whole column is parsed.

        Of numbers, the first three are enough.
        """
        if self.texts is None:
            return list(map(spell, self.values[~self.empty()][:3]))
        filled = np.flatnonzero(~self.among(NUMBER_GAPS))
        return list(self.narrow.take(filled[:: len(filled) // SAMPLE + 1]).to_pylist())

    @cached_property
    def narrow(self) -> Any:
        """The texts, with full-width digits and signs as ordinary ones."""
        if b"\xef\xbc" not in self.characters():  # how they begin in UTF-8
            return self.texts
        return pa.array([text.translate(NARROW) for text in self.texts.to_pylist()], "large_string")

    def spelt(self) -> "Cells":
        """Return the same cells, as text."""
        return self._spelt if self.texts is None else self

    @cached_property
    def _spelt(self) -> "Cells":
        distinct, codes = np.unique(self.values, return_inverse=True)
        texts = pa.array(list(map(spell, distinct.tolist())), pa.large_string())
        return Cells(codes, texts, distinct.astype(float))

    def take(self, rows: Array) -> "Cells":
        """Return the cells of those rows, with only the texts that they have."""
        values = self.values[rows]
        if self.texts is None:
            return Cells(values)
        used = np.bincount(values, minlength=len(self.texts)) > 0
        codes = (np.cumsum(used) - 1).astype(values.dtype)[values]
        exact = None if self.exact is None else self.exact[used]
        return Cells(codes, self.texts.filter(used), exact, self.verbatim)

    def among(self, words: set[str]) -> Array:
        """Say for each text whether it is one of these lower-case words."""
        words = words & {""} if self.verbatim else words
        return np.array(pc.is_in(self._words, pa.array(words, "large_string")))

    @cached_property
    def _words(self) -> Any:
        """The texts in lower case. Long ones, which would only cost time, are null."""
        is_short = pc.less_equal(pc.binary_length(self.texts), MAX_WORD)
        return pc.utf8_lower(pc.if_else(is_short, self.texts, None))

    def characters(self) -> bytes:
        """Return all the texts run together, for a quick look at whether any holds some sign."""
        return bytes(self.texts.buffers()[2] or b"")

    @remembered
    def without(self, marks: tuple[str, ...]) -> "Cells":
        """Return the cells with those marks emptied. A number stands for all its spellings."""
        if self.texts is None:
            codes = [float(mark) for mark in marks if re.fullmatch(r"-?\d*\.?\d+", mark)]
            return Cells(np.where(np.isin(self.values, codes), np.nan, self.values))
        spelt = [re.escape(mark).replace(r"\.", "[.,]").replace("\\ ", " ") for mark in marks]
        found = self.matching(f"(?i:{'|'.join(spelt)})(?:[.,]0+)?")
        exact = None if self.exact is None else np.where(found, np.nan, self.exact)
        return Cells(self.values, pc.if_else(found, "", self.texts), exact)

    def matching(self, pattern: str) -> Array:
        """Say for each text whether the whole of it fits the pattern."""
        return fitting(self.texts, pattern)

    def empty(self) -> Array:
        """Say for each row whether there is nothing in it."""
        return np.isnan(self.values) if self.texts is None else self.equal("")

    def is_blank(self) -> bool:
        """Say whether every cell is empty."""
        return not len(self) or (not self.text(0) and bool(self.empty().all()))

    def equal(self, text: str) -> Array:
        """Say for each row of a column of text whether it is this."""
        return np.take(pc.equal(self.texts, text), self.values)

    def text(self, row: int | np.integer) -> str:
        """Return one row's cell."""
        value = self.values[row].item()
        return spell(value) if self.texts is None else str(self.texts[value].as_py())

    def as_bytes(self) -> Array:
        """Return each row's id compactly: as a number, or else as UTF-8 of limited length."""
        if self.texts is None:
            return self.values
        short = pc.utf8_slice_codeunits(self.texts, 0, MAX_ID)
        width = max(1, pc.max(pc.binary_length(short)).as_py())
        padded = pc.ascii_rpad(short, width, "\0").buffers()[2]
        return np.frombuffer(padded, f"S{width}", len(short))[self.values]

    def as_text(self) -> Array:
        """Return each row's cell as a Python string."""
        cells = self.spelt()
        return np.array(cells.texts.to_pylist(), object)[cells.values]


def each_column(work: Callable[[Any], T], columns: Sequence[Any], rows: int) -> list[T]:
    """Do the work for each column: in threads if they are long, as Arrow and NumPy allow.

    The threads are new ones, because Arrow keeps a thread's freed memory until that thread ends.
    """
    if rows < MANY_ROWS:
        return list(map(work, columns))
    with ThreadPoolExecutor(min(4, pa.cpu_count())) as pool:
        return list(pool.map(work, columns))


def fitting(texts: Any, pattern: str) -> Array:
    """Say for each text of an Arrow array whether the whole of it fits the pattern."""
    return np.asarray(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def count_distinct(values: Array) -> int:
    """Count the distinct numbers, apart from NaN. Sorting is much quicker than `np.unique`."""
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] > ordered[:-1])) + 1


def spell(value: object) -> str:
    """Write a value as a cell would have it: 3 for 3.0, and nothing for NaN."""
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else repr(float(value)).removesuffix(".0")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _as_number(value: object) -> float:
    return float(value) if isinstance(value, Real) and not isinstance(value, bool) else np.nan
