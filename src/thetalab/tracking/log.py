"""Logging a record. Any step can be repeated, so a run that was cut short is simply finished.

A name or a description that a user has changed in the UI stays so.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, repeat
from pathlib import Path

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag

from thetalab.base.files import digest
from thetalab.tracking.record import BEST, EXPERIMENT, KEY_TAG, LOGGED_TAG, PARENT_TAG, RUN, Record
from thetalab.tracking.store import Store
from thetalab.tracking.views import VERDICT_TAG, leaders_key, leaders_view

MAX_TEXT = 5000  # of a param or tag
UNFINISHED = ("RUNNING", "KILLED")
NUMBER_TAG, OUR_NAME_TAG, STAR = "thetalab.number", "thetalab.name", "★ "
DESCRIPTION_TAG, OUR_DESCRIPTION_TAG = "mlflow.note.content", "thetalab.description"


def log_record(store: Store, record: Record, artifacts: Path | None) -> None:
    run, watched = store.find(record.key), store.find(record.continues)
    if run and watched:  # it came to the same results as an earlier run
        store.client.delete_run(watched.info.run_id)
    if run and record.parent_key and record.status in UNFINISHED and run.info.status == "FINISHED":
        return  # a trial that is trained again, after its cache was cleaned
    run = run or watched or _new_run(store, record)
    client, run_id, had = store.client, run.info.run_id, run.data
    is_logged = (had.tags.get(LOGGED_TAG), run.info.status) == (record.revision, record.status)
    _rename(store, run, _name(record, had.tags), had.tags.get(VERDICT_TAG))
    tags = {} if is_logged else record.tags | {KEY_TAG: record.key} | _description(run, record)
    if parent := store.find(record.parent_key):  # a new one, if the first was deleted
        tags[PARENT_TAG] = parent.info.run_id
    try:
        client.log_batch(  # even a logged trial may have news: a wider sweep has more axes
            run_id,
            list(_new_metrics(run, record)),
            [Param(k, v[:MAX_TEXT]) for k, v in record.params.items() if k not in had.params],
            [RunTag(k, v[:MAX_TEXT]) for k, v in tags.items() if had.tags.get(k) != v],
        )
        if not is_logged:
            _log_the_rest(store, run, record, artifacts)
    except BaseException:
        with suppress(Exception):
            store.check()
            client.set_terminated(run_id, "FINISHED" if is_logged else "KILLED")
        raise


def _log_the_rest(store: Store, run: Run, record: Record, artifacts: Path | None) -> None:
    client, run_id = store.client, run.info.run_id
    if "error" in run.data.tags.keys() - record.tags.keys():
        client.delete_tag(run_id, "error")
    if record.dataset and not (run.inputs and run.inputs.dataset_inputs):
        use = InputTag("mlflow.data.context", "training")
        client.log_inputs(run_id, [DatasetInput(Dataset(**record.dataset), [use])])
    if record.view:
        store.save_view(run_id, run.info.run_name, record.view)
    if leaders := [found.info.run_id for found in map(store.find, record.leaders) if found]:
        title = f"{run.info.run_name}: the best"
        store.save_view(leaders_key(run_id), title, leaders_view(record.view, leaders))
    if record.verdicts is not None:
        _judge_children(store, run_id, record.verdicts)
    if artifacts and artifacts.exists():
        client.log_artifacts(run_id, str(artifacts))
        if record.model:
            from thetalab.tracking.models import log_model

            log_model(store, run_id, artifacts / record.model, record.model_params or record.params)
    if record.status not in UNFINISHED:
        client.set_tag(run_id, LOGGED_TAG, record.revision)
    if record.status != "RUNNING":
        client.set_terminated(run_id, record.status, _milliseconds(_end(record)))
    elif run.info.status != "RUNNING":
        client.update_run(run_id, record.status)


def _new_run(store: Store, record: Record) -> Run:
    start = min([_end(record) - record.seconds, *record.times[:1]])
    tags = {NUMBER_TAG: str(store.next_number())} if record.numbered else {}
    tags |= {KEY_TAG: record.key, OUR_NAME_TAG: _name(record, tags)}
    tags |= {key: text[:MAX_TEXT] for key, text in record.tags.items()}
    name = tags[OUR_NAME_TAG]
    return store.client.create_run(store.experiment_id, _milliseconds(start), tags, name)


def _name(record: Record, tags: dict[str, str]) -> str:
    is_numbered = record.numbered and NUMBER_TAG in tags
    return (f"#{tags[NUMBER_TAG]} {record.name}" if is_numbered else record.name)[:200]


def _rename(store: Store, run: Run, name: str, verdict: str | None) -> None:
    shown, wanted = str(run.info.run_name), STAR + name if verdict == BEST else name
    if shown != wanted and shown.removeprefix(STAR) == run.data.tags.get(OUR_NAME_TAG):
        store.client.update_run(run.info.run_id, name=wanted)
        store.client.set_tag(run.info.run_id, OUR_NAME_TAG, name)


def _description(run: Run, record: Record) -> dict[str, str]:
    """The tags that give the run the record's description."""
    current = run.data.tags.get(DESCRIPTION_TAG)
    is_users = current and digest(current)[:16] != run.data.tags.get(OUR_DESCRIPTION_TAG)
    if is_users or not record.description:
        return {}
    text = record.description.replace(RUN, run.info.run_id)
    text = text.replace(EXPERIMENT, run.info.experiment_id)[:MAX_TEXT]
    return {DESCRIPTION_TAG: text, OUR_DESCRIPTION_TAG: digest(text)[:16]}


def _judge_children(store: Store, parent: str, verdicts: dict[str, str]) -> None:
    for run in store.runs(f"tags.`{PARENT_TAG}` = '{parent}'"):
        run_id, tags = run.info.run_id, run.data.tags
        verdict = verdicts.get(tags.get(KEY_TAG, ""))
        _rename(store, run, tags.get(OUR_NAME_TAG, ""), verdict)
        if verdict and verdict != tags.get(VERDICT_TAG):
            store.client.set_tag(run_id, VERDICT_TAG, verdict)
        elif not verdict and VERDICT_TAG in tags:
            store.client.delete_tag(run_id, VERDICT_TAG)


def _new_metrics(run: Run, record: Record) -> Iterator[Metric]:
    """A resumed training takes the same steps again, so the points that are there stay."""
    for name, value in record.metrics.items():
        if value is not None and math.isfinite(value) and run.data.metrics.get(name) != value:
            yield Metric(name, value, _milliseconds(record.time), 0)
    logged = {metric.key: metric.step for metric in run.data.to_proto().metrics}
    for name, curve in record.curves.items():
        points = zip(count(1), curve, record.times or repeat(record.time))
        for iteration, value, moment in points:
            if iteration > logged.get(name, 0) and math.isfinite(value):
                yield Metric(name, value, _milliseconds(moment), iteration)


def _end(record: Record) -> float:
    return record.times[-1] if record.times else record.time


def _milliseconds(seconds: float) -> int:
    return round(1000 * seconds)
