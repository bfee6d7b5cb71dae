import pickle

import numpy as np
import pytest
import scipy.sparse
from scipy.special import softmax
from sklearn import datasets
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import blobs, fitted
from threadpoolctl import threadpool_limits

import thetalab as tl

X, y, Y = blobs()


@parametrize_with_checks(
    [tl.NeuralNetClassifier(), tl.OneVsAllClassifier(), tl.NeuralNetRegressor()]
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_the_defaults_are_as_accurate_as_mlpclassifiers(name):
    data = getattr(datasets, f"load_{name}")(return_X_y=True)
    with threadpool_limits(1):  # beside other tests, BLAS's threads wait for each other
        ours, theirs = (
            cross_val_score(make_pipeline(StandardScaler(), kind(random_state=0)), *data)
            for kind in (tl.NeuralNetClassifier, MLPClassifier)
        )
    assert ours.mean() >= theirs.mean() - theirs.std()


def test_it_trains_exactly_as_the_function_does():
    model = tl.NeuralNetClassifier(6, 0.5, 20, "cg", 3).fit(X, y)
    result = tl.train(X, Y, (4, 6, 3), 0.5, max_iter=20, seed=3, dtype="float64")
    assert np.array_equal(tl.unroll(model.thetas_), result.params)
    assert (model.cost_curve_, model.stop_reason_) == (result.costs.tolist(), "max_iter")
    (hidden,) = model.hidden_activations(X)
    assert hidden == pytest.approx(tl.sigmoid(np.c_[np.ones(90), X] @ model.thetas_[0].T))


def test_a_regression_does_not_depend_on_the_unit_of_y_and_beats_a_line():
    curve = np.sin(2 * X[:, 0]) + X[:, 1]
    small, large = (tl.NeuralNetRegressor(l2=0.01, max_iter=9, random_state=0) for _ in range(2))
    said = large.fit(X, 1e6 * curve + 1e9).predict(X)
    assert (said - 1e9) / 1e6 == pytest.approx(small.fit(X, curve).predict(X), abs=1e-5)
    assert small.set_params(max_iter=200).fit(X, curve).score(X, curve) > 0.97


def test_an_ensemble_gives_the_mean_of_its_networks_outputs():
    model = tl.NeuralNetClassifier(5, members=3, output="softmax", random_state=0).fit(X, y)
    each = [
        softmax(np.c_[np.ones(90), tl.sigmoid(np.c_[np.ones(90), X] @ first.T)] @ second.T, axis=1)
        for first, second in model.networks_
    ]
    assert len(each) == 3 and not np.allclose(each[0], each[1])
    assert model.predict_proba(X) == pytest.approx(np.mean(each, axis=0))
    assert model.set_params(warm_start=True).fit(X, y).cost_ <= model.cost_curve_[49]


def test_grid_search_finds_the_sensible_penalty():
    search = GridSearchCV(tl.OneVsAllClassifier(), {"l2": [1e6, 1]}).fit(X, y == 0)
    assert search.best_params_ == {"l2": 1}


@pytest.mark.parametrize("output", ["sigmoid", "softmax"])
@pytest.mark.parametrize("labels", [["no", "yes", "yes"], [7, -1, 30]])
def test_labels_probabilities_and_scores_agree(output, labels):
    names = np.array(labels)[y]
    model = tl.NeuralNetClassifier(output=output, random_state=0).fit(X, names)
    probabilities = model.predict_proba(X)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(X))
    assert model.score(X, names) > 0.85


def test_several_labels_at_once():
    several = (X[:, :3] > np.median(X[:, :3], axis=0)).astype(int)
    model = tl.NeuralNetClassifier(l2=0.01, random_state=0).fit(X, several)
    assert model.score(X, several) > 0.95
    assert np.array_equal(model.predict_proba(X) > 0.5, model.predict(X))


def test_a_warm_start_carries_on():
    model = tl.NeuralNetClassifier(max_iter=3, warm_start=True, random_state=0).fit(X, y).fit(X, y)
    assert len(model.cost_curve_) == 6 and model.cost_curve_ == sorted(model.cost_curve_)[::-1]
    with pytest.raises(ValueError, match="changed"):
        model.set_params(hidden=3).fit(X, y)


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_partial_fit_on_the_same_rows_is_fit_even_across_pickling(optimizer):
    options = {"optimizer": optimizer, "batch_size": 32, "random_state": 0, "max_iter": 4}
    stepped = tl.NeuralNetClassifier(**options)
    for _ in range(4):
        stepped = pickle.loads(pickle.dumps(stepped.partial_fit(X, y, classes=[0, 1, 2])))
    assert stepped.cost_curve_ == tl.NeuralNetClassifier(**options).fit(X, y).cost_curve_


