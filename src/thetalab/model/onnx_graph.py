"""A model as an ONNX graph, which takes raw features and gives the model's answers."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import Column, Role, features, match_labels
from thetalab.data.spelling import FALSE, GAPS, TRUE
from thetalab.features.columns import used_codes
from thetalab.features.graph import Graph
from thetalab.features.scaling import Robust, Scale
from thetalab.model.model import Model
from thetalab.network.activations import ACTIVATIONS

FORMAT_VERSION = 1
OUTPUTS = ("label", "probabilities")
# The oldest operator set that will do, and its IR version.
PLAIN = (17, 8)
WITH_TEXT = (20, 9)
ROUNDING = 1e-5  # of a feature's spread: if float32's steps are coarser, the input is float64
SPACE = r"[\s\p{Z}]"  # any white space, as ONNX's regular expressions (RE2) write it

Ports = dict[str, tuple[Any, ...]]
"""Inputs or outputs, each with its type and the shape of a row."""


def write_onnx(model: Model, path: Path) -> list[str]:
    """Write the graph, and return a line for each input that must be given in a special way."""
    try:
        from onnx import checker, helper, numpy_helper
    except ModuleNotFoundError:
        raise InputError("ONNX needs the extra `onnx`: pip install onnx") from None

    def values(ports: Ports) -> list[Any]:
        return [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), ["m", *row]
            )
            for name, (kind, *row) in ports.items()
        ]

    g = Graph()
    inputs, a = _inputs(g, model)
    for step in model.steps:
        a = step.to_onnx(g, a)
    g.dtype = np.float32
    each = [_logits(g, g.numbers(a), model.network.activation, thetas) for thetas in model.networks]
    outputs = model.task.to_onnx(g, _combined(g, each, model.network.output))

    nodes = [helper.make_node(op, ins, [out], **more) for op, ins, out, more in g.nodes]
    constants = [numpy_helper.from_array(array, name) for name, array in g.constants.items()]
    graph = helper.make_graph(nodes, "thetalab", values(inputs), values(outputs), constants)
    opset, ir_version = WITH_TEXT if (object, 1) in inputs.values() else PLAIN
    opsets = [helper.make_opsetid("", opset)]
    proto = helper.make_model(
        graph, opset_imports=opsets, ir_version=ir_version, producer_name="thetalab"
    )
    about = {
        "labels": json.dumps(model.task.labels),
        "feature_names": json.dumps(model.schema.feature_names),
        "format_version": str(FORMAT_VERSION),
    }
    helper.set_model_props(proto, about)
    checker.check_model(proto)
    path.write_bytes(proto.SerializeToString())

    columns = features(model.schema.columns)
    advice = list(filter(None, map(_how_to_give, columns)))
    if inputs == {"X": (np.float64, model.schema.width)}:
        advice.append("Give X as float64: float32 has too few digits for one of its columns")
    for column, name in zip(columns, inputs, strict=False):
        if column.name in OUTPUTS and name.startswith(column.name):
            advice.append(f"Give {column.heading} as the input {name}: an output has its name")
    return advice


def _how_to_give(column: Column) -> str:
    """Return how to give a column that the graph cannot parse as thetalab does, or else ""."""
    if column.role is Role.date:
        return f"Give {column.heading} as a number: the days since 1970-01-01"
    if column.role is Role.number and not column.boolean and (column.unit or not column.plain):
        unit = f", in {column.unit}" if column.unit else ""
        return f"Give {column.heading} as a bare number{unit}"
    return ""


def _logits(g: Graph, a: str, activation: str, thetas: tuple[Array, ...]) -> str:
    """Add one network's forward pass, and return the name of its logits."""
    for layer, theta in enumerate(thetas):
        a = g.op(str(ACTIVATIONS[activation].onnx), a) if layer else a
        a = g.op("Gemm", a, theta[:, 1:], theta[:, 0], transB=1)
    return a


