"""The keys of params.yaml, as frozen and validated dataclasses.

Most are declared beside the code that reads them. params_file.py writes params.yaml from them.
"""

import difflib
from collections.abc import Iterator, Mapping
from dataclasses import field, fields
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import BeforeValidator, Field
from pydantic.dataclasses import dataclass

from thetalab.base import options
from thetalab.base.errors import InputError
from thetalab.base.files import check_version, read_yaml
from thetalab.base.options import SEVERAL, STRICT_KEYS, TEXT_KEYS, Count, NonNegative, Positive
from thetalab.config.secrets import without_secrets
from thetalab.data.options import DataOptions
from thetalab.model.encoder import EncoderOptions
from thetalab.tasks.thresholds import as_threshold
from thetalab.training.options import TrainOptions

FORMAT_VERSION = 1
TYPO = 0.75
"""How similar a name must be to a section's to count as a typo. `dataset` is not one of `data`."""

Flat = dict[str, Any]
"""Plain values under dotted keys, such as "train.lambda"."""


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class ModelConfig:
    """The network, with the course's hidden size"""

    hidden: Annotated[tuple[Count, ...], SEVERAL] = (25,)
    """The number of hidden units, or a list with a number for each hidden layer."""
    kind: Literal["network", "one_vs_all"] = "network"
    """`network`, or `one_vs_all`, which has no hidden layer."""
    activation: str = "sigmoid"
    """The hidden units' activation function: `sigmoid`, `tanh`, `relu`, or [your
    own](../how-to/own-pieces.md)."""
    output: Literal["sigmoid", "softmax"] = "sigmoid"
    """`sigmoid` gives each class an independent output, as in the course. The other choice is
    `softmax`."""
    threshold: Annotated[float | str, BeforeValidator(as_threshold)] | None = None
    """For two classes: the probability from which the positive class is predicted, or [what to tune
    that probability for](scores.md)."""


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class TrainConfig(TrainOptions):
    """Refitting, weights of classes, initial weights and checkpoints"""

    l2: Annotated[NonNegative, Field(alias="lambda")] = TrainOptions.l2
    refit: Literal["auto"] | bool = "auto"
    """Whether to [train the saved model again, on the held-out rows too](scores.md): `auto`, `true`
    or `false`."""
    fraction: Annotated[Positive, Field(le=1)] = 1.0
    """The fraction of the training split to train on. Learning curves vary it."""
    class_weight: Annotated[Literal["balanced"] | dict[str, NonNegative] | None, TEXT_KEYS] = None
    """`balanced`, or a weight for each class, as in `{cat:2,dog:1}`."""
    initial_weights: str | None = None
    """The weights to start from: a .mat file with Theta1, Theta2, …, or any
    [address of a model](../how-to/mlflow.md#name-a-run-or-a-model). On the course's digits, a
    plain .mat file's outputs are taken to be 1 to 9, and then 0."""
    checkpoint_seconds: NonNegative = 5.0
    """The number of seconds between checkpoints."""


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class DataConfig(EncoderOptions, DataOptions):
    """The keys that read and split the data, and those that preprocess it"""


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class SweepConfig:
    """Sweeps. The stage `tune` runs one if `axes` is not empty"""

    axes: Annotated[tuple[str, ...], SEVERAL] = ()
    """The overrides to sweep, listed as in the files of `conf/sweep/`. If there are any, `dvc
    repro` [sweeps them](../how-to/sweeps.md)."""
    default: str = "grid"
    """The file of `conf/sweep/` whose axes `thetalab sweep` takes when it is given none."""
    metric: str | None = None
    """[The metric](scores.md) that ranks the settings. `null` means `accuracy`, or `log_loss` if a
    class is rare, or `rmse` for a regression."""
    folds: Annotated[options.Whole, Field(ge=0)] = 0
    """The number of cross-validation folds. With 0, the validation split is used."""
    trials: Count = 24
    """The number of settings that a search tries."""
    batch: Count = 4
    """How many settings a search proposes at a time, and so how many can run in parallel."""
    jobs: Count | None = None
    """The number of workers. `null` means one for each core, or for each CPU of a Ray cluster."""
    ray: str | None = None
    """The address of a Ray cluster to run the trials on: `HOST:PORT`, or `auto`."""


SECTIONS: dict[str, Any] = {
    "model": ModelConfig,
    "train": TrainConfig,
    "data": DataConfig,
    "sweep": SweepConfig,
}


def key_of(section: str, name: str) -> str:
    """Return a field's key in params.yaml. The field `l2` is `lambda`, which is no Python name."""
    return f"{section}.{'lambda' if name == 'l2' else name}"


def _types(annotation: Any) -> Iterator[Any]:
    """Yield every type that an annotation mentions."""
    origin, parts = get_origin(annotation), get_args(annotation)
    yield origin or annotation
    if origin is not Literal:
        for part in parts[:1] if origin is Annotated else parts:
            yield from _types(part)


