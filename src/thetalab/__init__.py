"""The neural network of Andrew Ng's Machine Learning course.

The names below are the public interface; the modules that hold them are private.
Each loads on first use, so importing thetalab is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from thetalab.data.dataset import Dataset as Dataset
    from thetalab.data.loading import load_dataset as load_dataset
    from thetalab.errors import InputError as InputError
    from thetalab.estimators import NeuralNetClassifier as NeuralNetClassifier
    from thetalab.estimators import OneVsAllClassifier as OneVsAllClassifier
    from thetalab.model import Model as Model
    from thetalab.model import load_model as load_model
    from thetalab.network.activations import sigmoid as sigmoid
    from thetalab.network.activations import sigmoid_gradient as sigmoid_gradient
    from thetalab.network.gradcheck import check_gradient as check_gradient
    from thetalab.network.objective import Objective as Objective
    from thetalab.network.parameters import roll as roll
    from thetalab.network.parameters import unroll as unroll
    from thetalab.training import train as train

_HOMES = {
    "Dataset": "data.dataset",
    "InputError": "errors",
    "Model": "model",
    "NeuralNetClassifier": "estimators",
    "Objective": "network.objective",
    "OneVsAllClassifier": "estimators",
    "check_gradient": "network.gradcheck",
    "load_dataset": "data.loading",
    "load_model": "model",
    "roll": "network.parameters",
    "sigmoid": "network.activations",
    "sigmoid_gradient": "network.activations",
    "train": "training",
    "unroll": "network.parameters",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'thetalab' has no attribute {name!r}")
    return getattr(import_module(f"thetalab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
