"""Where files are; writing them so that a crash loses nothing; their digests; and locks."""

import csv
import hashlib
import io
import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from thetalab.base.errors import InputError, log, naming

PACKAGE = Path(__file__).resolve().parents[1]
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]
"""The packaged copy of params.yaml, conf/ and the pipeline; in a checkout, the checkout."""
TEMPORARY = f".{'[0-9a-f]' * 12}."
"""As a glob, how the temporary name of a file begins. The file's own name follows."""
SEAL = ".sha256"
_NEGATIVE = re.compile(r"-([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_IN_USE = (5, 32, 33)  # Windows's errors for a file that another program has open


def is_project(folder: Path) -> bool:
    """Tell whether the folder is the root of a thetalab project."""
    return all((folder / name).is_file() for name in ("params.yaml", "conf/config.yaml"))


def checkout() -> Path:
    """Return the project that holds the working folder, or else the working folder itself."""
    here = Path.cwd()
    return next(filter(is_project, [here, *here.parents]), here).resolve()


def root() -> Path:
    """Return the project that has the MLflow store and the cache.

    That is `checkout()`, except in a queued DVC experiment, which runs in a copy of the project.
    """
    real = os.environ.get("DVC_ROOT")
    return Path(real).resolve() if real and is_project(Path(real)) else checkout()


def outputs() -> Path:
    """Return the project's folder for the cache and for the results of `thetalab run`."""
    return root() / "outputs"


def locate(name: str) -> Path:
    """Find a file that a key names: in the working folder, or else in the project's root."""
    path = Path(name).expanduser()
    return root() / path if not path.exists() and (root() / path).exists() else path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary name to write a file or folder under. On success it becomes `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = beside(path)
    old = beside(path)
    try:
        yield temporary
        if temporary.is_dir() and path.is_dir():
            rename(path, old)  # one step, whereas removing it can be cut short
        rename(temporary, path)
    except OSError as error:
        if error.filename and temporary.name not in str(error.filename) and error.filename2 is None:
            raise  # it is about another file
        raise OSError(error.errno, _why_not_written(error), str(path)) from error
    finally:
        with suppress(OSError):
            if old.exists() and not path.exists():
                old.rename(path)
            remove(temporary)
            remove(old)


def beside(path: Path) -> Path:
    """Return a temporary name in the same folder, from which a rename is one step."""
    return path.with_name(f".{uuid.uuid4().hex[:12]}.{path.name}")


def rename(path: Path, target: Path) -> None:
    """Rename a file or folder. On Windows it retries, as a virus scanner opens each new file."""
    for wait in (0.02, 0.1, 0.4, 1.5) if os.name == "nt" else ():
        try:
            path.replace(target)
            return
        except PermissionError:
            time.sleep(wait)
    path.replace(target)


def _why_not_written(error: OSError) -> str:
    if getattr(error, "winerror", None) in _IN_USE:
        return "it cannot be replaced. If Excel or another program has it open, close it there"
    return error.strerror or f"it cannot be written: is the disk full? ({error})"  # NumPy's


def remove(path: Path) -> None:
    """Remove a file or a folder, if it is there."""
    try:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    except FileNotFoundError:
        return
    except PermissionError as error:
        raise OSError(error.errno, _why_not_written(error), error.filename) from error


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text, so that the file is either whole or unchanged."""
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any) -> None:
    """Write indented JSON, so that the file is either whole or unchanged."""
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    """Format rows as CSV, in which no text can pass for a spreadsheet's formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str):
        return cell
    cell = cell.replace("\r", " ")  # which the writer leaves unquoted, though it ends a row
    risky = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith("\t")
    return f"'{cell}" if risky and not _NEGATIVE.fullmatch(cell) else cell


def read_rows(path: Path) -> list[dict[str, str]]:
    """Read a file that `csv_text` made, as a dictionary for each row. A missing file has none."""
    if not path.exists():
        return []
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, restval=""))
    return [{k: re.sub(r"^'(?=\s*[=+@-])", "", str(v)) for k, v in row.items()} for row in rows]


def read_json(path: Path) -> Any:
    """Read a JSON file."""
    return json.loads(path.read_bytes())


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a mapping as DVC does, in YAML 1.2: NO and Off are text, and 1e-4 is a number."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    with naming(path):
        try:
            content = YAML(typ="safe").load(path.read_text("utf-8-sig"))
            content = json.loads(json.dumps(content or {}, default=str))  # dates and keys as text
        except (YAMLError, RecursionError, TypeError) as error:
            raise InputError(f"it is not valid YAML: {error}") from None
        if not isinstance(content, dict):
            raise InputError("it must hold keys and their values")
    return content


def write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    """Write an .npz file with no pickle in it. The same arrays give the same bytes."""
    import numpy as np

    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def check_version(path: Path | str, found: object, newest: int) -> None:
    """Refuse a stored file whose format is newer than this thetalab can read."""
    if found not in range(1, newest + 1):
        why = f"this thetalab reads up to {newest}: upgrade it"
        raise InputError(f"{path} has format version {found}, and {why}")


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """Read a JSON object, without its format's version. A missing or damaged file gives {}."""
    try:
        plain = dict(read_json(path))
        version = plain.pop("format_version")
    except (OSError, ValueError, LookupError, TypeError):
        return {}
    check_version(path, version, newest)
    return plain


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
def sealing(folder: Path) -> Iterator[Path]:
    """Yield a folder to fill. It appears all at once, with a checksum for `is_sealed` to verify."""
    with replacing(folder) as temporary:
        temporary.mkdir()
        yield temporary
        (temporary / SEAL).write_text(digest(temporary))


def is_sealed(folder: Path) -> bool:
    """Tell whether the folder exists, and still matches the checksum that `sealing` wrote."""
    try:
        return (folder / SEAL).read_bytes() == digest(folder).encode()
    except (FileNotFoundError, NotADirectoryError):
        return False


@contextmanager
def holding(path: Path, doing: str) -> Iterator[None]:
    """Hold a lock, after waiting for it. The system frees a lock when its holder dies.

    `doing` tells the user what the other command is doing, if this one has to wait.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        taken = lock.acquire(timeout=1)
    except Timeout:
        log.info("Waiting for another command, which is %s", doing)
        taken = lock.acquire()
    with taken:
        yield
