"""The network as sgd and adam see it when batches have random draws, or training has aids.

A batch goes: rows → distortions → directions → dropout → `backprop.cost_and_gradient`.
Directions, gates and a linear path all fold into the plain network that was asked for.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from thetalab.base.arrays import Array, Matrix, dense, is_sparse, row_chunks
from thetalab.base.errors import InputError
from thetalab.network.architecture import Network
from thetalab.network.backprop import Workspace, cost_and_gradient
from thetalab.network.objective import Objective
from thetalab.network.parameters import count, roll, unroll
from thetalab.optimize.base import Optimizer, Resumable
from thetalab.training import distortions
from thetalab.training.directions import Directions
from thetalab.training.linear_path import LinearPath, prior_logits
from thetalab.training.options import InputLayout, TrainOptions

RANDOM = ("dropout", "input_dropout", *distortions.KEYS)
FOLDED = ("directions", "gates", "linear_path")
COST_ROWS = 500  # that the cost curve looks at: J on all of them could take as long as the pass
DIRECTION_ROWS, ROWS_EACH = 2000, 40  # that directions are found from: at least, and for each one
PROJECTED_CELLS = 1 << 17  # at a time, to stay in the processor's cache
GATE_PACE = 5.0  # a gate is this times its parameter, so it can shut before noise is learnt
LEVELS = 1 << 16  # of the random numbers behind a mask, which come four to a draw


class Batches(Resumable):
    """Its parameters x are the trained network's, unrolled, and then the gates."""

    def __init__(self, f: Objective, settings: TrainOptions, about: InputLayout) -> None:
        self._f, self._settings = f, settings
        self._rows = f.counted_rows()
        self._workspaces: dict[int, Workspace] = {}
        self.draws = 0
        self._random = any(getattr(settings, key) for key in RANDOM)
        rng = self._rng = np.random.default_rng([settings.seed, 0, 1])
        self._distort = _distortions(settings, about, f.layers[0])
        # One odd row far out in a tail would teach the network a rule for all that lie there.
        hides = settings.linear_path and len(f.layers) > 2
        self._unseen = slice(about.tails.start, about.tails.stop) if hides else slice(0)

        layers, self._Y, self._path, self._directions = f.layers, f.Y, None, None
        self._projected: Array | None = None
        if settings.linear_path and f.output == "linear" and len(layers) > 2:
            self._path = LinearPath.of(f, about)
            layers, self._Y = self._path.narrowed(layers), self._path.residuals(f.X, f.Y)
        if settings.directions:
            enough = max(DIRECTION_ROWS, ROWS_EACH * settings.directions)
            X = self._inputs(rng.permutation(self._rows)[:enough], rng)
            self._directions = Directions.of(X, settings.directions)
            layers = (self._directions.basis.shape[1], *layers[1:])
            if not self._distort:  # so every pass would project the same rows again
                chunks = [slice(None)] if is_sparse(f.X) else row_chunks(f.X, PROJECTED_CELLS)
                self._projected = np.vstack([self._inputs(rows, rng) for rows in chunks])
        self._network = Network(layers, f.activation, f.output)

        rows = np.sort(rng.permutation(self._rows)[: settings.cost_rows or COST_ROWS])
        self._sample = f.sample(rows)

    @property
    def m(self) -> int:
        """Examples with no weight, such as those held out, are left out of the batches."""
        return len(self._rows)

    @property
    def layers(self) -> tuple[int, ...]:
        return self._network.layers

    def start(self, initial: Array | None) -> Array:
        if initial is None:
            initial = self._network.initial_parameters(self._settings.epsilon, self._settings.seed)
            if self._settings.linear_path and self._f.output != "linear":
                roll(initial, self.layers)[-1][:, 0] = prior_logits(self._f)
        elif self._path or self._directions:
            raise InputError(
                "given weights cannot be trained on with directions or a linear_path, which "
                "would throw part of them away. Set directions=null and linear_path=false"
            )
        gates = np.full(self.layers[0] if self._settings.gates else 0, 1 / GATE_PACE)
        return np.concatenate([unroll(roll(initial, self.layers)), gates], dtype=self._f.dtype)

    def plain(self, x: Array) -> Array:
        """The unrolled parameters of the network that was asked for."""
        thetas = self._gated(x)
        if self._directions:
            thetas[0] = self._directions.fold(thetas[0])
        thetas[0] = thetas[0].copy(order="F")
        thetas[0][:, 1:][:, self._unseen] = 0
        return unroll(self._path.fold(thetas) if self._path else thetas)

    def cost(self, x: Array) -> float:
        return self._sample.cost(self.plain(x))

    rough_cost = cost

    def batch_gradient(self, x: Array, rows: Array) -> Array:
        self.draws += 1
        return self.on_batch(x, rows, self.draws, with_cost=False)[1]

    def on_batch(
        self, x: Array, rows: Array, draw: int, with_cost: bool = True
    ) -> tuple[float, Array]:
        """A batch's cost and gradient. The number `draw` fixes all that is random."""
        f, rows = self._f, self._rows[rows]
        rng = np.random.default_rng([self._settings.seed, draw, 1]) if self._random else self._rng
        X, Y = self._inputs(rows, rng), self._Y[rows].astype(f.dtype, copy=False)
        if len(Y) not in self._workspaces:
            units = self.layers, f.activation, f.output
            self._workspaces[len(Y)] = Workspace(len(Y), *units, f.dtype)
        # A short last batch counts for less, or its few examples would each count for more.
        total = f.total_weight * batch_rows(self._settings, self.m) / self.m
        # Dividing each example's weight by that is less work than dividing the gradient.
        shares = (np.ones(len(Y), f.dtype) if f.weights is None else f.weights[rows]) / total
        cost, gradient = cost_and_gradient(
            self._gated(x),
            X,
            Y,
            f.l2 * len(Y) / self.m / total,
            1,
            self._workspaces[len(Y)],
            shares,
            masks=self._masks(X, rng),
            with_cost=with_cost,
        )
        if not (penalty := self._settings.gates):
            return cost, gradient
        # Θ⁽¹⁾ is W ⊙ gates, so each of the two gets ∂J/∂Θ⁽¹⁾ times the other.
        W, gates = roll(x[: gradient.size], self.layers)[0][:, 1:], GATE_PACE * x[gradient.size :]
        slopes = roll(gradient, self.layers)[0][:, 1:]
        to_gates = np.einsum("ij,ij->j", slopes, W) + penalty * np.sign(gates)
        slopes *= gates
        return cost + penalty * float(np.abs(gates).sum()), np.concatenate(
            [gradient, GATE_PACE * to_gates]
        )

    def _gated(self, x: Array) -> list[Array]:
        size = count(self.layers)
        thetas = roll(x[:size], self.layers)
        if self._settings.gates:
            thetas[0] = thetas[0].copy(order="F")
            thetas[0][:, 1:] *= GATE_PACE * x[size:]
        return thetas

    def _inputs(self, rows: Array | slice, rng: np.random.Generator) -> Matrix:
        if self._projected is not None:
            return self._projected[rows]
        X = self._f.X[rows].astype(self._f.dtype, copy=False)
        if self._unseen.stop:
            X = X.copy() if isinstance(rows, slice) else X
            X[:, self._unseen] = 0
        X = self._distort(dense(X, "a distortion"), rng) if self._distort else X
        return self._directions.apply(X) if self._directions else X

    def _masks(self, X: Any, rng: np.random.Generator) -> dict[int, Matrix]:
        def mask(size: int, share: float) -> Array:
            dropped = int(share * LEVELS)
            kept = rng.bit_generator.random_raw(size // 4 + 1).view(np.uint16)[:size] >= dropped
            return kept * np.array(LEVELS / (LEVELS - dropped), self._f.dtype)

        masks, m = {}, X.shape[0]
        if (share := self._settings.input_dropout) and is_sparse(X):  # a zero needs no draw
            masks[0] = type(X)((mask(X.size, share), X.indices, X.indptr), X.shape)
        elif share:
            masks[0] = mask(X.size, share).reshape(X.shape)
        if share := self._settings.dropout:
            for layer, units in enumerate(self.layers[1:-1], start=1):
                masks[layer] = mask(m * units, share).reshape(m, units)
        return masks


class Folded(Optimizer):
    """Descent on `Batches`, seen from outside as descent on the plain network."""

    def __init__(self, descent: Optimizer, batches: Batches) -> None:
        self._descent, self._batches = descent, batches
        self._gather()

    def advance(self) -> None:
        self._descent.advance()
        self._gather()

    def _gather(self) -> None:
        self.x, self.cost = self._batches.plain(self._descent.x), self._descent.cost
        self.evaluations, self.stop_reason = self._descent.evaluations, self._descent.stop_reason

    def _parts(self) -> Mapping[str, Resumable]:
        return {"descent": self._descent, "batches": self._batches}


def batch_rows(settings: TrainOptions, m: int) -> int:
    # "auto": enough steps in a pass of a small table, and fast products on a large one.
    named = {"full": m, "auto": min(max(m // 8, 32), 256)}
    size = settings.batch_size
    return min(m, named[size] if isinstance(size, str) else size)


def _distortions(
    settings: TrainOptions, about: InputLayout, n: int
) -> distortions.Distortions | None:
    if not (used := [key for key in distortions.KEYS if getattr(settings, key)]):
        return None
    if about.image is None or about.image.height * about.image.width != n:
        raise InputError(
            f"{used[0]} distorts images, so it needs their size (image_shape), and pixels that "
            "are all on one scale (not scaling=standard)"
        )
    return distortions.Distortions(about.image, settings)
