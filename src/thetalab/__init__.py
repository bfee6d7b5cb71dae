"""The neural network of Andrew Ng's Machine Learning course.

The names below are the public interface; the modules that hold them are private.
Each loads on first use, so importing thetalab is instant.
"""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from thetalab.base.errors import InputError as InputError
    from thetalab.data.dataset import Dataset as Dataset
    from thetalab.data.load import load_dataset as load_dataset
    from thetalab.estimators import NeuralNetClassifier as NeuralNetClassifier
    from thetalab.estimators import NeuralNetRegressor as NeuralNetRegressor
    from thetalab.estimators import OneVsAllClassifier as OneVsAllClassifier
    from thetalab.figures.public import plot_confusion as plot_confusion
    from thetalab.figures.public import plot_cost as plot_cost
    from thetalab.figures.public import plot_digits as plot_digits
    from thetalab.figures.public import plot_hidden_layer as plot_hidden_layer
    from thetalab.model.model import Model as Model
    from thetalab.model.model import load_model as load_model
    from thetalab.network.activations import register_activation as register_activation
    from thetalab.network.activations import sigmoid as sigmoid
    from thetalab.network.activations import sigmoid_gradient as sigmoid_gradient
    from thetalab.network.gradcheck import check_gradient as check_gradient
    from thetalab.network.objective import Objective as Objective
    from thetalab.network.parameters import roll as roll
    from thetalab.network.parameters import unroll as unroll
    from thetalab.training.optimizers import register_optimizer as register_optimizer
    from thetalab.training.train import train as train

_HOMES = {
    "Dataset": "data.dataset",
    "InputError": "base.errors",
    "Model": "model.model",
    "NeuralNetClassifier": "estimators",
    "NeuralNetRegressor": "estimators",
    "Objective": "network.objective",
    "OneVsAllClassifier": "estimators",
    "check_gradient": "network.gradcheck",
    "load_dataset": "data.load",
    "load_model": "model.model",
    "plot_confusion": "figures.public",
    "plot_cost": "figures.public",
    "plot_digits": "figures.public",
    "plot_hidden_layer": "figures.public",
    "register_activation": "network.activations",
    "register_optimizer": "training.optimizers",
    "roll": "network.parameters",
    "sigmoid": "network.activations",
    "sigmoid_gradient": "network.activations",
    "train": "training.train",
    "unroll": "network.parameters",
}
__all__ = [*_HOMES, "run_stage"]
__version__ = "0.9.0"


def run_stage(name: str) -> None:
    """Run one of DVC's stages on the params.yaml and results/ of the working folder.

    If that folder has thetalab's source, as a queued experiment's copy does, that source runs.
    """
    own = Path("src/thetalab/__init__.py")
    if own.exists() and not own.samefile(__file__):
        path = os.pathsep.join([str(own.resolve().parents[1]), *sys.path])
        command = [sys.executable, "-c", f"import thetalab; thetalab.run_stage({name!r})"]
        if status := subprocess.call(command, env=os.environ | {"PYTHONPATH": path}):
            sys.exit(status)
    else:
        import_module("thetalab.cli.main").stage(name)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'thetalab' has no attribute {name!r}")
    return getattr(import_module(f"thetalab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
