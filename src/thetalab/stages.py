"""The stages of a run. Each is `f(config, folder)`: it reads files there, and writes others."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from thetalab.base.errors import InputError, log
from thetalab.base.files import csv_text, digest, read_json, write_json, write_text
from thetalab.config.schema import Config
from thetalab.figures import run as figures
from thetalab.figures.scores import draw_bars
from thetalab.model.model import Model, load_model
from thetalab.model.scoring import permutation_importance
from thetalab.network.examples import Examples
from thetalab.runs import records
from thetalab.runs.fitting import Fitted, network_for, parameters_of, rows_for
from thetalab.runs.folder import PICTURES, RunFolder
from thetalab.runs.prepared import load_prepared, write_prepared
from thetalab.runs.provenance import Provenance
from thetalab.runs.scoring import linear_scores, score, verdict, write_per_class, write_predictions
from thetalab.runs.training import train_model, watching
from thetalab.tasks.metrics import Answers
from thetalab.tracking import views
from thetalab.tracking.address import run_page, shown_link
from thetalab.tracking.outbox import Outbox
from thetalab.tracking.record import EXPERIMENT, RUN, Record
from thetalab.training.checks import check_memory, check_training, require_pass
from thetalab.training.optimizers import warn_of_idle_keys


def prepare(config: Config, folder: RunFolder) -> None:
    """Read the data, and divide it."""
    write_prepared(config, folder.data)
    load_prepared(folder.data).announce(config)
    _draw_sample(config, folder)


def gradcheck(config: Config, folder: RunFolder) -> None:
    """The course's check, and a quick one of the configured network at its real size."""
    write_json(folder / "gradcheck.json", report := _gradient_report(config, folder))
    _require_pass(report)


def train(config: Config, folder: RunFolder) -> None:
    """Fit the model, and write it with its curves."""
    with _trained(config, folder) as fitted:
        fitted.save(folder)


def evaluate(config: Config, folder: RunFolder) -> dict[str, Answers]:
    """Score the model on each split, draw it, and say what the scores mean."""
    data, fitted = load_prepared(folder.data), Fitted.load(folder)
    model, rows = fitted.model.scored or fitted.model, rows_for(config, data)
    parts = {"train": rows.train, "validation": rows.validation, "test": data.splits.test}
    parts = {split: part for split, part in parts.items() if len(part)}
    scores, answers = score(model, config, data, parts, with_intervals=True)
    if data.dataset.is_table and config.model.kind == "network":
        linear = linear_scores(config, data, answers, parts)
        scores = {split: each | linear[split] for split, each in scores.items()}
    write_json(folder.metrics, scores)
    write_per_class(folder, model, answers)
    write_predictions(folder, model, data.dataset, parts, answers)
    write_text(folder / "verdict.txt", "\n".join(verdict(config, fitted, scores, answers)) + "\n")

    # Looking at mistakes shapes the next choice of settings, so the test split comes last.
    split = next(name for name in ("validation", "test", "train") if name in parts)
    figures.draw_training(folder.figures, fitted.model, fitted.curves, fitted.snapshots)
    figures.draw_answers(folder.figures, model, data.dataset, parts[split], answers[split], split)
    distortions = folder.figures / "diagnostics/distortions.png"
    figures.draw_distortions(distortions, model, data.dataset, rows.train, config.train)
    examples = model.examples(data.dataset, parts[split], config.train.dtype)
    _rank_columns(folder, model, examples, split)
    return answers


def track(config: Config, folder: RunFolder) -> None:
    """DVC may have brought the other stages' files back from its cache."""
    if digest(load_model(folder.model).parameters) != digest(parameters_of(config)):
        raise InputError(f"{folder.model} was trained with other settings: run `dvc repro`")
    _describe(config, folder)
    log_run(config, folder)


def log_run(config: Config, folder: RunFolder) -> None:
    """Log the results as one MLflow run, unless that very run is there already."""
    record, outbox = _record(config, folder), Outbox()
    if not (ids := outbox.receipt(record)):
        from thetalab.report.sections import report_of

        _restore_sweep(outbox, folder)
        report = {views.REPORT: report_of(folder)}
        outbox.send(record, folder.shared() | records.charted_images(folder) | report)
        if ids := outbox.find(record.key):
            outbox.keep_receipt(record, ids)
    if ids:
        log.info("In MLflow: %s", shown_link(run_page(*ids, views.REPORT_TAB)))


