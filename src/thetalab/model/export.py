"""`thetalab export`: a model, or the course's digits, in a file that other programs read."""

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
from thetalab.model.onnx_graph import write_onnx
from thetalab.network.activations import ACTIVATIONS
from thetalab.tasks.task import Classification, Regression

FORMAT_VERSION = 1
# Facts of the MAT format, level 5.
HEADER = 128  # bytes before the first variable
CLASS_AT = 16  # the byte of a variable that gives its class
DOUBLE = 6  # that byte, for the class double


def export(model: Model, path: Path) -> list[str]:
    """Write the model as a .mat or .onnx file, and return what the file's user needs to know."""
    writers = {".mat": _write_mat, ".onnx": write_onnx}
    with naming(path):
        if path.suffix.lower() not in writers:
            raise InputError("the name must end in .mat or .onnx")
        if len(model.thetas) > 1 and not ACTIVATIONS[model.network.activation].onnx:
            raise InputError(
                f"a {path.suffix} file cannot express your own activation, "
                f"{model.network.activation}. Use the model through thetalab"
            )
        with replacing(path) as temporary:
            return writers[path.suffix.lower()](model, temporary)


def _write_mat(model: Model, path: Path) -> list[str]:
    """Write Theta matrices that take raw features, with the scaling folded into the first."""
    from scipy.io import savemat

    names = model.task.names
    activation = model.network.activation
    if isinstance(model.task, Classification) and model.task.threshold not in (None, 0.5):
        raise InputError(
            "Theta matrices cannot express the model's threshold. "
            "Export to .onnx, or train it with model.threshold=0.5"
        )
    if isinstance(model.task, Regression) and model.task.log:
        raise InputError("Theta matrices cannot express data.label_scale=log. Export to .onnx")
    try:
        networks = [to_raw(thetas, model.steps, model.task) for thetas in model.networks]
    except InputError as error:
        raise InputError(f"{error}. Export to .onnx") from None
    # An ensemble's matrices are stacked along a third axis. A script that expects one network then
    # fails, where it might otherwise use the first member and silently give other answers.
    variables: dict[str, Any] = {
        f"Theta{i}": np.dstack(each) if len(each) > 1 else each[0]
        for i, each in enumerate(zip(*networks, strict=True), start=1)
    }
    variables |= {
        "activation": activation,
        "output": model.network.output,
        "format_version": FORMAT_VERSION,
    }
    if names:
        variables["labels"] = _cells(names) if model.labels.dtype.kind == "U" else model.labels
        variables["class_names"] = _cells(names)
    if model.schema.feature_names:
        variables["feature_names"] = _cells(model.schema.feature_names)
    if model.fingerprint:  # so that training from these weights knows which rows they have seen
        variables |= model.fingerprint.arrays()
    savemat(path, variables, appendmat=False, oned_as="column")
    return [] if activation == "sigmoid" else [f"Its hidden units are {activation}, not sigmoid"]


def _cells(texts: tuple[str, ...]) -> Array:
    """Return texts as a cell array, each padded with spaces to its length in UTF-8.

    Octave reads as many bytes as a text has characters, and would cut one with accents short.
    """
    return np.array([text.ljust(len(text.encode())) for text in texts], dtype=object)


def export_digits(path: Path) -> None:
    """Write the digits as in ex4data1.mat: X is 5000 × 400, and y is a column with 10 for 0."""
    from scipy.io import savemat

    if path.suffix.lower() != ".mat":
        raise InputError(f"{path}: the digits' file must end in .mat")
    digits = course_digits()
    # Octave should load y as doubles, since it rounds all arithmetic on integers. NumPy should load
    # it as integers, to index with. The course's file suits both: y is stored as bytes, but marked
    # as of class double. SciPy cannot write that, so write bytes, and then change the mark.
    y = np.where(digits.y == 0, 10, np.asarray(digits.y)).astype(np.uint8)
    stored = io.BytesIO()
    savemat(stored, {"y": y[:, None]})
    variable = bytearray(stored.getvalue()[HEADER:])
    variable[CLASS_AT] = DOUBLE
    with replacing(path) as temporary, temporary.open("wb") as file:
        savemat(file, {"X": digits.X}, do_compression=True)
        file.write(variable)
