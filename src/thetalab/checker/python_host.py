"""The process that holds a student's Python: python python_host.py FILE MAILBOX.

It imports nothing of thetalab, so that the student's code meets a plain Python.
"""

import ast
import builtins
import inspect
import json
import os
import re
import runpy
import sys
import threading
import time
import traceback
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import decode_source, find_spec
from pathlib import Path
from typing import Any

import numpy as np

DEFINITIONS = (ast.FunctionDef, ast.ClassDef)


def statements(path: Path) -> list[tuple[str, ast.stmt]]:
    """The top-level statements of a file or a notebook, each with the name of its place."""
    if path.suffix.lower() != ".ipynb":
        return [(str(path), n) for n in ast.parse(decode_source(path.read_bytes()), path).body]
    sources = {
        f"{path}, cell {number}": "".join(cell["source"])
        for number, cell in enumerate(json.loads(path.read_bytes())["cells"], start=1)
        if cell["cell_type"] == "code"
    }
    return [(at, node) for at, source in sources.items() for node in cell_statements(source, at)]


def cell_statements(source: str, place: str) -> list[ast.stmt]:
    """Without IPython's %magics and !commands. Python's own lines can start with % and != too."""
    with suppress(SyntaxError):
        return ast.parse(source, place).body
    try:
        return ast.parse(re.sub(r"(?m)^([ \t]*)(%%?[a-z]|!(?!=)).*", r"\1pass", source), place).body
    except SyntaxError:
        if re.search(r"(?m)^\s*(def|import|from) ", source):
            raise
        return []  # such as `np.sum?`, or `pip install scipy`


def names(nodes: Iterable[ast.AST], context: type) -> set[str]:
    walked = (inner for node in nodes for inner in ast.walk(node))
    return {n.id for n in walked if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def script_part(nodes: list[ast.stmt]) -> set[ast.stmt]:
    """Statements that use the functions or come after them, and that no function needs.

    They would train for minutes, open windows and overwrite saved weights.
    """
    defined = [node for node in nodes if isinstance(node, DEFINITIONS)]
    needed: set[str] = set()
    for body in defined:
        arguments = {n.arg for n in ast.walk(body) if isinstance(n, ast.arg)}
        needed |= names([body], ast.Load) - names([body], ast.Store) - arguments
    own, tail = {body.name for body in defined}, bool(defined)
    script: set[ast.stmt] = set()
    for node in reversed(nodes):
        tail &= node not in defined
        if isinstance(node, (*DEFINITIONS, ast.Import, ast.ImportFrom)):
            continue
        alias = isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda | ast.Name)
        if alias or names([node], ast.Store) & needed:
            needed |= names([node], ast.Load)
        elif tail or names([node], ast.Load) & own:
            script.add(node)
    return script


def load(path: Path, scope: dict[str, Any]) -> dict[str, Any]:
    found = statements(path)
    script = script_part([node for _, node in found])
    skipped, notes, own = False, [], set()
    for place, node in found:
        if node in script:
            skipped = True
            continue
        try:
            exec(compile(ast.Module([node], []), place, "exec"), scope)
        except Exception as error:
            if isinstance(error, OSError | EOFError) and not skipped:  # no data, or no keyboard
                notes.append(failure(error))
            elif not skipped or isinstance(error, ImportError | SyntaxError):
                raise
            skipped = True
        own |= set() if isinstance(node, DEFINITIONS) else names([node], ast.Store)
        own |= {inner.name for inner in ast.walk(node) if isinstance(inner, DEFINITIONS)}
    functions = [name for name, value in scope.items() if callable(value)]
    return {"own": [n for n in functions if n in own], "reachable": functions, "notes": notes}


def call(request: Path, scope: dict[str, Any]) -> dict[str, Any]:
    with np.load(request) as stored:
        function, outputs = scope[stored["name"].item()], stored["outputs"].item()
        given = [stored[f"arr_{i}"] for i in range(len(stored) - 2)]
    request.unlink()
    arguments = [value.copy() if value.ndim else value.item() for value in given]
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return {"error": f"it takes {inspect.signature(function)}", "kind": "arguments"}
    result = function(*arguments)
    several = isinstance(result, tuple) or (outputs > 1 and isinstance(result, list))
    changed = [i for i, was in enumerate(given) if (was.ravel() != np.ravel(arguments[i])).any()]
    return {"values": [*map(plain, result if several and result else [result])], "changed": changed}


def plain(value: Any) -> Any:
    """Numbers as lists, nothing as null, and anything else by the name of its type."""
    with suppress(TypeError, ValueError):
        return np.asarray(value).astype(float, casting="same_kind").tolist()
    return None if value is None else type(value).__name__


def failure(error: BaseException) -> dict[str, Any]:
    stack, text = places(traceback.extract_tb(error.__traceback__)), str(error)
    if isinstance(error, SyntaxError) and error.lineno:
        stack, text = [(error.filename, error.lineno)], error.msg
    kind = "name" if isinstance(error, NameError | ImportError | EOFError) else "other"
    return {"error": f"{type(error).__name__}: {text}".rstrip(": "), "kind": kind, "stack": stack}


def places(frames: traceback.StackSummary) -> list[tuple[Any, Any]]:
    return [(frame.filename, frame.lineno or 0) for frame in reversed(frames)]


def send(path: Path, reply: object) -> None:
    path.with_suffix(".part").write_text(json.dumps(reply), encoding="ascii")
    path.with_suffix(".part").replace(path)


def watch(mailbox: Path, parent: int, main: int) -> None:
    """Keep a note of which line is running, in case it hangs, and end when the checker has."""
    while os.getppid() == parent and mailbox.exists():
        time.sleep(0.25)
        with suppress(OSError):
            send(mailbox / "running", places(traceback.extract_stack(sys._current_frames()[main])))
    os._exit(1)


def supply() -> None:
    """The student's own functions and modules come before these."""
    ours = type(sys)("supplied")
    vars(ours).update(runpy.run_path(str(Path(__file__).with_name("supplied.py"))))
    vars(builtins).update({name: getattr(ours, name) for name in ours.NAMES})
    for name in ("utils", *ours.NAMES):
        if not find_spec(name):
            sys.modules[name] = ours


def serve(path: Path, mailbox: Path) -> None:
    watched = mailbox, os.getppid(), threading.get_ident()
    threading.Thread(target=watch, args=watched, daemon=True).start()
    sys.argv, sys.path[:0] = [str(path)], [str(path.parent)]
    supply()
    sys.modules["student"] = module = type(sys)("student")  # dataclasses look their module up
    module.__file__ = str(path)
    for number in range(sys.maxsize):
        while number and not (mailbox / "call").exists():
            time.sleep(0.002)
        try:
            reply = call(mailbox / "call", vars(module)) if number else load(path, vars(module))
        except BaseException as error:  # sys.exit() too
            reply = failure(error)
        send(mailbox / "reply", reply)


if __name__ == "__main__":
    serve(Path(sys.argv[1]), Path(sys.argv[2]))
