"""What MLflow calls to load a logged model. Stored models name this module: it must not move."""

from thetalab.model.model import load_model
from thetalab.model.export import Served


def _load_pyfunc(path: str) -> Served:
    return Served(load_model(path))
