"""What speeds L-BFGS on a network: a cheap guess at J's inverse Hessian, and a subspace.

A layer's gradient is the mean of δ aᵀ, so its Hessian is close to a Kronecker product: the
second moments of its inputs a, times those of its errors δ, plus λ/m (Martens and Grosse,
2015). In the two factors' eigenvectors that matrix is diagonal, and easy to invert.
Both factors come from a sample of the rows. They only steer the search: J is unchanged.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from thetalab.base.arrays import Array, Matrix, dense, is_sparse
from thetalab.network.backprop import backward, forward
from thetalab.network.examples import Examples
from thetalab.network.objective import Objective
from thetalab.network.parameters import roll, unroll

SAMPLE_ROWS = 2000  # rows for the moments of X, which are found once
REFRESH_ROWS = 600  # rows for the other moments, which change with the weights

# A matrix of moments that is too wide to decompose fully keeps only its leading eigenvectors.
FULL_RANK_UP_TO = 200  # the widest matrix that keeps them all
FULL_RANK_ALONE = 1000  # the same with no hidden layer, where X's moments are all the curvature
RANK = 128  # how many eigenvectors a wider matrix keeps
SPARSE_FROM = 5000  # a sparse matrix with more columns than this keeps only SPARSE_RANK of them,
SPARSE_RANK = 16  # because more dense vectors of that length would cost more than the sparse J

# Damping keeps early steps out of directions that the sample barely sees. Those would drive
# units into saturation, and the run into a poorer minimum. It fades as training settles.
INPUT_DAMPING = 0.1  # added to the eigenvalues of the first layer's inputs
HIDDEN_DAMPING = 0.01  # added to those of the other layers' inputs
FADE_ITERATIONS = 10  # both are multiplied by (1 + iteration / FADE_ITERATIONS)^-FADE_POWER
FADE_POWER = 1.7
ERROR_DAMPING = 0.1  # draws the errors' eigenvalues towards their mean
GRADIENT_DAMPING = 0.07  # times the gradient's squared length, as in Levenberg-Marquardt
OUTPUT_STEP = 0.7  # the length of the output layer's steps, relative to the hidden layers'
POWER = 0.8  # the inputs' eigenvalues are raised to this power, which narrows their spread
UNSCALED_FROM = 100.0  # larger eigenvalues come from unscaled features, and are not narrowed

# The fewest and the most principal components in a subspace. If X is too narrow for the fewest,
# its products are too small a part of the work to be worth saving.
SUBSPACE_RANKS = (48, 80)
SUBSPACE_FRACTION = 0.25  # a subspace has at most this fraction as many components as X has columns
SUBSPACE_VARIANCE = 0.7  # and it must hold more than this fraction of X's variance
MAX_CELLS = 2_500_000  # the largest copy of X to make, since memory must not grow with m


@dataclass(frozen=True)
class _Spectrum:
    """A symmetric matrix, as its leading eigenvalues and eigenvectors in rising order.

    `rest` is the mean of the eigenvalues that were left out, and stands for each of them.
    """

    values: Array
    vectors: Array
    rest: float

    @classmethod
    def of_moments(cls, A: Matrix, full_rank_up_to: int) -> "_Spectrum":
        """Find the spectrum of AᵀA."""
        height, width = A.shape
        shrink = 1 / (float(max(A.max(), -A.min())) or 1.0)  # or squares may overflow
        A = A * shrink
        if width <= full_rank_up_to:
            values, vectors = np.linalg.eigh(dense(A.T @ A, "lbfgs"))
            return cls(values.clip(0).astype(float) / shrink**2, vectors, 0.0)

        # Multiplying by AᵀA turns some of A's rows towards the leading directions.
        rank = height if height <= 2 * RANK < width else RANK
        if is_sparse(A) and width > SPARSE_FROM:
            rank = min(rank, SPARSE_RANK)
        basis = np.linalg.qr(A.T @ dense(A @ A[:rank].T, "lbfgs")).Q
        projected = A @ basis
        values, rotation = np.linalg.eigh(projected.T @ projected)
        left_out = (float((A * A).sum()) - values.sum()) / (width - len(values))
        rest = max(float(left_out), 1e-6 * float(values[-1]))  # any less would drown in rounding
        return cls(values.clip(0).astype(float) / shrink**2, basis @ rotation, rest / shrink**2)


class Curvature:
    """Preconditioners for one objective, from a sample of its examples."""

    def __init__(self, objective: Objective) -> None:
        size = min(objective.m, SAMPLE_ROWS)
        sample = objective.take(np.random.default_rng(0).choice(objective.m, size, replace=False))
        weights = np.ones(size, objective.dtype) if sample.weights is None else sample.weights
        X = sample.X
        layers = objective.layers
        # With next to no penalty, nothing else would hold long steps back from saturating units.
        self._ridge = max(objective.l2, 0.1 if len(layers) > 2 else 0) / objective.total_weight
        self._layers = layers
        self._units = objective.units
        self._is_linear = objective.output == "linear"
        full = FULL_RANK_ALONE if len(layers) == 2 else FULL_RANK_UP_TO
        self._inputs = _input_spectrum(X, _row_factors(weights), full)
        self._X = X[:REFRESH_ROWS]
        self._roots = _row_factors(weights[:REFRESH_ROWS])
        # `__call__` needs a random sign for each example and output. They are hashed from the
        # example's features, so that the result does not depend on the order of the rows.
        rng = np.random.default_rng(0)
        keys = self._X @ rng.standard_normal(layers[0])
        self._signs = np.sign(np.sin(1 + np.outer(keys, rng.uniform(1e3, 1e4, layers[-1]))))

    def subspace(self, objective: Objective) -> "Subspace | None":
        """Restrict J to the inputs' leading principal components, unless that saves little."""
        values = self._inputs.values[::-1]
        vectors = self._inputs.vectors[:, ::-1]
        fewest, most = SUBSPACE_RANKS
        rank = min(most, int(SUBSPACE_FRACTION * objective.layers[0]), len(values))
        if len(objective.layers) == 2 or rank < fewest or objective.m * rank > MAX_CELLS:
            return None
        # The strongest direction is the features' mean, and no part of their variance.
        variance = values[1:].sum() + self._inputs.rest * (len(vectors) - len(values))
        if values[1:rank].sum() <= SUBSPACE_VARIANCE * variance:
            return None
        basis = np.linalg.qr(vectors[1:, :rank]).Q
        projected = Examples(objective.X @ basis, objective.Y, objective.weights)
        return Subspace(objective.on(projected, objective.l2), basis)

    def __call__(self, flat: Array, gradient: Array, iteration: int) -> Callable[[Array], Array]:
        """Make a preconditioner near these weights: an estimate of v ↦ Hessian⁻¹ v."""
        thetas = roll(flat, self._layers)
        z, a = forward(thetas, self._X, self._units.g)
        h, _ = self._units.output(z[-1], z[-1])  # the cost is not needed, so any Y will do
        # Backpropagate made-up output errors, with random signs and the variance that the outputs
        # predict. Their second moments estimate the Gauss-Newton matrix, and need no labels.
        size = 1 if self._is_linear else np.sqrt(h * (1 - h))
        probe = (size * self._signs * self._roots).astype(flat.dtype)
        deltas = backward(thetas, z, probe, self._units.g)

        fade = (1 + iteration / FADE_ITERATIONS) ** -FADE_POWER
        steepness = float(np.square(gradient, dtype=float).sum())
        solvers = []
        for layer, delta in enumerate(deltas):
            inputs = _input_spectrum(a[layer], self._roots) if layer else self._inputs
            input_damping = fade * (HIDDEN_DAMPING if layer else INPUT_DAMPING)
            mean_error = float(np.vdot(delta, delta)) / delta.shape[1]
            # The errors' eigenvalues, and their eigenvectors. A layer that is the output, or is
            # too wide, takes them all to be equal.
            errors = np.full(delta.shape[1], mean_error)
            rotation = None
            floor = self._ridge + 1e-10
            if delta is probe:  # the output layer
                errors /= OUTPUT_STEP
                floor /= OUTPUT_STEP
            else:
                floor += GRADIENT_DAMPING * steepness
                if delta.shape[1] <= FULL_RANK_UP_TO:
                    spectrum = _Spectrum.of_moments(delta, FULL_RANK_UP_TO)
                    errors += (spectrum.values - errors) / (1 + ERROR_DAMPING)
                    rotation = spectrum.vectors
            solvers.append(_layer_solver(inputs, input_damping, errors, rotation, floor))

        def solve(v: Array) -> Array:
            return unroll([each(V) for each, V in zip(solvers, roll(v, self._layers), strict=True)])

        return solve


