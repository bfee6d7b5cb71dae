"""A model file as an MLflow model, which carries thetalab's code with it."""

import re
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import mlflow.pyfunc
import numpy as np
import pandas as pd
from mlflow.entities import LoggedModelOutput, Metric
from mlflow.models import Model as MlflowModel
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema, TensorSpec
from mlflow.types.schema import AnyType

from thetalab.base.files import digest
from thetalab.base.paths import PACKAGE
from thetalab.data.columns import features
from thetalab.model.model import Model, load_model
from thetalab.model.export import example_row
from thetalab.tasks.metrics import METRICS
from thetalab.tracking.backend.store import Store

DIGEST_TAG = "thetalab.model_digest"
MAX_PARAM = 5000
MAX_EXAMPLE = 10_000  # features of an array. MLflow writes out every zero of an example
REQUIREMENTS = ("mlflow", "numpy", "pandas", "psutil", "pyarrow", "scipy", "threadpoolctl")
# It would read every installed package's files, to compare the installed versions with themselves.
VERSION_CHECK = "mlflow.utils.environment.warn_dependency_requirement_mismatches"


def log_model(store: Store, run_id: str, path: Path, name: str, params: dict[str, str]) -> str:
    """The id of the model of this file, which is logged with the run's scores if it is not yet."""
    client, tags = store.client, {DIGEST_TAG: digest(path)}
    same = f"source_run_id = '{run_id}' AND tags.`{DIGEST_TAG}` = '{tags[DIGEST_TAG]}'"
    found = client.search_logged_models([store.experiment_id], same)
    if found and found[0].status == "READY":
        return str(found[0].model_id)
    name = re.sub("""[/:%"']""", "_", name).replace(".", "·")  # MLflow allows none of these
    params = {key: value[:MAX_PARAM] for key, value in params.items()}
    logged = found[0] if found else None
    logged = logged or client.create_logged_model(store.experiment_id, name, run_id, tags, params)
    model = load_model(path)
    with TemporaryDirectory() as temporary, patch(VERSION_CHECK, create=True):
        folder = str(Path(temporary, "model"))
        mlflow.pyfunc.save_model(
            folder,
            loader_module="thetalab.tracking.served",
            data_path=str(path),
            code_paths=[str(PACKAGE)],
            mlflow_model=MlflowModel(logged.artifact_location, run_id, model_id=logged.model_id),
            signature=_signature(model),
            input_example=_example(model),
            pip_requirements=[f"{name}=={version(name)}" for name in REQUIREMENTS],
        )
        client.log_model_artifacts(logged.model_id, folder)
        # Programs load runs:/ID/model, which finds a logged model only if that is its name.
        client.log_artifacts(run_id, folder, "model")
    run = client.get_run(run_id)
    # With the same time and step, the run does not get its own metrics a second time.
    scores = [
        Metric(m.key, m.value, m.timestamp, m.step, model_id=logged.model_id)
        for m in run.data.to_proto().metrics
        if m.key.partition("_")[2] in METRICS
    ]
    client.log_batch(run_id, scores)
    outputs = run.outputs
    if not (outputs and any(m.model_id == logged.model_id for m in outputs.model_outputs)):
        client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, step=0)])
    client.finalize_logged_model(logged.model_id, "READY")
    return str(logged.model_id)


def _example(model: Model) -> Any:
    """It is made up, and so none of the user's rows."""
    if row := example_row(model):
        return pd.DataFrame([row])
    if model.schema.width > MAX_EXAMPLE:
        return None
    zeros = np.zeros((1, model.schema.width))
    return pd.DataFrame(zeros, columns=model.schema.feature_names) if _names(model) else zeros


def _names(model: Model) -> list[str]:
    """A table's columns go by name; images and nameless features do not."""
    schema = model.schema
    if schema.columns:
        return [column.name for column in features(schema.columns) if column.named]
    return [] if schema.image else list(schema.feature_names or ())


def _signature(model: Model) -> ModelSignature:
    """A table's cells may be of any type: MLflow would refuse integers, gaps and "$1,200"."""
    inputs = None
    if names := _names(model):
        inputs = Schema([ColSpec(AnyType(), name) for name in names])
    elif not model.schema.columns:
        inputs = Schema([TensorSpec(np.dtype(float), (-1, model.schema.width))])
    labels = model.task.labels
    answer = float if not labels else str if isinstance(labels[0], str) else np.int64
    outputs = Schema([TensorSpec(np.dtype(answer), (-1,))])
    if not labels:
        return ModelSignature(inputs, outputs)
    return ModelSignature(
        inputs, outputs, ParamSchema([ParamSpec("probabilities", "boolean", False)])
    )