KEYS = {
    key_of(section, option.name): set(_types(option.type))
    for section, kind in SECTIONS.items()
    for option in fields(kind)
}
"""Each key, with the types that its value may be or hold."""
NAMES = {key for key, kinds in KEYS.items() if str in kinds and bool not in kinds}
"""The keys that may hold a name, and for which true and false can only be names."""


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Config:
    """The validated settings, by section: `config.model.hidden`, `config.train.l2` and so on."""

    model: ModelConfig
    train: TrainConfig
    data: DataConfig
    sweep: SweepConfig
    own: Flat = field(default_factory=dict)
    """The keys of the user's own sections. They stay unresolved, and their secrets are hidden."""

    @staticmethod
    def of(values: Flat) -> "Config":
        """Validate values that have dotted keys. A key that is missing takes its default."""
        own = {key: without_secrets(key, values[key]) for key in values if is_users_own(key)}
        resolved = _resolved(defaults() | values)
        ours = {key: _as_name(resolved[key]) if key in NAMES else resolved[key] for key in KEYS}
        config = options.checked(Config, nest(ours) | {"own": own}, list(KEYS))
        config._check_together()
        return config

    def _check_together(self) -> None:
        """Refuse keys that are valid alone but contradict each other."""
        if sum(s for s in (self.data.validation, self.data.test) if not isinstance(s, str)) >= 1:
            raise InputError("data.validation and data.test together leave nothing to train on")
        if self.model.kind == "network" and not self.model.hidden:
            raise InputError("model.hidden needs a size. For none, set model.kind=one_vs_all")
        if self.train.early_stopping and not (self.data.validation or self.train.holdout):
            raise InputError("train.early_stopping needs data.validation or train.holdout above 0")
        if self.sweep.folds == 1:
            raise InputError("sweep.folds must be 2 or more, or 0 for none")

    def flat(self, *sections: str) -> Flat:
        """Return the values of these sections under dotted keys. The default is all but `sweep`."""
        values = {}
        for section in sections or ("model", "train", "data"):
            for name, value in vars(getattr(self, section)).items():
                if name == "hidden" and len(value) == 1:
                    value = value[0]
                values[key_of(section, name)] = list(value) if isinstance(value, tuple) else value
        return values

    def as_written(self, *sections: str) -> Flat:
        """Return the values as params.yaml would hold them, with the user's own keys."""
        return {key: escaped(value) for key, value in self.flat(*sections).items()} | self.own

    def yaml(self, *sections: str) -> str:
        """Return the text of a config.yaml with these sections."""
        values = nest(self.as_written(*sections))
        return OmegaConf.to_yaml({"format_version": FORMAT_VERSION} | values)


def defaults() -> Flat:
    """Return every key's default."""
    return Config(**{name: kind() for name, kind in SECTIONS.items()}).flat(*SECTIONS)


def is_users_own(key: str) -> bool:
    """Tell whether a key is in a section of the user's own. A likely typo is refused."""
    if key in KEYS:
        return False
    section = key.partition(".")[0].lower()
    like_ours = difflib.get_close_matches(section, [*SECTIONS, "experiment", "hydra"], cutoff=TYPO)
    if like_ours or any(known.endswith(f".{key}") for known in KEYS):
        raise InputError(options.unknown_key(key, [*KEYS, "experiment"]))
    return True


def _resolved(values: Flat) -> Flat:
    """Fill in interpolations, such as ${oc.env:HOME}, in thetalab's own sections."""
    if "${" not in repr([values[key] for key in KEYS]):
        return values
    try:
        tree = OmegaConf.create(nest(values))
        return flatten({name: OmegaConf.to_object(tree[name]) for name in SECTIONS})
    except OmegaConfBaseException as error:
        raise InputError(
            f"{error.full_key}: ${{…}} stands for another key's value, or for a variable as in "
            f"${{oc.env:NAME}} ({str(error).splitlines()[0]}). For the plain text, write \\${{"
        ) from None


def _as_name(value: Any) -> Any:
    """Turn true and false back into text, or false would mean column 0. {} stands for null."""
    if isinstance(value, list):
        return list(map(_as_name, value))
    if isinstance(value, bool):
        return str(value).lower()
    return None if value == {} else value


def escaped(value: Any) -> Any:
    """Escape ${ in text, so that it is not taken for an interpolation."""
    if isinstance(value, list):
        return list(map(escaped, value))
    return value.replace("${", "\\${") if isinstance(value, str) else value


def nest(values: Flat) -> dict[str, Any]:
    """Turn dotted keys into nested dictionaries."""
    nested: dict[str, Any] = {}
    for key, value in values.items():
        *path, name = key.split(".")
        place = nested
        for part in path:
            place = place.setdefault(part, {})
        place[name] = value
    return nested


def flatten(nested: Mapping[str, Any], prefix: str = "") -> Flat:
    """Turn nested dictionaries into dotted keys. A key of thetalab's keeps its mapping whole."""
    values: Flat = {}
    for name, content in nested.items():
        key = f"{prefix}{name}"
        if key == "format_version":
            check_version("params.yaml", content, FORMAT_VERSION)
        elif isinstance(content, Mapping) and key not in KEYS:
            values |= flatten(content, f"{key}.")
        elif prefix or content is not None:
            values[key] = content
    return values


def read_params(path: Path) -> Flat:
    """Read a params.yaml, or a config.yaml, under dotted keys."""
    return flatten(read_yaml(path))
