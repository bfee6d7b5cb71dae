"""scikit-learn estimators: thin wrappers of the training that the pipeline runs."""

import zlib
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Integral
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.model_selection import train_test_split
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from thetalab.base.arrays import Array, Matrix, dense, is_sparse
from thetalab.base.errors import InputError
from thetalab.model.model import mean_logits
from thetalab.network.activations import sigmoid
from thetalab.network.examples import Examples, as_weights, class_factors
from thetalab.network.objective import Network
from thetalab.network.parameters import roll, unroll
from thetalab.tasks.targets import Classes, Numbers, both_classes
from thetalab.tasks.task import shares
from thetalab.training.optimizers import warn_of_idle_keys
from thetalab.training.options import TrainOptions, train_options
from thetalab.training.train import Callback, Training, TrainResult

ACCEPTED = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}
WHOLE_RUN = ("averaging", "directions", "gates", "linear_path")
MOMENTUM = ("velocity", "squares", "steps", "passes")  # what partial_fit carries on with


@dataclass(repr=False, eq=False, kw_only=True)
class Estimator(BaseEstimator):  # type: ignore[misc]
    tol: float = TrainOptions.tol
    early_stopping: bool = TrainOptions.early_stopping
    validation_fraction: float = 0.1
    patience: int = TrainOptions.patience
    learning_rate: float | None = TrainOptions.learning_rate
    schedule: str = TrainOptions.schedule
    schedule_length: int | None = TrainOptions.schedule_length
    decay: float = TrainOptions.decay
    batch_size: int | str = TrainOptions.batch_size
    momentum: float = TrainOptions.momentum
    nesterov: bool = TrainOptions.nesterov
    beta2: float = TrainOptions.beta2
    weight_decay: float = TrainOptions.weight_decay
    averaging: float = TrainOptions.averaging
    input_dropout: float = TrainOptions.input_dropout
    directions: int | None = TrainOptions.directions
    gates: float = TrainOptions.gates
    members: int = TrainOptions.members
    holdout: float = TrainOptions.holdout
    dtype: str | None = None
    warm_start: bool = False
    callback: Callback | None = None

    _others = cast(Sequence[list[Array]], ())  # an ensemble's further networks
    _kind = cast(Any, Numbers)  # what encodes y as Y, and decodes the outputs

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Train. `X_val` and `y_val` give the validation curve, and serve early stopping."""
        warm = self.warm_start and self.__sklearn_is_fitted__()
        y, targets, examples = self._examples(X, y, sample_weight, self._targets if warm else None)
        warn_of_idle_keys(settings := self._settings(examples.X))
        whole, validation = examples.X, None
        if (X_val is None) != (y_val is None):
            raise InputError("X_val and y_val go together")
        if X_val is not None:
            *_, validation = self._examples(X_val, y_val, sample_weight_val, targets)
        elif settings.early_stopping and not settings.holdout:
            examples, validation = self._hold_out(examples, y, settings.seed)
        training = self._training(targets, examples, validation, settings, warm)
        self._share(whole, warm=False)
        return self._keep(training, training.run(settings.max_iter, self.callback), warm)

    def _one_pass(self, X: Any, y: Any, sample_weight: Any, targets: Any) -> Self:
        warm = self.__sklearn_is_fitted__()
        _, targets, examples = self._examples(
            X, y, sample_weight, self._targets if warm else targets
        )
        settings = self._settings(examples.X)
        if settings.early_stopping or getattr(self, "class_weight", None) == "balanced":
            raise InputError(
                'early_stopping and class_weight="balanced" need all the data: use fit'
            )
        if settings.schedule == "cosine" or any(getattr(settings, key) for key in WHOLE_RUN):
            raise InputError(f"a cosine schedule, {', '.join(WHOLE_RUN)} need a whole run: use fit")
        # A line search would fit each batch and undo the last, so Adam stands in for it.
        optimizer = "sgd" if settings.optimizer == "sgd" else "adam"
        settings = settings.but(optimizer=optimizer, l2=settings.l2 * self._share(examples.X, warm))
        training = self._training(targets, examples, None, settings, warm)
        if warm:
            training.restore(training.state() | self._momentum)
        return self._keep(training, training.run(1), warm)

    def predict(self, X: ArrayLike) -> Array:
        z = self._values(X)
        return np.asarray(self._targets.decode(z))

    @property
    def networks_(self) -> list[list[Array]]:
        """Each network's matrices Θ. `thetas_` is the first."""
        return [self.thetas_, *self._others]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "thetas_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _values(self, X: Any, layer: int = -1) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **ACCEPTED)
        dtype = np.result_type(X.dtype, self.thetas_[0])
        each = [
            self._network.values([np.asarray(theta, dtype) for theta in thetas], X, layer)
            for thetas in (self.networks_ if layer == -1 else [self.thetas_])
        ]
        return mean_logits(each, self._network.output)

    def _examples(self, X: Any, y: Any, weights: Any, targets: Any) -> tuple[Array, Any, Examples]:
        """With the checked y and its targets. Without `targets`, these rows decide them."""
        is_first = targets is None or not hasattr(self, "n_features_in_")
        X, y = validate_data(self, X, y, reset=is_first, multi_output=True, **ACCEPTED)
        y = self._kind.as_y(dense(y, "y"))
        weights = None if weights is None else as_weights(weights, len(y))
        targets = targets or self._kind(y, weights, self.output)
        return y, targets, Examples.of(X, targets.encode(y), weights, output=self.output)

    def _settings(self, X: Matrix) -> TrainOptions:
        names = {field.name for field in fields(TrainOptions)}
        options = {name: value for name, value in self.get_params().items() if name in names}
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        return train_options(**options | {"dtype": self.dtype or X.dtype, "seed": seed})

    def _share(self, X: Any, warm: bool) -> float:
        """These rows' share of those seen so far, and so of the penalty. A repeat adds none."""
        checksum, m = 0, int(X.shape[0])
        for part in (X.data, X.indices, X.indptr) if is_sparse(X) else (X,):
            checksum = zlib.crc32(np.ascontiguousarray(part).data, checksum)
        rows, last = self._seen if warm else (0, None)
        self._seen: tuple[int, int] = (rows + m * (checksum != last), checksum)
        return m / self._seen[0]

    def _hold_out(self, examples: Examples, y: Array, seed: int) -> list[Examples]:
        strata = y if y.ndim == 1 and is_classifier(self) else None
        how = {"test_size": self.validation_fraction, "random_state": seed % 2**32}
        parts = train_test_split(np.arange(len(y)), stratify=strata, **how)
        return [examples.take(rows) for rows in parts]

    def _training(
        self, targets: Any, examples: Examples, validation: Any, settings: TrainOptions, warm: bool
    ) -> Training:
        hidden = np.ravel(getattr(self, "hidden", ())).tolist()
        layers = (self.n_features_in_, *hidden, targets.units)
        network = Network(layers, getattr(self, "activation", "sigmoid"), self.output)
        if warm and network != self._network:
            raise InputError("the network's shape or activations have changed since the last fit")
        if is_classifier(self):
            factors = class_factors(examples, targets.class_weight(self.class_weight))
            examples = examples.reweighted(factors)
            validation = validation and validation.reweighted(factors)
        initial = np.squeeze([unroll(thetas) for thetas in self.networks_]) if warm else None
        training = Training(network, examples, validation, settings, initial)
        self._targets: Any = targets
        self._network: Network = network
        return training

    def _keep(self, training: Training, result: TrainResult, warm: bool) -> Self:
        first, *self._others = (roll(flat, self._network.layers) for flat in result.members)
        self.thetas_: list[Array] = first
        self.cost_, self.stop_reason_ = result.cost, result.stop_reason
        self.n_iter_, self.best_iteration_ = len(result.costs), result.best_iteration
        if not warm:
            self.cost_curve_: list[float] = []
            self.validation_curve_: list[float] = []
        self.cost_curve_ += result.costs.tolist()
        self.validation_curve_ += result.validation_costs.tolist()
        state = training.state().items()
        self._momentum: dict[str, Any] = {k: v for k, v in state if k.endswith(MOMENTUM)}
        return self


