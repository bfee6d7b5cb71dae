"""A data set as it was stored, and the options that say how to read one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from thetalab.base.arrays import Array, ImageLayout, Matrix
from thetalab.data.columns import Column, Role

TaskName = Literal["classification", "regression"]


@dataclass(frozen=True)
class Dataset:
    """`X` has one example a row. `y` holds classes as integers or text, or a regression's floats.
    It is None without labels. From a large sparse file, X is SciPy's `csr_array`.

    From a table, X has a column for each of `columns` that is a feature: numbers as they are,
    dates as days since 1970, categories as codes (-1 for one that is not listed), and NaN for gaps.

    The last `test_rows` rows are the set's own test part, and the `validation_rows` before them
    its validation part. `notes` tell what the reader decided, and `warnings` what may be wrong.
    """

    X: Matrix
    y: Array | None = None
    weights: Array | None = None
    feature_names: tuple[str, ...] | None = None
    label_column: str | int | None = None
    image: ImageLayout | None = None
    test_rows: int = 0
    notes: tuple[str, ...] = ()
    columns: tuple[Column, ...] = ()
    task: TaskName = "classification"
    groups: Array | None = None
    """Rows that have the same value here stay in one split and one fold."""
    validation_rows: int = 0
    warnings: tuple[str, ...] = ()
    lines: Array | None = None
    """Each row's place in its table, from 1, as an editor or a spreadsheet counts."""
    labelled: Array | None = None
    """Which rows have a label, if only some do. That is allowed only with `Expected`."""
    cells: dict[str, Array] | None = None
    """With `Expected`: the text of the id columns and of those to `keep`, by name."""
    encoding: str | None = None
    first_index: int | None = None
    """Whether a LIBSVM file counts its columns from 0 or from 1."""


@dataclass(frozen=True)
class Expected:
    """What the training file held. Another file is read in the same way."""

    width: int
    feature_names: tuple[str, ...] | None
    label_column: str | int | None
    columns: tuple[Column, ...] = ()
    task: TaskName = "classification"
    encoding: str | None = None
    first_index: int | None = None


@dataclass(frozen=True)
class ReadOptions:
    labels: Path | None = None
    label_column: str | int | None = None
    weight_column: str | int | None = None
    ignore_columns: tuple[str | int, ...] = ()
    decimal: Literal[".", ","] | None = None
    expected: Expected | None = None
    roles: Mapping[str | int, Role] = field(default_factory=dict)
    task: TaskName | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    date_format: str | None = None
    header: bool | None = None
    keep: tuple[str | int, ...] = ()
    need_label: bool = True
    images: bool = False
    """The rows are known to be images, so a constant pixel stays."""

    @property
    def known_task(self) -> TaskName | None:
        return self.expected.task if self.expected else self.task
