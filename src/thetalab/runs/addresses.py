"""The ways to name a model or a run, and fetching the files that such an address stands for.

An address is a file, a results folder, a run's id, `models:/…`, or the name of a DVC experiment.
"""

import re
import shutil
from collections.abc import Collection
from os import PathLike, fspath
from pathlib import Path
from tempfile import TemporaryDirectory

from thetalab.base.errors import InputError
from thetalab.base.files import replacing
from thetalab.base.paths import locate, root
from thetalab.model.model import Model
from thetalab.model.model import load_model as read_model
from thetalab.runs import cache
from thetalab.runs.folder import RunFolder
from thetalab.tracking.outbox import opened

RESULTS = "results"


def run_id_in(address: str) -> str | None:
    """Return the run's id, if the address is one or has the form runs:/ID/model."""
    found = re.fullmatch(r"(?:runs:/)?([0-9a-f]{32})(?:/model)?", address)
    return found[1] if found else None


def load_model(address: str | PathLike[str]) -> Model:
    """Load a trained model. Only its weights are read: no stored code runs.

    Args:
        address: A model.npz, a .mat of Theta1, Theta2, …, a results folder, an MLflow run's id,
            `models:/NAME@ALIAS`, `models:/NAME/VERSION`, or the name of a DVC experiment.
            A sweep stands for its winner.

    Raises:
        InputError: There is no model at that address, or its file is damaged.

    Example:
        >>> from scipy.io import savemat
        >>> savemat("either.mat", {"Theta1": np.array([[10, -20, -20], [-10, 20, 20]])})
        >>> tl.load_model("either.mat").predict([[0, 0], [0, 1]])
        array([1, 2])
    """
    with TemporaryDirectory() as scratch:
        return read_model(_model_file(fspath(address), RunFolder(Path(scratch))))


def lasting_model_file(address: str) -> Path:
    """Return the file of the model at this address. One that is fetched is kept in the cache."""
    with TemporaryDirectory() as scratch:
        path = _model_file(address, RunFolder(Path(scratch)))
        if not path.is_relative_to(scratch):
            return path
        copy = cache.entry("models", f"{cache.key_for(path)}.npz")
        with replacing(copy) as temporary:
            shutil.copyfile(path, temporary)
    return copy


def _model_file(address: str, scratch: RunFolder) -> Path:
    """Return the file of the model at this address. If need be, it is fetched into `scratch`."""
    path = locate(address)
    if path.exists():
        return RunFolder(path).winner.model if path.is_dir() else path
    if address.startswith("models:/"):
        fetch_registered(address, scratch.model)
    elif run_id := run_id_in(address):
        with opened() as store:
            store.download(run_id, scratch.path, {"model.npz", "best", "trials.csv"})
    else:
        fetch_experiment(address, scratch, ["model.npz"])
    if not scratch.winner.model.exists():
        raise InputError(f"the run {address} did not finish, and has no model.npz")
    return scratch.winner.model


def fetch_registered(address: str, path: Path) -> str:
    """Copy the model at a `models:/` address to `path`, and return the id of its run."""
    with opened() as store:
        from thetalab.tracking.registry import download_model

        return download_model(store, address, path)


def fetch_experiment(name: str, folder: RunFolder, files: Collection[str]) -> None:
    """Copy those of the named files that a DVC experiment, or a git commit, has in its results."""
    unknown = InputError(
        f"{name}: there is no such file or folder, and it is neither a run's id nor the name of "
        "a DVC experiment. `dvc exp list -A` shows those names"
    )
    if not (root() / ".dvc").is_dir():
        raise unknown
    from dvc.api import DVCFileSystem
    from dvc.repo import Repo
    from dvc.scm import SCMError

    try:
        # DVCFileSystem(url, rev) would not find a project below its git repository's root.
        with Repo(str(root())) as repo, repo.switch(name):
            source = DVCFileSystem(repo=repo)
            for file in files:
                if source.exists(f"/{RESULTS}/{file}"):
                    source.get(f"/{RESULTS}/{file}", str(folder / file), recursive=True)
    except SCMError:
        raise unknown from None
    except Exception as error:  # from DVC's cache, or from a remote's file system
        raise InputError(
            f"DVC cannot give the results of {name} ({error}). Try `dvc exp pull` or `dvc pull`"
        ) from None
