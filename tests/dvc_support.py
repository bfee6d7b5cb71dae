"""Running the real DVC in a project, and running a stage's script without it."""

import re
import runpy
import sys
from unittest.mock import patch

from support import call, in_process

LINE = ["prepare", "gradcheck", "train", "evaluate", "track"]


def commit(folder):
    call("git", "add", "--all", cwd=folder)
    call("git", "commit", "-m", "Step", cwd=folder)


def dvc(folder, *arguments, **options):
    site = str(folder.parent / "site")
    return call("dvc", *arguments, cwd=folder, DVC_SITE_CACHE_DIR=site, **options)


def ran(done):
    """The stages that a DVC command ran."""
    return re.findall(r"Running stage '(\w+)'", done.stdout)


def repro(folder, *arguments):
    return ran(dvc(folder, *arguments or ["repro"]))


def script(stage, *arguments, status=0):
    """Run pipeline/STAGE.py as `dvc repro -s STAGE` would, but in this process."""
    path = f"pipeline/{stage}.py"

    def main(words):
        with patch.object(sys, "argv", [path, *arguments]):
            runpy.run_path(path, run_name="__main__")

    with patch("thetalab.cli.main.main", main):
        return in_process(status=status, DVC_STAGE=stage)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
