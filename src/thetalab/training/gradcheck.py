"""The checks before a training: the course's, the configured network's, and a batch's."""

from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import GradientCheckError
from thetalab.network import gradcheck
from thetalab.network.architecture import Network
from thetalab.network.gradcheck import QUICK_L2, GradientCheck
from thetalab.network.parameters import count
from thetalab.training.batches import Batches
from thetalab.training.ensemble import smoothed
from thetalab.training.options import InputLayout, TrainOptions

# Distortions change X alone, so they add no term to the gradient.
TERMS = ("dropout", "input_dropout", "label_smoothing", "gates", "directions", "linear_path")
TITLES = {
    "course_lambda_0": "3-5-3 at λ = 0",
    "course_lambda_3": "3-5-3 at λ = 3",
    "configured": "the configured network",
    "batch": "a batch, with its random draws held fixed",
}


def gradient_terms(options: TrainOptions) -> dict[str, Any]:
    """The options in use that change the gradient of a batch. No other concerns the check."""
    return {key: value for key in TERMS if (value := getattr(options, key))}


def check_training(network: Network, options: TrainOptions) -> dict[str, Any]:
    """The report that gradcheck.json holds."""
    checks = _checks(network, **gradient_terms(options))
    course = (check for name, check in checks.items() if name.startswith("course"))
    return {
        "passed": all(check.passed for check in checks.values()),
        "relative_difference": max(check.relative_difference for check in course),
        "checks": {name: asdict(check) for name, check in checks.items()},
    }


def require_pass(report: dict[str, Any]) -> None:
    failures = [
        f"\n  {TITLES[name]}: wrong in {', '.join(check['wrong'])} (relative difference "
        f"{check['relative_difference']:.1e}, allowed {check['tolerance']:.0e})"
        for name, check in report["checks"].items()
        if not check["passed"]
    ]
    if failures:
        raise GradientCheckError(f"the gradient check failed:{''.join(failures)}")


@cache  # a sweep's trials share a few networks
def _checks(network: Network, **terms: Any) -> dict[str, GradientCheck]:
    checks = {f"course_lambda_{l2}": gradcheck.course_check(l2) for l2 in (0, 3)}
    checks["configured"] = gradcheck.quick_check(network)
    if terms:
        options = TrainOptions(optimizer="adam", dtype="float64", **terms)
        checks["batch"] = batch_check(network, options)
    return checks


def batch_check(network: Network, options: TrainOptions) -> GradientCheck:
    """As `quick_check`, for one batch with its random draws held fixed."""
    options = options.but(dtype="float64")
    rng = np.random.default_rng(0)
    examples = smoothed(gradcheck.random_examples(network.layers, rng), options, network.output)
    batches = Batches(network.objective(examples, QUICK_L2, "float64"), options, InputLayout())
    x, parts = (
        gradcheck.random_point(batches.layers, rng),
        dict(gradcheck.layer_parts(batches.layers)),
    )
    if options.gates:
        n = batches.layers[0]
        x = np.append(x, rng.uniform(0.5, 1.5, n) * rng.choice([-1, 1], n))
        parts["the gates"] = count(batches.layers) + np.arange(n)

    def f(x: Array) -> tuple[float, Array]:
        return batches.on_batch(x, np.arange(batches.m), np.random.default_rng(1))

    return gradcheck.check_along_directions(f, x, parts, rng)
