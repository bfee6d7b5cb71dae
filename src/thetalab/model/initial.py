"""`train.initial_weights`: a model file or a .mat, fitted to this run's classes and scaling."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from thetalab.base.arrays import Array, Matrix
from thetalab.base.errors import InputError, naming
from thetalab.base.files import digest
from thetalab.data.images.pixels import COURSE_LAYOUT
from thetalab.data.load import read_variables
from thetalab.features.step import Step
from thetalab.features.steps import from_raw, to_raw
from thetalab.model.encoder import Encoder
from thetalab.model.from_mat import COURSE_ORDER, named_thetas
from thetalab.model.model import Model, load_model
from thetalab.network.architecture import Network
from thetalab.network.parameters import describe, shapes, unroll
from thetalab.tasks.regression import Regression

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Weights:
    """A file's model, or else its variables. `path` is for messages."""

    path: Path
    content: Model | dict[str, Matrix]


def read_weights(path: Path) -> Weights:
    try:
        with naming(path):
            variables = read_variables(path) or {}
        return Weights(path, load_model(path) if "model" in variables else variables)
    except InputError as error:
        raise InputError(f"train.initial_weights: {error}") from None


def starting_point(weights: Weights, network: Network, encoder: Encoder) -> Array:
    """The unrolled parameters with which `network` gives the file's answers."""
    try:
        if isinstance(weights.content, Model):
            return unroll(_from_model(weights.content, network, encoder))
        return unroll(_from_matrices(weights.content, network, encoder))
    except InputError as error:
        raise InputError(f"train.initial_weights: {weights.path}: {error}") from None


def _from_model(model: Model, network: Network, encoder: Encoder) -> list[Array]:
    thetas, names = list(model.thetas), model.schema.feature_names
    _check_fit(thetas, model.network.activation, network)
    theirs, ours = ([step for step in p.steps if not step.keeps_units] for p in (model, encoder))
    deskews = len(theirs) < len(model.steps)
    if deskews != (len(ours) < len(encoder.steps)):
        raise InputError(f"it needs data.deskew={str(deskews).lower()}")
    if names and encoder.schema.feature_names not in (None, names):
        raise InputError("its features have other names, or another order, than this data's")
    if len(model.networks) > 1:
        raise InputError("it is an ensemble, and training starts from one network")
    if model.task.kind != encoder.task.kind:
        raise InputError(f"it is for {model.task.kind}, and this data is for {encoder.task.kind}")
    if _stored(theirs) != _stored(ours) or model.features != encoder.features:
        try:
            thetas[0] = from_raw(to_raw(thetas[0], theirs), ours)
        except InputError:
            raise InputError(
                "its columns were encoded for another training split, so its weights do not carry "
                "over. Use the same data and `data.` keys"
            ) from None
    if isinstance(model.task, Regression) and isinstance(encoder.task, Regression):
        return [*thetas[:-1], encoder.task.from_raw(model.task.to_raw(thetas[-1]))]
    return _reordered(thetas, model.task.names, encoder)


def _stored(steps: list[Step]) -> str:
    arrays: dict[str, Array] = {}
    plain = [step.store(f"{i}.", arrays) for i, step in enumerate(steps)]
    return digest(plain, {name: array.tobytes() for name, array in arrays.items()})


def _from_matrices(variables: dict[str, Matrix], network: Network, encoder: Encoder) -> list[Array]:
    named = {name.lower(): value for name, value in variables.items()}
    if not (thetas := named_thetas(named)):
        raise InputError("it is neither a model file nor a .mat with Theta1, Theta2, …")
    _check_fit(thetas, str(np.ravel(named.get("activation", network.activation))[0]), network)
    if "class_names" in named or "format_version" in named:  # `thetalab export` folded scaling in
        thetas[0] = from_raw(thetas[0], [step for step in encoder.steps if not step.keeps_units])
        names = tuple(np.char.strip(named.get("class_names", np.array([], str))).tolist())
        if isinstance(encoder.task, Regression) and not names:
            return [*thetas[:-1], encoder.task.from_raw(thetas[-1])]
        return _reordered(thetas, names, encoder)
    if encoder.schema.image == COURSE_LAYOUT and encoder.task.names == tuple(sorted(COURSE_ORDER)):
        log.info("Note: the initial weights' outputs are taken in the course's order, 1 to 9, 0")
        return _reordered(thetas, COURSE_ORDER, encoder)
    return thetas


def _check_fit(thetas: list[Array], activation: str, network: Network) -> None:
    found, wanted = [theta.shape for theta in thetas], shapes(network.layers)
    if found != wanted:
        have, need = (", ".join(f"{r} × {c}" for r, c in each) for each in (found, wanted))
        raise InputError(
            f"its matrices have the shapes {have}, but a {describe(network.layers)} network "
            f"needs {need}. Check model.hidden and the data"
        )
    if len(thetas) > 1 and activation != network.activation:
        raise InputError(f"it needs model.activation={activation}")


def _reordered(thetas: list[Array], names: tuple[str, ...], encoder: Encoder) -> list[Array]:
    if set(names) != set(encoder.task.names):
        raise InputError(f"its classes, {', '.join(names[:20])}, are not this data's")
    return [*thetas[:-1], thetas[-1][[names.index(name) for name in encoder.task.names]]]
