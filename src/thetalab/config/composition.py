"""Hydra's command-line overrides, applied to params.yaml and the groups in conf/."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override, Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf

from thetalab.base import paths
from thetalab.base.errors import InputError
from thetalab.base.options import unknown_key
from thetalab.config.sections import KEYS, Config, Flat, defaults, flatten, read_params

_TEXT_KEYS = (
    *("source", "path", "labels", "label_column", "weight_column", "decimal", "initial_weights"),
    *("validation", "test", "sheet", "date_format", "encoding"),
)
_MAPPINGS = ("train.class_weight", "data.roles")
_ENTRY = re.compile(rf"\+*({'|'.join(map(re.escape, _MAPPINGS))})\.(.+)=([^=]*)", re.DOTALL)
_QUOTED = "'[^']*'|\"[^\"]*\""
_QUOTING = {
    "data.ignore_columns": """. Quote odd names: "data.ignore_columns=['Size (cm)','a, b']\"""",
    "data.roles": """. Give an odd name by itself: 'data.roles.Size (cm), net=number'""",
    "train.class_weight": """. Give an odd name by itself: 'train.class_weight.Iris (wild)=2'""",
}


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def spell(value: Any) -> str:
    """A value in Hydra's syntax."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(spell, value))}]"
    if isinstance(value, dict):
        names = (name if re.fullmatch(r"[\w.-]+", name) else quoted(name) for name in value)
        return "{" + ",".join(map("{}:{}".format, names, map(spell, value.values()))) + "}"
    if isinstance(value, str):
        plain = re.fullmatch(r"[A-Za-z_/][\w./-]*", value, re.ASCII)
        reserved = value.lower() in ("null", "true", "false", "inf", "nan")
        return value if plain and not reserved else quoted(value)
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return str(value).removesuffix(".0")


@lru_cache(maxsize=4096)
def parse(text: str) -> Override:
    """Hydra's grammar, widened for the names that files, columns and classes really have."""
    if entry := _ENTRY.fullmatch(text):
        mapping, name, value = entry.groups()
        key = f"{mapping}.{_unquoted(name)}"
        return replace(parse(f"{mapping}={value}"), key_or_group=key, input_line=text)
    key, equals, value = text.partition("=")
    key = key.lstrip("+")
    if key == "data.date_format" and "," in value and not value.startswith(("'", '"')):
        return parse(f"{key}={quoted(value)}")  # as in %b %d, %Y: nobody sweeps a format
    try:
        override = OverridesParser.create().parse_override(text)
    except HydraException as error:
        if mended := _mended(key, value):
            return mended
        cause = str(error).splitlines()[0] if equals else "write it as KEY=VALUE"
        raise InputError(
            f"cannot read the override {text}: {cause}{_QUOTING.get(key, '')}"
        ) from None
    if override.is_delete():
        raise InputError(f"{text}: a parameter cannot be removed. Set it to null instead")
    return override


def _mended(key: str, value: str) -> Override | None:
    """What Hydra would have wanted in quotes, where only one reading is possible."""
    if key in _MAPPINGS and value.startswith("{"):  # Hydra allows no quotes round a name there
        with suppress(yaml.YAMLError):
            spaced = re.sub(rf"({_QUOTED})|:(?=[\w.]+\s*[,}}])", lambda m: m[1] or ": ", value)
            entries = yaml.load(spaced, yaml.BaseLoader)  # which leaves `No` and `007` as text
            if isinstance(entries, dict) and all(
                v and isinstance(v, str) for v in entries.values()
            ):
                return replace(parse(f"{key}={{}}"), _value=entries, input_line=f"{key}={value}")
    elif key == "data.ignore_columns" and not re.search(r"""^'|^"|[\[,] *['"]""", value):
        names = value[1:-1].split(",") if re.fullmatch(r"\[.*\]", value) else [value]
        if all(name.count("(") == name.count(")") and "," not in name for name in names):
            cells = (n if n.isdecimal() else quoted(n) for n in map(str.strip, names))
            return parse(f"{key}=[{','.join(cells)}]")
    elif key.rpartition(".")[2] in _TEXT_KEYS and not value.startswith("'"):
        return parse(f"{key}={quoted(value)}")
    return None


def _unquoted(name: str) -> str:
    return name[1:-1] if re.fullmatch(_QUOTED, name) else name


