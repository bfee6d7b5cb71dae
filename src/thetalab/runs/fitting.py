"""Fitting a model to given rows: its preprocessing, its networks and its threshold.

A run, a fold of a sweep and a refit all use `fit_rows`.
"""

from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.config.schema import Config, Flat
from thetalab.data.fingerprint import Fingerprint
from thetalab.model.encoder import Encoder
from thetalab.model.initial import starting_point
from thetalab.model.model import Model
from thetalab.network.activations import ACTIVATIONS
from thetalab.network.examples import Examples, class_factors
from thetalab.network.objective import Network
from thetalab.network.parameters import roll
from thetalab.runs.fitted import Fitted, State, TrainingSummary, training_lineage
from thetalab.runs.next_period import recalibrated
from thetalab.runs.prepared import Prepared
from thetalab.runs.progress import Progress, Watch
from thetalab.runs.provenance import weights_files
from thetalab.runs.threshold import member_holdouts, threshold_for, with_threshold
from thetalab.tasks.task import Classification
from thetalab.training import distortions
from thetalab.training.memory import check_memory
from thetalab.training.optimizers import check_together
from thetalab.training.options import InputLayout
from thetalab.training.train import Training

HELD_OUT_FRACTION = 0.2  # of the training rows, held out if validation rows are needed and missing


class Rows(NamedTuple):
    """The numbers of the rows to learn from, and of those to watch and tune on."""

    train: Array
    validation: Array


def fit_rows(
    config: Config,
    data: Prepared,
    rows: Rows,
    state: State | None = None,
    watch: Watch | None = None,
) -> Fitted:
    """Fit a model to these rows. It carries on from `state`, and calls `watch` as it goes."""
    options = config.train
    # Initial weights were trained on inputs that were scaled by the whole training split.
    encoder = data.encoder(config, None if options.initial_weights else rows.train)
    network = network_for(config, encoder)
    initial, fingerprint = _start(config, data, rows, encoder, network)
    examples, validation, class_weights = _examples(config, data, encoder, rows)
    layout = _layout(config, data, encoder, rows)

    objective = network.objective(examples, options.l2, options.dtype)  # J and its gradient
    progress = Progress(Training(objective, validation, options, initial, layout))
    if state:
        progress.restore(state)
    result = progress.run(network, options.max_iter, watch)

    # Build the model. It keeps the classes' weights, so as to undo them in its probabilities.
    task = encoder.task
    if class_weights is not None and class_weights.all() and isinstance(task, Classification):
        task = replace(task, factors=tuple(class_weights.tolist()))
    networks = tuple(tuple(roll(flat, network.layers)) for flat in result.members)
    model = Model(encoder.schema, encoder.steps, task, network, networks, parameters_of(config))
    average = np.ravel(examples.X.mean(axis=0, dtype=float)) if data.dataset.is_table else None
    model = replace(model, average=average, fingerprint=fingerprint)

    # Tune its threshold. The members' holdouts lie within the training period, so they are scored
    # before the model is recalibrated for the next one.
    holdouts = member_holdouts(model, examples, layout.held_out)
    if data.splits.by_time and options.max_iter:
        model = recalibrated(model, data, rows.train)
    model = with_threshold(
        model, config, chain(holdouts, [(model, validation)] if validation else [])
    )

    summary = TrainingSummary(
        iterations=len(result.costs),
        evaluations=result.evaluations,
        best_iteration=result.best_iteration,
        best_iterations=list(result.best_iterations),
        stop_reason=result.stop_reason,
        seconds=round(progress.seconds, 3),
        times=progress.times,
        rows=len(rows.train),
    )
    made_from = training_lineage(config, data)
    return Fitted(
        model, summary, progress.curves(), progress.snapshots, made_from, progress.state()
    )


def _start(
    config: Config, data: Prepared, rows: Rows, encoder: Encoder, network: Network
) -> tuple[Array | None, Fingerprint]:
    """Return any initial weights, and a fingerprint of all rows that the model will have seen."""
    labels = data.splits.labels[rows.train]
    fingerprint = Fingerprint.of(data.dataset.X[rows.train], labels, encoder.schema)
    if not config.train.initial_weights:
        return None, fingerprint
    initial, seen_before = starting_point(weights_files(config)[0], network, encoder)
    return initial, fingerprint.joined(seen_before)


def _examples(
    config: Config, data: Prepared, encoder: Encoder, rows: Rows
) -> tuple[Examples, Examples | None, Array | None]:
    """Return the training and validation examples, weighted by class, and the classes' weights."""
    dtype = config.train.dtype
    examples = encoder.training_examples(data.dataset, rows.train, dtype)
    class_weights = class_factors(examples, encoder.task.class_weights(config.train.class_weight))
    validation = None
    if len(rows.validation):
        validation = encoder.examples(data.dataset, rows.validation, dtype)
        validation = validation.reweighted(class_weights)
    return examples.reweighted(class_weights), validation, class_weights


def _layout(config: Config, data: Prepared, encoder: Encoder, rows: Rows) -> InputLayout:
    """Describe the inputs to the training, with the rows that each member stops early on."""
    options = config.train
    layout = encoder.layout(options.dtype)
    if encoder.image and not layout.image and (keys := distortions.keys_in_use(options)):
        raise InputError(
            f"train.{keys[0]} moves pixels, so they must all be on one scale. "
            f"Set data.scaling=pixels, or turn train.{keys[0]} off"
        )
    if not (options.early_stopping and options.holdout):
        return layout
    # A regression holds out scattered times. Judged on a long stretch, a member would stop before
    # it had learnt the present level. Classes get their level from `recalibrated` instead.
    splits = data.splits if encoder.task.labels else replace(data.splits, kind="group")
    held_out = splits.holdouts(rows.train, options.holdout, options.seed, options.members)
    return replace(layout, held_out=held_out)


def parameters_of(config: Config) -> Flat:
    """Return the keys that a model stores: those that decide it, given its data."""
    values = config.flat("model", "train")
    del values["train.checkpoint_seconds"]
    return values


def network_for(config: Config, encoder: Encoder) -> Network:
    """Return the network that the settings describe. Settings that cannot work are refused."""
    model = config.model
    task = encoder.task
    hidden = model.hidden if model.kind == "network" else ()
    layers = (len(encoder.features), *hidden, task.units)
    ACTIVATIONS.named(model.activation, "model.activation")
    check_together(config.train, "train.")
    check_memory(layers, config.train)
    task.class_weights(config.train.class_weight)
    if model.threshold is not None and len(task.labels) != 2:
        raise InputError(f"model.threshold is for two classes, not for {task.describe()}")
    return Network(layers, model.activation, task.output(model.output))


def unseen_rows(model: Model, data: Prepared, rows: Array) -> Array:
    """Return those of the held-out rows that are no copies of rows that the model has seen."""
    return rows[~model.has_seen(data.dataset.X[rows])] if len(rows) else rows


def rows_for(config: Config, data: Prepared, need_validation: bool = False) -> Rows:
    """Return a run's rows. If it needs validation rows and has none, it holds some out."""
    options = config.train
    train = data.splits.train
    validation = data.splits.validation
    tunes_threshold = isinstance(threshold_for(config, data.encoder(config)), str)
    has_holdouts = options.early_stopping and options.holdout
    if (need_validation or (tunes_threshold and not has_holdouts)) and not len(validation):
        train, validation = data.splits.hold_out(train, HELD_OUT_FRACTION, config.data.seed)
    return Rows(data.splits.fraction(train, options.fraction, options.seed), validation)
