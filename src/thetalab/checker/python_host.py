"""The process that holds a student's Python: python python_host.py FILE MAILBOX.

Of thetalab it imports only the supplied helpers, so the student's code meets a plain Python.
"""

import ast
import builtins
import inspect
import json
import os
import pickle
import re
import stat
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from functools import partial
from importlib.util import find_spec
from itertools import repeat
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from thetalab.checker.supplied import SUPPLIED

MODULE = "student"  # the name under which the student's file runs
DEFINITIONS = (ast.FunctionDef, ast.ClassDef)


def statements(path: Path) -> Iterator[tuple[ast.stmt, str]]:
    """Yield each top-level statement with its place, such as "ex4.ipynb, cell 2"."""
    if path.suffix.lower() != ".ipynb":
        yield from zip(ast.parse(path.read_bytes(), path).body, repeat(str(path)))
        return
    for number, cell in enumerate(json.loads(path.read_bytes())["cells"], start=1):
        if cell["cell_type"] == "code":
            place = f"{path}, cell {number}"
            yield from zip(cell_statements("".join(cell["source"]), place), repeat(place))


def cell_statements(source: str, place: str) -> list[ast.stmt]:
    """Return a notebook cell's statements, without IPython's %magics and !commands.

    The cell is first parsed as it is, because a line of plain Python can start with % or != too.
    """
    with suppress(SyntaxError):
        return ast.parse(source, place).body
    try:
        return ast.parse(re.sub(r"(?m)^([ \t]*)(%%?[a-z]|!(?!=)).*", r"\1pass", source), place).body
    except SyntaxError:
        if re.search(r"(?m)^\s*(def|import|from) ", source):
            raise
        return []  # such as `np.sum?`, or `pip install scipy`


def names(node: ast.AST, context: type) -> set[str]:
    """Return the variables that a statement reads (ast.Load) or assigns to (ast.Store)."""
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def script_part(nodes: list[ast.stmt]) -> set[ast.stmt]:
    """Return the statements that use the functions or follow them, and that no function needs.

    They are skipped, because they would train for minutes, open windows or overwrite files.
    """
    defined = [node for node in nodes if isinstance(node, DEFINITIONS)]
    needed: set[str] = set()
    for body in defined:
        arguments = {n.arg for n in ast.walk(body) if isinstance(n, ast.arg)}
        needed |= names(body, ast.Load) - names(body, ast.Store) - arguments
    own = {body.name for body in defined}
    # Go backwards, so that a statement which a function needs can add its own needs in turn.
    follows_all = bool(defined)  # whether this statement comes after every definition
    script: set[ast.stmt] = set()
    for node in reversed(nodes):
        follows_all &= node not in defined
        if isinstance(node, (*DEFINITIONS, ast.Import, ast.ImportFrom)):
            continue
        alias = isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda | ast.Name)
        if alias or names(node, ast.Store) & needed:
            needed |= names(node, ast.Load)
        elif follows_all or names(node, ast.Load) & own:
            script.add(node)
    return script


def load(path: Path, scope: dict[str, Any]) -> dict[str, Any]:
    """Run all but the file's script part in `scope`, and reply with a list of its functions."""
    found = dict(statements(path))
    script = script_part(list(found))
    skipped = False  # once a statement is left out, later ones may fail for lack of it
    for node, place in found.items():
        if node in script:
            skipped = True
            continue
        try:
            exec(compile(ast.Module([node], []), place, "exec"), scope)
        except (OSError, EOFError):  # it loads data that is not there, or asks for a key
            skipped = True
        except Exception as error:
            if not skipped or isinstance(error, ImportError | SyntaxError):
                raise
    functions = [name for name, value in scope.items() if callable(value)]
    written = {node.name for node in found if isinstance(node, DEFINITIONS)}  # perhaps decorated
    own = [n for n in functions if n in written or getattr(scope[n], "__module__", "") == MODULE]
    return {"own": own, "reachable": functions}


