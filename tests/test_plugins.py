"""A project's own activations, optimisers and metrics, on every route."""

import re
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score
from support import REPO, blobs, in_process, prepared, read_csv, read_json, runs, write_table

import thetalab as tl
from thetalab.base import plugins
from thetalab.base.errors import GradientCheckError
from thetalab.network.examples import Examples
from thetalab.network.objective import Network
from thetalab.runs.fitting import rows_for
from thetalab.sweep.job import Job, run_job
from thetalab.sweep.plan import Planner, trial_code
from thetalab.sweep.space import Point
from thetalab.tasks.intervals import interval
from thetalab.tasks.metrics import METRICS, Answers
from thetalab.training.gradient_check import check_training
from thetalab.training.options import TrainOptions
from thetalab.training.train import Training

EXAMPLE = re.sub(r"(?m)^# ?", "", (REPO / plugins.FILE).read_text("utf-8"))
"""The example that `init` writes, with its comment signs removed."""
TABLE = ("data.source=table.csv", "data.label_column=species", "train.max_iter=5")
OWN = ("model.activation=softplus", "train.optimizer=rmsprop")
X, y, Y = blobs()


def make_project(text=EXAMPLE):
    """Make the working folder a project with this plugins file, as a new process would see it."""
    shutil.copy(REPO / "params.yaml", ".")
    shutil.copytree(REPO / "conf", "conf", dirs_exist_ok=True)
    Path("pipeline").mkdir(exist_ok=True)
    Path(plugins.FILE).write_text(text, "utf-8")
    plugins._read.cache_clear()
    return write_table(Path("table.csv"), names=("cat", "dog", "eel"))


@pytest.fixture(scope="module")
def project(tmp_path_factory, empty_store):
    """A project in which `thetalab run` has used all three pieces, and its table's features."""
    with chdir(folder := tmp_path_factory.mktemp("project")), pytest.MonkeyPatch.context() as patch:
        patch.setattr("matplotlib.figure.Figure.draw", lambda *arguments: None)
        shutil.copy(empty_store, "mlflow.db")
        features, _ = make_project()
        printed = in_process("run", *TABLE, *OWN, "--out", "out")
        answers = tl.load_model("out").predict_proba(features)
    return folder, features, answers, printed


def test_a_run_reports_the_metric_as_scikit_learn_finds_it(project):
    folder, *_ = project
    rows = [row for row in read_csv(folder / "out/predictions.csv") if row["split"] == "test"]
    expected = cohen_kappa_score([r["label"] for r in rows], [r["answer"] for r in rows])
    scores = read_json(folder / "out/metrics.json")["test"]
    assert scores["kappa_low"] < scores["kappa"] == pytest.approx(expected)


def test_a_run_prints_the_metric(project):
    *_, printed = project
    assert re.search(r"(?m)^kappa ", printed.stdout)


def test_the_metric_reaches_mlflow_with_its_interval(project):
    folder, *_ = project
    assert {"test_kappa", "test_kappa_low", "test_kappa_high"} <= set(runs(folder)[0].data.metrics)


def test_predict_uses_the_projects_activation(project):
    folder, _, answers, _ = project
    printed = in_process("predict", "out", "table.csv", "--all-probabilities", cwd=folder).stdout
    rows = [line.split(",")[-3:] for line in printed.splitlines()[1:]]
    assert np.array(rows, float) == pytest.approx(answers, abs=1e-5)


def test_a_model_without_its_plugin_says_what_it_needs(project):
    folder, *_ = project
    with pytest.raises(tl.InputError, match="model.npz: it needs the activation 'softplus'"):
        tl.load_model(folder / "out")


def test_a_model_refuses_an_activation_that_has_changed(project):
    folder, *_ = project
    tl.register_activation("softplus", np.tanh, np.cos)
    with pytest.raises(tl.InputError, match="'softplus' has changed since"):
        tl.load_model(folder / "out")


def test_a_logged_model_is_served_with_the_activation_that_it_was_trained_with(project):
    import mlflow.pyfunc

    folder, features, answers, _ = project
    tl.register_activation("softplus", np.tanh, np.cos)
    [logged] = folder.rglob("MLmodel")
    served = mlflow.pyfunc.load_model(str(logged.parent))
    assert np.array_equal(served.predict(features, {"probabilities": True}), answers)


@pytest.mark.parametrize("name", ["model.onnx", "model.mat"])
def test_an_export_that_cannot_express_the_activation_refuses_it(project, tmp_path, name):
    folder, *_ = project
    done = in_process("export", "out", tmp_path / name, cwd=folder, status=2)
    assert "softplus" in done.stderr


@pytest.mark.usefixtures("without_pictures")
def test_a_worker_far_from_the_project_has_its_pieces(tmp_path_factory):
    make_project()
    config, data = prepared(*TABLE, *OWN)
    data = tl.load_prepared(data)
    job = Job(config, rows_for(config, data), trial_code(), None)
    with chdir(tmp_path_factory.mktemp("node")):
        finished = run_job(job, data)
    assert b"kappa" in finished.files["metrics.json"]


def trial_after(text, *overrides):
    make_project(text)
    config, _ = prepared(*TABLE, *overrides)
    [trial] = Planner().trials([Point({}, (), config)])
    return trial.path, trial.key


@pytest.mark.parametrize("override", OWN)
def test_an_edit_discards_the_trainings_that_used_the_file(override):
    before, _ = trial_after(EXAMPLE, override)
    after, _ = trial_after(EXAMPLE.replace("1e-8", "1e-7"), override)
    assert before != after


