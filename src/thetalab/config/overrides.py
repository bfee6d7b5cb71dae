"""Applying overrides, such as `train.lambda=3` or `model=deep`, to params.yaml."""

import shlex
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser import types
from omegaconf import OmegaConf

from thetalab.base.errors import InputError
from thetalab.base.files import read_yaml
from thetalab.base.options import unknown_key
from thetalab.base.paths import TEMPLATE, checkout, is_project
from thetalab.config.grammar import QUOTING, Override, mapping_of, parse, quoted, spell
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


class Composer:
    """Applies overrides to params.yaml and to the groups in conf/, as `dvc exp run -S` does.

    Hydra composes once for each choice of groups. Single values are then set in a dictionary,
    which is a thousand times quicker, and a sweep does that for every trial.
    """

    def __init__(self, base: Flat | None = None) -> None:
        """`base` stands in for params.yaml and conf/config.yaml, as when a run is repeated."""
        self._home = checkout()
        if not is_project(self._home):
            self._home = TEMPLATE
            base = base or defaults()
        self._base = read_params(self._home / "params.yaml") if base is None else base
        self._primary = read_yaml((self._home if base is None else TEMPLATE) / "conf/config.yaml")
        # Its defaults list begins with params.yaml, which Hydra is given from memory instead.
        self._primary["defaults"] = ["thetalab_params", *self._primary.get("defaults", [])[1:]]
        self._compose = cache(self._compose_afresh)

    def config(self, overrides: Sequence[str] = ()) -> Config:
        """Return the validated settings that these overrides give."""
        parsed = list(map(parse, overrides))
        for override in parsed:
            if override.sweep:
                raise InputError(
                    f"{override.text} gives several values. Use `thetalab sweep` or --multirun "
                    "for those, brackets for one list, and quotes for one name"
                    + QUOTING.get(override.key, f": \"{override.key}='a, b'\"")
                )
        groups = {each.key: self._choice(each) for each in parsed if self.files(each.key)}
        values = dict(self._compose(*groups.values()))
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
        defaults = self._primary["defaults"]
        is_listed = any(group in entry for entry in defaults if isinstance(entry, dict))
        return f"{'' if is_listed else '+'}{group}={override.value}"

    def _compose_afresh(self, *choices: str) -> Flat:
        """Let Hydra lay these choices of groups over the base values."""
        packaged = quoted(f"file://{TEMPLATE / 'conf'}")
        try:
            ConfigStore.instance().store("thetalab_params", nest(self._base))
            ConfigStore.instance().store("thetalab_config", self._primary)
            with initialize_config_dir(str(self._home / "conf"), version_base="1.3"):
                composed = compose("thetalab_config", [*choices, f"hydra.searchpath=[{packaged}]"])
        except Exception as error:  # Hydra passes on whatever reading the YAML raised
            raise InputError(f"params.yaml or {self._home / 'conf'}: {error}") from None
        plain: Any = OmegaConf.to_container(composed)
        return flatten(plain)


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
