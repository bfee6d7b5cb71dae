"""A model for other programs: Octave and ONNX Runtime. Each gives it raw features."""

import io
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError, naming
from thetalab.base.files import replacing
from thetalab.data.builtin import course_digits
from thetalab.data.columns import Column, Role, features, match_labels
from thetalab.data.spelling import FALSE, GAPS, TRUE
from thetalab.features import Graph
from thetalab.features.columns import used_codes
from thetalab.model.mat import to_raw
from thetalab.model.model import Model
from thetalab.network.activations import ACTIVATIONS
from thetalab.tasks.task import Classification, Regression

FORMAT_VERSION = 1
# Of the MAT format, level 5: the header's length, and where a variable's class is written.
HEADER, CLASS_AT, DOUBLE = 128, 16, 6
PLAIN, WITH_TEXT = (17, 8), (20, 9)  # the oldest operator set that will do, and its IR version

Ports = dict[str, tuple[Any, ...]]
"""Inputs or outputs, each with its type and the shape of a row."""


def export(model: Model, path: Path) -> list[str]:
    """Write a .mat or an .onnx. The lines that it returns tell what the file's user must know."""
    writers = {".mat": _write_mat, ".onnx": _write_onnx}
    with naming(path):
        if path.suffix.lower() not in writers:
            raise InputError("the name must end in .mat or .onnx")
        with replacing(path) as temporary:
            return writers[path.suffix.lower()](model, temporary)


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
        savemat(file, variables | {"format_version": FORMAT_VERSION}, oned_as="column")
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


def _write_onnx(model: Model, path: Path) -> list[str]:
    """Raw features go in, and `label` and any `probabilities` come out."""
    try:
        from onnx import checker, helper, numpy_helper
    except ModuleNotFoundError:
        raise InputError("ONNX needs the extra `onnx`: pip install onnx") from None

    def values(ports: Ports) -> list[Any]:
        code, of = helper.np_dtype_to_tensor_dtype, helper.make_tensor_value_info
        return [of(name, code(np.dtype(kind)), ["m", *row]) for name, (kind, *row) in ports.items()]

    g, output = Graph(), model.network.output
    inputs, a = _inputs(g, model)
    for step in model.steps:
        a = step.to_onnx(g, a)
    g.dtype = np.float32
    each = [_logits(g, g.numbers(a), model.network.activation, thetas) for thetas in model.networks]
    outputs = model.task.to_onnx(g, _mean_logits(g, each, output), output)

    nodes = [helper.make_node(op, ins, [out], **more) for op, ins, out, more in g.nodes]
    constants = [numpy_helper.from_array(array, name) for name, array in g.constants.items()]
    graph = helper.make_graph(nodes, "thetalab", values(inputs), values(outputs), constants)
    opset, ir_version = WITH_TEXT if (object, 1) in inputs.values() else PLAIN
    opsets = [helper.make_opsetid("", opset)]
    proto = helper.make_model(graph, opset_imports=opsets, ir_version=ir_version)
    proto.producer_name = "thetalab"
    about = {"labels": model.task.labels, "feature_names": model.schema.feature_names}
    texts = {key: json.dumps(item) for key, item in about.items()}
    helper.set_model_props(proto, texts | {"format_version": str(FORMAT_VERSION)})
    checker.check_model(proto)
    path.write_bytes(proto.SerializeToString())
    return list(filter(None, map(_how_to_give, features(model.schema.columns))))


def _how_to_give(column: Column) -> str:
    if column.role is Role.date:
        return f"Give {column.heading} as a number: the days since 1970-01-01"
    if column.role is Role.number and not column.boolean and (column.unit or not column.plain):
        unit = f", in {column.unit}" if column.unit else ""
        return f"Give {column.heading} as a bare number{unit}"
    return ""


