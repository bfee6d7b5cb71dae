"""What the scripts in pipeline/ share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from thetalab.cli.console import reporting
from thetalab.config import Config, defaults, read_params
from thetalab.stages.results import Results


@contextmanager
def dvc_stage() -> Iterator[tuple[Config, Results]]:
    with reporting():
        yield Config.of(defaults() | read_params(Path("params.yaml"))), Results(Path("results"))
