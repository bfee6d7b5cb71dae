"""Where things are: the user's project, the packaged template, and the files that keys name."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]
"""The packaged copy of params.yaml, conf/ and the pipeline; in a checkout, the checkout."""


def is_project(folder: Path) -> bool:
    return all((folder / name).is_file() for name in ("params.yaml", "conf/config.yaml"))


def root() -> Path:
    """The project that holds the working folder, or else the working folder.

    A queued DVC experiment runs in a copy, and DVC_ROOT names the real project.
    """
    here = Path.cwd()
    real = [Path(os.environ["DVC_ROOT"])] if "DVC_ROOT" in os.environ else []
    return next(filter(is_project, [*real, here, *here.parents]), here).resolve()


def outputs() -> Path:
    return root() / "outputs"


def locate(name: str) -> Path:
    """A file that a parameter names: from the working folder, or else from the project's root."""
    path = Path(name).expanduser()
    return root() / path if not path.exists() and (root() / path).exists() else path
