"""scikit-learn estimators: thin wrappers of the training that the pipeline runs."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, fields
from functools import partial
from numbers import Integral
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    MultiOutputMixin,
    RegressorMixin,
    is_classifier,
)
from sklearn.model_selection import train_test_split
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_is_fitted,
    check_random_state,
    column_or_1d,
    validate_data,
)

from thetalab.base.arrays import Array, Matrix, as_counts, dense
from thetalab.base.errors import InputError
from thetalab.data.fingerprint import row_hashes
from thetalab.model.model import mean_logits
from thetalab.network.activations import sigmoid
from thetalab.network.examples import Examples, as_weights, class_factors
from thetalab.network.objective import Network
from thetalab.network.parameters import roll, unroll
from thetalab.tasks.task import Regression, probabilities_of
from thetalab.training.optimizers import warn_of_idle_keys
from thetalab.training.options import TrainOptions, train_options
from thetalab.training.train import Callback, Training, TrainResult

ACCEPTED = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}
# What partial_fit refuses: these options, and these values of `schedule` and `class_weight`.
WHOLE_RUN = ("early_stopping", "averaging", "directions", "gates", "linear_path")
WHOLE_RUN_VALUES = ("cosine", "balanced")


@dataclass(repr=False, eq=False, kw_only=True)
class Estimator(BaseEstimator):  # type: ignore[misc]
    """What the three estimators share. Fields that `TrainOptions` also has are passed on to it.

    A subclass says how y becomes the network's targets Y: `_checked_y` checks it,
    `_fit_encoding` learns the classes or the scale from the first y, and `_encode` applies them.
    """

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
        """Train on X and y, and return the estimator.

        Args:
            X: A dense or sparse matrix, with one example in each row.
            y: Each row's label. A matrix gives several labels or targets at once.
            sample_weight: How many examples each row counts as. If the nonzero weights average
                less than 1, they are scaled up to average 1.
            X_val: Validation rows, for `validation_curve_` and for early stopping. Without them,
                early stopping holds out `validation_fraction` of X.
            y_val: The validation rows' labels.
            sample_weight_val: The validation rows' weights.
        """
        warm = self.warm_start and self.__sklearn_is_fitted__()
        examples = self._examples(X, y, sample_weight, is_first=not warm)
        if not is_classifier(self) and np.all(examples.Y[0] == examples.Y):
            raise InputError(
                f"y is {np.asarray(y, float)[0]} in all {len(examples.Y)} sample(s): "
                "a regression needs two or more values"
            )
        settings = self._settings(examples.X)
        warn_of_idle_keys(settings)
        self._count_rows(examples.X, warm=False)
        validation = None
        if (X_val is None) != (y_val is None):
            raise InputError("give both X_val and y_val, or neither")
        if X_val is not None:
            validation = self._examples(X_val, y_val, sample_weight_val)
        elif settings.early_stopping and not settings.holdout:
            examples, validation = self._hold_out(examples, settings.seed)
        training = self._training(examples, validation, settings, warm)
        return self._keep(training, training.run(settings.max_iter, self.callback), warm)

    def _one_pass(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        """Make one pass over these rows, for partial_fit."""
        warm = self.__sklearn_is_fitted__()
        examples = self._examples(X, y, sample_weight, is_first=not warm, classes=classes)
        settings = self._settings(examples.X)
        for name, value in self.get_params().items():
            if (name in WHOLE_RUN and value) or str(value) in WHOLE_RUN_VALUES:
                raise InputError(f"{name}={value!r} needs a whole run on all the data: use fit")
        # A line search would fit each batch and undo the last, so Adam stands in for it.
        optimizer = settings.optimizer if settings.descends else "adam"
        # If these rows are a tenth of all the rows so far, they get a tenth of the penalty.
        l2 = settings.l2 * (len(examples.Y) / self._count_rows(examples.X, warm))
        settings = settings.but(optimizer=optimizer, l2=l2)
        training = self._training(examples, None, settings, warm)
        if warm:
            training.restore(training.state() | self._momentum)
        return self._keep(training, training.run(1), warm)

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
        """Return the output logits, or the first network's activations in a hidden layer."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **ACCEPTED)
        dtype = np.result_type(X.dtype, self.thetas_[0])
        each = [
            self._network.values([np.asarray(theta, dtype) for theta in thetas], X, layer)
            for thetas in (self.networks_ if layer == -1 else [self.thetas_])
        ]
        return mean_logits(each, self._network.output)

    def _examples(
        self, X: Any, y: Any, weights: Any, is_first: bool = False, classes: Any = None
    ) -> Examples:
        """Check the rows, and encode y as Y. The first rows, or `classes`, decide the encoding."""
        X, y = validate_data(self, X, y, reset=is_first, multi_output=True, **ACCEPTED)
        y = self._checked_y(dense(y, "y"))
        weights = None if weights is None else as_counts(as_weights(weights, len(y)))
        if is_first:
            self.__dict__.pop("thetas_", None)  # or a failed fit would leave them with new labels
            self._label_shape: tuple[int, ...] = y.shape[1:]
            self._fit_encoding(y if classes is None else np.ravel(classes), weights)
        if y.size != len(y) * math.prod(self._label_shape):
            raise InputError(f"y has the shape {y.shape}, unlike the y of the first fit")
        return Examples(X, self._encode(y), weights)

    def _settings(self, X: Matrix) -> TrainOptions:
        """Return the estimator's parameters as options for training."""
        names = {field.name for field in fields(TrainOptions)}
        options = {name: value for name, value in self.get_params().items() if name in names}
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        return train_options(**options | {"dtype": self.dtype or X.dtype, "seed": seed})

    def _count_rows(self, X: Matrix, warm: bool) -> int:
        """Add X's rows to the count of all the rows seen, and return that count.

        An X that repeats the last one is another pass over the same data, and adds nothing.
        """
        checksum = row_hashes(X).sum()
        if not warm:
            self._rows_seen: int = X.shape[0]
        elif checksum != self._last_checksum:
            self._rows_seen += X.shape[0]
        self._last_checksum: int = checksum
        return self._rows_seen

    def _hold_out(self, examples: Examples, seed: int) -> list[Examples]:
        """Return the examples to train on, and those to stop early on."""
        split = partial(
            train_test_split, test_size=self.validation_fraction, random_state=seed % 2**32
        )
        y = examples.labels()
        kept, held_out = split(np.arange(len(y)))
        if is_classifier(self) and not self._is_multilabel:
            classes, counts = np.unique(y, return_counts=True)
            is_alone = np.isin(y, classes[counts == 1])
            with suppress(ValueError):  # the parts are too small to each have every class
                kept, held_out = split(np.flatnonzero(~is_alone), stratify=y[~is_alone])
                kept = np.append(kept, np.flatnonzero(is_alone))
        return [examples.take(kept), examples.take(held_out)]

    def _training(
        self, examples: Examples, validation: Any, settings: TrainOptions, warm: bool
    ) -> Training:
        """Return a training that is ready to run. If `warm`, it starts from the last weights."""
        hidden = np.ravel(getattr(self, "hidden", ())).tolist()
        layers = (self.n_features_in_, *hidden, examples.Y.shape[1])
        network = Network(layers, getattr(self, "activation", "sigmoid"), self.output)
        if warm and network != self._network:
            raise InputError("the network's shape or activations have changed since the last fit")
        if is_classifier(self):
            given = self.class_weight
            if isinstance(given, Mapping):  # put the weights in the order of the classes
                given = compute_class_weight(dict(given), classes=self.classes_, y=self.classes_)
            factors = class_factors(examples, given)
            examples = examples.reweighted(factors)
            validation = validation and validation.reweighted(factors)
        initial = np.squeeze([unroll(thetas) for thetas in self.networks_]) if warm else None
        objective = network.objective(examples, settings.l2, settings.dtype)
        training = Training(objective, validation, settings, initial)
        self._network: Network = network
        return training

    def _keep(self, training: Training, result: TrainResult, warm: bool) -> Self:
        """Store a training's results in the fitted attributes, and return the estimator."""
        first, *self._others = (roll(flat, self._network.layers) for flat in result.members)
        self.thetas_: list[Array] = first
        self.cost_ = result.cost
        self.stop_reason_ = result.stop_reason
        self.n_iter_ = len(result.costs)
        self.best_iteration_ = result.best_iteration
        if not warm:
            self.cost_curve_: list[float] = []
            self.validation_curve_: list[float] = []
        self.cost_curve_ += result.costs.tolist()
        self.validation_curve_ += result.validation_costs.tolist()
        # The update rule's state and its counters, with which partial_fit carries on.
        self._momentum: dict[str, Any] = {
            key: value
            for key, value in training.state().items()
            if ".rule." in key or key.endswith(("steps", "passes"))
        }
        return self


