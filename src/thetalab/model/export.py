"""A model for other programs: Octave, ONNX Runtime and MLflow. Each gives it raw features."""

from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError, naming
from thetalab.base.files import replacing
from thetalab.data.columns import Role, features
from thetalab.model.mat import to_raw
from thetalab.model.model import Model
from thetalab.tasks.task import Classification

MAT_VERSION = 1


def export(model: Model, path: Path) -> list[str]:
    """Write a .mat or an .onnx. The lines that it returns tell what the file's user must know."""
    writers = {".mat": _write_mat, ".onnx": _write_onnx}
    with naming(path):
        if path.suffix.lower() not in writers:
            raise InputError("the name must end in .mat or .onnx")
        with replacing(path) as temporary:
            return writers[path.suffix.lower()](model, temporary)


def _write_onnx(model: Model, path: Path) -> list[str]:
    try:
        from thetalab.model.onnx import write_onnx
    except ModuleNotFoundError:
        raise InputError("ONNX needs the extra `onnx`: pip install onnx") from None
    return write_onnx(model, path)


def _write_mat(model: Model, path: Path) -> list[str]:
    from scipy.io import savemat

    names, activation = model.task.names, model.network.activation
    if isinstance(model.task, Classification) and model.task.threshold is not None:
        raise InputError("Theta matrices cannot express model.threshold. Export to .onnx")
    try:
        networks = [to_raw(thetas, model.steps, model.task) for thetas in model.networks]
    except InputError as error:
        raise InputError(f"{error}. Export to .onnx") from None
    # An ensemble's matrices are stacked, so a script for one network stops, and misleads nobody.
    variables: dict[str, Any] = {
        f"Theta{i}": np.dstack(each) if len(each) > 1 else each[0]
        for i, each in enumerate(zip(*networks, strict=True), start=1)
    }
    variables |= {"activation": activation, "output": model.network.output}
    if names:
        variables["labels"] = _cells(names) if model.labels.dtype.kind == "U" else model.labels
        variables["class_names"] = _cells(names)
    if model.schema.feature_names:
        variables["feature_names"] = _cells(model.schema.feature_names)
    with path.open("wb") as file:
        savemat(file, variables | {"format_version": MAT_VERSION}, oned_as="column")
    return [] if activation == "sigmoid" else [f"Its hidden units are {activation}, not sigmoid"]


def _cells(texts: tuple[str, ...]) -> Array:
    """Octave reads as many bytes as a text has characters, so wider ones need spaces after."""
    return np.array([text.ljust(len(text.encode())) for text in texts], dtype=object)


class Served:
    """For MLflow's pyfunc. With the parameter `probabilities`, it gives a column for each class."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, rows: Any, params: dict[str, Any] | None = None) -> Array | Any:
        if not (params or {}).get("probabilities"):
            return self.model.predict(rows)
        import pandas as pd

        return pd.DataFrame(self.model.predict_proba(rows), columns=map(str, self.model.labels))

    def get_raw_model(self) -> Model:
        return self.model


def example_row(model: Model) -> dict[str, Any] | None:
    """A made-up row under the names of the columns that it needs. None for images and arrays."""
    fillers = {Role.number: 0.0, Role.date: "2000-01-31"}
    columns = features(model.schema.columns)
    return {
        c.name: c.categories[0] if c.role is Role.category else fillers[c.role] for c in columns
    } or None
