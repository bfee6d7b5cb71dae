"""`fit`: a model's steps, task and networks, from given rows. Runs, folds and refits all use it."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.base.files import csv_text, locate, read_json, write_arrays, write_json, write_text
from thetalab.config.schema import Config
from thetalab.model.encoder import Encoder
from thetalab.model.initial import starting_point
from thetalab.model.model import Model, load_model
from thetalab.model.scoring import answers_of
from thetalab.network.examples import Examples, class_factors
from thetalab.network.objective import Network
from thetalab.network.parameters import roll
from thetalab.runs.folder import SNAPSHOT_AT, RunFolder
from thetalab.runs.prepared import Prepared
from thetalab.tasks.metrics import Answers, tuned_threshold
from thetalab.tasks.task import Classification
from thetalab.training.checks import check_memory
from thetalab.training.optimizers import check_together
from thetalab.training.train import Iteration, Training

SNAPSHOT_UNITS = 100
SPARE_SHARE = 0.2  # of the training rows, held out where validation rows are needed and none are

State = Mapping[str, Any]
"""Numbers and arrays, from which a training carries on exactly."""


class Rows(NamedTuple):
    """To learn from, and to watch and tune on. They are numbered as the data set's are."""

    train: Array
    validation: Array


@dataclass
class Progress:
    """A training so far."""

    training: Training
    times: list[float] = field(default_factory=list)
    """When each iteration ended."""
    seconds: float = 0.0
    snapshots: dict[str, Array] = field(default_factory=dict)
    """The first layer's Θ at a few iterations."""

    def curves(self) -> dict[str, list[float]]:
        costs, validation_costs = self.training.costs, self.training.validation_costs
        return {"cost": [*costs], "validation_cost": [*validation_costs], "time": [*self.times]}

    def state(self) -> State:
        own = {"seconds": self.seconds, "times": self.times}
        return self.training.state() | self.snapshots | own

    def restore(self, state: State) -> None:
        self.training.restore(state)
        self.snapshots = {k: v for k, v in state.items() if k.startswith("iteration_")}
        self.seconds, self.times = float(state["seconds"]), np.array(state["times"]).tolist()


@dataclass(frozen=True)
class Fitted:
    model: Model
    summary: dict[str, Any]
    """What training.json says."""
    curves: dict[str, list[float]]
    snapshots: dict[str, Array]
    state: State | None = None

    def save(self, folder: RunFolder) -> None:
        write_costs(folder.costs, self.curves)
        write_json(folder.training, self.summary)
        write_arrays(folder / "snapshots.npz", self.snapshots)
        self.model.save(folder.model)

    @staticmethod
    def load(folder: RunFolder) -> "Fitted":
        with np.load(folder / "snapshots.npz") as snapshots:
            rest = read_json(folder.training), folder.curves(), dict(snapshots)
        return Fitted(load_model(folder.model), *rest)


def write_costs(path: Path, curves: Mapping[str, list[float]]) -> None:
    names = ["cost", "validation_cost"] if curves["validation_cost"] else ["cost"]
    rows = ((i, *row) for i, row in zip(count(1), zip_longest(*(curves[name] for name in names))))
    write_text(path, csv_text([("iteration", *names), *rows]))


