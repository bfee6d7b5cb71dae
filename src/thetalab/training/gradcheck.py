"""The gradient check of all that the settings add to J, with the random draws held fixed."""

import numpy as np

from thetalab.network.architecture import Network
from thetalab.network.gradcheck import (
    QUICK_L2,
    GradientCheck,
    check_along_directions,
    layer_parts,
    random_examples,
    random_point,
)
from thetalab.network.parameters import count
from thetalab.training.batches import Batches
from thetalab.training.distortions import KEYS
from thetalab.training.ensemble import smoothed
from thetalab.training.options import InputLayout, TrainOptions


def batch_check(network: Network, settings: TrainOptions) -> GradientCheck:
    """As `quick_check`, for one batch. Distortions change X alone, so they add no term."""
    undistorted = {key: getattr(TrainOptions, key) for key in KEYS}
    settings = settings.but(dtype="float64", **undistorted)
    rng = np.random.default_rng(0)
    examples = smoothed(random_examples(network.layers, rng), settings, network.output)
    batches = Batches(network.objective(examples, QUICK_L2, "float64"), settings, InputLayout())
    x, parts = random_point(batches.layers, rng), dict(layer_parts(batches.layers))
    if settings.gates:
        n = batches.layers[0]
        x = np.append(x, rng.uniform(0.5, 1.5, n) * rng.choice([-1, 1], n))
        parts["the gates"] = count(batches.layers) + np.arange(n)
    rows = np.arange(batches.m)
    return check_along_directions(lambda x: batches.on_batch(x, rows, draw=1), x, parts, rng)
