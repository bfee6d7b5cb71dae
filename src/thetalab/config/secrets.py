"""Keeping passwords and tokens in the user's own keys out of MLflow, config.yaml and reports."""

import re
from typing import Any

HIDDEN = "***"
SECRET_NAME = re.compile(
    r"(?<![a-z])(token|pwd|pass|auth|authorization)(?![a-z])"
    r"|password|passwd|passphrase|secret|credential|(api|access|private).?(key|token)",
    re.IGNORECASE,
)
SECRET_IN_ADDRESS = re.compile(
    r"(?<=://)\S*(?=@)|(?:(?<=password=)|(?<=token=)|(?<=key=))[^&;\s]+", re.IGNORECASE
)


def without_secrets(key: str, value: Any) -> Any:
    """Hide the value of a key that is named like a secret, and the password in any address."""
    if SECRET_NAME.search(key):
        return HIDDEN
    if isinstance(value, dict):
        return {name: without_secrets(str(name), entry) for name, entry in value.items()}
    if isinstance(value, list):
        return [without_secrets(key, entry) for entry in value]
    return SECRET_IN_ADDRESS.sub(HIDDEN, value) if isinstance(value, str) else value
