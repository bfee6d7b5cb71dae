"""Reading and writing one override, such as `train.lambda=3`, in Hydra's grammar.

Hydra wants quotes round a name with spaces, brackets or accents, and allows none in a key. Files
and columns often have such names, so they are also taken as typed, if they have only one reading.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import yaml
from hydra.core.override_parser import types
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from thetalab.base.errors import InputError
from thetalab.config.schema import KEYS

MAPPINGS = [key for key, kinds in KEYS.items() if dict in kinds]
"""The keys whose values map names of columns or classes to something."""
TEXT_KEYS = [key for key, kinds in KEYS.items() if str in kinds]
"""The keys whose values may be any text, such as the name of a file or a column."""
_PLAIN_NAME = r"[\w.-]+"
_QUOTED = "'[^']*'|\"[^\"]*\""
_ENTRY = re.compile(rf"\+*({'|'.join(map(re.escape, MAPPINGS))})\.(.+)=([^=]*)", re.DOTALL)
QUOTING = {
    "data.ignore_columns": """. Quote odd names: "data.ignore_columns=['Size (cm)','a, b']\"""",
    "data.roles": """. Give an odd name by itself: 'data.roles.Size (cm), net=number'""",
    "train.class_weight": """. Give an odd name by itself: 'train.class_weight.Iris (wild)=2'""",
}
"""What a refusal says about quoting, for each key that holds several names."""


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
            f"{name if re.fullmatch(_PLAIN_NAME, name) else quoted(name)}:{spell(entry)}"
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
        if key in TEXT_KEYS and (as_typed := _as_typed(key, value)):
            return Override(text, key, as_typed)
        cause = str(error).splitlines()[0] if equals else "write it as KEY=VALUE"
        hint = QUOTING.get(key, "")
        raise InputError(f"cannot read the override {text}: {cause}{hint}") from None
    if found.is_delete():
        raise InputError(f"{text}: a parameter cannot be removed. Set it to null instead")
    sweep = found if found.is_sweep_override() else None
    return Override(text, found.key_or_group, found.value(), sweep)


def _as_typed(key: str, value: str) -> Any:
    """Read a value that Hydra refuses for want of quotes. Give None if it is still unclear."""
    if key in QUOTING and value.startswith(("[", "{")):
        # YAML has the same lists and mappings, but wants a space after a colon.
        spaced = re.sub(rf"({_QUOTED})|:(?=[\w.]+\s*[,}}])", lambda m: m[1] or ": ", value)
        with suppress(yaml.YAMLError):
            return yaml.load(spaced, yaml.BaseLoader)  # which leaves `No` and `007` as text
        return None
    return None if value.startswith("'") else value


def for_dvc(text: str) -> str | None:
    """Rewrite an override for `dvc exp run -S`, or give None if Hydra's grammar cannot say it."""
    override = parse(text)
    names = [override.key, *(override.value if isinstance(override.value, dict) else ())]
    if not re.fullmatch(_PLAIN_NAME, "".join(names), re.ASCII):
        return None
    return f"{'+' if text.startswith('+') else ''}{override.key}={spell(override.value)}"


def mapping_of(key: str) -> str | None:
    """Return the mapping of which a key is one entry, such as data.roles for data.roles.age."""
    return next((mapping for mapping in MAPPINGS if key.startswith(f"{mapping}.")), None)
