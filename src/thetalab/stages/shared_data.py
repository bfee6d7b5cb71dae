"""Prepared data that runs and sweeps share, in place of a copy each."""

from pathlib import Path

from filelock import FileLock

from thetalab.config import Config
from thetalab.data.prepared import Prepared
from thetalab.files import digest
from thetalab.project import cache_folder, code_digest
from thetalab.stages.inputs import data_digests
from thetalab.stages.prepare import announce, prepare_data


def shared_data(config: Config) -> Path:
    """The folder of this config's prepared data, made now if it is not there."""
    code = code_digest("data", "stages/prepare.py")
    key = digest(config.flat("data"), config.train.dtype, data_digests(config.data), code)
    folder = cache_folder() / "data" / key[:24]
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            prepare_data(config, folder)
    announce(Prepared.load(folder))
    return folder
