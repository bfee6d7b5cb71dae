"""List a user's folder, without what file managers, zip programs and Python leave in it."""

import re
from pathlib import Path

_HIDDEN = re.compile(r"\..*|__MACOSX|__pycache__|Thumbs\.db")


def visible_in(folder: Path, pattern: str = "*") -> list[Path]:
    """List the files and folders that a glob pattern finds, in order of their paths."""
    found = sorted(folder.glob(pattern))
    return [p for p in found if not any(map(_HIDDEN.fullmatch, p.relative_to(folder).parts))]


def files_in(folder: Path) -> list[Path]:
    """List the files at any depth of a folder, in order of their paths."""
    return list(filter(Path.is_file, visible_in(folder, "**/*")))
