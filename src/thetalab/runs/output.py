"""Replacing a folder's results with new ones, without losing the old ones or any of the user's.

A command calls `claim` before its work, and writes its results within `replacing_results`.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from thetalab.base.digests import digest
from thetalab.base.files import remove, rename
from thetalab.base.ownership import is_ours, manifest, record, require_replaceable
from thetalab.runs.folder import FILES, LIVE_PAGE, Kind, RunFolder

STAGING = ".thetalab.new"
SINCE_MANIFESTS = {
    *("importance.csv", "verdict.txt", "predictions.csv", "mistakes.csv"),
    *("summary.json", "effects.csv"),
}
"""The files that no release before 0.9 wrote. Those releases kept no manifest."""


def claim(folder: RunFolder, kind: Kind, inputs: Collection[Path], force: bool) -> None:
    """Refuse to start work whose results would replace a user's file or an input."""
    for path, is_earlier_result in _in_the_way(folder, kind).items():
        require_replaceable(path, inputs, force or is_earlier_result)


@contextmanager
def replacing_results(folder: RunFolder, kind: Kind) -> Iterator[RunFolder]:
    """Yield an empty folder for new results, which then replace those of the claimed folder.

    The old results stay until the new ones are whole, so a full disk loses nothing.
    """
    new = RunFolder(folder / STAGING)
    remove(new.path)  # a killed command may have left it
    try:
        yield new
        old = _in_the_way(folder, kind).keys() - {folder / LIVE_PAGE}
        # Tables go first: if Excel holds one open, the model is then still there.
        for path in sorted(old, key=lambda path: path.suffix != ".csv"):
            remove(path)
        if new.best.model.exists():
            _move(new.best, folder.best, "run")
        _move(new, folder, kind)
    finally:
        remove(new.path)


def digests_in(folder: RunFolder, kind: Kind) -> dict[str, list[str]]:
    """Return the digest of each result in the folder, in the form that a manifest has."""
    return {name: [digest(folder / name)] for name in FILES[kind] if (folder / name).is_file()}


def _move(source: RunFolder, target: RunFolder, kind: Kind) -> None:
    files = digests_in(source, kind)
    record(target.path, files)  # first, so that they are ours even after a kill
    for name in files:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        rename(source / name, target / name)


def _in_the_way(folder: RunFolder, kind: Kind) -> dict[Path, bool]:
    """Return the paths that new results replace, and whether each is an earlier result of ours."""
    ours = [name for name in FILES["run"] + FILES["sweep"] if is_ours(folder.path, name)]
    is_listed = "model.npz" in manifest(folder.winner.path)
    if (folder.winner / "gradcheck.json").exists() and not is_listed:  # as before release 0.9
        ours += set(FILES["sweep" if folder.is_sweep else "run"]) - SINCE_MANIFESTS
    paths = {folder / name: name in ours for name in (*FILES[kind], *ours)}
    if kind == "sweep" or folder.is_sweep:
        paths |= _in_the_way(folder.best, "run")
    return paths
