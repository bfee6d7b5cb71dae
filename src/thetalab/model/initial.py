"""`train.initial_weights`: a model file or a .mat, fitted to this run's classes and scaling."""

from pathlib import Path

from thetalab.base.arrays import Array, Matrix
from thetalab.base.errors import InputError, log, naming
from thetalab.base.files import digest
from thetalab.data.formats.readers import read_variables
from thetalab.data.images import COURSE_LAYOUT
from thetalab.features import Step
from thetalab.model.encoder import Encoder
from thetalab.model.mat import COURSE_ORDER, RISING, from_raw, thetas_and_texts, to_raw
from thetalab.model.model import Model, load_model
from thetalab.network.objective import Network
from thetalab.network.parameters import describe, shapes, unroll


def starting_point(path: Path, network: Network, encoder: Encoder) -> Array:
    """The unrolled parameters with which `network` gives the file's answers.

    A refitted model has seen the held-out rows, so training starts from the one that was scored.
    """
    try:
        with naming(path):
            variables = read_variables(path)
        model = load_model(path) if "model" in variables else None
        with naming(path):
            if model:
                return unroll(_from_model(model.scored or model, network, encoder))
            return unroll(_from_matrices(variables, network, encoder))
    except InputError as error:
        raise InputError(f"train.initial_weights: {error}") from None


def _from_model(model: Model, network: Network, encoder: Encoder) -> list[Array]:
    _check_fit(list(model.thetas), model.network.activation, network)
    theirs, ours, names = _scaling(model), _scaling(encoder), model.schema.feature_names
    if (deskews := len(theirs) < len(model.steps)) != (len(ours) < len(encoder.steps)):
        raise InputError(f"it needs data.deskew={str(deskews).lower()}")
    if names and encoder.schema.feature_names not in (None, names):
        raise InputError("its features have other names, or another order, than this data's")
    if len(model.networks) > 1:
        raise InputError("it is an ensemble, and training starts from one network")
    if model.task.kind != encoder.task.kind:
        raise InputError(f"it is for {model.task.kind}, and this data is for {encoder.task.kind}")
    if getattr(model.task, "log", None) != getattr(encoder.task, "log", None):
        raise InputError("it was trained with another data.label_scale")
    if _digest(theirs) == _digest(ours) and model.features == encoder.features:
        theirs = ours = []
    try:
        thetas = from_raw(to_raw(model.thetas, theirs, model.task), ours, encoder.task)
    except InputError:
        raise InputError(
            "its columns were encoded for another training split, so its weights do not carry "
            "over. Use the same data and `data.` keys"
        ) from None
    return _reordered(thetas, model.task.names, encoder)


def _scaling(encoder: Encoder) -> list[Step]:
    return [step for step in encoder.steps if not step.keeps_units]


def _digest(steps: list[Step]) -> str:
    arrays: dict[str, Array] = {}
    plain = [step.store(f"{i}.", arrays) for i, step in enumerate(steps)]
    return digest(plain, {name: array.tobytes() for name, array in arrays.items()})


def _from_matrices(variables: dict[str, Matrix], network: Network, encoder: Encoder) -> list[Array]:
    thetas, texts = thetas_and_texts(variables)
    _check_fit(thetas, texts.get("activation", [network.activation])[0], network)
    if "class_names" in texts or "format_version" in texts:  # `thetalab export` folded scaling in
        thetas = from_raw(thetas, _scaling(encoder), encoder.task)
        return _reordered(thetas, texts.get("class_names", ()), encoder)
    if encoder.schema.image == COURSE_LAYOUT and encoder.task.names == RISING:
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
    order = [names.index(name) for name in encoder.task.names] or slice(None)
    return [*thetas[:-1], thetas[-1][order]]
