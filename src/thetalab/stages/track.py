"""The track stage: a folder of results, as one run in MLflow."""

from collections.abc import Mapping
from dataclasses import replace

from thetalab.base.digests import digest
from thetalab.base.errors import InputError, log
from thetalab.base.files import read_json
from thetalab.config.schema import Config
from thetalab.report.sections import report_of
from thetalab.runs import records
from thetalab.runs.fitted import load_fitted
from thetalab.runs.folder import PICTURES, RunFolder
from thetalab.runs.gradcheck import gradcheck_lineage
from thetalab.runs.lineage import REPRO, Lineage
from thetalab.runs.prepared import Prepared
from thetalab.runs.provenance import Provenance
from thetalab.tracking import views
from thetalab.tracking.links import run_page, shown_link
from thetalab.tracking.outbox import Outbox
from thetalab.tracking.record import EXPERIMENT, RUN, Record


def track(
    config: Config, data: Prepared, results: RunFolder, metrics: Mapping[str, float] | None = None
) -> str:
    """Log the results to MLflow as one run, unless that very run is there already.

    The results are read from disk, because DVC may have restored them from its cache. They are
    refused unless all of them were made from these settings and this data.

    Args:
        config: The settings, as `stage` gives them.
        data: The prepared data.
        results: The folder that the other stages wrote into.
        metrics: More numbers to log, such as those of your own stages.

    Returns:
        The run's key, which depends only on its settings and results.

    Example:
        >>> with tl.stage() as (config, results):
        ...     data = tl.load_prepared(results)
        ...     key = tl.track(config, data, results, metrics={"fairness": 0.98})
        ...     again = tl.track(config, data, results, metrics={"fairness": 0.98})
        >>> key == again  # so MLflow has one run
        True
    """
    _require_together(config, data, results)
    record = _record(config, data, results, dict(metrics or {}))
    outbox = Outbox()
    texts = {views.REPORT: report_of(results), results.config.name: config.yaml()}
    restore_sweep(outbox, results)
    outbox.send(record, results.shared() | records.charted_images(results) | texts)
    if ids := outbox.find(record.key):
        log.info("In MLflow: %s", shown_link(run_page(*ids, views.REPORT_TAB)))
    return record.key


def _require_together(config: Config, data: Prepared, results: RunFolder) -> None:
    """Refuse results that a partial command, such as `dvc repro -s train`, has left mismatched."""
    load_fitted(results).require_made_from(config, data)
    check = read_json(results / "gradcheck.json")
    Lineage(**check["made_from"]).require(gradcheck_lineage(config, data), "the gradient check")
    if not check["passed"]:
        raise InputError(f"the last gradient check failed. {REPRO}")
    origin = Provenance.read(results.path)
    if not origin or (origin.model, origin.digest) != (digest(results.model), data.about.digest):
        raise InputError(f"{results.metrics} holds the scores of an earlier model. {REPRO}")


def _record(
    config: Config, data: Prepared, results: RunFolder, more_metrics: dict[str, float]
) -> Record:
    """Describe the finished run. It continues the run that showed a long training, if any."""
    record = records.finished(records.started_alone(config, data.about), results)
    check = read_json(results / "gradcheck.json")
    gradient_metrics = {
        "gradcheck_passed": float(check["passed"]),
        "gradcheck_relative_difference": check["relative_difference"],
    }
    pictures = [path for name, path in results.shared().items() if name in PICTURES]
    files = [results.model, results.metrics, *pictures]
    pages = {"Its scores, curve and pictures": run_page(EXPERIMENT, RUN, views.REPORT_TAB)}
    return replace(
        record,
        key=digest(config.as_written(), data.about.digest, files, more_metrics),
        continues=record.key,
        metrics=records.numbers(more_metrics) | record.metrics | gradient_metrics,
        model=results.model.name,
        description=views.description(results.verdict(), pages),
    )


def restore_sweep(outbox: Outbox, results: RunFolder) -> None:
    """Log the sweep of the tune stage, if the store lacks it.

    DVC skips that stage when it has the results, even if the store is new. So the stage keeps a
    copy of each record, and the last of them is the sweep's own.
    """
    saved = sorted((results / "tune/records").glob("[0-9]*"))
    if saved and outbox.flush() and not outbox.find(Record.load(saved[-1]).key):
        for folder in saved:
            outbox.post_saved(folder)