def _row_factors(weights: Array) -> Array:
    """Find the rows' factors that turn a sum of squares into a weighted mean."""
    return np.asarray(np.sqrt(weights / (weights.sum() or 1))[:, None])


def _input_spectrum(a: Matrix, roots: Array, full: int = FULL_RANK_UP_TO) -> _Spectrum:
    """Find the spectrum of a layer's inputs' second moments, with the bias's input of 1."""
    if is_sparse(a):
        from scipy.sparse import hstack

        return _Spectrum.of_moments(hstack([roots, a * roots], format="csr"), full)
    return _Spectrum.of_moments(np.hstack([roots, a * roots]), full)


def _tempered(values: Array | float) -> Array:
    """Draw eigenvalues towards 1, since a sample exaggerates their differences."""
    return np.asarray(values * np.minimum(values, UNSCALED_FROM) ** (POWER - 1))


def _layer_solver(
    inputs: _Spectrum, input_damping: float, errors: Array, rotation: Array | None, floor: float
) -> Callable[[Array], Array]:
    """Make the map V ↦ (errors ⊗ inputs + floor)⁻¹ V, for V shaped like the layer's Θ."""
    # Along each eigenvector in U, divide by its eigenvalue. In all other directions, multiply by
    # `rest`. That is done by multiplying everything by `rest`, and taking it off U's gains.
    U = inputs.vectors
    gains = 1 / (np.outer(errors, _tempered(inputs.values + input_damping)) + floor)
    elsewhere = errors[:, None] * _tempered(inputs.rest + input_damping) + floor
    rest = 1 / elsewhere if inputs.rest else 0
    gains = (gains - rest).astype(U.dtype)
    rest = np.asarray(rest, U.dtype)

    def solve(V: Array) -> Array:
        V = V if rotation is None else rotation.T @ V
        solved = ((V @ U) * gains) @ U.T
        if inputs.rest:
            solved += rest * V
        return np.asarray(solved if rotation is None else rotation @ solved)

    return solve


@dataclass(frozen=True)
class Subspace:
    """J on the networks whose first layer looks only at the leading principal components of X.

    With an orthonormal basis B of those components and first-layer weights C Bᵀ, the logits are
    (X B) Cᵀ and the penalty is that of C. So the objective of a narrower network on X B *is* J,
    at a fraction of the work. Most of training can happen there.
    """

    objective: Objective
    basis: Array

    def project(self, flat: Array) -> Array:
        """Find the nearest parameters within the subspace, in its own coordinates."""
        return _change_inputs(flat, (len(self.basis), *self.objective.layers[1:]), self.basis)

    def lift(self, flat: Array) -> Array:
        """Express parameters of the subspace as those of the whole network."""
        return _change_inputs(flat, self.objective.layers, self.basis.T)


def _change_inputs(flat: Array, layers: tuple[int, ...], matrix: Array) -> Array:
    """Multiply the first layer's weights by a matrix, and keep its biases and the other layers."""
    theta, *rest = roll(flat, layers)
    return unroll([np.vstack([theta[:, 0], matrix.T @ theta[:, 1:].T]).T, *rest])
