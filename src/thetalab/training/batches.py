"""J as sgd and adam see it: a batch at a time, with random draws and with aids.

A batch goes: rows → distortions → directions → dropout → `backprop.cost_and_gradient`.
Directions, gates and a linear path all fold into the plain network that was asked for.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from thetalab.base.arrays import Array, Matrix, dense, is_sparse, row_chunks
from thetalab.base.errors import InputError
from thetalab.network.backprop import cost_and_gradient
from thetalab.network.examples import Examples
from thetalab.network.objective import Network, Objective
from thetalab.network.parameters import count, roll, tied, unroll, weight_slices
from thetalab.training.distortions import KEYS, Distortions
from thetalab.training.options import InputLayout, TrainOptions

EVENING = 0.5  # a spread s becomes s^(1 - this). At 1 the noise in weak directions is learnt too
WEAKEST = 1e-3  # of the largest spread: a direction with less is rounding, not to be magnified
SPARE, TURNS = 16, 3  # directions beyond those asked for, and passes, that sharpen the weakest

PENALTIES = np.logspace(-1, 4, 11)  # for inputs with a spread near 1, and weights with mean 1
TAILS_EARN = 0.8  # tails must cut the squared error to this share, since they risk a wild answer
SMALLEST = 1e-6  # spread of the residuals, so that an exact fit is not divided by 0
RIDGE_ROWS = 20_000  # more would take memory, to find what the network learns anyway
RANDOM = ("dropout", "input_dropout", *KEYS)
FOLDED = ("directions", "gates", "linear_path")
COST_ROWS = 5000  # that the cost curve looks at: J on all of them adds a third to each pass
AIDED_COST_ROWS = 500  # with aids, which make a pass much cheaper than the plain network's J
DIRECTION_ROWS, ROWS_EACH = 2000, 40  # that directions are found from: at least, and for each one
PROJECTED_CELLS = 1 << 17  # at a time, to stay in the processor's cache
GATE_PACE = 5.0  # a gate is this times its parameter, so it can shut before noise is learnt
LEVELS = 1 << 16  # of the random numbers behind a mask, which come four to a draw


@dataclass(frozen=True)
class Directions:
    """The inputs' principal directions, to train on in their place.

    With few directions the first layer is cheap, and with their spreads evened out, descent moves
    along the weak ones too. Unlike L-BFGS's subspace, these are never left, and not orthonormal.
    """

    mean: Array
    basis: Array

    @classmethod
    def of(cls, X: Matrix, count: int) -> Self:
        mean = X.mean(axis=0, dtype=float).astype(X.dtype)
        # Turn random directions towards the leading ones (Halko, Martinsson and Tropp, 2011).
        width = min(count + SPARE, *X.shape)
        along = np.random.default_rng(0).standard_normal((X.shape[0], width)).astype(X.dtype)
        X, offset = _centred(X, mean)
        for _ in range(TURNS):
            along /= np.abs(along).max() or 1
            axes = np.linalg.qr(X.T @ along - np.outer(offset, along.sum(axis=0))).Q
            along = X @ axes - offset @ axes
        along = along.astype(float)
        _, variances, rotation = np.linalg.svd(along.T @ along / len(along), hermitian=True)
        axes = axes @ rotation[:count].T
        axes *= np.copysign(1, axes.max(axis=0) + axes.min(axis=0))  # or rounding would choose
        spreads = np.sqrt(variances[:count]).clip(WEAKEST * variances[0] ** 0.5 or 1)
        scales = spreads**-EVENING
        scales /= np.sqrt(np.mean((spreads * scales) ** 2))
        return cls(mean, (axes * scales).astype(X.dtype))

    def apply(self, X: Matrix) -> Array:
        X, offset = _centred(X, self.mean)
        return np.asarray(X @ self.basis - offset @ self.basis)

    def fold(self, theta: Array) -> Array:
        """The first layer's Θ for the inputs themselves, from that for the directions."""
        weights = theta[:, 1:] @ self.basis.T
        return np.column_stack([theta[:, 0] - weights @ self.mean, weights])


def _centred(X: Matrix, mean: Array) -> tuple[Matrix, Array]:
    """X - mean, as a matrix and a row that is still to be taken from it. Sparse stays sparse."""
    return (X, mean) if is_sparse(X) else (X - mean, np.zeros_like(mean))


