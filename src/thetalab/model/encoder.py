"""All of a model but its networks: how raw rows become inputs, and labels become targets."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from thetalab.base.arrays import (
    Array,
    ImageLayout,
    Matrix,
    as_counts,
    dense,
    first_where,
    is_sparse,
)
from thetalab.base.errors import InputError
from thetalab.data.columns import Role, features
from thetalab.data.dataset import Dataset
from thetalab.data.drift import summarised
from thetalab.data.schema import Schema
from thetalab.features import Feature, Step, StepOptions, restore
from thetalab.features.columns import TargetMeans, used_codes
from thetalab.features.scaling import Bins, Robust, Scale
from thetalab.features.steps import STEPS, apply_steps, dense_if_needed, features_after, fit_steps
from thetalab.network.examples import Examples
from thetalab.tasks.task import TASKS, Task, TaskOptions
from thetalab.training.options import InputLayout

SAMPLE = 50_000  # training rows of a mixed table that preprocessing is fitted on
HUGE = 1e150  # the square of a larger number may overflow
FOLDS = 10  # for target encoding: with fewer, training's means rest on fewer rows than later ones
# The fraction of the training rows whose subject is hidden from the network. More would serve new
# subjects better, and known ones worse.
HIDDEN = 0.5
DIGITS = tuple("0123456789")


@dataclass(frozen=True, kw_only=True)
class EncoderOptions(TaskOptions, StepOptions):
    pass


@dataclass(frozen=True, eq=False)
class Encoder:
    """The raw features that a model expects, its preprocessing, and what its outputs mean."""

    schema: Schema = field(repr=False)
    steps: tuple[Step, ...] = field(repr=False)
    task: Task = field(repr=False)

    @staticmethod
    def fit(dataset: Dataset, rows: Array, options: EncoderOptions) -> "Encoder":
        """Fit the preprocessing on these rows alone. The classes come from all the labels."""
        y = np.asarray(dataset.y)[: dataset.parts["main"].stop]
        if np.all(y == y[0]):
            raise InputError(
                f"every label is {y[0]}, so there is nothing to learn. Check data.label_column"
            )
        task = TASKS[dataset.task].fit(dataset, rows, options)
        target_encoding = TargetMeans.of(dataset, rows, lambda: _targets(task, dataset, rows))
        is_mixed = any(c.missing or c.role is not Role.number for c in features(dataset.columns))
        sample = rows
        if is_mixed and len(rows) > SAMPLE:
            sample = np.sort(np.random.default_rng(0).choice(rows, SAMPLE, replace=False))
        X = dense_if_needed(dataset.X, options)[sample]
        schema = Schema.of(dataset, X)
        if X.dtype == float and (place := first_where(dataset.X, lambda x: np.abs(x) > HUGE)):
            row, column = place
            raise _too_large(dataset.X, row, features_after((), schema)[column], dataset.lines)
        steps = fit_steps(X, schema, options, target_encoding)
        return Encoder(_schema_to_store(schema, steps, dataset.X, rows), steps, task)

    def examples(self, dataset: Dataset, rows: Array, dtype: DTypeLike) -> Examples:
        """Encode those rows as the network is scored on them."""
        X = self.inputs(dataset.X, dtype, rows, dataset.lines)
        weights = None if dataset.weights is None else as_counts(dataset.weights[rows])
        return Examples(X, _targets(self.task, dataset, rows), weights)

    def training_examples(self, dataset: Dataset, rows: Array, dtype: DTypeLike) -> Examples:
        """Encode those rows as the network is trained on them.

        Target encoding is cross-fitted: no row's inputs have seen its own label, as no new row's
        will have.
        """
        shown = _with_hidden_subjects(dataset)
        examples = self.examples(shown, rows, dtype)
        if self.steps and isinstance(self.steps[0], TargetMeans):
            folds = np.random.default_rng([0, 0, 5]).permutation(len(rows)) % FOLDS
            for fold in range(FOLDS):
                inside = folds == fold
                means = self.steps[0].refitted(dataset, rows[~inside], examples.Y[~inside])
                steps = means, *self.steps[1:]
                examples.X[inside] = apply_steps(steps, shown.X, dtype, rows[inside])
        return examples

    def inputs(
        self, X: Matrix, dtype: DTypeLike, rows: Array | None = None, lines: Array | None = None
    ) -> Matrix:
        """Turn raw features X, or some of its `rows`, into the network's inputs.

        `lines` gives each row's place in its file, for an error message.
        """
        inputs = apply_steps(self.steps, X, dtype, rows)
        if place := first_where(inputs, lambda values: ~np.isfinite(values)):
            row, column = place
            raise _too_large(X, row if rows is None else rows[row], self.features[column], lines)
        return inputs

    def describe(self) -> str:
        """Say what the preprocessing does."""
        return "; ".join(filter(None, (step.describe() for step in self.steps)))

    @cached_property
    def features(self) -> Sequence[Feature]:
        """What each of the network's inputs is."""
        return features_after(self.steps, self.schema)

    @property
    def image(self) -> ImageLayout | None:
        """The layout of the inputs, if they are still an image after preprocessing."""
        is_kept = all(step.only_moves_pixels or isinstance(step, Scale) for step in self.steps)
        return self.schema.image if is_kept else None

    def images(self, X: Matrix) -> Array:
        """Turn rows of raw pixels into images of 0 to 1, deskewed if the model deskews."""
        assert self.schema.image
        moving = [step for step in self.steps if step.only_moves_pixels]
        X = apply_steps(moving, dense(X, "a picture"), float)
        return self.schema.image.to_images((X / self.schema.white).clip(0, 1))

    def layout(self, dtype: DTypeLike) -> InputLayout:
        """Tell training which inputs need special treatment.

        Images can be augmented, and digits generated. Robust scaling's unclipped copies and the
        quantile bins, which come last among the inputs, matter to the linear path.
        """
        one_scale = all(step.method == "pixels" for step in self.steps if isinstance(step, Scale))
        image = self.image if one_scale else None
        is_square = image is not None and image.height == image.width
        are_digits = is_square and self.schema.like_mnist and sorted(self.task.names) == [*DIGITS]
        bins = sum(len(step.features) for step in self.steps if isinstance(step, Bins))
        unclipped = sum(len(step.numbers) for step in self.steps if isinstance(step, Robust))
        end = len(self.features) - bins
        encode = partial(self._encode_digits, dtype) if are_digits else None
        return InputLayout(image, encode, unclipped=range(end - unclipped, end), bins=bins)

    def _encode_digits(self, dtype: DTypeLike, images: Array, digits: Array) -> tuple[Array, Array]:
        """Make inputs and targets of generated digits."""
        assert self.schema.image
        X = self.schema.image.to_rows(images) * self.schema.white
        units = np.array([self.task.names.index(digit) for digit in DIGITS])
        return self.inputs(X, dtype), self.task.targets(units[digits])

    def store(self, arrays: dict[str, Array]) -> dict[str, Any]:
        """Describe it as JSON, and add its arrays to `arrays`."""
        return {
            "schema": asdict(self.schema),
            "steps": [step.store(f"step{i}.", arrays) for i, step in enumerate(self.steps, 1)],
            "task": self.task.store("task.", arrays),
        }

    @staticmethod
    def restore(plain: dict[str, Any], arrays: Mapping[str, Array]) -> "Encoder":
        """Undo `store`."""
        steps = (restore(STEPS, s, f"step{i}.", arrays) for i, s in enumerate(plain["steps"], 1))
        task = restore(TASKS.values(), plain["task"], "task.", arrays)
        return Encoder(Schema.from_plain(plain["schema"]), tuple(steps), task)


