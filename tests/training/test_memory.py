import tracemalloc

import numpy as np
import pytest

import thetalab as tl
from thetalab.training import memory
from thetalab.training.optimizers import OPTIMIZERS
from thetalab.training.options import TrainOptions


@pytest.mark.parametrize(
    "options",
    [{"optimizer": name} for name in OPTIMIZERS]
    + [{"optimizer": "adam", "members": 2, "gates": 0.1, "averaging": 0.9, "dtype": "float64"}],
)
def test_the_estimate_is_near_what_training_takes(options):
    rng, layers = np.random.default_rng(0), (20, 500, 500, 3)
    X, Y = rng.normal(size=(30, 20)), np.eye(3)[np.arange(30) % 3]
    tl.train(X, Y, (20, 3), max_iter=1, **options)  # so that imports are not counted
    tracemalloc.start()
    tl.train(X, Y, layers, max_iter=14, validation=(X, Y), **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0.7 < memory.memory_needed(layers, TrainOptions(**options), X) / peak < 1.4


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/jobs/mine", "jobs/memory.max"), ("4:memory:/elsewhere", "memory/memory.limit_in_bytes")],
)
def test_a_containers_limit_counts(monkeypatch, tmp_path, line, file):
    for path, text in {"list": line, file: str(2**30), "jobs/mine/memory.max": "max"}.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text + "\n")
    monkeypatch.setattr(memory, "CGROUP_LIST", tmp_path / "list")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    memory.check_memory((1000, 1000, 10), TrainOptions())
    with pytest.raises(tl.InputError, match=r"20 of them with lbfgs needs .* there are 1\.0"):
        memory.check_memory((1000, 1000, 10), TrainOptions(optimizer="lbfgs", members=20))
