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

SAMPLE_ROWS = 2000  # for the inputs' moments, which are found once
REFRESH_ROWS = 600  # for the moments that move with the weights
FULL_RANK_UP_TO = 200  # a wider matrix keeps only its leading eigenvectors
FULL_RANK_ALONE = 1000  # the same, for inputs with no hidden layer: there it is all the curvature
RANK = 128  # the number of those leading eigenvectors
SPARSE_FROM = 5000  # columns of a sparse matrix, from which it keeps fewer eigenvectors
SPARSE_RANK = 16  # more dense vectors so wide would cost more than the sparse J does

# Damping keeps early steps out of directions that the sample barely sees. Those would drive
# units into saturation, and the run into a poorer minimum. It fades as training settles.
INPUT_DAMPING = 0.1  # added to the eigenvalues of the first layer's inputs
HIDDEN_DAMPING = 0.01  # and to those of the other layers' inputs
FADE_ITERATIONS = 10
FADE_POWER = 1.7
ERROR_DAMPING = 0.1  # draws the errors' eigenvalues towards their mean
GRADIENT_DAMPING = 0.07  # times the gradient's squared length, as in Levenberg-Marquardt
OUTPUT_STEP = 0.7  # of the output layer's steps, against the hidden layers'
POWER = 0.8  # of the inputs' eigenvalues: below 1, it trusts their spread less
UNSCALED_FROM = 100.0  # larger eigenvalues come from the features' units, and are trusted in full

SUBSPACE_RANKS = (48, 80)  # with fewer directions, the products are too small a part of the work
SUBSPACE_FRACTION = 0.25  # of the features, at most
SUBSPACE_VARIANCE = 0.7  # of the features' variance, that the subspace must hold
MAX_CELLS = 2_500_000  # of a copy of X: training's memory must not grow with m


@dataclass(frozen=True)
class _Spectrum:
    """A symmetric matrix: eigenvalues, eigenvectors, and one value for all other directions."""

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

    def __init__(self, f: Objective) -> None:
        rows = np.random.default_rng(0).choice(f.m, min(f.m, SAMPLE_ROWS), replace=False)
        X = f.X[rows].astype(f.dtype, copy=False)
        layers = f.layers
        weights = np.ones(len(rows), f.dtype) if f.weights is None else f.weights[rows]
        # With next to no penalty, nothing else would hold long steps back from saturating units.
        self._ridge = max(f.l2, 0.1 if len(layers) > 2 else 0) / f.total_weight
        self._layers = layers
        self._units = f.units
        self._is_linear = f.output == "linear"
        full = FULL_RANK_ALONE if len(layers) == 2 else FULL_RANK_UP_TO
        self._inputs = _input_spectrum(X, _row_factors(weights), full)
        self._X = X[:REFRESH_ROWS]
        self._roots = _row_factors(weights[:REFRESH_ROWS])
        # Signs that look random but depend only on the example, whatever the rows' order.
        rng = np.random.default_rng(0)
        keys = self._X @ rng.standard_normal(layers[0])
        self._signs = np.sign(np.sin(1 + np.outer(keys, rng.uniform(1e3, 1e4, layers[-1]))))

    def subspace(self, f: Objective) -> "Subspace | None":
        """Restrict J to the inputs' leading principal components, unless that saves little."""
        values = self._inputs.values[::-1]
        vectors = self._inputs.vectors[:, ::-1]
        fewest, most = SUBSPACE_RANKS
        rank = min(most, int(SUBSPACE_FRACTION * f.layers[0]), len(values))
        if len(f.layers) == 2 or rank < fewest or f.m * rank > MAX_CELLS:
            return None
        # The strongest direction is the features' mean, and no part of their variance.
        variance = values[1:].sum() + self._inputs.rest * (len(vectors) - len(values))
        if values[1:rank].sum() <= SUBSPACE_VARIANCE * variance:
            return None
        basis = np.linalg.qr(vectors[1:, :rank]).Q
        return Subspace(f.on(Examples(f.X @ basis, f.Y, f.weights), f.l2), basis)

    def __call__(self, flat: Array, gradient: Array, iteration: int) -> Callable[[Array], Array]:
        """Make a preconditioner near these weights: an estimate of v ↦ Hessian⁻¹ v."""
        thetas = roll(flat, self._layers)
        z, a = forward(thetas, self._X, self._units.g)
        h, _ = self._units.output(z[-1], z[-1])
        # Errors of this size, carried back, have the Gauss-Newton matrix as their moments.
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
            errors = np.full(delta.shape[1], mean_error)
            rotation = None
            floor = self._ridge + 1e-10
            if delta is probe:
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
            return unroll([f(V) for f, V in zip(solvers, roll(v, self._layers), strict=True)])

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
    theta, *rest = roll(flat, layers)
    return unroll([np.vstack([theta[:, 0], matrix.T @ theta[:, 1:].T]).T, *rest])
