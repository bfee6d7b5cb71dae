"""gradcheck: the course's check, and a quick one of the configured network at its real size."""

import logging
from dataclasses import asdict
from functools import cache
from typing import Any

from thetalab.base.errors import GradientCheckError
from thetalab.base.files import write_json
from thetalab.config.sections import Config
from thetalab.config.terms import TERMS
from thetalab.network.architecture import Network
from thetalab.network.gradcheck import GradientCheck, course_check, quick_check
from thetalab.network.parameters import describe
from thetalab.runs.prepared import Prepared
from thetalab.runs.problem import network_for
from thetalab.runs.results import Results
from thetalab.training.gradcheck import batch_check
from thetalab.training.memory import check_memory
from thetalab.training.optimizers import check_together
from thetalab.training.options import TrainOptions

log = logging.getLogger(__name__)
_quick_check, _batch_check = cache(quick_check), cache(batch_check)


def gradcheck(config: Config, results: Results) -> None:
    data = Prepared.load(results.data)
    network = network_for(config.model, data.plan)
    check_together(config.train, "train.")  # before the check, which is slow at a huge size
    check_memory(network.layers, "model.hidden", config.train, data.splits["train"].X)
    found = report(network, config.train)
    write_json(results.gradcheck, found)
    require_pass(network, config.train)
    log.info(
        "Gradient check passed: relative difference %.1e for the course's 3-5-3, %.1e for %s",
        found["relative_difference"],
        found["checks"]["configured"]["relative_difference"],
        describe(network.layers),
    )


def report(network: Network, settings: TrainOptions | None = None) -> dict[str, Any]:
    checks = _checks(network, settings)
    return {
        "passed": all(check.passed for check in checks.values()),
        "relative_difference": max(check.relative_difference for check in _course().values()),
        "checks": {name: asdict(check) for name, check in checks.items()},
    }


def require_pass(network: Network, settings: TrainOptions) -> None:
    titles = {
        "course_lambda_0": "3-5-3 at λ = 0",
        "course_lambda_3": "3-5-3 at λ = 3",
        "configured": describe(network.layers),
        "batch": "a batch, with its random draws held fixed",
    }
    failures = [
        f"\n  {titles[name]}: wrong in {', '.join(check.wrong)} "
        f"(relative difference {check.relative_difference:.1e}, allowed {check.tolerance:.0e})"
        for name, check in _checks(network, settings).items()
        if not check.passed
    ]
    if failures:
        raise GradientCheckError(f"the gradient check failed:{''.join(failures)}")


@cache
def _course() -> dict[str, GradientCheck]:
    return {f"course_lambda_{l2}": course_check(l2) for l2 in (0, 3)}


def _checks(network: Network, settings: TrainOptions | None) -> dict[str, GradientCheck]:
    checks = _course() | {"configured": _quick_check(network)}
    if terms := {key: value for key in TERMS if (value := getattr(settings, key, None))}:
        checks["batch"] = _batch_check(network, TrainOptions(optimizer="adam", **terms))
    return checks
