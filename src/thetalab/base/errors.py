"""The errors that a user can put right, and the logger for every other message."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

log = logging.getLogger("thetalab")
warn_once = cache(log.warning)


class InputError(ValueError):
    """A file, array or setting cannot be used. The message names it and says why.

    Example:
        >>> tl.load_model("absent.npz")
        Traceback (most recent call last):
        thetalab.base.errors.InputError: absent.npz...
    """


class DivergenceError(InputError):
    """Training ran away to infinity. The message says what to change."""


class GradientCheckError(RuntimeError):
    """Backpropagation disagrees with the numerical gradient."""


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield the error, the one that led to it, and so on."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Put a file's name in front of whatever goes wrong in reading it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except UnicodeError as error:
        raise InputError(f"{path}: its text is not UTF-8 ({error})") from None
    except MemoryError:
        raise InputError(f"{path}: it is too large for this machine's memory") from None


def listed(names: Sequence[object], most: int = 8) -> str:
    """Join the first few names for a message, and say how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more