def fit(
    config: Config,
    data: Prepared,
    rows: Rows,
    state: State | None = None,
    watch: Callable[[Progress], None] = lambda progress: None,
) -> Fitted:
    """It carries on from any `state`, and calls `watch` after each iteration."""
    options, dataset, weights = config.train, data.dataset, config.train.initial_weights
    encoder = data.encoder(config, None if weights else rows.train)  # weights come with their steps
    network = network_for(config, encoder)
    initial = starting_point(locate(weights), network, encoder) if weights else None
    examples = encoder.training_examples(dataset, rows.train, options.dtype)
    factors = class_factors(examples, encoder.task.class_weights(options.class_weight))
    examples, validation, layout = examples.reweighted(factors), None, encoder.layout(options.dtype)
    if len(rows.validation):
        validation = encoder.examples(dataset, rows.validation, options.dtype).reweighted(factors)
    if options.early_stopping and options.holdout:
        held_out = data.splits.holdouts(rows.train, options.holdout, options.seed, options.members)
        layout = replace(layout, held_out=held_out)

    began = time.perf_counter()
    progress = Progress(Training(network, examples, validation, options, initial, layout))
    if state:
        progress.restore(state)
        began = time.perf_counter() - progress.seconds

    def callback(step: Iteration) -> None:
        progress.seconds = time.perf_counter() - began
        progress.times.append(round(time.time(), 3))
        if step.iteration in SNAPSHOT_AT:
            theta = roll(np.atleast_2d(step.params)[0], network.layers)[0]
            progress.snapshots[f"iteration_{step.iteration:04}"] = theta[:SNAPSHOT_UNITS].copy()
        watch(progress)

    result, task = progress.training.run(options.max_iter, callback), encoder.task
    if factors is not None and factors.all() and isinstance(task, Classification):
        task = replace(task, factors=tuple(factors.tolist()))
    networks = tuple(tuple(roll(flat, network.layers)) for flat in result.members)
    model = Model(encoder.schema, encoder.steps, task, network, networks, parameters_of(config))
    if dataset.is_table:
        model = replace(model, average=np.ravel(examples.X.mean(axis=0, dtype=float)))
    threshold = threshold_for(config, encoder)
    model = _with_threshold(model, threshold, examples, validation, layout.held_out)
    summary = {name: getattr(result, name) for name in ("best_iteration", "best_iterations")}
    summary |= {"iterations": len(result.costs), "evaluations": result.evaluations}
    summary |= {"stop_reason": result.stop_reason, "seconds": round(progress.seconds, 3)}
    summary |= {"rows": len(rows.train), "times": progress.times}
    return Fitted(model, summary, progress.curves(), progress.snapshots, progress.state())


def parameters_of(config: Config) -> dict[str, Any]:
    """The keys that decide a model, given its data."""
    values = config.flat("model", "train")
    del values["train.checkpoint_seconds"]
    return values


def network_for(config: Config, encoder: Encoder) -> Network:
    """Whatever can be refused without training is refused here."""
    model, task = config.model, encoder.task
    layers = (len(encoder.features), *(model.hidden if model.kind == "network" else ()), task.units)
    check_together(config.train, "train.")
    check_memory(layers, config.train)
    task.class_weights(config.train.class_weight)
    if model.threshold is not None:
        if not isinstance(task, Classification) or task.units != 2:
            raise InputError(f"model.threshold is for two classes, not for {task.describe()}")
        last = task.labels.index(max(task.labels))
        is_uneven = isinstance(model.threshold, float) and model.threshold != 0.5
        if is_uneven and not config.data.positive and task.positive != last:
            raise InputError(
                f"model.threshold={model.threshold} may be the probability of "
                f"'{task.names[task.positive]}', the rarer class, or of '{task.names[last]}', "
                "which sorts last. Name the class with data.positive"
            )
    return Network(layers, model.activation, task.output(model.output))


def threshold_for(config: Config, encoder: Encoder) -> float | str | None:
    """The likelier of two classes is next to never the rare one, so there it is tuned unasked."""
    is_needed = encoder.task.is_rare and encoder.task.units == 2 and not config.train.class_weight
    return config.model.threshold or ("f1" if is_needed else None)


def _with_threshold(
    model: Model, threshold: Any, examples: Examples, validation: Examples | None, held_out: Any
) -> Model:
    """It is tuned on the validation rows, and on what each member held out of its training."""
    if threshold is None or not isinstance(model.task, Classification):
        return model
    if isinstance(threshold, str):
        members = (replace(model, networks=(thetas,)) for thetas in model.networks)
        pairs = [(one, examples.take(rows)) for one, rows in zip(members, held_out, strict=False)]
        pairs += [(model, validation)] if validation else []
        parts = [answers_of(one, part, examples.Y, np.empty(0, int)) for one, part in pairs]
        if not parts or not np.ptp((answers := Answers.joined(parts)).actual):
            return model
        threshold = tuned_threshold(threshold, answers)
    return replace(model, task=replace(model.task, threshold=threshold))


def rows_for(config: Config, data: Prepared, need_validation: bool = False) -> Rows:
    """A run's rows. Where validation rows are needed and the data has none, some are spared."""
    train, validation, options = data.splits.train, data.splits.validation, config.train
    is_tuned = isinstance(threshold_for(config, data.encoder(config)), str)
    need_validation |= is_tuned and not (options.early_stopping and options.holdout)
    if need_validation and not len(validation):
        train, validation = data.splits.hold_out(train, SPARE_SHARE, config.data.seed)
    return Rows(data.splits.fraction(train, options.fraction, options.seed), validation)
