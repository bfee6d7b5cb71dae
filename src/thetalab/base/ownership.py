"""Whose a file is, and whose a run is.

thetalab replaces or deletes only what it wrote, and never a command's input.
"""

import os
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil

from thetalab.base.errors import InputError
from thetalab.base.files import digest, read_json, write_json

MANIFEST = ".thetalab.json"
FORMAT_VERSION = 3
CLOCK_SLACK = 2  # seconds by which a process's start may seem to move when the clock is set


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


@cache
def owner() -> str:
    """Name this process or, in a stage, the DVC process that runs all the stages.

    A process id may be used again, so the name also holds the machine and the start time.
    """
    process = psutil.Process()
    with suppress(psutil.Error):
        for parent in process.parents() if "DVC_STAGE" in os.environ else ():
            process = parent
            if "DVC_STAGE" not in parent.environ():  # a shell may stand between
                break
    return f"{_machine()}:{process.pid}:{process.create_time():.0f}"


def has_ended(name: str) -> bool:
    """Tell whether the process that `owner` named has ended. On another machine, assume not."""
    try:
        machine, pid, started = name.split(":")
        if machine != _machine():
            return False
        process = psutil.Process(int(pid))
        is_another = abs(process.create_time() - int(started)) > CLOCK_SLACK
        return bool(is_another or process.status() == psutil.STATUS_ZOMBIE)
    except (psutil.Error, ValueError):
        return True


def _machine() -> str:
    return digest(socket.gethostname())[:8]