@dataclass(repr=False, eq=False)
class HiddenLayers(Estimator):
    """The parameters and methods of the estimators that have hidden layers."""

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
        """Return a matrix for each hidden layer, with a row for each of X's and a column per unit.

        For an ensemble, these are the first network's activations.
        """
        check_is_fitted(self)
        return [self._values(X, layer) for layer in range(1, len(self.thetas_))]


@dataclass(repr=False, eq=False, kw_only=True)
class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """The parameters and methods of the two classifiers."""

    output: str = "sigmoid"
    class_weight: Any = None
    label_smoothing: float = TrainOptions.label_smoothing

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Make one pass over these rows. The first call needs `classes`, a list of every label."""
        warm = self.__sklearn_is_fitted__()
        is_multilabel = np.shape(y)[1:] > (1,)
        if not warm and classes is None and not is_multilabel:
            raise InputError("classes must be passed on the first call to partial_fit")
        if warm and classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError(f"classes={classes} is not the same as on last call: {self.classes_}")
        return self._one_pass(X, y, sample_weight, None if is_multilabel else classes)

    def predict(self, X: ArrayLike) -> Array:
        """Return the predicted label for each row of X, or a 0 or 1 for each of several labels."""
        z = self._values(X)
        if self._is_multilabel:
            return (z > 0).astype(int)
        return np.asarray(self.classes_[_both_classes(z).argmax(axis=1)])

    def decision_function(self, X: ArrayLike) -> Array:
        """Return the output logits. Two classes have one, which is positive for the second."""
        z = self._values(X)
        if self._is_multilabel or len(self.classes_) > 2:
            return z
        return z[:, 0] if z.shape[1] == 1 else z[:, 1] - z[:, 0]

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return each class's probability. Rows sum to 1, unless a row may have several labels."""
        z = self._values(X)
        if self._is_multilabel:
            return sigmoid(z)
        return probabilities_of(_both_classes(z), self._network.output)

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Return the logarithm of each class's probability."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.output == "sigmoid"
        return tags

    def _checked_y(self, y: Array) -> Array:
        """Return y as a vector of labels or, for several labels in a row, a matrix of 0 and 1."""
        check_classification_targets(y)
        if y.size == len(y):
            return np.asarray(column_or_1d(y, warn=True))
        if not np.isin(y, (0, 1)).all():
            raise InputError("a y with several columns must hold only 0 and 1")
        return y

    def _fit_encoding(self, y: Array, weights: Array | None) -> None:
        if self.output == "linear":
            raise InputError("output must be sigmoid or softmax. For numbers: NeuralNetRegressor")
        self._is_multilabel = y.ndim == 2
        self.classes_: Array = np.arange(y.shape[1]) if self._is_multilabel else np.unique(y)
        if len(self.classes_) < 2:
            raise InputError(f"y has only one class, {y[0]}: a classifier needs two or more")

    def _encode(self, y: Array) -> Array:
        """Return Y with a column for each class. With a sigmoid, two classes share one column."""
        if self._is_multilabel:
            return y.astype(bool)
        Y: Array = y[:, None] == self.classes_
        unknown = y[~Y.any(axis=1)]
        if len(unknown):
            raise InputError(f"y has the label {unknown[0]}, but the classes are {self.classes_}")
        return Y[:, 1:] if len(self.classes_) == 2 and self.output == "sigmoid" else Y


