"""The gradcheck stage: backpropagation against numerical differences, before any training."""

from dataclasses import asdict, dataclass

from thetalab.base.arrays import is_sparse
from thetalab.base.errors import log
from thetalab.base.files import write_json
from thetalab.config.schema import Config
from thetalab.runs.fitting import network_for
from thetalab.runs.folder import RunFolder
from thetalab.runs.lineage import Lineage
from thetalab.runs.prepared import Prepared, lineage_of
from thetalab.training.gradient_check import GradientReport, check_training, gradient_terms
from thetalab.training.memory import check_memory


@dataclass(frozen=True)
class Checked:
    """The report of a gradient check, and what the check was made from."""

    report: GradientReport
    made_from: Lineage

    def save(self, results: RunFolder) -> None:
        """Write gradcheck.json."""
        report = self.report
        outcome = {"passed": report.passed, "relative_difference": report.relative_difference}
        details = asdict(report) | {"made_from": asdict(self.made_from)}
        write_json(results / "gradcheck.json", outcome | details)

    def require_pass(self) -> None:
        """Raise an error that names the wrong parts of the gradient, or log that it is right."""
        self.report.require_pass()
        log.info(
            "Gradient check passed. The relative difference is %.1e on the course's test network, "
            "and %.1e on yours.",
            self.report.relative_difference,
            self.report.checks["configured"].relative_difference,
        )


def gradcheck(config: Config, data: Prepared) -> Checked:
    """Check the gradient of the course's small network, and of the configured one at its real size.

    Args:
        config: The settings, as `stage` gives them.
        data: The prepared data, which decides the numbers of inputs and outputs.

    Returns:
        The result, with the methods `save` and `require_pass`.

    Example:
        >>> with tl.stage() as (config, results):
        ...     check = tl.gradcheck(config, tl.load_prepared(results))
        >>> check.report.passed
        True
    """
    made_from = gradcheck_lineage(config, data)
    network = network_for(config, data.encoder(config))
    check_memory(network.layers, config.train, data.dataset.X)  # first, as a huge check is slow
    return Checked(check_training(network, config.train, is_sparse(data.dataset.X)), made_from)


def gradcheck_lineage(config: Config, data: Prepared) -> Lineage:
    """Return what a check depends on. A new λ or MaxIter, for example, needs no new check."""
    terms = {f"train.{key}": value for key, value in gradient_terms(config.train).items()}
    return lineage_of(config, data, config.flat("model", "data") | terms)
