"""J as mini-batch descent sees it: one batch at a time, with dropout and gates.

A batch goes: rows → the surrogate's transforms → dropout → `backprop.cost_and_gradient`.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from thetalab.base.arrays import Array, Matrix, is_sparse
from thetalab.base.errors import InputError
from thetalab.network.backprop import cost_and_gradient
from thetalab.network.examples import Examples
from thetalab.network.objective import Network, Objective
from thetalab.network.parameters import count, roll, tied, unroll, weight_slices
from thetalab.training.distortions import KEYS
from thetalab.training.linear_path import prior_logits
from thetalab.training.options import InputLayout, TrainOptions
from thetalab.training.surrogate import Surrogate

# The options that make a batch's cost random, and those that change which parameters are trained.
RANDOM = ("dropout", "input_dropout", *KEYS)
REPARAMETRISING = ("directions", "gates", "linear_path")

COST_ROWS = 5000  # the cost curve's sample, since J on all the rows adds a third to each pass
FEWER_COST_ROWS = 500  # the sample with any option above, which can make a pass far cheaper than J
# A gate is this many times its parameter. So it moves faster than the weights, and a useless
# input is switched off before the network has learnt its noise.
GATE_SPEED = 5.0
# A dropout mask compares 16-bit random numbers with a threshold. One 64-bit draw gives four.
LEVELS = 1 << 16


def batches_for(objective: Objective, options: TrainOptions, layout: InputLayout) -> "Batches":
    """Return the objective's batches, with gates if the options ask for them."""
    return (GatedBatches if options.gates else Batches)(objective, options, layout)