def test_partial_fit_learns_from_batches_that_each_lack_classes():
    model = tl.NeuralNetClassifier(random_state=0)
    for _ in range(240):
        for k in range(3):
            model.partial_fit(X[y == k], y[y == k], classes=[0, 1, 2])
    assert model.score(X, y) > tl.NeuralNetClassifier(random_state=0).fit(X, y).score(X, y) - 0.05


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("early_stopping", True),
        ("class_weight", "balanced"),
        ("schedule", "cosine"),
        ("gates", 0.1),
    ],
)
def test_partial_fit_names_the_option_that_needs_a_whole_run(name, value):
    with pytest.raises(tl.InputError, match=f"{name}=.* use fit"):
        tl.NeuralNetClassifier(optimizer="adam", **{name: value}).partial_fit(X, y, [0, 1, 2])


def test_the_weight_of_a_class_is_a_weight_on_each_of_its_rows():
    names = np.array(["c", "a", "b"])[y]
    by_class = tl.OneVsAllClassifier(class_weight={"c": 3}, max_iter=5).fit(X, names)
    by_row = tl.OneVsAllClassifier(max_iter=5).fit(X, names, np.where(names == "c", 3, 1))
    assert by_class.predict_proba(X) == pytest.approx(by_row.predict_proba(X))


def test_early_stopping_uses_a_given_set_or_holds_one_out():
    model = tl.NeuralNetClassifier(l2=0, early_stopping=True, patience=3, random_state=0)
    model.fit(X[:60], y[:60], X_val=X[60:], y_val=y[60:])
    kept = tl.Objective(X[60:], Y[60:], (4, 25, 3), 0, "float64").cost(tl.unroll(model.thetas_))
    assert (kept, model.stop_reason_) == (min(model.validation_curve_), "early_stopping")
    assert len(model.fit(X, y).validation_curve_) == model.n_iter_


@pytest.mark.parametrize(
    "kind", [tl.NeuralNetClassifier, tl.OneVsAllClassifier, tl.NeuralNetRegressor]
)
@pytest.mark.parametrize("form", [scipy.sparse.csr_matrix, scipy.sparse.coo_array])
def test_sparse_rows_give_what_dense_ones_give(kind, form):
    thinned = X * (np.abs(X) > 1)

    def trained(rows):
        model = kind(max_iter=8, early_stopping=True, random_state=0).fit(rows(thinned), y)
        model.set_params(early_stopping=False)
        for part in (slice(40), slice(40), slice(40, None)):
            model.partial_fit(rows(thinned[part]), y[part])
        return [*tl.unroll(model.thetas_), *model.predict(rows(thinned))]

    assert trained(form) == pytest.approx(trained(np.array), abs=1e-8)


def test_early_stopping_trains_on_the_only_member_of_a_class():
    rows = np.vstack([X, np.full(4, 9)])
    model = tl.NeuralNetClassifier(l2=0, early_stopping=True, validation_fraction=0.5)
    for seed in range(5):
        model.set_params(random_state=seed, patience=50).fit(rows, [*y, 3])
        assert model.predict_proba(rows)[:, 3].argmax() == 90


def test_early_stopping_works_with_fewer_held_out_rows_than_classes():
    model = tl.NeuralNetClassifier(early_stopping=True, random_state=0).fit(X, np.arange(90) // 3)
    assert len(model.validation_curve_) == model.n_iter_ > 0


def test_adaboost_over_the_classifier_is_about_as_good_as_the_classifier():
    iris = datasets.load_iris(return_X_y=True)
    boosted = AdaBoostClassifier(tl.NeuralNetClassifier(), n_estimators=3, random_state=0)
    assert cross_val_score(make_pipeline(StandardScaler(), boosted), *iris, cv=3).mean() > 0.9


def test_a_regression_refuses_a_label_that_never_varies():
    with pytest.raises(tl.InputError, match="y is 7.0 in all 90"):
        tl.NeuralNetRegressor().fit(X, np.full(90, 7))


def test_a_run_whose_weights_sum_to_1_trains_as_one_without_weights():
    np.savez("rows.npz", X=X, y=y, w=np.full(90, 1 / 90))
    np.savez("plain.npz", X=X, y=y)
    weighted = fitted("data.source=rows.npz", "data.weight_column=w", "train.max_iter=5")
    plain = fitted("data.source=plain.npz", "train.max_iter=5")
    assert weighted.predict_proba(X) == pytest.approx(plain.predict_proba(X), abs=1e-3)
