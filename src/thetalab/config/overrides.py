"""Reading and writing overrides such as `train.lambda=3`, in Hydra's grammar."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser import types
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import OmegaConf

from thetalab.base.errors import InputError
from thetalab.base.files import read_yaml
from thetalab.base.options import unknown_key
from thetalab.base.paths import TEMPLATE, checkout, is_project
from thetalab.config.schema import (
    KEYS,
    Config,
    Flat,
    defaults,
    escaped,
    flatten,
    is_users_own,
    nest,
    read_params,
)

MAPPINGS = [key for key, kinds in KEYS.items() if dict in kinds]
"""The keys whose values map names of columns or classes to something."""
TEXT_KEYS = [key for key, kinds in KEYS.items() if str in kinds and not kinds & {dict, tuple}]
"""The keys whose values may be any text, such as a file's name."""
TEXT_KEYS.append("data.source")  # which is a list only where it is written as one
PLAIN_NAME = re.compile(r"[\w.-]+")
_QUOTED = "'[^']*'|\"[^\"]*\""
_ENTRY = re.compile(rf"\+*({'|'.join(map(re.escape, MAPPINGS))})\.(.+)=([^=]*)", re.DOTALL)
_QUOTING = {
    "data.ignore_columns": """. Quote odd names: "data.ignore_columns=['Size (cm)','a, b']\"""",
    "data.roles": """. Give an odd name by itself: 'data.roles.Size (cm), net=number'""",
    "train.class_weight": """. Give an odd name by itself: 'train.class_weight.Iris (wild)=2'""",
}


@dataclass(frozen=True)
class Override:
    """One override: its `text` as it was typed, and the `key` and `value` that it sets."""

    text: str
    key: str
    value: Any
    sweep: types.Override | None = None
    """Hydra's reading of it, if it gives several values."""


def quoted(text: str) -> str:
    """Put text in quotes, as Hydra's grammar wants them."""
    return types.QuotedString(text, types.Quote.single).with_quotes()


def spell(value: Any) -> str:
    """Write a value in Hydra's syntax."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(spell, value))}]"
    if isinstance(value, dict):
        entries = (
            f"{name if PLAIN_NAME.fullmatch(name) else quoted(name)}:{spell(entry)}"
            for name, entry in value.items()
        )
        return "{" + ",".join(entries) + "}"
    if isinstance(value, str):
        plain = re.fullmatch(r"[A-Za-z_/][\w./-]*", value, re.ASCII)
        reserved = value.lower() in ("null", "true", "false", "inf", "nan")
        return value if plain and not reserved else quoted(value)
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    return str(value).removesuffix(".0")


@lru_cache(maxsize=4096)
def parse(text: str) -> Override:
    """Read an override. Hydra's grammar is widened for the names that files and columns have."""
    if entry := _ENTRY.fullmatch(text):
        mapping, name, value = entry.groups()
        name = name[1:-1] if re.fullmatch(_QUOTED, name) else name
        return replace(parse(f"{mapping}={value}"), text=text, key=f"{mapping}.{name}")
    key, equals, value = text.lstrip("+").partition("=")
    # Nobody sweeps a date's format, as in %b %d, %Y. And a path's backslashes escape nothing.
    is_date_format = key == "data.date_format" and "," in value
    is_windows_path = key in TEXT_KEYS and "\\" in value and "," not in value
    if (is_date_format or is_windows_path) and not value.startswith(("'", '"')):
        return Override(text, key, value)
    try:
        found = OverridesParser.create().parse_override(text)
    except HydraException as error:
        if mended := _mended(key, value):
            return Override(text, key, mended)
        cause = str(error).splitlines()[0] if equals else "write it as KEY=VALUE"
        hint = _QUOTING.get(key, "")
        raise InputError(f"cannot read the override {text}: {cause}{hint}") from None
    if found.is_delete():
        raise InputError(f"{text}: a parameter cannot be removed. Set it to null instead")
    sweep = found if found.is_sweep_override() else None
    return Override(text, found.key_or_group, found.value(), sweep)


def _mended(key: str, value: str) -> Any:
    """Read a value that Hydra wants in quotes, if it has only one reading. Otherwise give None."""
    if key in MAPPINGS and value.startswith("{"):  # Hydra allows no quotes round a name there
        with suppress(yaml.YAMLError):
            spaced = re.sub(rf"({_QUOTED})|:(?=[\w.]+\s*[,}}])", lambda m: m[1] or ": ", value)
            entries = yaml.load(spaced, yaml.BaseLoader)  # which leaves `No` and `007` as text
            if all(each and isinstance(each, str) for each in entries.values()):
                return entries
    elif key == "data.ignore_columns" and not re.search(r"""^'|^"|[\[,] *['"]""", value):
        names = value[1:-1].split(",") if re.fullmatch(r"\[.*\]", value) else [value]
        if all(name.count("(") == name.count(")") and "," not in name for name in names):
            return [int(name) if name.isdecimal() else name for name in map(str.strip, names)]
    elif key in TEXT_KEYS and not value.startswith("'"):
        return value
    return None


