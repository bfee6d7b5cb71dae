"""A model for other programs: Octave and ONNX Runtime. Each gives it raw features."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError, naming
from thetalab.base.files import replacing
from thetalab.data.builtin import course_digits
from thetalab.model.mat import to_raw
from thetalab.model.model import Model
from thetalab.tasks.task import Classification, Regression

MAT_VERSION = 1
# Of the MAT format, level 5: the header's length, and where a variable's class is written.
HEADER, CLASS_AT, DOUBLE = 128, 16, 6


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
    if isinstance(model.task, Classification) and model.task.threshold not in (None, 0.5):
        how = "Export to .onnx, or train it with model.threshold=0.5"
        raise InputError(f"Theta matrices cannot express the model's threshold. {how}")
    if isinstance(model.task, Regression) and model.task.log:
        raise InputError("Theta matrices cannot express data.label_scale=log. Export to .onnx")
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


def export_digits(path: Path) -> None:
    """As ex4data1.mat has them: X is 5000 × 400, and y a column in which 10 stands for 0."""
    from scipy.io import savemat

    if path.suffix.lower() != ".mat":
        raise InputError(f"{path}: the digits' file must end in .mat")
    digits = course_digits()
    # Octave would round all arithmetic on integers, and NumPy cannot index with floats. The
    # course's y is of class double and stored as bytes, which suits both. SciPy cannot write it.
    y = np.where(digits.y == 0, 10, np.asarray(digits.y)).astype(np.uint8)
    savemat(stored := io.BytesIO(), {"y": y[:, None]})
    variable = bytearray(stored.getvalue()[HEADER:])
    variable[CLASS_AT] = DOUBLE
    with replacing(path) as temporary, temporary.open("wb") as file:
        savemat(file, {"X": digits.X}, do_compression=True)
        file.write(variable)
