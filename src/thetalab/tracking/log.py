"""Logging a record. Any step can be repeated, so a run that was cut short is simply finished.

A name or a description that a user has changed in the UI is left as it is.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, repeat
from pathlib import Path

from mlflow import MlflowException
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from thetalab.base.digests import digest
from thetalab.tracking.record import (
    BEST,
    EXPERIMENT,
    KEY_TAG,
    MAX_TEXT,
    PARENT_TAG,
    RUN,
    Record,
)
from thetalab.tracking.store import Store
from thetalab.tracking.views import VERDICT_TAG, leaders_key, leaders_view

PICTURE_FOLDERS = ("figures", "best/figures", "images")
STAR = "★ "
NUMBER_TAG = "thetalab.number"
DESCRIPTION_TAG = "mlflow.note.content"
# What thetalab last wrote. If the run shows something else, a user has edited it.
OUR_NAME_TAG = "thetalab.name"
OUR_DESCRIPTION_TAG = "thetalab.description"


def log_record(store: Store, record: Record, artifacts: Path | None) -> None:
    """Make the record's run hold all that the record says. Create the run if there is none."""
    run = store.find(record.key)
    watched = store.find(record.continues)
    if run and watched:  # the watched training came to the same results as an earlier run
        store.client.delete_run(watched.info.run_id)
    tags = _tags(store, record)
    run = run or watched or _new_run(store, record, tags)
    run_id = store.run_ids[record.key] = run.info.run_id
    # The status is logged last, so a finished run is whole. Only a sweep's results can change.
    is_logged = run.info.status == "FINISHED" and not record.view
    if is_logged:  # but a wider sweep has more axes for its trials, and may be a new parent
        tags = {key: text for key, text in tags.items() if key == PARENT_TAG}
    else:
        tags |= _description(run, record)

    if record.parent_key or not is_logged:  # a later DVC experiment may have the same results
        _rename(store, run, _name(record, run.data.tags), run.data.tags.get(VERDICT_TAG))
    had = run.data
    try:
        store.client.log_batch(
            run_id,
            list(_new_metrics(run, record)),
            [Param(k, text[:MAX_TEXT]) for k, text in record.params.items() if k not in had.params],
            [RunTag(*tag) for tag in tags.items() - had.tags.items()],
        )
        if not is_logged:
            _log_the_rest(store, run, record, artifacts)
    except BaseException:
        with suppress(Exception):
            store.check()
            store.client.update_run(run_id, "FINISHED" if is_logged else "KILLED")
        raise


def _new_run(store: Store, record: Record, tags: dict[str, str]) -> Run:
    """Create the record's run, with these tags and with its name."""
    number = {NUMBER_TAG: str(store.next_number())} if record.numbered else {}
    name = _name(record, number)
    tags = tags | number | {OUR_NAME_TAG: name}
    return store.client.create_run(store.experiment_id, _milliseconds(record.start), tags, name)


def _tags(store: Store, record: Record) -> dict[str, str]:
    """Return the record's tags, and those by which its run is found."""
    tags = {key: text[:MAX_TEXT] for key, text in record.tags.items()}
    tags[KEY_TAG] = record.key
    if record.parent_key in store.run_ids:
        tags[PARENT_TAG] = store.run_ids[record.parent_key]
    elif parent := store.find(record.parent_key):
        tags[PARENT_TAG] = parent.info.run_id
    return tags


