"""DVC loads this before `dvc exp run` composes params.yaml. It needs nothing of thetalab.

It hands Hydra that file as DVC and thetalab read it, so that a column named NO stays text. And it
lets `-S` add any name to the keys that hold names.
"""

from pathlib import Path

from dvc.exceptions import InvalidArgumentError
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.config_store import ConfigStore
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import OmegaConf
from ruamel.yaml import YAML

PROJECT = Path(__file__).resolve().parents[2]

if not PROJECT.samefile(Path.cwd()):  # DVC would write a params.yaml here, which no stage reads
    raise InvalidArgumentError(
        f"`dvc exp run` works only in the project's own folder: cd {PROJECT}, and run it there"
    )


class Params(SearchPathPlugin):
    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        params = OmegaConf.create(YAML(typ="safe").load(Path("params.yaml")))
        for key in ("train.class_weight", "data.roles"):
            if OmegaConf.select(params, key) is None:
                OmegaConf.update(params, key, {})
            if OmegaConf.is_dict(names := OmegaConf.select(params, key)):
                OmegaConf.set_struct(names, False)
        ConfigStore.instance().store("params", params)