@dataclass(frozen=True)
class LinearPath:
    """For regression: ridge regression first, and the network for what that leaves.

    A network learns a straight line slowly, and bends it where the examples thin out. Since
    u = relu(u) - relu(-u), two units of each hidden layer can carry the line's value u to the
    output unchanged.
    """

    theta: Array
    """The linear model, K × (s₁ + 1)."""
    spread: float
    """Of the residuals. The network learns them divided by this."""

    @classmethod
    def of(cls, f: Objective, layout: InputLayout) -> Self:
        carriers = 2 * f.layers[-1]
        if f.activation != "relu" or min(f.layers[1:-1]) <= carriers:
            raise InputError(
                f"linear_path needs the activation relu, and more than {carriers} units in each "
                f"hidden layer, since {carriers} of them carry it. Or set linear_path=false"
            )
        sample = f.take(np.random.default_rng(0).permutation(f.counted_rows())[:RIDGE_ROWS])
        line, error = _ridge(sample, f.layers[0] - layout.ramps)
        if layout.tails:
            bounded, bounded_error = _ridge(sample, layout.tails.start)
            line = line if error < TAILS_EARN * bounded_error else bounded
        theta = np.pad(line, ((0, 0), (0, f.layers[0] + 1 - line.shape[1]))).astype(f.dtype)
        squares = np.square(cls(theta, 1).residuals(f.X, f.Y)).mean(axis=1)
        return cls(theta, max(float(np.average(squares, weights=f.weights)) ** 0.5, SMALLEST))

    def residuals(self, X: Matrix, Y: Array) -> Array:
        line = np.vstack([X[rows] @ self.theta[:, 1:].T for rows in row_chunks(X)])
        return np.asarray((Y - line - self.theta[:, 0]) / self.spread)

    def narrowed(self, layers: Sequence[int]) -> tuple[int, ...]:
        """The layers that are left to train."""
        return (layers[0], *(units - 2 * len(self.theta) for units in layers[1:-1]), layers[-1])

    def fold(self, thetas: Sequence[Array]) -> list[Array]:
        """The whole network, from the narrowed one. The path is each layer's last units."""
        first, *middle, last = thetas
        same = np.eye(len(self.theta), dtype=first.dtype)
        carry = np.eye(2 * len(same), dtype=first.dtype)
        whole = [np.vstack([first, self.theta, -self.theta])]
        for theta in middle:
            whole.append(np.pad(theta, (0, len(carry))))
            whole[-1][-len(carry) :, -len(carry) :] = carry
        return [*whole, np.hstack([self.spread * last, same, -same])]


def prior_logits(f: Objective) -> Array:
    """For classes the path is only a constant: the output biases that give the classes' shares.

    Starting from them, a network does not bend its weights to learn that a class is rare.
    """
    shares = (f.m * np.average(f.Y, axis=0, weights=f.weights) + 0.5) / (f.m + 1)
    logits = np.log(shares / (1 - shares) if f.output == "sigmoid" else shares / shares.max())
    return np.asarray(logits)


def _ridge(examples: Examples, inputs: int) -> tuple[Array, float]:
    """Θ on the first few inputs, with the penalty of least leave-one-out error; and that error."""
    from sklearn.linear_model import RidgeCV

    X, weights = dense(examples.X[:, :inputs], "linear_path").astype(float), examples.weights
    shares = None if weights is None else weights / weights.mean()
    line = RidgeCV(PENALTIES).fit(X, examples.Y.astype(float), shares)
    return np.column_stack([line.intercept_, np.atleast_2d(line.coef_)]), -line.best_score_


