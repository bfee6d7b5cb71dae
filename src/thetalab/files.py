"""Writing files so that a crash loses nothing, and naming contents by their digest."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name to write a file or folder under. On success it becomes `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex[:12]}.{path.name}")
    try:
        yield temporary
        if temporary.is_dir() and path.is_dir():
            shutil.rmtree(path)
        temporary.replace(path)
    finally:
        if temporary.is_dir():
            shutil.rmtree(temporary)
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    """An .npz without pickle. The same arrays give the same bytes."""
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def check_version(path: Path | str, found: object, newest: int) -> None:
    if found not in range(1, newest + 1):
        raise InputError(
            f"{path} has format version {found}, and this thetalab reads up to {newest}: upgrade it"
        )


def digest(*parts: Any) -> str:
    """SHA-256 of plain values, and of the contents of any paths among them."""
    plain = [_contents(part) if isinstance(part, Path) else part for part in parts]
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()


def _contents(path: Path) -> Any:
    if path.is_dir():
        shown = (p for p in path.iterdir() if not p.name.startswith((".", "__pycache__")))
        return {child.name: _contents(child) for child in shown}
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
