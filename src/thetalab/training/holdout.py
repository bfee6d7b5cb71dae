"""The share of the training examples that each member sets aside, to know when to stop."""

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.network.examples import Examples
from thetalab.training.options import TrainOptions


def held_out_rows(examples: Examples, settings: TrainOptions, groups: Array | None) -> list[Array]:
    """For each member, its rows. Members take turns, and each gets all kinds of target."""
    m, rng = len(examples.Y), np.random.default_rng([settings.seed, 0, 2])
    counted = np.arange(m) if examples.weights is None else np.flatnonzero(examples.weights)
    _, firsts, units = np.unique(
        counted if groups is None else groups[counted], return_index=True, return_inverse=True
    )
    if len(firsts) < 2:
        raise InputError(f"holdout needs two or more {'examples' if groups is None else 'groups'}")
    Y = examples.Y[counted[firsts]]
    order = np.lexsort([rng.random(len(Y)), Y.argmax(axis=1) if Y.shape[1] > 1 else Y[:, 0]])
    # In the order of their targets, the units are dealt round like cards.
    hands = min(len(Y), round(1 / settings.holdout))
    dealt = np.argsort(order) % hands
    return [counted[dealt[units] == member % hands] for member in range(settings.members)]