def _combined(g: Graph, logits: Sequence[str], output: str) -> str:
    """Add nodes that combine the networks' logits, and return the name of the result.

    For a regression that is their mean. For classes it is the logarithm of the sum of the networks'
    outputs, which are themselves often too small for float32.
    """
    if output == "linear":
        return g.op("Mean", *logits)
    if output == "softmax":
        logs = [g.op("LogSoftmax", z, axis=1) for z in logits]
    else:
        logs = [g.op("Neg", g.op("Softplus", g.op("Neg", z))) for z in logits]
    top = g.op("Max", *logs)
    total = g.op("Sum", *(g.op("Exp", g.op("Sub", x, top)) for x in logs))
    return g.op("Add", g.op("Log", total), top)


def _inputs(g: Graph, model: Model) -> tuple[Ports, str]:
    """Return the graph's inputs, and the name of the matrix of raw features that they make.

    Plain numbers come in as one matrix, `X`. Any other table has an input for each column.
    """
    columns = features(model.schema.columns)
    if all(c.role is Role.number and not c.unit and not _is_text(c) for c in columns):
        g.dtype = np.float32 if model.image or _fits_float32(model) else np.float64
        return {"X": (g.dtype, model.schema.width)}, "X"
    g.dtype = np.float64
    ports: Ports = {}
    parts = []
    for j, column in enumerate(columns):
        name = column.name
        # ONNX has one namespace for inputs and outputs.
        taken = {*OUTPUTS, *ports, *(later.name for later in columns[j + 1 :])}
        while name in taken:
            name += "_"
        ports[name] = (object if _is_text(column) else np.float64, 1)
        if column.role is Role.category:
            name = _lookup(g, name, _codes(column, sorted(used_codes(model.steps, j))), -1)
        elif _is_text(column):
            truths = {_pattern(word): float(word in TRUE) for word in sorted(TRUE | FALSE)}
            name = _lookup(g, name, truths, np.nan)
        parts.append(name)
    return ports, g.op("Concat", *parts, axis=1)


def _is_text(column: Column) -> bool:
    """Say whether a column goes in as text: a category, or words such as yes and no."""
    return column.role is Role.category or (column.boolean and not column.plain)


@np.errstate(all="ignore")
def _fits_float32(model: Model) -> bool:
    """Return whether float32 tells each feature's values apart, as it cannot for epoch seconds."""
    scalings = [step.affine() for step in model.steps if isinstance(step, Scale)]
    scalings += [(step.median, step.spread) for step in model.steps if isinstance(step, Robust)]
    return all(
        np.all(np.spacing(np.float32(abs(centre) + spread)) < ROUNDING * spread)
        for centre, spread in scalings
    )


def _codes(column: Column, used: list[int]) -> dict[str, float]:
    """Return a pattern for each way to write one of the `used` categories, with its code.

    They match what thetalab's own reader accepts. Where two patterns match, the later one wins.
    """
    missing = np.nan if column.blank is None else column.blank
    names = [column.categories[k] for k in used]
    variants = GAPS | TRUE | FALSE
    for name in names:
        variants |= {f"{name}.", name.removesuffix("."), name.lstrip("0")}
    spellings = sorted(variants.difference(names)) + names
    codes = match_labels(spellings, column.categories)
    return {
        _pattern(text): code if code >= 0 else missing
        for text, code in zip(spellings, codes, strict=True)
        if code >= 0 or text in GAPS
    }


def _pattern(text: str) -> str:
    """Return an RE2 pattern that allows other spacing, 1.0 for 1 and, past one letter, any case."""
    whole_number = re.fullmatch(r"(-?(0|[1-9][0-9]*))(\.0*)?", text)
    if whole_number:
        return rf"{SPACE}*{whole_number[1]}(\.0*)?{SPACE}*"
    words = f"{SPACE}+".join(map(re.escape, text.split()))
    return f"{'(?i)' if len(text) > 1 else ''}{SPACE}*{words}{SPACE}*"


def _lookup(g: Graph, text: str, values: dict[str, float], otherwise: float) -> str:
    """Add nodes that turn text into the value of the last pattern that it matches."""
    found = g.constant(otherwise)
    for pattern, value in values.items():
        found = g.op("Where", g.op("RegexFullMatch", text, pattern=pattern), value, found)
    return found
