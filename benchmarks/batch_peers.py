"""Mini-batch trainers of a ReLU network with a softmax, in JAX and PyTorch.

Each `*_trainer` compiles what it can, and returns a function from a seed to the matrices Θ.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

Trainer = Callable[[int], list[np.ndarray]]


@dataclass(frozen=True)
class Recipe:
    """Without `cosine`, plain Adam. With it, AdamW with β₂ = 0.99, and a warm-up."""

    hidden: int
    batch: int
    passes: int
    rate: float
    cosine: bool = False
    beta1: float = 0.9
    decay: float = 0.0
    smoothing: float = 0.0
    epsilon: float = 0.05
    directions: int = 0

    def start(self, inputs: int, classes: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
        rng, layers = np.random.default_rng(seed), (self.directions or inputs, self.hidden, classes)
        return [
            (rng.uniform(-self.epsilon, self.epsilon, shape).astype("f"), np.zeros(shape[1], "f"))
            for shape in pairwise(layers)
        ]

    def batches(self, m: int, seed: int) -> np.ndarray:
        """passes × steps × batch row numbers. A short last batch is left out."""
        rng, steps = np.random.default_rng(seed), m // self.batch
        orders = [rng.permutation(m)[: steps * self.batch] for _ in range(self.passes)]
        return np.reshape(orders, (self.passes, steps, self.batch))


def jax_trainer(X: np.ndarray, Y: np.ndarray, recipe: Recipe) -> Trainer:
    """A whole pass is one compiled loop, which is quicker than calling a compiled step."""
    import jax
    import jax.numpy as jnp
    import optax

    from thetalab.training.components import Components

    solver = optax.adam(recipe.rate)
    if recipe.cosine:
        steps = recipe.passes * (len(X) // recipe.batch)
        rate = optax.warmup_cosine_decay_schedule(0, recipe.rate, math.ceil(steps / 20), steps)
        solver = optax.adamw(rate, recipe.beta1, b2=0.99, weight_decay=recipe.decay)

    def cost(params: list, X: jax.Array, Y: jax.Array) -> jax.Array:
        (W1, b1), (W2, b2) = params
        z = jax.nn.relu(X @ W1 + b1) @ W2 + b2
        return optax.softmax_cross_entropy(z, optax.smooth_labels(Y, recipe.smoothing)).mean()

    def step(carry: tuple, rows: jax.Array, X: jax.Array, Y: jax.Array) -> tuple:
        params, state = carry
        updates, state = solver.update(jax.grad(cost)(params, X[rows], Y[rows]), state, params)
        return optax.apply_updates(params, updates), state

    def whole_pass(carry: tuple, batches: jax.Array, X: jax.Array, Y: jax.Array) -> tuple:
        return jax.lax.scan(lambda carry, rows: (step(carry, rows, X, Y), None), carry, batches)[0]

    move = jax.jit(whole_pass, donate_argnums=0)
    data = jnp.asarray(X), jnp.asarray(Y, jnp.float32)

    def train(seed: int) -> list[np.ndarray]:
        inputs, targets = data
        if recipe.directions:
            directions = Components.of(X[: 40 * recipe.directions], recipe.directions)
            inputs = inputs @ directions.basis - directions.mean @ directions.basis
        params = jax.tree.map(jnp.asarray, recipe.start(X.shape[1], Y.shape[1], seed))
        carry = params, solver.init(params)
        for batches in recipe.batches(len(X), seed):
            carry = move(carry, batches, inputs, targets)
        first, second = (np.column_stack([b, W.T]) for W, b in carry[0])
        return directions.fold([first, second]) if recipe.directions else [first, second]

    train(0)
    return train


def pytorch_trainer(X: np.ndarray, Y: np.ndarray, recipe: Recipe) -> Trainer:
    """Plain Adam only, in its fused form."""
    import torch

    torch.set_num_threads(1)
    inputs, labels = torch.from_numpy(X), torch.from_numpy(Y.argmax(axis=1))

    def train(seed: int) -> list[np.ndarray]:
        start = recipe.start(X.shape[1], Y.shape[1], seed)
        W1, b1, W2, b2 = params = [torch.tensor(p, requires_grad=True) for p in sum(start, ())]
        solver = torch.optim.Adam(params, recipe.rate, fused=True)

        def cost(X: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
            z = torch.addmm(b2, torch.addmm(b1, X, W1).relu_(), W2)
            return torch.nn.functional.cross_entropy(z, y)

        for batches in torch.from_numpy(recipe.batches(len(X), seed)):
            for rows in batches:
                solver.zero_grad()
                cost(inputs.index_select(0, rows), labels[rows]).backward()
                solver.step()
        return [torch.column_stack([b, W.T]).detach().numpy() for W, b in ((W1, b1), (W2, b2))]

    return train
