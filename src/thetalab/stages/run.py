"""The stages in a row, without DVC. `thetalab run` and a sweep's winner both use this."""

from thetalab.config.schema import Config
from thetalab.evaluation.evaluate import Evaluation, evaluate
from thetalab.runs import cache
from thetalab.runs.fitted import Fitted
from thetalab.runs.folder import RunFolder
from thetalab.runs.gradcheck import gradcheck
from thetalab.runs.output import replacing_results
from thetalab.runs.prepared import Prepared
from thetalab.runs.training import fit


def run_stages(config: Config, data: Prepared, folder: RunFolder) -> Evaluation:
    """Check, train and evaluate. The folder's earlier results stay until the new ones are whole."""
    data.announce(config)
    gradcheck(config, data).require_pass()
    fitted = fit(config, data, live=folder)
    with replacing_results(folder, "run") as new:
        evaluation = save_run(config, data, fitted, new)
    cache.discard(*fitted.checkpoints)
    return evaluation


def save_run(config: Config, data: Prepared, fitted: Fitted, folder: RunFolder) -> Evaluation:
    """Evaluate a model, and write all the files that DVC's stages would write about it."""
    gradcheck(config, data).save(folder)
    fitted.save(folder, keep_checkpoints=True)
    evaluation = evaluate(config, data, fitted)
    evaluation.save(folder)
    return evaluation
