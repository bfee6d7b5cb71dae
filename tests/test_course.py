"""The course's own files, in and out, and its figures."""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from scipy.io import loadmat, savemat
from support import call, fitted, in_process, shared, untracked_run

import thetalab as tl
from thetalab.data.schema import picture_row
from thetalab.training.synthetic_digits import drawn_digits

needs_octave = pytest.mark.skipif(not shutil.which("octave"), reason="Octave is not installed")


@pytest.fixture(scope="module")
def trained(default_model):
    return tl.load_model(default_model)


@needs_octave
def test_the_exported_digits_give_the_courses_accuracy_in_octave():
    in_process("export", "digits", "ex4data1.mat")
    script = f"""
        load ex4data1.mat; load('{shared("data/ex4weights.mat")}');
        hidden = 1 ./ (1 + exp(-[ones(5000, 1), X] * Theta1'));
        [~, p] = max([ones(5000, 1), hidden] * Theta2', [], 2);
        printf('%s %s %d %.2f', class(X), class(y), columns(y), 100 * mean(p == y))"""
    assert call("octave-cli", "--norc", "--eval", script).stdout == "double double 1 97.52"


def test_the_exported_labels_can_index_in_python(digits):
    in_process("export", "digits", "digits.mat")
    saved = loadmat("digits.mat")
    assert np.array_equal(saved["X"], digits.X)
    assert np.eye(11)[saved["y"].ravel()].sum(axis=0).tolist() == [0] + [500] * 10
    assert np.array_equal(saved["y"].ravel() % 10, digits.y)
    assert "must end in .mat" in in_process("export", "digits", "digits.csv", status=2).stderr


def test_the_courses_weights_are_a_model(digits):
    model = tl.load_model(shared("data/ex4weights.mat"))
    assert np.sum(model.predict(digits.X) == digits.y) == 4876
    seven = shared("inputs/drawings/7-black-on-white-off-centre.png")
    assert ",7," in in_process("predict", shared("data/ex4weights.mat"), seven).stdout


@pytest.mark.parametrize("zero_last", [True, False])
@pytest.mark.parametrize(("by_rows", "white"), [(False, 1), (True, 1), (False, 255)])
def test_a_students_weights_are_read_as_they_were_trained(
    trained, digits, zero_last, by_rows, white
):
    first, second = trained.thetas
    pixels = np.arange(400).reshape(20, 20).T.ravel() if by_rows else np.arange(400)
    first = np.column_stack([first[:, 0], first[:, 1 + pixels] / white])
    order = [
        trained.task.names.index(name) for name in ("1234567890" if zero_last else "0123456789")
    ]
    savemat("mine.mat", {"Theta1": first, "Theta2": second[order]})
    images = digits.image.to_images(digits.X[::10])
    said = tl.load_model("mine.mat").predict(white * images)
    assert np.array_equal(said, trained.predict(images))


@needs_octave
def test_weights_saved_as_octaves_text_are_read(trained, digits):
    trained.save("model.npz")
    in_process("export", "model.npz", "exported.mat")
    call("octave-cli", "--norc", "--eval", "load exported.mat; save text.mat Theta1 Theta2")
    for name in ("exported.mat", "text.mat"):
        assert np.array_equal(tl.load_model(name).predict(digits.X), trained.predict(digits.X))


def test_untrained_weights_get_a_warning_and_misfits_a_message():
    rng = np.random.default_rng(0)
    savemat("new.mat", {"Theta1": rng.normal(size=(25, 401)), "Theta2": rng.normal(size=(10, 26))})
    np.savez("rows.npz", X=rng.random((2, 400)))
    assert "is it trained?" in in_process("predict", "new.mat", "rows.npz").stderr
    for variables, message in [
        ({"Theta1": np.ones((25, 401)), "Theta2": np.ones((10, 25))}, "needs 26 columns"),
        ({"X": np.ones((3, 3))}, "needs Theta1"),
    ]:
        savemat("bad.mat", variables)
        with pytest.raises(tl.InputError, match=message):
            tl.load_model("bad.mat")


def test_the_figures_show_what_they_are_given(trained, digits):
    upright = digits.image.to_images(digits.X[3000]).clip(0)[0]
    sheet = tl.plot_digits(digits.X[3000]).axes[0].images[0].get_array()
    assert np.allclose(sheet[1:-1, 1:-1], upright / upright.max())
    captions = [text.get_text() for text in tl.plot_digits(digits, digits.y).axes[0].texts]
    assert captions == sorted("0123456789" * 10)

    hidden = [tl.plot_hidden_layer(w).axes[0].images[0] for w in (trained, trained.thetas[0])]
    assert np.array_equal(*(image.get_array() for image in hidden))

    result = tl.train(digits.X[::50], np.eye(10)[digits.y[::50]], (400, 5, 10), max_iter=4)
    assert np.array_equal(tl.plot_cost(result).axes[0].lines[0].get_ydata(), result.costs)

    figure = tl.plot_confusion(["cat", "cat", "cat", "dog"], ["dog", "dog", "cat", "dog"])
    counts = {text.get_position(): text.get_text() for text in figure.axes[0].texts}
    assert counts == {(0, 0): "1", (1, 0): "2", (1, 1): "1"}
    assert isinstance(figure, Figure)
    assert Image.open(io.BytesIO(figure._repr_png_())).width > 300


@pytest.mark.parametrize("optimizer", ["cg", "lbfgs", "sgd", "adam"])
def test_from_weights_of_zero_the_hidden_units_stay_identical(optimizer):
    model = fitted("train.epsilon=0", f"train.optimizer={optimizer}", "train.fraction=0.2")
    assert len(np.unique(model.thetas[0], axis=0)) == 1 and model.thetas[0].any()


def test_a_run_from_zero_says_why_its_units_are_alike():
    folder, _ = untracked_run("train.epsilon=0", "train.max_iter=3", "train.fraction=0.1")
    assert "All 25 hidden units are identical" in " ".join(folder.verdict())


def test_class_weights_are_not_advised_for_classes_of_one_size():
    folder, _ = untracked_run("train.epsilon=0", "train.max_iter=3", "train.fraction=0.1")
    (warning,) = [line for line in folder.verdict() if "never predicts" in line]
    assert "class_weight" not in warning


def test_a_few_drawings_join_the_training_rows_and_teach_that_hand():
    images, digits = drawn_digits(400, 28, np.random.default_rng(3))
    for k, (image, digit) in enumerate(zip(images[:40], digits, strict=False)):
        Path("drawings", str(digit)).mkdir(parents=True, exist_ok=True)
        Image.fromarray((255 * image.clip(0, 1)).astype(np.uint8)).save(f"drawings/{digit}/{k}.png")

    def accuracy(model):
        rows = [picture_row(np.dstack([image] * 3), model.schema) for image in images[40:]]
        return np.mean(model.predict(np.vstack(rows)) == digits[40:])

    assert accuracy(fitted("data.extra=drawings")) > accuracy(fitted()) + 0.02
