"""What one MLflow run is to hold, as plain data that can wait on disk."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from thetalab.base.errors import InputError
from thetalab.base.files import check_version, is_sealed, read_json, sealing, write_json

FORMAT_VERSION = 3
RUN, EXPERIMENT = "{run}", "{experiment}"
BEST, TOO_CLOSE = "best", "too close"
KEY_TAG, LOGGED_TAG = "thetalab.key", "thetalab.logged"  # the second holds the revision
OWNER_TAG, PARENT_TAG = "thetalab.owner", "mlflow.parentRunId"

Artifacts = Mapping[str, Path | str | bytes]
"""By their names in the run: files, and the contents of files."""


class DamagedError(InputError):
    """A stored record is cut short or changed, and can never be logged."""


@dataclass(frozen=True, kw_only=True)
class Record:
    """Records with one `key` describe one run. It is logged again only for a new `revision`."""

    key: str
    name: str
    numbered: bool = False
    """Whether the name is to begin with the next number of its experiment."""
    revision: str = "1"
    status: str = "FINISHED"
    continues: str | None = None
    """The key under which this run may have been watched, before its results were known."""
    parent_key: str | None = None
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, list[float]] = field(default_factory=dict)
    times: list[float] = field(default_factory=list)
    """Of the curves' points."""
    tags: dict[str, str] = field(default_factory=dict)
    description: str = ""
    """Markdown, in which RUN and EXPERIMENT stand for ids."""
    dataset: dict[str, str] = field(default_factory=dict)
    """The arguments of MLflow's `Dataset`."""
    model: str | None = None
    """The artifact, if any, that is also logged as an MLflow model."""
    model_params: dict[str, str] = field(default_factory=dict)
    view: dict[str, Any] = field(default_factory=dict)
    """How to show this run's children."""
    verdicts: dict[str, str] | None = None
    """By their keys, what to say of some children. The others lose what was said before."""
    leaders: list[str] = field(default_factory=list)
    """The keys of the best children."""
    seconds: float = 0.0
    time: float = field(default_factory=time.time)

    def save(self, folder: Path, artifacts: Artifacts) -> None:
        """The artifacts are copied, since the next run may overwrite them."""
        with sealing(folder) as temporary:
            for name, source in artifacts.items():
                target = temporary / "artifacts" / name
                target.parent.mkdir(parents=True, exist_ok=True)
                content = source.read_bytes() if isinstance(source, Path) else source
                target.write_bytes(content.encode() if isinstance(content, str) else content)
            write_json(temporary / "record.json", {"format_version": FORMAT_VERSION} | vars(self))

    @classmethod
    def load(cls, folder: Path) -> "Record":
        try:
            plain = read_json(folder / "record.json")
            check_version(folder, plain["format_version"], FORMAT_VERSION)
            if plain["format_version"] > 2 and not is_sealed(folder):
                raise ValueError("its files have changed")
            return cls(**{f.name: plain[f.name] for f in fields(cls) if f.name in plain})
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, FileNotFoundError) as error:
            raise DamagedError(str(error)) from None


def status_after(error: BaseException) -> str:
    return "KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED"
