"""Dataclasses that hold arrays, as the contents of an .npz file with no pickle in it.

The structure becomes JSON. In it, an object whose one key is "" stands for an array, which is
stored beside the JSON. No column is named "", so no user's data can be taken for one.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from thetalab.base.arrays import Array, is_sparse

STRUCTURE = "plain"


def pack(value: Any) -> dict[str, Array]:
    """Return the arrays of a value by name, with one more that holds its structure."""
    arrays: dict[str, Array] = {}

    def plain(part: Any) -> Any:
        if is_sparse(part):
            return {"": [part.data, part.indices, part.indptr, part.shape]}
        if not isinstance(part, np.ndarray):
            return vars(part)
        if part.dtype == object:
            return {"": [part.tolist()]}
        name = str(len(arrays))
        arrays[name] = part
        return {"": name}

    text = json.dumps(value, default=plain).encode()
    return arrays | {STRUCTURE: np.frombuffer(text, np.uint8)}


def unpack(arrays: Mapping[str, Array]) -> Any:
    """Return the value that was packed, with a dictionary in place of each dataclass."""

    def part(plain: dict[str, Any]) -> Any:
        match plain.get(""):
            case str(name):
                return arrays[name]
            case [objects]:
                return np.array(objects, object)
            case [data, indices, starts, shape]:
                from scipy.sparse import csr_array

                return csr_array((data, indices, starts), tuple(shape))
        return plain

    return json.loads(arrays[STRUCTURE].tobytes(), object_hook=part)
