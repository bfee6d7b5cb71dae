"""Making a project's files from the packaged template."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from thetalab import __version__
from thetalab.base.errors import InputError, listed, log
from thetalab.base.files import write_text
from thetalab.base.ownership import require_folders
from thetalab.base.paths import TEMPLATE
from thetalab.config.params_file import default_params

VERSION_FILE = Path("pipeline/thetalab-version.txt")
PIPELINE_FILES = ("dvc.yaml", "conf/**/*.yaml", "conf/hydra_plugins/*.py", "pipeline/*.py")
IGNORE_FILES = (".dvc/.gitignore", ".dvcignore", ".gitignore")
DVC_CONFIG = """\
[hydra]
    enabled = true
    plugins_path = conf
[core]
    analytics = false
    check_update = false
"""
DATA = Path("data/.gitkeep")  # dvc.yaml depends on this folder, and git keeps no empty one
SOURCE_DEPS = re.compile(r"(^ +- src/thetalab.*\n)+", re.MULTILINE)


def template(patterns: tuple[str, ...]) -> dict[Path, str]:
    """Return the texts of a new project's files.

    A project has no src/, so its stages depend on a file that pins thetalab's version instead.
    """
    paths = (path for pattern in patterns for path in TEMPLATE.glob(pattern))
    texts = {path.relative_to(TEMPLATE): path.read_text("utf-8") for path in paths}
    dvc_file = Path("dvc.yaml")
    texts[dvc_file] = SOURCE_DEPS.sub(f"      - {VERSION_FILE.as_posix()}\n", texts[dvc_file])
    return texts | {VERSION_FILE: f"{__version__}\n", DATA: ""}


def create_project(folder: Path, data: Path | None = None) -> None:
    """Write a new project's files. If any of them exists already, nothing is changed."""
    git = shutil.which("git")
    texts = template(PIPELINE_FILES + IGNORE_FILES)
    # These two are not copied, since in a clone they hold the user's own settings and remotes.
    texts[Path("params.yaml")] = default_params()
    texts[Path(".dvc/config")] = DVC_CONFIG if git else DVC_CONFIG + "    no_scm = true\n"
    if taken := sorted(str(name) for name in texts if texts[name] and (folder / name).exists()):
        raise InputError(
            f"{folder} already has {listed(taken, 5)}. Nothing was changed. "
            "To bring a thetalab project up to date, add --upgrade"
        )
    if data and (copy := folder / "data" / data.name).exists() and not copy.samefile(data):
        raise InputError(f"{copy} already exists, and is another file. Nothing was changed")
    require_folders(folder / parent for name in texts for parent in name.parents)

    for name, text in texts.items():
        write_text(folder / name, text)
    if git:
        # Status 1 means that a repository around the folder would track it. It is then a DVC
        # subproject of that repository, which is all that `dvc init --subdir` makes.
        asked = subprocess.run([git, "check-ignore", "dvc.yaml"], cwd=folder, capture_output=True)
        if asked.returncode != 1:
            subprocess.run([git, "init", "--quiet"], cwd=folder, check=True)


def add_data(folder: Path, data: Path) -> str:
    """Copy a file or folder into the project, have DVC track it, and return its name there."""
    name = f"data/{data.name}"
    if not (folder / name).exists():
        (shutil.copytree if data.is_dir() else shutil.copyfile)(data, folder / name)
    done = run_dvc(folder, "add", name)
    if done.returncode:
        log.warning("`dvc add %s` failed, so DVC does not store it: %s", name, done.stderr.strip())
    return name


def run_dvc(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    """Run a DVC command in the folder, and return its status and output."""
    command = [sys.executable, "-m", "dvc", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
