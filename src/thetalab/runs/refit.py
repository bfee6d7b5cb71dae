"""From the model that was scored to the model that is saved."""

from dataclasses import replace

import numpy as np

from thetalab.config.schema import Config
from thetalab.runs.checkpoints import fit_with_checkpoints
from thetalab.runs.fitted import Fitted
from thetalab.runs.fitting import Rows, rows_for, unseen_rows
from thetalab.runs.next_period import flagging_as_many
from thetalab.runs.prepared import Prepared
from thetalab.runs.threshold import threshold_for
from thetalab.tasks.task import Regression


def refit(config: Config, data: Prepared, scored: Fitted) -> Fitted:
    """Return the model to save: the scored one, or one trained again on the held-out rows too."""
    scored = _with_errors(scored, data)
    settings = _refit_config(config, data, scored)
    if settings is None:
        return scored
    rows = data.splits.refit_rows
    again = fit_with_checkpoints("Refitting", settings, data, Rows(rows, rows[:0]))
    model = replace(
        again.model,
        task=again.model.task.taught_by(scored.model.task),
        parameters=scored.model.parameters,
        scored=scored.model,
    )
    if data.splits.by_time and isinstance(threshold_for(config, model), str):
        held_out = np.setdiff1d(rows, rows_for(config, data).train)
        model = flagging_as_many(model, scored.model, data, held_out)
    return replace(
        scored,
        model=model,
        summary=replace(scored.summary, refitted=len(rows)),
        checkpoints=scored.checkpoints + again.checkpoints,
    )


def _with_errors(scored: Fitted, data: Prepared) -> Fitted:
    """Give a regression its errors on the held-out rows, for `predict --interval`."""
    model = scored.model
    if not isinstance(model.task, Regression):
        return scored
    rows = unseen_rows(model, data, np.union1d(data.splits.validation, data.splits.test))
    if not len(rows):
        return scored
    examples = model.examples(data.dataset, rows, model.dtype)
    errors = np.abs(model.logits(examples.X) - examples.Y)
    task = replace(model.task, errors=np.sort(errors.ravel()))
    return replace(scored, model=replace(model, task=task))


def _refit_config(config: Config, data: Prepared, scored: Fitted) -> Config | None:
    """Return the settings of the refit, or None if there is to be none."""
    train = config.train
    is_usual = data.dataset.is_table and train.fraction == 1
    is_wanted = is_usual if train.refit == "auto" else train.refit
    if not (is_wanted and train.max_iter) or len(data.splits.refit_rows) == scored.summary.rows:
        return None
    values = config.as_written() | {"model.threshold": None}
    if train.early_stopping:  # make as many iterations as early stopping chose
        iterations = round(np.mean(scored.summary.best_iterations))
        values |= {"train.early_stopping": False, "train.holdout": 0, "train.max_iter": iterations}
    return Config.of(values)
