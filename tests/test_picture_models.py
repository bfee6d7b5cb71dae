"""A folder of pictures, from reading it to a served model."""

import csv
import io
import json
import shutil
import urllib.error
import urllib.request
from base64 import b64encode
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from support import client, fitted, free_port, in_process, listens, running, runs, wait_until

import thetalab as tl
from thetalab.config.overrides import Composer
from thetalab.runs.prepared import prepare
from thetalab.tracking.outbox import Outbox
from thetalab.tracking.record import Record
from thetalab.tracking.served import Served
from thetalab.training.synthetic_digits import drawn_digits

FRUIT = {"lime": (60, 140, 60), "plum": (110, 60, 170), "tomato": (200, 70, 50)}
SHORT = "experiment=pictures", "train.max_iter=10", "train.schedule_length=10", "model.hidden=32"


def write_fruit(folder, each, seed=0):
    """A disc on black, in pictures of many sizes."""
    rng = np.random.default_rng(seed)
    for name, colour in FRUIT.items():
        (folder / name).mkdir(parents=True)
        for k in range(each):
            picture = Image.new("RGB", tuple(rng.integers(70, 100, 2)))
            ImageDraw.Draw(picture).circle(tuple(rng.integers(25, 45, 2)), 20, colour)
            picture.save(folder / name / f"{k}.{'png' if k % 2 else 'jpg'}")
    return folder


@pytest.fixture(scope="module")
def fruit(tmp_path_factory):
    return write_fruit(tmp_path_factory.mktemp("pictures") / "fruit", each=20)


@pytest.fixture(scope="module")
def model_file(fruit):
    with chdir(fruit.parent):
        fitted(*SHORT, f"data.source={fruit}").save("model.npz")
    return fruit.parent / "model.npz"


@pytest.fixture(scope="module")
def model(model_file):
    return tl.load_model(model_file)


def test_the_recipe_never_mirrors():
    assert not Composer().config(["experiment=pictures"]).train.mirror


def test_each_row_names_its_file(fruit):
    data = tl.load_dataset(fruit)
    assert [Path(file).parent for file in data.files] == [fruit / label for label in data.y]


def test_colour_can_be_read_as_grey(fruit):
    colour = tl.load_dataset(fruit).X.reshape(-1, 784, 3)
    grey = tl.load_dataset(fruit, color=False).X
    assert np.abs(grey - colour @ [0.299, 0.587, 0.114]).max() < 0.51


def test_one_pale_coloured_picture_keeps_the_folder_in_colour():
    for k in range(40):
        Path("scans", str(k % 2)).mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8), (k, k + 2, k)).save(f"scans/{k % 2}/{k}.png")
    assert tl.load_dataset("scans").image.channels == 1
    Image.new("RGB", (8, 8), (220, 200, 200)).save("scans/1/stain.png")
    assert tl.load_dataset("scans").image.channels == 3


def test_each_picture_that_cannot_be_read_is_named(fruit):
    shutil.copytree(fruit, "copy")
    Path("copy/lime/2.jpg").write_text("not a picture")
    Path("copy/plum/1.png").write_bytes(Path("copy/plum/1.png").read_bytes()[:60])
    with pytest.raises(tl.InputError, match=r"lime.2.jpg cannot be read.*\n.*plum.1.png cannot"):
        tl.load_dataset("copy")


@pytest.mark.parametrize(("colour", "background"), [("yellow", 255), ("navy", 255), ("white", 0)])
def test_an_object_that_was_cut_out_keeps_its_outline(colour, background):
    picture = Image.new("RGBA", (40, 40))
    ImageDraw.Draw(picture).circle((20, 20), 19, colour)
    picture.putpixel((20, 20), (255, 0, 0, 255))
    Path("cut/a").mkdir(parents=True)
    picture.save("cut/a/disc.png")
    assert tl.load_dataset("cut").X[0, :3].tolist() == [background] * 3


def test_copies_of_a_picture_stay_in_one_split_whatever_their_classes(fruit):
    shutil.copytree(fruit, "twice")
    for path in list(Path("twice").rglob("*.*")):
        shutil.copy(path, f"twice/lime/{path.parent.name} {path.name}")
    data = prepare(Composer().config(["data.source=twice"]))
    train, test = (
        {bytes(row) for row in data.dataset.X[rows]}
        for rows in (data.splits.train, data.splits.test)
    )
    assert test and not train & test


def test_init_chooses_the_recipe_for_a_folder_of_pictures(fruit):
    in_process("init", "shop", "--data", fruit)
    recipe = Composer().config(["experiment=pictures"])
    assert f"directions: {recipe.train.directions}" in Path("shop/params.yaml").read_text()


ROUTES = {
    "text": str,
    "path": Path,
    "bytes": Path.read_bytes,
    "PIL": Image.open,
    "array": lambda path: np.asarray(Image.open(path)),
    "floats to 1": lambda path: np.asarray(Image.open(path)) / 255,
    "floats to 255": lambda path: np.asarray(Image.open(path), float),
    "RGBA": lambda path: np.asarray(Image.open(path).convert("RGBA")),
}


@pytest.mark.parametrize("held", ROUTES.values(), ids=ROUTES)
def test_a_picture_gets_its_training_rows_answer_however_it_is_held(fruit, model, held):
    data = tl.load_dataset(fruit)
    pictures = [held(Path(file)) for file in data.files[::7]]
    expected = model.predict_proba(data.X[::7])
    assert np.array_equal(model.predict_proba(pictures), expected)
    assert model.predict_proba(pictures[0]) == pytest.approx(expected[:1], abs=1e-6)