def _log_the_rest(store: Store, run: Run, record: Record, artifacts: Path | None) -> None:
    """Log the dataset, the views, the files and the model. The status comes last."""
    client = store.client
    run_id = run.info.run_id
    if "error" in run.data.tags.keys() - record.tags.keys():
        client.delete_tag(run_id, "error")
    if record.dataset and not (run.inputs and run.inputs.dataset_inputs):
        use = InputTag("mlflow.data.context", "training")
        client.log_inputs(run_id, [DatasetInput(Dataset(**record.dataset), [use])])
    if record.view:
        store.save_view(run_id, run.info.run_name, record.view)
    if record.verdicts is not None:
        children = _judge_children(store, run_id, record.verdicts)
        if leaders := [children[key] for key in record.leaders if key in children]:
            title = f"{run.info.run_name}: the best"
            store.save_view(leaders_key(run_id), title, leaders_view(record.view, leaders))
    is_sweep_again = record.view and run.info.end_time
    if artifacts and artifacts.exists():
        # The client's own method would first fetch the whole run again, only for this address.
        repository = get_artifact_repository(run.info.artifact_uri)
        # Another winner may lack some of the last one's pictures. A server may forbid deleting.
        for folder in PICTURE_FOLDERS if is_sweep_again else ():
            with suppress(MlflowException, OSError):
                repository.delete_artifacts(folder)
        repository.log_artifacts(str(artifacts))
        if record.model:
            from thetalab.tracking.models import log_model

            log_model(store, run_id, artifacts / record.model)
    if record.status == run.info.status:
        return
    if record.status == "RUNNING":
        client.update_run(run_id, record.status)
    else:
        # The days between two starts of a sweep are no part of its duration.
        end = run.info.end_time / 1000 + record.seconds if is_sweep_again else record.end
        client.set_terminated(run_id, record.status, _milliseconds(end))


def _name(record: Record, tags: dict[str, str]) -> str:
    """Return the record's name, after the number that these tags of its run hold."""
    is_numbered = record.numbered and NUMBER_TAG in tags
    name = f"#{tags[NUMBER_TAG]} {record.name}" if is_numbered else record.name
    return name[:200]


def _rename(store: Store, run: Run, name: str, verdict: str | None) -> None:
    """Give the run this name, with a star if it won its sweep, unless a user has renamed it."""
    shown = str(run.info.run_name)
    wanted = STAR + name if verdict == BEST else name
    if shown != wanted and shown.removeprefix(STAR) == run.data.tags.get(OUR_NAME_TAG):
        store.client.update_run(run.info.run_id, name=wanted)
        store.client.set_tag(run.info.run_id, OUR_NAME_TAG, name)


def _description(run: Run, record: Record) -> dict[str, str]:
    """Return the tags that give the run the record's description, unless a user has edited it."""
    current = run.data.tags.get(DESCRIPTION_TAG)
    is_edited = current and digest(current)[:16] != run.data.tags.get(OUR_DESCRIPTION_TAG)
    if is_edited or not record.description:
        return {}
    text = record.description.replace(RUN, run.info.run_id)
    text = text.replace(EXPERIMENT, run.info.experiment_id)[:MAX_TEXT]
    return {DESCRIPTION_TAG: text, OUR_DESCRIPTION_TAG: digest(text)[:16]}


def _judge_children(store: Store, parent: str, verdicts: dict[str, str]) -> dict[str, str]:
    """Give each of a sweep's trials its new verdict, or none. Return their runs' ids by key."""
    ids = {}
    for run in store.runs(f"tags.`{PARENT_TAG}` = '{parent}'"):
        tags = run.data.tags
        key = tags.get(KEY_TAG, "")
        ids[key] = run.info.run_id
        verdict = verdicts.get(key)
        _rename(store, run, tags.get(OUR_NAME_TAG, ""), verdict)
        if verdict and verdict != tags.get(VERDICT_TAG):
            store.client.set_tag(ids[key], VERDICT_TAG, verdict)
        elif not verdict and VERDICT_TAG in tags:
            store.client.delete_tag(ids[key], VERDICT_TAG)
    return ids


def _new_metrics(run: Run, record: Record) -> Iterator[Metric]:
    """Yield the scores that have changed, and the points by which the curves have grown."""
    for name, value in record.metrics.items():
        if value is not None and math.isfinite(value) and run.data.metrics.get(name) != value:
            yield Metric(name, value, _milliseconds(record.time), 0)
    last_steps = {metric.key: metric.step for metric in run.data.to_proto().metrics}
    for name, curve in record.curves.items():
        points = zip(count(1), curve, record.times or repeat(record.time))
        for iteration, value, moment in points:
            if iteration > last_steps.get(name, 0) and math.isfinite(value):
                yield Metric(name, value, _milliseconds(moment), iteration)


def _milliseconds(seconds: float) -> int:
    return round(1000 * seconds)
