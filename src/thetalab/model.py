"""A trained model: prediction from raw features, and its file."""

import json
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thetalab.data.readers.npz import read_npz
from thetalab.data.schema import Schema, row_chunks
from thetalab.errors import InputError, naming
from thetalab.files import check_version, write_arrays
from thetalab.network.activations import probabilities
from thetalab.network.architecture import Network
from thetalab.network.examples import as_matrix
from thetalab.network.parameters import Array, shapes

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Model:
    """Get one from `load_model`. `parameters` are the keys that it was trained with."""

    thetas: tuple[Array, ...] = field(repr=False)
    network: Network
    schema: Schema = field(repr=False)
    parameters: dict[str, Any] = field(repr=False)

    @property
    def labels(self) -> Array:
        """The classes as they were given, in the order of the outputs."""
        return np.array(self.schema.labels)

    def predict(self, X: ArrayLike) -> Array:
        """A label for each row of raw features."""
        labels: Array = self.labels[self._logits(X).argmax(axis=1)]
        return labels

    def predict_proba(self, X: ArrayLike) -> Array:
        """One column for each of `labels`. Each row sums to 1."""
        return probabilities(self._logits(X).astype(float), self.network.output)

    def save(self, path: str | PathLike[str]) -> None:
        description = {
            "layers": self.network.layers,
            "activation": self.network.activation,
            "output": self.network.output,
            "schema": self.schema.to_plain(),
            "parameters": self.parameters,
        }
        arrays = {"format_version": FORMAT_VERSION, "model": json.dumps(description).encode()}
        thetas = {f"theta{i}": np.asfortranarray(t) for i, t in enumerate(self.thetas, start=1)}
        write_arrays(Path(path), arrays | thetas)

    def _logits(self, X: Any) -> Array:
        X = self._by_name(X) if hasattr(X, "columns") else X
        X = as_matrix([X] if np.ndim(X) == 1 else self._flattened(X), "X")
        if X.shape[1] != self.schema.width:
            raise InputError(f"the model takes {self.schema.width} features, not {X.shape[1]}")
        inputs = (self.schema.inputs(X[rows], self.thetas[0].dtype) for rows in row_chunks(X))
        return np.concatenate([self.network.values(self.thetas, chunk) for chunk in inputs])

    def _flattened(self, X: Any) -> Any:
        image = self.schema.image
        if image and np.shape(X)[1:] == (image.height, image.width):
            return image.to_rows(np.asarray(X))
        return X

    def _by_name(self, frame: Any) -> Any:
        columns = {str(column).strip(): column for column in frame.columns}
        names = self.schema.feature_names or ()
        missing = [name for name in names if name not in columns]
        if names and not missing:
            return frame[[columns[name] for name in names]]
        if missing and not self.schema.image and not all(map(str.isdecimal, columns)):
            raise InputError(f"X has no column named {', '.join(missing[:8])}")
        return frame


def load_model(path: str | PathLike[str]) -> Model:
    """Read a model.npz, or the one in a folder of results."""
    path = Path(path).expanduser()
    path = path / "model.npz" if path.is_dir() else path
    with naming(path):
        path.stat()
        arrays = read_npz(path)
        if not {"format_version", "model"} <= set(arrays):
            raise InputError("it is not a thetalab model")
        check_version("it", arrays["format_version"].tolist(), FORMAT_VERSION)
        try:
            return _from_arrays(arrays)
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise InputError(f"the model is damaged ({error!r})") from None


def _from_arrays(arrays: dict[str, Array]) -> Model:
    description = json.loads(arrays["model"].item())
    network = Network(
        tuple(description["layers"]), description["activation"], description["output"]
    )
    schema = Schema.from_plain(description["schema"])
    thetas = tuple(arrays[f"theta{i}"] for i in range(1, len(network.layers)))
    ends = (schema.width, len(schema.labels)) == (network.layers[0], network.layers[-1])
    if not ends or [theta.shape for theta in thetas] != shapes(network.layers):
        raise ValueError("its weights have the wrong shapes")
    if not all(theta.dtype.kind == "f" and np.isfinite(theta).all() for theta in thetas):
        raise ValueError("its weights are not finite numbers")
    return Model(thetas, network, schema, description["parameters"])
