"""A trained model: prediction from raw features, and its file."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thetalab.base.arrays import Array, Matrix
from thetalab.base.errors import InputError, naming
from thetalab.base.files import check_version, write_arrays
from thetalab.data.fingerprint import Fingerprint
from thetalab.data.formats.arrays import read_npz
from thetalab.features.steps import stays_sparse
from thetalab.model.encoder import Encoder
from thetalab.model.inputs import raw_features
from thetalab.model.mat import read_mat
from thetalab.network.objective import Network
from thetalab.network.parameters import shapes
from thetalab.tasks.task import Classification

FORMAT_VERSION = 4
BLOCK_CELLS = 1 << 19
SCORED = "scored."


@dataclass(frozen=True, eq=False)
class Model(Encoder):
    """Get one from `load_model`. `parameters` are the keys that it was trained with.

    `networks` holds each network's matrices Θ. They share a shape; their outputs are averaged.
    """

    network: Network
    networks: tuple[tuple[Array, ...], ...] = field(repr=False)
    parameters: dict[str, Any] = field(repr=False)
    scored: "Model | None" = field(default=None, repr=False)
    """If it was refitted on the held-out rows too: the model that its run's scores are of."""
    average: Array | None = field(default=None, repr=False)
    """The mean of its training inputs, from which explanations start."""
    fingerprint: Fingerprint | None = field(default=None, repr=False)
    """The rows that it was trained on. Formats before 4, and the course's weights, have none."""

    @property
    def thetas(self) -> tuple[Array, ...]:
        return self.networks[0]

    @property
    def labels(self) -> Array:
        """The classes as they were given, in the order of the outputs. A regression has none."""
        return np.array(self.task.labels)

    def predict(self, X: ArrayLike) -> Array:
        """A label, or for regression a number, for each raw row."""
        blocks, output = self.blocks(raw_features(X, self.schema)), self.network.output
        return self.task.decode(np.concatenate([self.task.decide(z, output) for z in blocks]))

    def predict_proba(self, X: ArrayLike) -> Array:
        """One column for each of `labels`. Each row sums to 1."""
        if not self.task.labels:
            raise InputError("a regression has no probabilities: use predict")
        blocks = self.blocks(raw_features(X, self.schema))
        return np.concatenate([self.probabilities(z) for z in blocks])

    def has_seen(self, X: Matrix) -> Array:
        """Say for each typed raw row whether it was trained on. Without a fingerprint, none was."""
        if self.fingerprint is None:
            return np.zeros(X.shape[0], bool)
        return self.fingerprint.seen(X, self.schema)

    def probabilities(self, z: Array) -> Array:
        assert isinstance(self.task, Classification)
        return self.task.probabilities(z, self.network.output)

    def blocks(self, X: Matrix) -> Iterator[Array]:
        """The logits for typed raw features, in blocks of rows that take little memory."""
        first, *_, last = self.network.layers
        size = max(1, BLOCK_CELLS // (last if stays_sparse(X, self.steps) else max(first, last)))
        for rows in np.split(np.arange(X.shape[0]), range(size, X.shape[0], size)):
            yield self.logits(self.inputs(X, self.thetas[0].dtype, rows))

    def logits(self, inputs: Matrix) -> Array:
        each = (self.network.values(thetas, inputs) for thetas in self.networks)
        return mean_logits(list(each), self.network.output)

    def save(self, path: str | PathLike[str]) -> None:
        scored = self.scored._arrays() if self.scored else {}
        write_arrays(Path(path), self._arrays() | {SCORED + k: v for k, v in scored.items()})

    def _arrays(self) -> dict[str, Any]:
        arrays: dict[str, Any] = {"format_version": FORMAT_VERSION}
        description = self.store(arrays) | {"parameters": self.parameters}
        description |= {"network": vars(self.network), "networks": len(self.networks)}
        arrays |= {} if self.average is None else {"average": self.average}
        if self.fingerprint:
            arrays |= self.fingerprint.arrays()
        for n, thetas in enumerate(self.networks):
            arrays |= {_name(n, i): np.asfortranarray(theta) for i, theta in enumerate(thetas)}
        return arrays | {"model": json.dumps(description).encode()}


def mean_logits(each: Sequence[Array], output: str) -> Array:
    """The logits that stand for the mean of several networks' outputs.

    The sums are taken of logarithms, so a certain network cannot make a logit infinite.
    """
    z, log_sum = np.array(each), np.logaddexp.reduce
    if len(each) == 1 or output == "linear":
        return np.asarray(z.mean(axis=0))
    if output == "softmax":
        return np.asarray(log_sum(z - log_sum(z, axis=2, keepdims=True)))
    return np.asarray(log_sum(-np.logaddexp(0, -z)) - log_sum(-np.logaddexp(0, z)))


def load_model(path: str | PathLike[str]) -> Model:
    """Read a model.npz, the one in a folder of results, or a .mat of Theta1, Theta2, …."""
    path = Path(path).expanduser()
    path = path / "model.npz" if path.is_dir() else path
    with naming(path):
        if path.suffix.lower() == ".mat":
            schema, task, network, thetas = read_mat(path)
            return Model(schema, (), task, network, (tuple(thetas),), {})
        path.stat()
        arrays = read_npz(path)
        if not {"format_version", "model"} <= set(arrays):
            raise InputError("it is not a thetalab model")
        check_version("it", arrays["format_version"].tolist(), FORMAT_VERSION)
        try:
            return _from_arrays(arrays)
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise InputError(f"the model is damaged ({error!r})") from None


def _name(network: int, layer: int) -> str:
    return f"network{network + 1}.theta{layer + 1}" if network else f"theta{layer + 1}"


def _from_arrays(arrays: dict[str, Array]) -> Model:
    description = json.loads(arrays["model"].item())
    if arrays["format_version"] == 1:
        description = _from_format_1(description, arrays)
    encoder, shape = Encoder.restore(description, arrays), description["network"]
    network = Network(tuple(shape["layers"]), shape["activation"], shape["output"])
    networks = tuple(
        tuple(arrays[_name(n, i)] for i in range(len(network.layers) - 1))
        for n in range(description["networks"])
    )
    ends = encoder.inputs(np.zeros((1, encoder.schema.width)), float).shape[1], encoder.task.units
    found = {(*ends, *(theta.shape for theta in thetas)) for thetas in networks}
    if found != {(network.layers[0], network.layers[-1], *shapes(network.layers))}:
        raise ValueError("its weights have the wrong shapes")
    if not all(t.dtype.kind == "f" and np.isfinite(t).all() for each in networks for t in each):
        raise ValueError("its weights are not finite numbers")
    inner = {k.removeprefix(SCORED): v for k, v in arrays.items() if k.startswith(SCORED)}
    rest = network, networks, description["parameters"], _from_arrays(inner) if inner else None
    kept = arrays.get("average"), Fingerprint.among(arrays)
    return Model(encoder.schema, encoder.steps, encoder.task, *rest, *kept)


def _from_format_1(old: dict[str, Any], arrays: dict[str, Array]) -> dict[str, Any]:
    """It had one network, and its scaling and classes in the schema. The scaling joins `arrays`."""
    schema, before = old["schema"], old["schema"].pop("preprocessing")
    steps = [{"kind": "deskew"} | schema["image"]] if before["deskew"] else []
    if before["scaling"] != "none":
        steps.append({"kind": "scale", "method": before["scaling"]})
        arrays |= {f"step{len(steps)}.{k}": np.array(before[k], float) for k in ("offset", "scale")}
    task = {"kind": "classification", "labels": schema.pop("labels"), "names": schema.pop("names")}
    schema["width"] = len(before["scale"])
    return old | {"steps": steps, "task": task, "network": old, "networks": 1}
