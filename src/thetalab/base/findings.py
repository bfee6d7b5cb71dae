"""Findings: what thetalab decided or suspects about a user's data or model."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from thetalab.base.errors import log

Severity = Literal["note", "warning", "caveat"]
PREFIXES = {"note": "", "warning": "Warning: ", "caveat": "Caveat: "}
"""What begins a finding's line in verdict.txt."""


@dataclass(frozen=True)
class Finding:
    """One thing that the user should know. Code looks at the `kind`, and never at the message."""

    kind: str
    """A short, stable name for the rule that made it, such as "leak"."""
    message: str
    """What happened and what to do about it, in whole sentences."""
    severity: Severity = "note"
    """A note reports a decision, and a warning a likely fault. A caveat puts a score in doubt."""
    column: str | None = None
    """The column that it is about."""
    key: str | None = None
    """The key of params.yaml that answers it."""

    def sentence(self) -> str:
        """Write it as one line of a verdict."""
        return PREFIXES[self.severity] + " ".join(self.message.split()).removesuffix(".") + "."


def log_findings(findings: Iterable[Finding]) -> None:
    """Log each finding: notes as information, and the others as warnings."""
    for finding in findings:
        if finding.severity == "note":
            log.info("Note: %s", finding.message)
        else:
            log.warning("%s", finding.message)
