"""A network without its weights: the layer sizes, and what the units compute."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from thetalab.base.arrays import Array, Matrix
from thetalab.base.errors import InputError
from thetalab.network.activations import Units
from thetalab.network.backprop import forward
from thetalab.network.examples import Examples
from thetalab.network.objective import BLOCK_ROWS, Objective
from thetalab.network.parameters import count, shapes, unroll

COURSE_EPSILON = 0.12


@dataclass(frozen=True)
class Network:
    layers: tuple[int, ...]
    activation: str
    output: str

    def __post_init__(self) -> None:
        shapes(self.layers)
        Units.named(self.activation, self.output)

    @property
    def units(self) -> Units:
        return Units.named(self.activation, self.output)

    def objective(self, examples: Examples, l2: float, dtype: str) -> Objective:
        X, Y, weights = examples.X, examples.Y, examples.weights
        units = {"activation": self.activation, "output": self.output}
        return Objective(X, Y, self.layers, l2, dtype, sample_weight=weights, **units)

    @np.errstate(all="ignore")
    def values(self, thetas: Sequence[Array], X: Matrix, layer: int = -1) -> Array:
        """One layer's values for each row of X: by default the output logits."""
        values = np.empty((X.shape[0], self.layers[layer]), thetas[0].dtype)
        for start in range(0, len(values), BLOCK_ROWS):
            block = X[start : start + BLOCK_ROWS].astype(values.dtype, copy=False)
            values[start : start + BLOCK_ROWS] = forward(thetas, block, self.units.g)[layer]
        if not np.isfinite(values).all():
            raise InputError(f"the features are too large for a {values.dtype} network")
        return values

    def costs(self, z: Array, Y: Array) -> Array:
        """Each example's cost, from its output logits."""
        return self.units.output(z, Y.astype(z.dtype))[1]

    def initial_parameters(self, epsilon: float | str | None, seed: int) -> Array:
        """Each Θ uniform in [-ε, ε]. Zeros would leave a layer's units identical for ever."""
        if len(self.layers) == 2:  # no hidden units to tell apart
            return np.zeros(count(self.layers))
        if epsilon is None and self.activation == "sigmoid":
            epsilon = COURSE_EPSILON
        rng, thetas = np.random.default_rng(seed), []
        for inputs, units in pairwise(self.layers):
            e = epsilon if isinstance(epsilon, float) else self.units.g.epsilon(inputs, units)
            thetas.append(rng.uniform(-e, e, (units, inputs + 1)))
        return unroll(thetas)
