"""All of a model but its networks. Preparing the data decides it, and training leaves it alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from thetalab.base.arrays import Array, ImageLayout, Matrix, first_where
from thetalab.base.errors import InputError
from thetalab.base.parts import restore
from thetalab.data.schema import Schema
from thetalab.features.scale import Scale
from thetalab.features.step import Feature, Step
from thetalab.features.steps import STEPS, apply_steps, features_after
from thetalab.tasks.task import Task
from thetalab.tasks.tasks import TASKS


@dataclass(frozen=True, eq=False)
class Encoder:
    schema: Schema = field(repr=False)
    steps: tuple[Step, ...] = field(repr=False)
    task: Task = field(repr=False)

    def inputs(
        self,
        X: Matrix,
        dtype: DTypeLike,
        rows: Array | None = None,
        place: Callable[[int], str] = lambda i: f"example {i + 1}",
    ) -> Matrix:
        """The network's inputs for raw features X, or some of its rows. `place` names a row."""
        inputs = apply_steps(self.steps, X, dtype, rows)
        if found := first_where(inputs, lambda values: ~np.isfinite(values)):
            i, feature = found[0] if rows is None else rows[found[0]], self.features[found[1]]
            raise too_large(X, i, feature, place)
        return inputs

    @cached_property
    def features(self) -> Sequence[Feature]:
        """What each of those inputs is."""
        return features_after(self.steps, self.schema)

    @property
    def image(self) -> ImageLayout | None:
        """The inputs' layout, if the steps leave them an image. Those for tables do not."""
        kept = all(step.keeps_units or isinstance(step, Scale) for step in self.steps)
        return self.schema.image if kept else None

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


def too_large(X: Matrix, i: int, feature: Feature, place: Callable[[int], str]) -> InputError:
    return InputError(
        f"{place(i)} has {X[i, feature.source]:g} for {feature.name}, which is too large to "
        "compute with. If it stands for a missing value, leave the cell empty"
    )
