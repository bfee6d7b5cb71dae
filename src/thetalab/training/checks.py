"""The checks before a training: that it fits in memory, and that its gradient is right."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from thetalab.base.arrays import Array, Matrix, is_sparse
from thetalab.base.errors import GradientCheckError, InputError
from thetalab.network import gradcheck
from thetalab.network.gradcheck import QUICK_L2, GradientCheck
from thetalab.network.objective import BLOCK_ROWS, Network, block_rows
from thetalab.network.parameters import count, describe
from thetalab.training.batches import Batches, batch_rows, smoothed
from thetalab.training.optimizers import OPTIMIZERS
from thetalab.training.options import InputLayout, TrainOptions

# Distortions change X alone, so they add no term to the gradient.
TERMS = ("dropout", "input_dropout", "label_smoothing", "gates", "directions", "linear_path")
TITLES = {
    "course_lambda_0": "3-5-3 at λ = 0",
    "course_lambda_3": "3-5-3 at λ = 3",
    "configured": "the configured network",
    "batch": "a batch, with its random draws held fixed",
}
BUFFERS = 6  # for each unit and each row of a block
CGROUP_LIST, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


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


def memory_needed(layers: Sequence[int], options: TrainOptions, X: Matrix | None = None) -> int:
    """About how many bytes a training holds at most, with its examples X."""
    rows, block = (0, BLOCK_ROWS) if X is None else (X.shape[0], block_rows(X))
    if options.descends:
        block = max(block, batch_rows(options, rows))
    each = OPTIMIZERS[options.optimizer].vectors * count(layers) + BUFFERS * block * sum(layers[1:])
    inputs = 2 * X.size if X is not None and is_sparse(X) else rows * layers[0]  # with indices
    data = inputs + rows * layers[-1]
    return np.dtype(options.dtype).itemsize * (options.members * each + data)


def memory_limit() -> int:
    """The bytes that this process may have: the machine's, or its container's if those are less."""
    return min(int(psutil.virtual_memory().total), *_limits(), 2**63)


def check_memory(layers: Sequence[int], options: TrainOptions, X: Matrix | None = None) -> None:
    if (needed := memory_needed(layers, options, X)) > (limit := memory_limit()):
        what = f"{options.members} of them" if options.members > 1 else "it"
        on = "" if X is None else f" on {X.shape[0]:,} examples"
        raise InputError(
            f"a {describe(layers)} network is too large. Training {what} with {options.optimizer}"
            f"{on} needs about {needed / 2**30:,.1f} GiB of memory, and there are "
            f"{limit / 2**30:,.1f}. Choose fewer hidden units (model.hidden)"
        )


def _limits() -> Iterator[int]:
    """Those of `ulimit -v`, and of the control groups (versions 2 and 1) around this process."""
    if os.name == "posix":
        import resource

        if (soft := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            yield soft
    for line in CGROUP_LIST.read_text().splitlines() if CGROUP_LIST.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller in ("", "memory"):
            own = Path(path.lstrip("/"))
            file = "memory.limit_in_bytes" if controller else "memory.max"
            for group in (own, *own.parents):
                with suppress(OSError, ValueError):  # not mounted here, or "max"
                    yield int((CGROUPS / controller / group / file).read_text())