def test_an_edit_discards_the_trials_that_a_metric_of_the_file_scored():
    assert trial_after(EXAMPLE)[1] != trial_after(EXAMPLE.replace("1e-8", "1e-7"))[1]


def test_an_edit_keeps_the_trials_that_used_nothing_of_the_file():
    text = EXAMPLE.replace("thetalab.register_metric", "# ")
    assert trial_after(text) == trial_after(text.replace("1e-8", "1e-7"))


def test_a_wrong_slope_fails_the_check_by_name():
    tl.register_activation("softplus", lambda z: np.logaddexp(0, z), tl.sigmoid_gradient)
    report = check_training(Network((4, 5, 3), "softplus", "sigmoid"), TrainOptions())
    with pytest.raises(GradientCheckError, match="the slope of the activation 'softplus'"):
        report.require_pass()


@pytest.mark.parametrize("options", [{"optimizer": "lbfgs"}, {"optimizer": "adam", "dropout": 0.2}])
def test_an_activation_written_in_z_trains_as_the_built_in_one_does(options):
    def g(z):
        return np.tanh(z, out=z)  # overwriting z must do no harm

    tl.register_activation("own_tanh", g, lambda z: 1 / np.cosh(z) ** 2)
    own, built_in = (
        tl.train(X, Y, (4, 6, 5, 3), activation=name, dtype="float64", max_iter=5, **options)
        for name in ("own_tanh", "tanh")
    )
    assert own.params == pytest.approx(built_in.params, abs=1e-9)


@pytest.mark.parametrize("batch_size", ["full", 90])
def test_an_optimiser_takes_the_steps_that_its_class_says(batch_size):
    make_project()
    f = tl.Objective(X, Y, (4, 3), 1, "float64")
    x = np.zeros(f.size)
    squares = 0
    for _ in range(4):
        gradient = f(x)[1]
        squares = 0.9 * squares + 0.1 * gradient**2
        x = x - 0.1 * gradient / (np.sqrt(squares) + 1e-8)
    options = {"learning_rate": 0.1, "batch_size": batch_size, "dtype": "float64", "max_iter": 4}
    result = tl.train(X, Y, (4, 3), optimizer="rmsprop", **options)
    assert result.params == pytest.approx(x, abs=1e-7)


class Lazy:
    """It has a private attribute, and one that it makes only as it steps."""

    def __init__(self, weights, settings):
        self.settings = settings
        self._steps = 0

    def step(self, gradient, rate):
        self._steps += 1
        self.total = getattr(self, "total", 0) + gradient
        return rate * self.total / self._steps


def training_with(cls):
    tl.register_optimizer("own", cls)
    network = Network((4, 5, 3), "tanh", "softmax")
    return Training(
        network.objective(Examples(X, Y), 1, "float32"),
        None,
        TrainOptions(optimizer="own", batch_size=20),
    )


def test_an_optimiser_resumes_exactly_from_a_checkpoint():
    first = training_with(Lazy)
    first.run(2)
    np.savez("state.npz", **first.state())
    second = training_with(Lazy)
    with np.load("state.npz") as state:
        second.restore(dict(state))
    assert np.array_equal(second.run(5).params, training_with(Lazy).run(5).params)


def test_state_that_a_checkpoint_would_lose_is_refused():
    class Listing(Lazy):
        def __init__(self, weights, settings):
            self.history = []

    with pytest.raises(tl.InputError, match="Listing.history is a list"):
        training_with(Listing).state()


def test_an_estimator_carries_an_optimisers_state_from_pass_to_pass():
    make_project()
    options = {"optimizer": "rmsprop", "activation": "softplus", "random_state": 0}
    whole = tl.NeuralNetClassifier(max_iter=3, **options).fit(X, y)
    parts = tl.NeuralNetClassifier(**options)
    for _ in range(3):
        parts.partial_fit(X, y, classes=[0, 1, 2])
    assert parts.thetas_[0] == pytest.approx(whole.thetas_[0])


def answers(actual, predicted):
    probabilities = np.eye(2)[predicted]
    labels = np.array(["yes", "no"])
    return Answers(actual, predicted, 0, probabilities, units=np.arange(len(actual)), labels=labels)


def test_a_metric_is_given_the_labels_themselves():
    tl.register_metric("missed", lambda y, p: np.sum((y == "yes") & (p == "no")), False)
    assert METRICS["missed"].of(answers(np.array([0, 0, 0, 1]), np.array([1, 1, 0, 0]))) == 2


def test_the_interval_of_a_mean_is_the_textbook_one():
    tl.register_metric("right", lambda y, p: np.mean(y == p), True)
    low, high = interval(METRICS["right"], answers(np.zeros(100, int), np.arange(100) % 2))
    assert (high - low) / 2 == pytest.approx(1.984 * (0.25 / 99) ** 0.5, rel=1e-3)


def test_a_metric_that_fails_is_left_out_with_a_warning(caplog):
    tl.register_metric("broken", lambda y, p: 1 / 0, True)
    assert np.isnan(METRICS["broken"].of(answers(y % 2, y % 2)))
    assert "the metric broken is left out" in caplog.text


def test_a_fault_in_the_file_is_given_with_its_line():
    make_project("import thetalab\n\nthetalab.register_metric('accuracy', len, True)\n")
    with pytest.raises(tl.InputError, match="plugins.py, line 3: .*'accuracy' is built in"):
        list(METRICS)


def test_an_unknown_name_is_told_the_choices_and_how_to_add_one():
    make_project()
    with pytest.raises(tl.InputError, match="adam, rmsprop, not 'rms'.*register_optimizer"):
        tl.train(X, Y, (4, 3), optimizer="rms")