class Batches:
    """A position holds the parameters of the network that is trained, unrolled, and then the gates.

    Examples with no weight, such as those held out, are left out of the batches.
    """

    def __init__(self, f: Objective, options: TrainOptions, layout: InputLayout) -> None:
        self._f, self._options, self._rows = f, options, f.counted_rows()
        self.m = len(self._rows)
        self.batch_size = batch_rows(options, self.m)
        rng = np.random.default_rng([options.seed, 0, 1])
        self._distort = Distortions.asked_for(options, layout.image, f.layers[0])
        # One odd row far out in a tail would teach the network a rule for all that lie there.
        hides = options.linear_path and len(f.layers) > 2
        self._unseen = slice(layout.tails.start, layout.tails.stop) if hides else slice(0)

        layers, self._Y, self._path, self._directions = f.layers, f.Y, None, None
        self._projected: Array | None = None
        if hides and f.output == "linear":
            self._path = LinearPath.of(f, layout)
            layers, self._Y = self._path.narrowed(layers), self._path.residuals(f.X, f.Y)
        if options.directions:
            enough = max(DIRECTION_ROWS, ROWS_EACH * options.directions)
            X = self._inputs(rng.permutation(self._rows)[:enough], rng)
            self._directions = Directions.of(X, options.directions)
            layers = (self._directions.basis.shape[1], *layers[1:])
            if not self._distort:  # so every pass would project the same rows again
                chunks = [slice(None)] if is_sparse(f.X) else row_chunks(f.X, PROJECTED_CELLS)
                self._projected = np.vstack([self._inputs(rows, rng) for rows in chunks])
        self.layers, self._size, self._units = layers, count(layers), f.units
        self._is_symmetric = False
        self.decaying = weight_slices(layers)

        aided = any(getattr(options, key) for key in (*RANDOM, *FOLDED))
        enough = AIDED_COST_ROWS if aided else COST_ROWS
        looked_at = options.cost_rows or max(enough, self.batch_size)
        sample = np.sort(rng.permutation(self._rows)[:looked_at])
        self.cost = (f if looked_at >= f.m else f.sample(sample)).cost

    def start(self, initial: Array | None) -> Array:
        f, options = self._f, self._options
        self._is_symmetric = initial is None and options.epsilon == 0 and not options.dropout
        if initial is None:
            network = Network(self.layers, f.activation, f.output)
            initial = network.initial_parameters(options.epsilon, options.seed)
            if options.linear_path and f.output != "linear":
                roll(initial, self.layers)[-1][:, 0] = prior_logits(f)
        elif self._path or self._directions:
            raise InputError(
                "given weights cannot be trained on with directions or a linear_path, which "
                "would throw part of them away. Set directions=null and linear_path=false"
            )
        gates = np.full(self.layers[0] if options.gates else 0, 1 / GATE_PACE)
        return np.concatenate([unroll(roll(initial, self.layers)), gates], dtype=f.dtype)

    def plain(self, position: Array) -> Array:
        """The unrolled parameters of the network that was asked for."""
        thetas = self._gated(position)
        if self._directions:
            thetas[0] = self._directions.fold(thetas[0])
        thetas[0] = thetas[0].copy(order="F")
        thetas[0][:, 1:][:, self._unseen] = 0
        return unroll(self._path.fold(thetas) if self._path else thetas)

    def on_batch(self, position: Array, rows: Array, rng: Generator) -> tuple[float, Array]:
        """A batch's estimate of the cost and its gradient."""
        f, rows = self._f, self._rows[rows]
        X, Y = self._inputs(rows, rng), np.asfortranarray(self._Y[rows], f.dtype)
        batch = Examples(X, Y, None if f.weights is None else f.weights[rows])
        # A short last batch counts for less, or its few examples would each count for more.
        m, l2 = f.total_weight * self.batch_size / self.m, f.l2 * len(Y) / self.m
        thetas, masks = self._gated(position), self._masks(X, rng)
        cost, gradient = cost_and_gradient(thetas, batch, l2, m, self._units, masks)
        if self._is_symmetric:
            tied(gradient, self.layers)
        if not (penalty := self._options.gates):
            return cost, gradient
        # Θ⁽¹⁾ is W ⊙ gates, so each of the two gets ∂J/∂Θ⁽¹⁾ times the other.
        W, slopes = (roll(v[: self._size], self.layers)[0][:, 1:] for v in (position, gradient))
        gates = GATE_PACE * position[self._size :]
        to_gates = np.einsum("ij,ij->j", slopes, W) + penalty * np.sign(gates)
        slopes *= gates
        cost += penalty * float(np.abs(gates).sum())
        return cost, np.concatenate([gradient, GATE_PACE * to_gates])

    def _gated(self, position: Array) -> list[Array]:
        thetas = roll(position[: self._size], self.layers)
        if self._options.gates:
            thetas[0] = thetas[0].copy(order="F")
            thetas[0][:, 1:] *= GATE_PACE * position[self._size :]
        return thetas

    def _inputs(self, rows: Array | slice, rng: Generator) -> Matrix:
        if self._projected is not None:
            return self._projected[rows]
        X = self._f.X[rows].astype(self._f.dtype, copy=False)
        if self._unseen.stop:
            X = X.copy() if isinstance(rows, slice) else X
            X[:, self._unseen] = 0
        X = self._distort(dense(X, "a distortion"), rng) if self._distort else X
        return self._directions.apply(X) if self._directions else X

    def _masks(self, X: Any, rng: Generator) -> dict[int, Matrix]:
        def mask(size: int, share: float) -> Array:
            dropped = int(share * LEVELS)
            kept = rng.bit_generator.random_raw(size // 4 + 1).view(np.uint16)[:size] >= dropped
            return np.asarray(kept * np.array(LEVELS / (LEVELS - dropped), self._f.dtype))

        masks, m = {}, X.shape[0]
        if (share := self._options.input_dropout) and is_sparse(X):  # a zero needs no draw
            masks[0] = type(X)((mask(X.size, share), X.indices, X.indptr), X.shape)
        elif share:
            masks[0] = mask(X.size, share).reshape(X.shape)
        if share := self._options.dropout:
            for layer, units in enumerate(self.layers[1:-1], start=1):
                masks[layer] = mask(m * units, share).reshape(m, units)
        return masks


def batch_rows(options: TrainOptions, m: int) -> int:
    # "auto": enough steps in a pass of a small table, and fast products on a large one.
    named = {"full": m, "auto": min(max(m // 8, 32), 256)}
    size = options.batch_size
    return min(m, named[size] if isinstance(size, str) else size)


def smoothed(examples: Examples, options: TrainOptions, output: str) -> Examples:
    """With a share of each target spread evenly over the classes."""
    if not (share := options.label_smoothing):
        return examples
    if output == "linear":
        raise InputError("label_smoothing is for classes, and this target is a number")
    Y = examples.Y.astype(options.dtype) * (1 - share) + share / max(2, examples.Y.shape[1])
    return replace(examples, Y=Y)