@dataclass(repr=False, eq=False)
class HiddenLayers(Estimator):
    hidden: int | Sequence[int] = (25,)
    l2: float = TrainOptions.l2
    max_iter: int = TrainOptions.max_iter
    optimizer: str = "lbfgs"
    random_state: Any = None
    _: KW_ONLY
    activation: str = "sigmoid"
    epsilon: float | str | None = TrainOptions.epsilon
    dropout: float = TrainOptions.dropout

    def hidden_activations(self, X: ArrayLike) -> list[Array]:
        """An m × s matrix for each hidden layer; of an ensemble, the first network's."""
        check_is_fitted(self)
        return [self._values(X, layer) for layer in range(1, len(self.thetas_))]


@dataclass(repr=False, eq=False, kw_only=True)
class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    output: str = "sigmoid"
    class_weight: Any = None
    label_smoothing: float = TrainOptions.label_smoothing
    _kind = Classes

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """One iteration on these rows. The first call needs `classes`."""
        warm, is_multilabel = self.__sklearn_is_fitted__(), np.shape(y)[1:] > (1,)
        if not warm and classes is None and not is_multilabel:
            raise InputError("classes must be passed on the first call to partial_fit")
        if warm and classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError(f"classes={classes} is not the same as on last call: {self.classes_}")
        targets = None if warm or is_multilabel else Classes(np.ravel(classes), None, self.output)
        return self._one_pass(X, y, sample_weight, targets)

    @property
    def classes_(self) -> Array:
        return np.asarray(self._targets.classes)

    def decision_function(self, X: ArrayLike) -> Array:
        """The output logits. For two classes, one number: above 0 means the second."""
        z = self._values(X)
        if self._targets.multilabel or len(self.classes_) > 2:
            return z
        return z[:, 0] if z.shape[1] == 1 else z[:, 1] - z[:, 0]

    def predict_proba(self, X: ArrayLike) -> Array:
        """Rows sum to 1, except with several labels at once: then each has its own probability."""
        z = self._values(X)
        if self._targets.multilabel:
            return sigmoid(z)
        return shares(both_classes(z), self._network.output)

    def predict_log_proba(self, X: ArrayLike) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.output == "sigmoid"
        return tags


@dataclass(repr=False, eq=False)
class NeuralNetClassifier(Classifier, HiddenLayers):
    """The course's neural network. `hidden` is a size or several, and `l2` is the course's λ.

    Scale the features first. Without a `dtype`, it computes in float32 if X is float32.
    """


@dataclass(repr=False, eq=False)
class OneVsAllClassifier(Classifier):
    """One regularised logistic regression for each class: the network with no hidden layer."""

    l2: float = 0.1
    max_iter: int = TrainOptions.max_iter
    optimizer: str = "lbfgs"
    random_state: Any = None


@dataclass(repr=False, eq=False, kw_only=True)
class NeuralNetRegressor(RegressorMixin, HiddenLayers):  # type: ignore[misc]
    """The course's neural network with a linear output, trained on squared error.

    Scale the features first. It standardises y itself, and its weights and costs are in that unit.
    """

    linear_path: bool = TrainOptions.linear_path
    output = "linear"

    def partial_fit(self, X: ArrayLike, y: ArrayLike, sample_weight: Any = None) -> Self:
        """One iteration on these rows. The first call's rows set y's scaling."""
        return self._one_pass(X, y, sample_weight, None)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
