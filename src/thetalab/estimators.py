"""scikit-learn estimators: thin wrappers of the training that the pipeline runs."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, fields
from functools import partial
from numbers import Integral
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.model_selection import train_test_split
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from thetalab.base.arrays import Array, Matrix, as_counts, dense, is_sparse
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
WHOLE_RUN = ("averaging", "directions", "gates", "linear_path")  # options that partial_fit refuses


@dataclass(repr=False, eq=False, kw_only=True)
class Estimator(BaseEstimator):  # type: ignore[misc]
    """What the three estimators share. A field named as one of TrainOptions is passed on to it."""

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
        y, targets, examples = self._examples(X, y, sample_weight, self._targets if warm else None)
        if not is_classifier(self) and np.all(y == y[0]):
            raise InputError(
                f"y is {y[0]} in all {len(y)} sample(s): a regression needs two or more values"
            )
        settings = self._settings(examples.X)
        warn_of_idle_keys(settings)
        self._count_rows(examples.X, warm=False)
        validation = None
        if (X_val is None) != (y_val is None):
            raise InputError("give both X_val and y_val, or neither")
        if X_val is not None:
            *_, validation = self._examples(X_val, y_val, sample_weight_val, targets)
        elif settings.early_stopping and not settings.holdout:
            examples, validation = self._hold_out(examples, y, settings.seed)
        training = self._training(targets, examples, validation, settings, warm)
        return self._keep(training, training.run(settings.max_iter, self.callback), warm)

    def _one_pass(self, X: Any, y: Any, sample_weight: Any, targets: Any) -> Self:
        """Make one pass over these rows, for partial_fit. `targets` is for the first call."""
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
        optimizer = settings.optimizer if settings.descends else "adam"
        # These rows bear the part of the penalty that they are of all the rows so far.
        l2 = settings.l2 * (len(examples.Y) / self._count_rows(examples.X, warm))
        settings = settings.but(optimizer=optimizer, l2=l2)
        training = self._training(targets, examples, None, settings, warm)
        if warm:
            training.restore(training.state() | self._momentum)
        return self._keep(training, training.run(1), warm)

    def predict(self, X: ArrayLike) -> Array:
        """Return the predicted label, or number, for each row of X."""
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
        """Return the output logits, or the first network's activations in a hidden layer."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **ACCEPTED)
        dtype = np.result_type(X.dtype, self.thetas_[0])
        each = [
            self._network.values([np.asarray(theta, dtype) for theta in thetas], X, layer)
            for thetas in (self.networks_ if layer == -1 else [self.thetas_])
        ]
        return mean_logits(each, self._network.output)

    def _examples(self, X: Any, y: Any, weights: Any, targets: Any) -> tuple[Array, Any, Examples]:
        """Return the checked y, its encoding, and the examples to train on.

        The encoding is `targets`. If that is None, it is made from these rows.
        """
        is_first = targets is None or not hasattr(self, "n_features_in_")
        X, y = validate_data(self, X, y, reset=is_first, multi_output=True, **ACCEPTED)
        y = self._kind.as_y(dense(y, "y"))
        weights = None if weights is None else as_counts(as_weights(weights, len(y)))
        targets = targets or self._kind(y, weights, self.output)
        return y, targets, Examples.of(X, targets.encode(y), weights, output=self.output)

    def _settings(self, X: Matrix) -> TrainOptions:
        """Return the estimator's parameters as options for training."""
        names = {field.name for field in fields(TrainOptions)}
        options = {name: value for name, value in self.get_params().items() if name in names}
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        return train_options(**options | {"dtype": self.dtype or X.dtype, "seed": seed})

    def _count_rows(self, X: Any, warm: bool) -> int:
        """Return the number of rows seen so far, with X's. A repeat of the last X adds none."""
        checksum = 0
        for part in (X.data, X.indices, X.indptr) if is_sparse(X) else (X,):
            checksum = zlib.crc32(np.ascontiguousarray(part).data, checksum)
        if not warm:
            self._rows_seen: int = X.shape[0]
        elif checksum != self._last_checksum:
            self._rows_seen += X.shape[0]
        self._last_checksum: int = checksum
        return self._rows_seen

    def _hold_out(self, examples: Examples, y: Array, seed: int) -> list[Examples]:
        """Return the examples to train on, and those to stop early on."""
        split = partial(
            train_test_split, test_size=self.validation_fraction, random_state=seed % 2**32
        )
        kept, held_out = split(np.arange(len(y)))
        if y.ndim == 1 and is_classifier(self):
            classes, counts = np.unique(y, return_counts=True)
            is_alone = np.isin(y, classes[counts == 1])
            with suppress(ValueError):  # the parts are too small to each have every class
                kept, held_out = split(np.flatnonzero(~is_alone), stratify=y[~is_alone])
                kept = np.append(kept, np.flatnonzero(is_alone))
        return [examples.take(kept), examples.take(held_out)]

    def _training(
        self, targets: Any, examples: Examples, validation: Any, settings: TrainOptions, warm: bool
    ) -> Training:
        """Return a training that is ready to run. If `warm`, it starts from the last weights."""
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
        objective = network.objective(examples, settings.l2, settings.dtype)
        training = Training(objective, validation, settings, initial)
        self._targets: Any = targets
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
        self._momentum: dict[str, Any] = {  # with which partial_fit carries on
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
    _kind = Classes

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
        targets = None if warm or is_multilabel else Classes(np.ravel(classes), None, self.output)
        return self._one_pass(X, y, sample_weight, targets)

    @property
    def classes_(self) -> Array:
        return np.asarray(self._targets.classes)

    def decision_function(self, X: ArrayLike) -> Array:
        """Return the output logits. Two classes have one, which is positive for the second."""
        z = self._values(X)
        if self._targets.multilabel or len(self.classes_) > 2:
            return z
        return z[:, 0] if z.shape[1] == 1 else z[:, 1] - z[:, 0]

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return each class's probability. Rows sum to 1, unless a row may have several labels."""
        z = self._values(X)
        if self._targets.multilabel:
            return sigmoid(z)
        return shares(both_classes(z), self._network.output)

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Return the logarithm of each class's probability."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.output == "sigmoid"
        return tags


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
class NeuralNetRegressor(RegressorMixin, HiddenLayers):  # type: ignore[misc]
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
        return self._one_pass(X, y, sample_weight, None)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
