"""What one MLflow run is to hold, as plain data that can wait on disk."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from thetalab.base.digests import is_intact, write_checksummed
from thetalab.base.errors import InputError
from thetalab.base.files import check_version, read_json

FORMAT_VERSION = 3
MAX_TEXT = 5000  # characters of a param or a tag

# In a description or a view, these stand for ids that are not known until the run is logged.
RUN = "{run}"
EXPERIMENT = "{experiment}"

BEST = "best"
TOO_CLOSE = "too close"
WORSE = "worse"

CAVEATS_TAG = "caveats"
DIGEST_TAG = "thetalab.model_digest"  # of a model's file
KEY_TAG = "thetalab.key"
OWNER_TAG = "thetalab.owner"  # holds the machine, the process and the time at which it started
PARENT_TAG = "mlflow.parentRunId"

View = dict[str, Any]
"""A saved view of a list of runs, in the JSON that MLflow's UI stores."""

Artifacts = Mapping[str, Path | str | bytes]
"""By their names in the run: files, and the contents of files."""


class DamagedError(InputError):
    """A stored record is cut short or changed, and can never be logged."""


@dataclass(frozen=True, kw_only=True)
class Record:
    """All that one run holds, besides its files.

    Records with the same `key` describe the same run at different moments, such as its start and
    its end. The names of the fields are a stored format.
    """

    key: str
    name: str
    numbered: bool = False
    """Whether the name is to begin with the next number of its experiment."""
    status: str = "FINISHED"
    continues: str | None = None
    """The key under which this run may have been watched, before its results were known."""
    parent_key: str | None = None
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, list[float]] = field(default_factory=dict)
    times: list[float] = field(default_factory=list)
    """When each point of the curves was reached, in seconds since 1970."""
    tags: dict[str, str] = field(default_factory=dict)
    description: str = ""
    """Markdown, in which RUN and EXPERIMENT stand for ids."""
    dataset: dict[str, str] = field(default_factory=dict)
    """The arguments of MLflow's `Dataset`."""
    model: str | None = None
    """The artifact, if any, that is also logged as an MLflow model."""
    view: View = field(default_factory=dict)
    """How to show this run's children."""
    verdicts: dict[str, str] | None = None
    """The verdicts on some children, by their keys. The other children lose any earlier verdict."""
    leaders: list[str] = field(default_factory=list)
    """The keys of the best children."""
    seconds: float = 0.0
    """How long the training took."""
    time: float = field(default_factory=time.time)
    """When this record was made."""

    @property
    def start(self) -> float:
        """When the training began or, if it came from a cache, when the command began."""
        return max(self._command_start, min([self.end - self.seconds, *self.times[:1]]))

    @property
    def end(self) -> float:
        """When the training ended or, if it came from a cache, when this record was made."""
        is_fresh = self.times and self.times[-1] > self._command_start
        return self.times[-1] if is_fresh else self.time

    @property
    def _command_start(self) -> float:
        """When the command that made this record began."""
        return float(self.tags.get(OWNER_TAG, "0").rpartition(":")[2])

    def save(self, folder: Path, artifacts: Artifacts) -> None:
        """Write the record with copies of its files, since the next run may overwrite them."""
        files = {f"artifacts/{name}": source for name, source in artifacts.items()}
        text = json.dumps({"format_version": FORMAT_VERSION} | vars(self))
        write_checksummed(folder, files | {"record.json": text})

    @classmethod
    def load(cls, folder: Path) -> "Record":
        """Read a saved record, and check that its files are as they were written."""
        try:
            plain = read_json(folder / "record.json")
            check_version(folder, plain["format_version"], FORMAT_VERSION)
            if plain["format_version"] > 2 and not is_intact(folder):
                raise ValueError("its files have changed")
            return cls(**{f.name: plain[f.name] for f in fields(cls) if f.name in plain})
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, FileNotFoundError) as error:
            raise DamagedError(str(error)) from None


def status_after(error: BaseException) -> str:
    """Return MLflow's status for a run that this error ended."""
    return "KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED"
