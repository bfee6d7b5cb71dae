"""A table as its file holds it, before any column has a role."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError, listed
from thetalab.base.findings import Finding
from thetalab.data.columns import Column, Role, name_key

MANY_ROWS = 50_000  # from here on, threads and short cuts pay
PIXELS_FROM = 256  # columns
PROBE = 200
MAX_ID = 80  # characters
MAX_WORD = 10  # bytes
T = TypeVar("T")


@dataclass(frozen=True)
class Cells:
    """One column: numbers with NaN for gaps, or else codes into its `texts`.

    So each spelling is parsed once, however many rows have it. A text may be listed twice.
    """

    values: Array
    texts: Any = None
    """An Arrow array, trimmed of spaces. An empty cell is ""."""
    exact: Array | None = None
    """For each text, the number that a sheet or frame held in its place, or NaN."""
    verbatim: bool = False
    """The file declares its values, so none is a word for a gap or another's misspelling."""

    @classmethod
    def of_arrow(cls, column: Any) -> "Cells":
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            return cls(column.to_numpy())
        texts = column.cast(pa.large_string()).fill_null("").combine_chunks()
        some = texts[:: 1 + len(texts) // (MANY_ROWS // 10)]
        # With so few repeats, looking for them would cost more than it saves.
        if len(texts) > MANY_ROWS and len(some.unique()) > 0.98 * len(some):
            return cls(np.arange(len(texts), dtype=np.int32), pc.utf8_trim_whitespace(texts))
        coded = texts.dictionary_encode()
        codes = np.asarray(coded.indices).astype(np.min_scalar_type(-len(coded.dictionary) - 1))
        return cls(codes, pc.utf8_trim_whitespace(coded.dictionary))

    @classmethod
    def of(cls, column: Any) -> "Cells":
        """From a pandas Series or a NumPy vector of anything."""
        if column.dtype.kind in "iuf":
            if isinstance(column.dtype, np.dtype):
                return cls(np.asarray(column))
            return cls(column.to_numpy(float, na_value=np.nan))
        if isinstance(column.dtype, pd.StringDtype):
            return cls.of_arrow(pa.table([column], ["texts"])[0])
        try:
            codes, distinct = pd.factorize(column)
        except TypeError:  # lists and the like
            codes, distinct = pd.factorize(np.array(list(map(str, column)), object))
        if isinstance(distinct.dtype, pd.CategoricalDtype):
            distinct = np.asarray(distinct)
        exact = None
        if distinct.dtype.kind == "M":
            distinct = pd.Index(distinct).astype(str)
        elif pd.api.types.infer_dtype(distinct) != "string":
            exact = np.array([*map(_as_number, distinct), np.nan])
            distinct = [spell(value) for value in distinct]
            if np.isnan(exact).sum() == 1 + distinct.count(""):
                return cls(exact[codes])
        texts = pa.array(distinct if len(distinct) else [], pa.large_string())
        chunks = texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]
        if (codes < 0).any():
            codes, chunks = codes % (len(distinct) + 1), [*chunks, pa.array([""], "large_string")]
        texts = pc.utf8_trim_whitespace(pa.concat_arrays(chunks))
        small = codes.astype(np.min_scalar_type(-len(texts) - 1))
        return cls(small, texts, None if exact is None else exact[: len(texts)])

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def counts(self) -> Array:
        """How many rows have each text."""
        return np.bincount(self.values, minlength=len(self.texts))

    def spelt(self) -> "Cells":
        """The same cells, as text."""
        if self.texts is not None:
            return self
        distinct, codes = np.unique(self.values, return_inverse=True)
        texts = pa.array([spell(value) for value in distinct.tolist()], pa.large_string())
        return Cells(codes, texts, distinct.astype(float))

    def take(self, rows: Array | slice) -> "Cells":
        values = self.values[rows]
        if self.texts is None:
            return Cells(values)
        used = np.bincount(values, minlength=len(self.texts)) > 0
        codes = (np.cumsum(used) - 1).astype(values.dtype)[values]
        exact = None if self.exact is None else self.exact[used]
        return Cells(codes, self.texts.filter(used), exact, self.verbatim)

    def among(self, words: set[str]) -> Array:
        """For each text, whether it is one of these lower-case words."""
        found = np.zeros(len(self.texts), bool)
        places, lowered = self._short
        words = words & {""} if self.verbatim else words
        found[places] = pc.is_in(lowered, pa.array(words, lowered.type))
        return found

    @cached_property
    def _short(self) -> tuple[Array, Any]:
        """The texts that could be a word for a gap or a truth, and their lower case."""
        places = np.flatnonzero(pc.less_equal(pc.binary_length(self.texts), MAX_WORD))
        if len(places) > MANY_ROWS:  # ids and amounts, which such words are not
            numbered = pc.match_substring_regex(self.texts.take(places), r"[1-9]\d")
            places = places[~np.asarray(numbered)]
        return places, pc.utf8_lower(self.texts.take(places))

    def characters(self) -> bytes:
        """All the texts run together, for a quick look at whether any holds some sign."""
        return bytes(self.texts.buffers()[2] or b"")

    def some(self) -> list[str]:
        """A few of the texts, to look at before a whole column is parsed."""
        return list(self.texts[:: len(self.texts) // PROBE + 1].to_pylist())

    def without(self, marks: Sequence[str]) -> "Cells":
        """With those cells emptied. A mark that is a number stands for all its spellings."""
        codes = [float(mark) for mark in marks if re.fullmatch(r"-?[\d.]*\d", mark)]
        if self.texts is None:
            values = self.values
            return Cells(np.where(np.isin(values, codes), np.nan, values)) if codes else self
        spelt = [re.escape(mark).replace(r"\.", "[.,]").replace("\\ ", " ") for mark in marks]
        found = self.matching(f"(?i:{'|'.join(spelt)})(?:[.,]0+)?")
        exact = None if self.exact is None else np.where(found, np.nan, self.exact)
        return Cells(self.values, pc.if_else(found, "", self.texts), exact)

    def matching(self, pattern: str) -> Array:
        """For each text, whether the whole of it fits the pattern."""
        return np.asarray(pc.match_substring_regex(self.texts, f"^(?:{pattern})$"))

    def empty(self) -> Array:
        """For each row, whether there is nothing in it."""
        return np.isnan(self.values) if self.texts is None else self.equal("")

    def is_blank(self) -> bool:
        return not len(self) or (not self.text(0) and bool(self.empty().all()))

    def equal(self, text: str) -> Array:
        """For each row of a column of text, whether it is this."""
        return np.take(pc.equal(self.texts, text), self.values)

    def text(self, row: int) -> str:
        value = self.values[row].item()
        return spell(value) if self.texts is None else str(self.texts[value].as_py())

    def as_bytes(self) -> Array:
        """The same in far less room, for ids: numbers as they are, and text as UTF-8, cut short."""
        if self.texts is None:
            return self.values
        short = pc.utf8_slice_codeunits(self.texts, 0, MAX_ID)
        width = max(1, pc.max(pc.binary_length(short)).as_py())
        padded = pc.ascii_rpad(short, width, "\0").buffers()[2]
        return np.frombuffer(padded, f"S{width}", len(short))[self.values]

    def as_text(self) -> Array:
        cells = self.spelt()
        return np.array(cells.texts.to_pylist(), object)[cells.values]


def each_column(work: Callable[[Any], T], columns: Sequence[Any], rows: int) -> list[T]:
    """Long columns are worked on side by side: Arrow and NumPy let other threads run."""
    if rows < MANY_ROWS:
        return list(map(work, columns))
    with ThreadPoolExecutor(min(4, pa.cpu_count())) as pool:
        return list(pool.map(work, columns))


def spell(value: object) -> str:
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else repr(float(value)).removesuffix(".0")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _as_number(value: object) -> float:
    return float(value) if isinstance(value, Real) and not isinstance(value, bool) else np.nan


@dataclass(frozen=True)
class Table:
    cells: list[Cells]
    names: list[str] | None
    """One for each column, and "" where the header has none. None if there is no header."""
    lines: Array
    """Each row's place in the file, from 1, as an editor or a spreadsheet counts."""
    decimal: str | None = None
    """The decimal mark, if it was given or the first rows show it."""
    separator: str = ""
    declared: dict[int, Role] = field(default_factory=dict)
    """What the file itself says of its columns, as ARFF does."""
    usual_label: int | None = None
    """Where this kind of file keeps its label."""
    encoding: str | None = None
    na_is_gap: bool = False
    """The file quotes all its text, as R does, and has no NA in quotes."""
    findings: tuple[Finding, ...] = ()
    """What was decided while the file was read."""
    files: Array | None = None
    """If several files were joined: each row's file, as UTF-8. `lines` then restarts in each."""
    numbers: Array | None = None
    """If several files were joined: each row's number among its own file's examples, from 1."""

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Array) -> "Table":
        return replace(
            self,
            cells=[cells.take(rows) for cells in self.cells],
            lines=self.lines[rows],
            files=None if self.files is None else self.files[rows],
            numbers=None if self.numbers is None else self.numbers[rows],
        )

    def without_blank_columns(self) -> "Table":
        """Columns with neither a name nor a value, as after a trailing separator, do not count."""
        named = self.names or [""] * len(self.cells)
        kept = [i for i, cells in enumerate(self.cells) if named[i] or not cells.is_blank()]
        return replace(
            self,
            cells=[self.cells[i] for i in kept],
            names=self.names and [self.names[i] for i in kept],
            declared={k: self.declared[i] for k, i in enumerate(kept) if i in self.declared},
        )

    def column(self, position: int, role: Role) -> Column:
        if self.names is None:
            return Column(str(position), position, role, named=False)
        return Column(self.names[position] or f"Unnamed: {position}", position, role)  # as pandas

    def find(self, column: str | int, option: str) -> int:
        """The position of a column that the user gave by its name or position."""
        if (position := find_column(column, self.names, len(self.cells))) is not None:
            return position
        numbered = f"numbered 0 to {len(self.cells) - 1}"
        named = listed(list(filter(None, self.names or ())), 30)
        known = f"{named} ({numbered})" if named else f"{numbered}: it has no header"
        raise InputError(f"{option} is {column!r}, but the columns are {known}")

    def place(self, row: int, position: int) -> str:
        file = "" if self.files is None else f" of {self.files[row].decode()}"
        return f"row {self.lines[row]}{file}, {self.column(position, Role.ignored).heading}"

    def first_of(self, rows: Array, position: int) -> str:
        """For a message: where the first of these rows' cells is, and what it holds."""
        row = int(rows.argmax())
        return f"{self.place(row, position)} is '{self.cells[position].text(row)[:60]}'"

    def without(self, marks: Mapping[int, Sequence[str]]) -> "Table":
        """With each column's marks of a gap emptied."""
        each = enumerate(self.cells)
        return replace(self, cells=[c.without(marks[i]) if marks.get(i) else c for i, c in each])


def find_column(column: str | int, names: list[str] | None, width: int) -> int | None:
    if isinstance(column, int) and -width <= column < width:
        return column % width
    text = str(column)
    spelt = [name or f"Unnamed: {i}" for i, name in enumerate(names or [])]
    found = [i for i, name in enumerate(spelt) if name == text]
    found = found or [i for i, name in enumerate(spelt) if name_key(name) == name_key(text)]
    if not found and isinstance(column, str) and text.removeprefix("-").isdecimal():
        return find_column(int(text), None, width)
    return found[0] if len(found) == 1 else None
