"""The network and examples that mini-batch steps are taken on, in place of those asked for.

Each function here wraps one technique around a `Surrogate`. The technique may change the layers or
the targets, transform each batch's inputs, and say how to fold the trained weights back into the
plain network.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from thetalab.base.arrays import Array, Matrix, dense, is_sparse, row_chunks
from thetalab.network.objective import Objective
from thetalab.training.components import Components
from thetalab.training.distortions import Distortions
from thetalab.training.linear_path import LinearPath
from thetalab.training.options import InputLayout, TrainOptions

COMPONENT_ROWS = 2000  # that principal components are found from, at least
ROWS_FOR_EACH = 40  # component, if that makes more
PROJECTED_CELLS = 1 << 17  # at a time, to stay in the processor's cache


@dataclass(frozen=True)
class Surrogate:
    """A training problem whose solution folds into a solution of the real one."""

    layers: tuple[int, ...]
    X: Matrix
    Y: Array
    dtype: np.dtype[np.floating]
    transforms: tuple[Callable[[Matrix, Generator], Matrix], ...] = ()
    """Applied in turn to each batch's rows of X."""
    folds: tuple[Callable[[list[Array]], list[Array]], ...] = ()
    """Applied in turn to the trained matrices Θ."""

    def inputs(self, rows: Array | slice, rng: Generator) -> Matrix:
        """Return what the first layer sees of these examples."""
        X = self.X[rows].astype(self.dtype, copy=False)
        for transform in self.transforms:
            X = transform(X, rng)
        return X

    def folded(self, thetas: list[Array]) -> list[Array]:
        """Return the matrices Θ of the network that was asked for."""
        for fold in self.folds:
            thetas = fold(thetas)
        return thetas


def surrogate_for(
    f: Objective, options: TrainOptions, layout: InputLayout, rng: Generator
) -> Surrogate:
    """Wrap the techniques that the options ask for around an objective's network and examples."""
    problem = Surrogate(f.layers, f.X, f.Y, f.dtype)
    if options.linear_path and len(f.layers) > 2:
        if f.output == "linear":
            problem = _on_residuals(problem, LinearPath.of(f, layout))
        if layout.tails:
            problem = _hiding(problem, layout.tails)
    distort = Distortions.asked_for(options, layout.image, f.layers[0])
    if distort:
        problem = _augmented(problem, distort)
    if options.directions:
        enough = max(COMPONENT_ROWS, ROWS_FOR_EACH * options.directions)
        sample = problem.inputs(rng.permutation(f.counted_rows())[:enough], rng)
        problem = _on_components(problem, Components.of(sample, options.directions))
        if not distort:  # every pass would project the same rows again
            problem = _transformed_once(problem, rng)
    return problem


def _on_residuals(problem: Surrogate, path: LinearPath) -> Surrogate:
    return replace(
        problem,
        layers=path.narrowed(problem.layers),
        Y=path.residuals(problem.X, problem.Y),
        folds=(path.fold, *problem.folds),
    )


def _hiding(problem: Surrogate, tails: range) -> Surrogate:
    """Hide the unclipped inputs: from one odd row far out, a network would learn a wild rule."""

    def blanked(matrix: Array, offset: int) -> Array:
        matrix = matrix.copy(order="K")
        matrix[:, offset + tails.start : offset + tails.stop] = 0
        return matrix

    return replace(
        problem,
        transforms=(*problem.transforms, lambda X, _: blanked(X, 0)),
        folds=(lambda thetas: [blanked(thetas[0], 1), *thetas[1:]], *problem.folds),
    )


def _augmented(problem: Surrogate, distort: Distortions) -> Surrogate:
    transforms = (*problem.transforms, lambda X, rng: distort(dense(X, "augmentation"), rng))
    return replace(problem, transforms=transforms)


def _on_components(problem: Surrogate, components: Components) -> Surrogate:
    return replace(
        problem,
        layers=(components.basis.shape[1], *problem.layers[1:]),
        transforms=(*problem.transforms, lambda X, _: components.apply(X)),
        folds=(components.fold, *problem.folds),
    )


def _transformed_once(problem: Surrogate, rng: Generator) -> Surrogate:
    chunks = [slice(None)] if is_sparse(problem.X) else row_chunks(problem.X, PROJECTED_CELLS)
    X = np.vstack([problem.inputs(rows, rng) for rows in chunks])
    return replace(problem, X=X, transforms=())
