"""The digests of the files that parameters name, which DVC cannot list as dependencies."""

from importlib.metadata import version
from pathlib import Path

from thetalab.config import Config, DataConfig, TrainConfig
from thetalab.data import builtin
from thetalab.errors import naming
from thetalab.files import digest, write_json
from thetalab.project import locate


def inputs(config: Config, folder: Path) -> None:
    release = {"thetalab": version("thetalab")}  # an upgrade runs the stages again
    write_json(folder / "data.json", release | {"digests": data_digests(config.data)})
    write_json(folder / "weights.json", release | {"digests": weights_digests(config.train)})


def data_digests(data: DataConfig) -> list[str]:
    if data.source == "digits":
        return []
    if data.source in builtin.ADDRESSES:
        paths = [builtin.find(locate(data.path), f) for f in builtin.FILES] if data.path else []
    else:
        paths = [locate(name) for name in (data.source, data.labels) if name]
    return [_digest(path) for path in paths]


def weights_digests(train: TrainConfig) -> list[str]:
    return [_digest(locate(train.initial_weights))] if train.initial_weights else []


def _digest(path: Path) -> str:
    with naming(path):
        return digest(path)
