"""Tables of named pieces, which a project's pipeline/plugins.py can add to.

The file runs when a table is first asked for something that is not built in, so every command,
stage and estimator finds the project's pieces without being told of them. Like an imported module,
the file is read once in each process.
"""

import sys
import threading
import traceback
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from thetalab.base.errors import InputError, naming
from thetalab.base.paths import checkout, is_project

T = TypeVar("T")

FILE = "pipeline/plugins.py"

_running: list[str] = []  # the text of a plugins file, while it registers its pieces
_borrowed: list[str] = []  # the text of a plugins file, within `using`
_borrowing = threading.RLock()


class PluginError(InputError):
    """A user's own piece is missing, has changed, or cannot be loaded."""


class Registry(Mapping[str, T]):
    """The activations, the optimisers or the metrics, by name.

    A name is looked up among the built-in pieces, then among those that the running program
    registered itself, and last among those of the project's plugins file.
    """

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._is_open = False
        self._built_in: dict[str, T] = {}
        self._of_program: dict[str, T] = {}
        self._program_version = ""
        self._of_file: dict[str, dict[str, T]] = defaultdict(dict)  # by the file's text

    def open_to_users(self) -> None:
        """Count the pieces that were added so far as built in, and all later ones as a user's."""
        self._is_open = True

    def add(self, name: str, piece: T) -> None:
        """Register a piece. It replaces any earlier piece of the user's with that name."""
        if not (isinstance(name, str) and name.isidentifier()):
            raise InputError(f"name the {self._kind} with letters, digits and _, not {name!r}")
        if name in self._built_in:
            raise InputError(f"the {self._kind} {name!r} is built in. Give yours another name")
        if not self._is_open:
            self._built_in[name] = piece
        elif _running:
            self._of_file[_running[-1]][name] = piece
        else:
            self._of_program[name] = piece
            self._program_version = uuid.uuid4().hex

    def named(self, name: str, key: str) -> T:
        """Look a piece up, or raise an `InputError` about the setting `key`."""
        if name not in self:
            raise InputError(
                f"{key} must be one of {', '.join(self)}, not {name!r}. To add your own, call "
                f"thetalab.register_{self._kind} in the project's {FILE}"
            )
        return self[name]

    def code_of(self, name: str) -> str:
        """Return text for a cache key, which changes whenever this piece may have changed.

        It is empty for a built-in piece, which thetalab's own version and source cover.
        """
        if name in self._built_in:
            return ""
        return self._program_version if name in self._of_program else source()

    def __getitem__(self, name: str) -> T:
        return self._built_in[name] if name in self._built_in else self._own()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._built_in | self._own())

    def __len__(self) -> int:
        return len(self._built_in | self._own())

    def _own(self) -> dict[str, T]:
        """Return the user's pieces."""
        text = source()
        if text not in _running:  # the file may itself look a piece up
            _run(text)
        return self._of_file[text] | ({} if _borrowed else self._of_program)


def source() -> str:
    """Return the text of the project's plugins file, which is empty if there is none."""
    if _borrowed:
        return _borrowed[-1]
    project = checkout()
    return _read(project / FILE) if is_project(project) and (project / FILE).exists() else ""


@contextmanager
def using(text: str) -> Iterator[None]:
    """Take the user's pieces from this text of a plugins file, and from nowhere else.

    A sweep's worker and a served model need it, since they may run far from the project.
    """
    with _borrowing:
        _borrowed.append(text)
        try:
            yield
        finally:
            _borrowed.pop()


@cache
def _read(path: Path) -> str:
    with naming(path):
        return path.read_text("utf-8-sig")


@cache
def _run(text: str) -> None:
    """Run the text of a plugins file, once. A fault in it is reported with its line."""
    module = ModuleType("thetalab_plugins")
    module.__file__ = str(checkout() / FILE)
    sys.modules[module.__name__] = module  # where dataclasses and pickle look for a class's module
    _running.append(text)
    try:
        exec(compile(text, FILE, "exec"), vars(module))
    except Exception as error:
        where = FILE
        for frame in traceback.extract_tb(error.__traceback__):
            if frame.filename == FILE:
                where = f"{FILE}, line {frame.lineno}"
        raise PluginError(f"{where}: {type(error).__name__}: {error}") from error
    finally:
        _running.pop()
