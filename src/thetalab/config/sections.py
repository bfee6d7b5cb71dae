"""The keys of params.yaml and their defaults, as frozen and validated dataclasses."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal

from omegaconf import OmegaConf
from pydantic import BeforeValidator, Field, StrictStr
from pydantic.dataclasses import dataclass

from thetalab.base.errors import InputError, naming
from thetalab.base.files import check_version
from thetalab.base.options import (
    STRICT_KEYS,
    Count,
    Fraction,
    NonNegative,
    Positive,
    Whole,
    checked,
    unknown_key,
)
from thetalab.data.columns import Role
from thetalab.features.step import StepOptions
from thetalab.network.activations import ACTIVATIONS
from thetalab.tasks.metrics import TUNABLE
from thetalab.training.options import TrainOptions

FORMAT_VERSION = 1

Flat = dict[str, Any]
"""Plain values under dotted keys, such as "train.lambda"."""


def _several(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else () if value is None else (value,)


def _text_keys(value: Any) -> Any:
    return {str(k): v for k, v in value.items()} if isinstance(value, dict) else value


def _number_if_spelt(value: Any) -> Any:
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


ShareOrFile = Annotated[Fraction | StrictStr, BeforeValidator(_number_if_spelt)]


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class DataConfig(StepOptions):
    source: Annotated[str, Field(min_length=1)] = "digits"
    path: str | None = None
    labels: str | None = None
    label_column: int | str | None = None
    weight_column: int | str | None = None
    ignore_columns: Annotated[tuple[int | str, ...], BeforeValidator(_several)] = ()
    roles: Annotated[dict[str, Literal[*map(str, Role)]] | None, BeforeValidator(_text_keys)] = None  # type: ignore[valid-type]
    task: Literal["auto", "classification", "regression"] = "auto"
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    sheet: int | str | None = None
    date_format: str | None = None
    header: bool | None = None
    image_shape: Literal["auto", "none"] | tuple[Count, Count] = "auto"
    transpose: bool = False
    validation: ShareOrFile = 0.15
    test: ShareOrFile = 0.15
    seed: Annotated[Whole, Field(ge=0)] = 0
    zero_last: bool = False


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class ModelConfig:
    kind: Literal["network", "one_vs_all"] = "network"
    hidden: Annotated[tuple[Count, ...], BeforeValidator(_several)] = (25,)
    activation: Literal[*ACTIVATIONS] = "sigmoid"  # type: ignore[valid-type]
    output: Literal["sigmoid", "softmax"] = "sigmoid"
    threshold: Annotated[
        Annotated[Fraction, Field(gt=0)] | Literal[*TUNABLE] | None,  # type: ignore[valid-type]
        BeforeValidator(_number_if_spelt),
    ] = None


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class TrainConfig(TrainOptions):
    l2: Annotated[NonNegative, Field(alias="lambda")] = TrainOptions.l2
    initial_weights: str | None = None
    class_weight: Annotated[
        Literal["balanced"] | dict[str, NonNegative] | None, BeforeValidator(_text_keys)
    ] = None
    fraction: Annotated[Positive, Field(le=1)] = 1.0
    checkpoint_seconds: NonNegative = 5.0


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class SweepConfig:
    axes: Annotated[tuple[str, ...], BeforeValidator(_several)] = ()
    metric: str | None = None
    folds: Annotated[Whole, Field(ge=0)] = 0
    trials: Count = 24
    batch: Count = 4
    jobs: Count | None = None
    ray: str | None = None


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Config:
    data: DataConfig
    model: ModelConfig
    train: TrainConfig
    sweep: SweepConfig

    @staticmethod
    def of(values: Flat) -> "Config":
        if unknown := [key for key in values if key not in KEYS]:
            raise InputError(unknown_key(unknown[0], KEYS))
        nested = nest(defaults() | values)
        if "${" in repr(nested):
            nested = resolve(nested)
        config = checked(Config, nested, KEYS)
        config._check_together()
        return config

    def _check_together(self) -> None:
        if sum(s for s in (self.data.validation, self.data.test) if not isinstance(s, str)) >= 1:
            raise InputError("data.validation and data.test together leave nothing to train on")
        if self.model.kind == "network" and not self.model.hidden:
            raise InputError(
                "model.hidden needs a size. For no hidden layer: model.kind=one_vs_all"
            )
        if self.train.early_stopping and not (self.data.validation or self.train.holdout):
            raise InputError("train.early_stopping needs data.validation or train.holdout above 0")
        if isinstance(self.model.threshold, str) and not self.data.validation:
            raise InputError(
                f"model.threshold={self.model.threshold} needs data.validation above 0"
            )
        if self.sweep.folds == 1:
            raise InputError("sweep.folds must be 2 or more, or 0 for none")

    def flat(self, *sections: str) -> Flat:
        """The values as params.yaml would hold them: by default, all but the sweep's."""
        values = {}
        for section in sections or ("data", "model", "train"):
            for name, value in vars(getattr(self, section)).items():
                if name == "hidden" and len(value) == 1:
                    value = value[0]
                values[_key(section, name)] = list(value) if isinstance(value, tuple) else value
        return values


def _key(section: str, name: str) -> str:
    return f"{section}.{'lambda' if name == 'l2' else name}"


KEYS = [
    _key(section.name, field.name)
    for section in fields(Config)
    for field in fields(section.type)  # type: ignore[arg-type]
]


def nest(values: Flat) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in values.items():
        section, name = key.split(".", 1)
        nested.setdefault(section, {})[name] = value
    return nested


def flatten(nested: Mapping[str, Any]) -> Flat:
    values: Flat = {}
    for section, content in nested.items():
        if isinstance(content, Mapping):
            values |= {f"{section}.{name}": value for name, value in content.items()}
        elif section == "format_version":
            check_version("params.yaml", content, FORMAT_VERSION)
        elif content is not None:
            values[str(section)] = content
    return values


def resolve(nested: dict[str, Any]) -> Any:
    """Fill in interpolations such as ${oc.env:HOME}."""
    try:
        return OmegaConf.to_container(OmegaConf.create(nested), resolve=True)
    except Exception as error:  # OmegaConf's have no common base
        raise InputError(" ".join(str(error).split())) from None


def read_params(path: Path) -> Flat:
    with naming(path):
        try:
            content = OmegaConf.to_container(OmegaConf.load(path))  # PyYAML reads 1e-4 as text
        except (OSError, UnicodeError):
            raise
        except Exception as error:
            raise InputError(f"it is not valid YAML: {error}") from None
        if not isinstance(content, dict):
            raise InputError("it must hold the sections data, model and train")
    return flatten({str(key): value for key, value in content.items()})


def defaults() -> Flat:
    """They fill in the keys that a params.yaml lacks."""
    config = Config(
        data=DataConfig(), model=ModelConfig(), train=TrainConfig(), sweep=SweepConfig()
    )
    return config.flat(*vars(config))


def to_yaml(config: Config) -> str:
    return OmegaConf.to_yaml({"format_version": FORMAT_VERSION} | nest(config.flat()))