def sets_value(override: Override) -> bool:
    """As opposed to choosing a group's file."""
    return override.key_or_group in KEYS or bool(_mapping_of(override.key_or_group))


def for_dvc(text: str) -> str | None:
    """An override in Hydra's own grammar, for `dvc exp run -S`. None if it cannot be said there."""
    override = parse(text)
    key = override.key_or_group
    line = f"{'++' if _mapping_of(key) else ''}{key}={spell(override.value())}"
    try:
        same = OverridesParser.create().parse_override(line).key_or_group == key
    except HydraException:
        return None
    return line if same and ":" not in key else None  # DVC takes FILE:KEY


def _mapping_of(key: str) -> str | None:
    return next((mapping for mapping in _MAPPINGS if key.startswith(f"{mapping}.")), None)


class Composer:
    """Hydra composes once for each choice of groups. Merging values is left to a dictionary,
    which is a thousand times quicker, and sweeps do it for every trial.
    """

    def __init__(self) -> None:
        self.home = paths.root() if paths.is_project(paths.root()) else paths.TEMPLATE
        read_params(self.home / "params.yaml")  # for a clear message if it is damaged
        self._composed: dict[tuple[str, ...], Flat] = {}

    def search_path(self) -> str:
        return f"hydra.searchpath=[{quoted(f'file://{self.home}')},{quoted(_TEMPLATE_CONF)}]"

    def options(self, group: str) -> list[str]:
        """The files of a config group; none if there is no such group."""
        homes = (self.home, paths.TEMPLATE)
        return sorted({p.stem for home in homes for p in (home / "conf" / group).glob("*.yaml")})

    def choices(self, override: Override) -> Iterator[str]:
        """Each value of a list, range or glob, in Hydra's syntax."""
        if isinstance(pattern := override.value(), Glob):
            return iter(pattern.filter(self.options(override.key_or_group)))
        return override.sweep_string_iterator()

    def config(self, overrides: Sequence[str], base: Flat | None = None) -> Config:
        """`base` stands in for params.yaml, as when a run is repeated."""
        groups, values = {}, []
        for override in map(parse, overrides):
            key, value = override.key_or_group, override.value()
            if override.is_sweep_override():
                raise InputError(
                    f"{override.input_line} gives several values. Use `thetalab sweep` or "
                    "--multirun for those, brackets for one list, and quotes for one name"
                    + _QUOTING.get(key, f": \"{key}='a, b'\"")
                )
            if sets_value(override):
                values.append((key, value))
            else:
                groups[key] = self._choice(key, value)
        flat = dict(self._compose(tuple(groups.values())))
        if base is not None:
            flat |= base | {key: flat[key] for key in self._set_by(groups.values())}
        for key, value in values:
            if mapping := _mapping_of(key):
                entries, name = flat[mapping], key.removeprefix(f"{mapping}.")
                flat[mapping] = (entries if isinstance(entries, dict) else {}) | {name: value}
            else:
                flat[key] = value
        return Config.of(flat)

    def _set_by(self, choices: Iterable[str]) -> Iterator[str]:
        """The keys that these choices of groups set."""
        for group, option in (choice.split("=", 1) for choice in choices):
            files = (
                home / "conf" / group / f"{option}.yaml" for home in (self.home, paths.TEMPLATE)
            )
            keys = read_params(next(filter(Path.exists, files)))
            yield from (k for key in keys for k in (key, f"{group}.{key}") if k in KEYS)

    def _choice(self, group: str, option: Any) -> str:
        if "." in group or not (options := self.options(group)):
            raise InputError(unknown_key(group, [*KEYS, "experiment"]))
        if str(option) not in options:
            hint = ". For a file of your own: data.source=PATH" * (group == "data")
            raise InputError(f"{group} must be one of {', '.join(options)}, not {option!r}{hint}")
        return f"{group}={option}"

    def _compose(self, groups: tuple[str, ...]) -> Flat:
        if groups not in self._composed:
            try:
                with initialize_config_dir(str(self.home / "conf"), version_base="1.3"):
                    composed: Any = OmegaConf.to_container(
                        compose("config", [*groups, self.search_path()])
                    )
            except Exception as error:  # Hydra passes on whatever reading the YAML raised
                raise InputError(f"{self.home / 'conf'}: {error}") from None
            self._composed[groups] = defaults() | flatten(composed)
        return self._composed[groups]


_TEMPLATE_CONF = f"file://{paths.TEMPLATE / 'conf'}"
