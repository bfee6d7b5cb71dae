"""Damaged entries, checkpoints that outlast other runs, and `clean`."""

import logging
import sys
from pathlib import Path

import numpy as np
import pytest
from support import in_process, prepared, running, write_table

from thetalab.runs import cache
from thetalab.runs.checkpoints import fit_with_checkpoints
from thetalab.runs.fitting import rows_for
from thetalab.runs.prepared import load_prepared

SMALL = ["data.source=table.csv", "model.hidden=3", "train.checkpoint_seconds=0"]
DAMAGES = {
    "zeroed": lambda data: bytes(len(data)),
    "emptied": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "one bit": lambda data: data[:-1] + bytes([data[-1] ^ 1]),
}


@pytest.fixture(autouse=True)
def table(caplog):
    caplog.set_level(logging.INFO, "thetalab")
    write_table(Path("table.csv"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def trained(max_iter, *more, stop_at=None):
    """The first iteration that was made, and the model's bytes."""
    config, folder = prepared(*SMALL, f"train.max_iter={max_iter}", "train.refit=false", *more)
    made = []

    def watch(progress):
        made.append(len(progress.times))
        if made[-1] == stop_at:
            raise KeyboardInterrupt

    data = load_prepared(folder)
    fitted = fit_with_checkpoints("", config, data, rows_for(config, data), watch)
    cache.discard(*fitted.checkpoints)
    fitted.model.save("model.npz")
    return made[0], Path("model.npz").read_bytes()


def cut_short(*arguments, at):
    with pytest.raises(KeyboardInterrupt):
        trained(*arguments, stop_at=at)


@pytest.mark.parametrize("how", [*DAMAGES, "removed"])
def test_prepared_data_is_made_again_if_any_of_its_files_is_damaged(how, caplog):
    sound = contents(folder := prepared(*SMALL)[1])
    for name, data in sound.items():
        (folder / name).unlink()
        if how != "removed":
            (folder / name).write_bytes(DAMAGES[how](data))
        assert contents(prepared(*SMALL)[1]) == sound
    assert caplog.text.count("is damaged") == len(sound) == 3


def test_a_sound_entry_is_reused_whatever_a_file_manager_leaves_in_it():
    (stray := prepared(*SMALL)[1] / ".DS_Store").touch()
    prepared(*SMALL)
    assert stray.exists()


@pytest.mark.parametrize("optimizer", ["cg", "lbfgs", "adam"])
def test_an_interrupted_training_ends_with_the_same_bytes(optimizer, caplog):
    _, whole = trained(12, choice := f"train.optimizer={optimizer}")
    cut_short(12, choice, at=7)
    assert trained(12, choice) == (8, whole) and "Resuming" in caplog.text
    assert not list(Path("outputs/cache/checkpoints").iterdir())


@pytest.mark.parametrize("how", ["zeroed", "emptied", "cut", "other weights"])
def test_a_damaged_checkpoint_is_not_used(how, caplog):
    whole = trained(9)
    cut_short(9, at=4)
    (path,) = Path("outputs/cache/checkpoints").glob("*/state.npz")
    if how in DAMAGES:
        path.write_bytes(DAMAGES[how](path.read_bytes()))
    else:  # a sound zip file, which only thetalab's own digest can find wrong
        with np.load(path) as stored:
            state = dict(stored)
        np.savez(path, **{k: 0 * v if v.ndim else v for k, v in state.items()})
    assert trained(9) == whole and "is damaged" in caplog.text


@pytest.mark.parametrize(("shorter", "first"), [(3, 1), (8, 7)])
def test_a_shorter_run_leaves_a_longer_ones_checkpoint(shorter, first):
    short, long = trained(shorter)[1], trained(12)[1]
    cut_short(12, at=6)
    assert trained(shorter) == (first, short)
    assert trained(12) == (7, long)


def test_clean_frees_only_its_own_files_and_none_that_are_in_use():
    script = """
import time
from thetalab.runs import cache
with cache.in_use():
    print(flush=True)
    time.sleep(600)"""
    entry = prepared(*SMALL)[1]
    others = [Path("outputs", name) for name in ("pending/1", "cache/notes", "cache/data/mine.csv")]
    for path in others:
        path.parent.mkdir(exist_ok=True)
        path.write_text("not the cache's")
    with running(sys.executable, "-c", script) as user:
        user.stdout.readline()
        assert "Freed nothing" in in_process("clean").stdout
    size = in_process("clean", "--dry-run").stdout.split()[2]
    assert entry.exists() and float(size) > 5
    assert f"Freed {size} kB" in in_process("clean").stdout
    assert not entry.exists() and all(map(Path.exists, others))
