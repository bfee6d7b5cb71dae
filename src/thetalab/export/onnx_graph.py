"""An ONNX graph: the input `X` of raw features, and the outputs `label` and `probabilities`."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import TensorProto, helper, numpy_helper

from thetalab.data.images import TINY, ImageLayout, moment_basis
from thetalab.model import Model

FORMAT_VERSION = 1
OPSET, IR_VERSION = 17, 8
OPERATORS = {"sigmoid": "Sigmoid", "tanh": "Tanh", "relu": "Relu"}


class _Graph:
    """``graph.op("Add", a, b)`` adds a node and gives its output's name. Arrays are constants."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, values: Any, dtype: DTypeLike = np.float32) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def op(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        name = name or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, self.constant(shape, np.int64))


def write(model: Model, path: Path) -> None:
    schema, g = model.schema, _Graph()
    a = "X"
    if schema.preprocessing.deskew and schema.image:
        a = _deskew(g, a, schema.image)
    a = g.op("Div", g.op("Sub", a, schema.preprocessing.offset), schema.preprocessing.scale)
    for layer, theta in enumerate(model.thetas):
        a = g.op(OPERATORS[model.network.activation], a) if layer else a
        a = g.op("Gemm", a, theta[:, 1:], theta[:, 0], transB=1)

    is_text = model.labels.dtype.kind == "U"
    labels = g.constant(model.labels, object if is_text else np.int64)
    g.op("Gather", labels, g.op("ArgMax", a, axis=1, keepdims=0), name="label")
    if model.network.output == "sigmoid":  # log g(z), so that the outputs are scaled to sum to 1
        a = g.op("Neg", g.op("Softplus", g.op("Neg", a)))
    g.op("Softmax", a, axis=1, name="probabilities")

    value = helper.make_tensor_value_info
    graph = helper.make_graph(
        g.nodes,
        "thetalab",
        [value("X", TensorProto.FLOAT, ["m", schema.width])],
        [
            value("label", TensorProto.STRING if is_text else TensorProto.INT64, ["m"]),
            value("probabilities", TensorProto.FLOAT, ["m", len(schema.labels)]),
        ],
        g.constants,
    )
    proto = helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="thetalab",
    )
    about = {
        "format_version": FORMAT_VERSION,
        "labels": schema.labels,
        "feature_names": schema.feature_names,
    }
    helper.set_model_props(proto, {key: json.dumps(item) for key, item in about.items()})
    onnx.checker.check_model(proto)
    path.write_bytes(proto.SerializeToString())


def _deskew(g: _Graph, X: str, image: ImageLayout) -> str:
    """`thetalab.data.images.deskew`, with each array of pixels in the order of X's columns."""
    height, width = image.height, image.width
    basis = image.to_rows(moment_basis(height, width).T.reshape(5, height, width))
    ink = g.op("Relu", X)
    mass, *sums = (g.op("MatMul", ink, row[:, None]) for row in basis)
    y, x, yy, xy = (g.op("Div", total, g.op("Max", mass, TINY)) for total in sums)
    spread = g.op("Add", g.op("Sub", yy, g.op("Mul", y, y)), TINY)
    slant = g.op("Div", g.op("Sub", xy, g.op("Mul", x, y)), spread)

    # Where each output pixel comes from, on GridSample's scale of -1 to 1.
    rows, columns = basis[1], basis[2]
    from_y = g.op("Mul", g.op("Add", y, rows), 2 / height)
    from_x = g.op("Mul", g.op("Add", g.op("Add", x, columns), g.op("Mul", slant, rows)), 2 / width)
    shape, across_first = (height, width), [from_x, from_y]
    if image.order == "F":
        shape, across_first = (width, height), [from_y, from_x]
    grid = g.op("Concat", *(g.reshape(part, -1, *shape, 1) for part in across_first), axis=3)
    return g.reshape(g.op("GridSample", g.reshape(X, -1, 1, *shape), grid), -1, height * width)
