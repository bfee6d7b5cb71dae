"""train: fit the network, and write the model with its curves."""

import logging
from collections.abc import Callable
from contextlib import suppress

from thetalab.base.files import write_arrays
from thetalab.config.sections import Config
from thetalab.runs.cache import watched
from thetalab.runs.fitting import Fit, checkpoints_for, path_key, write_costs
from thetalab.runs.initial import initial_parameters
from thetalab.runs.prepared import Prepared, data_digest
from thetalab.runs.results import Results
from thetalab.runs.watching import watching
from thetalab.training.optimizers import warn_of_idle_keys
from thetalab.training.train import Iteration

log = logging.getLogger(__name__)


def train(
    config: Config, results: Results, show: Callable[[Iteration], None], *, tracked: bool = True
) -> None:
    """If it is to be `tracked`, a long training shows in MLflow while it runs."""
    warn_of_idle_keys(config.train, "train.")
    seen, data = watched(results.data), Prepared.load(results.data)
    initial = initial_parameters(config, data.plan)
    key = path_key(config, data_digest(results.data), initial)
    checkpoints = checkpoints_for(key, config.train.max_iter, seen)
    fit = Fit(config, data, initial, checkpoints)

    with watching(config, results, fit.curves, tracked) as watch:

        def on_step(step: Iteration, saved: bool) -> None:
            show(step)
            watch(step.iteration, saved)
            if saved:
                with suppress(OSError):  # a file that Excel holds must not end the training
                    write_costs(results.costs, fit.training.costs, fit.training.validation_costs)

        trained = fit.run(config.train.max_iter, on_step)
        fit.save_checkpoint()  # so that no later step's failure costs the training
        results.withdraw()
        trained.save(results)
        write_arrays(results.snapshots, fit.snapshots)
    results.when_done(checkpoints.discard)
    result = trained.result
    is_earlier = result.best_iteration < len(result.costs)
    kept = f"; kept iteration {result.best_iteration}" if is_earlier else ""
    log.info(
        "Trained for %d iterations (%d evaluations, %.1f s); stop reason: %s%s",
        *(len(result.costs), result.evaluations, trained.seconds, result.stop_reason, kept),
    )
