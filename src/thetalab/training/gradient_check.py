"""The gradient check that comes before a training, on the same code that the training will run.

It checks the course's own small network, the activation's slope, the configured network, and a
batch with all that the options wrap around `cost_and_gradient`, such as dropout and gates.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import GradientCheckError
from thetalab.network import gradcheck
from thetalab.network.activations import Units
from thetalab.network.gradcheck import QUICK_L2, GradientCheck
from thetalab.network.objective import BLOCK_ROWS, Network
from thetalab.network.parameters import count
from thetalab.training.batches import batches_for, smoothed
from thetalab.training.options import InputLayout, TrainOptions

TERMS = ("dropout", "input_dropout", "label_smoothing", "gates", "directions", "linear_path")
"""The options that change a batch's gradient. Augmentation changes only X, so it adds no term."""

SMALL = Network((3, 5, 3), "sigmoid", "sigmoid")
TITLES = {
    "course_lambda_0": "3-5-3 at λ = 0",
    "course_lambda_3": "3-5-3 at λ = 3",
    "blocks": "3-5-3 on examples that fill two blocks",
    "activation": "the hidden units",
    "configured": "the configured network",
    "batch": "a batch, with its random draws held fixed",
}


@dataclass(frozen=True)
class GradientReport:
    """The result of each check, under its key in `TITLES`."""

    checks: dict[str, GradientCheck]

    @property
    def passed(self) -> bool:
        """Whether every check passed."""
        return all(check.passed for check in self.checks.values())

    @property
    def relative_difference(self) -> float:
        """The course's figure: the larger relative difference of its two checks."""
        return max(self.checks[f"course_lambda_{l2}"].relative_difference for l2 in (0, 3))

    def require_pass(self) -> None:
        """Raise a `GradientCheckError` that names the wrong parts, if any check failed."""
        failures = [
            f"\n  {TITLES[name]}: wrong in {', '.join(check.wrong)} (relative difference "
            f"{check.relative_difference:.1e}, allowed {check.tolerance:.0e})"
            for name, check in self.checks.items()
            if not check.passed
        ]
        if failures:
            raise GradientCheckError(f"the gradient check failed:{''.join(failures)}")


def check_training(network: Network, options: TrainOptions, sparse: bool = False) -> GradientReport:
    """Check the gradient that this network would be trained with, on dense or `sparse` inputs."""
    return _report(network, network.units, sparse, **gradient_terms(options))


def gradient_terms(options: TrainOptions) -> dict[str, Any]:
    """Return those of the `TERMS` that are in use. The check depends on no other option."""
    return {key: value for key in TERMS if (value := getattr(options, key))}


@cache  # a sweep's trials share a few networks
def _report(network: Network, units: Units, sparse: bool, **terms: Any) -> GradientReport:
    """Make all the checks. `units` is in the cache's key, as a user may redefine an activation."""
    checks = {f"course_lambda_{l2}": gradcheck.course_check(l2) for l2 in (0, 3)}
    checks["blocks"] = gradcheck.quick_check(SMALL, m=BLOCK_ROWS + 1)
    if len(network.layers) > 2:
        checks["activation"] = gradcheck.slope_check(network.activation, units.g)
    checks["configured"] = gradcheck.quick_check(network)
    # Made for every optimiser, so that the report depends on no key but the TERMS.
    checks["batch"] = batch_check(network, TrainOptions(**terms), sparse)
    return GradientReport(checks)


def batch_check(network: Network, options: TrainOptions, sparse: bool = False) -> GradientCheck:
    """Check the gradient of one batch along random directions, with its random draws held fixed."""
    options = options.but(dtype="float64")
    rng = np.random.default_rng(0)
    examples = smoothed(gradcheck.random_examples(network.layers, rng), options, network.output)
    if sparse:
        from scipy.sparse import csr_array

        examples = replace(examples, X=csr_array(examples.X))
    batches = batches_for(network.objective(examples, QUICK_L2, "float64"), options, InputLayout())
    position = gradcheck.random_point(batches.layers, rng)
    parts = dict(gradcheck.layer_parts(batches.layers))
    if options.gates:
        inputs = batches.layers[0]
        # The gates stay away from 0, where their L1 penalty has no slope.
        gates = rng.uniform(0.5, 1.5, inputs) * rng.choice([-1, 1], inputs)
        position = np.append(position, gates)
        parts["the gates"] = count(batches.layers) + np.arange(inputs)

    def on_the_batch(position: Array) -> tuple[float, Array]:
        return batches.on_batch(position, np.arange(batches.m), np.random.default_rng(1))

    return gradcheck.check_along_directions(on_the_batch, position, parts, rng)
