"""A data set as it was stored, with what its reader had to say of it."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, Literal, ParamSpec

import numpy as np

from thetalab.base.arrays import Array, ImageLayout, Matrix
from thetalab.base.findings import Finding, log_findings
from thetalab.data.columns import Column

TaskName = Literal["classification", "regression"]
P = ParamSpec("P")

_collected = ContextVar[list[Finding] | None]("findings", default=None)


@dataclass(frozen=True)
class Dataset:
    """`X` has one example a row. `y` holds classes as integers or text, or a regression's floats.
    It is None without labels. From a large sparse file, X is SciPy's `csr_array`.

    From a table, X has a column for each of `columns` that is a feature: numbers as they are,
    dates as days since 1970, categories as codes (-1 for one that is not listed), and NaN for gaps.

    The last `test_rows` rows are the set's own test part, and the `validation_rows` before them
    its validation part.
    """

    X: Matrix
    y: Array | None = None
    weights: Array | None = None
    feature_names: tuple[str, ...] | None = None
    label_column: str | int | None = None
    image: ImageLayout | None = None
    test_rows: int = 0
    findings: tuple[Finding, ...] = ()
    """What was decided or suspected while the data was read."""
    columns: tuple[Column, ...] = ()
    groups: Array | None = None
    """Rows that have the same value here stay in one split and one fold."""
    times: Array | None = None
    """If the latest rows are to be held out: what orders them."""
    split_reason: str = ""
    validation_rows: int = 0
    extra_rows: int = 0
    """The first so many rows were added by the user, and are always trained on."""
    files: Array | None = None
    """The file that each row came from, if there were several. `as_text` decodes the names."""
    lines: Array | None = None
    """Each row's place in its table, from 1, as an editor or a spreadsheet counts."""
    numbers: Array | None = None
    """Each row's number among its file's examples, from 1, if some were left out or joined."""
    labelled: Array | None = None
    """Which rows have a label, if only some do. That is allowed only in a later file."""
    cells: dict[str, Array] | None = None
    """The text of the id and group columns and of those to `keep`, by name."""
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
    def task(self) -> TaskName:
        is_quantity = self.y is not None and self.y.dtype.kind == "f"
        return "regression" if is_quantity else "classification"

    @property
    def is_table(self) -> bool:
        return bool(self.columns) and not self.image


def remarked(read: Callable[P, Dataset]) -> Callable[P, Dataset]:
    """The data set that `read` returns gets the notes and warnings that were made meanwhile."""

    def collecting(*arguments: P.args, **keywords: P.kwargs) -> Dataset:
        findings = list[Finding]()
        token = _collected.set(findings)
        try:
            data = read(*arguments, **keywords)
        finally:
            _collected.reset(token)
        return data.with_findings(*findings)

    return collecting


def note(text: str) -> None:
    """Tell what a reader has decided."""
    _collect(Finding("note", text))


def warn(text: str) -> None:
    _collect(Finding("warning", text, "warning"))


def _collect(finding: Finding) -> None:
    if (findings := _collected.get()) is None:
        log_findings([finding])
    else:
        findings.append(finding)


def as_text(cells: Array) -> Array:
    """Some of a data set's `cells`, which may be numbers or UTF-8."""
    if cells.dtype.kind == "f":
        return np.array(["" if np.isnan(x) else f"{x:.15g}" for x in cells.tolist()])
    return np.char.decode(cells) if cells.dtype.kind == "S" else cells.astype(str)


def restored(plain: dict[str, Any]) -> dict[str, Any]:
    """The fields of a data set or a schema, after a trip through JSON."""
    fields = {k: tuple(v) if isinstance(v, list) else v for k, v in plain.items()}
    fields["image"] = plain["image"] and ImageLayout(**plain["image"])
    fields["columns"] = tuple(map(Column.from_plain, plain.get("columns", ())))
    if "findings" in plain:
        fields["findings"] = tuple(Finding(**found) for found in plain["findings"])
    return fields
