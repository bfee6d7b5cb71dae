"""DVC loads this before `dvc exp run` composes params.yaml. It needs nothing of thetalab.

It makes `dvc exp run -S` take groups and names as `thetalab run` does, and it keeps secrets out of
the params.yaml that DVC writes.
"""

import sys
from pathlib import Path
from typing import Any

from dvc.exceptions import InvalidArgumentError
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.config_store import ConfigStore
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import OmegaConf
from omegaconf.resolvers import oc
from ruamel.yaml import YAML

PROJECT = Path(__file__).resolve().parents[2]
SCRATCH = PROJECT / ".dvc/tmp/hydra"
SECTIONS = ("data", "model", "train", "sweep")

if not PROJECT.samefile(Path.cwd()):  # DVC would write a params.yaml here, which no stage reads
    raise InvalidArgumentError(
        f"`dvc exp run` works only in the project's own folder: cd {PROJECT}, and run it there"
    )


class Params(SearchPathPlugin):
    """Hands Hydra params.yaml and conf/config.yaml, in place of the files themselves."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        ConfigStore.instance().store("params", read_params())
        SCRATCH.mkdir(parents=True, exist_ok=True)
        OmegaConf.save(read_config(), SCRATCH / "config.yaml")
        search_path.prepend("thetalab", f"file://{SCRATCH}")
        OmegaConf.register_new_resolver("oc.env", environment_variable, replace=True)


def read_params() -> Any:
    """Read params.yaml as DVC does, so that a column named NO stays text.

    The two keys that hold names of columns and classes accept any new name.
    """
    params = OmegaConf.create(YAML(typ="safe").load(Path("params.yaml")))
    for key in ("train.class_weight", "data.roles"):
        if OmegaConf.select(params, key) is None:
            OmegaConf.update(params, key, {})
        names = OmegaConf.select(params, key)
        if OmegaConf.is_dict(names):
            OmegaConf.set_struct(names, False)
    return params


def read_config() -> Any:
    """Read conf/config.yaml. Each folder in conf/ is a group, to be chosen with or without a +."""
    config = YAML(typ="safe").load(Path("conf/config.yaml"))
    defaults = ["params", *config["defaults"][1:]]
    for group in sorted({path.parent.name for path in Path("conf").glob("*/*.yaml")}):
        listed = [entry for entry in defaults if isinstance(entry, dict) and group in entry]
        if any(f"+{group}=" in word for word in sys.argv):
            defaults = [entry for entry in defaults if entry not in listed]
        elif not listed:
            defaults.append({group: None})
    return config | {"defaults": defaults}


def environment_variable(name: str, *default: Any, _parent_: Any, _root_: Any) -> Any:
    """Fill in ${oc.env:NAME} in thetalab's sections only. In your own, it may be a secret."""
    if any(_parent_ is _root_.get(section) for section in SECTIONS):
        return oc.env(name, *default)
    return "${oc.env:" + ",".join([name, *map(str, default)]) + "}"
