"""Which files thetalab wrote. It replaces or deletes no others, and never a command's input.

Each folder that thetalab writes into has a hidden manifest, with the digest of every file that it
wrote there. A file that has been edited since is the user's.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from thetalab.base.digests import digest
from thetalab.base.errors import InputError
from thetalab.base.files import read_versioned, write_json

MANIFEST = ".thetalab.json"
FORMAT_VERSION = 3


def manifest(folder: Path) -> dict[str, list[str]]:
    """Return the digests that each file may have, by its name. An empty list allows any."""
    return dict(read_versioned(folder / MANIFEST, FORMAT_VERSION).get("files", {}))


def is_ours(folder: Path, name: str) -> bool:
    """Tell whether the named file is in the folder, and is still as thetalab wrote it."""
    allowed = manifest(folder).get(name)
    if allowed is None or not (folder / name).is_file():
        return False
    return not allowed or digest(folder / name) in allowed


def record(folder: Path, files: dict[str, list[str]]) -> None:
    """Add files to the folder's manifest, each with the digests that it may have."""
    files = manifest(folder) | files
    write_json(folder / MANIFEST, {"format_version": FORMAT_VERSION, "files": files})


def require_replaceable(path: Path, inputs: Iterable[Path], may_replace: bool) -> None:
    """Refuse to write a file over an input or a folder, or over any file unless `may_replace`."""
    require_folders(path.parents)
    if not os.path.lexists(path):
        return
    if any(path.resolve().is_relative_to(source.resolve()) for source in inputs):
        raise InputError(f"{path} is an input of this command: write the results elsewhere")
    if path.is_dir():
        raise InputError(f"{path} is a folder, where a file has to go: write the results elsewhere")
    if not may_replace:
        raise InputError(
            f"{path} would be replaced, and is not as thetalab wrote it. "
            "Write the results elsewhere, or add --force"
        )


def require_folders(paths: Iterable[Path]) -> None:
    """Refuse to go on if a file stands where one of these folders is to be."""
    for path in filter(Path.is_file, paths):
        raise InputError(f"{path} is a file, where a folder has to go. Nothing was changed")


@contextmanager
def output_file(path: Path, inputs: Iterable[Path], force: bool) -> Iterator[None]:
    """Guard work that ends in writing one file, and then record that file as thetalab's."""
    require_replaceable(path, inputs, force or is_ours(path.parent, path.name))
    before = modified_at(path)
    yield
    if modified_at(path) != before:
        record(path.parent, {path.name: [digest(path)]})


def modified_at(path: Path) -> int:
    """Return when a file was last written, or 0 if it does not exist."""
    return path.stat().st_mtime_ns if path.exists() else 0