class Batches:
    """An objective's cost and gradient, one mini-batch at a time: the `MeanCost` of `Descent`.

    The optimiser moves a `position`, which holds the surrogate network's unrolled parameters.
    Examples with no weight, such as those held out, are left out of the batches.
    """

    def __init__(self, objective: Objective, options: TrainOptions, layout: InputLayout) -> None:
        self._objective = objective
        self._options = options
        self._rows = objective.counted_rows()
        self._is_symmetric = False  # whether all hidden units started the same, with ε = 0
        rng = np.random.default_rng([options.seed, 0, 1])
        self._surrogate = Surrogate(objective, options, layout, rng)
        self.layers = self._surrogate.layers
        self.m = len(self._rows)
        self.batch_size = batch_rows(options, self.m)
        self.decaying = weight_slices(self.layers)
        self.cost = self._for_the_cost_curve(rng).cost

    def start(self, initial: Array | None) -> Array:
        """Return the first position: the given weights, or else random ones."""
        objective = self._objective
        options = self._options
        if initial is None:
            self._is_symmetric = options.epsilon == 0 and not options.dropout
            network = Network(self.layers, objective.activation, objective.output)
            initial = network.initial_parameters(options.epsilon, options.seed)
            if options.linear_path and objective.output != "linear":
                roll(initial, self.layers)[-1][:, 0] = prior_logits(objective)
        elif options.directions or self.layers != objective.layers:
            raise InputError(
                "given weights cannot be trained on with directions or a linear_path, which "
                "would throw part of them away. Set directions=null and linear_path=false"
            )
        thetas = roll(initial, self.layers)  # which checks the length
        return unroll(thetas).astype(objective.dtype)

    def plain(self, position: Array) -> Array:
        """Return the unrolled parameters of the network that was asked for."""
        return unroll(self._surrogate.folded(roll(position, self.layers)))

    def on_batch(self, position: Array, rows: Array, rng: Generator) -> tuple[float, Array]:
        """Estimate the cost and its gradient from one batch."""
        objective = self._objective
        rows = self._rows[rows]
        X = self._surrogate.inputs(rows, rng)
        Y = np.asfortranarray(self._surrogate.Y[rows], objective.dtype)
        batch = Examples(X, Y, None if objective.weights is None else objective.weights[rows])
        # Divide by the weight of a full batch, even for a short last one. Otherwise each of its few
        # examples would move the weights more than the others do. λ is shared out among the rows.
        m = objective.total_weight * self.batch_size / self.m
        l2 = objective.l2 * len(rows) / self.m
        thetas = roll(position, self.layers)
        masks = self._masks(X, rng)
        cost, gradient = cost_and_gradient(thetas, batch, l2, m, objective.units, masks)
        return cost, tied(gradient, self.layers) if self._is_symmetric else gradient

    def _for_the_cost_curve(self, rng: Generator) -> Objective:
        """Return J on a fixed sample of the examples, or J itself if they are few."""
        is_cheap = any(getattr(self._options, key) for key in (*RANDOM, *REPARAMETRISING))
        usual = FEWER_COST_ROWS if is_cheap else COST_ROWS
        size = self._options.cost_rows or max(usual, self.batch_size)
        if size >= self._objective.m:
            return self._objective
        return self._objective.sample(np.sort(rng.permutation(self._rows)[:size]))

    def _masks(self, X: Any, rng: Generator) -> dict[int, Matrix]:
        """Draw a dropout mask for each layer that has dropout."""

        def mask(size: int, p: float) -> Array:
            dropped = int(p * LEVELS)
            kept = rng.bit_generator.random_raw(size // 4 + 1).view(np.uint16)[:size] >= dropped
            return np.asarray(kept * np.array(LEVELS / (LEVELS - dropped), self._objective.dtype))

        options = self._options
        m = X.shape[0]
        masks = {}
        if options.input_dropout:
            values = mask(X.size, options.input_dropout)  # a sparse X's size leaves out its zeros
            if is_sparse(X):
                masks[0] = type(X)((values, X.indices, X.indptr), X.shape)
            else:
                masks[0] = values.reshape(X.shape)
        if options.dropout:
            for layer, units in enumerate(self.layers[1:-1], start=1):
                masks[layer] = mask(m * units, options.dropout).reshape(m, units)
        return masks


class GatedBatches(Batches):
    """Batches whose first layer's weights are W ⊙ gates, with an L1 penalty on the gates.

    A position holds the network's parameters, and after them one parameter for each input's gate.
    """

    def start(self, initial: Array | None) -> Array:
        open_gates = np.full(self.layers[0], 1 / GATE_SPEED, self._objective.dtype)
        return np.append(super().start(initial), open_gates)

    def plain(self, position: Array) -> Array:
        return super().plain(self._multiplied_out(position))

    def on_batch(self, position: Array, rows: Array, rng: Generator) -> tuple[float, Array]:
        cost, gradient = super().on_batch(self._multiplied_out(position), rows, rng)
        gates = GATE_SPEED * position[gradient.size :]
        penalty = self._options.gates
        # By the chain rule, each of W and the gates gets ∂J/∂(W ⊙ gates) times the other.
        to_weights = self._first_weights(gradient)
        to_gates = np.einsum("ij,ij->j", to_weights, self._first_weights(position))
        to_gates += penalty * np.sign(gates)
        to_weights *= gates
        cost += penalty * float(np.abs(gates).sum())
        return cost, np.concatenate([gradient, GATE_SPEED * to_gates])

    def _multiplied_out(self, position: Array) -> Array:
        parameters = position[: count(self.layers)].copy()
        self._first_weights(parameters)[:] *= GATE_SPEED * position[parameters.size :]
        return parameters

    def _first_weights(self, flat: Array) -> Array:
        """Return a view of the first layer's Θ without its bias column."""
        return flat[self.decaying[0]].reshape(self.layers[:2]).T


def batch_rows(options: TrainOptions, m: int) -> int:
    """Return the number of rows in a batch, of m in all."""
    # "auto" gives enough steps in a pass of a small table, and fast products on a large one.
    named = {"full": m, "auto": min(max(m // 8, 32), 256)}
    size = options.batch_size
    return min(m, named[size] if isinstance(size, str) else size)


def smoothed(examples: Examples, options: TrainOptions, output: str) -> Examples:
    """Apply label smoothing: spread a fraction of each target evenly over the classes."""
    fraction = options.label_smoothing
    if not fraction:
        return examples
    if output == "linear":
        raise InputError(
            "label_smoothing is for classes, and this target is a number. Set label_smoothing=0"
        )
    Y = examples.Y.astype(options.dtype) * (1 - fraction) + fraction / max(2, examples.Y.shape[1])
    return replace(examples, Y=Y)