@pytest.mark.parametrize("white", [1, 255])
def test_a_stack_of_pictures_may_be_on_either_scale(fruit, model, white):
    X = tl.load_dataset(fruit).X
    stack = X.reshape(-1, 28, 28, 3) * (white / 255)
    assert np.array_equal(model.predict_proba(stack), model.predict_proba(X))


def test_an_array_with_no_channels_is_a_grey_picture(fruit, model):
    grey = Image.open(fruit / "lime/1.png").convert("L")
    assert np.array_equal(model.predict_proba(np.asarray(grey)), model.predict_proba(grey))


def test_an_array_with_its_channels_first_is_refused(model):
    with pytest.raises(tl.InputError, match="height × width × 1, 3 or 4 channels"):
        model.predict(np.zeros((3, 28, 28)))


@pytest.mark.parametrize("shape", [(1, 3), (3, 399), (300, 401), (500, 784)])
def test_rows_of_the_wrong_width_are_not_taken_for_a_picture(default_model, shape):
    with pytest.raises(tl.InputError, match="takes 400 features"):
        tl.load_model(default_model).predict(np.zeros(shape))


@pytest.mark.parametrize("brightest", [40, 255])
def test_digits_like_mnists_are_prepared_as_they_were_in_training(brightest):
    images, digits = drawn_digits(40, 28, np.random.default_rng(0))
    for k, image in enumerate((brightest * images).astype(np.uint8)):
        Path("written", str(digits[k])).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(f"written/{digits[k]}/{k}.png")
    model = fitted("data.source=written", "train.max_iter=5")
    data = tl.load_dataset("written")
    assert np.array_equal(model.predict_proba(data.files), model.predict_proba(data.X))


def test_a_test_folder_is_put_on_the_training_datas_scale():
    Path("mine/0").mkdir(parents=True)
    Image.fromarray(255 * drawn_digits(1, 56, np.random.default_rng(0))[0][0]).save("mine/0/a.tif")
    assert tl.load_dataset("digits", test="mine").X[-1].max() == pytest.approx(1, abs=0.15)


def test_predict_gives_a_folders_files_a_row_each_and_scores_them(model_file):
    new = write_fruit(Path("new"), each=4, seed=1)
    (new / "lime/monday").mkdir()
    (new / "lime/0.jpg").rename(new / "lime/monday/0.jpg")
    done = in_process("predict", model_file, new)
    answers = {
        Path(row["source"]): row["label"] for row in csv.DictReader(io.StringIO(done.stdout))
    }
    assert answers == {path: path.parts[1] for path in new.rglob("*.*")}
    assert "(12 of 12)" in done.stderr


def test_predict_names_a_damaged_file_and_answers_the_rest(model_file):
    write_fruit(Path("new"), each=1, seed=1)
    Path("new/broken.jpg").write_text("not a picture")
    done = in_process("predict", model_file, "new", status=2)
    assert "broken.jpg cannot be read" in done.stderr
    assert len(done.stdout.splitlines()) == 1 + len(FRUIT)


def test_predict_sums_up_the_unsure_pictures_in_one_warning(model_file):
    Path("dark").mkdir()
    for k in range(20):
        Image.new("L", (30, 30), k).save(f"dark/{k}.png")
    done = in_process("predict", model_file, "dark")
    assert "20 of 20 answers are unsure" in done.stderr
    assert done.stderr.count(".png") == 5


def test_the_server_takes_pictures_in_base64(fruit, model, model_file, with_store):
    Outbox().send(Record(key="k", name="k", model="model.npz"), {"model.npz": model_file})
    logged = client(Path.cwd()).get_logged_model(
        runs(Path.cwd())[0].outputs.model_outputs[0].model_id
    )
    Image.open(fruit / "plum/1.png").save("plum.bmp")  # it ends in zeros, which NumPy would strip
    paths = [fruit / "lime/0.jpg", Path("plum.bmp"), fruit / "tomato/1.png"]
    texts = [b64encode(path.read_bytes()).decode() for path in paths]
    port = free_port()

    def ask(**body):
        address = f"http://127.0.0.1:{port}/invocations"
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(address, json.dumps(body).encode(), headers)
        return json.load(urllib.request.urlopen(request))["predictions"]

    serve = "mlflow", "models", "serve", "-m", logged.artifact_location, "--env-manager", "local"
    with running(*serve, "--host", "127.0.0.1", "--port", port):
        wait_until(lambda: listens(port))
        assert ask(inputs=texts) == ask(inputs={"picture": texts}) == list(FRUIT)
        records = [{"picture": text} for text in texts]
        answers = ask(dataframe_records=records, params={"probabilities": True})
        assert np.allclose([list(row.values()) for row in answers], model.predict_proba(paths))
        with pytest.raises(urllib.error.HTTPError):
            ask(inputs=[str(paths[0])])


@pytest.mark.parametrize(
    "wrap", [str, lambda t: np.array([t]), lambda text: [b"", text], lambda t: {"x": t}]
)
def test_a_served_model_never_opens_a_path(default_model, fruit, wrap):
    with pytest.raises(tl.InputError, match="The input cannot be read"):
        Served(tl.load_model(default_model)).predict(wrap(str(fruit / "lime/1.png")))
