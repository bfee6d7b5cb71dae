"""The network and examples that mini-batch steps are taken on, in place of those asked for.

With `directions=50`, for example, a 784-100-10 network is trained as a 50-100-10 network on the
inputs' principal components. Its weights are then folded back into those of a 784-100-10 network.
"""

import numpy as np
from numpy.random import Generator

from thetalab.base.arrays import Array, Matrix, dense, is_sparse, row_chunks
from thetalab.network.objective import Objective
from thetalab.training.components import Components
from thetalab.training.distortions import Distortions
from thetalab.training.linear_path import LinearPath
from thetalab.training.options import InputLayout, TrainOptions

COMPONENT_ROWS = 2000  # the fewest rows from which principal components are found
ROWS_PER_COMPONENT = 40  # if that makes more rows
PROJECTED_CELLS = 1 << 17  # cells of X to project at a time, so that they stay in the cache


class Surrogate:
    """A training problem whose solution folds into a solution of the real one.

    It has the `layers` to train and their targets `Y`. With no options, it is the real problem.
    """

    def __init__(
        self, objective: Objective, options: TrainOptions, layout: InputLayout, rng: Generator
    ) -> None:
        self._objective = objective
        self.layers = objective.layers
        self.Y = objective.Y
        has_path = options.linear_path and len(self.layers) > 2
        # From one row with an extreme unclipped input, a network would learn a wild rule.
        self._withheld = layout.unclipped if has_path else range(0)
        self._path = None
        if has_path and objective.output == "linear":
            self._path = LinearPath.of(objective, layout)
            self.layers = self._path.narrowed(self.layers)
            self.Y = self._path.residuals(objective.X, self.Y)
        self._distort = Distortions.asked_for(options, layout.image, self.layers[0])
        self._components: Components | None = None
        self._projected: Array | None = None
        if options.directions:
            self._use_components(options.directions, rng)

    def inputs(self, rows: Array | slice, rng: Generator) -> Matrix:
        """Return what the first layer sees of these examples."""
        if self._projected is not None:
            return self._projected[rows]
        X = self._objective.X[rows].astype(self._objective.dtype, copy=False)
        if self._withheld:
            X = self._blanked(X, offset=0)
        if self._distort:
            X = self._distort(dense(X, "augmentation"), rng)
        return self._components.apply(X) if self._components else X

    def folded(self, thetas: list[Array]) -> list[Array]:
        """Turn the trained matrices Θ into those of the network that was asked for."""
        if self._components:
            thetas = self._components.fold(thetas)
        if self._withheld:
            thetas = [self._blanked(thetas[0], offset=1), *thetas[1:]]  # column 0 is the bias
        return self._path.fold(thetas) if self._path else thetas

    def _use_components(self, count: int, rng: Generator) -> None:
        """Find the principal components of a sample of the inputs, and train on those."""
        size = max(COMPONENT_ROWS, ROWS_PER_COMPONENT * count)
        sample = self.inputs(rng.permutation(self._objective.counted_rows())[:size], rng)
        self._components = Components.of(sample, count)
        self.layers = (self._components.basis.shape[1], *self.layers[1:])
        if not self._distort:  # the rows are the same in every pass, so project them only once
            X = self._objective.X
            chunks = [slice(None)] if is_sparse(X) else row_chunks(X, PROJECTED_CELLS)
            self._projected = np.vstack([self.inputs(rows, rng) for rows in chunks])

    def _blanked(self, matrix: Array, offset: int) -> Array:
        """Return a copy with zeros in the withheld inputs' columns, which start `offset` later."""
        matrix = matrix.copy(order="K")
        matrix[:, offset + self._withheld.start : offset + self._withheld.stop] = 0
        return matrix
