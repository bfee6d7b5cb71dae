"""outputs/cache: costly results, kept under a digest of their inputs and verified before use."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import ReadWriteLock

from thetalab.base.digests import digest, is_intact
from thetalab.base.errors import log
from thetalab.base.files import remove
from thetalab.base.paths import outputs

KINDS = ("data", "checkpoints", "trials", "models")
KEY_LENGTH = 24


def key_for(*parts: Any) -> str:
    """Return the name of the entry that is made from these values and files."""
    return digest(*parts)[:KEY_LENGTH]


def entry(kind: str, name: str = "") -> Path:
    """Return the folder of an entry of one of the `KINDS`."""
    return outputs() / "cache" / kind / name


def is_valid(folder: Path) -> bool:
    """Tell whether an entry exists and matches its checksum. A damaged entry is removed."""
    if is_intact(folder):
        return True
    if folder.exists():
        log.warning("%s is damaged, so it is made again", folder)
        remove(folder)
    return False


def discard(*folders: Path) -> None:
    """Remove entries that are no longer needed."""
    for folder in folders:
        with suppress(OSError):  # Windows refuses while another command reads it
            remove(folder)


@contextmanager
def in_use() -> Iterator[None]:
    """Keep `clean` away from the cache. Any number of commands may use it at once."""
    with _lock().read_lock():
        yield


def clean(dry_run: bool) -> int:
    """Empty the cache, and return the number of bytes freed.

    Raises:
        Timeout: A running command uses the cache.
    """
    freed = 0
    with _lock().write_lock(timeout=0.5):
        for kind in KINDS:
            for path in entry(kind).glob(f"*{'[0-9a-f]' * KEY_LENGTH}*"):  # no other name is ours
                freed += sum(each.lstat().st_size for each in (path, *path.rglob("*")))
                if not dry_run:
                    remove(path)
    return freed


def _lock() -> ReadWriteLock:
    outputs().mkdir(exist_ok=True)
    return ReadWriteLock(outputs() / "cache.lock")
