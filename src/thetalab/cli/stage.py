"""`stage`, which every script in pipeline/ begins with."""

import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from thetalab import __version__
from thetalab.base.errors import InputError
from thetalab.base.ownership import record
from thetalab.base.paths import PACKAGE
from thetalab.base.processes import has_ended, owner
from thetalab.cli.console import reporting
from thetalab.cli.interrupts import interrupt
from thetalab.config.project import VERSION_FILE
from thetalab.config.schema import Config, read_params
from thetalab.pipeline.dvcfile import PARAMS, Declared, own_metrics_files
from thetalab.pipeline.tune import files_read_by_tune
from thetalab.runs import cache
from thetalab.runs.folder import RunFolder
from thetalab.runs.output import digests_in
from thetalab.runs.provenance import data_files, digests, weights_files

FILES_READ: dict[str, Callable[[Config], list[Path]]] = {
    "prepare": data_files,
    "train": weights_files,
    "track": lambda config: list(map(Path, own_metrics_files())),
    "tune": files_read_by_tune,
}
"""For each stage, the user's files that it reads. Its `deps` in dvc.yaml must cover them."""
MOVING_ADDRESS = r"models:/.*(@.*|/latest)|(HEAD|main|master)([~^].*)?"
"""The addresses that will come to mean another model: aliases, and the usual names in git."""


@contextmanager
def stage() -> Iterator[tuple[Config, RunFolder]]:
    """Begin a stage of DVC's pipeline: `with thetalab.stage() as (config, results)`.

    It reads params.yaml and locks the folder `results`. Bad input ends the script with a message
    and no traceback. It refuses to start if the stage would read something that dvc.yaml does not
    list, since DVC would not notice a change to that.

    Yields:
        The settings, such as `config.model.hidden`, and the results folder.

    Example:
        >>> with tl.stage() as (config, results):
        ...     print(config.model.hidden, config.train.l2, results.model.name)
        (25,) 1.0 model.npz
    """
    _prefer_the_folders_own_source()
    with reporting():
        _refuse_arguments()
        _require_pinned_version()
        if "DVC_STAGE" in os.environ:
            threading.Thread(target=_end_with, args=(owner(),), daemon=True).start()
        results = RunFolder(Path("results"))
        with results.locked():
            config, file_digests = _read_inputs()
            yield config, results
            # DVC hashes a stage's inputs only after the stage has ended.
            if _read_inputs() != (config, file_digests):
                raise InputError(
                    "params.yaml, or a file that it names, changed while the stage ran. "
                    "Run `dvc repro` again"
                )
            record(results.path, digests_in(results, "run"))  # for `run --out results`


def _read_inputs() -> tuple[Config, list[str]]:
    """Return the settings that DVC can see, and the digests of the user's files that it lists."""
    values = read_params(PARAMS)
    declared = Declared.running(values)
    if declared is None:  # the script was started by hand
        return Config.of(values), []
    declared.require_keys(values)
    config = Config.of(values)
    if re.fullmatch(MOVING_ADDRESS, config.train.initial_weights or ""):
        raise InputError(
            f"train.initial_weights is {config.train.initial_weights}, and DVC would not notice "
            "when that comes to mean another model. Name a run's id, a commit, or a version as in "
            "models:/NAME/3"
        )
    files = FILES_READ[declared.name](config) if declared.name in FILES_READ else []
    # A downloaded model is named by its address in params.yaml, which DVC does see.
    declared.require_files(path for path in files if path.parent != cache.entry("models"))
    own = {key: value for key, value in config.own.items() if declared.sees(key)}
    return replace(config, own=own), digests(files)


def _refuse_arguments() -> None:
    """Refuse the overrides that a user of Hydra may add to the script's command."""
    if sys.argv[1:]:
        raise InputError(
            "a stage takes no arguments, since its settings are in params.yaml. To change one, "
            "edit that file, or use `dvc exp run -S KEY=VALUE` or `thetalab run KEY=VALUE`"
        )


def _require_pinned_version() -> None:
    """Refuse any version of thetalab but the project's. DVC could not tell their results apart."""
    pinned = VERSION_FILE.read_text().strip() if VERSION_FILE.exists() else __version__
    if pinned != __version__:
        raise InputError(
            f"{VERSION_FILE} pins thetalab {pinned}, but {__version__} is installed. Install that "
            "version, or move the project to this one with `thetalab init . --upgrade`"
        )


def _prefer_the_folders_own_source() -> None:
    """Run the script again on the folder's own src/thetalab, if that is not the one imported.

    DVC runs a queued experiment in a copy of the clone, while an editable install still points at
    the clone itself.
    """
    own = Path("src/thetalab")
    if (own / "__init__.py").exists() and not own.samefile(PACKAGE):
        path = os.pathsep.join([str(own.parent.resolve()), *sys.path[1:]])
        command = [sys.executable, *sys.argv]
        sys.exit(subprocess.call(command, env=os.environ | {"PYTHONPATH": path}))


def _end_with(dvc: str) -> None:
    """Interrupt the stage when DVC ends, or it would write into the next run's results."""
    while not has_ended(dvc):
        time.sleep(0.2)
    interrupt()
