"""A model file as an MLflow model, which carries thetalab's code with it, and the registry."""

import platform
import re
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import mlflow.pyfunc
import numpy as np
from mlflow.artifacts import download_artifacts
from mlflow.entities import LoggedModelOutput, Metric
from mlflow.models import Model as MlflowModel
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema, TensorSpec

from thetalab.base.errors import InputError
from thetalab.base.files import PACKAGE, digest, write_json
from thetalab.data.columns import features
from thetalab.model.model import Model, load_model
from thetalab.tasks.metrics import METRICS
from thetalab.tracking.record import MAX_TEXT
from thetalab.tracking.served import PICTURE
from thetalab.tracking.store import Store

DIGEST_TAG, FILE = "thetalab.model_digest", "data/model.npz"
NEEDS = "babel filelock mlflow numpy pandas pillow psutil pyarrow pydantic scipy threadpoolctl"


def log_model(store: Store, run_id: str, path: Path, params: dict[str, str]) -> str:
    """The id of the model of this file, which is logged with the run's scores if it is not yet.

    runs:/ID/model is the run's newest logged model of that name.
    """
    client, tags = store.client, {DIGEST_TAG: digest(path)}
    run = client.get_run(run_id)
    found = client.search_logged_models([run.info.experiment_id], f"source_run_id = '{run_id}'")
    logged = next((m for m in found[:1] if m.tags.get(DIGEST_TAG) == tags[DIGEST_TAG]), None)
    if logged and logged.status == "READY":
        return str(logged.model_id)
    params = {key: value[:MAX_TEXT] for key, value in params.items()}
    if not logged:
        logged = client.create_logged_model(run.info.experiment_id, "model", run_id, tags, params)
    with TemporaryDirectory() as temporary:
        about = MlflowModel(logged.artifact_location, run_id, model_id=logged.model_id)
        _write(Path(temporary), path, about)
        client.log_model_artifacts(logged.model_id, temporary)
    # With the same time and step, the run does not get its own metrics a second time.
    scores = [
        Metric(m.key, m.value, m.timestamp, m.step, model_id=logged.model_id)
        for m in run.data.to_proto().metrics
        if m.key.partition("_")[2] in METRICS
    ]
    client.log_batch(run_id, scores)
    if not (run.outputs and any(m.model_id == logged.model_id for m in run.outputs.model_outputs)):
        client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, step=0)])
    client.finalize_logged_model(logged.model_id, "READY")
    return str(logged.model_id)


def _write(folder: Path, path: Path, about: MlflowModel) -> None:
    """The code is one archive, which Python imports from, since each file costs a request."""
    (folder / FILE).parent.mkdir()
    (folder / FILE).write_bytes(path.read_bytes())
    with ZipFile(folder / "code.zip", "w", ZIP_DEFLATED, strict_timestamps=False) as code:
        for source in sorted(PACKAGE.rglob("*.py")):
            code.write(source, source.relative_to(PACKAGE.parent), compresslevel=1)
    pins, python = [f"{name}=={version(name)}" for name in NEEDS.split()], platform.python_version()
    (folder / "requirements.txt").write_text("\n".join(pins))
    environments = {"python_env": "python_env.yaml", "conda_env": "conda.yaml"}
    needs = {"build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]}
    write_json(folder / "python_env.yaml", {"python": python, **needs})  # JSON is YAML too
    packages = [f"python={python}", "pip", {"pip": pins}]
    write_json(folder / "conda.yaml", {"channels": ["conda-forge"], "dependencies": packages})
    model = load_model(path)
    about.signature = _signature(model)
    about.metadata = {"columns": [column.name for column in features(model.schema.columns)]}
    mlflow.pyfunc.add_to_model(about, "thetalab.tracking.served", FILE, "code.zip", **environments)
    about.save(folder / "MLmodel")


def _signature(model: Model) -> ModelSignature:
    """Describe the model's answers and its parameter, and any pictures that it takes.

    Other inputs are left for the model to check. Given their types, MLflow would refuse integers,
    missing values and "$1,200". Given columns of any type, its server would refuse CSV.
    """
    labels = model.task.labels
    answer = float if not labels else str if isinstance(labels[0], str) else np.int64
    params = ParamSchema([ParamSpec("probabilities", "boolean", False)]) if labels else None
    inputs = Schema([ColSpec("binary", PICTURE)]) if model.schema.from_pictures else None
    return ModelSignature(inputs, Schema([TensorSpec(np.dtype(answer), (-1,))]), params)  # type: ignore[arg-type]


def run_with_model(store: Store, path: Path) -> str | None:
    """The id of a run, not deleted, that logged this very file."""
    same = f"tags.`{DIGEST_TAG}` = '{digest(path)}'"
    experiments = [each.experiment_id for each in store.client.search_experiments()]
    for model in store.client.search_logged_models(experiments, same):
        info = store.client.get_run(str(model.source_run_id)).info
        if (info.lifecycle_stage, info.status) == ("active", "FINISHED"):
            return str(info.run_id)
    return None


def register(store: Store, run_id: str, model_id: str, name: str, alias: str | None) -> str:
    """The version. A model that has the name already keeps the version that it has."""
    client, source = store.registry(), f"models:/{model_id}"
    try:
        client.create_registered_model(name)
    except mlflow.MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    of_run = client.search_model_versions(f"run_id = '{run_id}'")
    same = [v for v in of_run if (v.name, v.source) == (name, source)]
    made = same[0] if same else client.create_model_version(name, source, run_id, model_id=model_id)
    if alias:
        client.set_registered_model_alias(name, alias, made.version)
    return str(made.version)


def registered_model(address: str) -> Model:
    """From the open store. Only its weights are read: no stored code runs."""
    if not re.fullmatch(r"models:/([^/@]+[@/][^/@]+|m-\w+)", address):
        raise InputError(f"write {address} as models:/NAME@ALIAS or models:/NAME/VERSION")
    with TemporaryDirectory() as temporary:
        if not (path := Path(download_artifacts(address, dst_path=temporary), FILE)).exists():
            raise InputError(f"{address} is not a thetalab model")
        return load_model(path)
