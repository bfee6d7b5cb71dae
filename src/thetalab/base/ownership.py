"""Which files thetalab wrote. It replaces or deletes no others, and never a command's input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from thetalab.base.digests import digest
from thetalab.base.errors import InputError
from thetalab.base.files import read_json, write_json

MANIFEST = ".thetalab.json"
FORMAT_VERSION = 3


class Manifest:
    """The digests of the files that thetalab wrote in a folder, and what they make together.

    A file that has been edited since is the user's. No digest means that it is being written.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.holds: str | None = None
        self.files: dict[str, list[str]] = {}
        with suppress(OSError, ValueError, LookupError, TypeError):  # then nothing is ours
            stored = read_json(folder / MANIFEST)
            self.files = dict(stored["files"])
            self.holds = stored["holds"]

    def lists(self, name: str) -> bool:
        """Tell whether the named file is here, and is still as thetalab wrote it."""
        path = self.folder / name
        if name not in self.files or not path.is_file():
            return False
        return not self.files[name] or digest(path) in self.files[name]

    def expect(self, names: Iterable[str]) -> None:
        """List these files before they are written, so that they are ours even after a kill."""
        self.files |= {name: [] for name in names}
        self.save()

    def record(self, names: Iterable[str]) -> None:
        """List these files as they are now, and save."""
        self.files |= {name: [digest(self.folder / name)] for name in names}
        self.files = {k: known for k, known in self.files.items() if (self.folder / k).exists()}
        self.save()

    def save(self) -> None:
        """Write the manifest into its folder."""
        stored = {"format_version": FORMAT_VERSION, "holds": self.holds, "files": self.files}
        write_json(self.folder / MANIFEST, stored)


def require_replaceable(path: Path, is_ours: bool, inputs: Iterable[Path], force: bool) -> None:
    """Refuse to replace one of the command's inputs or, without `force`, a user's file."""
    if not os.path.lexists(path):
        return
    if any(path.resolve().is_relative_to(source.resolve()) for source in inputs):
        raise InputError(f"{path} is an input of this command: write the results elsewhere")
    if path.is_dir():
        raise InputError(f"{path} is a folder, where a file has to go: write the results elsewhere")
    if not (is_ours or force):
        how = "Write the results elsewhere, or add --force"
        raise InputError(f"{path} would be replaced, and is not as thetalab wrote it. {how}")


@contextmanager
def output_file(path: Path, inputs: Iterable[Path], force: bool) -> Iterator[None]:
    """Guard work that ends in writing one file, and then list that file as thetalab's."""
    require_replaceable(path, Manifest(path.parent).lists(path.name), inputs, force)
    before = path.stat().st_mtime_ns if path.exists() else None
    yield
    if path.exists() and path.stat().st_mtime_ns != before:
        Manifest(path.parent).record([path.name])
