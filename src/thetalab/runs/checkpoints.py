"""Checkpoints, from which an interrupted training carries on to the very same weights."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from thetalab.base.digests import checksummed
from thetalab.base.errors import log, warn_once
from thetalab.base.files import read_json, write_arrays, write_json
from thetalab.base.progress import bar
from thetalab.config.schema import Config
from thetalab.network.activations import ACTIVATIONS
from thetalab.runs import cache
from thetalab.runs.fitted import Fitted, State
from thetalab.runs.fitting import Rows, fit_rows
from thetalab.runs.folder import Curves
from thetalab.runs.prepared import Prepared
from thetalab.runs.progress import Progress, Watch
from thetalab.runs.provenance import code_digest, digests, weights_files
from thetalab.training.optimizers import OPTIMIZERS

UNRELATED = ("train.max_iter", "train.checkpoint_seconds", "train.refit", "data.source")
"""The keys that change no iteration of a training."""


def path_key(config: Config, data: Prepared, rows: Rows) -> str:
    """Return the cache key of a training's path: the sequence of weights that it passes through.

    Two trainings that differ only in MaxIter have the same key, so one can continue the other.
    """
    values = {key: value for key, value in config.flat().items() if key not in UNRELATED}
    inputs = data.about.digest, digests(weights_files(config))
    code = (
        code_digest(),
        ACTIVATIONS.code_of(config.model.activation),
        OPTIMIZERS.code_of(config.train.optimizer),
    )
    return cache.key_for(values, inputs, [part.tobytes() for part in rows], code)


def fit_with_checkpoints(
    title: str, config: Config, data: Prepared, rows: Rows, watch: Watch | None = None
) -> Fitted:
    """Fit a model to these rows, with checkpoints and a progress bar that has this title."""
    checkpoint = Checkpoint(path_key(config, data, rows), config)
    with bar(title) as show:

        def after_iteration(progress: Progress) -> None:
            checkpoint.save_if_due(progress)
            costs = progress.training.costs
            show(len(costs), config.train.max_iter, f"cost {costs[-1]:.4f}")
            if watch:
                watch(progress)

        fitted = fit_rows(config, data, rows, checkpoint.furthest(), after_iteration)
    checkpoint.save(fitted.state or {}, fitted.curves)  # so that no later failure costs training
    return replace(fitted, checkpoints=(checkpoint.folder,))


class Checkpoint:
    """The checkpoint of one training.

    A training writes only the checkpoint of its own MaxIter, and may start from any that has the
    same key. So a short training never undoes the work of a longer one.
    """

    def __init__(self, key: str, config: Config) -> None:
        self.folder = cache.entry("checkpoints", f"{key}-{config.train.max_iter}")
        self._key = key
        self._options = config.train
        self._saved_at = time.monotonic()

    def furthest(self, given: State | None = None) -> State | None:
        """Return the state with the most iterations up to MaxIter: `given`, or one on disk."""
        stored = map(_read, self.folder.parent.glob(f"{self._key}-*"))
        usable = [s for s in (given, *stored) if s and _iterations(s) <= self._options.max_iter]
        best = max(usable, key=_iterations, default=None)
        if best and best is not given:
            log.info("Resuming from the checkpoint at iteration %d", _iterations(best))
        return best

    def save_if_due(self, progress: Progress) -> None:
        """Save the training's state, if `train.checkpoint_seconds` have passed since the last."""
        if time.monotonic() >= self._saved_at + self._options.checkpoint_seconds:
            self.save(progress.state(), progress.curves())

    def save(self, state: State, curves: Curves) -> None:
        """Write the checkpoint. If that fails, training goes on without one."""
        try:
            with checksummed(self.folder) as temporary:
                write_arrays(temporary / "state.npz", dict(state))
                write_json(temporary / "curves.json", curves)
        except OSError as error:
            warn_once(f"no checkpoint can be written in {self.folder.parent}: {error.strerror}")
        self._saved_at = time.monotonic()

    def curves(self) -> Curves | None:
        """Read the cost curves so far, for another process that watches the training."""
        with suppress(OSError, ValueError):
            curves: Curves = read_json(self.folder / "curves.json")
            return curves
        return None


def _iterations(state: State) -> int:
    return len(state["costs"])


def _read(folder: Path) -> State | None:
    """Read a checkpoint's state, or give None if it is damaged."""
    # Damage shows as any of a dozen errors of zipfile's and NumPy's, which check their own sums.
    with suppress(Exception):
        if cache.is_valid(folder):
            with np.load(folder / "state.npz") as stored:
                return dict(stored)
    return None
