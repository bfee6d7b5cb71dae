"""The train stage: fit the model that is scored, and then the model that is saved."""

from contextlib import nullcontext

from thetalab.base.errors import log
from thetalab.config.schema import Config
from thetalab.runs.checkpoints import fit_with_checkpoints
from thetalab.runs.fitted import Fitted
from thetalab.runs.fitting import rows_for
from thetalab.runs.folder import RunFolder
from thetalab.runs.gradcheck import gradcheck
from thetalab.runs.prepared import Prepared
from thetalab.runs.refit import refit
from thetalab.runs.watching import Watcher
from thetalab.training.optimizers import warn_of_idle_keys


def fit(config: Config, data: Prepared, live: RunFolder | None = None) -> Fitted:
    """Train the model on the training split, and refit it on all rows if `train.refit` says so.

    An interrupted training carries on from its checkpoint.

    Args:
        config: The settings, as `stage` gives them.
        data: The prepared data. It is refused if it was prepared with other settings.
        live: The results folder, in which a long training shows its cost curve as it goes.

    Returns:
        The `model` with the record of its training. Its method `save` writes both.

    Example:
        >>> with tl.stage() as (config, results):
        ...     fitted = tl.fit(config, tl.load_prepared(results))
        >>> fitted.summary.iterations, fitted.model.network.layers
        (50, (400, 25, 10))
    """
    # The check takes milliseconds, and `dvc repro -s train` would otherwise train without it.
    gradcheck(config, data).report.require_pass()
    warn_of_idle_keys(config.train, "train.")
    with Watcher(config, data, live) if live else nullcontext() as watch:
        scored = fit_with_checkpoints("Training", config, data, rows_for(config, data), watch)
        fitted = refit(config, data, scored)

    summary = fitted.summary
    kept = summary.best_iteration
    log.info(
        "Trained for %d iterations (%d evaluations, %.1f s); stop reason: %s%s",
        summary.iterations,
        summary.evaluations,
        summary.seconds,
        summary.stop_reason,
        f"; kept iteration {kept}" if kept < summary.iterations else "",
    )
    return fitted
