"""Running an experiment in this process, and keeping scores that took long to get.

The scores are kept in benchmarks/.cache, or in $BENCHMARK_CACHE. They are filed by their settings
and not by the code: delete the folder to measure again.
"""

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from thetalab.config.overrides import Composer
from thetalab.config.schema import defaults
from thetalab.model.model import Model
from thetalab.runs import cache
from thetalab.runs.prepared import Prepared, prepare
from thetalab.runs.training import fit

CACHE = Path(os.environ.get("BENCHMARK_CACHE", Path(__file__).parent / ".cache"))
Score = dict[str, float]


def cached(name: str, measure: Callable[[], Score]) -> Score:
    path = CACHE / f"{name.replace('/', '-')}.json"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(measure()))
    return json.loads(path.read_text())


def fingerprint(overrides: list[str]) -> str:
    """The same for overrides that come to the same settings."""
    values, usual = Composer().config(overrides).flat(), defaults()
    changed = sorted((k, v) for k, v in values.items() if v != usual[k] and k != "data.path")
    return hashlib.sha256(repr(changed).encode()).hexdigest()[:12]


@contextmanager
def prepared(overrides: list[str]) -> Iterator[Prepared]:
    yield prepare(Composer().config(overrides))


@contextmanager
def trained(overrides: list[str]) -> Iterator[tuple[Model, Prepared, float]]:
    """With the CPU seconds of reading, preparing and training, summed over the cores."""
    config, began = Composer().config(overrides), time.process_time()
    with prepared(overrides) as data:
        fitted = fit(config, data)
        cache.discard(*fitted.checkpoints)
        yield fitted.model, data, time.process_time() - began
