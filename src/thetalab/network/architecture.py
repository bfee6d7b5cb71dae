"""A network without its weights: the layer sizes, and what the units compute."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from thetalab.network.activations import ACTIVATIONS
from thetalab.network.examples import Examples
from thetalab.network.objective import Objective
from thetalab.network.parameters import Array, count, random_parameters

COURSE_EPSILON = 0.12


@dataclass(frozen=True)
class Network:
    layers: tuple[int, ...]
    activation: str
    output: str

    def objective(self, examples: Examples, l2: float, dtype: str) -> Objective:
        return Objective(
            examples.X,
            examples.Y,
            self.layers,
            l2,
            dtype,
            activation=self.activation,
            output=self.output,
            sample_weight=examples.weights,
        )

    def initial_parameters(self, epsilon: float | str | None, seed: int) -> Array:
        if len(self.layers) == 2:  # no hidden units to tell apart
            return np.zeros(count(self.layers))
        if epsilon is None and self.activation == "sigmoid":
            epsilon = COURSE_EPSILON
        rule = ACTIVATIONS[self.activation].epsilon
        epsilons = [
            epsilon if isinstance(epsilon, float) else rule(*pair) for pair in pairwise(self.layers)
        ]
        return random_parameters(self.layers, epsilons, seed)
