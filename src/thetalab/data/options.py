"""The `data.` keys that say what to read, how, and which rows to hold out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StrictStr

from thetalab.base.options import SEVERAL, TEXT_KEYS, Count, Fraction, Whole
from thetalab.data.columns import Role
from thetalab.data.schema import Schema


@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    """What to read: digits, mnist, fashion, a file or a folder of pictures."""

    source: Annotated[str, Field(min_length=1)] = "digits"
    path: str | None = None
    labels: str | None = None
    extra: str | None = None


@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """What the columns are for, and which of them divides the rows."""

    label_column: int | str | None = None
    weight_column: int | str | None = None
    ignore_columns: Annotated[tuple[int | str, ...], SEVERAL] = ()
    roles: Annotated[dict[str, Literal[*map(str, Role)]] | None, TEXT_KEYS] = None  # type: ignore[valid-type]
    task: Literal["auto", "classification", "regression"] = "auto"
    split: Literal["auto", "random", "time", "group"] = "auto"
    time_column: int | str | None = None


@dataclass(frozen=True, kw_only=True)
class FormatOptions:
    """How the file is written, where it leaves that open."""

    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    sheet: int | str | None = None
    date_format: str | None = None
    missing: Literal["auto"] | Annotated[tuple[float | str, ...], SEVERAL] = "auto"
    header: bool | None = None
    image_shape: Literal["auto", "none"] | tuple[Count, Count] = "auto"
    transpose: bool = False


def _number_if_spelt(value: Any) -> Any:
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


ShareOrFile = Annotated[Fraction | StrictStr, BeforeValidator(_number_if_spelt)]


@dataclass(frozen=True, kw_only=True)
class SplitOptions:
    """Which rows are held out"""

    validation: ShareOrFile = 0.15
    test: ShareOrFile = 0.15
    seed: Annotated[Whole, Field(ge=0)] = 0


@dataclass(frozen=True, kw_only=True)
class DataOptions(SplitOptions, FormatOptions, ColumnOptions, SourceOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class ReadOptions(DataOptions):
    """What a reader is given: the user's keys, and what the file is wanted for."""

    roles: Mapping[str | int, Role] = field(default_factory=dict)  # type: ignore[assignment]
    expected: Schema | None = None
    """What the training file held, if this is a later file. `task` is then the model's."""
    keep: tuple[str | int, ...] = ()
    need_label: bool = True

    @classmethod
    def of(cls, options: DataOptions, need_label: bool) -> "ReadOptions":
        given = {option.name: getattr(options, option.name) for option in fields(DataOptions)}
        given["roles"] = {column: Role(role) for column, role in (options.roles or {}).items()}
        return cls(**given, need_label=need_label)

    @property
    def shape(self) -> tuple[int, int] | None:
        return None if isinstance(self.image_shape, str) else self.image_shape
