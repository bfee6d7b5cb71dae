"""A student's file, held in a process of its own so that a crash or a hang is only a message.

The process is python_host.py or octave_host.m. It answers each `call` that appears in a
mailbox folder with a `reply`.
"""

import codecs
import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np
import psutil

from thetalab.base.errors import InputError, naming

SUFFIXES = (".py", ".ipynb", ".m")
LOADING_FACTOR = 3  # loading gets this many times a call's limit, as importing SciPy is slow
MAX_MEMORY = 2 << 30  # bytes. An endless loop that appends must not freeze the laptop
# Matches an Octave block comment, so as to skip it, or else a function's heading and its name.
FIRST_FUNCTION = re.compile(
    rb"(?ms)^\s*[%#]\{\s*$.*?^\s*[%#]\}"
    rb"|^[ \t]*(?:1;\s*)?(?P<heading>function\b\s*(?:[^=(\n]*=[\s.]*)?(?P<name>\w*))"
)


class Crash(Exception):
    """A call that gave no answer, at `line` of the student's file, or 0 if that is unknown.

    `kind` is "arguments" for a wrong number of them, "name" for something undefined, and "fatal" if
    the process ended or was ended. Otherwise it is "other", and other conventions may work.
    """

    def __init__(self, message: str, kind: str = "other", line: int = 0) -> None:
        super().__init__(message)
        self.kind = kind
        self.line = line


class Student:
    """A student's Python file or notebook. Start it, make calls, and close it.

    Once it has started, `own` names the functions that the file defines, and `reachable` also
    those that it imports.
    """

    has_flat_vectors = True

    def __init__(self, path: Path, seconds: float) -> None:
        self.path = path.absolute()
        self.seconds = seconds
        self.changed: set[int] = set()
        """The positions of the arguments that calls have written to."""
        self._process: psutil.Popen | None = None

    def start(self) -> None:
        """Start the process, and wait until it has loaded the file."""
        self._mailbox = Path(mkdtemp(prefix="thetalab-check-"))
        env = os.environ | {"MPLBACKEND": "Agg", "PYTHONBREAKPOINT": "0"}
        nowhere = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        self._process = psutil.Popen(self._command(), cwd=self.path.parent, env=env, **nowhere)
        try:
            reply = self._await(LOADING_FACTOR * self.seconds)
        except Crash as crash:
            raise InputError(f"{self.path.name} cannot be run. {crash}") from None
        self.own = reply["own"]
        self.reachable = reply["reachable"]

    def close(self) -> None:
        """End the process and all that it started, and delete the mailbox."""
        if process := self._process:
            with suppress(psutil.Error):  # on Windows, Python and Octave start through launchers
                for member in [*process.children(recursive=True), process]:
                    member.kill()
            process.wait()
        self._process = None
        shutil.rmtree(self._mailbox, ignore_errors=True)

    def call(self, name: str, outputs: int, *arguments: Any) -> list[Any]:
        """Call the function `name`, and return its outputs, or raise a Crash.

        An output is nested lists of numbers, None for nothing, or the name of some other type.
        """
        if self._process is None:
            self.start()
        draft = self._mailbox / "writing"
        self._write(draft, name, outputs, arguments)
        draft.replace(self._mailbox / "call")
        reply = self._await(self.seconds)
        self.changed.update(reply.get("changed", []))
        return list(reply["values"])

    def _command(self) -> list[str | Path]:
        host = Path(__file__).with_name("python_host.py")
        return [sys.executable, "-B", "-P", host, self.path, self._mailbox]

    def _write(self, file: Path, name: str, outputs: int, arguments: tuple[Any, ...]) -> None:
        file.write_bytes(pickle.dumps((name, outputs, arguments)))

    def _await(self, seconds: float) -> Any:
        """Return the next reply, or raise a Crash if it is an error or does not come in time."""
        process = self._process
        path = self._mailbox / "reply"
        deadline = time.monotonic() + seconds
        while process and not path.exists():
            if process.poll() is not None and not path.exists():
                raise self._ended("It ended the program: look for exit or quit.")
            if time.monotonic() > deadline:
                raise self._ended(
                    f"It was still running after {seconds:g} seconds. "
                    "Look for an endless loop, or give it longer with --timeout."
                )
            with suppress(psutil.Error):
                if process.memory_info().rss > MAX_MEMORY:
                    raise self._ended(f"It took more than {MAX_MEMORY >> 30} GB of memory.")
            time.sleep(0.003)
        reply = json.loads(path.read_text("utf-8", "replace"))
        path.unlink()
        if "error" in reply:
            raise self._crash(reply)
        return reply

    def _ended(self, why: str) -> Crash:
        """End the process, and return the Crash that says why."""
        self.close()
        return Crash(why, "fatal")

    def _crash(self, reply: dict[str, Any]) -> Crash:
        """Return a Crash that quotes the deepest line in the student's file or its neighbours."""
        for name, line in reply.get("stack", []):
            # Octave runs a copy of the file, whose name starts with thetalab_.
            file = self.path if Path(name).stem.startswith("thetalab_") else Path(name)
            if line > 0 and file.parent.resolve() == self.path.parent.resolve():
                message = f"{file.name}, line {line}: {reply['error']}"
                with suppress(OSError, IndexError):
                    text = file.read_bytes().splitlines()[line - 1].decode(errors="replace")
                    message += f"\n    {text.strip()[:200]}"
                return Crash(message, reply["kind"], line)
        return Crash(reply["error"], reply["kind"])


class OctaveStudent(Student):
    """A student's Octave or MATLAB file.

    Octave shows only a file's first function to its callers, and runs a script's commands. So the
    functions are copied, without any commands before them, behind a first function that hands them
    all out. There are two copies, because a file must close all its functions with `end`, or none.
    """

    has_flat_vectors = False

    def _command(self) -> list[str | Path]:
        octave = shutil.which("octave-cli") or shutil.which("octave")
        if octave is None:
            raise InputError("a .m file needs GNU Octave on the PATH: see https://octave.org")
        source = self.path.read_bytes().removeprefix(codecs.BOM_UTF8)
        first = next((found for found in FIRST_FUNCTION.finditer(source) if found["heading"]), None)
        if first is None:
            raise InputError(f"{self.path.name} is a script: name a function's own file")
        # Blank lines replace the commands, so that errors keep their line numbers.
        start = first.start("heading")
        functions = b"\n" * source.count(b"\n", 0, start) + source[start:]
        for name, ending in (("thetalab_closed", "end, "), ("thetalab_open", "")):
            lister = f"function all = {name}(), all = localfunctions(); {ending}"
            (self._mailbox / f"{name}.m").write_bytes(lister.encode() + functions)
        names = self.path.stem, first["name"].decode()
        host = Path(__file__).with_name("octave_host.m")
        return [octave, "-qfH", "--no-window-system", host, self._mailbox, *names]

    def _write(self, file: Path, name: str, outputs: int, arguments: tuple[Any, ...]) -> None:
        from scipy.io import savemat

        # As floats, because Octave's integers would round every result.
        given = {f"given{i}": np.asarray(value, float) for i, value in enumerate(arguments)}
        savemat(file, {"name": name, "outputs": float(outputs), "given": given}, appendmat=False)


def student_for(path: Path, seconds: float) -> Student:
    """Return the right kind of Student for a file. `seconds` is the time limit for each call."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: name a folder, or a file that ends in .py, .ipynb or .m")
    with naming(path):
        path.open("rb").close()
    return (OctaveStudent if path.suffix.lower() == ".m" else Student)(path, seconds)
