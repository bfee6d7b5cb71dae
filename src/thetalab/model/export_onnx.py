"""An ONNX graph: raw features go in, and `label` and any `probabilities` come out."""

import json
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from thetalab.base.arrays import Array
from thetalab.features.graph import Graph, Port
from thetalab.model.ensemble import mean_logits_in_onnx
from thetalab.model.model import Model
from thetalab.model.onnx_inputs import read_inputs
from thetalab.network.activations import ACTIVATIONS

FORMAT_VERSION = 1
PLAIN, WITH_TEXT = (17, 8), (20, 9)  # the oldest operator set that will do, and its IR version


def write(model: Model, path: Path) -> None:
    schema, g = model.schema, Graph()
    inputs, a = read_inputs(g, model)
    for step in model.steps:
        a = step.to_onnx(g, a)
    g.dtype = np.float32
    a = g.numbers(a)
    each = [_logits(g, a, model.network.activation, thetas) for thetas in model.networks]
    z = mean_logits_in_onnx(g, each, model.network.output)
    opset, ir_version = WITH_TEXT if any(port.dtype is object for port in inputs) else PLAIN
    graph = helper.make_graph(
        outputs=list(map(_value, model.task.to_onnx(g, z, model.network.output))),
        inputs=list(map(_value, inputs)),
        nodes=[helper.make_node(op, ins, [out], **more) for op, ins, out, more in g.nodes],
        initializer=[numpy_helper.from_array(array, name) for name, array in g.constants.items()],
        name="thetalab",
    )
    proto = helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", opset)],
        ir_version=ir_version,
        producer_name="thetalab",
    )
    about = {
        "format_version": FORMAT_VERSION,
        "labels": model.task.labels,
        "feature_names": schema.feature_names,
    }
    helper.set_model_props(proto, {key: json.dumps(item) for key, item in about.items()})
    onnx.checker.check_model(proto)
    path.write_bytes(proto.SerializeToString())


def _value(port: Port) -> onnx.ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(port.dtype))
    return helper.make_tensor_value_info(port.name, kind, ["m", *port.shape])


def _logits(g: Graph, a: str, activation: str, thetas: tuple[Array, ...]) -> str:
    for layer, theta in enumerate(thetas):
        a = g.op(ACTIVATIONS[activation].onnx, a) if layer else a
        a = g.op("Gemm", a, theta[:, 1:], theta[:, 0], transB=1)
    return a
