"""Reading files, and writing them so that a crash leaves each one either whole or unchanged."""

import json
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from thetalab.base.errors import InputError, naming

TEMPORARY = f".{'[0-9a-f]' * 12}."
"""As a glob, how the temporary name of a file begins. The file's own name follows."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary name to write a file or folder under. On success it becomes `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = _beside(path)
    old = _beside(path)
    try:
        yield temporary
        if temporary.is_dir() and path.is_dir():
            rename(path, old)  # one step, whereas removing it can be cut short
        rename(temporary, path)
    except OSError as error:
        if error.filename and temporary.name not in str(error.filename) and error.filename2 is None:
            raise  # it is about another file
        why = error.strerror or f"it cannot be written: is the disk full? ({error})"  # NumPy's
        raise OSError(error.errno, why, str(path)) from error
    finally:
        with suppress(OSError):
            if old.exists() and not path.exists():
                old.rename(path)
            remove(temporary)
            remove(old)


def _beside(path: Path) -> Path:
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


def remove(path: Path) -> None:
    """Remove a file or a folder, if it is there."""
    with suppress(FileNotFoundError):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text, so that the file is either whole or unchanged."""
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any) -> None:
    """Write indented JSON, so that the file is either whole or unchanged."""
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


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
        raise InputError(
            f"{path} has format version {found}, and this thetalab reads up to {newest}: upgrade it"
        )


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """Read a JSON object, without its format's version. A missing or damaged file gives {}."""
    try:
        plain = dict(read_json(path))
        version = plain.pop("format_version")
    except (OSError, ValueError, LookupError, TypeError):
        return {}
    check_version(path, version, newest)
    return plain
