"""The `data.` keys that say what to read, how, and which rows to hold out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictStr

from thetalab.base.errors import listed
from thetalab.base.options import SEVERAL, TEXT_KEYS, Count, Fraction, Whole
from thetalab.data.columns import Role
from thetalab.data.schema import Schema


def _not_empty(source: str | tuple[str, ...]) -> str | tuple[str, ...]:
    if not (source and all(source)):
        raise ValueError("a name or a path, or a list of paths")
    return source


@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    """What to read: digits, mnist, fashion, a file, several tables, or a folder."""

    source: Annotated[str | tuple[str, ...], AfterValidator(_not_empty)] = "digits"
    """What to train on: `digits`, `mnist`, `fashion`, [a file or folder](data-files.md), or a list
    of tables such as `[march.csv,april.csv]`."""
    path: str | None = None
    """For `mnist` and `fashion`: a folder that already holds the four files."""
    labels: str | None = None
    """A separate file that holds the labels."""
    extra: str | None = None
    """A folder of pictures, with a subfolder for each class, to add to the training images."""

    @property
    def sources(self) -> tuple[str, ...]:
        """The source as a list, even if it is a single name."""
        return (self.source,) if isinstance(self.source, str) else self.source

    @property
    def source_name(self) -> str:
        """The source as one text, for messages."""
        return listed(self.sources, 3)


@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """What the columns are for, and which of them divides the rows."""

    label_column: int | str | None = None
    """The column or variable that holds the labels: a name, or a position (0 is the first, and -1
    the last)."""
    weight_column: int | str | None = None
    """The column or variable that holds sample weights."""
    ignore_columns: Annotated[tuple[int | str, ...], SEVERAL] = ()
    """Columns to leave out, as in `[notes,date]`."""
    roles: Annotated[dict[str, Literal[*map(str, Role)]] | None, TEXT_KEYS] = None  # type: ignore[valid-type]
    """[The roles](tables.md) of some columns, as in `{zip:category}`. A role is `label`, `number`,
    `category`, `date`, `id`, `group`, `weight` or `ignored`."""
    task: Literal["auto", "classification", "regression"] = "auto"
    """`classification` or `regression`. With `auto`, the labels decide."""
    split: Literal["auto", "random", "time", "group"] = "auto"
    """[How rows are held out](tables.md): `auto`, `random`, `time` or `group`."""
    time_column: int | str | None = None
    """The column that orders the rows for a split by time."""


@dataclass(frozen=True, kw_only=True)
class FormatOptions:
    """How the file is written, where it leaves that open."""

    decimal: Literal[".", ","] | None = None
    """The decimal mark, `.` or `,`, for a table whose numbers could be read either way."""
    encoding: str | None = None
    """The encoding of a text file that is not UTF-8, such as `cp1251`."""
    sheet: int | str | None = None
    """The sheet of a workbook to read, by name or position."""
    date_format: str | None = None
    """The format of dates that could be read in several ways, such as `%d/%m/%Y`."""
    missing: Literal["auto"] | Annotated[tuple[float | str, ...], SEVERAL] = "auto"
    """A list of the marks that stand for [a missing value](tables.md), or `auto`."""
    header: bool | None = None
    """Whether the first row is a header, for a table in which it could be either."""
    image_shape: Literal["auto", "none"] | tuple[Count, Count] = "auto"
    """The size of the images that the rows hold, as `[height,width]`. `auto` detects it, and `none`
    says that the rows are not images. A folder's pictures are resized to it."""
    transpose: bool = False
    """Whether the images are stored transposed, as EMNIST's are."""
    color: bool = True
    """Whether a folder of pictures keeps its colour. `false` reads the pictures as grey, which
    gives a third as many inputs. A folder in which no picture has colour is grey either way."""


def _number_if_spelt(value: Any) -> Any:
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


FractionOrFile = Annotated[Fraction | StrictStr, BeforeValidator(_number_if_spelt)]


@dataclass(frozen=True, kw_only=True)
class SplitOptions:
    """Which rows are held out."""

    validation: FractionOrFile = 0.15
    """The fraction of each class to hold out for validation, which may be 0, or a file of
    validation rows. If the data has a validation set of its own, any fraction above 0 selects
    it."""
    test: FractionOrFile = 0.15
    """The same, for the test set. MNIST and Fashion-MNIST have an official test set, which is used
    whenever this is above 0."""
    seed: Annotated[Whole, Field(ge=0)] = 0
    """The seed of the splits and of the cross-validation folds."""


@dataclass(frozen=True, kw_only=True)
class DataOptions(SplitOptions, FormatOptions, ColumnOptions, SourceOptions):
    """All the `data.` keys that decide which rows are read, and how they are split."""


@dataclass(frozen=True, kw_only=True)
class ReadOptions(DataOptions):
    """What a reader is given: the user's keys, and what the file is wanted for."""

    roles: Mapping[str | int, Role] = field(default_factory=dict)  # type: ignore[assignment]
    expected: Schema | None = None
    """What the training file held, if this is a later file. `task` is then the model's."""
    keep: tuple[str | int, ...] = ()
    """Columns whose raw cells are wanted beside the predictions."""
    need_label: bool = True
    """If false, a table whose label is in doubt is read with none, and a warning."""

    @classmethod
    def of(cls, options: DataOptions, need_label: bool) -> "ReadOptions":
        """Add to the user's keys, for reading a training file."""
        given = {option.name: getattr(options, option.name) for option in fields(DataOptions)}
        given["roles"] = {column: Role(role) for column, role in (options.roles or {}).items()}
        return cls(**given, need_label=need_label)

    @property
    def shape(self) -> tuple[int, int] | None:
        """The images' height and width, if the user gave them."""
        return None if isinstance(self.image_shape, str) else self.image_shape
