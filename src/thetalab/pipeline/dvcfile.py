"""Reading dvc.yaml, and refusing any input of a stage that it does not list.

DVC reruns a stage only when a listed input changes, so any other could leave stale results.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thetalab.base.errors import InputError
from thetalab.base.files import read_yaml
from thetalab.base.paths import checkout, root
from thetalab.config.project import run_dvc
from thetalab.config.schema import KEYS, Flat, flatten
from thetalab.runs.lineage import REPRO

DVC_FILE = Path("dvc.yaml")
PARAMS = Path("params.yaml")
OUR_METRICS = ("results/summary.json", "results/metrics.json", "results/tune/summary.json")
REFERENCE = re.compile(r"(?<!\\)\$\{\s*([\w.]+)[^}]*\}")
"""Such as ${data.source}, in dvc.yaml and in params.yaml."""


@dataclass(frozen=True)
class Declared:
    """A stage as dvc.yaml declares it."""

    name: str
    deps: list[str]
    params: list[str]
    """Its sections and keys of params.yaml."""

    @classmethod
    def running(cls, values: Flat) -> "Declared | None":
        """Return the stage that DVC is running now, if it is. `values` are those of params.yaml."""
        name = os.environ.get("DVC_STAGE", "").rpartition(":")[2]
        stage = read_yaml(DVC_FILE)["stages"].get(name) if name else None
        if stage is None:
            return None
        deps = [
            REFERENCE.sub(lambda found: str(values.get(found[1])), entry)
            for entry in stage.get("deps", [])
        ]
        params = []
        for entry in stage.get("params", []):
            if isinstance(entry, str):
                params.append(entry)
            elif PARAMS.name in entry:  # with no keys, that is the whole file
                params += entry[PARAMS.name] or values
        return cls(name, deps, params)

    def sees(self, key: str) -> bool:
        """Tell whether DVC would rerun the stage if this key changed."""
        return any(f"{key}.".startswith(f"{listed}.") for listed in self.params)

    def require_keys(self, values: Flat) -> None:
        """Refuse a key of the stage's that stands for a value which DVC does not watch."""
        for key in filter(self.sees, KEYS):
            for source in REFERENCE.findall(str(values.get(key))):
                if source.startswith("oc."):
                    raise InputError(
                        f"{key} is {values[key]}, and DVC cannot see when that changes. Write the "
                        f"value into params.yaml, or use `dvc exp run -S {key}=VALUE`"
                    )
                if not self.sees(source):
                    raise InputError(f"{key} uses {source}, {self._how_to_add('params', source)}")

    def require_files(self, paths: Iterable[Path]) -> None:
        """Refuse a file that the stage is to read, unless one of its `deps` covers it."""
        deps = [_as_dvc_sees(Path(name)) for name in self.deps]
        for path in map(_as_dvc_sees, paths):
            if not path.exists() or any(map(path.is_relative_to, deps)):
                continue
            if path.is_relative_to(checkout()):
                path = path.relative_to(checkout())
            elif path.is_relative_to(root()):
                raise InputError(
                    f"{path} is not in this experiment's copy of the project, so DVC cannot see "
                    "when it changes. Track it with `dvc add` or `git add`"
                )
            name = path.as_posix()
            raise InputError(f"the stage reads {name}, {self._how_to_add('deps', name)}")

    def _how_to_add(self, field: str, entry: str) -> str:
        return (
            f"and DVC would not notice a change to it. In dvc.yaml, add this line to the "
            f"`{field}` of the stage `{self.name}`:\n      - {entry}"
        )


def _as_dvc_sees(path: Path) -> Path:
    """Return the absolute path. DVC follows a link to a file, and no link to a folder."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def name_of(entry: str | dict[str, Any]) -> str:
    """Return the path of an entry in dvc.yaml, which is a path or a path with options."""
    return entry if isinstance(entry, str) else next(iter(entry))


def own_metrics_files() -> list[str]:
    """Return the metrics files that the user has declared in dvc.yaml."""
    dvc = read_yaml(DVC_FILE)
    places = (dvc, *dvc["stages"].values())
    names = (name_of(entry) for place in places for entry in place.get("metrics", []))
    return [name for name in names if name not in OUR_METRICS]


def own_metrics() -> dict[str, float]:
    """Read the metrics files that your own stages declare in dvc.yaml.

    Returns:
        Each number under its file's name and its key, such as `audit.worst_recall`.

    Raises:
        InputError: A stage that writes one of the files is out of date.

    Example:
        >>> tl.own_metrics()  # a new project declares none
        {}
    """
    names = own_metrics_files()
    if not names:
        return {}
    stages = [
        stage_name
        for stage_name, stage in read_yaml(DVC_FILE)["stages"].items()
        for entry in (*stage.get("metrics", []), *stage.get("outs", []))
        if name_of(entry) in names
    ]
    if stages and run_dvc(Path(), "status", "--quiet", *stages).returncode:
        raise InputError(f"{', '.join(names)} may be about an earlier model. {REPRO}")
    from dvc.api import metrics_show

    return flatten({Path(name).stem: metrics_show(name) for name in names})