def _logits(g: Graph, a: str, activation: str, thetas: tuple[Array, ...]) -> str:
    for layer, theta in enumerate(thetas):
        a = g.op(ACTIVATIONS[activation].onnx, a) if layer else a
        a = g.op("Gemm", a, theta[:, 1:], theta[:, 0], transB=1)
    return a


def _mean_logits(g: Graph, each: Sequence[str], output: str) -> str:
    if len(each) == 1 or output == "linear":
        return g.op("Mean", *each)

    def log_sum(logs: Sequence[str]) -> str:
        top = g.op("Max", *logs)
        total = g.op("Sum", *(g.op("Exp", g.op("Sub", x, top)) for x in logs))
        return g.op("Add", g.op("Log", total), top)

    if output == "softmax":
        return log_sum([g.op("LogSoftmax", z, axis=1) for z in each])
    yes = log_sum([g.op("Neg", g.op("Softplus", g.op("Neg", z))) for z in each])
    return g.op("Sub", yes, log_sum([g.op("Neg", g.op("Softplus", z)) for z in each]))


def _inputs(g: Graph, model: Model) -> tuple[Ports, str]:
    """One matrix `X` of numbers, or a mixed table's columns; and the raw features they make."""
    columns = features(model.schema.columns)
    if all(c.role is Role.number and not c.unit and (c.plain or not c.boolean) for c in columns):
        return {"X": (np.float32, model.schema.width)}, "X"
    g.dtype = np.float64
    ports: Ports = {}
    parts = []
    for j, column in enumerate(columns):
        # ONNX has one namespace for inputs and outputs.
        name = f"{column.name}_" if column.name in ("label", "probabilities") else column.name
        is_text = column.role is Role.category or (column.boolean and not column.plain)
        ports[name] = (object if is_text else np.float64, 1)
        if column.role is Role.category:
            name = _lookup(g, name, _codes(column, sorted(used_codes(model.steps, j))), -1)
        elif is_text:
            truths = {_pattern(word): float(word in TRUE) for word in sorted(TRUE | FALSE)}
            name = _lookup(g, name, truths, np.nan)
        parts.append(name)
    return ports, g.op("Concat", *parts, axis=1)


def _codes(column: Column, used: list[int]) -> dict[str, float]:
    """A pattern for each way to write a value, as `read_categories` reads it. Later ones win."""
    gap = np.nan if column.blank is None else column.blank
    others = sorted(GAPS | TRUE | FALSE)
    matched = zip(others, match_labels(others, column.categories).tolist(), strict=True)
    codes = {_pattern(word): k if k >= 0 else gap for word, k in matched if k >= 0 or word in GAPS}
    names = [column.categories[k] for k in used]
    spellings = {str(int(name)) for name in names if name.isdecimal()} | {f"{n}." for n in names}
    loose = sorted(spellings | {name.removesuffix(".") for name in names})
    matched = zip(loose, match_labels(loose, column.categories).tolist(), strict=True)
    codes |= {_pattern(word): k for word, k in matched if k >= 0 and word}
    return codes | {_pattern(name): k for name, k in zip(names, used, strict=True)}


def _pattern(text: str) -> str:
    """In RE2's syntax: any spaces, any case but for a single letter, and 1.0 for 1."""
    space = r"[\s\p{Z}]"
    words = ("".join(c if c.isalnum() else rf"\x{{{ord(c):x}}}" for c in w) for w in text.split())
    zeros = r"(\.0*)?" if re.fullmatch(r"-?(0|[1-9][0-9]*)", text) else ""
    if whole := re.fullmatch(r"(-?[0-9]+)\.0*", text):
        return _pattern(whole[1])
    return f"{'(?i)' if len(text) > 1 else ''}{space}*{f'{space}+'.join(words)}{zeros}{space}*"


def _lookup(g: Graph, text: str, values: dict[str, float], otherwise: float) -> str:
    found = g.constant(otherwise)
    for pattern, value in values.items():
        found = g.op("Where", g.op("RegexFullMatch", text, pattern=pattern), value, found)
    return found
