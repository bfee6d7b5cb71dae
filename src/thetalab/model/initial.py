"""`train.initial_weights`: a model file or a .mat, adapted to this run's classes and scaling."""

from pathlib import Path

from thetalab.base.arrays import Array, Matrix
from thetalab.base.digests import digest
from thetalab.base.errors import InputError, listed, log, naming
from thetalab.data.fingerprint import UNRECORDED, Fingerprint
from thetalab.data.formats.readers import read_variables
from thetalab.data.images import COURSE_LAYOUT
from thetalab.features import Step
from thetalab.model.encoder import Encoder
from thetalab.model.mat import COURSE_ORDER, RISING, from_raw, thetas_and_texts, to_raw
from thetalab.model.model import Model, load_model
from thetalab.network.objective import Network
from thetalab.network.parameters import describe, shapes, unroll


def starting_point(path: Path, network: Network, encoder: Encoder) -> tuple[Array, Fingerprint]:
    """Give the parameters with which `network` answers as the file does, and the rows behind them.

    A refitted model has seen its held-out rows, so training starts from the one that was scored.
    """
    try:
        with naming(path):
            variables = read_variables(path)
            if "model" not in variables:
                thetas = _from_matrices(variables, network, encoder)
                return unroll(thetas), Fingerprint.among(variables) or UNRECORDED
        saved = load_model(path)
        model = saved.scored or saved
        with naming(path):
            return unroll(_from_model(model, network, encoder)), model.fingerprint or UNRECORDED
    except InputError as error:
        raise InputError(f"train.initial_weights: {error}") from None


def _from_model(model: Model, network: Network, encoder: Encoder) -> list[Array]:
    """Take a model's matrices, and move them from its scaling to this run's."""
    _check_network(list(model.thetas), model.network.activation, network)
    _check_data(model, encoder)
    theirs = _scaling(model)
    ours = _scaling(encoder)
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


def _check_data(model: Model, encoder: Encoder) -> None:
    """Refuse a model that was trained on another kind of data."""
    deskews = any(step.only_moves_pixels for step in model.steps)
    if deskews != any(step.only_moves_pixels for step in encoder.steps):
        raise InputError(f"it needs data.deskew={str(deskews).lower()}")
    names = model.schema.feature_names
    if names and encoder.schema.feature_names not in (None, names):
        raise InputError("its features have other names, or another order, than this data's")
    if len(model.networks) > 1:
        raise InputError("it is an ensemble, and training starts from one network")
    if model.task.kind != encoder.task.kind:
        raise InputError(f"it is for {model.task.kind}, and this data is for {encoder.task.kind}")
    if getattr(model.task, "log", None) != getattr(encoder.task, "log", None):
        raise InputError("it was trained with another data.label_scale")


def _scaling(encoder: Encoder) -> list[Step]:
    """List the steps that change the features' units, which is all but deskewing."""
    return [step for step in encoder.steps if not step.only_moves_pixels]


def _digest(steps: list[Step]) -> str:
    arrays: dict[str, Array] = {}
    plain = [step.store(f"{i}.", arrays) for i, step in enumerate(steps)]
    return digest(plain, {name: array.tobytes() for name, array in arrays.items()})


def _from_matrices(variables: dict[str, Matrix], network: Network, encoder: Encoder) -> list[Array]:
    """Take the matrices of a .mat: an export, the course's, or a student's own."""
    thetas, texts = thetas_and_texts(variables)
    _check_network(thetas, texts.get("activation", [network.activation])[0], network)
    if "class_names" in texts or "format_version" in texts:  # `thetalab export` folded scaling in
        thetas = from_raw(thetas, _scaling(encoder), encoder.task)
        return _reordered(thetas, texts.get("class_names", ()), encoder)
    if encoder.schema.image == COURSE_LAYOUT and encoder.task.names == RISING:
        log.info("Note: the initial weights' outputs are taken in the course's order, 1 to 9, 0")
        return _reordered(thetas, COURSE_ORDER, encoder)
    return thetas


def _check_network(thetas: list[Array], activation: str, network: Network) -> None:
    """Refuse matrices that belong to another network than this run's."""
    found = [theta.shape for theta in thetas]
    wanted = shapes(network.layers)
    if found != wanted:
        have, need = (", ".join(f"{r} × {c}" for r, c in each) for each in (found, wanted))
        raise InputError(
            f"its matrices have the shapes {have}, but a {describe(network.layers)} network "
            f"needs {need}. Check model.hidden and the data"
        )
    if len(thetas) > 1 and activation != network.activation:
        raise InputError(f"it needs model.activation={activation}")


def _reordered(thetas: list[Array], names: tuple[str, ...], encoder: Encoder) -> list[Array]:
    """Put the outputs, which stand for `names`, in the order of this run's classes."""
    if set(names) != set(encoder.task.names):
        raise InputError(f"its classes, {listed(names, 20)}, are not this data's")
    order = [names.index(name) for name in encoder.task.names] or slice(None)
    return [*thetas[:-1], thetas[-1][order]]
