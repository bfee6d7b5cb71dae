"""An ONNX graph as plain data, so that steps and tasks can write one without importing ONNX."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from thetalab.base.arrays import Array


class Port(NamedTuple):
    """An input or output, with a row of some shape for each example."""

    name: str
    dtype: DTypeLike
    shape: tuple[int, ...] = ()


class Graph:
    """``graph.op("Add", a, b)`` adds a node and gives its output's name. Arrays are constants."""

    def __init__(self) -> None:
        self.nodes: list[tuple[str, list[str], str, dict[str, Any]]] = []
        self.constants: dict[str, Array] = {}
        self.dtype: DTypeLike = np.float32
        """That of the numbers from here on."""

    def constant(self, values: Any, dtype: DTypeLike | None = None) -> str:
        name = f"/constant_{len(self.constants)}"
        self.constants[name] = np.asarray(values, dtype or self.dtype)
        return name

    def op(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        name = name or f"/{operator.lower()}_{len(self.nodes)}"
        self.nodes.append((operator, names, name, attributes))
        return name

    def numbers(self, x: str) -> str:
        """x as the graph's kind of number. ONNX calls float32 type 1, and float64 type 11."""
        return self.op("Cast", x, to=1 if self.dtype == np.float32 else 11)

    def columns(self, x: str, positions: Any) -> str:
        return self.op("Gather", x, self.constant(positions, np.int64), axis=1)

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, self.constant(shape, np.int64))
