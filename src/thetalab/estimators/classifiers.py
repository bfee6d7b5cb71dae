"""The classifiers' arguments. docs/library.md lists them, and the attributes that fitting sets."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from thetalab.estimators.base import Classifier
from thetalab.network.parameters import Array
from thetalab.training import Callback


class NeuralNetClassifier(Classifier):
    """The course's neural network. `hidden` is a size or several, and `l2` is the course's λ.

    Scale the features first. Without a `dtype`, it computes in float32 if X is float32.
    """

    hidden: int | Sequence[int]
    activation: str

    def __init__(
        self,
        hidden: int | Sequence[int] = (25,),
        l2: float = 1.0,
        max_iter: int = 50,
        optimizer: str = "lbfgs",
        random_state: Any = None,
        *,
        activation: str = "sigmoid",
        output: str = "sigmoid",
        epsilon: float | str | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        tol: float = 0.0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        patience: int = 10,
        learning_rate: float | None = None,
        schedule: str = "constant",
        decay: float = 0.9,
        batch_size: int | str = 200,
        momentum: float = 0.9,
        nesterov: bool = False,
        beta2: float = 0.999,
        dtype: str | None = None,
        warm_start: bool = False,
        callback: Callback | None = None,
    ) -> None:
        _store(self, locals())

    def hidden_activations(self, X: ArrayLike) -> list[Array]:
        """An m × s matrix for each hidden layer."""
        check_is_fitted(self)
        return [self._values(X, layer) for layer in range(1, len(self.thetas_))]

    def _architecture(self) -> tuple[tuple[int, ...], str]:
        return tuple(np.ravel(self.hidden).tolist()), self.activation


class OneVsAllClassifier(Classifier):
    """One regularised logistic regression for each class: the network with no hidden layer."""

    def __init__(
        self,
        l2: float = 0.1,
        max_iter: int = 50,
        optimizer: str = "lbfgs",
        random_state: Any = None,
        *,
        output: str = "sigmoid",
        class_weight: Mapping[Any, float] | str | None = None,
        tol: float = 0.0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        patience: int = 10,
        learning_rate: float | None = None,
        schedule: str = "constant",
        decay: float = 0.9,
        batch_size: int | str = 200,
        momentum: float = 0.9,
        nesterov: bool = False,
        beta2: float = 0.999,
        dtype: str | None = None,
        warm_start: bool = False,
        callback: Callback | None = None,
    ) -> None:
        _store(self, locals())


def _store(estimator: Classifier, arguments: dict[str, Any]) -> None:
    """scikit-learn wants each argument kept, untouched, as an attribute of the same name."""
    for name in arguments.keys() - {"self"}:
        setattr(estimator, name, arguments[name])
