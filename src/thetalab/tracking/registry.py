"""MLflow's model registry: versions of a named model, and the aliases that point at them."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from mlflow.artifacts import download_artifacts

from thetalab.base.digests import digest
from thetalab.base.errors import InputError
from thetalab.tracking.models import FILE, log_model
from thetalab.tracking.record import DIGEST_TAG
from thetalab.tracking.store import Store
from thetalab.tracking.views import description

COMPARISON_TAG = "comparison"


@dataclass(frozen=True)
class Version:
    """One version of a registered model."""

    client: mlflow.MlflowClient = field(compare=False)
    name: str
    number: str

    @property
    def address(self) -> str:
        return f"models:/{self.name}/{self.number}"

    def holder_of(self, alias: str) -> "Version | None":
        """Find the version of the same name that has this alias."""
        number = self.client.get_registered_model(self.name).aliases.get(alias)
        return replace(self, number=str(number)) if number else None

    def take(self, alias: str) -> None:
        """Move the alias to this version."""
        self.client.set_registered_model_alias(self.name, alias, self.number)

    def keep_comparison(self, outcome: str, lines: list[str]) -> None:
        """Put a comparison at the top of the description, and its outcome in a tag."""
        earlier = self.client.get_model_version(self.name, self.number).description or ""
        text = description(lines, {})
        if text not in earlier:
            self.client.update_model_version(self.name, self.number, f"{text}\n\n{earlier}")
        self.client.set_model_version_tag(self.name, self.number, COMPARISON_TAG, str(outcome))


def register(store: Store, run_id: str, path: Path, name: str) -> Version:
    """Register a run's model file under a name. If it has that name already, it keeps its version.

    A trial's model is logged only now.
    """
    client = store.registry()
    try:
        client.create_registered_model(name)
    except mlflow.MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    model_id = log_model(store, run_id, path)
    source = f"models:/{model_id}"
    checksum = digest(path)
    same = [
        *client.search_model_versions(f"tags.`{DIGEST_TAG}` = '{checksum}'"),
        # Earlier releases did not tag their versions.
        *(v for v in client.search_model_versions(f"run_id = '{run_id}'") if v.source == source),
    ]
    version = next((each for each in same if each.name == name), None)
    if version is None:
        tags = {DIGEST_TAG: checksum}
        version = client.create_model_version(name, source, run_id, tags, model_id=model_id)
    return Version(client, name, str(version.version))


def download_model(store: Store, address: str, path: Path) -> str:
    """Copy a registered model's weights to `path`, and return its run's id. No stored code runs."""
    if not re.fullmatch(r"models:/([^/@]+[@/][^/@]+|m-\w+)", address):
        raise InputError(f"write {address} as models:/NAME@ALIAS or models:/NAME/VERSION")
    store.registry()
    with TemporaryDirectory(dir=path.parent) as temporary:
        folder = Path(download_artifacts(address, dst_path=temporary))
        if not (folder / FILE).exists():
            raise InputError(f"{address} is not a thetalab model")
        (folder / FILE).replace(path)
        return str(mlflow.models.Model.load(folder).run_id)
