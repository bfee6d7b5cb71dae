"""How well some weights do on some examples."""

from dataclasses import dataclass

import numpy as np

from thetalab.network.activations import probabilities
from thetalab.network.architecture import Network
from thetalab.network.examples import Examples
from thetalab.network.parameters import Array, unroll


@dataclass(frozen=True)
class Score:
    """`cost` has the penalty for the λ given. Weights count in the costs, and in nothing else."""

    cost: float
    unpenalised_cost: float
    actual: Array
    predicted: Array
    confidence: Array
    confusion: Array
    """K × K counts: the true class by row, and the predicted one by column."""

    @classmethod
    def of(
        cls, network: Network, thetas: tuple[Array, ...], examples: Examples, l2: float
    ) -> "Score":
        flat, K = unroll(thetas), network.layers[-1]
        costs = {x: network.objective(examples, x, flat.dtype.name).cost(flat) for x in {l2, 0.0}}
        z = network.values(thetas, examples.X)
        actual, predicted = examples.Y.argmax(axis=1), z.argmax(axis=1)
        confusion = np.bincount(actual * K + predicted, minlength=K * K).reshape(K, K)
        confidence = probabilities(z.astype(float), network.output).max(axis=1)
        return cls(costs[l2], costs[0.0], actual, predicted, confidence, confusion)

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.actual == self.predicted))

    @property
    def precision(self) -> Array:
        """0 for a class that is never predicted."""
        return self._hits_among(self.confusion.sum(axis=0))

    @property
    def recall(self) -> Array:
        return self._hits_among(self.confusion.sum(axis=1))

    def most_confident_mistakes(self) -> Array:
        wrong = np.flatnonzero(self.actual != self.predicted)
        return wrong[np.argsort(-self.confidence[wrong], kind="stable")]

    def _hits_among(self, totals: Array) -> Array:
        shares: Array = self.confusion.diagonal() / np.maximum(totals, 1)
        return shares
