"""A trained model: prediction from raw features, and its file."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import Array, Matrix
from thetalab.base.errors import InputError, naming
from thetalab.base.files import check_version, write_arrays
from thetalab.base.plugins import FILE, PluginError
from thetalab.data.fingerprint import Fingerprint
from thetalab.data.formats.arrays import read_npz
from thetalab.data.formats.readers import read_variables
from thetalab.features.steps import stays_sparse
from thetalab.model.encoder import Encoder
from thetalab.model.inputs import raw_features
from thetalab.model.mat import read_mat
from thetalab.network.activations import ACTIVATIONS
from thetalab.network.examples import Examples
from thetalab.network.objective import Network
from thetalab.tasks.metrics import Answers

FORMAT_VERSION = 4
BLOCK_CELLS = 1 << 19  # of the widest matrix, in one block of rows
SCORED = "scored."  # begins the names of the scored model's arrays


@dataclass(frozen=True, eq=False)
class Model(Encoder):
    """A trained model, with all that it needs to answer raw rows. Get one from `load_model`.

    Its methods are `predict`, `predict_proba` and `save`.

    Attributes:
        labels: The classes, in the order of the outputs. A regression has none.
        thetas: The weight matrices of its first network, which is usually the only one.
        networks: The weight matrices of each network of an ensemble.
        parameters: The `model.` and `train.` keys that it was trained with.

    Example:
        >>> from scipy.io import savemat
        >>> savemat("sign.mat", {"Theta1": np.array([[0, -1], [0, 1]])})
        >>> model = tl.load_model("sign.mat")
        >>> model.labels, model.predict_proba([[0]])
        (array([1, 2]), array([[0.5, 0.5]]))
    """

    network: Network
    networks: tuple[tuple[Array, ...], ...] = field(repr=False)
    """The matrices Θ of each network in the ensemble. The networks' outputs are averaged."""
    parameters: dict[str, Any] = field(repr=False)
    """The `model.` and `train.` keys that it was trained with."""
    scored: "Model | None" = field(default=None, repr=False)
    """If it was refitted on the held-out rows too: the model that its run's scores are of."""
    average: Array | None = field(default=None, repr=False)
    """The mean of its training inputs, from which explanations start."""
    fingerprint: Fingerprint | None = field(default=None, repr=False)
    """The rows that it was trained on. Formats before 4, and the course's weights, have none."""

    @property
    def thetas(self) -> tuple[Array, ...]:
        """The matrices Θ of its first network, which is usually the only one."""
        return self.networks[0]

    @property
    def dtype(self) -> np.dtype[Any]:
        """The precision that it computes in."""
        return self.thetas[0].dtype

    @property
    def labels(self) -> Array:
        """The classes as they were given, in the order of the outputs. A regression has none."""
        return np.array(self.task.labels)

    def predict(self, X: Any, force: bool = False) -> Array:
        """Predict a label for each row or, for a regression, a number.

        The rows are checked as `thetalab predict` checks a file. Warnings go to the logger
        `thetalab`.

        Args:
            X: Raw rows: a DataFrame, one row as a dictionary, or a dense or sparse matrix.
                A model of images also takes a picture, or a list of pictures. A picture is a
                path, a file's bytes, a PIL image, or an array of any size with any channels last.
            force: Answer even if a column lies far outside its training range.

        Raises:
            InputError: The rows cannot be read, or a column lies far outside its training range.
        """
        blocks = self.blocks(raw_features(X, self.schema, force))
        return self.task.decode(np.concatenate([self.decide(z) for _, z in blocks]))

    def predict_proba(self, X: Any, force: bool = False) -> Array:
        """Predict the probability of each class. The arguments are those of `predict`.

        Returns:
            A matrix with one column for each of `labels`. Each row sums to 1.
        """
        if not self.task.labels:
            raise InputError("a regression has no probabilities: use predict")
        blocks = self.blocks(raw_features(X, self.schema, force))
        return np.concatenate([self.probabilities(z) for _, z in blocks])

    def has_seen(self, X: Matrix) -> Array:
        """Say for each row of parsed features whether its fingerprint records that row."""
        if self.fingerprint is None:
            return np.zeros(X.shape[0], bool)
        return self.fingerprint.seen(X, self.schema)

    def answers(self, examples: Examples) -> Answers:
        """Set the model's answers beside the examples' labels, which is what a metric takes."""
        z = self.logits(examples.X).astype(float)
        with np.errstate(all="ignore"):
            costs = self.network.costs(z, examples.Y) * relative_weights(examples)
        return Answers(
            actual=examples.labels() if self.task.labels else self.decide(examples.Y),
            predicted=self.decide(z),
            probabilities=self.probabilities(z),
            positive=self.task.positive,
            costs=costs,
            units=np.arange(len(z)),
            labels=self.labels,
        )

    def decide(self, z: Array) -> Array:
        """Turn logits into encoded answers: the classes' output units, or the quantities."""
        return self.task.decide(z, self.network.output)

    def probabilities(self, z: Array) -> Array:
        """Turn logits into the classes' probabilities."""
        return self.task.probabilities(z, self.network.output)

    def blocks(self, X: Matrix) -> Iterator[tuple[Array, Array]]:
        """Go through parsed features in blocks that take little memory: their rows, and logits."""
        layers = self.network.layers
        width = max(layers[1:] if stays_sparse(X, self.steps) else layers)
        size = max(1, BLOCK_CELLS // width)
        for rows in np.split(np.arange(X.shape[0]), range(size, X.shape[0], size)):
            yield rows, self.logits(self.inputs(X, self.dtype, rows))

    def logits(self, inputs: Matrix) -> Array:
        """Compute the ensemble's logits for inputs that have been preprocessed."""
        each = [self.network.values(thetas, inputs) for thetas in self.networks]
        return mean_logits(each, self.network.output)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a .npz file, which `load_model` reads. It holds no pickle."""
        arrays = self._arrays()
        if self.scored:
            arrays |= {SCORED + name: array for name, array in self.scored._arrays().items()}
        write_arrays(Path(path), arrays)

    def _arrays(self) -> dict[str, Any]:
        arrays: dict[str, Any] = {"format_version": FORMAT_VERSION}
        description = self.store(arrays) | {
            "parameters": self.parameters,
            "network": vars(self.network),
            "activation_values": _activation_values(self.network.activation),
            "networks": len(self.networks),
        }
        if self.average is not None:
            arrays["average"] = self.average
        if self.fingerprint:
            arrays |= self.fingerprint.arrays()
        for member, thetas in enumerate(self.networks):
            for layer, theta in enumerate(thetas):
                arrays[_name(member, layer)] = np.asfortranarray(theta)
        return arrays | {"model": json.dumps(description).encode()}


def relative_weights(examples: Examples) -> Array:
    """Give the examples' weights, scaled to average 1. Without weights, each is 1."""
    if examples.weights is None or not examples.weights.any():
        return np.ones(len(examples.Y))
    return np.asarray(examples.weights / examples.weights.mean())


def mean_logits(each: Sequence[Array], output: str) -> Array:
    """Find the logits that stand for the mean of several networks' outputs.

    The sums are taken of logarithms, so a network that is certain cannot make a logit infinite.
    """
    z = np.array(each)
    if len(each) == 1 or output == "linear":
        return np.asarray(z.mean(axis=0))
    log_sum = np.logaddexp.reduce
    if output == "softmax":
        return np.asarray(log_sum(z - log_sum(z, axis=2, keepdims=True)))
    return np.asarray(log_sum(-np.logaddexp(0, -z)) - log_sum(-np.logaddexp(0, z)))


def load_model(path: str | PathLike[str]) -> Model:
    """Read a model.npz of any release, or a .mat of Theta1, Theta2, …."""
    path = Path(path)
    with naming(path):
        if path.suffix.lower() == ".mat":
            variables = read_variables(path)
            schema, task, network, thetas = read_mat(path, variables)
            seen = Fingerprint.among(variables)
            return Model(schema, (), task, network, (tuple(thetas),), {}, fingerprint=seen)
        path.stat()  # so that a missing file is reported as missing, and not as damaged
        arrays = read_npz(path)
        if not {"format_version", "model"} <= set(arrays):
            raise InputError("it is not a thetalab model")
        check_version("it", arrays["format_version"].tolist(), FORMAT_VERSION)
        try:
            return _from_arrays(arrays)
        except PluginError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise InputError(f"the model is damaged ({error!r})") from None


def _name(member: int, layer: int) -> str:
    """Name a stored matrix. Those of the first network have no prefix."""
    return f"network{member + 1}.theta{layer + 1}" if member else f"theta{layer + 1}"


def _from_arrays(arrays: dict[str, Array]) -> Model:
    """Rebuild a stored model. The fields that formats 3 and 4 added all have defaults."""
    description = json.loads(arrays["model"].item())
    if arrays["format_version"] == 1:
        description = _from_format_1(description, arrays)
    encoder = Encoder.restore(description, arrays)
    shape = description["network"]
    _check_activation(shape["activation"], description.get("activation_values"))
    network = Network(tuple(shape["layers"]), shape["activation"], shape["output"])
    networks = tuple(
        tuple(arrays[_name(member, layer)] for layer in range(len(network.layers) - 1))
        for member in range(description["networks"])
    )
    scored = {k.removeprefix(SCORED): v for k, v in arrays.items() if k.startswith(SCORED)}
    model = Model(
        **vars(encoder),
        network=network,
        networks=networks,
        parameters=description["parameters"],
        scored=_from_arrays(scored) if scored else None,
        average=arrays.get("average"),
        fingerprint=Fingerprint.among(arrays),
    )
    try:  # weights that do not fit the description fail on any row
        _, z = next(model.blocks(np.zeros((1, model.schema.width))))
        z.reshape(model.task.units)
    except ValueError:
        raise ValueError("its weights have the wrong shapes, or are not finite") from None
    return model


def _activation_values(name: str) -> list[float]:
    """Evaluate an activation at a few points, by which a stored model recognises it again."""
    return list(ACTIVATIONS[name].apply(np.linspace(-7, 7, 12)))


def _check_activation(name: str, values: list[float] | None) -> None:
    """Refuse a model whose activation is not registered, or is now another function."""
    if name not in ACTIVATIONS:
        raise PluginError(
            f"it needs the activation {name!r}, which is not registered here. Use it in the "
            f"project whose {FILE} defines that, or first call thetalab.register_activation"
        )
    if values and not np.allclose(values, _activation_values(name)):
        raise PluginError(
            f"the activation {name!r} has changed since this model was trained. Restore its "
            f"definition in {FILE}, or train the model again"
        )


def _from_format_1(old: dict[str, Any], arrays: dict[str, Array]) -> dict[str, Any]:
    """Translate the description of a model of format 1, and add its scaling to `arrays`.

    It had one network, and kept its scaling and its classes in the schema.
    """
    schema = old["schema"]
    before = schema.pop("preprocessing")
    steps = [{"kind": "deskew"} | schema["image"]] if before["deskew"] else []
    if before["scaling"] != "none":
        steps.append({"kind": "scale", "method": before["scaling"]})
        arrays |= {f"step{len(steps)}.{k}": np.array(before[k], float) for k in ("offset", "scale")}
    task = {"kind": "classification", "labels": schema.pop("labels"), "names": schema.pop("names")}
    schema["width"] = len(before["scale"])
    return old | {"steps": steps, "task": task, "network": old, "networks": 1}
