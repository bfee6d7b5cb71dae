"""`thetalab compare`: whether a new model is better than an old one."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from thetalab.base.errors import InputError, log
from thetalab.cli.console import A_MODEL, say
from thetalab.evaluation.comparison import FEWEST_ROWS, Comparison, Outcome, default_metric, judge
from thetalab.evaluation.pairing import held_out_rows, paired, rows_of_file
from thetalab.model.model import Model
from thetalab.runs.addresses import load_model
from thetalab.runs.stored import stored
from thetalab.tasks.metrics import ranking_metric

A_FILE = "a labelled table, or a folder of pictures, to score both models on"
A_METRIC = "the score to go by; default: accuracy, auc if a class is rare, or rmse"
EXAMPLES = """examples:
  thetalab compare models:/late@champion results
  thetalab compare last-month.npz results may.csv --metric log_loss

The exit status is 0 if NEW is better, 1 if it is not, and 2 for bad input."""


def compare_arguments(parser: ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add = parser.add_argument
    add("old", metavar="OLD", help=A_MODEL)
    add("new", metavar="NEW", help="the model that might replace it")
    add("file", nargs="?", type=Path, metavar="FILE", help=f"{A_FILE}; default: NEW's test split")
    add("--metric", metavar="M", help=A_METRIC)


def compare(arguments: Namespace) -> int:
    comparison = comparison_of(arguments.old, arguments.new, arguments.file, arguments.metric)
    say("\n".join(comparison.lines))
    return 0 if comparison.outcome is Outcome.better else 1


def comparison_of(
    old_address: str, new_address: str, file: Path | None, metric_name: str | None
) -> Comparison:
    """Compare two models on a file or, without one, on the new model's held-out rows."""
    old = load_model(old_address)
    new = load_model(new_address)
    task = new.task
    if old.task.kind != task.kind:
        raise InputError(
            f"{old_address} is for {old.task.kind} and {new_address} for {task.kind}, "
            "so they cannot be compared"
        )
    metric = ranking_metric(metric_name or default_metric(task), task.kind, task.units, "--metric")
    if file:
        rows = rows_of_file(old, new, file)
    else:
        for model, address in ((old, old_address), (new, new_address)):
            if model.fingerprint is None:
                raise InputError(
                    f"{address} has no record of its training rows, as models of earlier releases "
                    "have none. Name a FILE of labelled rows that neither model was trained on"
                )
        new = _before_refit(new, "new")
        with stored(new_address, with_data=True) as run:
            rows = held_out_rows(old, new, run.config, run.data())
            # Two runs on one table hold out the same rows, and both were then refitted on those.
            if old.scored and sum(~old.has_seen(rows.old_X)) < FEWEST_ROWS:
                old = _before_refit(old, "old")
                rows = held_out_rows(old, new, run.config, run.data())
    return judge(paired(old, new, rows), metric, are_labels_trusted=file is not None)


def _before_refit(model: Model, which: str) -> Model:
    """Return the model that its run scored, and say so if that is not the saved one."""
    if model.scored:
        log.info(f"Note: the {which} model is scored as it was before its refit on held-out rows")
    return model.scored or model