def _with_hidden_subjects(dataset: Dataset) -> Dataset:
    """Make the subject unknown in some rows, so that the network learns to answer for new ones."""
    subjects = [j for j, column in enumerate(features(dataset.columns)) if column.subject]
    if not subjects:
        return dataset
    X = np.array(dataset.X)
    is_hidden = np.random.default_rng([0, 0, 6]).random(len(X)) < HIDDEN
    X[is_hidden, subjects[0]] = -1
    return replace(dataset, X=X)


def _targets(task: Task, dataset: Dataset, rows: Array) -> Array:
    return task.targets(task.encode(np.asarray(dataset.y)[rows]))


def _schema_to_store(schema: Schema, steps: Sequence[Step], X: Matrix, rows: Array) -> Schema:
    """Summarise each column's training rows, and blank the categories that no step uses.

    A model is shared more widely than its data, so it names no value that it does not need.
    """
    columns = {column.position: column for column in schema.columns}
    for j, column in enumerate(() if is_sparse(X) else features(schema.columns)):
        used = used_codes(steps, j)
        names = tuple(name if k in used else "" for k, name in enumerate(column.categories))
        columns[column.position] = summarised(replace(column, categories=names), X[rows, j])
    return replace(schema, columns=tuple(columns.values()))


def _too_large(X: Matrix, row: int, feature: Feature, lines: Array | None) -> InputError:
    place = f"example {row + 1}" if lines is None else f"row {lines[row]}"
    return InputError(
        f"{place} has {X[row, feature.source]:g} for {feature.name}, which is too large to "
        "compute with. If it stands for a missing value, leave the cell empty"
    )
