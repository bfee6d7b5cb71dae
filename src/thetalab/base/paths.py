"""Where the package, the project and the user's files are."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]
"""The packaged copy of dvc.yaml, conf/ and pipeline/; in a checkout, the checkout."""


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