def _both_classes(z: Array) -> Array:
    """Return a logit for each class. If two share one output, the first's is minus the second's."""
    return np.hstack([-z, z]) if z.shape[1] == 1 else z


@dataclass(repr=False, eq=False)
class NeuralNetClassifier(Classifier, HiddenLayers):
    """The course's neural network, as a scikit-learn classifier. Scale the features first.

    Its methods are `fit`, `partial_fit`, `predict`, `predict_proba`, `predict_log_proba`,
    `decision_function`, `hidden_activations` and `score`. With the sigmoid output, two classes
    share one output unit. Each argument that is not listed below means the same as the `model.`
    or `train.` [key](parameters.md) of that name.

    Args:
        hidden: The number of hidden units, or a sequence with a number for each hidden layer.
        l2: The course's λ, the strength of the penalty on the weights.
        max_iter: The course's MaxIter.
        optimizer: As `train.optimizer`, except that the default is "lbfgs".
        random_state: The seed of the initial weights and the batches.
        validation_fraction: The fraction of the rows that early stopping holds out.
        dtype: The precision of the arithmetic. By default it is float32 if X is, or else float64.
        warm_start: Whether `fit` starts from the weights that it last found.
        callback: A function to call after each iteration, as in `train`.

    Attributes:
        classes_: The labels, in the order of the probabilities.
        thetas_: Each layer's weight matrix, with the bias in column 0.
        networks_: The weight matrices of each network of an ensemble. `thetas_` is the first.
        cost_: The final training cost.
        cost_curve_: The training cost after each iteration.
        validation_curve_: The validation cost after each iteration, if there are validation rows.
        n_iter_: The number of iterations that ran.
        best_iteration_: The iteration whose weights early stopping kept.
        stop_reason_: Why training stopped, such as "max_iter".

    Example:
        >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
        >>> y = ["same", "different", "different", "same"]
        >>> model = tl.NeuralNetClassifier(hidden=8, l2=0, epsilon=1, random_state=0).fit(X, y)
        >>> model.predict([[1, 0], [1, 1]]).tolist()
        ['different', 'same']
    """


