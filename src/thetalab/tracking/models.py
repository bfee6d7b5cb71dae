"""A model file as an MLflow model, which carries thetalab's code with it."""

import platform
import shutil
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import mlflow.pyfunc
import numpy as np
from mlflow.entities import LoggedModelOutput, Metric
from mlflow.models import Model as MlflowModel
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema, TensorSpec

from thetalab.base import plugins
from thetalab.base.digests import digest
from thetalab.base.files import write_json
from thetalab.base.paths import PACKAGE
from thetalab.data.columns import features
from thetalab.model.model import Model, load_model
from thetalab.network.activations import ACTIVATIONS
from thetalab.tasks.metrics import METRICS
from thetalab.tracking.record import DIGEST_TAG
from thetalab.tracking.served import PICTURE, PLUGINS
from thetalab.tracking.store import Store

FILE = "data/model.npz"
NEEDS = "babel filelock mlflow numpy pandas pillow psutil pyarrow pydantic scipy threadpoolctl"


def log_model(store: Store, run_id: str, path: Path) -> str:
    """Log a model file with its run's scores, unless that is done already. Return the model's id.

    Only the run's newest model counts, since that is the one at runs:/ID/model.
    """
    client = store.client
    tags = {DIGEST_TAG: digest(path)}
    run = client.get_run(run_id)
    found = client.search_logged_models([run.info.experiment_id], f"source_run_id = '{run_id}'")
    logged = next((m for m in found[:1] if m.tags.get(DIGEST_TAG) == tags[DIGEST_TAG]), None)
    if logged and logged.status == "READY":
        return str(logged.model_id)
    model = load_model(path)
    if not logged:
        # A sweep's run has no params, so its winner's model brings its own.
        params = run.data.params or {key: str(value) for key, value in model.parameters.items()}
        logged = client.create_logged_model(run.info.experiment_id, "model", run_id, tags, params)
    with TemporaryDirectory() as temporary:
        about = MlflowModel(logged.artifact_location, run_id, model_id=logged.model_id)
        _write(Path(temporary), path, model, about)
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


def _write(folder: Path, path: Path, model: Model, about: MlflowModel) -> None:
    """Write an MLflow model's folder. The code is one archive, since each file costs a request.

    `mlflow.pyfunc.save_model` would spend most of a second on listing the installed packages.
    """
    (folder / FILE).parent.mkdir()
    shutil.copyfile(path, folder / FILE)
    if ACTIVATIONS.code_of(model.network.activation):  # a server has no project to find it in
        (folder / FILE).with_name(PLUGINS).write_text(plugins.source(), "utf-8")
    with ZipFile(folder / "code.zip", "w", ZIP_DEFLATED, strict_timestamps=False) as code:
        for source in sorted(PACKAGE.rglob("*.py")):
            code.write(source, source.relative_to(PACKAGE.parent), compresslevel=1)
    pins = [f"{name}=={version(name)}" for name in NEEDS.split()]
    python = platform.python_version()
    (folder / "requirements.txt").write_text("\n".join(pins))
    needs = {"build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]}
    write_json(folder / "python_env.yaml", {"python": python, **needs})  # JSON is YAML too
    packages = [f"python={python}", "pip", {"pip": pins}]
    write_json(folder / "conda.yaml", {"channels": ["conda-forge"], "dependencies": packages})
    about.signature = _signature(model)
    about.metadata = {"columns": [column.name for column in features(model.schema.columns)]}
    mlflow.pyfunc.add_to_model(
        about,
        "thetalab.tracking.served",
        data=FILE,
        code="code.zip",
        python_env="python_env.yaml",
        conda_env="conda.yaml",
    )
    about.save(folder / "MLmodel")


def _signature(model: Model) -> ModelSignature:
    """Describe the model's answers and its parameters, and any pictures that it takes.

    Other inputs are left for the model to check. Given their types, MLflow would refuse integers,
    missing values and "$1,200". Given columns of any type, its server would refuse CSV.
    """
    labels = model.task.labels
    answer = float if not labels else str if isinstance(labels[0], str) else np.int64
    flags = ["force", "probabilities"] if labels else ["force"]
    params = ParamSchema([ParamSpec(flag, "boolean", False) for flag in flags])
    inputs = Schema([ColSpec("binary", PICTURE)]) if model.schema.from_pictures else None
    return ModelSignature(inputs, Schema([TensorSpec(np.dtype(answer), (-1,))]), params)
