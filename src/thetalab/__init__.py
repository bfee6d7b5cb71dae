"""The neural network of Andrew Ng's Machine Learning course.

The names below are the public interface; the modules that hold them are private.
Each loads on first use, so importing thetalab is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from thetalab.base.errors import InputError as InputError
    from thetalab.cli.scores import print_scores as print_scores
    from thetalab.cli.stage import stage as stage
    from thetalab.cli.sweep import print_leaderboard as print_leaderboard
    from thetalab.data.dataset import Dataset as Dataset
    from thetalab.data.load import load_dataset as load_dataset
    from thetalab.estimators import NeuralNetClassifier as NeuralNetClassifier
    from thetalab.estimators import NeuralNetRegressor as NeuralNetRegressor
    from thetalab.estimators import OneVsAllClassifier as OneVsAllClassifier
    from thetalab.evaluation.evaluate import evaluate as evaluate
    from thetalab.figures.public import plot_confusion as plot_confusion
    from thetalab.figures.public import plot_cost as plot_cost
    from thetalab.figures.public import plot_digits as plot_digits
    from thetalab.figures.public import plot_hidden_layer as plot_hidden_layer
    from thetalab.model.model import Model as Model
    from thetalab.network.activations import register_activation as register_activation
    from thetalab.network.activations import sigmoid as sigmoid
    from thetalab.network.activations import sigmoid_gradient as sigmoid_gradient
    from thetalab.network.gradcheck import check_gradient as check_gradient
    from thetalab.network.objective import Objective as Objective
    from thetalab.network.parameters import roll as roll
    from thetalab.network.parameters import unroll as unroll
    from thetalab.pipeline.dvcfile import own_metrics as own_metrics
    from thetalab.pipeline.tune import tune as tune
    from thetalab.runs.addresses import load_model as load_model
    from thetalab.runs.fitted import load_fitted as load_fitted
    from thetalab.runs.gradcheck import gradcheck as gradcheck
    from thetalab.runs.prepared import load_prepared as load_prepared
    from thetalab.runs.prepared import prepare as prepare
    from thetalab.runs.training import fit as fit
    from thetalab.stages.track import track as track
    from thetalab.tasks.own_metrics import register_metric as register_metric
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
    "evaluate": "evaluation.evaluate",
    "fit": "runs.training",
    "gradcheck": "runs.gradcheck",
    "load_dataset": "data.load",
    "load_fitted": "runs.fitted",
    "load_model": "runs.addresses",
    "load_prepared": "runs.prepared",
    "own_metrics": "pipeline.dvcfile",
    "plot_confusion": "figures.public",
    "plot_cost": "figures.public",
    "plot_digits": "figures.public",
    "plot_hidden_layer": "figures.public",
    "prepare": "runs.prepared",
    "print_leaderboard": "cli.sweep",
    "print_scores": "cli.scores",
    "register_activation": "network.activations",
    "register_metric": "tasks.own_metrics",
    "register_optimizer": "training.optimizers",
    "roll": "network.parameters",
    "sigmoid": "network.activations",
    "sigmoid_gradient": "network.activations",
    "stage": "cli.stage",
    "track": "stages.track",
    "train": "training.train",
    "tune": "pipeline.tune",
    "unroll": "network.parameters",
}
__all__ = list(_HOMES)
__version__ = "0.10.0"


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        hint = ". Run `thetalab init . --upgrade`" if name == "run_stage" else ""
        raise AttributeError(f"module 'thetalab' has no attribute {name!r}{hint}")
    return getattr(import_module(f"thetalab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
