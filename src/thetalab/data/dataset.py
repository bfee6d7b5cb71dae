"""A data set as it was stored, with the findings made while it was read."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, TypeVar

import numpy as np
from pydantic import TypeAdapter, with_config

from thetalab.base.arrays import Array, ImageLayout, Matrix
from thetalab.base.findings import Finding
from thetalab.data.columns import Column

T = TypeVar("T")
TaskName = Literal["classification", "regression"]


@with_config(arbitrary_types_allowed=True)
@dataclass(frozen=True)
class Dataset:
    """A data set as it was stored, before any preprocessing. `load_dataset` returns one.

    Attributes:
        X: The features, with one example in each row.
        y: The labels, or None if the data has none.
        weights: Each example's weight, or None.
        feature_names: The name of each column of X, if the file has a header.
        validation_rows: How many rows the data's own validation set has. They come just before
            the test set.
        test_rows: How many rows the data's own test set has. They come last.
        findings: What was decided or suspected while the data was read.

    Example:
        >>> digits = tl.load_dataset("digits")
        >>> digits.X.shape, digits.task
        ((5000, 400), 'classification')
    """

    # The arrays that have one entry for each example. Only X is always there.
    X: Matrix
    """The features. From a large sparse file, this is SciPy's `csr_array`.

    From a table, it holds numbers as they are, dates as days since 1970, categories as codes (-1
    for one that is not listed), and NaN for missing values.
    """
    y: Array | None = None
    """The labels: integers or text for classes, and floats for a regression."""
    weights: Array | None = None
    """Each example's weight in the cost."""
    _: KW_ONLY
    labelled: Array | None = None
    """Which rows have a label, if only some do. That is allowed only in a later file: one that is
    read by the training file's columns, to be validated on, tested on or predicted."""
    groups: Array | None = None
    """Rows that have the same value here stay in one split and one fold."""
    times: Array | None = None
    """What orders the rows, if the latest are to be held out."""
    files: Array | None = None
    """The file that each row came from, if there were several. `as_text` decodes the names."""
    lines: Array | None = None
    """Each row's place in its table, from 1, as an editor or a spreadsheet counts."""
    numbers: Array | None = None
    """Each row's number among its file's examples, from 1, if some were left out or joined."""
    cells: dict[str, Array] | None = None
    """By column name, the raw cells that are written beside the predictions: those of the id and
    group columns, and of any that `predict --keep` names."""

    feature_names: tuple[str, ...] | None = None
    label_column: str | int | None = None
    findings: tuple[Finding, ...] = ()

    # The sizes of the `parts`.
    extra_rows: int = 0
    """How many rows `data.extra` added. They come first, and are always trained on."""
    validation_rows: int = 0
    test_rows: int = 0

    # What it takes to read a later file in the same way.
    image: ImageLayout | None = None
    """If the rows are images: their size, and the order of their pixels."""
    columns: tuple[Column, ...] = ()
    """Every column of a table, with its role."""
    encoding: str | None = None
    first_index: int | None = None
    """Whether a LIBSVM file counts its columns from 0 or from 1."""

    @property
    def notes(self) -> tuple[str, ...]:
        """The messages of the findings that report a decision."""
        return tuple(found.message for found in self.findings if found.severity == "note")

    @property
    def warnings(self) -> tuple[str, ...]:
        """The messages of the findings that report a likely fault."""
        return tuple(found.message for found in self.findings if found.severity != "note")

    def with_findings(self, *findings: Finding) -> "Dataset":
        """Return the same data, with these findings after its own."""
        return replace(self, findings=(*self.findings, *findings))

    @property
    def parts(self) -> dict[str, range]:
        """Which rows are "extra", "main", "validation" and "test". Only the main ones get split."""
        m = self.X.shape[0]
        test = range(m - self.test_rows, m)
        validation = range(test.start - self.validation_rows, test.start)
        main = range(self.extra_rows, validation.start)
        return {"extra": range(main.start), "main": main, "validation": validation, "test": test}

    @property
    def task(self) -> TaskName:
        """`"regression"` if the labels are a quantity, and otherwise `"classification"`."""
        is_quantity = self.y is not None and self.y.dtype.kind == "f"
        return "regression" if is_quantity else "classification"

    @property
    def is_table(self) -> bool:
        """Whether the features are a table's columns, and not pixels or a plain array."""
        return bool(self.columns) and not self.image


def as_text(cells: Array) -> Array:
    """Convert `files`, or one of `cells`, to text. To save room they may be numbers or UTF-8."""
    if cells.dtype.kind == "f":
        return np.array(["" if np.isnan(x) else f"{x:.15g}" for x in cells.tolist()])
    return np.char.decode(cells) if cells.dtype.kind == "S" else cells.astype(str)


def restored(kind: type[T], plain: dict[str, Any]) -> T:
    """Rebuild a `Dataset` or a `Schema` from its JSON form, which has no tuples or dataclasses."""
    return TypeAdapter(kind).validate_python(plain)
