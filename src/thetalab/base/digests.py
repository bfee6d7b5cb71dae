"""Digests of values and files, and folders that carry a checksum of their contents."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from thetalab.base.files import replacing

CHECKSUM = ".sha256"


def digest(*parts: Any) -> str:
    """Return the SHA-256 of plain values, of bytes, and of the contents of files and folders."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=_contents).encode()).hexdigest()


def _contents(path: Path | bytes | memoryview) -> Any:
    if not isinstance(path, Path):
        return hashlib.sha256(path).hexdigest()
    if path.is_dir():
        shown = (p for p in path.iterdir() if not p.name.startswith((".", "__pycache__")))
        return {child.name: child for child in shown}
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def checksummed(folder: Path) -> Iterator[Path]:
    """Yield a folder to fill. It appears all at once, with a checksum for `is_intact` to verify."""
    with replacing(folder) as temporary:
        temporary.mkdir()
        yield temporary
        (temporary / CHECKSUM).write_text(digest(temporary))


def write_checksummed(folder: Path, files: Mapping[str, Path | str | bytes]) -> None:
    """Make a checksummed folder of these files: copies of paths, or the given contents."""
    with checksummed(folder) as temporary:
        for name, source in files.items():
            target = temporary / name
            target.parent.mkdir(parents=True, exist_ok=True)
            content = source.read_bytes() if isinstance(source, Path) else source
            target.write_bytes(content.encode() if isinstance(content, str) else content)


def is_intact(folder: Path) -> bool:
    """Tell whether the folder exists, and still matches the checksum that `checksummed` wrote."""
    try:
        return (folder / CHECKSUM).read_bytes() == digest(folder).encode()
    except (FileNotFoundError, NotADirectoryError):
        return False
