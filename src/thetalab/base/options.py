"""The types of settings, and the messages for values that do not fit them."""

import difflib
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from thetalab.base.errors import InputError

T = TypeVar("T")


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


def _several(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else () if value is None else (value,)


def _text_keys(value: Any) -> Any:
    return {str(k): v for k, v in value.items()} if isinstance(value, Mapping) else value


SEVERAL = BeforeValidator(_several)
"""Takes one value for a list of one, and null for an empty list."""
TEXT_KEYS = BeforeValidator(_text_keys)
"""Takes the keys of a mapping as text, since YAML reads a class such as 7 as a number."""
Number = Annotated[float, BeforeValidator(_not_a_flag), Field(allow_inf_nan=False)]
Whole = Annotated[int, BeforeValidator(_not_a_flag)]
NonNegative = Annotated[Number, Field(ge=0)]
Positive = Annotated[Number, Field(gt=0)]
Fraction = Annotated[Number, Field(ge=0, lt=1)]
Count = Annotated[Whole, Field(ge=1)]

BOILERPLATE = "Value error, |Input should be |, unable.*"
"""The parts of pydantic's messages that say nothing of what the value should be."""
STRICT_KEYS = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def checked(kind: type[T], values: dict[str, Any], known_keys: list[str]) -> T:
    """Validate `values` as the dataclass `kind`, or raise an error that names the wrong key."""
    try:
        valid: T = _adapter(kind).validate_python(values)
    except ValidationError as error:
        raise InputError(_explain(error.errors(), known_keys)) from None
    return valid


def unknown_key(key: str, known_keys: list[str]) -> str:
    """Say that a key does not exist, and suggest the nearest one that does."""
    close = difflib.get_close_matches(key, known_keys, n=1) or [
        known for known in known_keys if known.endswith(f".{key}")
    ]
    return f"{key} is not a parameter." + (f" Did you mean {close[0]}?" if close else "")


def _explain(errors: list[ErrorDetails], known_keys: list[str]) -> str:
    """Turn pydantic's errors about the first wrong key into one sentence."""
    first = errors[0]
    key = ".".join(map(str, first["loc"]))
    if first["type"] == "unexpected_keyword_argument":
        return unknown_key(key, known_keys)
    key = next((known for known in known_keys if f"{key}.".startswith(f"{known}.")), key)
    # A value that may be of several types fails once for each of them.
    depth = key.count(".") + 1
    messages = (error["msg"] for error in errors if error["loc"][:depth] == first["loc"][:depth])
    wanted = dict.fromkeys(re.sub(BOILERPLATE, "", message) for message in messages)
    return f"{key} must be {' or '.join(wanted)}, not {first['input']!r}"