def all_but_track(config: Config, folder: RunFolder) -> dict[str, Answers]:
    """Without DVC, in a claimed folder. Its earlier results stay until there is a new model."""
    load_prepared(folder.data).announce(config)
    _require_pass(_gradient_report(config, folder))
    with _trained(config, folder) as fitted:
        return deliver(config, folder, fitted)


def deliver(config: Config, folder: RunFolder, fitted: Fitted) -> dict[str, Answers]:
    """All that the stages would write about this model."""
    with folder.replacing("run"):
        write_json(folder / "gradcheck.json", _gradient_report(config, folder))
        fitted.save(folder)
        _draw_sample(config, folder)
        answers = evaluate(config, folder)
        _describe(config, folder)
    return answers


def _draw_sample(config: Config, folder: RunFolder) -> None:
    data, path = load_prepared(folder.data), folder.figures / "sample.png"
    figures.draw_sample(path, data.encoder(config), data.dataset, data.splits.train)


def _gradient_report(config: Config, folder: RunFolder) -> dict[str, Any]:
    data = load_prepared(folder.data)
    network = network_for(config, data.encoder(config))
    check_memory(network.layers, config.train, data.dataset.X)  # first: a huge check is slow
    return check_training(network, config.train)


def _require_pass(report: dict[str, Any]) -> None:
    require_pass(report)
    log.info(
        "Gradient check passed: relative difference %.1e for the course's 3-5-3, %.1e for yours",
        *(report["relative_difference"], report["checks"]["configured"]["relative_difference"]),
    )


@contextmanager
def _trained(config: Config, folder: RunFolder) -> Iterator[Fitted]:
    """Its checkpoints stay until the model is safe."""
    warn_of_idle_keys(config.train, "train.")
    data = load_prepared(folder.data)
    with watching(config, data, folder) as watch:
        fitted, checkpoints = train_model(config, data, watch)
    done = fitted.summary
    is_earlier = done["best_iteration"] < done["iterations"]
    log.info(
        "Trained for %d iterations (%d evaluations, %.1f s); stop reason: %s%s",
        *(done[name] for name in ("iterations", "evaluations", "seconds", "stop_reason")),
        f"; kept iteration {done['best_iteration']}" if is_earlier else "",
    )
    yield fitted
    for checkpoint in checkpoints:
        checkpoint.discard()


def _rank_columns(folder: RunFolder, model: Model, examples: Examples, split: str) -> None:
    rises = {} if model.schema.image else permutation_importance(model, examples)
    ranked = sorted(rises.items(), key=lambda item: -item[1].mean())
    rows = [(name, rise.mean(), rise.std()) for name, rise in ranked]
    write_text(folder / "importance.csv", csv_text([("column", "importance", "std"), *rows]))
    if rises:
        title = f"How much each column matters, on the {split} split"
        label = f"rise in {model.task.loss} when the column is shuffled"
        draw_bars(folder.figures / "diagnostics/importance.png", rises, title, label)


def _describe(config: Config, folder: RunFolder) -> None:
    """origin.json goes first: it tells whether a config.yaml is the model's own."""
    data = read_json(folder.data / "dataset.json")
    made = Provenance.of(config, data, model=digest(folder.model))
    with folder.writing(["origin.json", "config.yaml"]):
        write_text(folder / "origin.json", made.text())
        write_text(folder.config, config.yaml())


def _record(config: Config, folder: RunFolder) -> Record:
    data, check = read_json(folder.data / "dataset.json"), read_json(folder / "gradcheck.json")
    record = records.finished(records.started_alone(config, data), folder)
    pictures = [path for name, path in folder.shared().items() if name in PICTURES]
    checked = {"gradcheck_passed": float(check["passed"])}
    checked |= {"gradcheck_relative_difference": check["relative_difference"]}
    pages = {"Its scores, curve and pictures": run_page(EXPERIMENT, RUN, views.REPORT_TAB)}
    return replace(
        record,
        key=digest(config.as_written(), data["digest"], folder.model, folder.metrics, pictures),
        continues=record.key,
        metrics=record.metrics | checked,
        model=folder.model.name,
        description=views.description(folder.verdict() or ["A run of thetalab."], pages),
    )


def _restore_sweep(outbox: Outbox, folder: RunFolder) -> None:
    """`tune` keeps its records, its own last, since DVC may skip it when the store is new."""
    saved = sorted((folder / "tune/records").glob("[0-9]*"))
    if saved and outbox.flush() and not outbox.find(Record.load(saved[-1]).key):
        for each in saved:
            outbox.post_saved(each)