@dataclass(repr=False, eq=False)
class OneVsAllClassifier(Classifier):
    """One regularised logistic regression for each class, as a scikit-learn classifier.

    It is `NeuralNetClassifier` with no hidden layer, and has that class's other arguments,
    attributes and methods.

    Args:
        l2: The course's λ. The default is that of exercise 3.

    Example:
        >>> model = tl.OneVsAllClassifier().fit([[-2], [-1], [1], [2]], ["low", "low", "up", "up"])
        >>> model.predict([[3]]).tolist()
        ['up']
    """

    l2: float = 0.1
    max_iter: int = TrainOptions.max_iter
    optimizer: str = "lbfgs"
    random_state: Any = None


@dataclass(repr=False, eq=False, kw_only=True)
class NeuralNetRegressor(MultiOutputMixin, RegressorMixin, HiddenLayers):  # type: ignore[misc]
    """The course's neural network with a linear output, trained on squared error.

    Scale the features first. It standardises y itself, so its weights and costs are in standard
    deviations of y. It has the arguments and attributes of `NeuralNetClassifier`, apart from those
    that concern classes, and its own `partial_fit`. A y that never varies is refused.

    Args:
        linear_path: As `train.linear_path`.

    Example:
        >>> X = np.linspace(-2, 2, 50)[:, None]
        >>> y = X[:, 0] ** 2
        >>> model = tl.NeuralNetRegressor(l2=0.001, max_iter=200, random_state=0).fit(X, y)
        >>> model.score(X, y) > 0.99
        True
    """

    linear_path: bool = TrainOptions.linear_path
    output = "linear"

    def partial_fit(self, X: ArrayLike, y: ArrayLike, sample_weight: Any = None) -> Self:
        """Make one pass over these rows. The first call's rows decide how y is standardised."""
        return self._one_pass(X, y, sample_weight)

    def predict(self, X: ArrayLike) -> Array:
        """Return the predicted number, or numbers, for each row of X."""
        z = self._values(X)
        return self._scaling.decide(z).reshape(-1, *self._label_shape)

    def _checked_y(self, y: Array) -> Array:
        return y.astype(float)

    def _fit_encoding(self, y: Array, weights: Array | None) -> None:
        self._scaling = Regression.of(y, weights)

    def _encode(self, y: Array) -> Array:
        return self._scaling.targets(y)
