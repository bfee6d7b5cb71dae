"""Building an ONNX graph, node by node or by tracing NumPy code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

from thetalab.base.arrays import Array

INT64 = 7  # ONNX's number for the type
# ONNX's names for NumPy's functions, where they differ by more than the capital letter.
OPERATORS = {
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "maximum": "Max",
    "minimum": "Min",
    "isnan": "IsNaN",
    "rint": "Round",
    "matmul": "MatMul",
}


class Graph:
    """An ONNX graph as plain data. Each method adds to it, and returns the name of the result."""

    def __init__(self) -> None:
        self.nodes: list[tuple[str, list[str], str, dict[str, Any]]] = []
        self.constants: dict[str, Array] = {}
        self.dtype: DTypeLike = np.float32
        """The type of the numbers in the nodes that are added next."""

    def constant(self, values: Any, dtype: DTypeLike | None = None) -> str:
        """Add an array, by default in the graph's present type of number."""
        name = f"/constant_{len(self.constants)}"
        self.constants[name] = np.asarray(values, dtype or self.dtype)
        return name

    def op(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """Add a node. An input that is not a name becomes a constant."""
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        name = name or f"/{operator.lower()}_{len(self.nodes)}"
        self.nodes.append((operator, names, name, attributes))
        return name

    def numbers(self, x: str) -> str:
        """Cast to the graph's present type of number."""
        return self.op("CastLike", x, 0)

    def columns(self, x: str, positions: Any) -> str:
        """Select columns of a matrix."""
        return self.op("Gather", x, self.constant(positions, np.int64), axis=1)

    def reshape(self, x: str, *shape: int) -> str:
        """Give an array another shape."""
        return self.op("Reshape", x, self.constant(shape, np.int64))


@dataclass(eq=False)
class Traced(NDArrayOperatorsMixin):
    """A stand-in for a NumPy array, which adds a node to a graph for whatever is done to it.

    A step's `apply` is given one in place of its rows, so its ONNX form cannot differ from it.
    Arithmetic, element-wise functions, `np.where`, `np.hstack`, `clip` and `X[:, columns]` work.
    """

    graph: Graph
    name: str

    def op(self, operator: str, *inputs: Any, **attributes: Any) -> Any:
        """Add a node, as `Graph.op` does. Its inputs may be traced, and its result is."""
        names = (x.name if isinstance(x, Traced) else x for x in inputs)
        return Traced(self.graph, self.graph.op(operator, *names, **attributes))

    def __array_ufunc__(self, function: Any, method: Any, *inputs: Any, **options: Any) -> Any:
        name = function.__name__
        return self.op(OPERATORS.get(name, name.capitalize()), *inputs)

    def __array_function__(
        self, function: Callable[..., Any], types: Any, inputs: Any, options: Any
    ) -> Any:
        if function is np.hstack:
            return self.op("Concat", *(self.op("CastLike", x, 0) for x in inputs[0]), axis=1)
        return self.__array_ufunc__(function, None, *inputs)

    def __getitem__(self, index: tuple[slice, Any]) -> "Traced":
        return Traced(self.graph, self.graph.columns(self.name, index[1]))

    def clip(self, low: Any, high: Any) -> Any:
        """Keep the values between the bounds, which may differ from column to column."""
        return self.op("Min", self.op("Max", self, low), high)


def take(table: Array, places: Any) -> Any:
    """Return those rows of a table. The places may be floats, and may be traced."""
    if isinstance(places, Traced):
        return places.op("Gather", table, places.op("Cast", places, to=INT64))
    return table.T.take(places.astype(int), axis=-1).T  # by columns, as X is stored