def call(request: Path, scope: dict[str, Any]) -> dict[str, Any]:
    """Wait for the checker to ask for a call, make that call, and return the reply."""
    while not request.exists():
        time.sleep(0.002)
    name, outputs, given = pickle.loads(request.read_bytes())
    request.unlink()
    function = scope[name]
    arguments = deepcopy(given)
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return {"error": f"it takes {inspect.signature(function)}", "kind": "arguments"}
    result = function(*arguments)
    several = isinstance(result, tuple) or (outputs > 1 and isinstance(result, list))
    changed = [i for i, was in enumerate(given) if np.any(np.ravel(was) != np.ravel(arguments[i]))]
    return {"values": [*map(plain, result if several and result else [result])], "changed": changed}


def plain(value: Any) -> Any:
    """Return numbers as lists, None as it is, and anything else as the name of its type."""
    with suppress(TypeError, ValueError):
        return np.asarray(value).astype(float, casting="same_kind").tolist()
    return None if value is None else type(value).__name__


def failure(error: BaseException) -> dict[str, Any]:
    """Return the reply for an exception. Kind "name" means that no other arguments would help."""
    frames = reversed(traceback.extract_tb(error.__traceback__))
    stack: list[Any] = [(frame.filename, frame.lineno or 0) for frame in frames]  # deepest first
    if isinstance(error, SyntaxError) and error.lineno:
        stack = [(error.filename, error.lineno)]
    kind = "name" if isinstance(error, NameError | ImportError | EOFError) else "other"
    said = traceback.format_exception_only(error)[-1]  # without a syntax error's quoted line
    return {"error": said.strip(), "kind": kind, "stack": stack}


def watch(mailbox: Path, parent: int) -> None:
    """End this process when the checker has ended, even if the student's code hangs."""
    while os.getppid() == parent and mailbox.exists():
        time.sleep(0.25)
    os._exit(1)


def new_module(name: str, **attributes: Any) -> ModuleType:
    """Return an empty module that can be imported under this name."""
    sys.modules[name] = module = ModuleType(name)
    vars(module).update(attributes)
    return module


def allow_imports(path: Path) -> None:
    """Let the file import its neighbours as it would in the student's editor.

    A file in ex4/ may import from `sigmoid`, `.sigmoid`, `ex4.sigmoid` or `ex2.sigmoid`.
    """
    folder = path.parent.resolve()
    sys.path.insert(0, str(folder))
    # Anyone may put files in a sticky folder, such as /tmp, so those are not the student's.
    sys.path += [str(up) for up in folder.parents[:2] if not up.stat().st_mode & stat.S_ISVTX]
    # The file runs as a module of the package work.exercise, so that relative imports resolve.
    new_module("work", __path__=[str(folder.parent)])
    package = new_module("work.exercise", __path__=[str(folder)])
    # The script ex4/ex4.py would hide the package ex4, so see which of them the imports mean.
    dotted = re.compile(rf"(from|import) +{re.escape(folder.name)}\.".encode())
    if any(dotted.search(file.read_bytes()) for file in [path, *folder.glob("*.py")]):
        sys.modules.setdefault(folder.name, package)


def supply() -> None:
    """Provide our versions of common helpers. The student's own take precedence."""
    vars(builtins).update(SUPPLIED)
    for name in ("utils", *SUPPLIED):
        if not find_spec(name):
            new_module(name, **SUPPLIED)


def serve(path: Path, mailbox: Path) -> None:
    """Load the file, and then answer calls until the checker ends this process."""
    threading.Thread(target=watch, args=(mailbox, os.getppid()), daemon=True).start()
    sys.argv = [str(path)]
    allow_imports(path)
    supply()
    scope = vars(new_module(MODULE, __file__=str(path), __package__="work.exercise"))
    task = partial(load, path)
    while True:
        try:
            reply = task(scope)
        except BaseException as error:  # sys.exit() too
            reply = failure(error)
        draft = mailbox / "replying"  # so that the checker never reads half of a reply
        draft.write_text(json.dumps(reply))
        draft.replace(mailbox / "reply")
        task = partial(call, mailbox / "call")


if __name__ == "__main__":
    serve(Path(sys.argv[1]), Path(sys.argv[2]))