def for_dvc(text: str) -> str | None:
    """Rewrite an override for `dvc exp run -S`, or give None if Hydra's grammar cannot say it."""
    override = parse(text)
    plus = "++" if mapping_of(override.key) else "+" if text.startswith("+") else ""
    line = f"{plus}{override.key}={spell(override.value)}"
    try:
        same = OverridesParser.create().parse_override(line).key_or_group == override.key
    except HydraException:
        return None
    return line if same and ":" not in override.key else None  # DVC takes FILE:KEY


def command_for(command: str, settings: Sequence[Flat], axes: Sequence[str] = ()) -> str:
    """Return the command that repeats a run or a sweep, whatever params.yaml holds by then.

    It sets each key that has one value in all these `settings`, unless that is its default.
    """
    usual = defaults()
    overrides = [
        f"{key}={spell(escaped(value))}"
        for key, value in settings[0].items()
        if value != usual[key] and all(each[key] == value for each in settings)
    ]
    return shlex.join(["thetalab", command, "--defaults", *overrides, *axes])


def mapping_of(key: str) -> str | None:
    """Return the mapping of which a key is one entry, such as data.roles for data.roles.age."""
    return next((mapping for mapping in MAPPINGS if key.startswith(f"{mapping}.")), None)


class Composer:
    """Applies overrides to params.yaml and to the groups in conf/, as `dvc exp run -S` does.

    Hydra composes once for each choice of groups. Single values are then set in a dictionary,
    which is a thousand times quicker, and a sweep does that for every trial.
    """

    def __init__(self, base: Flat | None = None) -> None:
        """`base` stands in for params.yaml and conf/config.yaml, as when a run is repeated."""
        self._home = checkout() if is_project(checkout()) else TEMPLATE
        self._primary = read_yaml(self._home / "conf/config.yaml") if base is None else {}
        self._base = read_params(self._home / "params.yaml") if base is None else base
        self._composed: dict[tuple[str, ...], Flat] = {}

    def config(self, overrides: Sequence[str] = ()) -> Config:
        """Return the validated settings that these overrides give."""
        parsed = list(map(parse, overrides))
        for override in parsed:
            if override.sweep:
                raise InputError(
                    f"{override.text} gives several values. Use `thetalab sweep` or --multirun "
                    "for those, brackets for one list, and quotes for one name"
                    + _QUOTING.get(override.key, f": \"{override.key}='a, b'\"")
                )
        groups = {each.key: self._choice(each) for each in parsed if self.files(each.key)}
        values = dict(self._compose(tuple(groups.values())))
        for override in parsed:
            if override.key not in groups:
                _apply(override, values)
        return Config.of(values)

    def files(self, group: str) -> list[str]:
        """Return the choices of a config group, or none if there is no such group."""
        homes = () if "." in group else (self._home, TEMPLATE)
        return sorted({p.stem for home in homes for p in (home / "conf" / group).glob("*.yaml")})

    def choices(self, sweep: types.Override) -> Iterator[str]:
        """Yield each value of a list, range or glob, in Hydra's syntax."""
        pattern = sweep.value()
        if isinstance(pattern, types.Glob):
            return iter(pattern.filter(self.files(sweep.key_or_group)))
        return sweep.sweep_string_iterator()

    def _choice(self, override: Override) -> str:
        """Check the choice of a group, and return it with a + wherever Hydra wants one."""
        group = override.key
        files = self.files(group)
        if str(override.value) not in files:
            hint = ". For a file of your own: data.source=PATH" if group == "data" else ""
            raise InputError(
                f"{group} must be one of {', '.join(files)}, not {override.value!r}{hint}"
            )
        is_listed = any(group in entry for entry in self._defaults() if isinstance(entry, dict))
        return f"{'' if is_listed else '+'}{group}={override.value}"

    def _defaults(self) -> list[Any]:
        """Return Hydra's defaults list, which starts from `base` and not from the file."""
        return ["thetalab_params", *self._primary.get("defaults", ["params", "_self_"])[1:]]

    def _compose(self, groups: tuple[str, ...]) -> Flat:
        if not groups and not self._primary:
            return self._base
        if groups not in self._composed:
            packaged = quoted(f"file://{TEMPLATE / 'conf'}")
            try:
                store = ConfigStore.instance()
                store.store("thetalab_params", nest(self._base))
                store.store("thetalab_config", self._primary | {"defaults": self._defaults()})
                with initialize_config_dir(str(self._home / "conf"), version_base="1.3"):
                    searched = f"hydra.searchpath=[{packaged}]"
                    composed = compose("thetalab_config", [*groups, searched])
            except Exception as error:  # Hydra passes on whatever reading the YAML raised
                raise InputError(f"params.yaml or {self._home / 'conf'}: {error}") from None
            plain: Any = OmegaConf.to_container(composed)
            self._composed[groups] = flatten(plain)
        return self._composed[groups]


def _apply(override: Override, values: Flat) -> None:
    """Set one value. As in Hydra, a mapping is merged into the mapping that is there."""
    key = override.key
    value = override.value
    if mapping := mapping_of(key):
        value = {key.removeprefix(f"{mapping}."): value}
        key = mapping
    if is_users_own(key) and key not in values and not override.text.startswith("+"):
        hint = f"To add a key of your own: +{override.text}"
        raise InputError(f"{unknown_key(key, [*KEYS, *values])} {hint}")
    if isinstance(value, dict) and isinstance(values.get(key), dict):
        value = values[key] | {str(name): entry for name, entry in value.items()}
    values[key] = value
