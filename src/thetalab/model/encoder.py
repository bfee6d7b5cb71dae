"""All of a model but its networks: how raw rows become inputs, and labels become targets."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from thetalab.base.arrays import Array, ImageLayout, Matrix, dense, first_where, is_sparse
from thetalab.base.errors import InputError
from thetalab.data.columns import Role, features
from thetalab.data.dataset import Dataset
from thetalab.data.drift import summary
from thetalab.data.schema import Schema
from thetalab.features import Feature, Step, StepOptions, restore
from thetalab.features.columns import TargetMeans, used_codes
from thetalab.features.scaling import Bins, Robust, Scale
from thetalab.features.steps import STEPS, apply_steps, dense_if_needed, features_after, fit_steps
from thetalab.network.examples import Examples
from thetalab.tasks.task import TASKS, Task, TaskOptions
from thetalab.training.options import InputLayout

SAMPLE = 50_000  # training rows of a mixed table that the steps are fitted on; more change little
HUGE = 1e150  # the square of a larger number may overflow
CROSS_FITS = 10  # parts: with fewer, training's means rest on fewer rows than later ones do
DIGITS = tuple("0123456789")


@dataclass(frozen=True, kw_only=True)
class EncoderOptions(TaskOptions, StepOptions):
    pass


@dataclass(frozen=True, eq=False)
class Encoder:
    schema: Schema = field(repr=False)
    steps: tuple[Step, ...] = field(repr=False)
    task: Task = field(repr=False)

    @staticmethod
    def fit(dataset: Dataset, rows: Array, options: EncoderOptions) -> "Encoder":
        """It learns from these rows alone, except that the classes come from all the labels."""
        task = TASKS[dataset.task].fit(dataset, rows, options)
        first = TargetMeans.of(dataset, rows, lambda: _targets(task, dataset, rows))
        is_mixed = any(c.missing or c.role is not Role.number for c in features(dataset.columns))
        if is_mixed and len(rows) > SAMPLE:
            rows = np.sort(np.random.default_rng(0).choice(rows, SAMPLE, replace=False))
        X = dense_if_needed(dataset.X, options)[rows]
        schema = Schema.of(dataset, X)
        if X.dtype == float and (found := first_where(dataset.X, lambda x: np.abs(x) > HUGE)):
            feature = features_after((), schema)[found[1]]
            raise too_large(dataset.X, found[0], feature, dataset.lines)
        steps = fit_steps(X, schema, options, first)
        return Encoder(_to_be_stored(schema, steps, X), steps, task)

    def examples(self, dataset: Dataset, rows: Array, dtype: DTypeLike) -> Examples:
        """Those rows as the network is scored on them."""
        X = self.inputs(dataset.X, dtype, rows, dataset.lines)
        weights = None if dataset.weights is None else dataset.weights[rows]
        return Examples(X, _targets(self.task, dataset, rows), weights)

    def training_examples(self, dataset: Dataset, rows: Array, dtype: DTypeLike) -> Examples:
        """The same, but no row's target means have seen its own label, as no new row's will."""
        examples = self.examples(dataset, rows, dtype)
        if self.steps and isinstance(first := self.steps[0], TargetMeans):
            part = np.random.default_rng([0, 0, 5]).permutation(len(rows)) % CROSS_FITS
            for own in (part == k for k in range(CROSS_FITS)):
                steps = first.refitted(dataset.X, rows[~own], examples.Y[~own]), *self.steps[1:]
                examples.X[own] = apply_steps(steps, dataset.X, dtype, rows[own])
        return examples

    def inputs(
        self, X: Matrix, dtype: DTypeLike, rows: Array | None = None, lines: Array | None = None
    ) -> Matrix:
        """The network's inputs for raw features X, or some of its rows. `lines` are a table's."""
        inputs = apply_steps(self.steps, X, dtype, rows)
        if found := first_where(inputs, lambda values: ~np.isfinite(values)):
            i, feature = found[0] if rows is None else rows[found[0]], self.features[found[1]]
            raise too_large(X, i, feature, lines)
        return inputs

    def describe(self) -> str:
        return "; ".join(filter(None, (step.describe() for step in self.steps)))

    @cached_property
    def features(self) -> Sequence[Feature]:
        """What each of those inputs is."""
        return features_after(self.steps, self.schema)

    @property
    def image(self) -> ImageLayout | None:
        """The inputs' layout, if the steps leave them an image. Those for tables do not."""
        kept = all(step.keeps_units or isinstance(step, Scale) for step in self.steps)
        return self.schema.image if kept else None

    def images(self, X: Matrix) -> Array:
        """Rows of raw pixels as the network sees them, from 0 to 1: deskewed, if it deskews."""
        assert self.schema.image
        moving = [step for step in self.steps if step.keeps_units]
        X = apply_steps(moving, dense(X, "a picture"), float)
        return self.schema.image.to_images((X / self.schema.white).clip(0, 1))

    def layout(self, dtype: DTypeLike) -> InputLayout:
        """What training needs to know of the inputs."""
        one_scale = all(step.method == "pixels" for step in self.steps if isinstance(step, Scale))
        image = self.image if one_scale else None
        square = image is not None and image.height == image.width
        digits = square and self.schema.like_mnist and tuple(sorted(self.task.names)) == DIGITS
        ramps = sum(len(step.features) for step in self.steps if isinstance(step, Bins))
        tails = sum(len(step.numbers) for step in self.steps if isinstance(step, Robust))
        end = len(self.features) - ramps
        encode = partial(self._encode_digits, dtype) if digits else None
        return InputLayout(image, encode, tails=range(end - tails, end), ramps=ramps)

    def _encode_digits(self, dtype: DTypeLike, images: Array, digits: Array) -> tuple[Array, Array]:
        assert self.schema.image
        X = self.schema.image.to_rows(images) * self.schema.white
        units = np.array([self.task.names.index(digit) for digit in DIGITS])
        return self.inputs(X, dtype), self.task.targets(units[digits])

    def store(self, arrays: dict[str, Array]) -> dict[str, Any]:
        return {
            "schema": asdict(self.schema),
            "steps": [step.store(f"step{i}.", arrays) for i, step in enumerate(self.steps, 1)],
            "task": self.task.store("task.", arrays),
        }

    @staticmethod
    def restore(plain: dict[str, Any], arrays: Mapping[str, Array]) -> "Encoder":
        steps = (restore(STEPS, s, f"step{i}.", arrays) for i, s in enumerate(plain["steps"], 1))
        task = restore(TASKS.values(), plain["task"], "task.", arrays)
        return Encoder(Schema.from_plain(plain["schema"]), tuple(steps), task)


def _targets(task: Task, dataset: Dataset, rows: Array) -> Array:
    return task.targets(task.encode(np.asarray(dataset.y)[rows]))


def _to_be_stored(schema: Schema, steps: Sequence[Step], X: Matrix) -> Schema:
    """A model is shared more widely than its data, so it names only the values that it uses."""
    columns = {column.position: column for column in schema.columns}
    for j, column in enumerate(() if is_sparse(X) else features(schema.columns)):
        used = used_codes(steps, j)
        names = (name if k in used else "" for k, name in enumerate(column.categories))
        known = replace(column, categories=tuple(names))
        values = X[:: 1 + X.shape[0] // SAMPLE, j]
        columns[column.position] = replace(known, summary=summary(known, values))
    return replace(schema, columns=tuple(columns.values()))


def too_large(X: Matrix, i: int, feature: Feature, lines: Array | None) -> InputError:
    place = f"example {i + 1}" if lines is None else f"row {lines[i]}"
    return InputError(
        f"{place} has {X[i, feature.source]:g} for {feature.name}, which is too large to "
        "compute with. If it stands for a missing value, leave the cell empty"
    )
