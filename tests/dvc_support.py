"""Running the real DVC in a project."""

import re

from support import call

CACHED = ["tune", "prepare", "gradcheck", "train", "evaluate"]


def commit(folder):
    call("git", "add", "--all", cwd=folder)
    call("git", "commit", "-m", "Step", cwd=folder)


def dvc(folder, *arguments, **options):
    site = str(folder.parent / "site")
    return call("dvc", *arguments, cwd=folder, DVC_SITE_CACHE_DIR=site, **options)


def repro(folder, *arguments):
    """The stages that ran, but for the two that always do."""
    ran = re.findall(r"Running stage '(\w+)'", dvc(folder, *arguments or ["repro"]).stdout)
    return [stage for stage in ran if stage not in ("inputs", "track")]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
